"""Filling missing values."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from dbprep.errors import ColumnError, ParameterError
from dbprep.parameters import Names
from dbprep.schema import Kind
from dbprep.selectors import Columns, categorical, numeric, temporal
from dbprep.sql import views
from dbprep.sql.columns import Column, formula
from dbprep.sql.lookups import Key, Values, look_up
from dbprep.statistics import Data, Groups
from dbprep.step import Inputs, Row, Step, columns_or, no_values
from dbprep.steps.groups import rows_per_group
from dbprep.table import Output
from dbprep.types import BOOLEAN, DOUBLE, VARCHAR, Family, SqlType, Value, sql_type

Strategy = Literal["mean", "median", "mode", "constant"]
# Per column: the overall statistic, then that of each group. None where there are no values.
Found = list[list[Value | None]]


@dataclass(frozen=True)
class Fill:
    strategy: Strategy
    type: str
    value: Value
    per_group: list[Value]


@dataclass(frozen=True)
class Fills:
    groups: list[Key]
    columns: dict[str, Fill]


class Impute(Step[Fills]):
    """Replace missing values with a statistic of the training data, or with a constant.

    Args:
        strategy: "auto" is the mean for numbers and dates, and the mode for categories.
        value: The constant. With another strategy, the fill for a column that has no values at all.
        by: Learn per group. A group that is unseen, or has no values, gets the overall statistic.
        indicator: Add `<column>_missing`, which is 1 where a value was filled in.
    """

    columns: Columns = columns_or(numeric() | categorical() | temporal())
    strategy: Literal["auto", "mean", "median", "mode", "constant"] = "auto"
    value: Value | None = None
    by: Names | None = None
    indicator: bool = False

    summary = "fills missing values"
    accepts = (Kind.NUMERIC, Kind.CATEGORICAL, Kind.TEMPORAL, Kind.TEXT)

    def validate(self) -> None:
        if self.strategy == "constant" and self.value is None:
            raise ParameterError('Impute: strategy="constant" needs a value', "Pass value=.")
        if self.strategy == "constant" and self.by:
            raise ParameterError("Impute: a constant is the same in every group", "Leave by= out.")

    def fit(self, data: Data, inputs: Inputs) -> Fills:
        groups = data.groups(inputs.by) if inputs.by else None
        keys = groups.keys if groups else []
        strategies = {column: self._strategy(column) for column in inputs.columns}
        found: dict[Column, list[Value | None]] = {}
        for strategy, learn in {"mean": _means, "median": _medians, "mode": _modes}.items():
            columns = [
                c for c in inputs.columns if strategies[c] == strategy and c.type.family is not Family.NULL
            ]
            found.update(zip(columns, learn(data, columns, groups), strict=True))
        fills = {}
        for column, strategy in strategies.items():
            overall, *per_group = found.get(column) or [None] * (1 + len(keys))
            averaged = strategy in ("mean", "median") and column.type.is_number
            type = DOUBLE if averaged else views.category_type(column)
            if overall is None:
                type, overall = self._constant(column, type)
            per_key = [overall if value is None else value for value in per_group]
            fills[column.name] = Fill(strategy, type.name, overall, per_key)
        return Fills(keys, fills)

    def outputs(self, state: Fills, inputs: Inputs) -> Iterator[Output]:
        fills = [state.columns[column.name] for column in inputs.columns]
        wanted = [
            Values(f"{column.name}_fill", sql_type(fill.type), fill.per_group, fill.value)
            for column, fill in zip(inputs.columns, fills, strict=True)
        ]
        for column, fill, value in zip(
            inputs.columns, fills, look_up(inputs.by, state.groups, wanted), strict=True
        ):
            x = views.in_type(column, value.type)
            kind = Kind.NUMERIC if column.type.family is Family.NULL and x.type.is_number else column.kind
            filled = _filled(x, value, kind)
            if kind is Kind.NUMERIC and x.type != DOUBLE:
                filled.as_double = _filled(views.double(column), views.cast(value, DOUBLE), kind)
            filled.filled = None if inputs.by else (column, fill.value)
            yield Output(column, filled, "imputed", "in_place")
            if self.indicator:
                yield Output(
                    column, views.is_missing(views.double(column) if filled.as_double else x), "missing"
                )

    def learned(self, state: Fills, inputs: Inputs) -> Iterator[Row]:
        for name, fill in state.columns.items():
            about = {"column": name, "strategy": fill.strategy}
            per_group = [{"value": value} for value in fill.per_group]
            yield from rows_per_group(inputs, state.groups, about, {"value": fill.value}, per_group)

    def _strategy(self, column: Column) -> Strategy:
        is_quantity = column.kind in (Kind.NUMERIC, Kind.TEMPORAL) or column.type.family is Family.NULL
        if self.strategy == "auto":
            return "mean" if is_quantity else "mode"
        if self.strategy in ("mean", "median") and not is_quantity:
            remedy = 'Use strategy="mode" or "auto", or select columns with numeric().'
            raise ColumnError(
                f"it is {column.kind}, so it has no {self.strategy}", remedy, column=column.name
            )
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


def _filled(x: Column, value: Column, kind: Kind) -> Column:
    return formula("steps/impute.fill", x, value, type=x.type, kind=kind, nan=x.may_be_nan)


def _means(data: Data, columns: Sequence[Column], groups: Groups | None) -> Found:
    numbers = list(map(_as_number, columns))
    per_group = data.moments_by(numbers, groups) if groups else [[] for _ in columns]
    return [
        [_as_value(column, each.mean) if each.size else None for each in (overall, *grouped)]
        for column, overall, grouped in zip(columns, data.moments(numbers), per_group, strict=True)
    ]


def _medians(data: Data, columns: Sequence[Column], groups: Groups | None) -> Found:
    numbers, half = list(map(_as_number, columns)), [Fraction(1, 2)]
    per_group = data.quantiles_by(numbers, half, groups) if groups else [[] for _ in columns]
    return [
        [_as_value(column, each[0]) if each else None for each in ([q.value for q in overall], *grouped)]
        for column, overall, grouped in zip(columns, data.quantiles(numbers, half), per_group, strict=True)
    ]


def _modes(data: Data, columns: Sequence[Column], groups: Groups | None) -> Found:
    finite = [column if column.kind is Kind.CATEGORICAL else views.finite(column) for column in columns]
    per_group = data.counts_by(finite, 1, groups) if groups else [[] for _ in columns]
    return [
        [each.mode for each in (overall, *grouped)]
        for overall, grouped in zip(data.counts(finite, 1), per_group, strict=True)
    ]


def _as_number(column: Column) -> Column:
    return views.epoch(column) if column.type.is_temporal else column


def _as_value(column: Column, number: float) -> Value:
    if not column.type.is_temporal:
        return number
    step = column.type.microseconds
    return column.type.from_epoch(step * math.ceil(Fraction(number) / step - Fraction(1, 2)))
