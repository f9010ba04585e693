"""One fold's predictions in memory, where a metric takes microseconds and not a query."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any

import numpy as np

from dbprep.engines import relation_of_columns
from dbprep.errors import DataError
from dbprep.evaluation.scores import needs_probabilities
from dbprep.learners.task import Task
from dbprep.methods import Array, Floats
from dbprep.metrics.confusion import class_scores
from dbprep.parameters import checked
from dbprep.steps.learned import per_class_columns

ERRORS = ("rmse", "mse", "mae", "log_loss")  # of which less is better


@dataclass(frozen=True)
class Guesses:
    task: Task
    actual: Array  # amounts, or the classes' places
    predicted: Array
    per_class: Callable[[], Floats]  # a line of probabilities for each class, or of scores, or none
    has_probabilities: bool = True

    def measure(self, metric: str | Callable[[Any], float]) -> float:
        """As `cross_validate` does."""
        if callable(metric):
            return float(checked("the result of a metric", metric(self._relation()), float))
        if metric in ("rmse", "mse", "mae", "r2"):
            return self._of_errors(metric)
        if metric == "accuracy":
            return int(np.count_nonzero(self.actual == self.predicted)) / len(self.actual)
        if metric == "auc":
            return self._auc()
        return self._log_loss() if metric == "log_loss" else self._of_confusion(metric)

    @cached_property
    def _positive(self) -> int | None:
        is_binary = self.task.classes == 2 or self.task.data.settings.positive is not None
        return self.task.labels.outcome.positive if is_binary else None

    def _of_errors(self, metric: str) -> float:
        errors = np.abs(self.actual - self.predicted)
        mean = float(errors.mean() if metric == "mae" else errors @ errors / len(errors))
        if metric == "r2" and not np.ptp(self.actual):
            raise self._too_uniform()
        return (
            1 - mean / float(self.actual.var()) if metric == "r2" else mean**0.5 if metric == "rmse" else mean
        )

    def _of_confusion(self, metric: str) -> float:
        measure, _, average = metric.replace("f_score", "f").partition("_")
        counts = np.bincount(self.actual.astype(int) * self.task.classes + self.predicted.astype(int))
        pairs = {divmod(at, self.task.classes): int(counts[at]) for at in np.flatnonzero(counts).tolist()}
        scores = class_scores(Counter(pairs), sorted({label for pair in pairs for label in pair}), 1.0)
        values = {label: float(getattr(each, measure)) for label, each in scores.items()}
        if not average and self._positive is not None:
            return values.get(self._positive, 0.0)
        return fmean(
            values.values(), [each.rows for each in scores.values()] if average == "weighted" else None
        )

    def _auc(self) -> float:
        scores, areas = self.per_class(), []
        if not len(scores):
            raise needs_probabilities("auc")
        for label in np.unique(self.actual) if self._positive is None else [self._positive]:
            line, is_class = scores[int(label)], self.actual == label
            inside, outside = np.sort(line[is_class]), np.sort(line[~is_class])
            if not (len(inside) and len(outside)):
                raise self._too_uniform()
            below = np.searchsorted(outside, inside).sum() + np.searchsorted(outside, inside, "right").sum()
            areas.append(below / (2 * len(inside) * len(outside)))
        return fmean(areas)

    def _log_loss(self) -> float:
        if not self.has_probabilities:
            raise needs_probabilities("log_loss")
        own = np.take_along_axis(self.per_class(), self.actual.astype(int)[None], axis=0)
        return float(-np.log(own.clip(np.finfo(float).eps)).mean())

    def _relation(self) -> Any:
        if (classes := self.task.labels.classes) is None:
            return relation_of_columns({"actual": self.actual.tolist(), "predicted": self.predicted.tolist()})
        labels = np.array(classes, object)
        columns = {"actual": labels[self.actual.astype(int)], "predicted": labels[self.predicted.astype(int)]}
        names = per_class_columns("probability" if self.has_probabilities else "score", classes)
        columns |= dict(zip(names, self.per_class(), strict=False))
        return relation_of_columns({name: values.tolist() for name, values in columns.items()})

    def _too_uniform(self) -> DataError:
        problem = "a fold's rows are too much alike in the target for this metric"
        return DataError(problem, "Use fewer folds, or another metric.", column=self.task.target)
