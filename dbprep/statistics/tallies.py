"""The target's totals for every value of a column, per fold."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dbprep.arrays import floats
from dbprep.errors import LimitError
from dbprep.methods import Floats
from dbprep.methods.totals import Outcome
from dbprep.sql import views
from dbprep.sql.columns import Column
from dbprep.sql.lookups import constant
from dbprep.statistics.scan import Scan, chunks
from dbprep.statistics.target import Labels
from dbprep.types import INTEGER, VARCHAR, SqlType, Value

_COLUMNS_PER_QUERY = 30
_TOTALS_PER_VALUE = 20  # with more classes than this, the limit on values falls


class Folds(NamedTuple):
    column: Column  # each row's fold
    number: int


class Tally(NamedTuple):
    values: list[Value | None]  # sorted, with None last if any value is missing
    per_fold: Floats  # by fold, then value

    @property
    def totals(self) -> Floats:
        totals: Floats = self.per_fold.sum(axis=0)
        return totals

    def without(self, value: Value | None) -> "Tally":
        if value not in self.values:
            return self
        at = self.values.index(value)
        return Tally(self.values[:at] + self.values[at + 1 :], np.delete(self.per_fold, at, axis=1))


def tallies(
    scan: Scan, columns: Sequence[Column], labels: Labels, folds: Folds | None, limit: int
) -> list[Tally]:
    outcome, found = labels.outcome, []
    limit = limit * _TOTALS_PER_VALUE // max(outcome.width, _TOTALS_PER_VALUE)
    folds = folds or Folds(constant("fold", 0, INTEGER), 1)
    for chunk in chunks(columns, _COLUMNS_PER_QUERY):
        categories = [views.category(column) for column in chunk]
        parts: list[list[pa.RecordBatch]] = [[] for _ in chunk]
        with scan.stream(
            "statistics/counts.tallies",
            categories,
            [folds.column] if folds.number > 1 else [],
            [labels.column] if labels.column else [],
            types=[category.type for category in categories],
            outcome=outcome,
        ) as batches:
            for batch in batches:
                owners = floats(batch.column(0))
                changes = np.flatnonzero(np.diff(owners, prepend=-1, append=-1)).tolist()
                for start, stop in pairwise(changes):
                    parts[at := int(owners[start])].append(batch.slice(start, stop - start))
                    if sum(map(len, parts[at])) > (limit + 1) * folds.number * outcome.width:
                        raise too_many_values(chunk[at], limit)
        for column, category, each in zip(chunk, categories, parts, strict=True):
            found.append(_tally(pa.concat_batches(each), category.type, outcome, folds.number, column, limit))
    return found


def _tally(
    rows: pa.RecordBatch, type: SqlType, outcome: Outcome, folds: int, column: Column, limit: int
) -> Tally:
    from pyarrow.compute import sort_indices

    coded = rows.column(1).dictionary_encode(null_encoding="encode")
    if len(coded.dictionary) - coded.dictionary.null_count > limit:
        raise too_many_values(column, limit)
    if type == VARCHAR:
        indices = sort_indices(coded.dictionary)
        order, values = (
            np.frombuffer(indices.buffers()[1], np.int64, len(indices)),
            coded.dictionary.take(indices).to_pylist(),
        )
    else:
        values = [type.parse(text) for text in coded.dictionary.to_pylist()]
        order = np.array(sorted(range(len(values)), key=lambda at: type.sort_key(values[at])))
        values = [values[at] for at in order.tolist()]
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order))
    value = ranks[np.frombuffer(coded.indices.buffers()[1], np.int32, len(rows))]
    cell, *amounts = map(floats, rows.columns[2:])
    fold, label = np.divmod(cell.astype(np.int64), outcome.width)
    per_fold = np.zeros((folds, len(values), outcome.width))
    for offset, amount in enumerate(amounts):
        per_fold[fold, value, label + offset] = amount
    return Tally(values, per_fold)


def too_many_values(column: Column, limit: int) -> LimitError:
    remedy = "If it is an id, make it the pipeline's key or carry. Or raise the pipeline's max_values."
    return LimitError(f"it has more than {limit:,} different values", remedy, column=column.name)
