"""What each strategy fills with: per column, the overall statistic and then that of each group."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from dbprep.methods.ordered import Ordered
from dbprep.parameters import Count
from dbprep.schema import Kind
from dbprep.sql import views
from dbprep.sql.columns import Column
from dbprep.statistics import Data, Groups, Labels
from dbprep.statistics.tallies import too_many_values
from dbprep.statistics.target import NO_LABELS
from dbprep.types import Value


@dataclass(frozen=True)
class Pool:
    """Values to draw from, each with its weight."""

    values: list[Value]
    counts: list[Count]


Found = list[list[Value | Pool | None]]  # None where there are no values
Learner = Callable[[Data, Sequence[Column], Groups | None], Found]


def means(data: Data, columns: Sequence[Column], groups: Groups | None) -> Found:
    numbers = list(map(_as_number, columns))
    per_group = data.moments_by(numbers, groups) if groups else [[] for _ in columns]
    return [
        [_as_value(column, each.mean) if each.size else None for each in (overall, *grouped)]
        for column, overall, grouped in zip(columns, data.moments(numbers), per_group, strict=True)
    ]


def medians(data: Data, columns: Sequence[Column], groups: Groups | None) -> Found:
    numbers, half = list(map(_as_number, columns)), [Fraction(1, 2)]
    per_group = data.quantiles_by(numbers, half, groups) if groups else [[] for _ in columns]
    return [
        [_as_value(column, each[0]) if each else None for each in ([q.value for q in overall], *grouped)]
        for column, overall, grouped in zip(columns, data.quantiles(numbers, half), per_group, strict=True)
    ]


def modes(data: Data, columns: Sequence[Column], groups: Groups | None) -> Found:
    finite = [column if column.kind is Kind.CATEGORICAL else views.finite(column) for column in columns]
    per_group = data.counts_by(finite, 1, groups) if groups else [[] for _ in columns]
    return [
        [each.mode for each in (overall, *grouped)]
        for overall, grouped in zip(data.counts(finite, 1), per_group, strict=True)
    ]


def pools(data: Data, columns: Sequence[Column], groups: Groups | None, *, sample: int) -> Found:
    quantities = [column for column in columns if column.kind in (Kind.NUMERIC, Kind.TEMPORAL)]
    categories = [column for column in columns if column not in quantities]
    found = _thinned(data, quantities, groups, sample) + _counted(data, categories, groups)
    by_column = dict(zip(quantities + categories, found, strict=True))
    for column, each in by_column.items():
        if sum(len(pool.values) for pool in each if isinstance(pool, Pool)) > data.settings.max_values:
            raise too_many_values(column, data.settings.max_values)
    return [by_column[column] for column in columns]


def _thinned(data: Data, columns: Sequence[Column], groups: Groups | None, sample: int) -> Found:
    numbers = {_as_number(column): column for column in columns}

    def thin(number: Column, rows: Ordered) -> list[Value | Pool | None]:
        parts = [rows.thinned(sample), *(rows.thinned_by_class(sample) if groups else ())]
        tallies = (np.unique(part, return_counts=True) for part in parts)
        return [
            Pool([_as_value(numbers[number], each) for each in values.tolist()], counts.tolist())
            if len(values)
            else None
            for values, counts in tallies
        ]

    return data.in_order(
        list(numbers), thin, Labels.numbering(groups.by, groups.keys) if groups else NO_LABELS
    )


def _counted(data: Data, columns: Sequence[Column], groups: Groups | None) -> Found:
    top = data.settings.max_values + 1
    per_group = data.counts_by(columns, top, groups) if groups else [[] for _ in columns]
    return [
        [
            Pool(list(each.values), list(each.values.values())) if each.values else None
            for each in (overall, *grouped)
        ]
        for overall, grouped in zip(data.counts(columns, top), per_group, strict=True)
    ]


def _as_number(column: Column) -> Column:
    return views.epoch(column) if column.type.is_temporal else column


def _as_value(column: Column, number: float) -> Value:
    if not column.type.is_temporal:
        return number
    step = column.type.microseconds
    return column.type.from_epoch(step * math.ceil(Fraction(number) / step - Fraction(1, 2)))
