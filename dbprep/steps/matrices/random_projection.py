"""Fewer columns, with the distances between rows nearly kept."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import msgspec

from dbprep.errors import ParameterError
from dbprep.methods import Matrix
from dbprep.methods.random_matrices import RandomKind, random_matrix, safe_dimension
from dbprep.parameters import Count, Name, Share
from dbprep.schema import Kind
from dbprep.selectors import Columns, numeric, sparse
from dbprep.sql import draws
from dbprep.statistics import Data
from dbprep.step import Inputs, Row, Transform, columns_or
from dbprep.steps.matrices.shared import as_matrix, check_size, components, find_keys, loading_rows, width_of
from dbprep.table import Output

_USUAL_EPS = 0.1


@dataclass(frozen=True)
class Drawn:
    keys: dict[str, list[str]]
    loadings: Matrix  # a row per component


class RandomProjection(Transform[Drawn]):
    """Project dense or sparse columns onto random directions.

    Args:
        components: How many directions.
        eps: Instead, take as many as keep every squared distance within this share. By default, 0.1.
        kind: How the directions are drawn.
        density: The share of weights that are not 0 under "sparse". By default, 1 / √columns.
        seed: Another seed gives other directions.
        prefix: The outputs are `<prefix>1`, `<prefix>2` and so on.
    """

    columns: Columns = columns_or(numeric() | sparse())
    components: Count | None = None
    eps: (
        Annotated[float, msgspec.Meta(ge=0.001, lt=1, description="a share from 0.001 to below 1")] | None
    ) = None
    kind: RandomKind = "gaussian"
    density: Share | None = None
    seed: int = 0
    prefix: Name = "rp"

    summary = "projects onto random directions"
    accepts = (Kind.NUMERIC, Kind.SPARSE)
    learns_its_outputs = True
    leaves = "nothing"

    def validate(self) -> None:
        if self.components and self.eps:
            problem = "RandomProjection: components and eps both say how many to keep"
            raise ParameterError(problem, "Pass only one.")
        self.refuse_unless(self.kind == "sparse", 'kind="sparse"', "density")

    def fit(self, data: Data, inputs: Inputs) -> Drawn:
        keys = find_keys(data, inputs.columns)
        width, eps = width_of(as_matrix(inputs, keys)), self.eps or _USUAL_EPS
        count = self.components or safe_dimension(data.rows, eps)
        if count > width and not self.components:
            raise ParameterError(
                f"eps={eps} needs {count:,} components for {data.rows:,} rows of only {width:,} columns",
                "Pass a larger eps, or components.",
            )
        check_size(data, width, count)
        seed = draws.digest(self.seed, "projection", inputs.step)
        return Drawn(keys, random_matrix(self.kind, count, width, self.density or width**-0.5, seed))

    def outputs(self, state: Drawn, inputs: Inputs) -> Iterator[Output]:
        return components(inputs, as_matrix(inputs, state.keys), state.loadings, self.prefix, self.keep)

    def learned(self, state: Drawn, inputs: Inputs) -> Iterator[Row]:
        return loading_rows(inputs, state.keys, state.loadings, self.prefix, [{}] * len(state.loadings))
