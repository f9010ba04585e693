"""ReliefF: how much more each feature differs between near rows of other classes than of the same one.

Rows as near as the last neighbour share its place, so the result does not depend on their order. Distances in
single precision find the few rows that could be neighbours, and only those are measured exactly.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from dbprep.methods import Array, Floats, Ints
from dbprep.methods.passes import Block, Passes

_GRAIN = 2.0**36  # distances that agree to this part of 1 are tied
_VALUES_HELD = 2**20
_TILE, _STRETCH = 2**21, 2**14  # differences taken at once, and the most rows that they are to
_SAMPLED_MINIMA = 256


class Levels(NamedTuple):
    """For each group, which is a probe and a class, the rows at each of the nearest distances."""

    groups: Ints
    distances: Ints
    sums: Floats  # the number of rows, and then the sums of their terms

    def nearest(self, k: int) -> "Levels":
        """In order, with ties merged, up to the k-th row of each group."""
        order = np.lexsort((self.distances, self.groups))
        groups, distances = self.groups[order], self.distances[order]
        starts = np.flatnonzero(np.diff(groups, prepend=-1) | np.diff(distances, prepend=-1))
        merged = Levels(groups[starts], distances[starts], _summed(self.sums.take(order, axis=0), starts))
        return merged.where(merged.nearer() < k)

    def where(self, is_kept: Array) -> "Levels":
        return Levels(self.groups[is_kept], self.distances[is_kept], self.sums.compress(is_kept, axis=0))

    def nearer(self) -> Floats:
        """How many rows of its group come before each level."""
        before = self.sums[:, 0].cumsum() - self.sums[:, 0]
        is_first = np.diff(self.groups, prepend=-1) != 0
        nearer: Floats = before - before[is_first][is_first.cumsum() - 1]
        return nearer


def _summed(rows: Floats, starts: Ints) -> Floats:
    """As `add.reduceat`, which is slow where most runs are one row long."""
    found, sizes = rows.take(starts, axis=0), np.diff(starts, append=len(rows))
    if len(long := np.flatnonzero(sizes > 1)):
        found[long] = np.add.reduceat(rows[np.repeat(sizes > 1, sizes)], sizes[long].cumsum() - sizes[long])
    return found


def _joined(*parts: Levels) -> Levels:
    return Levels(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Relief:
    """Numbers and an amount come scaled to lie from 0 to 1. NaN is missing."""

    categories: Sequence[int | None]  # how many; or None for a number, and those come first
    priors: Floats | None  # of the classes; None for an amount
    k: int
    mapped: Callable[[Callable[[Ints], Levels], list[Ints]], Iterable[Levels]] = map  # as by threads

    def weights(self, probes: Block, rows: Passes) -> Floats:
        """The probes must be among the rows."""
        everyone = _matrix(probes)
        size = max(1, _VALUES_HELD // (self._classes * (self.k + 1) * everyone.shape[1]))
        total = sum(self._totals(everyone[at : at + size], rows) for at in range(0, len(everyone), size))
        means: Floats = np.asarray(total) / len(everyone)
        if self.priors is not None:
            return means
        alone, (*together, target) = np.split(means, [len(self.categories)])
        if not 0 < target < 1:
            return np.zeros(len(alone))
        return np.asarray(np.array(together) / target - (alone - together) / (1 - target))

    @property
    def _classes(self) -> int:
        return 1 if self.priors is None else len(self.priors)

    def _totals(self, probes: Floats, rows: Passes) -> Floats:
        found = rows.fold(partial(self._levels, probes), self._merged)
        # Each probe has found itself, unless its missing values put even that row out of reach.
        own = self._measured(np.arange(len(probes)), probes, probes, -np.ones(len(probes)))
        found = _joined(found, own).nearest(self.k)
        found = found.where(found.sums[:, 0] > 0)
        taken = np.minimum(found.sums[:, 0], self.k - found.nearer())
        weights = taken / found.sums[:, 0] / np.bincount(found.groups, taken)[found.groups]
        if self.priors is not None:
            probe, label = np.divmod(found.groups, self._classes)
            mine = probes[probe, -1].astype(int)
            weights *= np.where(label == mine, -1, self.priors[label] / (1 - self.priors[mine]).clip(1e-300))
        totals: Floats = weights @ found.sums[:, 1:]
        return totals

    def _merged(self, *parts: Levels) -> Levels:
        return _joined(*parts).nearest(self.k + 1)

    def _levels(self, probes: Floats, block: Block) -> Levels:
        rows = _matrix(block)
        _, first, copies = np.unique(rows.view(f"V{rows[0].nbytes}"), return_index=True, return_counts=True)
        rows = rows[first]
        labels = np.zeros(len(rows)) if self.priors is None else rows[:, -1]

        def among(some: Ints) -> Levels:
            parts = (
                self._measured(probe, probes[probe], rows[some[row]], copies[some[row]]).nearest(self.k + 1)
                for probe, row in self._hopefuls(probes, rows[some])
            )
            return _joined(*parts)

        classes = (np.flatnonzero(labels == label) for label in np.unique(labels))
        stretches = [some for each in classes for some in np.array_split(each, -(-len(each) // _STRETCH))]
        return (self._merged if len(stretches) > self._classes else _joined)(*self.mapped(among, stretches))

    def _measured(self, places: Ints, probes: Floats, rows: Floats, copies: Array) -> Levels:
        terms = np.abs(probes - rows)
        gaps, apart = terms[:, :-1], terms[:, -1:]
        is_missing = np.isnan(gaps)
        np.minimum(gaps, 1, out=gaps)  # categories' places differ by at least 1
        row, feature = np.nonzero(is_missing)
        known = np.nan_to_num(np.fmax(probes[row, feature], rows[row, feature]))
        counts = np.array([count or 0 for count in self.categories])[feature]
        gaps[row, feature] = np.where(counts, 1 - 1 / counts.clip(1), np.maximum(known, 1 - known))
        distances = np.rint(np.einsum("ij->i", gaps) * _GRAIN).astype(np.int64)
        if self.priors is None:
            groups, more = places, [gaps * apart, apart]
        else:
            groups, more = places * self._classes + rows[:, -1].astype(int), []
        return Levels(groups, distances, np.hstack([np.ones_like(apart), gaps, *more]) * copies[:, None])

    def _hopefuls(self, probes: Floats, rows: Floats) -> Iterator[tuple[Ints, Ints]]:
        """Pairs of a probe and a row that may be among its nearest, in portions of bounded size."""
        pending, size, width = [], 0, len(self.categories)
        for start, rough in self._rough_distances(probes, rows):
            reach = _reach(rough, self.k)
            reach += 1e-6 * width * (1 + np.abs(reach))  # the most that rounding could have moved them
            pending.append(np.flatnonzero(rough <= reach) + start * len(rows))
            size += len(pending[-1])
            if size * width > _VALUES_HELD // 8 or start + len(rough) == len(probes):
                for part in np.array_split(np.concatenate(pending), 1 + size * width // _VALUES_HELD):
                    yield np.divmod(part, len(rows))
                pending, size = [], 0

    def _rough_distances(self, probes: Floats, rows: Floats) -> Iterator[tuple[int, Array]]:
        """A line for each of some probes, which is off by a constant of the probe's own.

        A missing number lies as far from any other as 0.5 does, and 0.5 more. A missing category differs from
        any other, less the chance that they are the same.
        """
        counts = np.array([count or 0 for count in self.categories])
        ours, theirs = (
            np.where(np.isnan(each[:, :-1]), np.where(counts, code, 0.5), each[:, :-1]).astype("f4")
            for each, code in [(probes, -1), (rows, -2)]
        )
        lines, numbers = theirs.T.copy(), self.categories.count(None)
        holed = np.flatnonzero(np.isnan(rows[:, :-1]).any(axis=0))
        chances = ~np.isnan(probes[:, holed]) / counts[holed].clip(1)
        amends = np.where(counts[holed], -chances, 0.5).astype("f4")
        holes = np.isnan(rows[:, holed]).T.astype("f4", "C")
        step = max(1, _TILE // lines.size)
        buffer, ones = np.empty((step, *lines.shape), "f4"), np.ones(len(lines), "f4")
        for start in range(0, len(probes), step):
            mine = ours[start : start + step, :, None]
            gaps = buffer[: len(mine)]
            np.abs(
                np.subtract(mine[:, :numbers], lines[:numbers], out=gaps[:, :numbers]), out=gaps[:, :numbers]
            )
            np.not_equal(mine[:, numbers:], lines[numbers:], out=gaps[:, numbers:])
            yield start, ones @ gaps + amends[start : start + step] @ holes if len(holed) else ones @ gaps


def _matrix(block: Block) -> Floats:
    """A row per row, with its label last."""
    return np.ascontiguousarray(np.vstack([*block.x, block.y]).T)


def _reach(distances: Array, k: int) -> Array:
    """For each line, a distance within which lie more than k rows, if it has so many."""
    parts = max(_SAMPLED_MINIMA, 16 * k)
    if (depth := distances.shape[1] // parts) > 1:
        distances = distances[:, : depth * parts].reshape(len(distances), depth, parts).min(axis=1)
    last = min(k, distances.shape[1] - 1)
    return np.partition(distances, last, axis=1)[:, [last]]
