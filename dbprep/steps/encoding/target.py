"""A category's mean target, or its weight of evidence."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

from dbprep.errors import ParameterError
from dbprep.methods.encodings import smoothed_means
from dbprep.parameters import Amount
from dbprep.schema import Kind
from dbprep.selectors import Columns, categorical
from dbprep.statistics import Data
from dbprep.step import Inputs, Row, Transform, columns_or
from dbprep.steps.cross_fitting import (
    Codes,
    CrossFit,
    FoldCount,
    class_outputs,
    cross_fitted,
    evidence,
    per_class,
)
from dbprep.steps.learned import per_class_columns, rows_per_value
from dbprep.table import Output
from dbprep.types import Value

_SMOOTHING = {"mean": 10.0, "woe": 0.5}


@dataclass(frozen=True)
class Encoding:
    values: list[Value | None]
    counts: list[int]  # of rows with a target
    outputs: list[Codes]


@dataclass(frozen=True)
class Encodings:
    classes: list[Value] | None
    columns: dict[str, Encoding]


class TargetEncode(Transform[Encodings]):
    """Replace a category with a statistic of the target. Training rows get that of the other folds.

    Missing is a category. More than two classes give a column each.

    Args:
        smoothing: For "mean", the rows at the overall mean that are added to each category (10 by default),
            or "auto" for empirical Bayes. For "woe", the rows added to each category and class (0.5).
        folds: How many folds cross-fit the training rows.
        output: The target's "mean", which for classes is a probability; or the weight of evidence, "woe".
        seed: Varies the folds.
    """

    columns: Columns = columns_or(categorical())
    smoothing: Amount | Literal["auto"] | None = None
    folds: FoldCount = 5
    output: Literal["mean", "woe"] = "mean"
    seed: int = 0

    summary = "replaces categories with a statistic of the target"
    accepts = (Kind.CATEGORICAL, Kind.NUMERIC, Kind.TEMPORAL)
    reads_categories = True

    def validate(self) -> None:
        if self.smoothing == "auto" and self.output == "woe":
            raise ParameterError('TargetEncode: smoothing="auto" needs output="mean"')

    @property
    def differs_in_training(self) -> bool:
        return True

    def fit(self, data: Data, inputs: Inputs) -> Encodings:
        labels = data.target.classes() if self.output == "woe" else data.target.labels()
        tallies = CrossFit(inputs, self.folds, self.seed).tallies(data, inputs.columns, labels)
        smoothing = _SMOOTHING[self.output] if self.smoothing is None else self.smoothing
        outcome, encodings = labels.outcome, {}
        for column, tally in zip(inputs.columns, tallies, strict=True):
            if self.output == "woe":
                codes = evidence(column, tally, outcome, float(smoothing))
            else:
                codes = cross_fitted(tally, partial(smoothed_means, outcome, smoothing=smoothing))
            encodings[column.name] = Encoding(
                tally.values, outcome.sizes(tally.totals).astype(int).tolist(), codes
            )
        return Encodings(labels.classes, encodings)

    def outputs(self, state: Encodings, inputs: Inputs) -> Iterator[Output]:
        cross_fit = CrossFit(inputs, self.folds, self.seed)
        for column in inputs.columns:
            encoding = state.columns[column.name]
            found = cross_fit.look_up(column, encoding.values, encoding.outputs)
            yield from class_outputs(column, found, state.classes, self.output)

    def learned(self, state: Encodings, inputs: Inputs) -> Iterator[Row]:
        names = per_class_columns(self.output, per_class(state.classes)) or [self.output]
        for name, each in state.columns.items():
            codes = {output: codes.scoring for output, codes in zip(names, each.outputs, strict=True)}
            yield from rows_per_value(name, each.values, {"count": [*each.counts, 0]} | codes)
