"""Scaling each row, rather than each column."""

import math
from collections.abc import Iterator
from dataclasses import field
from typing import Annotated, Any, Literal

import msgspec

from dbprep.parameters import Positive, checked
from dbprep.schema import Kind
from dbprep.selectors import Columns, numeric
from dbprep.sql import views
from dbprep.sql.columns import formula
from dbprep.step import Inputs, Stateless, Transform, columns_or
from dbprep.table import Output

Norm = Annotated[float, msgspec.Meta(ge=0.1, description="a number of at least 0.1")]


def _read_p(p: Any) -> Any:
    return "max" if p == math.inf else checked("NormalizeRows: p", p, Norm | Literal["max"])


class NormalizeRows(Stateless, Transform[None]):
    """Scale each row's values to a length. Missing values count as 0 in it, and a row of zeros stays.

    Args:
        p: The norm that measures the length: 1 sums the magnitudes, 2 is Euclidean, "max" takes the largest.
        length: The length to reach.
    """

    columns: Columns = columns_or(numeric())
    p: Norm | Literal["max"] = field(default=2.0, metadata={"read": _read_p})
    length: Positive = 1.0

    summary = "scales each row to a length"
    accepts = (Kind.NUMERIC,)

    def outputs(self, state: None, inputs: Inputs) -> Iterator[Output]:
        numbers = [views.number(column) for column in inputs.columns]
        sizes = [formula("steps/scaling.magnitude", x, name=f"{x.name}_size") for x in numbers]
        norm = formula("math.largest", *sizes, name="largest")
        if self.p != "max":
            powers = formula("steps/scaling.powers", *sizes, name="powers", p=self.p)
            norm = formula("steps/scaling.norm", powers, *sizes, name="norm", p=self.p)
        divisor = formula("steps/scaling.divisor", norm, name="divisor", length=self.length)
        for column, x in zip(inputs.columns, numbers, strict=True):
            yield Output(column, formula("math.quotient", x, divisor), "normalized", "in_place")
