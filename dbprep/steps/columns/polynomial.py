"""Powers and products of numeric columns."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import field
from itertools import combinations, combinations_with_replacement
from typing import Annotated, Literal

import msgspec

from dbprep.schema import Kind
from dbprep.selectors import Columns, numeric
from dbprep.sql import views
from dbprep.sql.columns import formula
from dbprep.step import Inputs, Stateless, Transform, columns_or
from dbprep.table import Output

Degree = Annotated[int, msgspec.Meta(ge=2, le=20, description="a whole number from 2 to 20")]


class Polynomial(Stateless, Transform[None]):
    """Add the products of two or more columns, such as `a_pow2` and `a_x_b`. The inputs stay by default.

    Args:
        degree: The most factors in a product.
        terms: "all", only "interactions" of different columns, or only "powers" of one.
    """

    columns: Columns = columns_or(numeric())
    degree: Degree = 2
    terms: Literal["all", "interactions", "powers"] = "all"
    keep: bool = field(default=True, kw_only=True)

    summary = "multiplies columns"
    accepts = (Kind.NUMERIC,)

    def outputs(self, state: None, inputs: Inputs) -> Iterator[Output]:
        numbers = [views.double(column) for column in inputs.columns]
        for degree in range(2, self.degree + 1):
            for factors in self._factors(len(numbers), degree):
                name = "_x_".join(
                    inputs.columns[at].name + (f"_pow{power}" if power > 1 else "")
                    for at, power in Counter(factors).items()
                )
                product = formula(
                    "math.product", *(numbers[at] for at in factors), name=name, may_be_nan=True
                )
                yield Output(inputs.columns[-1], views.number(product), name, "standalone")

    def _factors(self, count: int, degree: int) -> Iterator[tuple[int, ...]]:
        if self.terms == "powers":
            return ((at,) * degree for at in range(count))
        return (combinations if self.terms == "interactions" else combinations_with_replacement)(
            range(count), degree
        )
