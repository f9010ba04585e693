"""Checking steps against a source's columns, without reading a row.

Each step is fitted up to its first question about the rows. From there on only its declaration tells what it
leaves, so some names and kinds stay open until a real fit.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

from dbprep.engines import Engine
from dbprep.errors import ColumnError, DbprepError, in_step
from dbprep.fitted_step import FittedStep
from dbprep.learning import detected_schema
from dbprep.names import fold
from dbprep.reading import Reader
from dbprep.schema import Kind, Settings
from dbprep.sequence import grouping, refuse_misplaced
from dbprep.sql.columns import Column, formula
from dbprep.statistics import Data
from dbprep.statistics.target import NoTarget
from dbprep.step import Inputs, Step
from dbprep.table import Table
from dbprep.types import sql_type

_ANY_TYPE = sql_type('"NULL"')  # which suits every step


class _NeedsRows(Exception):
    pass


class _Unread(Reader):
    """Tells the types of columns, and nothing of their values."""

    def select(self, *arguments: Any, **options: Any) -> NoReturn:
        raise _NeedsRows

    summarize = where = select


def validate(steps: Mapping[str, Step[Any]], settings: Settings, engine: Engine) -> list[str]:
    table = Table.read(detected_schema(engine, settings), engine.layout, training=True)
    walk = _Walk(table, engine, settings, grouping(steps.values()))
    for name, step in steps.items():
        with in_step(name):
            walk.take(name, step)
    return walk.notes


@dataclass
class _Walk:
    table: Table
    engine: Engine
    settings: Settings
    grouping: Sequence[str]
    is_open: bool = False  # whether the table may have other columns than it shows
    stems: list[bytes] = field(default_factory=list)  # how the names of those could start
    taken: list[FittedStep] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def take(self, name: str, step: Step[Any]) -> None:
        inputs = None
        try:
            inputs = step.inputs(self.table, step.choose(self.table, self.grouping), name)
            each = FittedStep(name, step, [column.name for column in inputs.columns], None)
            if each.is_idle:
                self.notes += [] if self.is_open else [f"step {name!r} selects no column."]
                self.stems += map(fold, step.stems)
                return None
            refuse_misplaced(step, inputs, self.taken)
            data = Data(_Unread(self.engine, lazy=True), self.settings, self.table.target)
            each = replace(each, state=step.fit(data, inputs))
            self.table = each.apply(self.table, self.settings.max_columns)
            self.stems += map(fold, step.stems) if self.is_open else ()
        except _NeedsRows:
            assert inputs
            self._foresee(step, inputs)
        except DbprepError as error:
            if (column := error.column) and self._could_be_made(column):
                self.notes.append(f"step {name!r} needs the column {column!r}, which only a fit can confirm.")
                self._put({column: _unknown(column)})
                return self.take(name, step)
            if self._is_certain(error):
                raise
            self.notes.append(f"step {name!r} could not be checked: {error.problem}.")
            self.stems.append(b"")
            self._put({column.name: _unknown(column.name) for column in self.table.features})
            return None
        self.taken.append(each)
        return None

    def _foresee(self, step: Step[Any], inputs: Inputs) -> None:
        names = [column.name for column in inputs.columns if column.name not in self.table.roles]
        self.stems += map(fold, [*step.stems, *(f"{name}_" for name in names)])
        is_kept = getattr(step, "keep", False)
        self.is_open |= (
            is_kept or step.leaves != "alike" or bool(step.stems or getattr(step, "indicator", False))
        )
        if step.leaves != "alike" and not is_kept:
            # A later selector cannot see such a column, so Keep may seem to drop it.
            self.stems += map(fold, names) if step.leaves == "unknown" else ()
            self._put({name: _unknown(name) if step.leaves == "unknown" else None for name in names})

    def _put(self, changes: Mapping[str, Column | None]) -> None:
        columns = {name: each for name, each in {**self.table.columns, **changes}.items() if each}
        self.table, self.is_open = replace(self.table, columns=columns), True

    def _could_be_made(self, name: str) -> bool:
        return not self.table.index.get(name) and fold(name).startswith(tuple(self.stems))

    def _is_certain(self, error: DbprepError) -> bool:
        if not self.is_open or isinstance(error, NoTarget):
            return True
        if not (isinstance(error, ColumnError) and error.column):
            return False
        name = self.table.index.get(error.column)
        return not name or self.table.columns[name].type != _ANY_TYPE


def _unknown(name: str) -> Column:
    return formula("columns.null", name=name, type=_ANY_TYPE, kind=Kind.OTHER)
