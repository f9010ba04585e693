"""Metrics of scores and probabilities."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np

from dbprep.errors import DataError, suggest
from dbprep.metrics.scored import Scored, Scores
from dbprep.parameters import Name, checked
from dbprep.statistics.scan import source_changed
from dbprep.types import Value

# Each class of an AUC is a sort of its own, and only small ones may hold their memory at the same time.
_ROWS_SORTED_AT_ONCE, _SORTS_AT_ONCE = 500_000, 50


def roc_curve(source: Any, actual: str, score: str, *, positive: Any = None, con: Any = None) -> Any:
    """A lazy relation of `threshold`, `false_positive_rate` and `true_positive_rate`.

    Rows that score at least the threshold count as positive. It falls from infinity through every score.
    """
    found = Scored.read(source, actual, "score", checked("score", score, Name), positive, con)
    found.refuse_one_class()
    ((chosen, column),) = found.scores.items()
    query = found.reader.summarize(
        "metrics.roc_curve", [column], [found.is_class(chosen)], grouped=found.is_tied
    )
    return found.reader.engine.relation(query)


def auc(source: Any, actual: str, score: Scores, *, positive: Any = None, con: Any = None) -> float:
    """The chance that a positive row scores above a negative one, with a tie as half.

    Args:
        score: A column, or `{class: column}` for the mean over the actual classes of each against the rest.
        positive: The class to set against the rest. By default the larger of two.
    """
    found = Scored.read(source, actual, "score", score, positive, con)
    found.refuse_one_class()
    scored = [each for each in found.rows if each in found.scores]
    if not scored:
        remedy = suggest(next(iter(found.scores)), map(str, found.rows))
        raise DataError("none of its classes has a score", remedy, column=found.actual.name)
    size = max(1, min(_ROWS_SORTED_AT_ONCE // found.total, _SORTS_AT_ONCE))
    areas = [area for at in range(0, len(scored), size) for area in _areas(found, scored[at : at + size])]
    return areas[0] if found.is_binary else fmean(areas + [0.5] * (len(found.rows) - len(scored)))


def log_loss(
    source: Any, actual: str, probability: Scores, *, positive: Any = None, con: Any = None
) -> float:
    """The mean of minus the natural logarithm of the probability given to the actual class.

    Args:
        probability: The column of the positive class, or `{class: column}`, where any other class has 0.
        positive: The class to set against the rest. By default the larger of two.
    """
    found = Scored.read(source, actual, "probability", probability, positive, con)
    if found.is_binary and positive is None:
        found.refuse_one_class("Say which class the probability is of with positive=.")
    columns = list(found.scores.values())
    ((loss, *outliers),) = found.reader.fetch(
        "metrics.log_loss",
        columns,
        list(map(found.is_class, found.scores)),
        is_binary=found.is_binary,
        least=float(np.finfo(np.float32 if found.is_single_precision else np.float64).eps),
    )
    for column, outlier in zip(columns, outliers, strict=True):
        if outlier is not None:
            problem = f"a probability lies from 0 to 1, and it holds {outlier!r}"
            raise DataError(problem, "Turn the scores into probabilities, or use auc.", column=column.name)
    return float(loss)


def _areas(found: Scored, classes: Sequence[Value]) -> list[float]:
    """From the positive rows' ranks. Those are doubled, so that ties leave them whole and their sum exact."""
    total = found.total
    sums = found.reader.fetch(
        "metrics.rank_sums",
        [found.scores[each] for each in classes],
        list(map(found.is_class, classes)),
        rows=total,
        grouped=found.is_tied,
    )
    areas = []
    for each, (_, rows, positives, ranks) in zip(classes, sorted(sums), strict=True):
        if (rows, positives) != (total, found.rows[each]):
            raise source_changed()
        areas.append((ranks - positives * (positives + 1)) / (2 * positives * (total - positives)))
    return areas
