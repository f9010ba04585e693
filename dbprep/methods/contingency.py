"""What a table of counts says about how its lines and its columns go together. Entropies are in bits."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from dbprep.methods import Array, Floats, bits

Missing = Literal["distribute", "separate"]

_ROUNDING = 1e-12


class Summary:
    """What follows from a table's entropies and its χ²."""

    # Arrays of floats, which a subclass may store or compute.
    rows: Any
    freedoms: Any  # a pair: how many lines, and how many columns, have rows, less one
    split_information: Any  # the entropy of the lines
    entropy: Any  # of the columns, which are the classes
    conditional_entropy: Any
    chi_squared: Any

    @property
    def info_gain(self) -> Floats:
        return _settled(self.entropy - self.conditional_entropy)

    @property
    def gain_ratio(self) -> Floats:
        return _over(self.info_gain, self.split_information)

    @property
    def symmetrical_uncertainty(self) -> Floats:
        return _over(2 * self.info_gain, self.entropy + self.split_information)


class Joint(Summary):
    """Of a table too large to hold, from sums over its cells."""

    def __init__(self, sums: Floats) -> None:
        self.rows, lines, columns, *logs, squares = sums
        self.freedoms = (lines.round() - 1).clip(0), (columns.round() - 1).clip(0)
        self.split_information, self.entropy, both = _over(bits(self.rows) - logs, self.rows)
        self.conditional_entropy, self.chi_squared = both - self.split_information, self.rows * (squares - 1)


@dataclass(frozen=True)
class Crosstab(Summary):
    """The last line and the last column count missing values. Leading axes hold further tables."""

    cells: Floats
    copies: Floats | None = None  # of each line, where values with the same counts share one

    def treating(self, missing: Missing) -> "Crosstab":
        """To distribute a missing value is to share its row out among the known ones, by their frequency."""
        if missing == "separate":
            return self
        known, cells = self.known(), self.cells
        lines, columns = self._lines[..., :-1, :], self._columns[..., :-1]
        spread = np.zeros_like(cells)
        spread[..., :-1, :-1] = (
            cells[..., :-1, :-1] * (1 + _over(cells[..., -1:, -1:], known.rows[..., None, None]))
            + cells[..., -1:, :-1] * _over(lines, self._down(lines))
            + cells[..., :-1, -1:] * _over(columns, columns.sum(axis=-1, keepdims=True))
        )
        return Crosstab(spread, self.copies)

    def known(self) -> "Crosstab":
        """Of the rows that have both values."""
        cells = self.cells.copy()
        cells[..., -1, :] = cells[..., -1] = 0
        return Crosstab(cells, self.copies)

    @cached_property
    def rows(self) -> Floats:
        return self._total(self._lines)

    @cached_property
    def split_information(self) -> Floats:
        return self._per_row(bits(self.rows) - self._total(bits(self._lines)))

    @cached_property
    def entropy(self) -> Floats:
        return self._per_row(bits(self.rows) - bits(self._columns).sum(axis=(-2, -1)))

    @cached_property
    def conditional_entropy(self) -> Floats:
        return self._per_row(self._total(bits(self._lines)) - self._total(bits(self.cells)))

    @cached_property
    def chi_squared(self) -> Floats:
        expected = self._lines * _over(self._columns, self.rows[..., None, None])
        return self._per_row(self._total(_over((self.cells - expected) ** 2, expected))) * self.rows

    @cached_property
    def freedoms(self) -> tuple[Floats, Floats]:
        lines, columns = self._total(self._lines > 0), (self._columns > 0).sum(axis=(-2, -1))
        return np.maximum(lines - 1, 0), np.maximum(columns - 1, 0)

    @property
    def gini(self) -> Floats:
        """By how much Gini's impurity falls."""
        before = _over((self._columns**2).sum(axis=(-2, -1)), self.rows)
        return self._per_row(self._total(_over(self.cells**2, self._lines)) - before)

    @property
    def majority(self) -> Floats:
        """The share of the rows that are of their line's commonest class."""
        return self._per_row(self._total(self.cells.max(axis=-1, keepdims=True)))

    @property
    def variety(self) -> float:
        """The chance that two known values differ."""
        known = self._lines[:-1]
        return float(_over(self._total(known * (self._total(known) - known)), self._total(known) ** 2))

    @property
    def class_rows(self) -> Floats:
        return self._columns[..., 0, :]

    def information_value(self, label: int) -> float:
        """Of one class against the rest. A line that lacks either gets half a row of each."""
        inside = self.cells[:, [label]]
        sides = np.hstack([inside, self._lines - inside])
        sides += 0.5 * ((sides == 0).sum(axis=1, keepdims=True) == 1)
        one, other = np.hsplit(_over(sides, self._down(sides)).clip(1e-300), 2)
        return float(_settled(self._total((one - other) * np.log(one / other))))

    @cached_property
    def _lines(self) -> Floats:
        lines: Floats = np.einsum("...i->...", self.cells)[..., None]
        return lines

    @cached_property
    def _columns(self) -> Floats:
        return self._down(self.cells)

    def _down(self, terms: Array) -> Floats:
        """Sums over the first so many lines."""
        weighted = terms if self.copies is None else terms * self.copies[: len(terms), None]
        sums: Floats = np.einsum("...ij->...j", weighted, dtype=float)[..., None, :]
        return sums

    def _total(self, terms: Array) -> Floats:
        return np.asarray(self._down(terms).sum(axis=(-2, -1)))

    def _per_row(self, total: Floats) -> Floats:
        return _settled(_over(total, self.rows))


def _over(above: Floats, below: Floats) -> Floats:
    """0 where there is nothing to divide by."""
    return np.asarray(above / np.where(below > 0, below, np.inf))


def _settled(values: Floats) -> Floats:
    return np.where(values > _ROUNDING, values, 0.0)
