"""How much of one column's variance another explains, be they numbers or categories."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dbprep.methods import Array, Floats
from dbprep.methods.contingency import Summary

_ROUNDING = 1e-12


class Association(NamedTuple):
    """Over the rows that have both values. Each part may be an array, for many pairs at once."""

    trace: Floats  # r² of two numbers, η² of a number and categories, or χ² per row
    rows: Floats
    freedoms: tuple[Floats, Floats]  # of each side: 1 for a number, and one less than there are categories

    @classmethod
    def of_counts(cls, table: Summary) -> "Association":
        return cls(table.chi_squared / table.rows.clip(1), table.rows, table.freedoms)

    @classmethod
    def of_groups(
        cls, groups: Floats, rows: Floats, sums: Floats, squares: Floats, between: Floats
    ) -> "Association":
        """`between` adds up each group's squared sum over its rows."""
        overall = sums * sums / rows.clip(1)
        trace = (between - overall) / _varying(squares - overall, squares)
        return cls(trace, rows, ((groups - 1).clip(0), np.ones_like(rows)))

    @classmethod
    def of_sums(cls, sums: Sequence[Array]) -> "Association":
        """From `pair_sums`."""
        rows, products, left, right, left_squares, right_squares = sums
        size = rows.clip(1)
        spreads = [
            _varying(squares - total * total / size, squares)
            for total, squares in [(left, left_squares), (right, right_squares)]
        ]
        trace = (products - left * right / size) ** 2 / (spreads[0] * spreads[1])
        return cls(trace, rows, (np.ones_like(rows), np.ones_like(rows)))

    @property
    def strength(self) -> Floats:
        """From 0 to 1: Pearson's r without its sign, the correlation ratio η, or Cramér's V."""
        return np.sqrt(self._explained)

    def test(self) -> tuple[Floats, Floats]:
        """Pillai's F and its p-value. If either side is a number, they are those of ANOVA or regression."""
        from scipy.special import fdtrc

        (p, q), explained = self.freedoms, self._explained
        within = np.minimum(p, q) * (self.rows - 1 - np.maximum(p, q))
        is_testable = (within > 0) & (explained > 0)
        with np.errstate(all="ignore"):
            f = np.where(is_testable, explained / (1 - explained) * within / (p * q), 0.0)
        return f, np.where(is_testable, fdtrc(p * q, within, f), 1.0)

    @property
    def _explained(self) -> Floats:
        fewer = np.minimum(*self.freedoms)
        share = np.where(fewer > 0, self.trace / np.maximum(fewer, 1), 0.0)
        return np.where(share < _ROUNDING**1.25, 0.0, np.where(share > 1 - _ROUNDING, 1.0, share))


def pair_sums(lines: Floats, first: int) -> Sequence[Array]:
    """For each line with each from the `first` on. They add up over blocks of rows. NaN is missing."""
    sums, shape = lines.sum(axis=1), (len(lines), len(lines) - first)
    if not np.isnan(sums).any():
        squares = np.einsum("ij,ij->i", lines, lines)
        parts: list[Any] = [
            float(lines.shape[1]),
            lines @ lines[first:].T,
            sums[:, None],
            sums[first:],
            squares[:, None],
            squares[first:],
        ]
        return [np.broadcast_to(part, shape) for part in parts]
    is_known = lines == lines
    x, known = np.where(is_known, lines, 0), is_known.astype(float)
    totals, squares = x @ known[first:].T, (x * x) @ known[first:].T
    theirs = (known @ x[first:].T, known @ (x[first:] ** 2).T) if first else (totals.T, squares.T)
    return [known @ known[first:].T, x @ x[first:].T, totals, theirs[0], squares, theirs[1]]


def _varying(spread: Floats, squares: Floats) -> Floats:
    """Infinity where the spread is no more than rounding, so that nothing of it is explained."""
    return np.where(spread > _ROUNDING * squares, spread, np.inf)
