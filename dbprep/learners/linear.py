"""Linear and logistic regression."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from dbprep.errors import LimitError
from dbprep.learners.base import Classes, Learner, Model
from dbprep.learners.features import Feature, describe, design_of, term_rows, weighted_sums
from dbprep.learners.prediction import Prediction
from dbprep.learners.task import Task
from dbprep.methods import regression
from dbprep.methods.passes import Block
from dbprep.parameters import Amount, Count
from dbprep.sql.columns import Column
from dbprep.sql.lookups import constant
from dbprep.step import Row
from dbprep.table import Table
from dbprep.types import DOUBLE

_MOST_WEIGHTS = 3000


class Weights(Model, frozen=True):
    features: list[Feature]
    # A row per class, or one for an amount or the second of two classes. It ends with the score at the means.
    weights: list[list[float]]
    is_number: bool = False

    def predict(self, table: Table, where: Column | None = None) -> Prediction:
        sums = weighted_sums(table, self.features, np.array(self.weights))
        if self.is_number:
            return Prediction(sums[0])
        return Prediction.of_scores(sums if sums[1:] else [constant("score", 0.0, DOUBLE), *sums])

    def rows(self, table: Table, classes: Classes) -> Iterator[Row]:
        for at, (*weights, at_means) in enumerate(self.weights, start=-len(self.weights)):
            about = {"class": classes[at]} if classes else {}
            intercept = at_means - float(design_of(self.features).origin @ weights)
            yield about | {"column": None, "value": None, "weight": intercept}
            for term, weight in zip(term_rows(self.features), weights, strict=True):
                yield about | term | {"weight": weight}


class Linear(Learner):
    """A weighted sum of the features.

    Args:
        method: What to make least: the sum of "squares", of "absolute" errors, or of the smaller half of the
            squares ("trimmed"), or the "median" square. The last two then refit on all rows near that fit.
        ridge: The penalty on the sum of the squared weights.
        sample: The rows on which "trimmed" and "median" search.
        seed: Varies that search.
    """

    method: Literal["squares", "absolute", "trimmed", "median"] = "squares"
    ridge: Amount = 0.0
    sample: Count = 10_000
    seed: int = 0

    predicts = ("numbers",)

    def validate(self) -> None:
        self.refuse_unless(self.method == "squares", 'method="squares"', "ridge")
        self.refuse_unless(
            self.method in ("trimmed", "median"), 'method="trimmed" or "median"', "sample", "seed"
        )

    def _train(self, task: Task) -> Weights:
        features, centre = _features(task, 1), task.labels.outcome.centre
        if self.method == "squares":
            weights = regression.least_squares(task.centred(centre).matrices(features), self.ridge)
        elif self.method == "absolute":
            weights = regression.least_absolute_error(task.centred(centre).matrices(features))
        else:  # outliers would drag the means, so medians take their place
            x, y = task.sample_block(features, self.sample, self.seed)
            medians, centre = design_of(features).about_medians(x).centres, float(np.median(y))
            features = [
                Feature(each.name, median) if each.categories is None else each
                for each, median in zip(features, medians, strict=True)
            ]
            sample = Block(design_of(features).matrix(x), y - centre)
            weights = regression.resistant(
                task.centred(centre).matrices(features), sample, self.method, self.seed
            )
        weights[-1] += centre
        return Weights(features, [weights.tolist()], is_number=True)


class Logistic(Learner):
    """Logistic regression, multinomial for more than two classes.

    Args:
        ridge: The penalty on half the sum of the squared weights: 1 / C in scikit-learn.
    """

    ridge: Amount = 1.0

    predicts = ("classes",)

    def _train(self, task: Task) -> Weights:
        features = _features(task, free := 1 if task.classes == 2 else task.classes)
        weights = regression.logistic(
            task.matrices(features, free), (free, design_of(features).width + 1), self.ridge
        )
        return Weights(features, weights.tolist())


def _features(task: Task, sums: int) -> list[Feature]:
    refuse_wide(features := describe(task.data, task.columns), sums)
    return features


def refuse_wide(features: Sequence[Feature], copies: int = 1) -> None:
    if (count := design_of(features).width * copies) > _MOST_WEIGHTS:
        raise LimitError(
            f"the features would take {count:,} weights, and the limit is {_MOST_WEIGHTS:,}",
            "Reduce them first, with steps such as GroupValues, TargetEncode or PCA.",
        )
