"""ReliefF: how much more each feature differs between near rows of other classes than of the same one.

Rows as near as the last neighbour share its place, so the result does not depend on their order. Distances in
single precision find the few rows that could be neighbours, and only those are measured exactly.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from dbprep.methods import Array, Floats, Ints
from dbprep.methods.passes import Block, Passes

_GRAIN = 2.0**36  # distances that agree to this part of 1 are tied
_VALUES_HELD = 2**21
_TILE, _STRETCH = 2**17, 2**14  # distances that stay in the processor's cache, and the rows that they are to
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
        sums = self.sums[order]
        merged = Levels(
            groups[starts],
            distances[starts],
            sums if len(starts) == len(order) else np.add.reduceat(sums, starts),
        )
        return merged.where(merged.nearer() < k)

    def where(self, is_kept: Array) -> "Levels":
        return Levels(self.groups[is_kept], self.distances[is_kept], self.sums[is_kept])

    def nearer(self) -> Floats:
        """How many rows of its group come before each level."""
        before = self.sums[:, 0].cumsum() - self.sums[:, 0]
        is_first = np.diff(self.groups, prepend=-1) != 0
        nearer: Floats = before - before[is_first][is_first.cumsum() - 1]
        return nearer


def _joined(*parts: Levels) -> Levels:
    return Levels(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Relief:
    """Numbers and an amount come scaled to lie from 0 to 1. NaN is missing."""

    categories: Sequence[int | None]  # how many, or None for a number
    priors: Floats | None  # of the classes; None for an amount
    k: int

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
        _, first, copies = np.unique(rows.view(f"V{rows.strides[0]}"), return_index=True, return_counts=True)
        rows, found = rows[first], []
        labels = np.zeros(len(rows)) if self.priors is None else rows[:, -1]
        for label in np.unique(labels):
            members = np.flatnonzero(labels == label)
            for some in np.array_split(members, -(-len(members) // _STRETCH)):
                for probe, row in self._hopefuls(probes, rows[some]):
                    levels = self._measured(probe, probes[probe], rows[some[row]], copies[some[row]])
                    found.append(levels.nearest(self.k + 1))
        return self._merged(*found)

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
            np.where(np.isnan(each[:, :-1]), np.where(counts, code, 0.5), each[:, :-1]).T.astype("f4", "C")
            for each, code in [(probes, -1), (rows, -2)]
        )
        holed = np.flatnonzero(np.isnan(rows[:, :-1]).any(axis=0))
        chances = ~np.isnan(probes[:, holed]) / counts[holed].clip(1)
        amends = np.where(counts[holed], -chances, 0.5).astype("f4")
        holes = np.isnan(rows[:, holed]).T.astype("f4", "C")
        step = max(1, _TILE // len(rows))
        buffer = np.empty((step, len(rows)), "f4")
        for start in range(0, len(probes), step):
            rough = amends[start : start + step] @ holes
            gaps = buffer[: len(rough)]
            for mine, line, count in zip(ours[:, start : start + step, None], theirs, counts, strict=True):
                rough += mine != line if count else np.abs(np.subtract(mine, line, out=gaps), out=gaps)
            yield start, rough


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
