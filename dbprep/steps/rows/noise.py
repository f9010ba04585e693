"""Values changed at random."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from dbprep.errors import ColumnError
from dbprep.parameters import Positive, Share
from dbprep.schema import Kind, Role
from dbprep.selectors import Columns, categorical, numeric
from dbprep.sql import views
from dbprep.sql.columns import Column, formula
from dbprep.sql.draws import Dice
from dbprep.sql.lookups import Values, element, look_up_one
from dbprep.sql.rows import Rows
from dbprep.statistics import Data
from dbprep.step import Inputs, Made, Restored, Row, RowStep, columns_or, no_values
from dbprep.steps.rows.ranking import drawn_from
from dbprep.table import Output, Table
from dbprep.types import INTEGER, Value


@dataclass(frozen=True)
class Noise:
    deviations: dict[str, float]  # of the noise on numbers
    categories: dict[str, list[Value]]


class AddNoise(RowStep[Noise]):
    """Add Gaussian noise to numbers, and change a share of each category's values to others.

    Args:
        share: The chance that a category is changed.
        scale: The noise's standard deviation, as a multiple of the column's.
        deviation: Or that deviation itself, in the column's units.
        seed: Another gives other noise.
        scoring: Act on all rows, and not just those for training.
    """

    columns: Columns = columns_or(numeric() | categorical())
    share: Share = 0.1
    scale: Positive = 0.1
    deviation: Positive | None = None
    seed: int = 0

    summary = "adds noise"
    accepts = (Kind.NUMERIC, Kind.CATEGORICAL)

    def validate(self) -> None:
        self.refuse_unless(self.deviation is None, "a step without deviation", "scale")

    def choose(self, table: Table, grouping: Sequence[str]) -> list[Column]:
        columns = super().choose(table, grouping)
        table.refuse_roles(column for column in columns if table.roles.get(column.name) is not Role.TARGET)
        return columns

    def fit(self, data: Data, inputs: Inputs) -> Noise:
        numbers = [
            column
            for column in inputs.columns
            if (
                data.target.kind == "number" if column is inputs.table.target else column.kind is Kind.NUMERIC
            )
        ]
        others = [column for column in inputs.columns if column not in numbers]
        self._refuse_idle_options(numbers, others)
        deviations = dict.fromkeys((column.name for column in numbers), self.deviation or 0.0)
        for column, found in zip(numbers, () if self.deviation else data.moments(numbers), strict=False):
            if not found.size:
                raise no_values(column)
            deviations[column.name] = self.scale * (found.deviation or 1.0)
        tallies = zip(others, data.tallies(others) if others else (), strict=True)
        return Noise(deviations, {c.name: [v for v in each.values if v is not None] for c, each in tallies})

    def changed(self, state: Noise, inputs: Inputs) -> Rows:
        return drawn_from(inputs.table)

    def replaced(self, state: Noise, inputs: Inputs) -> Sequence[Column]:
        return inputs.columns

    def outputs(self, state: Noise, inputs: Inputs) -> Iterator[Output]:
        for column in inputs.columns:
            deviation = state.deviations.get(column.name)
            result = views.category(column) if deviation is None else views.number(column)
            if self.acts_on(inputs.table):
                dice = inputs.dice(self.seed, "noise", column.name, per_copy=True)
                result = (
                    self._swapped(column, state.categories[column.name], dice)
                    if deviation is None
                    else formula("steps/rows.jittered", result, dice.bits(), deviation=deviation)
                )
            kept = formula("columns.same", result, type=result.type, kind=column.kind)
            yield Output(column, replace(kept, levels=column.levels), "noisy", "in_place")

    def inverse(self, state: Noise, inputs: Inputs, made: Made) -> Restored:
        return () if self.scoring else ((name, columns[0]) for name, columns in made.items())

    def learned(self, state: Noise, inputs: Inputs) -> Iterator[Row]:
        for name in (column.name for column in inputs.columns):
            count = len(state.categories[name]) if name in state.categories else None
            yield {"column": name, "deviation": state.deviations.get(name), "categories": count}

    def _refuse_idle_options(self, numbers: Sequence[Column], others: Sequence[Column]) -> None:
        for options, columns, kind in [
            (["scale", "deviation"], numbers, "numbers"),
            (["share"], others, "categories"),
        ]:
            for option in options:
                if option in self.options() and not columns:
                    raise ColumnError(f"{option} is for {kind}, and the step has none", "Leave it out.")

    def _swapped(self, column: Column, values: Sequence[Value], dice: Dice) -> Column:
        """To any other of the values, each as likely."""
        old, count = views.category(column), len(values)
        if count < 2:
            return old
        code = look_up_one(column, values, Values(f"{column.name}_code", INTEGER, range(1, count + 1), None))
        moved = formula(
            "steps/rows.other_code", code, dice.share(), type=INTEGER, share=self.share, count=count
        )
        return formula(
            "steps/rows.first_present", element(moved, values, old.type, column.kind), old, type=old.type
        )
