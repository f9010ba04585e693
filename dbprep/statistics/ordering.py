"""Numeric columns in sorted order: in memory if small, otherwise sorted by the engine into a file."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from tempfile import TemporaryFile
from typing import IO, TypeVar

import numpy as np

from dbprep.arrays import floats
from dbprep.methods import Array, Floats
from dbprep.methods.ordered import Ordered
from dbprep.methods.totals import Outcome
from dbprep.sql import views
from dbprep.sql.columns import Column
from dbprep.statistics.scan import VALUES_HELD, Scan, chunks
from dbprep.statistics.target import Labels

T = TypeVar("T")
Method = Callable[[Column, Ordered], T]

_COLUMNS_PER_QUERY = 200
_ROWS_WORTH_THREADS = 50_000


def in_order(
    scan: Scan, columns: Sequence[Column], labels: Labels, method: Method[T], known_only: bool
) -> list[T]:
    at_once = min(VALUES_HELD // scan.rows, _COLUMNS_PER_QUERY)
    if at_once < 2:  # NumPy sorts a column on one core, and the engine on all
        return [_through_file(scan, column, labels, method, known_only) for column in columns]
    return [
        found
        for chunk in chunks(columns, at_once)
        for found in _in_memory(scan, chunk, labels, method, known_only)
    ]


def _in_memory(
    scan: Scan, columns: Sequence[Column], labels: Labels, method: Method[T], known_only: bool
) -> list[T]:
    outcome = labels.outcome
    read = scan.peek(
        "statistics/rows.labelled",
        [*map(views.double, columns), *labels.doubles],
        known=known_only and outcome,
    )
    label = labels.typed(read.pop()) if labels.column else None
    by_class = np.argsort(label, kind="stable") if label is not None and not outcome.is_number else None
    if label is not None and by_class is not None:
        label, edges = label[by_class], [0, *np.bincount(label).cumsum().tolist()]

    def learn(column: Column, values: Floats) -> T:
        if label is None:
            values.sort()
            return method(column, _trimmed(values, None, outcome))
        if (
            by_class is not None
        ):  # sorting each class and merging them is twice as fast as sorting with labels
            values = values[by_class]
            for start, stop in pairwise(edges):
                values[start:stop].sort()
        order = np.argsort(values, kind=None if by_class is None else "stable")
        return method(column, _trimmed(values[order], label[order], outcome))

    if scan.rows < _ROWS_WORTH_THREADS:
        return list(map(learn, columns, read))
    with ThreadPoolExecutor(scan.engine.threads()) as pool:
        return list(pool.map(learn, columns, read))


def _trimmed(values: Floats, labels: Array | None, outcome: Outcome) -> Ordered:
    """Sorted rows without the infinities at both ends, and the NaN after those."""
    start, stop, last = np.searchsorted(values, [-np.inf, np.finfo(float).max, np.inf], side="right")
    missing = outcome.add_up(
        np.zeros(len(values) - last, np.int64), None if labels is None else labels[last:], 1
    )
    values, is_new = values[start:stop], np.ones(stop - start, dtype=bool)
    np.not_equal(values[1:], values[:-1], out=is_new[1:])
    return Ordered(values, is_new, None if labels is None else labels[start:stop], outcome, missing[0])


def _through_file(scan: Scan, column: Column, labels: Labels, method: Method[T], known_only: bool) -> T:
    outcome = labels.outcome
    with TemporaryFile() as first, TemporaryFile() as second, TemporaryFile() as third:
        values, is_new, label = _Spool(first), _Spool(second), _Spool(third)
        missing, previous = np.zeros(outcome.width), np.zeros(0)
        read = [views.double(column), *labels.doubles]
        with scan.stream(
            "statistics/rows.labelled", read, known=known_only and outcome, ordered=True
        ) as batches:
            for batch in batches:
                part = _trimmed(
                    floats(batch.column(0)),
                    labels.typed(floats(batch.column(1))) if labels.column else None,
                    outcome,
                )
                missing += part.missing
                if len(part):
                    part.is_new[:1][:] = part.values[:1] not in previous
                    previous = part.values[-1:]
                    for spool, each in [(values, part.values), (is_new, part.is_new), (label, part.labels)]:
                        if each is not None:
                            spool.append(each[:])
        return method(column, Ordered(values, is_new, label if labels.column else None, outcome, missing))


class _Spool:
    """An array in a file. Unlike a mapped file, it takes no memory but for the slice that is read."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._length, self._type = file, 0, np.dtype(float)

    def append(self, values: Array) -> None:
        self._file.write(values.data)
        self._length, self._type = self._length + len(values), values.dtype

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, part: slice) -> Array:
        start, stop, _ = part.indices(self._length)
        self._file.seek(start * self._type.itemsize)
        return np.frombuffer(self._file.read((stop - start) * self._type.itemsize), self._type)
