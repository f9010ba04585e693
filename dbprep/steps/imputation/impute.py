"""The Impute step."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Annotated, Literal

import msgspec

from dbprep.errors import ColumnError, ParameterError
from dbprep.parameters import Names
from dbprep.schema import Kind
from dbprep.selectors import Columns, categorical, numeric, temporal
from dbprep.sql import views
from dbprep.sql.columns import Column, formula
from dbprep.sql.lookups import Key, Values, look_up
from dbprep.statistics import Data
from dbprep.step import Inputs, Made, Restored, Row, Transform, columns_or, no_values
from dbprep.steps.imputation.drawing import drawn
from dbprep.steps.imputation.statistics import Learner, Pool, means, medians, modes, pools
from dbprep.steps.learned import rows_per_group
from dbprep.table import Output
from dbprep.types import BOOLEAN, DOUBLE, VARCHAR, Family, SqlType, Value, sql_type

Strategy = Literal["mean", "median", "mode", "constant", "draw", "category"]
SampleSize = Annotated[int, msgspec.Meta(ge=1, le=100_000, description="a whole number from 1 to 100,000")]


@dataclass(frozen=True)
class Fill:
    strategy: Strategy
    type: str
    value: Value | Pool
    per_group: list[Value | Pool | None]  # None stands for the overall value


@dataclass(frozen=True)
class Fills:
    groups: list[Key]
    columns: dict[str, Fill]
    by_class: "Fills | None" = None  # for training rows: the same with the target as the last of the groups


class Impute(Transform[Fills]):
    """Replace missing values with a statistic of the training data, a draw from it, or a constant.

    Args:
        strategy: "auto" is the mean for numbers and dates, and the mode for categories. "draw" picks an
            observed value at random. "category" makes missing a category of its own.
        value: The constant, or that category ("unknown" by default). With another strategy, the fill for a
            column that has no values at all.
        by: Learn per group. A group that is unseen, or has no values, gets the overall statistic.
        indicator: Add `<column>_missing`, which is 1 where a value was filled in.
        use_target: Fill training rows from the rows of their own class. That leaks the target, by design.
        sample: How many evenly ranked values of a numeric or date column to draw from.
        seed: Varies the draws.
    """

    columns: Columns = columns_or(numeric() | categorical() | temporal())
    strategy: Literal["auto", "mean", "median", "mode", "constant", "draw", "category"] = "auto"
    value: Value | None = None
    by: Names | None = None
    indicator: bool = False
    use_target: bool = field(default=False, kw_only=True)
    sample: SampleSize = field(default=1000, kw_only=True)
    seed: int = field(default=0, kw_only=True)

    summary = "fills missing values"
    accepts = (Kind.NUMERIC, Kind.CATEGORICAL, Kind.TEMPORAL, Kind.TEXT)
    keeps_units = True
    leaves = "alike"

    def validate(self) -> None:
        if self.strategy == "constant" and self.value is None:
            raise ParameterError('Impute: strategy="constant" needs a value', "Pass value=.")
        if self.strategy in ("constant", "category") and (self.by or self.use_target):
            raise ParameterError(
                "Impute: a constant is the same in every group", "Leave by= and use_target= out."
            )
        self.refuse_unless(self.strategy == "draw", 'strategy="draw"', "sample", "seed")

    @property
    def differs_in_training(self) -> bool:
        return self.use_target

    def fit(self, data: Data, inputs: Inputs) -> Fills:
        fills = self._fills(data, inputs.columns, inputs.by)
        if not self.use_target:
            return fills
        classes = set(data.target.classes().classes or ())
        by_class = self._fills(data, inputs.columns, [*inputs.by, data.target.column])
        places = {key: at for at, key in enumerate(fills.groups)}
        for name, fill in by_class.columns.items():
            for at, key in enumerate(by_class.groups):
                if key[-1] not in classes or fill.per_group[at] is None:  # as at scoring
                    fill.per_group[at] = (
                        fills.columns[name].per_group[places[key[:-1]]] if inputs.by else None
                    )
        return replace(fills, by_class=by_class)

    def outputs(self, state: Fills, inputs: Inputs) -> Iterator[Output]:
        if state.by_class and inputs.table.training:
            state, inputs = state.by_class, _with_target(inputs)
        fills = [state.columns[column.name] for column in inputs.columns]
        wanted = [
            Values(f"{column.name}_fill", sql_type(fill.type), _per_group(fill), fill.value)
            for column, fill in zip(inputs.columns, fills, strict=True)
            if not isinstance(fill.value, Pool)
        ]
        values = iter(look_up(inputs.by, state.groups, wanted) if wanted else ())
        for column, fill in zip(inputs.columns, fills, strict=True):
            x = (
                views.text(column)
                if fill.strategy == "category"
                else views.in_type(column, sql_type(fill.type))
            )
            kind = Kind.NUMERIC if column.type.family is Family.NULL and x.type.is_number else column.kind
            if isinstance(fill.value, Pool):
                choices = [each if isinstance(each, Pool) else None for each in (fill.value, *fill.per_group)]
                value = drawn(
                    x, choices, inputs.by, state.groups, inputs.dice(self.seed, "fill", column.name)
                )
                filled = with_fill(x, value, kind)
            else:
                filled = with_fill(x, value := next(values), kind)
                filled.filled = None if inputs.by else (column, fill.value)
            if kind is Kind.NUMERIC and x.type != DOUBLE:
                filled.as_double = with_fill(views.double(column), views.cast(value, DOUBLE), kind)
            filled.levels = column.levels
            yield Output(column, filled, "imputed", "in_place", is_complete=True)
            if self.indicator:
                flag = views.is_missing(views.double(column) if filled.as_double else x)
                yield Output(column, flag, "missing", is_complete=True, codes=(0, 1))

    def inverse(self, state: Fills, inputs: Inputs, made: Made) -> Restored:
        for name, (filled, *flags) in made.items():
            if flags:
                yield (
                    name,
                    formula("steps/imputation.unfill", filled, *flags, type=filled.type, kind=filled.kind),
                )

    def learned(self, state: Fills, inputs: Inputs) -> Iterator[Row]:
        if state.by_class is None:
            return _rows(state, inputs)
        # The fills at scoring are those of a row whose class is not known.
        shown, columns = state.by_class, {}
        keys = list(dict.fromkeys([*((*key, None) for key in state.groups), *shown.groups]))
        for name, fill in shown.columns.items():
            scoring = zip(keys, state.columns[name].per_group, strict=False)
            values = dict(scoring) | dict(zip(shown.groups, fill.per_group, strict=True))
            columns[name] = replace(fill, per_group=[values[key] for key in keys])
        return _rows(Fills(keys, columns), _with_target(inputs))

    def _fills(self, data: Data, columns: Sequence[Column], by: Sequence[Column]) -> Fills:
        groups = data.groups(by) if by else None
        keys = groups.keys if groups else []
        strategies = {column: self._strategy(column) for column in columns}
        learners: dict[Strategy, Learner] = {"mean": means, "median": medians, "mode": modes}
        learners |= {"draw": partial(pools, sample=self.sample), "category": self._labels}
        found: dict[Column, list[Value | Pool | None]] = {}
        for strategy, learn in learners.items():
            some = [c for c in columns if strategies[c] == strategy]
            some = [c for c in some if c.type.family is not Family.NULL or strategy == "category"]
            found.update(zip(some, learn(data, some, groups), strict=True))
        fills = {}
        for column, strategy in strategies.items():
            overall, *per_group = found.get(column) or [None] * (1 + len(keys))
            type = VARCHAR if strategy == "category" else views.category_type(column)
            if strategy in ("mean", "median", "draw") and column.kind is Kind.NUMERIC:
                type = DOUBLE
            if overall is None:
                type, overall = self._constant(column, type)
            fills[column.name] = Fill(strategy, type.name, overall, per_group)
        return Fills(keys, fills)

    def _labels(self, data: Data, columns: Sequence[Column], _: object) -> list[list[Value | Pool | None]]:
        if self.value is None:
            return [[label] for label in data.unused_texts(columns, "unknown")]
        return [[VARCHAR.fit(self.value)] for _ in columns]

    def _strategy(self, column: Column) -> Strategy:
        is_blank = column.type.family is Family.NULL
        is_quantity = column.kind in (Kind.NUMERIC, Kind.TEMPORAL)
        if self.strategy == "auto":
            return "mean" if is_quantity or is_blank else "mode"
        if self.strategy in ("mean", "median") and not (is_quantity or is_blank):
            remedy = 'Use strategy="mode" or "auto", or select columns with numeric().'
            raise ColumnError(
                f"it is {column.kind}, so it has no {self.strategy}", remedy, column=column.name
            )
        if self.strategy == "category" and is_quantity:
            remedy = "Select columns with categorical(), or use indicator=True."
            raise ColumnError(f"it is {column.kind}, so it has no categories", remedy, column=column.name)
        return self.strategy

    def _constant(self, column: Column, type: SqlType) -> tuple[SqlType, Value]:
        """`value` in the column's type or, as for 0.5 among integers, in the next that holds it."""
        if self.value is None:
            raise no_values(column, "Pass value= to fill it anyway, or leave it out.")
        types = [type, DOUBLE] if column.kind is Kind.NUMERIC else [type]
        if column.type.family is Family.NULL:
            types = [
                BOOLEAN
                if isinstance(self.value, bool)
                else VARCHAR
                if isinstance(self.value, str)
                else DOUBLE
            ]
        for each in types:
            if (value := each.fit(self.value)) is not None:
                return each, value
        remedy = "Use one Impute step for each type of column."
        raise ColumnError(f"value={self.value!r} does not fit its type, {type}", remedy, column=column.name)


def with_fill(x: Column, value: Column, kind: Kind) -> Column:
    return formula("steps/imputation.fill", x, value, type=x.type, kind=kind, nan=x.may_be_nan)


def _per_group(fill: Fill) -> list[Value | None]:
    known = (fill.value if each is None else each for each in fill.per_group)
    return [each for each in known if not isinstance(each, Pool)]


def _with_target(inputs: Inputs) -> Inputs:
    return inputs._replace(by=[*inputs.by, *filter(None, [inputs.table.target])])


def _rows(state: Fills, inputs: Inputs) -> Iterator[Row]:
    for name, fill in state.columns.items():
        found = (fill.value if each is None else each for each in (fill.value, *fill.per_group))
        overall, *per_group = map(_described, found)
        yield from rows_per_group(
            inputs, state.groups, {"column": name, "strategy": fill.strategy}, overall, per_group
        )


def _described(fill: Value | Pool) -> list[Row]:
    if not isinstance(fill, Pool):
        return [{"value": fill}]
    total = sum(fill.counts)
    return [
        {"value": value, "share": count / total}
        for value, count in zip(fill.values, fill.counts, strict=True)
    ]
