"""Parts of the tables that `learned()` gives."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from dbprep.names import Namer, slug
from dbprep.sql.lookups import Key
from dbprep.step import Inputs, Row
from dbprep.steps.values import spelt
from dbprep.types import Value


def rows_per_group(
    inputs: Inputs,
    keys: Sequence[Key],
    about: Row,
    overall: Sequence[Row],
    per_group: Sequence[Sequence[Row]],
) -> Iterator[Row]:
    """A column's overall rows, then those of each group."""
    if not inputs.by:
        yield from (about | row for row in overall)
        return
    namer = Namer([*about, *overall[0], "overall"])
    names = [namer.claim(column.name) for column in inputs.by]
    yield from (about | dict.fromkeys(names) | {"overall": True} | row for row in overall)
    for key, rows in zip(keys, per_group, strict=True):
        yield from (about | dict(zip(names, key, strict=True)) | {"overall": False} | row for row in rows)


def per_class_columns(prefix: str, classes: Sequence[Value]) -> list[str]:
    """Names in `learned()` for a figure per class."""
    namer = Namer()
    return [namer.claim(f"{prefix}_{slug(spelt(each))}") for each in classes]


def rows_per_value(
    column: str, values: Sequence[Value | None], figures: Mapping[str, Sequence[Any]], rest: str = "unseen"
) -> Iterator[Row]:
    """A row per category, then one for the rest. Each figure has an entry for each row."""
    for at, value in enumerate([*values, None]):
        holds = rest if at == len(values) else "missing" if value is None else "category"
        yield {"column": column, "holds": holds, "value": value} | {
            name: each[at] for name, each in figures.items()
        }
