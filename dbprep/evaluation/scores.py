"""The metrics that cross-validation knows by name."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from dbprep import metrics
from dbprep.errors import DataError, ParameterError, suggest
from dbprep.parameters import shown
from dbprep.types import Value


class Predictions(NamedTuple):
    """A relation of `actual`, `predicted`, and the columns that the mappings name for each class."""

    relation: Any
    positive: Value | None  # if one class stands against the rest
    probabilities: Mapping[Value, str]
    scores: Mapping[Value, str]  # the probabilities, or else other numbers that rise with them


Metric = str | Callable[[Any], float] | None


def _plain(name: str, found: Predictions) -> float:
    return float(getattr(metrics, name)(found.relation, "actual", "predicted"))


def _averaged(name: str, average: str | None, found: Predictions) -> float:
    is_binary = not average and found.positive is not None
    options = {"positive": found.positive} if is_binary else {"average": average or "macro"}
    return float(getattr(metrics, name)(found.relation, "actual", "predicted", **options))


def _auc(found: Predictions) -> float:
    scores = _given(found.scores, "auc")
    try:
        score = scores if found.positive is None else scores[found.positive]
        return metrics.auc(found.relation, "actual", score, positive=found.positive)
    except DataError as error:
        error.column, error.remedy = None, "Use fewer folds, or another metric."
        raise


def _log_loss(found: Predictions) -> float:
    return metrics.log_loss(found.relation, "actual", _given(found.probabilities, "log_loss"))


def _given(columns: Mapping[Value, str], metric: str) -> Mapping[Value, str]:
    if not columns:
        raise needs_probabilities(metric)
    return columns


def needs_probabilities(metric: str) -> ParameterError:
    return ParameterError(
        f"{metric} needs probabilities, which the estimator does not give", "Use another metric."
    )


_Score = Callable[[Predictions], float]
_OF_NUMBERS: dict[str, _Score] = {name: partial(_plain, name) for name in ("rmse", "mse", "mae", "r2")}
_OF_CLASSES: dict[str, _Score] = {
    "accuracy": partial(_plain, "accuracy"),
    "auc": _auc,
    "log_loss": _log_loss,
    **{
        f"{name}_{average}" if average else name: partial(_averaged, name, average)
        for name in ("precision", "recall", "f_score")
        for average in (None, "macro", "weighted")
    },
}


def check(metric: Metric) -> None:
    known = [*_OF_CLASSES, *_OF_NUMBERS]
    if not (metric is None or callable(metric) or metric in known):
        nearest = re.sub("^f1", "f_score", str(metric))
        raise ParameterError(f"there is no metric {shown(metric)}", suggest(nearest, known))
    if any(metric is getattr(metrics, name) for name in metrics.__all__):
        remedy = "Give its name as text, or a function that calls it on a fold's predictions."
        raise ParameterError("a function of dp.metrics needs column names, so it is no metric itself", remedy)


def scorer(metric: Metric, *, of_classes: bool) -> _Score:
    if callable(metric):
        return lambda found: float(metric(found.relation))
    return (_OF_CLASSES | _OF_NUMBERS)[suitable(metric, of_classes=of_classes)]


def suitable(metric: str | None, *, of_classes: bool) -> str:
    """The name, or else the default one."""
    names = _OF_CLASSES if of_classes else _OF_NUMBERS
    if metric and metric not in names:
        problem = f"{metric} does not suit a target that holds {'classes' if of_classes else 'numbers'}"
        raise ParameterError(problem, suggest("", names))
    return metric or next(iter(names))
