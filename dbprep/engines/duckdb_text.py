"""What the text in a CSV or JSON file means. DuckDB detects the types; what it leaves open is an error."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from dbprep.engines.base import Layout
from dbprep.engines.duckdb_sources import refuse_twins, statement
from dbprep.engines.locations import File
from dbprep.errors import DataError, SourceError
from dbprep.names import Index
from dbprep.schema import MARKERS
from dbprep.types import BOOLEAN, DOUBLE, VARCHAR, SqlType, sql_type

Fetch = Callable[[str], list[tuple[Any, ...]]]
Describe = Callable[[str], Mapping[str, SqlType]]


def refuse_misread_csv(file: File, names: Sequence[str], describe: Describe, fetch: Fetch) -> None:
    """DuckDB reads such files without a word."""
    first_row = next(iter(fetch(statement("csv.first_row", file))), ())
    if any(Index(names).get(f"{name}_1") for name in names):  # as it renames a repeated column
        refuse_twins(cell.strip() for cell in fetch(statement("csv.header", file))[0] if cell)
    if list(names) == ["column0"] and not first_row:
        raise SourceError(f"{file.path!r} is empty")
    if len(names) == 1 and not file.csv.delimiter and any(delimiter in names[0] for delimiter in ",;\t|"):
        raise SourceError(
            f"the rows of {file.path!r} do not all have the same number of cells",
            "Remove any footer, or pass skip_rows= or delimiter= to dp.Csv(path, ...).",
        )
    if file.csv.skip_rows and [cell and cell.strip() for cell in first_row] == list(names):
        raise _no_header(file)
    if not file.csv.delimiter and first_row[1:] and all(re.match(r" (\S|$)", c or "") for c in first_row[1:]):
        if list(describe(statement("csv.first_line", file))) != list(names):
            raise _no_header(file)
        raise SourceError(
            f"{file.path!r} has a space after each delimiter",
            'Pass both, as delimiter=", ", to dp.Csv(path, ...).',
        )


def interpret_csv(
    file: File, labels: Sequence[str], declared: Sequence[str], describe: Describe, fetch: Fetch
) -> tuple[dict[str, SqlType], list[str]]:
    """The columns' types, and the markers that the file uses among its numbers and dates."""
    notation = file.csv.notation
    markers = MARKERS if notation.missing is None else notation.missing
    detected = dict(describe(statement("csv.detect", file, markers)))
    if list(describe(statement("csv.first_line", file))) != list(detected):
        raise _no_header(file)
    is_label, is_trusted = Index(labels).get, Index([*labels, *declared]).get
    if notation.date_formats:  # which may also fit what looks like a number, as 20240102 does
        names = [name for name in detected if not is_label(name)]
        (found,) = fetch(statement("csv.dates", file, names, markers)) if names else [()]
        detected.update((name, sql_type(type)) for name, type in zip(names, found, strict=True) if type)
    types = {name: type if type.is_castable else VARCHAR for name, type in detected.items()}
    typed = {name: type for name, type in types.items() if type != VARCHAR}
    # DuckDB takes F for false and the code 250.10 for 250.1.
    doubtful = {name: type for name, type in typed.items() if type == BOOLEAN or is_label(name)}
    texts = [name for name, type in detected.items() if type == VARCHAR and not is_trusted(name)]
    witnesses = [name for name in typed if name not in doubtful]
    unnamed = [name for at, name in enumerate(types) if at and re.fullmatch(f"column0*{at}", name)]
    ((used, *rest),) = fetch(statement("csv.inspect", file, witnesses, doubtful, texts, unnamed, markers))
    answers = iter(rest)
    types.update((name, VARCHAR) for name in doubtful if not next(answers))
    examples = {name: next(answers) for name in texts}
    for name in unnamed:
        if not next(answers):  # what a delimiter at the end of each line leaves
            del types[name]
        elif "column0" not in types and "column00" not in types:
            raise _no_header(file)
    for name, example in examples.items():
        if re.fullmatch(r"(?i)[-+]?(inf|infinity|nan)", example or ""):  # DuckDB may take these for text
            types[name] = DOUBLE
        elif example is not None:
            raise DataError(
                f"it holds numbers or dates that are ambiguous or mixed with text, such as {example!r}",
                "Pass decimal=, thousands=, date_format=, missing= or skip_rows= to dp.Csv(path, ...), "
                "remove any units, or declare the column's kind with kinds=.",
                column=name,
            )
    return types, [marker for marker in markers if marker in (used or ())]


def _no_header(file: File) -> SourceError:
    where = f"line {file.csv.skip_rows + 1} of {file.path!r}" if file.csv.skip_rows else repr(file.path)
    return SourceError(
        f"{where} does not start with a full row of column names",
        "Add one. Below a title, pass skip_rows= to dp.Csv(path, ...), counting empty lines too. "
        "A single column of decimal commas needs decimal=.",
    )


def check_json(layout: Layout, labels: Sequence[str], fetch: Fetch) -> None:
    is_label = Index(labels).get
    for name, type in (layout.types or {}).items():
        if type.name == "JSON" and not is_label(name):
            remedy = "Give it one type, or convert it in a query, or make it a carried column."
            raise DataError("its values are of several types, or all null", remedy, column=name)
        if type == DOUBLE and is_label(name) and fetch(statement("beyond_exact_doubles", layout.sql, name)):
            raise DataError("its numbers are too long to read exactly", "Write them as strings.", column=name)
