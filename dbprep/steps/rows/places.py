"""Rows kept for their place among the others."""

from collections.abc import Iterator, Sequence
from dataclasses import field
from typing import Annotated, Literal

import msgspec

from dbprep.errors import ParameterError
from dbprep.parameters import Names, Probability, as_tuple
from dbprep.selectors import Columns, as_selector
from dbprep.sql.columns import Column, formula
from dbprep.sql.rows import Rows
from dbprep.sql.timeline import order_key, refuse_declared_order
from dbprep.sql.windows import Window, sort_key
from dbprep.step import Inputs, Row, RowStep, Stateless
from dbprep.steps.cross_fitting import FoldCount
from dbprep.steps.rows.ranking import Ranking, drawn_from, tie_breakers
from dbprep.table import Table
from dbprep.types import BOOLEAN

Place = Annotated[int, msgspec.Meta(ge=-(10**15), le=10**15, description="a whole number")]


class Slice(Stateless, RowStep[None]):
    """Keep a stretch of the rows along an order, or one fold.

    Args:
        order_by: The order. Without one, only a random fold can be taken.
        by: Slice each group.
        rows: The first row and the one after the last, as in a Python slice.
        shares: Or the same as shares of the rows, such as (0, 0.8).
        fold: Or this fold, counted from 0.
        folds: How many there are.
        stratify: Keep the shares of these columns' values, or of the target's, in a random fold.
        complement: Keep all the other rows instead.
        seed: Another gives other random folds.
        scoring: Act on all rows, and not just those for training.
    """

    order_by: Names | None = None
    by: Names | None = None
    rows: tuple[Place | None, Place | None] | None = None
    shares: tuple[Probability, Probability] | None = None
    fold: int | None = None
    folds: FoldCount = 5
    stratify: Names | None = None
    complement: bool = False
    seed: int = 0

    summary = "keeps a slice of the rows"
    needs_columns = False

    def validate(self) -> None:
        if sum(each is not None for each in (self.rows, self.shares, self.fold)) != 1:
            raise ParameterError("Slice needs one of rows, shares and fold")
        self.refuse_unless(bool(self.order_by), "order_by", "rows", "shares", "by")
        self.refuse_unless(not self.order_by, "a random fold, without order_by", "stratify", "seed")
        self.refuse_unless(self.fold is not None, "fold", "folds")
        if self.fold is not None and not 0 <= self.fold < self.folds:
            raise ParameterError(f"Slice: fold must be from 0 to {self.folds - 1}; got {self.fold}")
        start, end = self.rows or self.shares or (None, None)
        if end is not None and ((start or 0) < 0) == (end < 0) and (start or 0) >= end:
            raise ParameterError(f"Slice: the range must rise; got {start} and {end}")

    def choose(self, table: Table, grouping: Sequence[str]) -> list[Column]:
        refuse_declared_order(table.named(self.order_names))
        return list(dict.fromkeys(table.named(as_tuple(self.stratify))))

    def changed(self, state: None, inputs: Inputs) -> Rows:
        rows = inputs.table.rows
        if inputs.order:
            window = _ordered(inputs, inputs.by, trusts_key=True)
            macro = "in_rows" if self.rows else "in_shares" if self.shares else "in_block"
            ends = self.rows or self.shares or (self.fold, self.folds)
            condition = formula(f"steps/rows.{macro}", window.place(), window.size(), type=BOOLEAN, ends=ends)
        else:
            ranking = Ranking.by(
                inputs, inputs.columns, inputs.dice(self.seed, "slice", per_copy=True).bits()
            )
            condition = formula(
                "steps/rows.in_fold",
                ranking.place,
                ranking.before,
                type=BOOLEAN,
                fold=self.fold,
                folds=self.folds,
            )
            rows = drawn_from(inputs.table)
        return rows.kept(
            formula("rows.is_not_true", condition, type=BOOLEAN) if self.complement else condition
        )

    def learned(self, state: None, inputs: Inputs) -> Iterator[Row]:
        start, end = self.rows or self.shares or (None, None)
        yield {"start": start, "end": end, "fold": self.fold, "complement": self.complement}


class Deduplicate(Stateless, RowStep[None]):
    """Keep one of each set of rows that are equal in some columns, or by default in all.

    Args:
        order_by: What decides which row stays.
        take: The "first" or the "last" in that order.
        scoring: Act on all rows, and not just those for training.
    """

    columns: "Columns | None" = field(default=None, metadata={"read": as_selector})
    order_by: Names | None = None
    take: Literal["first", "last"] = "first"

    summary = "drops duplicate rows"

    def validate(self) -> None:
        self.refuse_unless(bool(self.order_by), "order_by", "take")

    def choose(self, table: Table, grouping: Sequence[str]) -> list[Column]:
        refuse_declared_order(order := table.named(self.order_names))
        if self.columns is not None:
            return table.match(as_selector(self.columns), self.order_names)
        return [c for c in table.output(with_target=not self.scoring).values() if c not in order]

    def changed(self, state: None, inputs: Inputs) -> Rows:
        window = _ordered(inputs, inputs.columns, trusts_key=False, is_reversed=self.take == "last")
        return inputs.table.rows.kept(formula("steps/rows.is_first", window.place(), type=BOOLEAN))


def _ordered(inputs: Inputs, by: Sequence[Column], *, trusts_key: bool, is_reversed: bool = False) -> Window:
    order = [
        *map(order_key, inputs.order),
        *tie_breakers(inputs.table, [*by, *inputs.order], trusts_key=trusts_key),
    ]
    return Window(inputs.table.rows, list(map(sort_key, by)), order, len(inputs.order) if is_reversed else 0)
