"""Means and scatter matrices, from Arrow batches."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dbprep.arrays import centred_blocks, floats
from dbprep.errors import DataError
from dbprep.methods import Floats, Ints
from dbprep.sql import views
from dbprep.sql.columns import Column
from dbprep.statistics.moments import too_large
from dbprep.statistics.scan import Scan
from dbprep.statistics.target import Labels

_WIDE = 100  # columns, beyond which multiplying takes longer than reading


class Scatter(NamedTuple):
    """Of the rows that hold no infinity. A constant column has exact zeros in the matrix."""

    size: int
    shift: Floats
    offset: Floats  # the mean less the shift: held apart, merges do not round at the mean's magnitude
    matrix: Floats  # the sum over rows of (row - mean)(row - mean)ᵀ
    class_sizes: Floats
    class_sums: Floats  # per class, of (row - mean)

    @property
    def mean(self) -> Floats:
        return self.shift + self.offset

    def merged(self, other: "Scatter") -> "Scatter":
        if not (self.size and other.size):
            return self if self.size else other
        size, gap = self.size + other.size, (other.shift - self.shift) + (other.offset - self.offset)
        matrix = np.outer(gap, gap * (self.size * other.size / size))
        matrix += self.matrix
        matrix += other.matrix
        moves = (other.class_sizes * self.size - self.class_sizes * other.size) / size
        return Scatter(
            size,
            self.shift,
            self.offset + gap * (other.size / size),
            matrix,
            self.class_sizes + other.class_sizes,
            self.class_sums + other.class_sums + np.outer(moves, gap),
        )


@dataclass(frozen=True)
class _Scattering:
    """A batch holds the columns, and then each row's label if there are classes."""

    names: Sequence[str]
    classes: int

    def partial(self, batch: pa.RecordBatch) -> Scatter:
        columns = [floats(array) for array in batch.columns]
        if self.classes and not (known := columns[-1] < self.classes).all():
            columns = [column[known] for column in columns]
        found = self._products(columns)
        if np.isfinite(found.matrix).all():
            return found
        for name, column in zip(self.names, columns, strict=False):
            if np.isnan(column).any():
                raise has_missing(name)
        finite = np.isfinite(columns).all(axis=0)
        return self._products([column[finite] for column in columns])

    def merge(self, left: Scatter, right: Scatter) -> Scatter:
        return left.merged(right)

    def _products(self, columns: Sequence[Floats]) -> Scatter:
        size, width = len(columns[0]), len(self.names)
        products, per_class = np.zeros((width + 1, width + 1)), np.zeros((self.classes, width + 1))
        # Shifting by a typical value keeps the digits of 1e9 + noise; by an actual one, constants exact.
        heads = np.sort([column[:15] for column in columns[:width]])
        shift = heads[:, heads.shape[1] // 2] if size else np.zeros(width)
        for rows, block in centred_blocks(columns[:width], shift):
            products += block @ block.T  # whose ones also give the sums
            if self.classes:
                per_class += self._per_class(block, columns[-1][rows].astype(np.int64))
        sums, class_sizes = products[-1, :-1], per_class[:, -1]
        offset = sums / max(size, 1)
        class_sums = per_class[:, :-1] - np.outer(class_sizes, offset)
        return Scatter(
            size, shift, offset, products[:-1, :-1] - np.outer(sums, offset), class_sizes, class_sums
        )

    def _per_class(self, block: Floats, labels: Ints) -> Floats:
        if self.classes > 64:
            return np.column_stack([np.bincount(labels, row, self.classes) for row in block])
        sums: Floats = (labels == np.arange(self.classes)[:, None]).astype(float) @ block.T
        return sums


def scatter(scan: Scan, columns: Sequence[Column], labels: Labels) -> Scatter:
    """With classes, of the rows that have one. Missing values are an error."""
    statistic = _Scattering([column.name for column in columns], labels.outcome.classes)
    with np.errstate(all="ignore"):
        found = scan.fold(
            [*map(views.double, columns), *labels.doubles],
            statistic,
            scan.engine.threads() if len(columns) > _WIDE else 0,
        )
    for at in np.flatnonzero(~np.isfinite(found.matrix.diagonal())):
        raise too_large(columns[int(at)])
    if not found.size:
        raise only_infinite_rows()
    return found


def has_missing(column: str) -> DataError:
    return DataError(
        "it has missing values", "Put an Impute or DropMissing step before this one.", column=column
    )


def only_infinite_rows() -> DataError:
    return DataError("every row holds an infinite value", "Leave out the columns that do.")
