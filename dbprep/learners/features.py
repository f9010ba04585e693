"""Columns as the numbers that learners read: in SQL, and as the design of a matrix."""

from collections.abc import Sequence

import msgspec
import numpy as np

from dbprep.errors import LimitError
from dbprep.methods import Floats
from dbprep.methods.passes import Design
from dbprep.schema import Kind
from dbprep.sql import views
from dbprep.sql.columns import Column, formula
from dbprep.sql.lookups import Values, constant, look_up_one, look_up_values
from dbprep.sql.products import product
from dbprep.statistics import Data
from dbprep.step import Row
from dbprep.steps.values import spelt
from dbprep.table import Table
from dbprep.types import DOUBLE, TIMESTAMP, Value

_MOST_CATEGORIES = 1000
_DAY = 86_400_000_000  # in microseconds


class Feature(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str
    mean: float = 0.0
    categories: list[Value] | None = None

    def column(self, table: Table) -> Column:
        return table.named([self.name])[0]

    def coded(self, column: Column) -> Column:
        """A DOUBLE: the number, or the category's place."""
        if self.categories is None:
            return quantity(column)
        return look_up_one(
            column, self.categories, Values(self.name, DOUBLE, _places(len(self.categories)), None)
        )

    def filled(self, column: Column) -> Column:
        return formula("learners/predictions.or_mean", quantity(column), mean=self.mean)


def quantity(column: Column) -> Column:
    """A number as DOUBLE, or a time as days since 1970. It may be NaN or infinite."""
    if column.kind is not Kind.TEMPORAL:
        return views.double(column)
    return formula("learners/predictions.days", views.epoch(views.finite(views.moment(column))), day=_DAY)


def known_quantity(column: Column) -> Column:
    """With NULL for all that learners count as missing."""
    return views.finite(quantity(column))


def written(column: Column, number: float) -> str:
    """A quantity for people to read."""
    if column.kind is not Kind.TEMPORAL:
        return f"{number:.10g}"
    return TIMESTAMP.from_epoch(round(number * 86_400) * 1_000_000).removesuffix(" 00:00:00")


def describe(data: Data, columns: Sequence[Column], *, with_means: bool = True) -> list[Feature]:
    categorical = [column for column in columns if column.kind is Kind.CATEGORICAL]
    found = {column: Feature(column.name) for column in columns}
    for column, counts in zip(categorical, data.counts(categorical, _MOST_CATEGORIES + 1), strict=True):
        if len(counts.values) > _MOST_CATEGORIES:
            raise LimitError(
                f"it has more than {_MOST_CATEGORIES:,} categories, too many to learn from",
                "If it is an id, make it the pipeline's key or carry. Otherwise use GroupValues first.",
                column=column.name,
            )
        ordered = sorted(counts.values, key=views.category_type(column).sort_key)
        found[column] = Feature(column.name, categories=ordered)
    numbers = [column for column in columns if with_means and column not in categorical]
    for column, moments in zip(numbers, data.moments(list(map(quantity, numbers))), strict=True):
        found[column] = Feature(column.name, moments.mean if moments.size else 0.0)
    return list(found.values())


def design_of(features: Sequence[Feature], *, is_centred: bool = True) -> Design:
    counts = [None if each.categories is None else len(each.categories) for each in features]
    means = [each.mean for each in features]
    return Design(means, counts, means if is_centred else [0.0] * len(means))


def term_rows(features: Sequence[Feature]) -> list[Row]:
    """A row for each line of their design."""
    return [
        {"column": each.name, "value": None if value is None else spelt(value)}
        for each in features
        for value in _terms(each)
    ]


def design_columns(table: Table, features: Sequence[Feature]) -> list[Column]:
    """The lines of their design, not centred."""
    columns = []
    for each in features:
        if each.categories is None:
            columns.append(each.filled(each.column(table)))
        else:
            code = each.coded(each.column(table))
            columns += [
                formula("learners/predictions.is_at", code, place=at) for at in range(len(each.categories))
            ]
    return columns


def weighted_sums(table: Table, features: Sequence[Feature], weights: Floats) -> list[Column]:
    """Their centred design times each row of weights, whose last entry is added."""
    owners = np.array([at for at, each in enumerate(features) for _ in _terms(each)] + [-1])
    if weights.shape[1] != len(owners):
        raise ValueError("weights do not match their features")
    offsets, names = weights[:, -1].tolist(), ["score"] * len(weights)
    numbers = {at: each for at, each in enumerate(features) if each.categories is None}
    if numbers:
        columns, means = zip(*((f.filled(f.column(table)), f.mean) for f in numbers.values()), strict=True)
        parts = [
            product(
                columns, weights[:, np.isin(owners, list(numbers))], names, centres=means, offsets=offsets
            )
        ]
    else:
        parts = [[constant("score", offset, DOUBLE) for offset in offsets]]
    for at, each in enumerate(features):
        if each.categories:
            wanted = [Values(each.name, DOUBLE, row, 0.0) for row in weights[:, owners == at].tolist()]
            parts.append(look_up_values(each.column(table), each.categories, *wanted))
    return [formula("math.total", *terms, name="score") for terms in zip(*parts, strict=True)]


def _terms(feature: Feature) -> Sequence[Value | None]:
    return [None] if feature.categories is None else feature.categories


def _places(count: int) -> list[float]:
    return list(map(float, range(count)))
