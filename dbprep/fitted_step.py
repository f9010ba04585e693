"""A step after it is fitted."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from dbprep.errors import in_step
from dbprep.sql.columns import Label
from dbprep.step import Inputs, Row, Step
from dbprep.table import Table


@dataclass(frozen=True, eq=False)
class FittedStep:
    name: str
    step: Step[Any]
    columns: list[str]
    state: Any

    @property
    def is_idle(self) -> bool:
        return self.step.needs_columns and not self.columns

    @property
    def differs_in_training(self) -> bool:
        return not self.is_idle and self.step.differs_in_training

    def inputs(self, table: Table) -> Inputs:
        return self.step.inputs(table, table.named(self.columns), self.name)

    def learned(self, table: Table) -> Iterable[Row]:
        return () if self.is_idle else self.step.learned(self.state, self.inputs(table))

    def apply(self, table: Table, max_columns: int) -> Table:
        if self.is_idle:
            return table
        with in_step(self.name):
            step, inputs, label = self.step, self.inputs(table), Label(self.name, self.step.summary)
            leaving, outputs = step.replaced(self.state, inputs), step.outputs(self.state, inputs)
            return table.after(label, leaving, outputs, max_columns).with_rows(
                label, step.rows_left(self.state, inputs)
            )
