"""Features and labels as numbers: all rows in passes, or a sample."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Generic, TypeVar

import numpy as np
import pyarrow as pa

from dbprep.arrays import floats, one_blas_thread, overlapped
from dbprep.methods import Array, Floats
from dbprep.methods.passes import Block
from dbprep.sql.columns import Column
from dbprep.statistics.scan import VALUES_HELD, Scan

T = TypeVar("T")

_BLOCK_VALUES = 2**21


def as_block(arrays: Sequence[pa.Array]) -> Block:
    """The last array holds the labels."""
    lines = as_lines(arrays)
    return Block(lines[:-1], lines[-1])


def as_lines(arrays: Sequence[pa.Array]) -> Floats:
    """From DOUBLE arrays. An infinity counts as missing."""
    lines = np.empty((len(arrays), len(arrays[0])))
    for line, array in zip(lines, arrays, strict=True):
        line[:] = floats(array)
        if (is_infinite := np.isinf(line)).any():
            line[is_infinite] = np.nan
    return lines


@dataclass(frozen=True)
class _OfBlocks(Generic[T]):
    of_block: Callable[[Block], T]
    merge: Callable[[T, T], T]

    def partial(self, batch: pa.RecordBatch) -> T:
        return self.of_block(as_block(batch.columns))


class Examples:
    """Each pass is a query, unless the rows are few enough to keep."""

    def __init__(self, scan: Scan, columns: Sequence[Column]) -> None:
        self.rows, self._scan, self._columns = scan.rows, scan, columns
        self._batch_rows = max(2048, min(122_880, _BLOCK_VALUES // len(columns)))
        self._blocks: list[Block] | None = None
        if self.rows * len(columns) <= VALUES_HELD:
            self._blocks = self.fold(lambda block: [block], list.__add__)
        self._threads = scan.engine.threads() if len(self._blocks or ()) > 1 else 0

    def fold(self, partial: Callable[[Block], T], merge: Callable[[T, T], T]) -> T:
        if self._blocks is None:
            statistic = _OfBlocks(partial, merge)
            return self._scan.fold(self._columns, statistic, is_heavy=True, batch_rows=self._batch_rows)
        if not self._threads:
            return reduce(merge, map(partial, self._blocks))
        with one_blas_thread():
            return reduce(merge, overlapped(partial, self._blocks, self._threads))


def sample(scan: Scan, columns: Sequence[Column], draw: Column, size: int) -> list[pa.Array]:
    """The `size` different rows with the lowest draws, from 0 to 1. A last array counts their copies."""

    def fetched(draws: Sequence[Column], ceiling: float) -> list[pa.Array]:
        with scan.stream(
            "statistics/rows.lowest_draws", columns, draws, ceiling=ceiling, size=size
        ) as batches:
            found = list(batches)
        return list(pa.concat_batches(found).columns) if found else []

    if scan.rows <= size:
        return _shuffled(fetched([], 1))
    # Leaving high draws out first spares the sort. Where rows repeat, too few may be left.
    arrays = fetched([draw], ceiling := (size + 6 * size**0.5 + 6) / scan.rows)
    return arrays if ceiling >= 1 or (arrays and len(arrays[0]) == size) else fetched([draw], 1)


def _shuffled(arrays: Iterable[pa.Array]) -> list[pa.Array]:
    """Some methods take the first rows for typical ones."""
    order = np.random.default_rng(0).permutation(len((arrays := list(arrays))[0]))
    return [array.take(indices(order)) for array in arrays]


def indices(places: Array) -> pa.Array:
    return pa.Array.from_buffers(pa.int64(), len(places), [None, pa.py_buffer(places.astype(np.int64))])
