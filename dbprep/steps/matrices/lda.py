"""Linear discriminant analysis."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from dbprep.errors import ParameterError
from dbprep.methods import Matrix
from dbprep.methods.discriminant import discriminants
from dbprep.parameters import Count, Name, Probability
from dbprep.schema import Kind
from dbprep.selectors import Columns, numeric
from dbprep.statistics import Data
from dbprep.step import Inputs, Row, Transform, columns_or, same_length
from dbprep.steps.matrices.shared import check_size, components, loading_rows, turns
from dbprep.table import Output


@dataclass(frozen=True)
class Separation:
    means: list[float]
    shrinkage: float
    between_shares: list[Probability]  # of each direction's scatter, kept or not
    loadings: Matrix  # a row per kept direction

    def __post_init__(self) -> None:
        same_length(self.between_shares[: len(self.loadings)], self.loadings)


class LDA(Transform[Separation]):
    """Replace numeric columns with the directions that best separate the target's classes.

    Args:
        components: How many to keep. By default, and at most, one fewer than there are classes.
        shrinkage: How far to draw the within-class scatter towards a diagonal one, or "auto".
        prefix: The outputs are `<prefix>1`, `<prefix>2` and so on.
    """

    columns: Columns = columns_or(numeric())
    components: Count | None = None
    shrinkage: Probability | Literal["auto"] | None = None
    prefix: Name = "ld"

    summary = "projects onto the directions that separate the classes"
    accepts = (Kind.NUMERIC,)
    leaves = "nothing"

    def fit(self, data: Data, inputs: Inputs) -> Separation:
        labels, width = data.target.classes(), len(inputs.columns)
        most = labels.outcome.classes - 1
        count = self.components or min(most, width)
        if count > most:
            raise ParameterError(
                f"{most + 1} classes cannot give {count} components", f"Ask for at most {most}."
            )
        check_size(data, width, count)
        found = data.scatter(inputs.columns, labels)
        directions, shares, shrinkage = discriminants(
            found.matrix, found.class_sizes, found.class_sums, count, self.shrinkage or 0.0
        )
        return Separation(found.mean.tolist(), shrinkage, shares.tolist(), directions)

    def refit(self, data: Data, inputs: Inputs, earlier: Separation) -> Separation:
        found = replace(self, components=len(earlier.loadings)).fit(data, inputs)
        return replace(found, loadings=found.loadings * turns(found.loadings, earlier.loadings))

    def outputs(self, state: Separation, inputs: Inputs) -> Iterator[Output]:
        return components(inputs, inputs.columns, state.loadings, self.prefix, self.keep, state.means)

    def learned(self, state: Separation, inputs: Inputs) -> Iterator[Row]:
        ratios = [share / (1 - share) if share < 1 else math.inf for share in state.between_shares]
        parts = [float(ratio == math.inf) for ratio in ratios] if math.inf in ratios else ratios
        about = [
            {
                "fisher_ratio": ratio,
                "explained_share": part / (sum(parts) or 1.0),
                "shrinkage": state.shrinkage,
            }
            for ratio, part in zip(ratios, parts, strict=True)
        ]
        return loading_rows(inputs, {}, state.loadings, self.prefix, about[: len(state.loadings)])
