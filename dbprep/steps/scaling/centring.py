"""Subtracting a centre and dividing by a spread."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Annotated, ClassVar

import msgspec

from dbprep.errors import ParameterError
from dbprep.parameters import Names, Positive, Probability
from dbprep.schema import Kind
from dbprep.selectors import Columns, numeric
from dbprep.sql import views
from dbprep.sql.columns import Column, formula
from dbprep.sql.lookups import Key, Values, look_up
from dbprep.sql.search import snapped
from dbprep.statistics import Data, Groups, Moments
from dbprep.statistics.moments import too_large
from dbprep.step import Inputs, Made, Restored, Row, Transform, columns_or, no_values
from dbprep.steps.learned import rows_per_group
from dbprep.table import Output
from dbprep.types import DOUBLE

# Per column: the overall centre and spread, then those of each group. None where there are no values.
Measures = list[list[tuple[float, float] | None]]


@dataclass(frozen=True)
class Scaling:
    center: float
    scale: Positive
    group_centers: list[float]
    group_scales: list[Positive]


@dataclass(frozen=True)
class Scalings:
    groups: list[Key]
    columns: dict[str, Scaling]


class _Centring(Transform[Scalings]):
    columns: Columns = columns_or(numeric())
    center: bool = True
    scale: bool = True

    accepts = (Kind.NUMERIC,)
    _centre_name: ClassVar[str]
    _suffix: ClassVar[str]
    leaves = "alike"

    @abstractmethod
    def _measures(self, data: Data, inputs: Inputs, groups: Groups | None) -> Measures: ...

    def fit(self, data: Data, inputs: Inputs) -> Scalings:
        groups, scalings = data.groups(inputs.by) if inputs.by else None, {}
        for column, (overall, *grouped) in zip(
            inputs.columns, self._measures(data, inputs, groups), strict=True
        ):
            if overall is None:
                raise no_values(column)
            known = [each or overall for each in (overall, *grouped)]
            centres, spreads = [centre for centre, _ in known], [spread or 1.0 for _, spread in known]
            if not all(map(math.isfinite, centres + spreads)):
                raise too_large(column)
            scalings[column.name] = Scaling(centres[0], spreads[0], centres[1:], spreads[1:])
        return Scalings(groups.keys if groups else [], scalings)

    def outputs(self, state: Scalings, inputs: Inputs) -> Iterator[Output]:
        for column, centre, spread in self._constants(state, inputs):
            scaled = self._by("standardize", column, centre, spread)
            yield Output(column, scaled, self._suffix, "in_place", column.is_complete)

    def inverse(self, state: Scalings, inputs: Inputs, made: Made) -> Restored:
        by = [snapped(column, (key[at] for key in state.groups)) for at, column in enumerate(inputs.by)]
        for column, centre, spread in self._constants(state, inputs._replace(by=by)):
            yield column.name, self._by("unstandardize", made[column.name][0], centre, spread)

    def learned(self, state: Scalings, inputs: Inputs) -> Iterator[Row]:
        for name, each in state.columns.items():
            pairs = zip([each.center, *each.group_centers], [each.scale, *each.group_scales], strict=True)
            overall, *per_group = ([{self._centre_name: centre, "scale": spread}] for centre, spread in pairs)
            yield from rows_per_group(inputs, state.groups, {"column": name}, overall, per_group)

    def _constants(self, state: Scalings, inputs: Inputs) -> Iterator[tuple[Column, Column, Column]]:
        wanted = []
        for column in inputs.columns:
            each = state.columns[column.name]
            wanted.append(
                Values(f"{column.name}_{self._centre_name}", DOUBLE, each.group_centers, each.center)
            )
            wanted.append(Values(f"{column.name}_scale", DOUBLE, each.group_scales, each.scale))
        found = look_up(inputs.by, state.groups, wanted)
        return zip(inputs.columns, found[::2], found[1::2], strict=True)

    def _by(self, macro: str, x: Column, centre: Column, spread: Column) -> Column:
        return formula(
            f"steps/scaling.{macro}", views.number(x), centre, spread, center=self.center, scale=self.scale
        )


class Standardize(_Centring):
    """Subtract the mean and divide by the standard deviation, which counts as 1 for a constant column.

    Args:
        center: Subtract the mean.
        scale: Divide by the standard deviation.
        ddof: 0 for the population's deviation, 1 for the sample's.
        by: Learn per group. A group that is unseen, or has no values, gets the overall statistics.
    """

    ddof: Annotated[int, msgspec.Meta(ge=0, le=1, description="0 or 1")] = 0
    by: Names | None = None

    summary = "centres and scales"
    _centre_name, _suffix = "mean", "standardized"

    def _measures(self, data: Data, inputs: Inputs, groups: Groups | None) -> Measures:
        per_group = data.moments_by(inputs.columns, groups) if groups else [[] for _ in inputs.columns]
        return [
            [(each.mean, self._spread(each)) if each.size else None for each in (overall, *grouped)]
            for overall, grouped in zip(data.moments(inputs.columns), per_group, strict=True)
        ]

    def _spread(self, moments: Moments) -> float:
        return moments.deviation and moments.deviation * math.sqrt(moments.size / (moments.size - self.ddof))


class RobustScale(_Centring):
    """Subtract the median and divide by the range between two quantiles, which counts as 1 if it is 0.

    Args:
        center: Subtract the median.
        scale: Divide by the range.
        quantiles: The range's ends, as shares.
        by: Learn per group. A group that is unseen, or has no values, gets the overall statistics.
    """

    quantiles: tuple[Probability, Probability] = (0.25, 0.75)
    by: Names | None = None

    summary = "centres on the median and scales"
    _centre_name, _suffix = "median", "scaled"

    def validate(self) -> None:
        if self.quantiles[0] >= self.quantiles[1]:
            raise ParameterError(f"RobustScale: quantiles must rise; got {self.quantiles}")

    def _measures(self, data: Data, inputs: Inputs, groups: Groups | None) -> Measures:
        shares = [Fraction(str(share)) for share in (0.5, *self.quantiles)]
        per_group = (
            data.quantiles_by(inputs.columns, shares, groups) if groups else [[] for _ in inputs.columns]
        )
        return [
            [
                (each[0], each[2] - each[1]) if each else None
                for each in ([q.value for q in overall], *grouped)
            ]
            for overall, grouped in zip(data.quantiles(inputs.columns, shares), per_group, strict=True)
        ]
