"""Metrics of predicted classes."""

from collections.abc import Mapping
from math import fsum
from statistics import fmean
from typing import Any, Literal

from dbprep.engines import relation_of
from dbprep.errors import ParameterError
from dbprep.metrics.classes import class_named, positive_class, refuse_misspelt
from dbprep.metrics.confusion import Confusion
from dbprep.names import Namer
from dbprep.parameters import Positive, checked, shown
from dbprep.types import as_text

Average = Literal["binary", "macro", "weighted"] | None


def accuracy(source: Any, actual: str, predicted: str, *, con: Any = None) -> float:
    """The share of rows whose class was predicted."""
    found = Confusion.count(source, actual, predicted, con)
    return sum(found.counts[each, each] for each in found.classes) / found.counts.total()


def confusion_matrix(source: Any, actual: str, predicted: str, *, con: Any = None) -> Any:
    """A relation of counts, with a row per `actual` class and a column per predicted one, in one order."""
    found, namer = Confusion.count(source, actual, predicted, con), Namer(["actual"])
    headings = {each: namer.claim(as_text(each).replace("\0", " ") or "blank") for each in found.classes}
    rows = [
        {"actual": truth} | {name: found.counts.get((truth, guess), 0) for guess, name in headings.items()}
        for truth in found.classes
    ]
    return relation_of(rows, empty="actual")


def per_class(source: Any, actual: str, predicted: str, *, beta: float = 1.0, con: Any = None) -> Any:
    """A relation of each `class` with its `precision`, `recall`, `f` and actual `rows`."""
    beta = checked("beta", beta, Positive)
    scores = Confusion.count(source, actual, predicted, con).scores(beta)
    return relation_of([{"class": each} | found._asdict() for each, found in scores.items()], empty="class")


def precision(
    source: Any,
    actual: str,
    predicted: str,
    *,
    average: Average = None,
    positive: Any = None,
    con: Any = None,
) -> float:
    """Of the rows predicted to be of a class, the share that are. The options are those of `f_score`."""
    return _averaged("precision", source, actual, predicted, average, positive, con)


def recall(
    source: Any,
    actual: str,
    predicted: str,
    *,
    average: Average = None,
    positive: Any = None,
    con: Any = None,
) -> float:
    """Of the rows of a class, the share that were predicted to be. The options are those of `f_score`."""
    return _averaged("recall", source, actual, predicted, average, positive, con)


def f_score(
    source: Any,
    actual: str,
    predicted: str,
    *,
    average: Average = None,
    positive: Any = None,
    beta: float = 1.0,
    con: Any = None,
) -> float:
    """The harmonic mean of precision and recall.

    Args:
        average: "binary" scores the positive class, "macro" all classes alike, and "weighted" each by its
            rows. By default it is binary with `positive` or up to two classes, and otherwise macro.
        positive: By default the larger of two classes.
        beta: How many times as much recall matters as precision.
    """
    return _averaged("f", source, actual, predicted, average, positive, con, checked("beta", beta, Positive))


def cost(
    source: Any,
    actual: str,
    predicted: str,
    costs: Mapping[Any, Any],
    *,
    total: bool = False,
    con: Any = None,
) -> float:
    """The mean cost of a row, or the `total` of all.

    `costs` is `{actual: {predicted: cost}}` or `{(actual, predicted): cost}`. Any other pair costs 0 if it
    is right, and 1 if it is wrong.
    """
    listed, total = _by_pair(costs), checked("total", total, bool)
    found = Confusion.count(source, actual, predicted, con)
    prices = {
        tuple(class_named(found.actual, "a class in costs", each) for each in pair): price
        for pair, price in listed.items()
    }
    refuse_misspelt(found.actual, {each for pair in prices for each in pair}, found.classes)
    paid = fsum(rows * prices.get(pair, pair[0] != pair[1]) for pair, rows in found.counts.items())
    return paid if total else paid / found.counts.total()


def _averaged(
    measure: str,
    source: Any,
    actual: str,
    predicted: str,
    average: Average,
    positive: Any,
    con: Any,
    beta: float = 1.0,
) -> float:
    if checked("average", average, Average) in ("macro", "weighted") and positive is not None:
        raise ParameterError(f"positive has no effect on a {average} average", "Leave one of them out.")
    found = Confusion.count(source, actual, predicted, con)
    scores = found.scores(beta)
    values: dict[Any, float] = {each: getattr(scores[each], measure) for each in scores}
    if average == "binary" or (average is None and (positive is not None or len(scores) <= 2)):
        return values.get(positive_class(found.actual, found.classes, positive), 0.0)
    return fmean(values.values(), [each.rows for each in scores.values()] if average == "weighted" else None)


def _by_pair(costs: Any) -> dict[tuple[Any, ...], float]:
    problem = "costs must be {actual: {predicted: cost}} or {(actual, predicted): cost}; got " + shown(costs)
    if not isinstance(costs, Mapping):
        raise ParameterError(problem)
    pairs: dict[tuple[Any, ...], Any] = {}
    for key, value in costs.items():
        if isinstance(value, Mapping):
            pairs.update(((key, guess), price) for guess, price in value.items())
        elif isinstance(key, tuple) and len(key) == 2:
            pairs[key] = value
        else:
            raise ParameterError(problem)
    return {pair: checked(f"the cost of {shown(pair)}", price, float) for pair, price in pairs.items()}
