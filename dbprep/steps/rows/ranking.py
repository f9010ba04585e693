"""Putting rows in one order, whatever order they came in."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from dbprep.sql import draws
from dbprep.sql.columns import INPUT_ROW, Column, formula
from dbprep.sql.lookups import constant
from dbprep.sql.rows import Rows
from dbprep.sql.windows import Frame, Window, sort_key
from dbprep.step import Inputs
from dbprep.table import Table
from dbprep.types import BIGINT, BOOLEAN


def drawn_from(table: Table) -> Rows:
    """The table's rows, for a step that draws them. Later draws must still know a copy for its row."""
    return replace(table.rows, identity=table.row_identity)


def shared_key_breakers(table: Table) -> list[Column]:
    """Rows with the same key draw alike, so something else must order them."""
    return [draws.fingerprint(table.content), *map(sort_key, table.labels)] if table.keys else []


def tie_breakers(table: Table, known: Sequence[Column], *, trusts_key: bool) -> list[Column]:
    """The key, then all other values. Only identical rows are left to the order that they came in."""
    if trusts_key and table.keys:  # a wide sort is slow
        values = [*map(sort_key, table.keys), *shared_key_breakers(table)]
    else:
        columns = dict.fromkeys([*table.keys, *table.content, *table.labels])
        values = [sort_key(column) for column in columns if column not in known]
    if table.in_batch:  # a batch corrects its history
        values.insert(0, formula("rows.is_not_true", table.in_batch, type=BOOLEAN))
    return [*values, INPUT_ROW, *table.rows.copies]


@dataclass(frozen=True)
class Ranking:
    """The rows of each stratum in a random order."""

    window: Window

    @classmethod
    def by(cls, inputs: Inputs, strata: Sequence[Column], draw: Column) -> "Ranking":
        order = [draw, *shared_key_breakers(inputs.table)]
        return cls(Window(inputs.table.rows, list(map(sort_key, strata)), order))

    @cached_property
    def place(self) -> Column:
        return self.window.place()

    @cached_property
    def size(self) -> Column:
        return self.window.size()

    @cached_property
    def before(self) -> Column:
        """The rows of all earlier strata."""
        if not self.window.by:
            return constant("before", 0, BIGINT)
        return formula("columns.from_zero", self._across.call("rank", name="before"), type=BIGINT)

    @cached_property
    def total(self) -> Column:
        return (
            self._across.call("count", name="total", frame=Frame(None, None)) if self.window.by else self.size
        )

    @property
    def _across(self) -> Window:
        return Window(self.window.rows, order=self.window.by)
