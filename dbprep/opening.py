"""Opening a source for a few of its columns, without the queries that a fit starts with."""

from collections.abc import Sequence
from typing import Any

from dbprep.engines import Engine, open_source
from dbprep.errors import ColumnError
from dbprep.names import Index
from dbprep.schema import Schema, Settings, infer_fields
from dbprep.sql import views
from dbprep.sql.columns import Column
from dbprep.table import Table
from dbprep.types import BOOLEAN, Family


def open_columns(
    source: Any, con: Any, names: Sequence[str], labels: Sequence[str] = ()
) -> tuple[Engine, list[Column]]:
    """The named columns, with NULL for NaN. Any `labels` among them stay as a text file writes them."""
    engine = open_source(source, con)
    index = Index(engine.layout.types or ())
    names = list(map(index.find, names))
    types, markers = engine.detect(labels, [name for name in index.names if name not in names])
    fields = infer_fields({name: types[name] for name in names}, Settings())
    columns = Table.read(Schema(fields, markers), engine.layout).named(names)
    return engine, list(map(views.present, columns))


def as_category(column: Column) -> Column:
    if not column.type.is_scalar:
        problem = f"values of type {column.type} cannot be compared"
        raise ColumnError(problem, "Convert them to text in the source query.", column=column.name)
    return views.category(column)


def as_number(column: Column) -> Column:
    if not (column.type.is_number or column.type == BOOLEAN or column.type.family is Family.NULL):
        problem = f"it must hold numbers, and has the type {column.type}"
        raise ColumnError(problem, "Name another column, or convert it in the source.", column=column.name)
    return views.number(column)
