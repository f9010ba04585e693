"""The best split of some leaves by each feature, in two passes over the rows.

The first totals the target per leaf, feature and bucket. Those totals bound what a threshold inside a bucket
could gain, so the second fetches the values of the few buckets that could hold the best one. The result is
that of trying every threshold. A "line" is one leaf's buckets for one feature.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dbprep.methods import Array, Floats, bits
from dbprep.methods.ordered import halfway
from dbprep.methods.passes import Block, Passes, added
from dbprep.methods.trees.buckets import FINEST, Scale
from dbprep.methods.trees.impurity import Impurity, SquaredError
from dbprep.methods.trees.nodes import Node, Router

TOTALS_HELD = 2**21
_COARSEST = 16


@dataclass(frozen=True)
class Search:
    impurity: Impurity
    min_leaf: int
    by_ratio: bool


class Split(NamedTuple):
    cut: float
    totals: Floats  # of the rows that have a value, a column per branch or category
    missing: Floats


class _Values(NamedTuple):
    """Sorted by cell, which is a bucket of a line, and then by value."""

    cells: Array
    values: Floats
    totals: Floats


def rounding(rows: Floats) -> Floats:
    """Gains that differ by less are equal."""
    return 1e-10 * rows + 1e-8


def leaves_at_once(scales: Sequence[Scale], impurity: Impurity) -> int:
    per_leaf = sum(1 + (scale.categories or 2 * _COARSEST) for scale in scales) * impurity.width
    return max(1, TOTALS_HELD // per_leaf)


class Splits:
    """`gains` and `spreads`, the information in the branches' sizes, have a row per feature."""

    def __init__(
        self, passes: Passes, router: Router, leaves: Sequence[Node], scales: Sequence[Scale], search: Search
    ) -> None:
        self._passes, self._router, self._leaves, self._scales = passes, router, leaves, scales
        self._search, self._impurity = search, search.impurity
        place = {leaf: at for at, leaf in enumerate(leaves)}
        self._place = np.array([place.get(node, -1) for node in router.nodes])
        self._rows = np.array([leaf.rows for leaf in leaves])
        self._fine = [at for at, scale in enumerate(scales) if scale.edges is not None]
        room = TOTALS_HELD / (len(leaves) * max(1, len(self._fine)) * self._impurity.width)
        wanted = np.clip(
            min(3 * np.sqrt(self._rows @ self._rows / self._rows.sum()), room), _COARSEST, FINEST
        )
        self._buckets = [scale.buckets(2 ** int(np.log2(wanted))) for scale in scales]
        found = passes.fold(self._histograms, added)
        self._known, self._missing = [each[..., :-1] for each in found], [each[..., -1] for each in found]
        self.totals = found[0].sum(axis=-1)
        self.gains, self.spreads = np.full((2, len(scales), len(leaves)), -np.inf)
        self._cuts = np.full(self.gains.shape, np.nan)
        self._left = np.zeros((self._impurity.width, *self.gains.shape))
        for at, scale in enumerate(scales):
            if scale.categories:
                self._by_category(at)
        few = [at for at, scale in enumerate(scales) if scale.distinct is not None and scale.thresholds > 0]
        for features in filter(None, [few, self._fine]):  # apart, so that short lines are not padded
            self._by_threshold(features)

    def split(self, feature: int, leaf: int) -> Split:
        totals, left = self._known[feature][:, leaf], self._left[:, feature, leaf]
        if not self._scales[feature].categories:
            totals = np.column_stack([left, totals.sum(axis=1) - left])
        return Split(float(self._cuts[feature, leaf]), totals, self._missing[feature][:, leaf])

    def _arrivals(self, block: Block) -> Iterator[tuple[Array | slice, Array, Array, Floats | None]]:
        """The rows that reach the leaves, with their leaves, targets and weights."""
        centres, units = np.array([(leaf.centre, leaf.unit) for leaf in self._leaves]).T
        for here in self._router.arrivals(block.x):
            leaves = self._place.take(here.nodes)
            if not (is_open := leaves >= 0).all():
                here, leaves = here.take(going := np.flatnonzero(is_open)), leaves[going]
            if len(leaves):
                is_whole = here.weights is None and len(leaves) == len(block.y)
                y = block.y[rows := slice(None) if is_whole else here.rows]
                is_number = isinstance(self._impurity, SquaredError)
                yield (
                    rows,
                    leaves,
                    (y - centres[leaves]) / units[leaves] if is_number else y.astype(int),
                    here.weights,
                )

    def _histograms(self, block: Block) -> Sequence[Array]:
        shapes = [(self._impurity.width, len(self._leaves), each.count + 1) for each in self._buckets]
        found: Sequence[Array] = []
        for rows, leaves, y, weights in self._arrivals(block):
            new = [
                self._impurity.add_up(
                    self._cells(at, block.x[at][rows], leaves, size), y, weights, count * size
                ).reshape(-1, count, size)
                for at, (_, count, size) in enumerate(shapes)
            ]
            found = added(found, new) if found else new
        return found or list(map(np.zeros, shapes))

    def _cells(self, feature: int, values: Floats, leaves: Array, size: int) -> Array:
        cells = self._buckets[feature].of(values)
        cells += leaves * size
        return cells

    def _by_category(self, feature: int) -> None:
        known, impurity = self._known[feature], self._impurity
        sizes = impurity.rows(known)
        is_valid = (sizes >= self._search.min_leaf - 1e-7).sum(axis=1) >= 2
        gains = impurity.of(known.sum(axis=2)) - impurity.of(known).sum(axis=1)
        self.gains[feature] = np.where(is_valid, gains, -np.inf)
        self.spreads[feature] = _spread([*sizes.T, impurity.rows(self._missing[feature])])

    def _by_threshold(self, features: list[int]) -> None:
        lines, impurity = _Lines(self, features), self._impurity
        line, left, inside = lines.cells // lines.size, lines.before, lines.inside
        right = lines.whole.take(line, axis=1) - left - inside
        best = np.full(len(lines.least), -np.inf)
        np.maximum.at(best, line, lines.gains(line, left + inside))
        if not self._search.by_ratio:  # which alone needs the best of every feature
            rivals = np.vstack([self.gains, best.reshape(len(features), -1)])
            best = np.tile(rivals.max(axis=0), len(features))
        hope = lines.impurity[line] - impurity.floor(left, inside, right) - lines.cost[line]
        slack, size = lines.rounding[line], impurity.rows(inside)
        has_room = np.minimum(impurity.rows(left), impurity.rows(right)) + size >= lines.least[line]
        hopeful = np.flatnonzero(has_room & (hope >= best[line] - 2 * slack) & (hope > slack / 2))
        is_mixed = np.isnan(lines.values)
        for turn in _stretches((size * is_mixed)[hopeful] * impurity.width, 2 * TOTALS_HELD):
            some = hopeful[turn]
            known, mixed = some[~is_mixed[some]], lines.cells[some[is_mixed[some]]]
            found = _sorted(
                [
                    *(self._fetched(features, mixed, lines.size) if len(mixed) else []),
                    _Values(lines.cells[known], lines.values[known], inside.take(known, axis=1)),
                ]
            )
            starts = np.append(np.searchsorted(found.cells, lines.cells[some]), len(found.cells))
            for part in _stretches(np.diff(starts) * impurity.width, TOTALS_HELD // 16):
                self._note(
                    lines, _Values(*(each[..., starts[part.start] : starts[part.stop]] for each in found))
                )

    def _fetched(self, features: list[int], cells: Array, size: int) -> list[_Values]:
        is_wanted = np.zeros((len(features), len(self._leaves) * size), bool)
        is_wanted.flat[cells] = True

        def values(block: Block) -> list[_Values]:
            parts = []
            for rows, leaves, y, weights in self._arrivals(block):
                for at in np.flatnonzero(is_wanted.any(axis=1)):
                    x = block.x[features[at]][rows]
                    own = self._cells(features[at], x, leaves, size)
                    some = np.flatnonzero(is_wanted[at].take(own))
                    shares = None if weights is None else weights[some]
                    totals = self._impurity.add_up(np.arange(len(some)), y[some], shares, len(some))
                    parts.append(_Values(own[some] + at * is_wanted.shape[1], x[some], totals))
            return parts

        def merged(left: list[_Values], right: list[_Values]) -> list[_Values]:
            parts = left + right  # the rows of a value that repeats may be many
            return (
                [_sorted(parts)] if sum(each.totals.size for each in parts[1:]) > 3 * TOTALS_HELD else parts
            )

        return self._passes.fold(values, merged)

    def _note(self, lines: "_Lines", found: _Values) -> None:
        """The best threshold of each line, among those between two of these values and those noted before."""
        line, place = found.cells // lines.size, np.searchsorted(lines.cells, found.cells)
        running = found.totals.cumsum(axis=1)
        first = np.maximum.accumulate(np.arange(len(place)) * (np.diff(place, prepend=-1) > 0))
        left = (
            lines.before.take(place, axis=1)
            + (running - running.take(first, axis=1))
            + found.totals.take(first, axis=1)
        )
        gaps = np.flatnonzero((np.diff(line) == 0) & (np.diff(place) <= 1))
        line, gains = line[gaps], lines.gains(line[gaps], left.take(gaps, axis=1))
        best = np.full(len(lines.least), -np.inf)
        np.maximum.at(best, line, gains)
        is_better = best > self.gains[lines.features].ravel() + lines.rounding
        winners = np.flatnonzero(is_better[line] & (gains >= best[line] - lines.rounding[line]))
        winners = winners[np.diff(line[winners], prepend=-1) > 0]
        line, gaps = line[winners], gaps[winners]
        where = np.array(lines.features)[line // len(self._leaves)], line % len(self._leaves)
        self.gains[where] = gains[winners]
        self._cuts[where] = halfway(found.values[gaps], found.values[gaps + 1])
        self._left[:, *where] = left.take(gaps, axis=1)
        sizes = [
            self._impurity.rows(each)
            for each in (
                left.take(gaps, axis=1),
                lines.whole.take(line, axis=1),
                lines.missing.take(line, axis=1),
            )
        ]
        self.spreads[where] = _spread([sizes[0], sizes[1] - sizes[0], sizes[2]])


class _Lines:
    """The cells of some numeric features that are not empty, with the totals before and inside each."""

    def __init__(self, splits: Splits, features: list[int]) -> None:
        self.features, self._impurity = features, splits._impurity
        self.size = 1 + max(splits._buckets[at].count for at in features)
        totals = np.zeros((self._impurity.width, len(features), len(splits._rows), self.size))
        values = np.zeros((len(features), self.size))
        for at, feature in enumerate(features):
            count = splits._buckets[feature].count
            totals[:, at, :, :count] = splits._known[feature]
            values[at, :count] = splits._buckets[feature].values
        running = totals.cumsum(axis=-1).reshape(len(totals), -1)
        self.cells = np.flatnonzero(self._impurity.rows(totals))
        self.values = values[self.cells // self.size // len(splits._rows), self.cells % self.size]
        self.inside = totals.reshape(len(totals), -1).take(self.cells, axis=1)
        self.before = running.take(self.cells, axis=1) - self.inside
        self.whole = running[:, self.size - 1 :: self.size]
        self.missing = np.hstack([splits._missing[at] for at in features])
        self.impurity = self._impurity.of(self.whole)
        rows = self._impurity.rows(self.whole)
        self.rounding = rounding(np.tile(splits._rows, len(features)))
        self.least, self.cost = np.full(len(rows), splits._search.min_leaf - 1e-7), np.zeros(len(rows))
        if splits._search.by_ratio:  # as in C4.5, a threshold must part enough rows and pay for its choice
            self.least = np.maximum(self.least, np.minimum(0.1 * rows / len(totals), 25) - 1e-7)
            thresholds = np.repeat([splits._scales[at].thresholds for at in features], len(splits._rows))
            self.cost = np.log2(np.minimum(thresholds, rows - 2 * self.least + 1).clip(1))

    def gains(self, line: Array, left: Floats) -> Floats:
        impurity, right = self._impurity, self.whole.take(line, axis=1) - left
        gains = self.impurity[line] - impurity.of(left) - impurity.of(right) - self.cost[line]
        return np.where(
            np.minimum(impurity.rows(left), impurity.rows(right)) >= self.least[line], gains, -np.inf
        )


def _stretches(loads: Array, most: int) -> Iterator[slice]:
    """Of about so much load. Each reaches into the next, since a threshold may lie between two cells."""
    starts = np.flatnonzero(np.diff(loads.cumsum() // most, prepend=-1)).tolist()
    return map(slice, starts, [*(start + 1 for start in starts[1:]), len(loads)])


def _sorted(parts: Sequence[_Values]) -> _Values:
    """With each value of a cell once."""
    cells, values, totals = (np.concatenate(each, axis=-1) for each in zip(*parts, strict=True))
    order = np.argsort(values)
    shift = len(order).bit_length()
    keys = np.sort(cells.take(order) << shift | np.arange(len(order)))  # several times as fast as lexsort
    order, cells = order.take(keys & (2**shift - 1)), keys >> shift
    values, totals = values.take(order), totals.take(order, axis=1)
    is_new = np.append(True, (cells[1:] != cells[:-1]) | (values[1:] != values[:-1]))
    if is_new.all():
        return _Values(cells, values, totals)
    return _Values(cells[is_new], values[is_new], np.add.reduceat(totals, np.flatnonzero(is_new), axis=1))


def _spread(sizes: Sequence[Floats]) -> Floats:
    spread: Floats = bits(np.sum(sizes, axis=0)) - bits(np.array(sizes)).sum(axis=0)
    return spread
