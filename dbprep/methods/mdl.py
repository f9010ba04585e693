"""Fayyad and Irani's cuts: split where class entropy is least, while a split pays for its description.

The sorted rows are summarised in blocks. A block's class counts bound the entropy of every split inside it,
so only the few blocks that could hold the best split are read. The result is that of trying every split.
"""

import heapq
import math
from typing import NamedTuple

import numpy as np

from dbprep.methods import Floats, Ints, x_log_x
from dbprep.methods.ordered import Ordered, Sliced

_SMALLEST_BLOCK = 64
_MOST_BLOCKS = 2**16
_MOST_COUNTS = 2**21  # blocks times classes
_ROWS_AT_ONCE = 2**17


class _Place(NamedTuple):
    """What lies before a place among the sorted rows."""

    rows: int
    distinct: int
    counts: Floats


def mdl_places(column: Ordered, *, by_distinct: bool, most_bins: int | None) -> Ints:
    """With a cap, the splits that gain most come first."""
    blocks = _Blocks(column)
    places: list[int] = []
    splits: list[tuple[float, _Place, _Place, _Place]] = []
    intervals = [(blocks.start, blocks.end)]
    while True:
        for start, end in intervals:
            if found := _worthwhile_split(blocks, start, end, by_distinct):
                heapq.heappush(splits, (-float(f"{found[0]:.10g}"), start, found[1], end))
        if not splits or len(places) + 1 == most_bins:
            return np.array(sorted(places), dtype=np.int64)
        _, start, middle, end = heapq.heappop(splits)
        places.append(middle.rows)
        intervals = [(start, middle), (middle, end)]


def _worthwhile_split(
    blocks: "_Blocks", start: _Place, end: _Place, by_distinct: bool
) -> tuple[float, _Place] | None:
    """The best split and its gain, in nats over all of the interval's rows, if that exceeds its cost."""
    counts, rows, distinct = end.counts - start.counts, end.rows - start.rows, end.distinct - start.distinct
    classes = int(np.count_nonzero(counts))
    if classes < 2 or distinct < 2:
        return None
    whole = _entropy(counts)
    cost = (
        math.log((distinct if by_distinct else rows) - 1) + math.log(3**classes - 2) - classes * whole / rows
    )
    middle = blocks.best_split(start, end, whole - max(cost, 0))
    if middle is None:
        return None
    sides = [middle.counts - start.counts, end.counts - middle.counts]
    gain = whole - sum(map(_entropy, sides))
    cost += sum(int(np.count_nonzero(side)) * _entropy(side) / side.sum() for side in sides)
    return (gain, middle) if gain > max(cost, _rounding(rows)) else None


def _entropy(counts: Floats) -> float:
    return float(x_log_x(counts.sum()) - x_log_x(counts).sum())


def _rounding(rows: int) -> float:
    return 1e-14 * rows * math.log(rows)


class _Blocks:
    def __init__(self, column: Ordered) -> None:
        rows, classes = len(column), column.outcome.classes
        self._column = column
        self._size = size = max(_SMALLEST_BLOCK, -(-rows // min(_MOST_BLOCKS, _MOST_COUNTS // classes)))
        counts = column.totals(np.arange(size, rows, size))[:, :classes]
        step = size * max(1, _ROWS_AT_ONCE // size)
        flags = (column.is_new[at : at + step] for at in range(0, rows, step))
        distinct = [np.add.reduceat(each, np.arange(0, len(each), size), dtype=np.int64) for each in flags]
        # Before each block, and after the last. A row per class.
        self._counts = np.vstack([np.zeros(classes), counts]).cumsum(axis=0).T.copy()
        self._distinct = np.concatenate([[0], *distinct]).cumsum()
        self.start = _Place(0, 0, self._counts[:, 0])
        self.end = _Place(rows, int(self._distinct[-1]), self._counts[:, -1])

    def best_split(self, start: _Place, end: _Place, ceiling: float) -> _Place | None:
        """The first split with the least entropy, unless that is above the ceiling."""
        first, last = start.rows // self._size, (end.rows - 1) // self._size
        floors = self._floors(start, end, first, last)
        floors[np.diff(self._distinct[first : last + 2]) == 0] = math.inf
        slack, at_once = _rounding(end.rows - start.rows), 4
        places, entropies = [], []
        while len(hopeful := np.flatnonzero(floors <= ceiling + 8 * slack)):
            if len(hopeful) > at_once:
                hopeful = np.sort(hopeful[np.argpartition(floors[hopeful], at_once)[:at_once]])
            floors[hopeful] = math.inf
            place, entropy = self._splits(start, end, first + hopeful)
            ceiling = entropy.min(initial=ceiling)
            places.append(place[entropy <= ceiling + slack])
            entropies.append(entropy[entropy <= ceiling + slack])
            at_once = max(1, _ROWS_AT_ONCE // self._size)
        best = np.concatenate([[], *places])[np.concatenate([[], *entropies]) <= ceiling + slack]
        return self._place(int(best.min())) if len(best) else None

    def _floors(self, start: _Place, end: _Place, first: int, last: int) -> Floats:
        """Per block, an entropy that no split inside it can beat.

        The part of the entropy that depends on the sides' sizes is convex, so its tangent lies below it. What
        remains is concave in each class's count, so it is least with all or none of the block's rows of it.
        """
        total, rows = (end.counts - start.counts)[:, None], end.rows - start.rows
        left = (self._counts[:, first : last + 2] - start.counts[:, None]).clip(0, total)
        sizes = left.sum(axis=0)
        middle = (sizes[:-1] + sizes[1:]) / 2
        slope = np.log(middle / (rows - middle))
        tangent = rows * np.log(rows - middle)
        mixed = x_log_x(left) + x_log_x(total - left)
        ends = np.minimum(slope * left[:, :-1] - mixed[:, :-1], slope * left[:, 1:] - mixed[:, 1:])
        floors: Floats = tangent + ends.sum(axis=0)
        return floors

    def _splits(self, start: _Place, end: _Place, blocks: Ints) -> tuple[Ints, Floats]:
        """Every split inside some blocks, with its entropy."""
        labels, is_new = (self._read(each, blocks) for each in (self._column.labels, self._column.is_new))
        places = blocks[:, None] * self._size + np.arange(self._size)
        is_split = (is_new > 0) & (places > start.rows) & (places < end.rows)
        places, total = places[is_split], end.counts - start.counts
        entropy = x_log_x(places - start.rows) + x_log_x(end.rows - places)
        for label in np.flatnonzero(total):
            is_class = labels == label
            before = self._counts[label, blocks] - start.counts[label]
            left = (is_class.cumsum(axis=1) - is_class + before[:, None])[is_split]
            entropy -= x_log_x(left) + x_log_x(total[label] - left)
        return places, entropy

    def _read(self, source: Sliced | None, blocks: Ints) -> Ints:
        """A row per block, with -1 past the column's end."""
        assert source is not None
        found = np.concatenate([source[at : at + self._size] for at in (blocks * self._size).tolist()])
        return np.append(found, np.full(-len(found) % self._size, -1)).reshape(-1, self._size)

    def _place(self, rows: int) -> _Place:
        assert self._column.labels is not None
        block = rows // self._size
        part = slice(block * self._size, rows)
        counts = self._counts[:, block] + np.bincount(self._column.labels[part], minlength=len(self._counts))
        return _Place(rows, int(self._distinct[block] + self._column.is_new[part].sum()), counts)
