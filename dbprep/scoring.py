"""Checks of a source before its columns are computed."""

from collections.abc import Collection, Sequence
from itertools import compress

from dbprep.engines import Engine
from dbprep.errors import ColumnError, DataError, suggest
from dbprep.names import Index
from dbprep.reading import Reader
from dbprep.sql.columns import Check, Column, Input, formula, lineage
from dbprep.sql.rows import Rows
from dbprep.types import VARCHAR

_FIRST_ROWS = 20_000


def check_source(reader: Reader, outputs: Collection[Column]) -> None:
    """Each check sees the rows that the query computes its column for."""
    changes, stretches = reader.rows.changes, reader.stretches(list(outputs))
    check_columns(reader.engine, [*outputs, *reader.rows.columns])
    guarded = sorted((column for column in stretches if column.check), key=lambda column: column.serial)
    for stretch in range(len(changes) + 1):
        earlier = Reader(reader.engine, rows=Rows(changes[:stretch]), lazy=True)
        checks = [column.check for column in guarded if column.check and stretches[column] == stretch]
        check_values(earlier if changes[stretch:] else reader, checks)


def check_columns(engine: Engine, outputs: Collection[Column]) -> None:
    needed = [column.origin.name for column in lineage(outputs) if isinstance(column.origin, Input)]
    present = engine.layout.types or {}
    index = Index(present)
    absent = [name for name in dict.fromkeys(needed) if index.get(name) is None]
    if absent:
        nearest = suggest(absent[0], [name for name in present if name not in needed])
        also = (
            f" (nor {', '.join(map(repr, absent[1:6]))}{', …' if absent[6:] else ''})" if absent[1:] else ""
        )
        remedy = nearest if nearest.endswith("?") else "Add it; a column of NULLs will do."
        raise ColumnError(
            f"the pipeline needs it, but the source does not have it{also}", remedy, column=absent[0]
        )


def check_values(reader: Reader, checks: Sequence[Check]) -> None:
    """The query would fail on such a value anyway, but late, and taking any open transaction with it."""
    while checks:
        # A check that reads what another one guards must wait for it.
        pending = set(checks)
        is_ready = [
            not any(column.check in pending for column in lineage([check.passes])) for check in checks
        ]
        for check in (ready := list(compress(checks, is_ready))):
            if check.is_costly:
                _run(reader.head(_FIRST_ROWS), [check])
        if cheap := [check for check in ready if not check.is_costly]:
            _run(reader, cheap)
        checks = [check for check, is_done in zip(checks, is_ready, strict=True) if not is_done]


def _run(reader: Reader, checks: Sequence[Check]) -> None:
    offenders = [formula("columns.offender", check.passes, check.value, type=VARCHAR) for check in checks]
    (row,) = reader.fetch("statistics/rows.least", offenders)
    for check, value in zip(checks, row, strict=True):
        if value is not None:
            step = check.passes.label and check.passes.label.name
            raise DataError(f"{check.problem} {value!r}", check.remedy, column=check.column, step=step)
