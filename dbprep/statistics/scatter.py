"""Means and scatter matrices, from Arrow batches."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dbprep.errors import DataError
from dbprep.methods import Floats
from dbprep.sql import views
from dbprep.sql.columns import Column
from dbprep.sql.lookups import Values, look_up
from dbprep.statistics.groups import Groups
from dbprep.statistics.moments import too_large
from dbprep.statistics.scan import Scan, floats
from dbprep.types import DOUBLE

# Rows copied and multiplied at a time, so that the copy is still in the cache for the product.
_BLOCK_VALUES = 2**18


class Scatter(NamedTuple):
    """Of the rows that hold no infinity. A constant column has exact zeros in the matrix."""

    size: int
    shift: Floats
    offset: Floats  # the mean less the shift: held apart, merges do not round at the mean's magnitude
    matrix: Floats  # the sum over rows of (row - mean)(row - mean)ᵀ

    @property
    def mean(self) -> Floats:
        return self.shift + self.offset

    def merged(self, other: "Scatter") -> "Scatter":
        if not (self.size and other.size):
            return self if self.size else other
        size, gap = self.size + other.size, (other.shift - self.shift) + (other.offset - self.offset)
        between = np.outer(gap, gap * (self.size * other.size / size))
        offset = self.offset + gap * (other.size / size)
        return Scatter(size, self.shift, offset, self.matrix + other.matrix + between)


@dataclass(frozen=True)
class _Scattering:
    """A batch holds the columns, and then the position of each row's group if there are groups."""

    names: Sequence[str]

    @cached_property
    def _buffer(self) -> Floats:
        # The last row stays ones, so that the one product also gives the sums.
        return np.ones((len(self.names) + 1, max(2048, _BLOCK_VALUES // len(self.names) // 8 * 8)))

    def partial(self, batch: pa.RecordBatch) -> dict[int, Scatter]:
        columns = [floats(array) for array in batch.columns]
        if len(columns) == len(self.names):
            return {0: self._of(columns)}
        order = np.argsort(group := columns.pop(), kind="stable")
        groups, starts = np.unique(group[order], return_index=True)
        members = zip(groups, np.split(order, starts[1:]), strict=True)
        return {int(group): self._of([column[rows] for column in columns]) for group, rows in members}

    def merge(self, left: dict[int, Scatter], right: dict[int, Scatter]) -> dict[int, Scatter]:
        return left | {
            group: left[group].merged(each) if group in left else each for group, each in right.items()
        }

    def _of(self, columns: Sequence[Floats]) -> Scatter:
        found = self._products(columns)
        if np.isfinite(found.matrix).all():
            return found
        for name, column in zip(self.names, columns, strict=True):
            if np.isnan(column).any():
                raise DataError("it has missing values", "Put an Impute step before this one.", column=name)
        finite = np.isfinite(columns).all(axis=0)
        return self._products([column[finite] for column in columns])

    def _products(self, columns: Sequence[Floats]) -> Scatter:
        size, width = len(columns[0]), len(columns)
        if not size:
            return _empty(width)
        # Shifting by a typical value keeps the digits of 1e9 + noise; by an actual one, constants exact.
        heads = np.sort([column[:15] for column in columns])
        shift = heads[:, heads.shape[1] // 2]
        products = np.zeros((width + 1, width + 1))
        for start in range(0, size, self._buffer.shape[1]):
            block = self._buffer[:, : size - start]
            for column, by, row in zip(columns, shift, block, strict=False):
                np.subtract(column[start : start + len(row)], by, out=row)
            products += block @ block.T
        sums = products[-1, :-1]
        return Scatter(size, shift, sums / size, products[:-1, :-1] - np.outer(sums, sums / size))


def scatter(scan: Scan, columns: Sequence[Column], groups: Groups | None) -> list[Scatter]:
    """One per group, or one for all rows. Missing values are an error."""
    read = [views.double(column) for column in columns]
    count = len(groups.keys) if groups else 1
    if groups:
        read += look_up(
            groups.by, groups.keys, [Values("group", DOUBLE, list(map(float, range(count))), -1.0)]
        )
    with np.errstate(all="ignore"):
        found = scan.fold(read, _Scattering([column.name for column in columns]))
    for each in found.values():
        for at in np.flatnonzero(~np.isfinite(each.matrix.diagonal())):
            raise too_large(columns[int(at)])
    return [found.get(group) or _empty(len(columns)) for group in range(count)]


def _empty(width: int) -> Scatter:
    return Scatter(0, np.zeros(width), np.zeros(width), np.zeros((width, width)))
