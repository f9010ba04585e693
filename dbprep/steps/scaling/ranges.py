"""Scaling by a column's extremes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from dbprep.errors import ParameterError
from dbprep.parameters import Positive
from dbprep.schema import Kind
from dbprep.selectors import Columns, numeric
from dbprep.sql import views
from dbprep.sql.columns import Column, formula
from dbprep.statistics import Data
from dbprep.statistics.moments import Bounds, too_large
from dbprep.step import Inputs, Made, Restored, Row, Transform, columns_or, no_values
from dbprep.table import Output


@dataclass(frozen=True)
class Extremes:
    min: float
    max: float


class MinMax(Transform[dict[str, Extremes]]):
    """Map the training data's minimum and maximum onto a range. A constant column's span counts as 1.

    Args:
        range: Where the minimum and the maximum go.
        clip: Hold new values inside the range.
    """

    columns: Columns = columns_or(numeric())
    range: tuple[float, float] = (0.0, 1.0)
    clip: bool = False

    summary = "scales to a range"
    accepts = (Kind.NUMERIC,)
    leaves = "alike"

    def validate(self) -> None:
        if not 0 < self.range[1] - self.range[0] < math.inf:
            raise ParameterError(f"MinMax: range must rise, as (0, 1) does; got {self.range}")

    def fit(self, data: Data, inputs: Inputs) -> dict[str, Extremes]:
        extremes = {}
        for column, bounds in bounds_of(data, inputs):
            if math.isinf(bounds.high - bounds.low):
                raise too_large(column)
            extremes[column.name] = Extremes(*bounds)
        return extremes

    def outputs(self, state: dict[str, Extremes], inputs: Inputs) -> Iterator[Output]:
        low, high = self.range
        for column in inputs.columns:
            seen = state[column.name]
            scaled = formula("steps/scaling.unit", views.number(column), min=seen.min, span=_span(seen))
            if self.range != (0, 1):
                scaled = formula("steps/scaling.stretch", scaled, low=low, high=high, width=high - low)
            if self.clip:
                scaled = formula("steps/scaling.clip", scaled, low=low, high=high)
            yield Output(column, scaled, "scaled", "in_place", column.is_complete)

    def inverse(self, state: dict[str, Extremes], inputs: Inputs, made: Made) -> Restored:
        low, high = self.range
        for name, seen in state.items():
            unit = formula("steps/scaling.unit", views.number(made[name][0]), min=low, span=high - low)
            yield name, formula("steps/scaling.linear", unit, factor=_span(seen), offset=seen.min)

    def learned(self, state: dict[str, Extremes], inputs: Inputs) -> Iterator[Row]:
        return ({"column": name, "min": seen.min, "max": seen.max} for name, seen in state.items())


class MaxAbs(Transform[dict[str, Positive]]):
    """Divide by the largest absolute value, which keeps signs and zeros. A column of zeros stays as it is."""

    columns: Columns = columns_or(numeric())

    summary = "scales by the largest magnitude"
    accepts = (Kind.NUMERIC,)
    leaves = "alike"

    def fit(self, data: Data, inputs: Inputs) -> dict[str, float]:
        return {column.name: max(map(abs, bounds)) or 1.0 for column, bounds in bounds_of(data, inputs)}

    def outputs(self, state: dict[str, float], inputs: Inputs) -> Iterator[Output]:
        for column in inputs.columns:
            scaled = formula("steps/scaling.unit", views.number(column), min=0.0, span=state[column.name])
            yield Output(column, scaled, "scaled", "in_place", column.is_complete)

    def inverse(self, state: dict[str, float], inputs: Inputs, made: Made) -> Restored:
        for name, scale in state.items():
            yield name, formula("steps/scaling.linear", views.number(made[name][0]), factor=scale, offset=0.0)

    def learned(self, state: dict[str, float], inputs: Inputs) -> Iterator[Row]:
        return ({"column": name, "scale": scale} for name, scale in state.items())


def bounds_of(data: Data, inputs: Inputs) -> Iterator[tuple[Column, Bounds]]:
    for column, bounds in zip(inputs.columns, data.bounds(inputs.columns), strict=True):
        if bounds is None:
            raise no_values(column)
        yield column, bounds


def _span(seen: Extremes) -> float:
    return (seen.max - seen.min) or 1.0
