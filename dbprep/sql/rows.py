"""Which rows a query has, and in what order."""

from collections.abc import Container
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from dbprep.schema import Kind
from dbprep.sql.columns import INPUT_ROW, Change, Column, Label, formula
from dbprep.types import BIGINT, BOOLEAN

# Of the rows: any; the usual one, if the engine keeps that where nothing shuffles them; or else by a sort.
Order = Literal["any", "kept", "sorted"]


@dataclass(frozen=True)
class Rows:
    """The source's rows, after some changes."""

    changes: tuple[Column, ...] = ()  # each a `Change`
    # Each is TRUE or raises an error. They wait for the next change, so that windows can share a sort.
    guards: tuple[Column, ...] = ()
    shuffle: tuple[Column, ...] = ()  # to sort by, in place of the source's order
    is_series: bool = False  # whether the source's order is given up, unless it is asked for
    identity: Column | None = None  # of the source's row, fixed before any row was drawn

    def kept(self, condition: Column) -> "Rows":
        return self._then("keep", condition)

    def repeated(self, copies: Column) -> "Rows":
        return self._then("repeat", copies)

    def picked(self, *inputs: Column, prefix: str) -> "Rows":
        """The inputs are those of the macro `query.tickets`."""
        return self._then("pick", *inputs, prefix=prefix)

    def guarded(self, guard: Column) -> "Rows":
        return self if guard in self.guards else replace(self, guards=(*self.guards, guard), is_series=True)

    @cached_property
    def complete(self) -> "Rows":
        """With no guard left waiting."""
        if not self.guards:
            return self
        rows = replace(self, guards=self.guards[:-1]).kept(self.guards[-1])
        rows.changes[-1].label = Label("checked", "refuses rows whose place in time is missing or shared")
        return rows

    def without(self, done: Container[Column]) -> "Rows":
        return replace(self, changes=tuple(change for change in self.changes if change not in done))

    @property
    def order(self) -> Order:
        return "any" if self.is_series and not self.shuffle else "kept"

    @property
    def copies(self) -> list[Column]:
        """The numbers that tell the copies of a row apart."""
        return [change for change in self.changes if how(change) != "keep"]

    @property
    def sort_keys(self) -> list[Column]:
        return list(self.shuffle) + self.copies if self.shuffle else [INPUT_ROW, *self.copies]

    @property
    def columns(self) -> list[Column]:
        """All that a query of these rows may read."""
        return [*self.changes, *self.guards, *self.shuffle]

    def _then(
        self, how: Literal["keep", "repeat", "pick"], first: Column, *others: Column, prefix: str = ""
    ) -> "Rows":
        for guard in self.guards:
            first = formula("rows.only_if", guard, first, name=first.name, type=first.type)
        origin = Change(how, [first, *others], prefix)
        change = Column("copy", BOOLEAN if how == "keep" else BIGINT, Kind.OTHER, origin)
        return replace(self, changes=(*self.changes, change), guards=())


ALL_ROWS = Rows()


def how(column: Column) -> str | None:
    return column.origin.how if isinstance(column.origin, Change) else None
