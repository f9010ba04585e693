"""Sums per stretch of a numeric column, from Arrow batches."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from dbprep.arrays import floats
from dbprep.methods import Array, Floats
from dbprep.methods.power import Grid, logs
from dbprep.sql import views
from dbprep.sql.columns import Column
from dbprep.statistics.scan import Scan, chunks
from dbprep.statistics.target import NO_LABELS, Labels

_COLUMNS_PER_QUERY = 64
_MOST_COMPARISONS = 200  # with more cuts, a binary search is cheaper than a comparison with each

Summary = Callable[[Floats, Array | None], Floats]


@dataclass(frozen=True)
class _Summing:
    summaries: Sequence[Summary]
    labels: Labels

    def partial(self, batch: pa.RecordBatch) -> list[Floats]:
        columns = list(map(floats, batch.columns))
        label = self.labels.typed(columns.pop()) if self.labels.column else None
        return [summary(values, label) for summary, values in zip(self.summaries, columns, strict=True)]

    def merge(self, left: list[Floats], right: list[Floats]) -> list[Floats]:
        return list(map(np.add, left, right))


def bin_totals(
    scan: Scan, columns: Sequence[Column], cuts: Sequence[list[float]], labels: Labels
) -> list[Floats]:
    def totals(edges: list[float], values: Floats, label: Array | None) -> Floats:
        # Two more bins take the infinities, and the last one NaN.
        if len(edges) > _MOST_COMPARISONS:
            bins: Array = np.searchsorted(edges, values)
        elif label is None:
            found = np.diff([0, *(np.count_nonzero(values <= edge) for edge in edges), len(values)])
            return np.delete(found, [0, -2])[:, None].astype(float)
        else:
            bins = np.full(len(values), len(edges), dtype=np.uint8)
            for edge in edges:
                bins -= (values <= edge).view(np.uint8)
        return np.delete(labels.outcome.add_up(bins, label, len(edges) + 1), [0, -2], axis=0)

    largest = float(np.finfo(float).max)
    return _sums(scan, columns, [partial(totals, [-np.inf, *each, largest, np.inf]) for each in cuts], labels)


def log_sums(scan: Scan, columns: Sequence[Column], grids: Sequence[Grid], signed: bool) -> list[Floats]:
    def sums(grid: Grid, values: Floats, _: Array | None) -> Floats:
        return grid.sums(logs(values[np.isfinite(values)], signed=signed))

    return _sums(scan, columns, [partial(sums, grid) for grid in grids], NO_LABELS)


def _sums(
    scan: Scan, columns: Sequence[Column], summaries: Sequence[Summary], labels: Labels
) -> list[Floats]:
    found = []
    for some, theirs in zip(
        chunks(columns, _COLUMNS_PER_QUERY), chunks(summaries, _COLUMNS_PER_QUERY), strict=True
    ):
        found += scan.fold([*map(views.double, some), *labels.doubles], _Summing(theirs, labels))
    return found
