"""Neutral names for columns and categories."""

from collections.abc import Iterator, Sequence
from typing import Literal

from dbprep.parameters import Name
from dbprep.schema import Kind
from dbprep.sql import draws, views
from dbprep.sql.columns import Column, formula
from dbprep.sql.lookups import Values, look_up_one
from dbprep.statistics import Data
from dbprep.step import Inputs, Made, Restored, Row, SelectingStep
from dbprep.table import Output, Table
from dbprep.types import VARCHAR, Value, as_text

Aliased = dict[str, list[Value]]  # the values of each column that has aliases, in the order of those


class Obfuscate(SelectingStep[Aliased]):
    """Give columns and their categories neutral names. This is not anonymization.

    Args:
        values: Call categories and texts v1, v2 and so on. Numbers and dates stay as they are.
        prefix: The columns become `<prefix>1`, `<prefix>2` and so on.
        unknown: A value that fit never saw becomes v0, the "other" one, or is "missing" or an "error".
        seed: Another numbers the values in another order.
    """

    values: bool = True
    prefix: Name = "x"
    unknown: Literal["other", "missing", "error"] = "other"
    seed: int = 0

    summary = "gives columns and values neutral names"
    accepts = (Kind.NUMERIC, Kind.CATEGORICAL, Kind.TEMPORAL, Kind.TEXT)
    learns_its_outputs = True
    leaves = "nothing"
    reads_categories = True

    def validate(self) -> None:
        self.refuse_unless(self.values, "values=True", "unknown", "seed")

    def choose(self, table: Table, grouping: Sequence[str]) -> list[Column]:
        return super().choose(table, ())  # an entity's name is what most needs hiding

    def fit(self, data: Data, inputs: Inputs) -> Aliased:
        columns = [c for c in inputs.columns if self.values and c.kind in (Kind.CATEGORICAL, Kind.TEXT)]
        return {
            column.name: sorted(
                (value for value in tally.values if value is not None),
                key=lambda value: draws.digest(self.seed, "alias", inputs.step, column.name, as_text(value)),
            )
            for column, tally in zip(columns, data.tallies(columns) if columns else (), strict=True)
        }

    def outputs(self, state: Aliased, inputs: Inputs) -> Iterator[Output]:
        for number, column in enumerate(inputs.columns, start=1):
            result = self._aliased(column, state[column.name]) if column.name in state else column
            yield Output(column, result, f"{self.prefix}{number}", "standalone")

    def inverse(self, state: Aliased, inputs: Inputs, made: Made) -> Restored:
        for column in inputs.columns:
            (result,), values = made[column.name], state.get(column.name)
            if values is not None:
                wanted = Values(column.name, views.category_type(column), values, None)
                result = look_up_one(result, _aliases(values), wanted)
            yield column.name, result

    def learned(self, state: Aliased, inputs: Inputs) -> Iterator[Row]:
        for number, column in enumerate(inputs.columns, start=1):
            about, values = (
                {"column": column.name, "name": f"{self.prefix}{number}"},
                state.get(column.name, []),
            )
            pairs = zip(map(as_text, values), _aliases(values), strict=True) if values else [(None, None)]
            yield from (about | {"value": value, "alias": alias} for value, alias in pairs)

    def _aliased(self, column: Column, values: Sequence[Value]) -> Column:
        wanted = Values(column.name, VARCHAR, _aliases(values), "v0" if self.unknown == "other" else None)
        alias, old = look_up_one(column, values, wanted), views.category(column)
        if self.unknown == "error":
            alias = views.required(old, alias, "fit never saw the value", 'Refit, or pass unknown="other".')
        return formula("columns.where_present", old, alias, type=VARCHAR, kind=Kind.CATEGORICAL)


def _aliases(values: Sequence[Value]) -> list[str]:
    return [f"v{number}" for number in range(1, len(values) + 1)]
