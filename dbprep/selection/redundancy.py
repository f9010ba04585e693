"""What features say of the target and of each other. A pair is measured only once it is asked for."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Literal

import numpy as np

from dbprep.methods import Array, Floats, Ints
from dbprep.methods.association import Association
from dbprep.methods.contingency import Crosstab, Missing, Summary
from dbprep.schema import Kind
from dbprep.selection import correlation
from dbprep.selection.candidates import Candidates
from dbprep.selection.pair_tables import MOST_CELLS, PairTables

Measure = Literal["info_gain", "symmetrical_uncertainty"]

_NUMBERS_AT_ONCE = 400  # one pass correlates so many with all others for the price of one


class Redundancy(ExitStack):
    """For classes by an entropy `measure` of the bins, and for a numeric target by correlation."""

    def __init__(self, candidates: Candidates, measure: Measure, missing: Missing) -> None:
        super().__init__()
        if missing == "separate":
            candidates.need_classes('missing="separate"', "Leave it out.")
        self._measure, self._missing, self._of_classes = measure, missing, bool(candidates.task.classes)
        self._columns, self._data = columns, data = candidates.columns, candidates.task.data
        self._is_binned = np.array([self._of_classes or each.kind is Kind.CATEGORICAL for each in columns])
        binned = columns if self._of_classes else candidates.categorical
        self._tables = self.enter_context(PairTables(data, binned, bins := candidates.bins(binned)))
        if self._of_classes:
            tables = (Crosstab(each.totals).treating(missing) for each in bins)
            self.relevance = np.array([getattr(table, measure) for table in tables])
        else:
            found = correlation.with_target(candidates)
            self.relevance, self._rows = correlation.discounted(found, found.rows, data.rows), found.rows
        self._values = np.zeros((len(columns), len(columns)))
        self._is_known = np.eye(len(columns), dtype=bool)

    def between(self, some: Ints, others: Ints, wanted: Array | bool = True) -> Floats:
        """A line for each of some features. One with itself gives 0, as may a pair that is not wanted."""
        line, place = np.nonzero(wanted & ~self._is_known[np.ix_(some, others)])
        if len(line):
            keys = [len(self._columns), 1] @ np.sort([some[line], others[place]], axis=0)
            for (a, b), values in self._measured(
                np.column_stack(np.divmod(np.unique(keys), len(self._columns)))
            ):
                self._values[a, b] = self._values[b, a] = values * (a != b)
                self._is_known[a, b] = self._is_known[b, a] = True
        return self._values[np.ix_(some, others)]

    def _measured(self, pairs: Ints) -> Iterator[tuple[Ints, Floats]]:
        """The two sides of some pairs at a time, and their values."""
        binned = self._is_binned[pairs].sum(axis=1)
        for sides, table in self._counted(pairs[binned == 2]):
            if self._of_classes:
                yield sides, getattr(table, self._measure)
            else:
                yield self._discounted(sides, Association.of_counts(table))
        if not self._of_classes:
            yield from self._explained(pairs[binned == 1])
            yield from self._correlated(pairs[binned == 0])

    def _counted(self, pairs: Ints) -> Iterator[tuple[Ints, Summary]]:
        places = (self._is_binned.cumsum() - 1)[pairs]
        is_large = self._tables.sizes[places].prod(axis=1) > MOST_CELLS
        for pair, place in zip(pairs[is_large], places[is_large], strict=True):
            yield pair[:, None], self._tables.joint(place, known_only=self._missing != "separate")
        for some, table in self._tables.tables(places[~is_large]):
            yield (
                pairs[~is_large][some].T,
                table.treating(self._missing) if self._of_classes else table.known(),
            )

    def _explained(self, pairs: Ints) -> Iterator[tuple[Ints, Floats]]:
        categories, numbers = pairs[self._is_binned[pairs]], pairs[~self._is_binned[pairs]]
        for category in np.unique(categories):
            sides = np.array([categories, numbers])[:, categories == category]
            lines = correlation.standardized(self._data, [self._columns[at] for at in sides[1]])
            yield self._discounted(sides, self._data.explained(self._columns[category], lines))

    def _correlated(self, pairs: Ints) -> Iterator[tuple[Ints, Floats]]:
        numbers = np.flatnonzero(~self._is_binned)
        while len(pairs):
            # Those in most pairs, and then those that a search is likely to ask for next.
            asked = np.bincount(pairs.ravel(), minlength=len(self._columns))
            order = numbers[np.lexsort((self.relevance[numbers], asked[numbers]))]
            hubs = order[-_NUMBERS_AT_ONCE:]
            found = correlation.of_numbers(
                self._data, [self._columns[at] for at in order], len(order) - len(hubs)
            )
            yield self._discounted(np.array(np.meshgrid(order, hubs, indexing="ij")), found)
            pairs = pairs[~np.isin(pairs, hubs).any(axis=1)]

    def _discounted(self, sides: Ints, found: Association) -> tuple[Ints, Floats]:
        return sides, correlation.discounted(found, *self._rows[sides])
