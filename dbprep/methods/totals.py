"""What the target adds up to in a set of rows.

Totals lie along an array's last axis, and add up. For classes they are a count per class. For a number they
are its count, sum and sum of squares. Either way the rows without a target come last.
"""

from dataclasses import dataclass

import numpy as np

from dbprep.methods import Array, Floats


@dataclass(frozen=True)
class Outcome:
    """A row's label is its class's number, or `classes` if it has none; or else its amount, or NaN."""

    classes: int = 0
    positive: int = 0
    is_number: bool = False
    # Amounts are totalled as (amount - centre) / unit, which keeps the digits of 1e9 + noise.
    centre: float = 0.0
    unit: float = 1.0

    @property
    def width(self) -> int:
        return 4 if self.is_number else self.classes + 1

    def add_up(self, bins: Array, labels: Array | None, size: int) -> Floats:
        """The totals of each bin. Without labels, no row has a target."""
        if not self.is_number:
            cells = bins if labels is None else bins * np.int64(self.width) + labels
            return np.bincount(cells, minlength=size * self.width).reshape(size, -1).astype(float)
        assert labels is not None
        known = ~np.isnan(labels)
        amounts = np.where(known, (labels - self.centre) / self.unit, 0)
        parts = [known, amounts, amounts * amounts, ~known]
        return np.column_stack([np.bincount(bins, part, size) for part in parts])

    def sizes(self, totals: Floats) -> Floats:
        """The rows that have a target."""
        sizes: Floats = totals[..., 0] if self.is_number else np.einsum("...i->...", totals[..., :-1])
        return sizes

    def rows(self, totals: Floats) -> Floats:
        rows: Floats = self.sizes(totals) + totals[..., -1]
        return rows

    def sums(self, totals: Floats) -> Floats:
        """What has a mean worth knowing: the amount, the positive one of two classes, or each of more."""
        if self.is_number or self.classes == 2:
            return totals[..., 1 if self.is_number else self.positive, None]
        return totals[..., :-1]

    def means(self, totals: Floats, smoothing: float | Floats = 0.0) -> Floats:
        """Per set of rows, the means of `sums`, drawn towards those of all. An empty set gets those."""
        sizes, sums = self.sizes(totals)[:, None], self.sums(totals)
        blind = 0.0 if self.is_number else 1 / self.classes
        overall = sums.sum(axis=0) / sizes.sum() if sizes.any() else np.full(sums.shape[1], blind)
        weights = np.where(sizes > 0, smoothing, 1.0)
        means: Floats = np.where(sizes > 0, (sums + weights * overall) / (sizes + weights), overall)
        return means

    def in_units(self, means: Floats) -> Floats:
        return means * self.unit + self.centre
