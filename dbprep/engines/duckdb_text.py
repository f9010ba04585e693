"""What the text in a CSV or JSON file means. DuckDB detects the types; what it leaves open is an error."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from dbprep.engines.base import Layout
from dbprep.engines.duckdb_sources import statement
from dbprep.engines.locations import File
from dbprep.errors import DataError, SourceError
from dbprep.names import Index
from dbprep.schema import MARKERS
from dbprep.types import BOOLEAN, DOUBLE, VARCHAR, SqlType

Fetch = Callable[[str], list[tuple[Any, ...]]]


def refuse_ragged_csv(file: File, names: Sequence[str]) -> None:
    """DuckDB reads such a file as one column."""
    if len(names) == 1 and any(delimiter in names[0] for delimiter in ",;\t|"):
        raise SourceError(
            f"the rows of {file.path!r} do not all have the same number of cells",
            "Remove any title or footer, or pass con.read_csv(path, ...) with the right options.",
        )


def interpret_csv(
    file: File,
    names: Sequence[str],
    detected: Mapping[str, SqlType],
    labels: Sequence[str],
    declared: Sequence[str],
    fetch: Fetch,
) -> tuple[dict[str, SqlType], list[str]]:
    """The columns' types, and the markers that the file uses among its numbers and dates."""
    if list(names) != list(detected):
        raise SourceError(
            f"{file.path!r} does not start with a row of column names",
            "Add one, or remove any title, or pass con.read_csv(path, ...) with skiprows= or names=.",
        )
    types = {name: type if type.is_castable else VARCHAR for name, type in detected.items()}
    is_label, is_trusted = Index(labels).get, Index([*labels, *declared]).get
    typed = {name: type for name, type in types.items() if type != VARCHAR}
    # DuckDB takes F for false and the code 250.10 for 250.1.
    doubtful = {name: type for name, type in typed.items() if type == BOOLEAN or is_label(name)}
    texts = [name for name, type in detected.items() if type == VARCHAR and not is_trusted(name)]
    witnesses = [name for name in typed if name not in doubtful]
    ((used, *answers),) = fetch(statement("inspect_csv", file.pattern, witnesses, doubtful, texts, MARKERS))
    types.update((name, VARCHAR) for name, is_kept in zip(doubtful, answers, strict=False) if not is_kept)
    for name, example in zip(texts, answers[len(doubtful) :], strict=True):
        if example is not None:
            raise DataError(
                f"it holds numbers or dates that are ambiguous or mixed with text, such as {example!r}",
                "Pass con.read_csv(path, ...) with decimal=, thousands=, date_format= or na_values=, "
                "or declare the column's kind with kinds=.",
                column=name,
            )
    return types, [marker for marker in MARKERS if marker in (used or ())]


def check_json(layout: Layout, labels: Sequence[str], fetch: Fetch) -> None:
    is_label = Index(labels).get
    for name, type in (layout.types or {}).items():
        if type.name == "JSON" and not is_label(name):
            remedy = "Give it one type, or convert it in a query, or make it a carried column."
            raise DataError("its values are of several types, or all null", remedy, column=name)
        if type == DOUBLE and is_label(name) and fetch(statement("beyond_exact_doubles", layout.sql, name)):
            raise DataError("its numbers are too long to read exactly", "Write them as strings.", column=name)
