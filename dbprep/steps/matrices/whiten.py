"""Removing the correlations between columns."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Literal

import msgspec
import numpy as np

from dbprep.methods import Matrix
from dbprep.parameters import Name
from dbprep.schema import Kind
from dbprep.selectors import Columns, numeric
from dbprep.sql.products import product
from dbprep.statistics import Data
from dbprep.step import Inputs, Made, Restored, Row, Transform, columns_or, same_length
from dbprep.steps.matrices.pca import principal_components
from dbprep.steps.matrices.shared import check_size, components, loading_rows, restored, turns
from dbprep.table import Output


@dataclass(frozen=True)
class Whitening:
    means: list[float]
    loadings: Matrix  # a row per output
    inverse: Matrix  # a row per input

    def __post_init__(self) -> None:
        same_length(self.means, self.loadings, self.inverse, self.inverse.T)


class Whiten(Transform[Whitening]):
    """Make numeric columns uncorrelated, each with mean 0 and variance 1.

    Args:
        method: "pca" gives the principal components. "zca" stays as near to each column as it can.
        standardize: Scale each column to unit deviation first.
        ridge: Added to each component's variance, so that faint ones are not blown up.
        prefix: Under "pca" the outputs are `<prefix>1`, `<prefix>2` and so on.
    """

    columns: Columns = columns_or(numeric())
    method: Literal["pca", "zca"] = "pca"
    standardize: bool = False
    ridge: Annotated[float, msgspec.Meta(ge=0, description="a number of at least 0")] = 0.0
    prefix: Name = "white"

    summary = "removes the correlations, and scales to unit variance"
    accepts = (Kind.NUMERIC,)

    def validate(self) -> None:
        self.refuse_unless(self.method == "pca", 'method="pca"', "prefix")

    def fit(self, data: Data, inputs: Inputs) -> Whitening:
        check_size(data, len(inputs.columns), len(inputs.columns))
        found = principal_components(data, inputs, self.standardize)
        variances, scales = np.array(found.variances), np.array(found.scales)
        spreads = np.sqrt(variances + self.ridge) * (variances > 0)
        there = found.loadings / scales / np.where(spreads, spreads, np.inf)[:, None]
        back = found.loadings.T * spreads * scales[:, None]
        if self.method == "zca":
            there, back = found.loadings.T @ there, back @ found.loadings
        return Whitening(found.means, there + 0.0, back + 0.0)

    def refit(self, data: Data, inputs: Inputs, earlier: Whitening) -> Whitening:
        found = self.fit(data, inputs)
        if self.method == "zca":  # which has no free signs
            return found
        signs = turns(found.loadings, earlier.inverse.T)
        return Whitening(found.means, found.loadings * signs + 0.0, found.inverse * signs.T + 0.0)

    def outputs(self, state: Whitening, inputs: Inputs) -> Iterator[Output]:
        if self.method == "pca":
            return components(inputs, inputs.columns, state.loadings, self.prefix, self.keep, state.means)
        results = product(
            inputs.columns, state.loadings, [c.name for c in inputs.columns], centres=state.means
        )
        return (Output(*pair, "white", "in_place") for pair in zip(inputs.columns, results, strict=True))

    def inverse(self, state: Whitening, inputs: Inputs, made: Made) -> Restored:
        scores = [score for column in inputs.columns for score in made[column.name]]
        return restored(inputs, scores, state.inverse, state.means)

    def learned(self, state: Whitening, inputs: Inputs) -> Iterator[Row]:
        rows = loading_rows(inputs, {}, state.loadings, self.prefix, [{}] * len(state.loadings))
        names = (output.name for output in inputs.columns for _ in inputs.columns)
        return rows if self.method == "pca" else (row | {"component": next(names)} for row in rows)
