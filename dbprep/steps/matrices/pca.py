"""Principal component analysis."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated

import msgspec
import numpy as np

from dbprep.errors import ParameterError
from dbprep.methods import Floats, Matrix
from dbprep.methods.eigen import principal_axes
from dbprep.parameters import Count, Name, Share
from dbprep.schema import Kind
from dbprep.selectors import Columns, numeric
from dbprep.statistics import Data
from dbprep.step import Inputs, Made, Restored, Row, Transform, columns_or, same_length
from dbprep.steps.matrices.shared import check_size, components, loading_rows, restored, turns
from dbprep.table import Output


@dataclass(frozen=True)
class Projection:
    rows: Count
    means: list[float]
    scales: list[Annotated[float, msgspec.Meta(gt=0)]]
    variances: list[Annotated[float, msgspec.Meta(ge=0)]]  # of at least the kept components
    loadings: Matrix  # a row per kept component
    other_variance: Annotated[float, msgspec.Meta(ge=0)] = 0.0  # of those not in `variances`

    def __post_init__(self) -> None:
        same_length(self.variances[: len(self.loadings)], self.loadings)
        same_length(self.means, self.scales, self.loadings.T)


class PCA(Transform[Projection]):
    """Replace numeric columns with their principal components, each with its largest loading positive.

    Args:
        components: How many to keep. By default, one per column.
        variance: Instead, keep the fewest that explain this share of the variance.
        standardize: Scale each column to unit deviation first.
        whiten: Scale each component to unit variance.
        prefix: The outputs are `<prefix>1`, `<prefix>2` and so on.
    """

    columns: Columns = columns_or(numeric())
    components: Count | None = None
    variance: Share | None = None
    standardize: bool = False
    whiten: bool = False
    prefix: Name = "pc"

    summary = "projects onto the principal components"
    accepts = (Kind.NUMERIC,)
    leaves = "nothing"

    def validate(self) -> None:
        if self.components and self.variance:
            raise ParameterError("PCA: components and variance both say how many to keep", "Pass only one.")

    def fit(self, data: Data, inputs: Inputs) -> Projection:
        width = len(inputs.columns)
        check_size(data, width, 1 if self.variance else self.components or width)
        return principal_components(data, inputs, self.standardize, self.components, self.variance)

    def refit(self, data: Data, inputs: Inputs, earlier: Projection) -> Projection:
        found = principal_components(data, inputs, self.standardize, len(earlier.loadings))
        return replace(found, loadings=found.loadings * turns(found.loadings, earlier.loadings))

    def outputs(self, state: Projection, inputs: Inputs) -> Iterator[Output]:
        # Beyond the rank a sum would be rounding noise, which a later step could scale up into a feature.
        spreads = self._spreads(state)
        weights = state.loadings / np.array(state.scales) / np.where(spreads, spreads, np.inf)[:, None]
        return components(inputs, inputs.columns, weights, self.prefix, self.keep, state.means)

    def inverse(self, state: Projection, inputs: Inputs, made: Made) -> Restored:
        weights = state.loadings.T * self._spreads(state) * np.array(state.scales)[:, None]
        return restored(inputs, made[inputs.columns[0].name], weights, state.means)

    def learned(self, state: Projection, inputs: Inputs) -> Iterator[Row]:
        variances: Floats = np.array(state.variances)
        total = (float(variances.sum()) + state.other_variance) or 1.0
        about = [
            {
                "explained_variance": state.variances[at],
                "explained_share": state.variances[at] / total,
                "cumulative_share": float(variances[: at + 1].sum()) / total,
                # The mean squared distance of a training row from its projection onto the components so far.
                "reconstruction_error": (float(variances[at + 1 :].sum()) + state.other_variance)
                * (1 - 1 / state.rows),
            }
            for at in range(len(state.loadings))
        ]
        return loading_rows(inputs, {}, state.loadings, self.prefix, about)

    def _spreads(self, state: Projection) -> Floats:
        """What each component is divided by, or 0 beyond the rank."""
        variances: Floats = np.array(state.variances[: len(state.loadings)])
        return np.sqrt(variances) if self.whiten else np.sign(variances)


def principal_components(
    data: Data, inputs: Inputs, standardize: bool, count: int | None = None, share: float | None = None
) -> Projection:
    found, width = data.scatter(inputs.columns), len(inputs.columns)
    deviations = np.sqrt(found.matrix.diagonal().clip(0) / found.size)
    scales = np.where(deviations > 0, deviations, 1) if standardize else np.ones(width)
    covariance = found.matrix / (scales * max(found.size - 1, 1))
    covariance /= scales[:, None]
    if share:
        totals = np.linalg.eigvalsh(covariance)[::-1].cumsum()
        count = 1 + int(np.argmax(totals >= totals[-1] * share * (1 - 1e-12)))
        check_size(data, width, count)
    variances, directions = principal_axes(covariance, count or width)
    other = max(float(covariance.trace() - variances.sum()), 0.0) if len(variances) < width else 0.0
    return Projection(found.size, found.mean.tolist(), scales.tolist(), variances.tolist(), directions, other)
