"""A subset of the features is a whole number, with a bit for each of their places."""

from collections.abc import Iterable, Sequence

import numpy as np

from dbprep.methods import Array

Subset = int


def subset_of(places: Iterable[int]) -> Subset:
    return sum(1 << int(place) for place in places)


def members(subset: Subset) -> list[int]:
    return [place for place in range(subset.bit_length()) if subset >> place & 1]


def masks(subsets: Sequence[Subset], features: int) -> Array:
    """A line of flags for each."""
    size = features // 8 + 1
    packed = np.frombuffer(b"".join(each.to_bytes(size, "little") for each in subsets), np.uint8)
    return np.unpackbits(packed.reshape(-1, size), axis=1, count=features, bitorder="little").view(bool)
