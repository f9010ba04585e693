"""The rows of each pair of an actual and a predicted class, from which the metrics of classes follow."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar

from dbprep.metrics.classes import MOST_CLASSES, class_of, in_order, refuse_many, refuse_unlike
from dbprep.metrics.predictions import check_counts, known_rows, names
from dbprep.opening import as_category, open_columns
from dbprep.sql.columns import Column
from dbprep.types import Value

T = TypeVar("T")

# A column of amounts shows in the first few pairs, and is refused before a million are fetched.
_PAIR_LIMITS = (20 * MOST_CLASSES, (MOST_CLASSES + 1) ** 2)


class ClassScores(NamedTuple):
    precision: float
    recall: float
    f: float
    rows: int


@dataclass(frozen=True)
class Confusion:
    actual: Column
    classes: list[Value]  # of either column, sorted
    counts: Counter[tuple[Value, Value]]

    @classmethod
    def count(cls, source: Any, actual: str, predicted: str, con: Any) -> "Confusion":
        engine, columns = open_columns(source, con, names(actual=actual, predicted=predicted))
        truth, guess = pair = list(map(as_category, columns))
        reader = known_rows(engine, truth)
        for limit in _PAIR_LIMITS:
            found = reader.fetch("metrics.pairs", pair, types=[truth.type, guess.type], limit=limit)
            for at, column in enumerate(pair):
                refuse_many(column, {row[at] for row in found} - {None})
            if len(found) < limit:
                break
        answered = sum(rows for _, text, rows in found if text is not None)
        check_counts(truth, sum(rows for *_, rows in found), [guess], [answered])
        refuse_unlike(truth, guess)
        read_truth, read_guess = (cache(partial(class_of, column)) for column in pair)
        counts = Counter({(read_truth(a), read_guess(p)): rows for a, p, rows in found})
        classes = {a for a, _ in counts} | {p for _, p in counts}
        refuse_many(guess, classes)
        return cls(truth, in_order(truth, classes), counts)

    def scores(self, beta: float) -> dict[Value, ClassScores]:
        return class_scores(self.counts, self.classes, beta)


def class_scores(counts: Counter[tuple[T, T]], classes: Sequence[T], beta: float) -> dict[T, ClassScores]:
    """A share of no rows counts as 0."""
    actual, predicted = Counter[T](), Counter[T]()
    for (truth, guess), rows in counts.items():
        actual[truth] += rows
        predicted[guess] += rows
    on_precision = 1 / (1 + beta * beta)

    def of(each: T) -> ClassScores:
        right, rows, claimed = counts[each, each], actual[each], predicted[each]
        if not right:
            return ClassScores(0.0, 0.0, 0.0, rows)
        f = right / (rows + on_precision * (claimed - rows))
        return ClassScores(right / claimed, right / rows, f, rows)

    return {each: of(each) for each in classes}
