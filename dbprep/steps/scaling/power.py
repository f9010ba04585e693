"""Making a skewed column more nearly normal."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from dbprep.errors import DataError
from dbprep.methods import Floats
from dbprep.methods.power import Grid, curve, likeliest_power, logs
from dbprep.parameters import Positive
from dbprep.schema import Kind
from dbprep.selectors import Columns, numeric
from dbprep.sql import views
from dbprep.sql.columns import Column, formula
from dbprep.statistics import Data
from dbprep.statistics.moments import too_large
from dbprep.step import Inputs, Made, Restored, Row, Transform, columns_or
from dbprep.steps.domains import Invalid, within_domain
from dbprep.steps.scaling.ranges import bounds_of
from dbprep.table import Output

_LEAST_SLOPE = 1e-9  # a flatter curve leaves too few digits to tell values apart


@dataclass(frozen=True)
class Curve:
    """The output is (curve - mean) / scale, with the curve measured from the log `origin`."""

    power: float
    origin: float
    mean: float
    scale: Positive


class Branch(NamedTuple):
    """For one sign of the input, the output is gain * curve(rate, log - origin) + offset."""

    rate: float
    origin: float
    gain: float
    offset: float


class PowerTransform(Transform[dict[str, Curve]]):
    """Raise each column to the power that makes it most nearly normal, by maximum likelihood.

    Args:
        method: "yeo-johnson" takes any number; "box-cox" only those above 0.
        standardize: Give the result a mean of 0 and a deviation of 1.
        invalid: What "box-cox" makes of other values: an "error", or "missing".
    """

    columns: Columns = columns_or(numeric())
    method: Literal["yeo-johnson", "box-cox"] = "yeo-johnson"
    standardize: bool = True
    invalid: Invalid = "error"

    summary = "makes skewed numbers more nearly normal"
    accepts = (Kind.NUMERIC,)
    leaves = "alike"

    def validate(self) -> None:
        self.refuse_unless(not self._is_signed, 'method="box-cox"', "invalid")

    def fit(self, data: Data, inputs: Inputs) -> dict[str, Curve]:
        columns = list(map(self._valid, inputs.columns))
        data.verify(columns)
        ends = [
            logs(np.array(each), signed=self._is_signed)
            for _, each in bounds_of(data, inputs._replace(columns=columns))
        ]
        grids = [Grid(*each.tolist()) for each in ends]
        found = zip(inputs.columns, grids, data.log_sums(columns, grids, signed=self._is_signed), strict=True)
        return {column.name: self._curve(column, grid, sums) for column, grid, sums in found}

    def outputs(self, state: dict[str, Curve], inputs: Inputs) -> Iterator[Output]:
        for column in inputs.columns:
            macro = "math.signed_log1p" if self._is_signed else "math.log"
            log = formula(macro, views.number(self._valid(column)), name=f"{column.name}_log")
            powered = formula("steps/scaling.power", log, branches=self._branches(state[column.name]))
            yield Output(column, powered, "power", "in_place")

    def inverse(self, state: dict[str, Curve], inputs: Inputs, made: Made) -> Restored:
        for name, each in state.items():
            up = (branches := self._branches(each))[0]
            at_zero = up.gain * float(curve(up.rate, -up.origin)) + up.offset
            log = formula(
                "steps/scaling.unpower", views.number(made[name][0]), branches=branches, at_zero=at_zero
            )
            x = formula("math.signed_expm1" if self._is_signed else "math.exp", log, may_be_nan=True)
            yield name, views.number(x)

    def learned(self, state: dict[str, Curve], inputs: Inputs) -> Iterator[Row]:
        for name, each in state.items():
            rate = self._rate(each.power, each.origin)
            slope = math.exp(rate * each.origin)
            mean = float(curve(rate, each.origin)) + slope * each.mean
            yield {"column": name, "lambda": each.power, "mean": mean, "scale": slope * each.scale}

    @property
    def _is_signed(self) -> bool:
        return self.method == "yeo-johnson"

    def _rate(self, power: float, log: float) -> float:
        return power - 2 if self._is_signed and log < 0 else power

    def _valid(self, column: Column) -> Column:
        return column if self._is_signed else within_domain(column, "positive", "Box-Cox", self.invalid)

    def _curve(self, column: Column, grid: Grid, sums: Floats) -> Curve:
        if grid.low == grid.high:
            found = Curve(1.0, grid.low, 0.0, math.exp(-self._rate(1.0, grid.low) * grid.low))
        elif power := likeliest_power(grid, sums, signed=self._is_signed):
            found = Curve(*power)
        else:
            raise too_large(column)
        if self.standardize:
            return found
        if self._rate(found.power, found.origin) * found.origin < math.log(_LEAST_SLOPE):
            problem = f"its power, {found.power:.3g}, would round different values to the same result"
            raise DataError(problem, "Leave standardize=True, which avoids that.", column=column.name)
        return replace(found, origin=0.0, mean=0.0, scale=1.0)

    def _branches(self, each: Curve) -> list[Branch]:
        """That of positive logs; then, for Yeo-Johnson, that of negative ones."""
        rate = self._rate(each.power, each.origin)
        branches = [Branch(rate, each.origin, 1 / each.scale, -each.mean / each.scale)]
        if self._is_signed:
            gain, at_zero = math.exp(-rate * each.origin), float(curve(rate, -each.origin))
            other = each.power if each.origin < 0 else each.power - 2
            branches.append(Branch(other, 0.0, gain / each.scale, (at_zero - each.mean) / each.scale))
        return branches[::-1] if each.origin < 0 else branches
