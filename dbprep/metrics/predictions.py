"""The rows of a source that have an actual value."""

from collections.abc import Sequence

from dbprep.engines import Engine
from dbprep.errors import DataError
from dbprep.parameters import Name, checked
from dbprep.reading import Reader
from dbprep.sql.columns import Column, formula
from dbprep.sql.rows import ALL_ROWS
from dbprep.types import BOOLEAN


def names(**given: str) -> list[str]:
    return [checked(parameter, name, Name) for parameter, name in given.items()]


def known_rows(engine: Engine, actual: Column) -> Reader:
    return Reader(engine, rows=ALL_ROWS.kept(formula("rows.is_present", actual, type=BOOLEAN)), lazy=True)


def check_counts(actual: Column, rows: int, predictions: Sequence[Column], counts: Sequence[int]) -> None:
    """Counted, and not guarded in SQL, because a query that fails would abort the caller's transaction."""
    if not rows:
        raise DataError("no row has an actual value", "Pass rows whose outcome is known.", column=actual.name)
    for column, count in zip(predictions, counts, strict=True):
        if count < rows:
            raise DataError(
                f"it is missing in {rows - count:,} of the {rows:,} rows that have an actual value",
                "Fill it in, or leave those rows out in the source.",
                column=column.name,
            )
