"""The features' distributions at fit, and the same counts of any other rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from dbprep.engines import Engine
from dbprep.names import Index
from dbprep.plan import Plan
from dbprep.reading import Reader
from dbprep.schema import Kind, Role, Settings
from dbprep.sql.columns import Column, Input, lineage
from dbprep.statistics import Data
from dbprep.statistics.target import NO_LABELS
from dbprep.step import Transform, same_length
from dbprep.table import Table
from dbprep.types import Value

_DECILES = [Fraction(tenths, 10) for tenths in range(1, 10)]
_MOST_CATEGORIES, _COMMONEST = 10_000, 50


@dataclass(frozen=True)
class Histogram:
    """Of finite values. A value on a cut belongs to the lower bin."""

    min: float
    max: float
    cuts: list[float]
    counts: list[int]

    def __post_init__(self) -> None:
        same_length(self.cuts, self.counts[1:])


@dataclass(frozen=True)
class Frequencies:
    values: list[Value]  # the commonest first
    counts: list[int]
    is_complete: bool

    def __post_init__(self) -> None:
        same_length(self.values, self.counts)


@dataclass(frozen=True)
class Feature:
    missing: int
    numbers: Histogram | None = None
    categories: Frequencies | None = None


@dataclass(frozen=True)
class Baseline:
    rows: int
    features: dict[str, Feature] = field(default_factory=dict)


def columns_read(plan: Plan) -> list[str]:
    """The source's columns that scoring needs."""
    table = plan.tables()[-1]
    needed = lineage([*table.output(with_target=False).values(), *table.rows.columns])
    read = Index(each.origin.name for each in needed if isinstance(each.origin, Input))
    return [each.name for each in plan.schema.fields if read.get(each.name) and each.role is not Role.TARGET]


def measure(engine: Engine, plan: Plan, settings: Settings) -> Baseline:
    table, data = Table.read(plan.schema, engine.layout), Data(Reader(engine, lazy=True), settings, None)
    features = table.named(name for name in columns_read(plan) if name not in table.roles)
    # Time goes on, so new rows are bound to differ in it.
    is_order = Index(name for each in plan.steps for name in each.step.order_names).get
    compared, codes = (
        [column for column in features if not is_order(column.name)],
        _numbers_as_categories(plan),
    )
    categories = [column for column in compared if column.kind is Kind.CATEGORICAL or column.name in codes]
    numbers = [column for column in compared if column.kind is Kind.NUMERIC and column.name not in codes]
    found = dict(zip(numbers, _numbers(data, numbers), strict=True))
    for column, counts in zip(categories, data.counts(categories, _MOST_CATEGORIES + 1), strict=True):
        is_complete = len(counts.values) <= _MOST_CATEGORIES
        kept = [pair for pair in counts.values.items() if is_complete or pair[1] * _COMMONEST >= data.rows]
        values, sizes = [value for value, _ in kept], [count for _, count in kept]
        found[column] = Feature(counts.missing, categories=Frequencies(values, sizes, is_complete))
    others = [column for column in features if column not in found]
    found.update(zip(others, map(Feature, data.missing(others)), strict=True))
    return Baseline(data.rows, {column.name: found[column] for column in features})


def _numbers_as_categories(plan: Plan) -> set[str]:
    """The source's numeric columns whose values, at most filled or clipped, a step remembers."""
    found, changed = set[str](), set[str]()
    for each in plan.steps:
        if each.step.reads_categories:
            found.update(set(each.columns) - changed)
        if isinstance(each.step, Transform) and not (each.step.keeps_units or each.step.keep):
            changed.update(each.columns)
    return found & {each.name for each in plan.schema.fields if each.kind is Kind.NUMERIC}


def _numbers(data: Data, columns: Sequence[Column]) -> list[Feature]:
    cuts = [_cuts([each.value for each in found]) for found in data.quantiles(columns, _DECILES)]
    features = []
    for bounds, own, totals in zip(
        data.bounds(columns), cuts, data.bin_totals(columns, cuts, NO_LABELS), strict=True
    ):
        *counts, missing = totals[:, 0].astype(int).tolist()
        features.append(Feature(missing, bounds and Histogram(bounds.low, bounds.high, own, counts)))
    return features


def _cuts(deciles: list[float]) -> list[float]:
    """A value that fills several deciles gets its own bin, or a flag that is mostly 1 would have just one."""
    below = (math.nextafter(value, -math.inf) for value in deciles if deciles.count(value) > 1)
    return sorted(filter(math.isfinite, {*deciles, *below}))
