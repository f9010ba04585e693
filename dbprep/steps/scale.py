"""Shifting and scaling numeric columns."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import msgspec

from dbprep.errors import ParameterError
from dbprep.parameters import Names
from dbprep.schema import Kind
from dbprep.selectors import Columns, numeric
from dbprep.sql import views
from dbprep.sql.columns import formula
from dbprep.sql.lookups import Key, Values, look_up
from dbprep.statistics import Data, Moments
from dbprep.statistics.moments import too_large
from dbprep.step import Inputs, Row, Step, columns_or, no_values
from dbprep.steps.groups import rows_per_group
from dbprep.table import Output
from dbprep.types import DOUBLE

Spread = Annotated[float, msgspec.Meta(gt=0)]


@dataclass(frozen=True)
class Scaling:
    mean: float
    scale: Spread
    group_means: list[float]
    group_scales: list[Spread]


@dataclass(frozen=True)
class Scalings:
    groups: list[Key]
    columns: dict[str, Scaling]


class Standardize(Step[Scalings]):
    """Subtract the mean and divide by the standard deviation, which counts as 1 for a constant column.

    Args:
        center: Subtract the mean.
        scale: Divide by the standard deviation.
        ddof: 0 for the population's deviation, 1 for the sample's.
        by: Learn per group. A group that is unseen, or has no values, gets the overall statistics.
    """

    columns: Columns = columns_or(numeric())
    center: bool = True
    scale: bool = True
    ddof: Annotated[int, msgspec.Meta(ge=0, le=1, description="0 or 1")] = 0
    by: Names | None = None

    summary = "centres and scales"
    accepts = (Kind.NUMERIC,)

    def fit(self, data: Data, inputs: Inputs) -> Scalings:
        groups = data.groups(inputs.by) if inputs.by else None
        per_group = data.moments_by(inputs.columns, groups) if groups else [[] for _ in inputs.columns]
        scalings = {}
        for column, overall, grouped in zip(
            inputs.columns, data.moments(inputs.columns), per_group, strict=True
        ):
            if not overall.size:
                raise no_values(column)
            known = [each if each.size else overall for each in grouped]
            means, scales = [each.mean for each in known], list(map(self._spread, known))
            scalings[column.name] = Scaling(overall.mean, self._spread(overall), means, scales)
        return Scalings(groups.keys if groups else [], scalings)

    def outputs(self, state: Scalings, inputs: Inputs) -> Iterator[Output]:
        wanted = []
        for column in inputs.columns:
            scaling = state.columns[column.name]
            wanted.append(Values(f"{column.name}_mean", DOUBLE, scaling.group_means, scaling.mean))
            wanted.append(Values(f"{column.name}_scale", DOUBLE, scaling.group_scales, scaling.scale))
        found = look_up(inputs.by, state.groups, wanted)
        for column, mean, spread in zip(inputs.columns, found[::2], found[1::2], strict=True):
            x = views.number(column)
            z = formula("steps/scale.standardize", x, mean, spread, center=self.center, scale=self.scale)
            yield Output(column, z, "standardized", "in_place")

    def learned(self, state: Scalings, inputs: Inputs) -> Iterator[Row]:
        for name, each in state.columns.items():
            overall = {"mean": each.mean, "scale": each.scale}
            per_group = [
                {"mean": m, "scale": s} for m, s in zip(each.group_means, each.group_scales, strict=True)
            ]
            yield from rows_per_group(inputs, state.groups, {"column": name}, overall, per_group)

    def _spread(self, moments: Moments) -> float:
        if not moments.deviation:
            return 1.0
        return moments.deviation * math.sqrt(moments.size / (moments.size - self.ddof))


@dataclass(frozen=True)
class Extremes:
    min: float
    max: float


class MinMax(Step[dict[str, Extremes]]):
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

    def validate(self) -> None:
        if not 0 < self.range[1] - self.range[0] < math.inf:
            raise ParameterError(f"MinMax: range must rise, as (0, 1) does; got {self.range}")

    def fit(self, data: Data, inputs: Inputs) -> dict[str, Extremes]:
        extremes = {}
        for column, bounds in zip(inputs.columns, data.bounds(inputs.columns), strict=True):
            if bounds is None:
                raise no_values(column)
            if math.isinf(bounds.high - bounds.low):
                raise too_large(column)
            extremes[column.name] = Extremes(*bounds)
        return extremes

    def outputs(self, state: dict[str, Extremes], inputs: Inputs) -> Iterator[Output]:
        low, high = self.range
        for column in inputs.columns:
            seen = state[column.name]
            span = (seen.max - seen.min) or 1.0
            scaled = formula("steps/scale.unit", views.number(column), min=seen.min, span=span)
            if self.range != (0, 1):
                scaled = formula("steps/scale.stretch", scaled, low=low, high=high, width=high - low)
            if self.clip:
                scaled = formula("steps/scale.clip", scaled, low=low, high=high)
            yield Output(column, scaled, "scaled", "in_place")

    def learned(self, state: dict[str, Extremes], inputs: Inputs) -> Iterator[Row]:
        return ({"column": name, "min": seen.min, "max": seen.max} for name, seen in state.items())
