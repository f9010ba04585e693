"""A column's finite values in rising order, each with its row's label. They may lie on disk."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Protocol

import numpy as np

from dbprep.methods import Array, Floats, Ints
from dbprep.methods.order_statistics import Quantile, interpolate
from dbprep.methods.totals import Outcome

_SLICE = 2**18


class Sliced(Protocol):
    def __len__(self) -> int: ...

    def __getitem__(self, part: slice, /) -> Array: ...


@dataclass(frozen=True)
class Ordered:
    """A place is a number of rows: place 3 lies between the third value and the fourth."""

    values: Sliced
    is_new: Sliced  # whether a value differs from the one before it
    labels: Sliced | None
    outcome: Outcome
    missing: Floats  # the totals of the rows whose value is missing

    def __len__(self) -> int:
        return len(self.values)

    def at(self, ranks: Array) -> Floats:
        """The values of some ranks, counted from 0."""
        found = np.empty(len(ranks))
        for part in self._parts():
            if (inside := (ranks >= part.start) & (ranks < part.stop)).any():
                found[inside] = self.values[part][ranks[inside] - part.start]
        return found + 0.0

    def extremes(self) -> tuple[float, float]:
        low, high = self.at(np.array([0, len(self) - 1])).tolist()
        return low, high

    def quantiles(self, shares: Sequence[Fraction]) -> list[Quantile]:
        last = len(self) - 1
        ranks, rests = zip(*(divmod(each.numerator * last, each.denominator) for each in shares), strict=True)
        below = np.array(ranks)
        pairs = zip(*self.at(np.r_[below, np.minimum(below + 1, last)]).reshape(2, -1).tolist(), strict=True)
        return [
            interpolate(low, high if rest else low, rest / share.denominator)
            for (low, high), rest, share in zip(pairs, rests, shares, strict=True)
        ]

    def places(self, cuts: Sequence[float] | Floats) -> Ints:
        """How many values are at most each cut."""
        found = np.zeros(len(cuts), dtype=np.int64)
        for part in self._parts():
            found += np.searchsorted(self.values[part], cuts, side="right")
        return found

    def cuts(self, places: Array) -> list[float]:
        """Halfway between the values on either side of each place."""
        return halfway(*self.at(np.r_[places - 1, places].astype(np.int64)).reshape(2, -1))

    def changes(self, most: int) -> Ints | None:
        """The places between different values, or None if they make more than `most` stretches."""
        found: list[Ints] = []
        for part in self._parts():
            found.append(np.flatnonzero(self.is_new[part]) + part.start)
            if sum(map(len, found)) > most:
                return None
        return np.concatenate(found)[1:]

    def smallest_gap(self) -> float:
        """Between two different values, or infinity if there are none."""
        with np.errstate(over="ignore"):
            gaps = (np.diff(self.values[part.start : part.stop + 1]) for part in self._parts())
            return min(float(each.min(initial=np.inf, where=each > 0)) for each in gaps)

    def totals(self, places: Array) -> Floats:
        """Of each stretch that rising places leave."""
        totals = np.zeros((len(places) + 1, self.outcome.width))
        for part in self._parts():
            lengths = np.diff(np.r_[0, places, len(self)].clip(part.start, part.stop)).astype(np.int64)
            inside = np.flatnonzero(lengths)
            bins = np.repeat(np.arange(len(inside)), lengths[inside])
            labels = None if self.labels is None else self.labels[part]
            totals[inside] += self.outcome.add_up(bins, labels, len(inside))
        return totals

    def thinned(self, most: int) -> Floats:
        """All values or, of more than `most`, the middle one of each of that many equal parts."""
        count = min(most, len(self))
        return self.at((2 * np.arange(count) + 1) * len(self) // (2 * count or 1))

    def thinned_by_class(self, most: int) -> list[Floats]:
        assert self.labels is not None
        sizes = self.totals(np.zeros(0))[0].astype(np.int64)
        seen, values, labels = np.zeros_like(sizes), [np.zeros(0)], [np.zeros(0, dtype=np.int64)]
        for part in self._parts():
            order = np.argsort(self.labels[part], kind="stable")
            label = self.labels[part][order]
            counts = np.bincount(label, minlength=len(sizes))
            rank, size = np.arange(len(order)) + (seen + counts - counts.cumsum())[label], sizes[label]
            seen += counts
            is_kept = (size - 2 * rank * most) // (2 * size) > (size - 2 * (rank + 1) * most) // (2 * size)
            values.append(self.values[part][order[is_kept]] + 0.0)
            labels.append(label[is_kept])
        by_class = np.concatenate(values)[np.argsort(np.concatenate(labels), kind="stable")]
        return np.split(by_class, np.minimum(sizes, most).cumsum())[: self.outcome.classes]

    def _parts(self) -> Iterator[slice]:
        return (slice(start, min(start + _SLICE, len(self))) for start in range(0, len(self), _SLICE))


def halfway(below: Floats, above: Floats) -> list[float]:
    """Between neighbouring doubles there is no middle, and the lower one must be the cut."""
    middle = below / 2 + above / 2
    return [float(cut) for cut in np.where((below <= middle) & (middle < above), middle, below)]
