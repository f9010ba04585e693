"""Reading the columns that put rows in time order."""

from collections.abc import Sequence

from dbprep.errors import ColumnError
from dbprep.sql import views
from dbprep.sql.columns import Check, Column, formula
from dbprep.sql.windows import sort_key
from dbprep.types import BIGINT, BOOLEAN, INTEGER, TIMESTAMP, TIMESTAMPTZ, VARCHAR, Family

# Text that sorts as time does, such as 2024, 2024-03, 2024-03-09 17:30:00, 2024Q1 and 2024-W07.
_CLOCK = r"[T ]?\d\d(:?\d\d(:?\d\d(\.\d+)?)?)?(Z|\+00(:?00)?)?"
_SORTS_AS_TIME = rf"\d{{4}}([-/]?(0[1-9]|1[0-2])([-/]?[0-3]\d({_CLOCK})?)?|[- ]?(Q\d|W\d\d))?"
# Text that tells a time but does not sort as one, such as 3/9/2024, 2024-3-9, 9:30, March and a local time.
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_SORTS_AMISS = (
    rf"(?i)\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?( .*)?|\d{{4}}[-/](\d([-/].*)?|\d\d[-/]\d)|\d:\d\d(:.*)?"
    rf"|(\d+[-. ]+)?{_MONTH}([-., ]+\d+)*|\d{{4}}-.*:\d\d(\.\d+)?[-+](0[1-9]|1\d):?\d\d"
)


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
    return [_time(first), *map(order_key, others)]


def order_key(column: Column) -> Column:
    """Of a column that may or may not tell a time."""
    return _checked_text(views.moment(column) if column.type.is_temporal else sort_key(column), is_time=False)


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
    return _checked_text(key, is_time=True)


def _checked_text(key: Column, *, is_time: bool) -> Column:
    if key.type != VARCHAR:
        return key
    pattern = _SORTS_AS_TIME if is_time else _SORTS_AMISS
    passes = formula("steps/series.matches", key, type=BOOLEAN, pattern=pattern, must=is_time)
    remedy = "Convert the column to a date or a number, or write its values like 2024-03-09."
    spelt = formula("steps/series.one_spelling", key, type=VARCHAR) if is_time else key
    return views.guarded(
        spelt, Check(passes, key, key.name, "text would not sort in time order, as in", remedy)
    )


def countable(time: Column) -> Column:
    """A key in a type that intervals can be taken from."""
    if time.type.is_temporal:
        return time if time.type.family is Family.DATE else views.converted(time, TIMESTAMP)
    return time if time.type == INTEGER else views.converted(time, BIGINT)
