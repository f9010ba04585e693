"""Holte's buckets: stretches of a sorted column, each with enough rows of one class."""

from collections.abc import Iterator

import numpy as np

from dbprep.methods import Floats, Ints
from dbprep.methods.ordered import Ordered

_COUNTS_AT_ONCE = 2**20


def bucket_places(column: Ordered, least: int) -> Ints:
    """A bucket takes in the next value while no class has `least` rows in it, or both favour one class."""
    places: list[int] = []
    majorities: list[int] = []
    bucket, done = np.zeros(column.outcome.classes), 0

    def close() -> None:
        if majorities[-1:] == [bucket.argmax()]:
            del places[-1], majorities[-1]
        places.append(done)
        majorities.append(int(bucket.argmax()))

    for counts in _per_value(column):
        running = np.hstack([np.zeros((len(counts), 1)), counts.cumsum(axis=1)])
        favoured, at = counts.argmax(axis=0), 0
        run_ends = np.append(np.flatnonzero(np.diff(favoured)) + 1, len(favoured))
        while at < len(favoured):
            if bucket.max() < least:
                wanted = running[:, at] + least - bucket
                end = min(
                    len(favoured),
                    *(int(np.searchsorted(*pair)) for pair in zip(running, wanted, strict=True)),
                )
            elif favoured[at] == bucket.argmax():
                end = int(run_ends[np.searchsorted(run_ends, at, side="right")])
            else:
                close()
                bucket[:] = 0
                continue
            bucket += (taken := running[:, end] - running[:, at])
            at, done = end, done + int(taken.sum())
    close()
    return np.array(places[:-1], dtype=np.int64)


def _per_value(column: Ordered) -> Iterator[Floats]:
    """A line of counts per class, for some of the different values at a time."""
    assert column.labels is not None
    classes = column.outcome.classes
    size, last = max(1, _COUNTS_AT_ONCE // classes), np.zeros((classes, 0))
    for start in range(0, len(column), size):
        part = slice(start, min(start + size, len(column)))
        values = column.is_new[part].cumsum() - (start == 0)
        counts = column.outcome.add_up(values, column.labels[part], int(values[-1]) + 1)[:, :-1].T
        counts[:, : last.shape[1]] += last  # a value's rows may go on in the next part
        last = counts[:, -1:]
        yield counts[:, :-1]
    yield last
