"""The classes, or quantile bins, whose shares a split keeps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from dbprep.errors import ColumnError
from dbprep.methods.cuts import equal_frequency
from dbprep.parameters import as_tuple
from dbprep.schema import Kind
from dbprep.splitting.plan import Split
from dbprep.sql import views
from dbprep.sql.columns import Column
from dbprep.sql.lookups import Key, Values, look_up
from dbprep.sql.rows import ALL_ROWS
from dbprep.sql.search import cuts_below
from dbprep.sql.windows import Window, sort_key
from dbprep.statistics import Data
from dbprep.table import Table
from dbprep.types import INTEGER

_MOST_BINS = 10
_MOST_NUMERIC_CLASSES, _FEWEST_ROWS_PER_CLASS = 1000, 3


@dataclass(frozen=True)
class Strata:
    plan: Split
    cuts: dict[str, list[float]]  # of the columns that hold amounts
    keys: Sequence[Key] = ()

    @classmethod
    def learn(cls, plan: Split, data: Data, table: Table) -> "Strata":
        columns = table.named(as_tuple(plan.stratify))
        for column in columns:
            if not (column.type.is_number if plan.target_kind == "number" else column.type.is_scalar):
                raise ColumnError(f"it is {column.type}, so it cannot be stratified by", column=column.name)
        strata = cls(plan, {c.name: _cuts(plan, data, c) for c in columns if _holds_amounts(plan, data, c)})
        if not columns:
            return strata
        strata = replace(strata, keys=data.groups(strata._columns(table)).keys)
        if not plan.group:
            return strata
        rarest_first = sorted(
            zip(strata.sizes(data, strata._own(table)), range(len(strata.keys)), strict=True)
        )
        return replace(strata, keys=[strata.keys[at] for _, at in rarest_first])

    def number(self, table: Table) -> Column:
        """Of a row's stratum, from 1. A group is in that of its rarest class."""
        if not (self.plan.group and self.keys):
            return self._own(table)
        groups = Window(ALL_ROWS, list(map(sort_key, table.named(as_tuple(self.plan.group)))))
        return groups.call("min", self._own(table), name="stratum", type=INTEGER)

    def sizes(self, data: Data, number: Column) -> list[int]:
        if not self.keys:
            return [data.rows]
        (counts,) = data.counts([number], len(self.keys))
        return [counts.values.get(at + 1, 0) for at in range(len(self.keys))]

    def _own(self, table: Table) -> Column:
        numbers = Values("stratum", INTEGER, range(1, len(self.keys) + 1), 1)
        return look_up(self._columns(table), self.keys, [numbers])[0]

    def _columns(self, table: Table) -> list[Column]:
        return [
            cuts_below(views.number(column), self.cuts[column.name]) if column.name in self.cuts else column
            for column in table.named(as_tuple(self.plan.stratify))
        ]


def _holds_amounts(plan: Split, data: Data, column: Column) -> bool:
    if plan.target_kind or column.kind is not Kind.NUMERIC:
        return plan.target_kind == "number"
    most = max(2, min(_MOST_NUMERIC_CLASSES, data.rows // _FEWEST_ROWS_PER_CLASS))
    if len(set(data.first(column).tolist())) > most:
        return True
    return len(data.counts([column], most + 1)[0].values) > most


def _cuts(plan: Split, data: Data, column: Column) -> list[float]:
    """So few that each bin can give every part a row."""
    bins = max(1, min(_MOST_BINS, int(data.rows * min(plan.shares))))
    (found,) = data.quantiles([column], [Fraction(at + 1, bins) for at in range(bins)])
    if not found:
        return []
    return equal_frequency(found[:-1], found[-1].value, *data.greatest_below([column], [found[-1].value]))
