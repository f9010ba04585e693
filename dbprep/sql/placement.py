"""Gives each column of a graph its layer of the query.

Layers count up from the final SELECT (0) towards the source. An expression used once is written where
it is used. One used more often gets a place in the layer before its first use, and is passed down from there.
Changes of the rows cut the layers into stretches, and each column goes into the last stretch that it can.
"""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Sequence
from itertools import groupby

from dbprep.sql.columns import Change, Column, Derivation, Formula, Input, Lookup, lineage
from dbprep.sql.rows import how

# The changes that come after a column, and then the windows that do within its stretch.
Phase = tuple[int, int]


def phases(
    columns: Sequence[Column], changes: Sequence[Column], held: Container[Derivation]
) -> dict[Column, Phase]:
    """Of the columns and all that they depend on."""
    to_come = {change: len(changes) - at for at, change in enumerate(changes)}
    found = {column: (to_come.get(column, 0), 0) for column in [*columns, *changes]}
    for column in reversed(lineage(found, held)):
        origin = column.origin
        if origin in held:
            continue
        if isinstance(origin, Formula) and origin.sees is not None:
            found[column] = max(found[column], (sum(each not in origin.sees for each in changes), 0))
        stretch, windows = found[column]
        for read in origin.inputs:
            found[read] = max(found.get(read, (0, 0)), (stretch, windows + is_window(column)))
    return found


class Placement:
    """`reads` gives a column's inputs, once for each time that its SQL holds them.

    If the final layer `has_clauses` of its own, it cannot take a condition.
    """

    def __init__(
        self,
        uses: Counter[Column],
        changes: Sequence[Column],
        held: Container[Derivation],
        reads: Callable[[Column], Iterable[Column]],
        *,
        has_clauses: bool,
    ) -> None:
        self.home: dict[Column, int] = {}  # the layer that computes a column, or first can read it
        self.last_read = dict.fromkeys(uses, 0)
        self.stored: set[Column] = set()
        self._uses, self._held, self._reads, self._has_clauses = uses, held, reads, has_clauses
        self._first_read = self.last_read | dict.fromkeys(changes, 0)
        self._in_subquery: set[Column] = set()  # where the other joins of the same layer are out of sight
        self._floor = 0  # the last layer of the stretch being placed

        phase = phases(list(uses), changes, held)

        def turn(column: Column) -> tuple[Phase, bool, bool]:
            return phase[column], column not in changes, is_window(column) and column.origin not in held

        for (_, _, are_windows), group in groupby(sorted(phase, key=lambda c: (turn(c), -c.serial)), turn):
            # A column that is not read by now is an input that its macro ignored.
            wanted = (column for column in group if column in self._first_read)
            if are_windows:
                self._place_together(list(wanted))
            else:
                for column in wanted:
                    self._place(column)

    @property
    def top(self) -> int:
        return max(self.home.values(), default=0)

    def _place(self, column: Column) -> None:
        origin, home = column.origin, max(self._first_read[column], self._floor)
        if isinstance(origin, Input) or origin in self._held:
            self.home[column] = home
            return
        reads = list(self._reads(column))
        if isinstance(origin, Change):
            home = self._floor = self._layer_for(column)
            if origin.how != "keep":
                self.stored.add(column)
                self.last_read[column] = 0  # for sorting by, and for joins on the row
        elif isinstance(origin, Formula):
            if self._uses[column] > 1 and origin.inputs:
                self.stored.add(column)
                home += 1
            elif column in self._in_subquery:
                self._in_subquery.update(reads)
        elif isinstance(origin, Lookup) and origin.per_item:
            self._in_subquery.update(reads)
        elif column in self._in_subquery:
            home += 1
        self._settle(column, home, reads)

    def _place_together(self, windows: Sequence[Column]) -> None:
        """Windows share a sort only within one layer."""
        home = max([self._floor, *(self._first_read[column] for column in windows)]) + 1
        self.stored.update(windows)
        for column in windows:
            self._settle(column, home, self._reads(column))

    def _layer_for(self, change: Column) -> int:
        """A condition joins the first layer of the next stretch, unless a join there would run before it."""
        top = self.top
        is_taken = any(
            home == top and isinstance(column.origin, Change | Lookup) and column.origin not in self._held
            for column, home in self.home.items()
        )
        return top + (is_taken or how(change) != "keep" or (self._has_clauses and not top))

    def _settle(self, column: Column, home: int, reads: Iterable[Column]) -> None:
        self.home[column] = home
        for read in reads:
            self._uses[read] += 1 + (isinstance(column.origin, Formula) and column.origin.is_sealed)
            self._first_read[read] = max(self._first_read.get(read, home), home)
            self.last_read[read] = min(self.last_read.get(read, home), home)


def is_window(column: Column) -> bool:
    return isinstance(column.origin, Formula) and column.origin.reorders
