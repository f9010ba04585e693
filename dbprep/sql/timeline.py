"""Reading the columns that put rows in time order."""

from collections.abc import Sequence

from dbprep.errors import ColumnError
from dbprep.sql import views
from dbprep.sql.columns import Check, Column, formula
from dbprep.sql.windows import sort_key
from dbprep.types import BIGINT, BOOLEAN, INTEGER, TIMESTAMP, TIMESTAMPTZ, VARCHAR, Family

# Text that sorts as time does, such as 2024, 2024-03, 2024-03-09 17:30:00, 2024Q1 and 2024-W07.
_SORTS_AS_TIME = r"\d{4}(([-/T :]?\d\d)*(\.\d+)?Z?|[- ]?(Q\d|W\d\d))"


def refuse_declared_order(columns: Sequence[Column]) -> None:
    for column in columns:
        if column.levels:
            raise ColumnError(
                "its categories have an order of their own, which SQL on other tables would not know",
                "Order by their codes, as Ordinal(keep=True) gives them.",
                column=column.name,
            )


def time_keys(columns: Sequence[Column]) -> list[Column]:
    """To sort by. The first tells the time, and any others break ties."""
    first, *others = columns
    return [_time(first), *(views.moment(c) if c.type.is_temporal else sort_key(c) for c in others)]


def _time(column: Column) -> Column:
    if column.type.is_temporal:
        moment = views.moment(column)
        if moment.type == TIMESTAMPTZ:  # the session's time zone must not decide how long a day is
            return formula("columns.in_utc", moment, type=TIMESTAMP, kind=column.kind)
        return (
            views.cast(moment, TIMESTAMP) if moment.type.name in ("TIMESTAMP_S", "TIMESTAMP_MS") else moment
        )
    key = sort_key(column)
    if key.type.name in ("TINYINT", "SMALLINT", "UTINYINT", "USMALLINT", "UINTEGER"):
        return views.cast(key, BIGINT)  # or looking back could overflow
    if key.type != VARCHAR or column.type.family is Family.NULL:
        return key
    passes = formula("steps/series.matches", key, type=BOOLEAN, pattern=_SORTS_AS_TIME)
    remedy = "Convert the column to a date or a number. Text must be written like 2024-03-09."
    return views.guarded(
        key, Check(passes, key, column.name, "text would not sort in time order, as in", remedy)
    )


def countable(time: Column) -> Column:
    """A key in a type that intervals can be taken from."""
    if time.type.is_temporal:
        return time if time.type.family is Family.DATE else views.converted(time, TIMESTAMP)
    return time if time.type == INTEGER else views.converted(time, BIGINT)
