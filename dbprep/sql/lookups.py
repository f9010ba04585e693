"""Constants that depend on a row's category or group."""

from collections.abc import Sequence
from typing import NamedTuple

from dbprep.schema import Kind
from dbprep.sql import views
from dbprep.sql.columns import Column, Joined, Lookup, formula
from dbprep.types import INTEGER, SqlType, Value

Key = tuple[Value | None, ...]

# A search within the row costs time per entry. A join does not, but the rows must be sorted back after it.
SEARCH_LIMIT = 64
_SEARCH_LIMIT_FOR_SEVERAL_KEYS = 32


class Values(NamedTuple):
    """One value per key, and the value for every other key. If that is not None, none of them is."""

    name: str
    type: SqlType
    per_key: Sequence[Value | None]
    default: Value | None


def look_up(
    by: Sequence[Column], keys: Sequence[Key], wanted: Sequence[Values], *, search_limit: int = 0
) -> list[Column]:
    """A column for each of `wanted`. NULL is a key like any other; with no keys, all rows get the default."""
    if set(map(len, keys)) - {len(by)}:
        raise ValueError("a lookup's keys do not match its columns")
    return _look_up(by, list(zip(*keys, strict=True)) or [()], wanted, search_limit)


def look_up_values(column: Column, values: Sequence[Value | None], *wanted: Values) -> list[Column]:
    """The same by a single column."""
    return _look_up([column], [values], wanted, 0)


def _look_up(
    by: Sequence[Column],
    per_column: Sequence[Sequence[Value | None]],
    wanted: Sequence[Values],
    search_limit: int,
) -> list[Column]:
    count = len(per_column[0])
    if any(len(values.per_key) != count for values in wanted):
        raise ValueError("a lookup's keys and values do not match")
    if not count:
        return [constant(values.name, values.default, values.type) for values in wanted]
    categories = [views.category(column) for column in by]
    if count <= max(SEARCH_LIMIT if len(by) == 1 else _SEARCH_LIMIT_FOR_SEVERAL_KEYS, search_limit):
        return _search(categories, list(zip(*per_column, strict=True)), wanted)
    key_columns = [(column.type, known) for column, known in zip(categories, per_column, strict=True)]
    table = Lookup(categories, [*key_columns, *((values.type, values.per_key) for values in wanted)])
    lookup = Column("lookup", INTEGER, Kind.OTHER, table)
    return [
        formula(
            "columns.otherwise",
            Column(values.name, values.type, Kind.OTHER, Joined([lookup], position)),
            type=values.type,
            value=values.default,
            of=values.type,
        )
        for position, values in enumerate(wanted, start=len(by))
    ]


def look_up_one(column: Column, values: Sequence[Value | None], wanted: Values) -> Column:
    return look_up_values(column, values, wanted)[0]


def element(number: Column, values: Sequence[Value | None], type: SqlType, kind: Kind) -> Column:
    """The value that a whole number picks, counting from 0. NULL for any other number."""
    return formula("columns.element", number, type=type, kind=kind, values=values, of=type)


def only_if(condition: Column | None, column: Column) -> Column:
    """NULL for the other rows, which then need not compute it."""
    if condition is None:
        return column
    return formula("rows.only_if", condition, column, name=column.name, type=column.type, kind=column.kind)


def constant(name: str, value: Value | None, type: SqlType) -> Column:
    return formula("columns.constant", name=name, type=type, value=value, of=type)


def _search(categories: Sequence[Column], keys: Sequence[Key], wanted: Sequence[Values]) -> list[Column]:
    position = formula(
        "columns.position",
        *categories,
        name=f"{categories[0].name}_group",
        type=INTEGER,
        keys=keys,
        types=[column.type for column in categories],
    )
    return [
        formula(
            "columns.at_position",
            position,
            name=values.name,
            type=values.type,
            values=values.per_key,
            default=values.default,
            of=values.type,
            counts_up=values.type == INTEGER and list(values.per_key) == list(range(1, len(keys) + 1)),
        )
        for values in wanted
    ]
