"""Rough stretches of each feature. They only speed the search up: the tree does not depend on them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dbprep.methods import Array, Floats
from dbprep.methods.passes import Block, Passes, spaced_sample

FINEST = 4096
_MOST_COUNTED = 1024  # different values
_FEW = 32  # different values, which get a bucket each
_SAMPLE_VALUES = 2**21


@dataclass(frozen=True)
class Scale:
    """What is known of a feature before the tree grows."""

    categories: int | None = None
    distinct: Floats | None = None  # all values of a number that has few
    edges: Floats | None = None  # of equally full buckets, for any other number
    thresholds: int = 0  # how many a number has, counted no further than `_MOST_COUNTED`

    def buckets(self, wanted: int) -> "Buckets":
        if self.categories is not None:
            return Buckets(self.categories)
        if self.distinct is not None:
            return Buckets(len(self.distinct), self.distinct[:-1], self.distinct)
        assert self.edges is not None
        values, counts = np.unique(self.edges, return_counts=True)
        common = values[counts >= max(2, (step := FINEST // wanted) // 2)]  # these get a bucket each
        edges = np.unique([*self.edges[step - 1 :: step], *common, *np.nextafter(common, -np.inf)])
        alone = np.where(np.isin(edges, common), edges, np.nan)
        return Buckets(len(edges) + 1, edges, np.append(alone, np.nan))


class Buckets:
    """So many, and one more for missing values. A value on an edge is in the lower one.

    `values` has the one value that each can hold, or else NaN.
    """

    def __init__(self, count: int, edges: Floats | None = None, values: Floats | None = None) -> None:
        self.count, self._edges, self.values = count, edges, values
        if edges is None or len(edges) < 2:
            return
        # An even grid says where to start, leaving few steps of a binary search.
        self._low, self._cells = edges[0], 4 * len(edges)
        self._scale = min(self._cells / 2 / (edges[-1] / 2 - edges[0] / 2), 1e300)
        per_cell = np.bincount(self._cell(edges), minlength=self._cells + 1)
        self._starts, self._steps = per_cell.cumsum() - per_cell, int(per_cell.max()).bit_length()
        self._padded = np.append(edges, np.full(2**self._steps, np.inf))

    def of(self, values: Floats) -> Array:
        if self._edges is None:
            return np.fmin(values, self.count).astype(int)
        if len(self._edges) < 2 or len(values) < 1000:
            found = np.searchsorted(self._edges, values)
        else:
            found = self._starts.take(self._cell(values))
            for step in (2**power for power in reversed(range(self._steps))):
                is_above = values > self._padded[step - 1 :].take(found)
                found += is_above if step == 1 else is_above * step
        found[np.isnan(values)] = self.count
        return found

    def _cell(self, values: Floats) -> Array:
        places: Floats = (values - self._low) * self._scale
        return np.fmax(np.fmin(places, self._cells, out=places), 0, out=places).astype(int)


def scales(passes: Passes, categories: Sequence[int | None]) -> list[Scale]:
    numbers = [at for at, count in enumerate(categories) if count is None]
    found = {at: Scale(count) for at, count in enumerate(categories)}
    if not numbers:
        return list(found.values())
    sample = spaced_sample(passes, max(FINEST, min(16 * FINEST, _SAMPLE_VALUES // len(categories)))).x
    ordered = {at: np.sort(sample[at][~np.isnan(sample[at])]) for at in numbers}
    doubtful = [at for at in numbers if np.count_nonzero(np.diff(ordered[at])) < _MOST_COUNTED]

    def values(block: Block) -> list[Floats]:
        return [_first_distinct(block.x[at]) for at in doubtful]

    def merged(left: list[Floats], right: list[Floats]) -> list[Floats]:
        return list(map(_first_distinct, map(np.append, left, right)))

    distinct = dict(zip(doubtful, passes.fold(values, merged) if doubtful else [], strict=True))
    for at, known in ordered.items():
        thresholds = len(distinct[at]) - 1 if at in distinct else _MOST_COUNTED
        if thresholds < _FEW:
            found[at] = Scale(distinct=distinct[at], thresholds=thresholds)
        else:
            known = known if len(known) else distinct[at]
            found[at] = Scale(edges=known[np.arange(1, FINEST) * len(known) // FINEST], thresholds=thresholds)
    return list(found.values())


def _first_distinct(values: Floats) -> Floats:
    return np.unique(values[~np.isnan(values)])[: _MOST_COUNTED + 1]
