"""Rows chosen, or ordered, at random."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated

import msgspec

from dbprep.errors import ColumnError, ParameterError
from dbprep.parameters import Name, Names, Positive, as_tuple
from dbprep.schema import Kind
from dbprep.sql import views
from dbprep.sql.columns import Check, Column, formula
from dbprep.sql.draws import encoded
from dbprep.sql.lookups import constant
from dbprep.sql.rows import Rows
from dbprep.sql.windows import Frame
from dbprep.step import Inputs, Row, RowStep, Stateless
from dbprep.steps.rows.ranking import Ranking, drawn_from, shared_key_breakers
from dbprep.table import Table
from dbprep.types import BIGINT, BOOLEAN, DOUBLE

Size = Annotated[int, msgspec.Meta(ge=1, le=10**12, description="a whole number from 1 to 10¹²")]
_MOST_SHARE = 1000


class Sample(Stateless, RowStep[None]):
    """Keep a random sample of the rows, of an exact size.

    Args:
        size: So many rows.
        share: Or this share of them.
        replace: Let a row be drawn more than once.
        stratify: Keep the shares of these columns' values, or of the target's.
        weights: A column to which a row's chance in each draw is proportional.
        seed: Another gives another sample.
        scoring: Act on all rows, and not just those for training.
    """

    size: Size | None = None
    share: Positive | None = None
    replace: bool = False
    stratify: Names | None = None
    weights: Name | None = None
    seed: int = 0

    summary = "draws a sample of the rows"
    needs_columns = False

    def validate(self) -> None:
        if (self.size is None) == (self.share is None):
            raise ParameterError(
                "Sample needs either size or share", "Write Sample(size=1000) or Sample(share=0.1)."
            )
        if self.share and self.share > (_MOST_SHARE if self.replace else 1):
            problem = (
                f"Sample: share must be at most 1, or {_MOST_SHARE:,} with replace=True; got {self.share}"
            )
            raise ParameterError(problem, "For a number of rows, pass size=.")

    def choose(self, table: Table, grouping: Sequence[str]) -> list[Column]:
        return list(dict.fromkeys(table.named([*as_tuple(self.stratify), *as_tuple(self.weights)])))

    def changed(self, state: None, inputs: Inputs) -> Rows:
        table, dice = inputs.table, inputs.dice(self.seed, "sample", per_copy=True)
        weight = _weight(*table.named([self.weights])) if self.weights else None
        draw = (
            formula("steps/rows.arrival", dice.share(), weight)
            if weight and not self.replace
            else dice.bits()
        )
        ranking = Ranking.by(inputs, table.named(as_tuple(self.stratify)), draw)
        if self.replace:
            return self._with_replacement(inputs, ranking, weight)
        quota = self._among(ranking, ranking.size)
        if ranking.window.by:
            quota = formula("rows.difference", quota, self._among(ranking), type=BIGINT)
        elif self.size:
            quota = constant("quota", self.size, BIGINT)
        is_kept = formula("rows.at_most", ranking.place, quota, type=BOOLEAN)
        if weight:
            is_kept = formula("rows.all_of", is_kept, formula("rows.is_present", draw), type=BOOLEAN)
        return drawn_from(table).kept(is_kept)

    def learned(self, state: None, inputs: Inputs) -> Iterator[Row]:
        yield {"size": self.size, "share": self.share, "replace": self.replace}

    def _with_replacement(self, inputs: Inputs, ranking: Ranking, weight: Column | None) -> Rows:
        """A stratum's rows lie on a line, each as long as its weight."""
        start, length = formula("columns.from_zero", ranking.place, type=BIGINT), ranking.size
        tickets = self._among(ranking, start), self._among(ranking, ranking.place)
        if weight:
            before, length = (
                ranking.window.call("sum", weight, name=name, type=DOUBLE, frame=Frame(None, end))
                for name, end in [("start", -1), ("length", None)]
            )
            start = formula("steps/rows.start", weight, before)
        prefix = encoded([self.seed, "ticket", inputs.step, ""])
        return drawn_from(inputs.table).picked(*tickets, ranking.before, start, length, prefix=prefix)

    def _among(self, ranking: Ranking, *rows: Column) -> Column:
        """The sample's part among the earlier strata and so many rows of this one. Rounding never adds up."""
        counted = [ranking.before, *rows] if ranking.window.by else rows
        return formula(
            "steps/rows.sampled",
            ranking.total,
            *counted,
            name="quota",
            type=BIGINT,
            size=self.size,
            share=self.share,
        )


class Shuffle(Stateless, RowStep[None]):
    """Put the rows in a random order.

    Args:
        seed: Another gives another order.
        scoring: Act on all rows, and not just those for training.
    """

    seed: int = 0

    summary = "shuffles the rows"
    needs_columns = False

    def changed(self, state: None, inputs: Inputs) -> Rows:
        draw = inputs.dice(self.seed, "shuffle", per_copy=True).bits()
        return replace(drawn_from(inputs.table), shuffle=(draw, *shared_key_breakers(inputs.table)))

    def learned(self, state: None, inputs: Inputs) -> Iterator[Row]:
        yield {"seed": self.seed}


def _weight(column: Column) -> Column:
    """NULL for a row that is never drawn."""
    if column.kind is not Kind.NUMERIC:
        raise ColumnError(f"it is {column.kind} ({column.type}), so it holds no weights", column=column.name)
    x = views.number(column)
    check = Check(
        formula("steps/rows.is_weight", x, type=BOOLEAN),
        x,
        column.name,
        "a weight must be finite and not negative, unlike",
        "Correct it, or drop such rows with Filter first.",
    )
    return views.guarded(formula("math.within", x, name="weight", domain="positive"), check)
