"""A category's frequency."""

from collections.abc import Iterator
from dataclasses import dataclass

from dbprep.schema import Kind
from dbprep.selectors import Columns, categorical
from dbprep.sql.lookups import Values, look_up_one
from dbprep.statistics import Data
from dbprep.step import Inputs, Row, Transform, columns_or
from dbprep.steps.learned import rows_per_value
from dbprep.table import Output
from dbprep.types import BIGINT, DOUBLE, Value


@dataclass(frozen=True)
class Frequencies:
    values: list[Value | None]
    counts: list[int]

    @property
    def shares(self) -> list[float]:
        rows = sum(self.counts)
        return [count / rows for count in self.counts]


class CountEncode(Transform[dict[str, Frequencies]]):
    """Replace a category with its number of training rows. Missing is a category, and an unseen value gets 0.

    Args:
        share: Give the share of the training rows instead.
    """

    columns: Columns = columns_or(categorical())
    share: bool = False

    summary = "replaces categories with their frequency"
    accepts = (Kind.CATEGORICAL, Kind.NUMERIC, Kind.TEMPORAL)
    reads_categories = True

    def fit(self, data: Data, inputs: Inputs) -> dict[str, Frequencies]:
        pairs = zip(inputs.columns, data.tallies(inputs.columns), strict=True)
        return {
            c.name: Frequencies(tally.values, tally.totals[:, 0].astype(int).tolist()) for c, tally in pairs
        }

    def outputs(self, state: dict[str, Frequencies], inputs: Inputs) -> Iterator[Output]:
        for column in inputs.columns:
            seen = state[column.name]
            wanted = (
                Values("share", DOUBLE, seen.shares, 0.0)
                if self.share
                else Values("count", BIGINT, seen.counts, 0)
            )
            yield Output(
                column, look_up_one(column, seen.values, wanted), wanted.name, "in_place", is_complete=True
            )

    def learned(self, state: dict[str, Frequencies], inputs: Inputs) -> Iterator[Row]:
        for name, seen in state.items():
            yield from rows_per_value(
                name, seen.values, {"count": [*seen.counts, 0], "share": [*seen.shares, 0.0]}
            )
