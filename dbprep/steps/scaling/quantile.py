"""A number's place in the training distribution."""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Annotated, Literal

import msgspec
import numpy as np

from dbprep.methods.ordered import Ordered
from dbprep.schema import Kind
from dbprep.selectors import Columns, numeric
from dbprep.sql import views
from dbprep.sql.columns import Column, formula
from dbprep.sql.search import cuts_below
from dbprep.statistics import Data
from dbprep.statistics.moments import too_large
from dbprep.step import Inputs, Made, Restored, Row, Transform, columns_or, no_values
from dbprep.table import Output

KnotCount = Annotated[int, msgspec.Meta(ge=2, le=10_000, description="a whole number from 2 to 10,000")]
Knots = dict[str, Annotated[list[float], msgspec.Meta(min_length=2)]]


class QuantileScale(Transform[Knots]):
    """Replace a number with the share of training values below it, interpolated between exact quantiles.

    Args:
        quantiles: How many evenly spaced quantiles to keep. A column keeps no more than it has values.
        output: A share from 0 to 1 ("uniform"), or the "normal" score of that share.
    """

    columns: Columns = columns_or(numeric())
    quantiles: KnotCount = 1000
    output: Literal["uniform", "normal"] = "uniform"

    summary = "replaces numbers with their place in the distribution"
    accepts = (Kind.NUMERIC,)
    leaves = "alike"

    def fit(self, data: Data, inputs: Inputs) -> Knots:
        found = data.in_order(inputs.columns, self._knots)
        return {column.name: knots for column, knots in zip(inputs.columns, found, strict=True)}

    def outputs(self, state: Knots, inputs: Inputs) -> Iterator[Output]:
        for column in inputs.columns:
            share = _share(column, state[column.name])
            if self.output == "normal":
                share = formula(
                    "math.normal_score", formula("steps/scaling.clip", share, low=1e-7, high=1 - 1e-7)
                )
            yield Output(column, share, "quantile", "in_place")

    def inverse(self, state: Knots, inputs: Inputs, made: Made) -> Restored:
        for name, knots in state.items():
            share = views.number(made[name][0])
            if self.output == "normal":
                share = formula(
                    "steps/scaling.to_ends", formula("math.normal_share", share), margin=1.000001e-7
                )
            share = formula("steps/scaling.clip", share, low=0.0, high=1.0)
            place = formula(
                "steps/scaling.linear", share, name=f"{name}_place", factor=len(knots) - 1.0, offset=0.0
            )
            yield name, formula("steps/scaling.between_knots", place, knots=[*knots, knots[-1]])

    def learned(self, state: Knots, inputs: Inputs) -> Iterator[Row]:
        for name, knots in state.items():
            yield from (
                {"column": name, "share": at / (len(knots) - 1), "value": v} for at, v in enumerate(knots)
            )

    def _knots(self, column: Column, rows: Ordered) -> list[float]:
        if not len(rows):
            raise no_values(column)
        last = max(1, min(self.quantiles, len(rows)) - 1)
        knots = [each.value for each in rows.quantiles([Fraction(at, last) for at in range(last + 1)])]
        if math.isinf(knots[-1] - knots[0]):
            raise too_large(column)
        return knots


def _share(column: Column, knots: list[float]) -> Column:
    values, first, count = np.unique(knots, return_index=True, return_counts=True)
    # A tied value lies midway among its equals; at either end, it lies at the end.
    on_knot = np.r_[0, (first + (count - 1) / 2)[1:-1], len(knots) - 1][: len(values)]
    x = formula(
        "steps/scaling.clip", views.double(column), name=f"{column.name}_inside", low=knots[0], high=knots[-1]
    )
    above = cuts_below(x, values[:-1].tolist())
    above.name = f"{column.name}_knot"
    return formula(
        "steps/scaling.share_below",
        x,
        above,
        knots=values.tolist(),
        gaps=np.r_[1, np.diff(values)].tolist(),
        ties=None if count.max() == 1 else (first.tolist(), on_knot.tolist()),
        last=len(knots) - 1.0,
    )
