"""Cutting numeric columns into bins."""

import math
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import Annotated, Literal

import msgspec

from dbprep.errors import ColumnError, ParameterError
from dbprep.methods import cuts as cutting
from dbprep.names import Index
from dbprep.parameters import Name, shown
from dbprep.schema import Kind
from dbprep.selectors import Columns, numeric
from dbprep.sql import views
from dbprep.sql.columns import Column, formula
from dbprep.statistics import Data
from dbprep.step import Inputs, Row, Step, columns_or, no_values
from dbprep.table import Output
from dbprep.types import INTEGER, VARCHAR

Cuts = dict[str, list[float]]


class Discretize(Step[Cuts]):
    """Replace a number with its bin. A value on a cut joins the lower bin, and the outer bins are open.

    Args:
        method: "frequency" cuts at linearly interpolated quantiles; "width" cuts the range evenly.
        bins: How many. Ties can leave fewer, since no frequency bin is empty.
        cuts: Your own rising cuts, for all columns or by column name. Other columns learn theirs.
        output: "index" numbers the bins from 0; "label" gives text such as "(18, 35]".
    """

    columns: Columns = columns_or(numeric())
    method: Literal["frequency", "width"] = "frequency"
    bins: Annotated[int, msgspec.Meta(ge=2, le=10_000, description="a whole number from 2 to 10,000")] = 10
    cuts: Sequence[float] | Mapping[Name, Sequence[float]] | None = None
    output: Literal["index", "label"] = "index"

    summary = "puts numbers into bins"
    accepts = (Kind.NUMERIC,)

    def validate(self) -> None:
        for cuts in self.cuts.values() if isinstance(self.cuts, Mapping) else [self.cuts or ()]:
            if any(left >= right for left, right in pairwise(cuts)):
                raise ParameterError(f"Discretize: cuts must rise strictly; got {shown(list(cuts))}")

    def fit(self, data: Data, inputs: Inputs) -> Cuts:
        cuts = self._given(inputs.columns)
        columns = [column for column in inputs.columns if column.name not in cuts]
        learn = {"frequency": self._by_frequency, "width": self._by_width}[self.method]
        cuts.update((column.name, found) for column, found in zip(columns, learn(data, columns), strict=True))
        return {column.name: cuts[column.name] for column in inputs.columns}

    def outputs(self, state: Cuts, inputs: Inputs) -> Iterator[Output]:
        for column in inputs.columns:
            cuts = state[column.name]
            bins = cutting.labels(cuts) if self.output == "label" else range(len(cuts) + 1)
            type = VARCHAR if self.output == "label" else INTEGER
            binned = formula(
                "steps/discretize.bin",
                views.double(column),
                type=type,
                kind=Kind.CATEGORICAL,
                cuts=cuts,
                bins=bins,
            )
            yield Output(column, binned, "bin", "in_place")

    def learned(self, state: Cuts, inputs: Inputs) -> Iterator[Row]:
        for name, cuts in state.items():
            bounds = pairwise([-math.inf, *cuts, math.inf])
            for number, (label, (lower, upper)) in enumerate(zip(cutting.labels(cuts), bounds, strict=True)):
                yield {"column": name, "bin": number, "label": label, "lower": lower, "upper": upper}

    def _given(self, columns: Sequence[Column]) -> Cuts:
        if not isinstance(self.cuts, Mapping):
            return {} if self.cuts is None else {column.name: list(self.cuts) for column in columns}
        index = Index(column.name for column in columns)
        try:
            return {index.find(name): list(cuts) for name, cuts in self.cuts.items()}
        except ColumnError as error:
            error.problem = "it has cuts, but is not among the step's columns"
            raise

    def _by_width(self, data: Data, columns: Sequence[Column]) -> Iterator[list[float]]:
        for column, bounds in zip(columns, data.bounds(columns), strict=True):
            if bounds is None:
                raise no_values(column)
            yield cutting.equal_width(bounds.low, bounds.high, self.bins)

    def _by_frequency(self, data: Data, columns: Sequence[Column]) -> Iterator[list[float]]:
        shares = [Fraction(i, self.bins) for i in range(1, self.bins + 1)]
        found = dict(zip(columns, data.quantiles(columns, shares), strict=True))
        for column in columns:
            if not found[column]:
                raise no_values(column)
        tied = [column for column, each in found.items() if each[-2].floor == each[-1].value]
        runners_up = dict(
            zip(tied, data.greatest_below(tied, [found[c][-1].value for c in tied]), strict=True)
        )
        for column, (*quantiles, highest) in found.items():
            yield cutting.equal_frequency(quantiles, highest.value, runners_up.get(column, math.nan))
