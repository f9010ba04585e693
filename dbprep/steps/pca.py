"""Principal component analysis."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import msgspec
import numpy as np

from dbprep.errors import DataError, LimitError, ParameterError
from dbprep.methods import Floats
from dbprep.methods.eigen import principal_axes
from dbprep.parameters import Count, Name, Share
from dbprep.schema import Kind
from dbprep.selectors import Columns, numeric
from dbprep.sql import views
from dbprep.sql.columns import Column, formula
from dbprep.statistics import Data
from dbprep.step import Inputs, Made, Restored, Row, Transform, columns_or
from dbprep.table import Output


@dataclass(frozen=True)
class Projection:
    rows: Count
    means: list[float]
    scales: list[Annotated[float, msgspec.Meta(gt=0)]]
    variances: list[Annotated[float, msgspec.Meta(ge=0)]]  # of every component, kept or not
    loadings: list[list[float]]  # a row per kept component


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

    def validate(self) -> None:
        if self.components and self.variance:
            raise ParameterError("PCA: components and variance both say how many to keep", "Pass only one.")

    def fit(self, data: Data, inputs: Inputs) -> Projection:
        width = len(inputs.columns)
        if (self.components or 0) > width:
            raise ParameterError(
                f"{width} columns cannot give {self.components} components", "Ask for fewer."
            )
        _check_size(data, width, 1 if self.variance else self.components or width)
        found = data.scatter(inputs.columns)
        rows, means, scatter = found.size, found.mean, found.matrix
        if not rows:
            raise DataError("every row holds an infinite value", "Leave out the columns that do.")
        deviations = np.sqrt(scatter.diagonal().clip(0) / rows)
        scales = np.where(deviations > 0, deviations, 1) if self.standardize else np.ones(width)
        variances, directions = principal_axes(scatter / scales / scales[:, None] / max(rows - 1, 1))
        kept = self.components or width
        if self.variance:
            kept = 1 + int(np.argmax(variances.cumsum() >= variances.sum() * self.variance * (1 - 1e-12)))
            _check_size(data, width, kept)
        return Projection(
            rows, means.tolist(), scales.tolist(), variances.tolist(), directions[:kept].tolist()
        )

    def outputs(self, state: Projection, inputs: Inputs) -> Iterator[Output]:
        pairs = zip(inputs.columns, state.means, strict=True)
        centred = [formula("steps/pca.centre", views.double(column), mean=mean) for column, mean in pairs]
        anchor = inputs.columns[-1 if self.keep else 0]
        sums: list[Column] = []
        for at, loadings in enumerate(state.loadings):
            name, variance = f"{self.prefix}{at + 1}", state.variances[at]
            spread = self._spread(variance)
            weights = [
                loading / scale / spread for loading, scale in zip(loadings, state.scales, strict=True)
            ]
            sums.append(formula("steps/pca.weighted_sum", *centred, name=name, weights=weights))
            # One check of a sum catches a NaN or an infinity in any of its terms. Beyond the rank a sum
            # would be rounding noise, which a later step could scale up into a feature.
            score = views.finite(sums[at]) if variance else formula("steps/pca.zero", sums[0])
            yield Output(anchor, score, name, "standalone")

    def inverse(self, state: Projection, inputs: Inputs, made: Made) -> Restored:
        scores = [views.double(score) for score in made[inputs.columns[0].name]]
        spreads = np.array([self._spread(variance) for variance in state.variances[: len(scores)]])
        weights = np.array(state.loadings).T * spreads * np.array(state.scales)[:, None]
        for column, mean, each in zip(inputs.columns, state.means, weights.tolist(), strict=True):
            total = formula("steps/pca.weighted_sum", *scores, name=column.name, weights=each, offset=mean)
            yield column.name, views.finite(total)

    def learned(self, state: Projection, inputs: Inputs) -> Iterator[Row]:
        variances: Floats = np.array(state.variances)
        total = float(variances.sum()) or 1.0
        for at, loadings in enumerate(state.loadings):
            about = {
                "explained_variance": state.variances[at],
                "explained_share": state.variances[at] / total,
                "cumulative_share": float(variances[: at + 1].sum()) / total,
                # The mean squared distance of a training row from its projection onto the components so far.
                "reconstruction_error": float(variances[at + 1 :].sum()) * (state.rows - 1) / state.rows,
            }
            for column, loading in zip(inputs.columns, loadings, strict=True):
                yield {
                    "component": f"{self.prefix}{at + 1}",
                    "column": column.name,
                    "loading": loading,
                } | about

    def _spread(self, variance: float) -> float:
        return math.sqrt(variance) if self.whiten and variance else 1.0


def _check_size(data: Data, width: int, components: int) -> None:
    if width * components > data.settings.max_values:
        raise LimitError(
            f"{components:,} components of {width:,} columns exceed {data.settings.max_values:,} loadings",
            "Keep fewer components, or raise the pipeline's max_values.",
        )
