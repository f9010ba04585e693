"""Opening a source to learn from."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import NamedTuple

from dbprep.engines import Engine
from dbprep.errors import DataError
from dbprep.names import Index
from dbprep.reading import Reader
from dbprep.schema import Field, Kind, Role, Schema, Settings, infer_fields
from dbprep.sql import composer
from dbprep.statistics import Data
from dbprep.table import Table
from dbprep.types import DOUBLE, Family, sql_type


class Learning(NamedTuple):
    schema: Schema
    engine: Engine  # which the table reads: the source, or a copy
    table: Table
    data: Data


def detected_schema(engine: Engine, settings: Settings, earlier: Sequence[Field] = ()) -> Schema:
    """With the fields of an `earlier` fit, it has just those."""
    declared = (engine.layout.types if earlier else settings.kinds) or ()
    types, markers = engine.detect(settings.labels, list(declared))
    fields = infer_fields(types, settings)
    if earlier:
        index, found = Index(types), {field.name: field for field in fields}
        fields = [_kept(old, found[index.find(old.name)]) for old in earlier]
    return Schema(fields, markers, engine.layout.notation)


def _kept(old: Field, new: Field) -> Field:
    """Integers may have become fractions, and an empty column may have values now."""
    was, now = sql_type(old.type), sql_type(new.type)
    if was.family is Family.NULL:
        return replace(new, name=old.name)
    is_number = old.role is not Role.KEY and old.kind is Kind.NUMERIC and now.is_number
    return (
        replace(old, type=DOUBLE.name)
        if is_number and now != was and now.family is not Family.INTEGER
        else old
    )


@contextmanager
def learning(engine: Engine, settings: Settings, earlier: Sequence[Field] = ()) -> Iterator[Learning]:
    schema = detected_schema(engine, settings, earlier)
    with ExitStack() as stack:
        if engine.is_costly:
            columns = Table.read(schema, engine.layout).columns
            engine = stack.enter_context(
                engine.staged(composer.select(engine.layout.sql, columns, engine.dialect))
            )
        table = Table.read(schema, engine.layout, training=True)
        reader = stack.enter_context(Reader(engine, table.source.values(), rereads=True))
        data = Data(reader, settings, table.target)
        if not data.rows:
            raise DataError("the source has no rows to learn from")
        data.verify(table.columns.values())
        yield Learning(schema, engine, table, data)
