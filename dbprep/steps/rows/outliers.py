"""Rows that lie far from the others."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from dbprep.methods import Matrix
from dbprep.parameters import Names, Positive, ProperShare
from dbprep.schema import Kind
from dbprep.selectors import Columns, numeric
from dbprep.sql import views
from dbprep.sql.columns import Column, formula
from dbprep.sql.products import product
from dbprep.sql.rows import Rows
from dbprep.statistics import Data
from dbprep.step import Inputs, Row, RowStep, SelectingStep, columns_or, same_length
from dbprep.steps.learned import rows_per_group
from dbprep.steps.matrices.whiten import Whiten
from dbprep.steps.rows.spreads import Spreads, find_spreads
from dbprep.table import Output
from dbprep.types import BOOLEAN, TINYINT

_THRESHOLDS = {"iqr": 1.5, "zscore": 3.0, "mad": 3.5}
_NORMAL_ROWS_OUTSIDE = 0.001


@dataclass(frozen=True)
class Ellipsoid:
    means: list[float]
    loadings: Matrix  # that whiten the columns

    def __post_init__(self) -> None:
        same_length(self.means, self.loadings.T)


@dataclass(frozen=True)
class Limits:
    threshold: float
    spreads: Spreads | None = None
    ellipsoid: Ellipsoid | None = None


class _Outliers(SelectingStep[Limits]):
    columns: Columns = columns_or(numeric())
    method: Literal["iqr", "zscore", "mad", "mahalanobis"] = "iqr"
    threshold: Positive | None = None
    share: ProperShare | None = None
    by: Names | None = None

    accepts = (Kind.NUMERIC,)

    def validate(self) -> None:
        self.refuse_unless(self.share is None, "a step without share", "threshold")
        self.refuse_unless(self.method != "mahalanobis", 'a method other than "mahalanobis"', "by")

    def fit(self, data: Data, inputs: Inputs) -> Limits:
        if self.method == "mahalanobis":
            from scipy.special import chdtri

            found = Whiten(standardize=True).fit(data, inputs)
            axes = max(1, int(found.loadings.any(axis=1).sum()))
            usual = math.sqrt(chdtri(axes, _NORMAL_ROWS_OUTSIDE))
            limits = Limits(usual, ellipsoid=Ellipsoid(found.means, found.loadings[:axes]))
        else:
            limits = Limits(_THRESHOLDS[self.method], find_spreads(data, inputs, self.method))
        threshold = self._of_share(data, _distance(limits, inputs)) if self.share else self.threshold
        return limits if threshold is None else Limits(threshold, limits.spreads, limits.ellipsoid)

    def learned(self, state: Limits, inputs: Inputs) -> Iterator[Row]:
        for at, column in enumerate(inputs.columns):
            about = {"column": column.name, "threshold": state.threshold}
            if state.spreads:
                fences = zip(*state.spreads.columns[column.name].fences(state.threshold), strict=True)
                overall, *grouped = ([{"lower": low, "upper": high}] for low, high in fences)
                yield from rows_per_group(inputs, state.spreads.groups, about, overall, grouped)
            elif state.ellipsoid:
                yield about | {"mean": state.ellipsoid.means[at]}

    def _conditions(self, state: Limits, inputs: Inputs) -> list[Column]:
        """Whether each column's value, or else the row, is an outlier. NULL where it is missing."""
        if state.spreads and not self.share:
            return state.spreads.beyond_fences(inputs, state.threshold)
        # A threshold that was taken from the distances may equal one, so it is compared with those.
        distances = state.spreads.distances(inputs) if state.spreads else [_distance(state, inputs)]
        return [formula("steps/rows.above", each, type=BOOLEAN, limit=state.threshold) for each in distances]

    def _of_share(self, data: Data, distance: Column) -> float:
        """Halfway between the last row to stay and the first to go. Infinite ones go in any case."""
        ((size, missing, *_),) = data.moments([distance])
        going = math.floor(Fraction(str(self.share)) * data.rows + Fraction(1, 2)) - (
            data.rows - size - missing
        )
        place = min(max(Fraction(2 * (size - going) - 1, 2 * max(size - 1, 1)), Fraction(0)), Fraction(1))
        (found,) = data.quantiles([distance], [place])
        return found[0].value if found else 0.0


class DropOutliers(RowStep[Limits], _Outliers):
    """Drop the rows that lie far from the others in any column, or in all together.

    Args:
        method: What distance is measured in: "iqr", "zscore", "mad" or "mahalanobis".
        threshold: The greatest distance that stays. Each method has its customary one.
        share: Or learn the threshold that drops this share of the rows.
        by: Learn per group. A group that is unseen, or has no values, gets the overall statistics.
        scoring: Act on all rows, and not just those for training.
    """

    summary = "drops outliers"

    def changed(self, state: Limits, inputs: Inputs) -> Rows:
        is_outlier = formula("steps/rows.any_of", *self._conditions(state, inputs), type=BOOLEAN)
        return inputs.table.rows.kept(formula("rows.is_not_true", is_outlier, type=BOOLEAN))


class FlagOutliers(_Outliers):
    """Add the column `outlier`: 1 for the rows that `DropOutliers` would drop, and otherwise 0.

    Args:
        method: What distance is measured in: "iqr", "zscore", "mad" or "mahalanobis".
        threshold: The greatest distance that is not flagged. Each method has its customary one.
        share: Or learn the threshold that flags this share of the rows.
        by: Learn per group. A group that is unseen, or has no values, gets the overall statistics.
        per_column: Add `<column>_outlier` for each column instead.
    """

    per_column: bool = False

    summary = "marks outliers"

    @property
    def stems(self) -> list[str]:
        return ["outlier"]

    def validate(self) -> None:
        super().validate()
        self.refuse_unless(self.method != "mahalanobis", 'a method other than "mahalanobis"', "per_column")

    def replaced(self, state: Limits, inputs: Inputs) -> Sequence[Column]:
        return ()

    def outputs(self, state: Limits, inputs: Inputs) -> Iterator[Output]:
        flags = [formula("dialect.flag", each, type=TINYINT) for each in self._conditions(state, inputs)]
        if self.per_column:
            yield from (Output(*pair, "outlier") for pair in zip(inputs.columns, flags, strict=True))
        else:
            flag = formula("math.largest", *flags, type=TINYINT)
            yield Output(inputs.columns[-1], flag, "outlier", "standalone")


def _distance(limits: Limits, inputs: Inputs) -> Column:
    """Of a row."""
    if limits.spreads:
        return formula("math.largest", *limits.spreads.distances(inputs), name="distance")
    if limits.ellipsoid is None:
        raise ValueError("the limits have no measure")
    loadings, means = limits.ellipsoid.loadings, limits.ellipsoid.means
    axes = product(inputs.columns, loadings, [f"axis{at + 1}" for at in range(len(loadings))], centres=means)
    sizes = formula("math.largest", *(formula("math.abs", views.number(column)) for column in inputs.columns))
    return formula("steps/rows.length", sizes, *axes, name="distance")
