"""Holding numbers between bounds."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from dbprep.errors import ParameterError
from dbprep.parameters import Positive, Probability
from dbprep.schema import Kind
from dbprep.selectors import Columns, numeric
from dbprep.sql import views
from dbprep.sql.columns import formula
from dbprep.statistics import Data
from dbprep.step import Inputs, Row, Transform, columns_or, no_values
from dbprep.table import Output


@dataclass(frozen=True)
class Fences:
    lower: float | None
    upper: float | None


class Clip(Transform[dict[str, Fences]]):
    """Move values beyond a bound onto it. The bounds are fixed, or learned in one of three ways.

    Args:
        lower: A fixed lower bound. It takes the place of a learned one.
        upper: A fixed upper bound, likewise.
        quantiles: Learn the bounds at these two shares.
        iqr: Learn them so many interquartile ranges outside the quartiles.
        zscore: Learn them so many standard deviations from the mean.
    """

    columns: Columns = columns_or(numeric())
    lower: float | None = None
    upper: float | None = None
    quantiles: tuple[Probability, Probability] | None = None
    iqr: Positive | None = None
    zscore: Positive | None = None

    summary = "holds numbers between bounds"
    accepts = (Kind.NUMERIC,)
    keeps_units = True
    leaves = "alike"

    def validate(self) -> None:
        rules = sum(rule is not None for rule in (self.quantiles, self.iqr, self.zscore))
        if rules > 1 or (not rules and self.lower is None and self.upper is None):
            raise ParameterError("Clip needs lower or upper, or one of quantiles, iqr and zscore")
        for name, (low, high) in {
            "bounds": (self.lower, self.upper),
            "quantiles": self.quantiles or (0, 1),
        }.items():
            if low is not None and high is not None and low > high:
                raise ParameterError(f"Clip: the {name} must rise; got {low} and {high}")

    def fit(self, data: Data, inputs: Inputs) -> dict[str, Fences]:
        fences = {}
        for column, learned in zip(inputs.columns, self._learn(data, inputs), strict=True):
            if learned is None:
                raise no_values(column)
            # A fixed bound holds even where the learned one on the other side lies beyond it.
            low = (
                min(learned[0], math.inf if self.upper is None else self.upper)
                if self.lower is None
                else self.lower
            )
            high = max(learned[1], low) if self.upper is None else self.upper
            fences[column.name] = Fences(*(each if math.isfinite(each) else None for each in (low, high)))
        return fences

    def outputs(self, state: dict[str, Fences], inputs: Inputs) -> Iterator[Output]:
        for column in inputs.columns:
            fences = state[column.name]
            clipped = formula("steps/scaling.clip", views.double(column), low=fences.lower, high=fences.upper)
            yield Output(column, clipped, "clipped", "in_place", column.is_complete)

    def learned(self, state: dict[str, Fences], inputs: Inputs) -> Iterator[Row]:
        return ({"column": name, "lower": each.lower, "upper": each.upper} for name, each in state.items())

    def _learn(self, data: Data, inputs: Inputs) -> list[tuple[float, float] | None]:
        if self.zscore:
            return [
                (m.mean - self.zscore * m.deviation, m.mean + self.zscore * m.deviation) if m.size else None
                for m in data.moments(inputs.columns)
            ]
        if not (self.quantiles or self.iqr):
            return [(-math.inf, math.inf)] * len(inputs.columns)
        shares, found = [Fraction(str(share)) for share in self.quantiles or (0.25, 0.75)], []
        for ends in data.quantiles(inputs.columns, shares):
            margin = self.iqr * (ends[1].value - ends[0].value) if ends and self.iqr else 0
            found.append((ends[0].value - margin, ends[1].value + margin) if ends else None)
        return found
