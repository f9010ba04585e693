"""What features say of the target and of each other. A pair is measured only once it is asked for."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import Literal

import numpy as np

from dbprep.errors import LimitError
from dbprep.methods import Array, Floats
from dbprep.methods.association import Association
from dbprep.methods.contingency import Crosstab, Missing
from dbprep.schema import Kind
from dbprep.selection import correlation
from dbprep.selection.candidates import Candidates
from dbprep.sql import views
from dbprep.statistics.scan import chunks
from dbprep.statistics.shelf import Shelf

Pair = tuple[int, int]

_CELLS_AT_ONCE, _MOST_CELLS = 2**22, 25_000_000
_ROWS_PER_BLOCK, _CODES_PER_BLOCK = 2**17, 2**25


class Redundancy(ExitStack):
    """For classes by an entropy `measure` of the bins, and for a numeric target by correlation."""

    def __init__(
        self,
        candidates: Candidates,
        measure: Literal["info_gain", "symmetrical_uncertainty"],
        missing: Missing,
    ) -> None:
        super().__init__()
        self._candidates, self._measure, self._missing = candidates, measure, missing
        self._columns, self._data = candidates.columns, candidates.task.data
        self._binned = self._columns if candidates.task.classes else candidates.categorical
        if candidates.task.classes:
            self.relevance = np.array(
                [self._of_table(Crosstab(each.totals)) for each in candidates.bins(self._columns)]
            )
        else:
            found = correlation.with_target(candidates)
            self._rows = found.rows
            self.relevance = correlation.discounted(found, found.rows, self._data.rows)
        self._known: dict[int, Floats] = defaultdict(lambda: np.full(len(self._columns), np.nan))

    def between(self, some: Array, others: Array, wanted: Array | bool = True) -> Floats:
        """A line for each of some features. Pairs that are not wanted, and a feature with itself, give 0."""
        wanted = wanted & (some[:, None] != others)
        line, place = np.nonzero(wanted & np.isnan(self._looked_up(some, others)))
        if len(line):
            pairs = sorted(set(map(tuple, np.sort([some[line], others[place]], axis=0).T.tolist())))
            for (one, other), value in self._measured(pairs):
                self._known[one][other] = self._known[other][one] = value
        return np.where(wanted, self._looked_up(some, others), 0.0)

    def _looked_up(self, some: Array, others: Array) -> Floats:
        return np.reshape([self._known[at][others] for at in some.tolist()], (len(some), len(others)))

    def _of_table(self, table: Crosstab) -> Floats:
        values: Floats = getattr(table.treating(self._missing), self._measure)
        return values

    def _measured(self, pairs: Sequence[Pair]) -> Iterator[tuple[Pair, float]]:
        if self._candidates.task.classes:
            for some, table in self._tables(pairs):
                yield from zip(some, self._of_table(table).tolist(), strict=True)
            return
        for some, found in self._associations(pairs):
            yield from zip(
                some, correlation.discounted(found, *self._rows[np.transpose(some)]).tolist(), strict=True
            )

    def _associations(self, pairs: Sequence[Pair]) -> Iterator[tuple[Sequence[Pair], Association]]:
        is_category = [column.kind is Kind.CATEGORICAL for column in self._columns]
        for some, table in self._tables([(a, b) for a, b in pairs if is_category[a] and is_category[b]]):
            yield some, Association.of_table(table)
        by_category = defaultdict(list)
        for a, b in pairs:
            if is_category[a] != is_category[b]:
                by_category[a if is_category[a] else b].append(b if is_category[a] else a)
        for category, numbers in by_category.items():
            lines = correlation.standardized(self._data, [self._columns[at] for at in numbers])
            yield [(category, at) for at in numbers], self._data.explained(self._columns[category], lines)
        if plain := [(a, b) for a, b in pairs if not (is_category[a] or is_category[b])]:
            at = tuple((np.cumsum(np.logical_not(is_category)) - 1)[np.transpose(plain)])
            trace, rows, (p, q) = self._among_numbers
            yield plain, Association(trace[at], rows[at], (p[at], q[at]))

    @cached_property
    def _among_numbers(self) -> Association:
        """One pass gives all pairs for the price of a few."""
        return correlation.among_numbers(self._data, self._candidates.numbers)

    def _tables(self, pairs: Sequence[Pair]) -> Iterator[tuple[Sequence[Pair], Crosstab]]:
        """Those of one shape together."""
        by_shape = defaultdict(list)
        for pair in pairs:
            by_shape[self._sizes[pair[0]], self._sizes[pair[1]]].append(pair)
        lines = {at: line for line, at in enumerate(self._sizes)}
        for (height, width), alike in by_shape.items():
            if (cells := height * width) > _MOST_CELLS:
                one, other = (self._columns[at].name for at in alike[0])
                problem = f"its values and those of {other!r} make more than {_MOST_CELLS:,} pairs"
                raise LimitError(problem, "Use GroupValues or SelectBest first.", column=one)
            for some in chunks(alike, max(1, _CELLS_AT_ONCE // cells)):
                counts, type = np.zeros((len(some), cells)), np.min_scalar_type(cells)
                for block in self._codes:
                    for table, (a, b) in zip(counts, some, strict=True):
                        table += np.bincount(
                            block[lines[a]] * type.type(width) + block[lines[b]], minlength=cells
                        )
                yield some, Crosstab(counts.reshape(-1, height, width))

    @cached_property
    def _sizes(self) -> dict[int, int]:
        """How many codes each binned feature has."""
        bins = dict(zip(self._binned, self._candidates.bins(self._binned), strict=True))
        return {at: len(bins[column].totals) for at, column in enumerate(self._columns) if column in bins}

    @cached_property
    def _codes(self) -> Shelf:
        shelf, type = self.enter_context(Shelf()), np.min_scalar_type(max(self._sizes.values()))
        pairs = zip(self._candidates.bins(self._binned), self._binned, strict=True)
        pending: list[Array] = []
        for block in self._data.blocks([views.double(bins.code(column)) for bins, column in pairs]):
            pending.append(block.astype(type))
            if (
                len(pending) * block.shape[1] >= _ROWS_PER_BLOCK
                or len(pending) * block.size >= _CODES_PER_BLOCK
            ):
                shelf.append(np.hstack(pending))
                pending = []
        if pending:
            shelf.append(np.hstack(pending))
        return shelf
