"""Features as a few classes of values: a number's MDL bins, or the categories."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dbprep.learners.features import known_quantity
from dbprep.methods import Floats
from dbprep.methods.mdl import mdl_places
from dbprep.methods.ordered import Ordered
from dbprep.schema import Kind
from dbprep.sql.columns import Column, formula
from dbprep.sql.lookups import Values, constant, look_up_one
from dbprep.sql.search import cuts_below
from dbprep.statistics import Data, Labels
from dbprep.types import INTEGER, Value


class Bins(NamedTuple):
    totals: Floats  # the target's, in each bin and then among the missing values
    cuts: Sequence[float] = ()
    categories: Sequence[Value | None] | None = None

    def code(self, column: Column) -> Column:
        """A row's place among the totals."""
        missing = len(self.totals) - 1
        if self.categories is not None:
            return look_up_one(column, self.categories, Values(column.name, INTEGER, range(missing), missing))
        return formula("columns.otherwise", self.value(column), type=INTEGER, value=missing, of=INTEGER)

    def value(self, column: Column) -> Column:
        """A row's category or bin, with NULL for a missing one."""
        if self.categories is not None:
            return column
        if self.cuts:
            return cuts_below(known_quantity(column), self.cuts)
        return formula(
            "columns.where_present", known_quantity(column), constant("bin", 0, INTEGER), type=INTEGER
        )


def find_bins(data: Data, columns: Sequence[Column], labels: Labels) -> dict[Column, Bins]:
    categorical = [column for column in columns if column.kind is Kind.CATEGORICAL]
    numbers = [column for column in columns if column.kind is not Kind.CATEGORICAL]
    found = dict(
        zip(numbers, data.in_order(list(map(known_quantity, numbers)), _by_mdl, labels), strict=True)
    )
    for column, tally in zip(categorical, data.tallies(categorical, labels), strict=True):
        values = tally.without(None).values
        totals = np.pad(tally.totals, [(0, len(values) + 1 - len(tally.values)), (0, 0)])
        found[column] = Bins(totals, categories=values)
    return found


def _by_mdl(_: Column, rows: Ordered) -> Bins:
    places = mdl_places(rows, by_distinct=True, most_bins=None) if len(rows) else np.zeros(0, int)
    return Bins(np.vstack([rows.totals(places), rows.missing]), rows.cuts(places))
