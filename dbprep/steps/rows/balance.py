"""Evening out the classes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import msgspec

from dbprep.errors import ColumnError, LimitError, ParameterError
from dbprep.parameters import Name, Share
from dbprep.schema import Kind
from dbprep.sql import views
from dbprep.sql.columns import Column, formula
from dbprep.sql.rows import Rows
from dbprep.sql.windows import Window
from dbprep.statistics import Data
from dbprep.step import Inputs, Row, RowStep, no_values, same_length
from dbprep.steps.rows.ranking import Ranking, drawn_from
from dbprep.table import Table
from dbprep.types import BIGINT, BOOLEAN, Value

Ratio = Annotated[float, msgspec.Meta(ge=1, le=1e6, description="a number from 1 to a million")]
_MOST_CLASSES = 1000


@dataclass(frozen=True)
class Classes:
    values: list[Value]
    counts: list[int]

    def __post_init__(self) -> None:
        same_length(self.values, self.counts)


class Balance(RowStep[Classes]):
    """Drop or repeat rows until the classes are of equal size, or nearer to it.

    Args:
        column: Of the classes. By default, the target.
        method: "under" drops rows, "over" repeats them, and "both" keeps their total.
        max_ratio: Only until no class is more than so many times as large as another.
        strength: Or only this part of the way from the classes' own shares to equal ones.
        seed: Another picks other rows.
        scoring: Act on all rows, and not just those for training.
    """

    column: Name | None = None
    method: Literal["under", "over", "both"] = "under"
    max_ratio: Ratio = 1.0
    strength: Share = 1.0
    seed: int = 0

    summary = "evens out the classes"

    def validate(self) -> None:
        self.refuse_unless(self.method != "both", 'method="under" or "over"', "max_ratio")
        self.refuse_unless(self.max_ratio == 1, "a step without max_ratio", "strength")
        self.refuse_unless(self.column is not None, "a column other than the target", "scoring")

    def choose(self, table: Table, grouping: Sequence[str]) -> list[Column]:
        if self.column:
            return table.named([self.column])
        if table.target is None:
            raise ParameterError(
                "this step needs a target", "Name one with the pipeline's target=, or pass column=."
            )
        return [table.target]

    def fit(self, data: Data, inputs: Inputs) -> Classes:
        (column,) = inputs.columns
        if column is inputs.table.target:
            data.target.classes()
        elif not column.type.is_scalar:
            raise ColumnError(f"it is a {column.type}, so it holds no classes", column=column.name)
        (counts,) = data.counts([column], _MOST_CLASSES + 1)
        if len(counts.values) > _MOST_CLASSES:
            remedy = (
                "Put it through Discretize first."
                if column.kind is Kind.NUMERIC
                else "Use GroupValues first."
            )
            raise LimitError(f"it has more than {_MOST_CLASSES:,} classes", remedy, column=column.name)
        if not counts.values:
            raise no_values(column)
        return Classes(list(counts.values), list(counts.values.values()))

    def changed(self, state: Classes, inputs: Inputs) -> Rows:
        label = views.comparable(inputs.columns[0])
        ranking = Ranking.by(inputs, inputs.columns, inputs.dice(self.seed, "balance", per_copy=True).bits())
        size, whole = views.where_present(label, ranking.size), Window(inputs.table.rows)
        first = formula("steps/rows.if_first", ranking.place, size, type=BIGINT)
        quota = formula(
            "steps/rows.class_quota",
            size,
            whole.call("max" if self.method == "over" else "min", size, name="pivot"),
            whole.call("count", size, name="total"),
            whole.call("count", first, name="classes"),
            name="quota",
            type=BIGINT,
            method=self.method,
            ratio=self.max_ratio,
            strength=self.strength,
        )
        rows = drawn_from(inputs.table)
        if self.method == "under":
            return rows.kept(formula("steps/rows.within_quota", ranking.place, quota, type=BOOLEAN))
        return rows.repeated(formula("steps/rows.copies", ranking.place, ranking.size, quota, type=BIGINT))

    def learned(self, state: Classes, inputs: Inputs) -> Iterator[Row]:
        pairs = zip(state.values, state.counts, strict=True)
        return ({"column": inputs.columns[0].name, "class": value, "rows": count} for value, count in pairs)
