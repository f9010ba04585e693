"""How mixed a set of rows is, times its size. Totals lie along an array's first axis."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from dbprep.methods import Array, Floats, bits

_TINY = 1e-300


class Impurity(Protocol):
    @property
    def width(self) -> int: ...

    def add_up(self, cells: Array, y: Floats, weights: Floats | None, size: int) -> Floats:
        """The totals of each cell."""

    def rows(self, totals: Floats) -> Floats: ...

    def of(self, totals: Floats) -> Floats: ...

    def floor(self, left: Floats, inside: Floats, right: Floats) -> Floats:
        """What both sides together cannot fall below, however the rows `inside` are shared out to them."""


@dataclass(frozen=True)
class OfClasses:
    """Totals are rows per class. The impurity follows from their number, and from a term pooled over them."""

    width: int
    term: Callable[[Floats], Floats]
    result: Callable[[Floats, Floats], Floats]
    pool: np.ufunc = np.add

    def add_up(self, cells: Array, y: Floats, weights: Floats | None, size: int) -> Floats:
        found = np.bincount(y * size + cells, weights, self.width * size)
        return found.reshape(self.width, size).astype(float, copy=False)

    def rows(self, totals: Floats) -> Floats:
        rows: Floats = totals.sum(axis=0)
        return rows

    def of(self, totals: Floats) -> Floats:
        return self.result(self.rows(totals), self.pool.reduce(self.term(totals)))

    def floor(self, left: Floats, inside: Floats, right: Floats) -> Floats:
        # Impurity is concave and grows in proportion. So a mixture is no purer than its classes would be
        # on average, if each had all the rows inside and went whole to the side that suits it.
        size = self.rows(inside)
        to_left, to_right = self._with(left, size) + self.of(right), self.of(left) + self._with(right, size)
        floor: Floats = (inside * np.minimum(to_left, to_right)).sum(axis=0) / np.maximum(size, _TINY)
        return floor

    def _with(self, totals: Floats, more: Floats) -> Floats:
        """With more rows of each class in turn."""
        terms = self.term(totals)
        others = self.pool.reduce(terms) - (terms if self.pool is np.add else 0)
        return self.result(self.rows(totals) + more, self.pool(others, self.term(totals + more)))


class SquaredError:
    """Totals are the rows, the amounts' sum, and the sum of their squares."""

    width = 3

    def add_up(self, cells: Array, y: Floats, weights: Floats | None, size: int) -> Floats:
        weighted = y if weights is None else y * weights
        return np.array([np.bincount(cells, each, size) for each in (weights, weighted, weighted * y)], float)

    def rows(self, totals: Floats) -> Floats:
        rows: Floats = totals[0]
        return rows

    def of(self, totals: Floats) -> Floats:
        errors: Floats = totals[2] - _explained(totals[0], totals[1])
        return errors

    def floor(self, left: Floats, inside: Floats, right: Floats) -> Floats:
        # The rows and the sum of any part of those inside lie within a parallelogram. The error is concave
        # in the two, so it is least at a corner.
        reach = np.sqrt((inside[0] * self.of(inside)).clip(0)) / 2
        corners = [
            _explained(one[0], one[1] + move) + _explained(other[0], other[1] - move)
            for one, other in [(left, right + inside), (left + inside, right)]
            for move in (reach, -reach)
        ]
        floor: Floats = left[2] + inside[2] + right[2] - np.maximum.reduce(corners)
        return floor


def _explained(rows: Floats, total: Floats) -> Floats:
    explained: Floats = total * total / np.maximum(rows, 1e-9)
    return explained


def impurity_for(criterion: str, classes: int) -> Impurity:
    if criterion == "mse":
        return SquaredError()
    if criterion == "gini":
        return OfClasses(classes, np.square, lambda rows, squares: rows - squares / np.maximum(rows, _TINY))
    if criterion == "error":
        return OfClasses(classes, np.positive, np.subtract, np.maximum)
    return OfClasses(classes, bits, lambda rows, terms: bits(rows) - terms)
