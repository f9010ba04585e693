"""What a model says of each row, as columns."""

from collections.abc import Sequence
from typing import NamedTuple

from dbprep.methods import Floats
from dbprep.schema import Kind
from dbprep.sql import views
from dbprep.sql.columns import Column, formula
from dbprep.sql.lookups import element
from dbprep.types import DOUBLE, INTEGER, Value


class Prediction(NamedTuple):
    value: Column  # an amount, or a class's place from 0
    probabilities: Sequence[Column] = ()
    scores: Sequence[Column] = ()  # that only rank the rows, from an estimator that has no probabilities

    @classmethod
    def of_estimates(cls, columns: Sequence[Column], *, is_number: bool) -> "Prediction":
        """From an amount, or each class's probability."""
        return cls(columns[0]) if is_number else cls(place_of_largest(columns), columns)

    def costly(self) -> "Prediction":
        """Marked, so that a fit which reads it again stores it."""
        for column in (self.value, *self.probabilities):
            column.is_costly = True
        return self

    @classmethod
    def of_scores(cls, scores: Sequence[Column]) -> "Prediction":
        """From the logarithms of the probabilities, which may all be off by the same amount."""
        scores = [formula("learners/predictions.bounded", score, name="score") for score in scores]
        largest = formula("math.largest", *scores, name="best")
        odds = [formula("learners/predictions.odds", score, largest, name="odds") for score in scores]
        total = formula("math.total", *odds, name="total")
        return cls(place_of_largest(scores), [formula("math.quotient", each, total) for each in odds])

    def in_type_of(self, target: Column, classes: Sequence[Value] | None) -> Column:
        if classes is None:
            return self.value
        if self.probabilities and len(self.probabilities) != len(classes):
            raise ValueError("a model does not match its classes")
        return element(self.value, classes, views.category_type(target), Kind.CATEGORICAL)


def place_of_largest(columns: Sequence[Column]) -> Column:
    """From 0, and the first on ties."""
    largest = formula("math.largest", *columns, name="best")
    return formula(
        "learners/predictions.place_of_best",
        largest,
        *columns,
        name="place",
        type=INTEGER,
        kind=Kind.CATEGORICAL,
    )


def shares(counts: Floats) -> Floats:
    """Along the last axis. They are equal where nothing was counted."""
    counts = counts + (counts.sum(axis=-1, keepdims=True) == 0)
    found: Floats = counts / counts.sum(axis=-1, keepdims=True)
    return found


def at_place(place: Column, values: Sequence[float]) -> Column:
    return element(place, values, DOUBLE, Kind.NUMERIC)
