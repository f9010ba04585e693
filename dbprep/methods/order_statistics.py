"""A few exact quantiles of a stream that does not fit in memory.

A sample says roughly where each wanted rank lies. One pass then counts the values below that stretch and
keeps those inside it, which pins the rank down. If the rank lies elsewhere, or too many values would have
to be kept, the counts still narrow its place and the next pass starts from there.
"""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dbprep.methods import Floats

_FINITE = (-math.inf, sys.float_info.max)  # every range here excludes its start and includes its end
_STANDARD_ERRORS = 3.5  # around a rank's expected place in the sample
_RUN = 2048


class Quantile(NamedTuple):
    value: float
    floor: float  # the greatest data value that is not above it


class Census(NamedTuple):
    """What a search has counted on the way to its quantiles."""

    size: int  # finite values
    missing: int
    up_to: dict[float, int]  # per quantile, the finite values that are at most that


@dataclass
class Tally:
    up_to: NDArray[np.int64]  # per edge, how many values are at most that
    kept: list[Floats]
    held: int
    missing: int
    stride: int = 1  # above 1, `kept` is only a sample

    @property
    def size(self) -> int:
        return int(self.up_to[-1] - self.up_to[0])

    def thin(self, stride: int) -> None:
        if stride > self.stride:
            self.kept = [np.concatenate(self.kept)[:: stride // self.stride].copy()]
            self.held, self.stride = len(self.kept[0]), stride


@dataclass(frozen=True)
class Sieve:
    """Counts the values in the cells between its edges, and keeps those of some cells."""

    edges: Floats
    keeps: NDArray[np.bool_]
    budget: int

    def sift(self, values: Floats) -> Tally:
        counts, wanted = [], np.zeros(len(values), dtype=bool)
        switches = pairwise([False, *self.keeps.tolist(), False])
        for edge, (before, after) in zip(self.edges.tolist(), switches, strict=True):
            below = values <= edge
            counts.append(np.count_nonzero(below))
            if before != after:
                wanted ^= below
        kept = values.compress(wanted)
        return Tally(np.array(counts), [kept], len(kept), int(np.count_nonzero(np.isnan(values))))

    def merge(self, left: Tally, right: Tally) -> Tally:
        """Uses both up."""
        left.thin(right.stride)
        right.thin(left.stride)
        left.up_to += right.up_to
        left.kept += right.kept
        left.held += right.held
        left.missing += right.missing
        while left.held > self.budget:
            left.thin(2 * left.stride)
        return left


class RankSearch:
    """Sift all values through `sieve` and `advance` with the tally, until the search `is_done`."""

    def __init__(self, shares: Sequence[Fraction], budget: int) -> None:
        self._shares = shares
        self._budget = max(budget, 256 * len(shares))  # enough for each pass to narrow the search
        self._found: dict[int, float] = {}
        self._up_to: dict[float, int] = {}  # by found value
        self._missing = 0
        self.size: int | None = None
        self.is_done = False
        self.sieve = self._sieve([_FINITE], [])

    def aim(self, sample: Floats) -> None:
        """Start from a sample of the values. A poor one costs passes, never accuracy."""
        sample = np.sort(sample[np.isfinite(sample)])
        self.sieve = self._sieve(*_stretches(sample, _FINITE, list(map(float, self._shares))))

    def advance(self, tally: Tally) -> None:
        self.size, self._missing = tally.size, tally.missing
        edges, keeps = self.sieve.edges, self.sieve.keeps
        starts = tally.up_to - tally.up_to[0]
        places: dict[int, dict[int, int]] = {}  # per cell, each rank's place in it
        open_cells: dict[int, list[float]] = {}
        for rank in {rank for share in self._shares for rank in self._ranks(share)} - self._found.keys():
            cell = int(np.searchsorted(starts, rank, side="right")) - 1
            inside = int(rank - starts[cell])
            if math.nextafter(edges[cell], math.inf) == edges[cell + 1]:
                self._found[rank] = float(edges[cell + 1])
                self._up_to[self._found[rank]] = int(starts[cell + 1])
            elif keeps[cell] and tally.stride == 1:
                places.setdefault(cell, {})[rank] = inside
            else:
                open_cells.setdefault(cell, []).append(inside / int(starts[cell + 1] - starts[cell]))
        kept = np.concatenate(tally.kept)
        if open_cells:
            kept.sort()
        for cell, wanted in places.items():
            low, high = edges[cell : cell + 2]
            if open_cells:
                values = kept[np.searchsorted(kept, low, side="right") :]
            else:
                values = kept.compress((kept > low) & (kept <= high))
                values.partition(list(wanted.values()))
            for rank, place in wanted.items():
                self._found[rank] = value = float(values[place])
                self._up_to[value] = int(starts[cell] + np.count_nonzero(values <= value))
        self.is_done = not open_cells
        if open_cells:
            self.sieve = self._narrowed(kept, open_cells)

    def result(self) -> list[Quantile]:
        if not self.size:
            return []
        found = []
        for share in self._shares:
            below, above = (self._found[rank] for rank in self._ranks(share))
            found.append(interpolate(below, above, float(share * (self.size - 1) % 1)))
        return found

    def census(self) -> Census:
        return Census(
            self.size or 0, self._missing, {each.value: self._up_to[each.floor] for each in self.result()}
        )

    def _ranks(self, share: Fraction) -> tuple[int, ...]:
        if not self.size:
            return ()
        rank, rest = divmod(share.numerator * (self.size - 1), share.denominator)
        return rank, rank + bool(rest)

    def _narrowed(self, sample: Floats, open_cells: dict[int, list[float]]) -> Sieve:
        stretches, ties = [], []
        for cell, shares in open_cells.items():
            low, high = self.sieve.edges[cell : cell + 2].tolist()
            start, stop = np.searchsorted(sample, [low, high], side="right")
            more_stretches, more_ties = _stretches(sample[start:stop], (low, high), shares)
            stretches += more_stretches
            ties += more_ties
        return self._sieve(stretches, ties)

    def _sieve(self, stretches: Sequence[tuple[float, float]], ties: Sequence[float]) -> Sieve:
        # A tied value gets a cell to itself, whose count says all there is to know.
        around_ties = [edge for tie in ties for edge in (math.nextafter(tie, -math.inf), tie)]
        edges = np.array(sorted({*_FINITE, *around_ties, *(edge for each in stretches for edge in each)}))
        keeps = np.zeros(len(edges) - 1, dtype=bool)
        for start, stop in np.searchsorted(edges, stretches):
            keeps[start:stop] = True
        keeps[np.searchsorted(edges, ties) - 1] = False
        return Sieve(edges, keeps, self._budget)


def is_well_mixed(sample: Floats) -> bool:
    """Whether runs of a sample differ from each other about as little as random draws would."""
    if len(sample) < 8 * _RUN:
        return False
    runs = sample[: len(sample) // _RUN * _RUN].reshape(-1, _RUN)
    quartiles = np.sort(runs[:, :: _RUN // 16], axis=None).reshape(4, -1)[1:, 0]
    shares = np.array([np.count_nonzero(runs <= quartile, axis=1) for quartile in quartiles]) / _RUN
    return bool(shares.var(axis=1).max() < 2 * 0.25 / _RUN)


def _stretches(
    sample: Floats, within: tuple[float, float], shares: Sequence[float]
) -> tuple[list[tuple[float, float]], list[float]]:
    """For each share, a range likely to hold that quantile; and the ends of those ranges that are ties."""
    size, stretches, ties = len(sample), [], []
    for share in shares:
        margin = _STANDARD_ERRORS * math.sqrt(size * share * (1 - share)) + 2
        first, last = math.floor(share * size - margin), math.ceil(share * size + margin)
        low = math.nextafter(sample[first], -math.inf) if first >= 0 else within[0]
        stretches.append((low, float(sample[last]) if last < size else within[1]))
        for at in {max(first, 0), min(last, size - 1)} if size else ():
            if np.count_nonzero(sample[max(at - 1, 0) : at + 2] == sample[at]) > 1:
                ties.append(float(sample[at]))
    return stretches, ties


def interpolate(below: float, above: float, share: float) -> Quantile:
    gap = above - below
    value = below + gap * share if math.isfinite(gap) else below * (1 - share) + above * share
    # Rounding must not carry a value that lies between two others onto the upper one.
    return Quantile(max(below, min(value, math.nextafter(above, -math.inf))) + 0.0, below + 0.0)
