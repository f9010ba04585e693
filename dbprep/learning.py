"""Opening a source to learn from."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from dbprep.engines import Engine, Layout
from dbprep.errors import DataError
from dbprep.reading import Reader
from dbprep.schema import Schema, Settings, infer_fields
from dbprep.sql import composer
from dbprep.statistics import Data
from dbprep.table import Table


class Learning(NamedTuple):
    schema: Schema
    layout: Layout  # which the table reads: the source's, or that of a copy
    table: Table
    data: Data


@contextmanager
def learning(engine: Engine, settings: Settings) -> Iterator[Learning]:
    types, markers = engine.detect(settings.labels, list(settings.kinds or ()))
    schema = Schema(infer_fields(types, settings), markers)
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
        yield Learning(schema, engine.layout, table, data)
