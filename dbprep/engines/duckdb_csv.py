"""What the text in a CSV file means. DuckDB detects the types; what it leaves open is an error."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from dbprep.errors import DataError, SourceError
from dbprep.names import fold
from dbprep.sql.templates import render
from dbprep.types import VARCHAR, SqlType

MARKERS = ("NA", "N/A", "n/a", "#N/A", "NULL", "null", "?", " ")


def interpret(
    path: str,
    names: Sequence[str],
    detected: Mapping[str, SqlType],
    declared: Sequence[str],
    fetch: Callable[[str], list[tuple[Any, ...]]],
) -> list[str]:
    """The markers that the file uses among its numbers and dates."""
    if len(detected) == 1 and any(mark in names[0] for mark in ",;\t|"):
        raise SourceError(
            f"the rows of {path!r} do not all have the same number of cells",
            "Remove any title or footer, or pass con.read_csv(path, ...) with the right options.",
        )
    if list(names) != list(detected):
        raise SourceError(
            f"{path!r} does not start with a row of column names",
            "Add one, or pass con.read_csv(path, names=[...]).",
        )
    trusted = set(map(fold, declared))
    typed = [name for name, type in detected.items() if type != VARCHAR]
    questioned = [name for name, type in detected.items() if type == VARCHAR and fold(name) not in trusted]
    query = render("duckdb", "dialects/duckdb/statements.inspect_csv", path, typed, questioned, MARKERS)
    ((used, *examples),) = fetch(query)
    for name, example in zip(questioned, examples, strict=True):
        if example is not None:
            raise DataError(
                f"it holds numbers or dates that are ambiguous or mixed with text, such as {example!r}",
                "Pass con.read_csv(path, ...) with decimal=, thousands=, date_format= or na_values=, "
                "or declare the column's kind with kinds=.",
                column=name,
            )
    return [marker for marker in MARKERS if marker in (used or ())]
