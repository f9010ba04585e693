"""Metrics of scores and probabilities."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from dbprep.errors import DataError, ParameterError, suggest
from dbprep.metrics.classes import MOST_CLASSES, class_named, class_of, in_order, positive_class, refuse_many
from dbprep.metrics.predictions import check_counts, known_rows, names
from dbprep.opening import as_category, as_number, open_columns
from dbprep.parameters import Name, checked
from dbprep.reading import Reader
from dbprep.sql.columns import Column, formula
from dbprep.sql.lookups import constant
from dbprep.statistics.scan import source_changed
from dbprep.types import BOOLEAN, DOUBLE, FLOAT, Value

Scores = str | Mapping[Any, str]

# From this many rows to a score, counting the rows of each is faster than ranking all rows.
_ROWS_WORTH_GROUPING = 5
# Each class of an AUC is a sort of its own, and only small ones may hold their memory at the same time.
_ROWS_SORTED_AT_ONCE, _SORTS_AT_ONCE = 500_000, 50


def roc_curve(source: Any, actual: str, score: str, *, positive: Any = None, con: Any = None) -> Any:
    """A lazy relation of `threshold`, `false_positive_rate` and `true_positive_rate`.

    Rows that score at least the threshold count as positive. It falls from infinity through every score.
    """
    found = _Scored.read(source, actual, "score", checked("score", score, Name), positive, con)
    found.refuse_one_class()
    ((chosen, column),) = found.scores.items()
    query = found.reader.summarize("metrics.roc_curve", [column], [found.is_class(chosen)])
    return found.reader.engine.relation(query)


def auc(source: Any, actual: str, score: Scores, *, positive: Any = None, con: Any = None) -> float:
    """The chance that a positive row scores above a negative one, with a tie as half.

    Args:
        score: A column, or `{class: column}` for the mean over the actual classes of each against the rest.
        positive: The class to set against the rest. By default the larger of two.
    """
    found = _Scored.read(source, actual, "score", score, positive, con)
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
    found = _Scored.read(source, actual, "probability", probability, positive, con)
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


@dataclass(frozen=True)
class _Scored:
    reader: Reader
    actual: Column
    rows: dict[Value, int]  # of each actual class
    texts: dict[Value, str]  # the classes as the column spells them
    scores: dict[Value, Column]
    variety: int  # roughly, the different scores of the first column, counted once for each class
    is_binary: bool  # whether one class stands against the rest
    is_single_precision: bool

    @classmethod
    def read(cls, source: Any, actual: str, label: str, score: Scores, positive: Any, con: Any) -> "_Scored":
        given = list(score.values()) if isinstance(score, Mapping) else [score]
        if not given:
            raise ParameterError(f"{label} is empty", "Pass a column, or {class: column}.")
        wanted = [*names(actual=actual), *(checked(label, name, Name) for name in given)]
        engine, (first, *others) = open_columns(source, con, wanted)
        truth, columns = as_category(first), list(map(as_number, others))
        reader = known_rows(engine, truth)
        found = reader.fetch("metrics.classes", [truth], columns, type=truth.type, limit=MOST_CLASSES + 1)
        refuse_many(truth, found)
        total, *counts = (sum(row[at] for row in found) for at in range(2, 3 + len(columns)))
        check_counts(truth, total, columns, counts)
        by_class = {class_of(truth, row[0]): row for row in found}
        classes = in_order(truth, by_class)
        is_binary = positive is not None or not isinstance(score, Mapping)
        chosen = [positive_class(truth, classes, positive)] if is_binary else []
        keys = chosen
        if isinstance(score, Mapping):
            keys = [class_named(truth, f"a class in {label}", each) for each in score]
        scores = dict(zip(keys, columns, strict=True))
        return cls(
            reader,
            truth,
            {each: by_class[each][2] for each in classes},
            {each: by_class[each][0] for each in classes},
            {each: scores.get(each) or constant("score", 0.0, DOUBLE) for each in chosen} or scores,
            sum(row[1] for row in found),
            is_binary,
            all(each.type == FLOAT for each in others),
        )

    @property
    def total(self) -> int:
        return sum(self.rows.values())

    def is_class(self, each: Value) -> Column:
        if each not in self.texts:
            return constant("is_class", False, BOOLEAN)
        value = constant("class", self.actual.type.parse(self.texts[each]), self.actual.type)
        return formula("rows.equal", self.actual, value, type=BOOLEAN)

    def refuse_one_class(self, remedy: str = "Pass rows of at least two classes.") -> None:
        if len(self.rows) == 1:
            raise DataError(
                f"every row has the class {next(iter(self.rows))!r}", remedy, column=self.actual.name
            )


def _areas(found: _Scored, classes: Sequence[Value]) -> list[float]:
    """From the positive rows' ranks. Those are doubled, so that ties leave them whole and their sum exact."""
    total = found.total
    sums = found.reader.fetch(
        "metrics.rank_sums",
        [found.scores[each] for each in classes],
        list(map(found.is_class, classes)),
        rows=total,
        grouped=total >= _ROWS_WORTH_GROUPING * found.variety,
    )
    areas = []
    for each, (_, rows, positives, ranks) in zip(classes, sorted(sums), strict=True):
        if (rows, positives) != (total, found.rows[each]):
            raise source_changed()
        areas.append((ranks - positives * (positives + 1)) / (2 * positives * (total - positives)))
    return areas
