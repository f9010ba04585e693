"""Truncated singular value decomposition."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from dbprep.methods import Matrix
from dbprep.methods.eigen import leading_axes, principal_axes
from dbprep.parameters import Count, Name
from dbprep.schema import Kind
from dbprep.selectors import Columns, numeric, sparse
from dbprep.sql.columns import Entries
from dbprep.statistics import Data
from dbprep.statistics.moments import too_large
from dbprep.step import Inputs, Made, Restored, Row, Transform, columns_or, same_length
from dbprep.steps.matrices.shared import (
    as_matrix,
    check_size,
    components,
    find_keys,
    loading_rows,
    restored,
    turns,
    width_of,
)
from dbprep.table import Output

_USUAL_COMPONENTS = 100


@dataclass(frozen=True)
class Decomposition:
    keys: dict[str, list[str]]
    singular_values: list[float]
    variances: list[float]  # of the outputs
    total_variance: float  # of the inputs
    loadings: Matrix  # a row per component; zeros beyond the rank

    def __post_init__(self) -> None:
        same_length(self.singular_values, self.variances, self.loadings)


class SVD(Transform[Decomposition]):
    """Project dense or sparse columns onto their first singular vectors, without centring them.

    After TfIdf, this is latent semantic analysis.

    Args:
        components: How many to keep. By default, one per column or key, and at most 100.
        prefix: The outputs are `<prefix>1`, `<prefix>2` and so on.
    """

    columns: Columns = columns_or(numeric() | sparse())
    components: Count | None = None
    prefix: Name = "sv"

    summary = "projects onto the singular vectors"
    accepts = (Kind.NUMERIC, Kind.SPARSE)
    leaves = "nothing"

    def fit(self, data: Data, inputs: Inputs) -> Decomposition:
        return self._decomposed(data, inputs, find_keys(data, inputs.columns))

    def refit(self, data: Data, inputs: Inputs, earlier: Decomposition) -> Decomposition:
        found = self._decomposed(data, inputs, earlier.keys)
        if found.loadings.shape != earlier.loadings.shape:  # an earlier step has found other keys
            return found
        return replace(found, loadings=found.loadings * turns(found.loadings, earlier.loadings))

    def _decomposed(self, data: Data, inputs: Inputs, keys: dict[str, list[str]]) -> Decomposition:
        matrix = as_matrix(inputs, keys)
        width = width_of(matrix)
        count = self.components or min(width, _USUAL_COMPONENTS)
        check_size(data, width, count)
        if isinstance(matrix, Entries):
            with data.gram(matrix, inputs.columns) as gram:
                squares, loadings = leading_axes(gram.times, width, count, gram.threads)
            variances = squares / gram.size - (loadings @ gram.mean) ** 2
            total = gram.trace / gram.size - gram.mean @ gram.mean
        else:
            found = data.scatter(matrix)
            for at in np.flatnonzero(np.abs(found.mean) > 1e140):
                raise too_large(matrix[int(at)])
            covariance = found.matrix / found.size
            squares, loadings = principal_axes(covariance, count, found.mean)
            squares = squares[:count] * found.size
            variances, total = np.einsum("ij,ij->i", loadings @ covariance, loadings), covariance.trace()
        loadings[squares == 0] = variances[squares == 0] = 0
        return Decomposition(
            keys, np.sqrt(squares).tolist(), variances.clip(0).tolist(), max(float(total), 0.0), loadings
        )

    def outputs(self, state: Decomposition, inputs: Inputs) -> Iterator[Output]:
        return components(inputs, as_matrix(inputs, state.keys), state.loadings, self.prefix, self.keep)

    def inverse(self, state: Decomposition, inputs: Inputs, made: Made) -> Restored:
        if any(column.kind is Kind.SPARSE for column in inputs.columns):
            return ()
        return restored(inputs, made[inputs.columns[0].name], state.loadings.T)

    def learned(self, state: Decomposition, inputs: Inputs) -> Iterator[Row]:
        about = [
            {
                "singular_value": singular,
                "explained_variance": variance,
                "explained_share": variance / (state.total_variance or 1.0),
            }
            for singular, variance in zip(state.singular_values, state.variances, strict=True)
        ]
        return loading_rows(inputs, state.keys, state.loadings, self.prefix, about)
