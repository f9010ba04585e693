"""Undoing a fitted pipeline's steps, from the last to the first."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from dbprep.engines import Layout
from dbprep.errors import ParameterError, in_step
from dbprep.fitted_step import FittedStep
from dbprep.names import Index, Namer
from dbprep.schema import Field, Role, Schema
from dbprep.sql import views
from dbprep.sql.columns import Column, Label, lineage, source_column
from dbprep.step import Made
from dbprep.table import Table, adopted


class _Loss(NamedTuple):
    """Why a column cannot be restored, and the columns that are left of it."""

    step: str
    remains: list[Column]


def restored_columns(
    steps: Sequence[FittedStep], tables: Sequence[Table], layout: Layout, skip: Collection[str]
) -> dict[str, Column]:
    """The first table's columns, from a source that holds those of the last."""
    present, last = Index(layout.types or ()), tables[-1]
    fields = [
        Field(name, column.type.name, column.kind, last.roles.get(name, Role.FEATURE))
        for name, column in last.columns.items()
    ]
    undoing = _Undoing(dict(Table.read(Schema(fields, []), layout).columns), skip)
    for step, before, after in reversed(list(zip(steps, tables, tables[1:], strict=False))):
        with in_step(step.name):
            undoing.undo(step, before, after)
    wanted = [name for name in tables[0].columns if name not in last.roles or present.get(name)]
    return undoing.result(wanted)


class _Undoing:
    """A column that cannot be restored gets a stand-in. That is an error only if the result needs it."""

    def __init__(self, columns: dict[str, Column], skip: Collection[str]) -> None:
        self._columns = columns
        self._skip = skip
        self._losses: dict[Column, _Loss] = {}
        self._altered: set[Column] = set()  # by a skipped step

    def undo(self, fitted: FittedStep, before: Table, after: Table) -> None:
        now = {
            name: self._columns[name]
            for name, old in before.columns.items()
            if old is after.columns.get(name)
        }
        changed = [name for name in before.columns if name not in now]
        made = {name: [self._columns[new] for new in after.made.get(name, ())] for name in changed}
        restored = self._restored(fitted, before, now, made) if changed else {}
        for name in changed:
            if name in restored:
                now[name] = self._unless_lost(restored[name], made[name], name, fitted.name)
            elif fitted.name in self._skip and fitted.step.keeps_units:
                now[name] = made[name][0]
                self._altered.add(now[name])
            else:
                now[name] = self._lost(before.columns[name], [fitted.name], made[name])
        self._columns = now

    def result(self, names: Sequence[str]) -> dict[str, Column]:
        found = {}
        namer = Namer(name for name in names if self._columns[name] not in self._losses)
        for name in names:
            loss = self._losses.get(self._columns[name])
            if loss is None:
                found[name] = self._columns[name]
            elif loss.step in self._skip:
                found |= {namer.claim(column.name): column for column in loss.remains}
            else:
                remedy = f"To undo the other steps, pass skip={[*self._skip, loss.step]!r}."
                raise ParameterError("the step cannot be undone", remedy, step=loss.step, column=name)
        return found

    def _restored(
        self, fitted: FittedStep, before: Table, now: Mapping[str, Column], made: Made
    ) -> dict[str, Column]:
        inputs = fitted.inputs(before)
        by = [now[column.name] for column in inputs.by]
        if fitted.name in self._skip or self._altered.intersection(lineage(by)):  # its groups are not known
            return {}
        by = [views.nearest_in_type(new, old.type) for new, old in zip(by, inputs.by, strict=True)]
        return dict(fitted.step.inverse(fitted.state, inputs._replace(by=by), made))

    def _unless_lost(self, column: Column, made: Sequence[Column], name: str, step: str) -> Column:
        if causes := [self._losses[each].step for each in lineage([column]) if each in self._losses]:
            return self._lost(column, causes, made)
        return column if column in made else adopted(column, name, Label(step, "undoes the step"))

    def _lost(self, column: Column, steps: Sequence[str], made: Sequence[Column]) -> Column:
        stand_in = source_column(column.name, column.type, column.kind)
        remains = [
            left for each in made for left in (self._losses[each].remains if each in self._losses else [each])
        ]
        self._losses[stand_in] = _Loss(min(steps, key=self._skip.__contains__), remains)
        return stand_in
