"""Sums within each class, for rows that all have one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dbprep.arrays import floats
from dbprep.errors import DataError
from dbprep.methods import Floats
from dbprep.sql import views
from dbprep.sql.columns import Column, Entries
from dbprep.statistics.moments import too_large
from dbprep.statistics.scan import Scan, chunks
from dbprep.statistics.target import Labels

_COLUMNS_PER_QUERY = 200


class ClassMoments(NamedTuple):
    """Of a column's finite values, with an entry per class."""

    sizes: Floats
    shift: float
    offsets: Floats  # the means less the shift
    squares: Floats  # about the means


def class_moments(scan: Scan, columns: Sequence[Column], labels: Labels) -> tuple[Floats, list[ClassMoments]]:
    """Also the rows of each class. Variances are good to about 1e-12 of the one over all classes."""
    assert labels.column
    rows, found = np.zeros(labels.outcome.classes), []
    for chunk in list(chunks(columns, _COLUMNS_PER_QUERY)) or [[]]:
        doubles = list(map(views.double, chunk))
        heads = (
            scan.peek("statistics/rows.first", list(map(views.finite, doubles)), rows=255) if chunk else []
        )
        shifts = [float(np.median(known)) if len(known := each[~np.isnan(each)]) else 0.0 for each in heads]
        rows, first = _sums(scan, doubles, shifts, labels)
        # Guards and a better shift cost time, so only the columns that need them are summed again.
        for _ in range(2):
            if again := [at for at, each in enumerate(first) if not _is_sound(each)]:
                means = [
                    first[at].shift + np.nan_to_num(_offset(first[at]), posinf=0, neginf=0) for at in again
                ]
                _, second = _sums(
                    scan, [views.finite(doubles[at]) for at in again], list(map(float, means)), labels
                )
                for at, each in zip(again, second, strict=True):
                    first[at] = each
        found += first
    for column, each in zip(columns, found, strict=True):
        if not np.isfinite(each.squares).all():
            raise too_large(column)
    return rows, found


def _sums(
    scan: Scan, columns: Sequence[Column], shifts: Sequence[float], labels: Labels
) -> tuple[Floats, list[ClassMoments]]:
    table = np.zeros((1 + 3 * len(columns), labels.outcome.classes))
    for label, *sums in scan.fetch(
        "statistics/moments.per_class", [*filter(None, [labels.column])], columns, shifts=shifts
    ):
        table[:, label] = [each or 0 for each in sums]
    sizes, totals, squares = table[1::3], table[2::3], table[3::3]
    with np.errstate(all="ignore"):
        offsets = totals / sizes.clip(1)
        squares = (squares - totals * offsets).clip(0)
    return table[0], list(map(ClassMoments, sizes, shifts, offsets, squares))


def _offset(found: ClassMoments) -> float:
    with np.errstate(all="ignore"):
        return float(found.sizes @ found.offsets / max(found.sizes.sum(), 1))


def _is_sound(found: ClassMoments) -> bool:
    with np.errstate(all="ignore"):
        total = found.squares.sum() + found.sizes @ (found.offsets - (offset := _offset(found))) ** 2
        return bool(np.isfinite(total) and offset**2 * found.sizes.sum() <= 256 * total)


def entry_sums(scan: Scan, column: Column, entries: Entries, labels: Labels) -> Floats:
    """Of a sparse column's finite values, with a row per class and a column per key."""
    sums = np.zeros((labels.outcome.classes, len(entries.keys)))
    with scan.stream("statistics/terms.sums", [entries.codes, entries.values], labels.doubles) as batches:
        for batch in batches:
            label, code, total, least = map(floats, batch.columns)
            if (least < 0).any():
                remedy = "Give naive Bayes counts or weights, or reduce the column with SVD first."
                raise DataError("it has negative values", remedy, column=column.name)
            sums[label.astype(int), code.astype(int) - 1] = total
    return sums
