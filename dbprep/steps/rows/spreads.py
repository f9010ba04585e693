"""Where the usual values of each column lie, and how far beyond them a value is."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from statistics import NormalDist

from dbprep.parameters import Positive
from dbprep.sql import views
from dbprep.sql.columns import Column, formula
from dbprep.sql.lookups import Key, Values, look_up
from dbprep.statistics import Data, Groups
from dbprep.statistics.moments import too_large
from dbprep.step import Inputs, no_values, same_length
from dbprep.types import BOOLEAN, DOUBLE

_QUARTILE = NormalDist().inv_cdf(0.75)
# Per column: overall, then for each group. None where there are no values.
_Found = list[list[Sequence[float] | None]]


@dataclass(frozen=True)
class Spread:
    """Overall, then for each group. Distance counts in units, from the nearer of the two ends."""

    lows: list[float]
    highs: list[float]
    units: list[Positive]

    def __post_init__(self) -> None:
        same_length(self.lows, self.highs, self.units)

    def fences(self, distance: float) -> list[list[float]]:
        return [
            [end + sign * distance * unit for end, unit in zip(ends, self.units, strict=True)]
            for sign, ends in [(-1, self.lows), (1, self.highs)]
        ]


@dataclass(frozen=True)
class Spreads:
    groups: list[Key]
    columns: dict[str, Spread]

    def distances(self, inputs: Inputs) -> list[Column]:
        return self._each(inputs, "distance", lambda each: [each.lows, each.highs, each.units])

    def beyond_fences(self, inputs: Inputs, distance: float) -> list[Column]:
        return self._each(inputs, "beyond", lambda each: each.fences(distance))

    def _each(
        self, inputs: Inputs, macro: str, figures: Callable[[Spread], list[list[float]]]
    ) -> list[Column]:
        constants = _looked_up(inputs, self.groups, [figures(self.columns[c.name]) for c in inputs.columns])
        return [
            formula(
                f"steps/rows.{macro}",
                views.number(column),
                *own,
                type=BOOLEAN if macro == "beyond" else DOUBLE,
            )
            for column, own in zip(inputs.columns, constants, strict=True)
        ]


def find_spreads(data: Data, inputs: Inputs, method: str) -> Spreads:
    groups = data.groups(inputs.by) if inputs.by else None
    keys, columns = groups.keys if groups else [], inputs.columns
    if method == "zscore":
        found = [
            [each and (each[0], each[0], each[1]) for each in own] for own in _moments(data, columns, groups)
        ]
    elif method == "iqr":
        quartiles = _quantiles(data, columns, groups, [Fraction(1, 4), Fraction(3, 4)])
        found = [[each and (each[0], each[1], each[1] - each[0]) for each in own] for own in quartiles]
    else:
        found = _median_deviations(data, inputs, groups)
    # Where most values are equal the spread is 0, and every other value would be an outlier.
    flat = [at for at, own in enumerate(found) if any(each and not each[2] for each in own)]
    deviations = dict(zip(flat, _moments(data, [columns[at] for at in flat], groups), strict=True))
    spreads = {}
    for at, (column, own) in enumerate(zip(columns, found, strict=True)):
        for place, moments in enumerate(deviations.get(at, ())):
            if moments and (each := own[place]) and not each[2]:
                own[place] = (*each[:2], max(1.0, moments[1] * (2 * _QUARTILE if method == "iqr" else 1)))
        if not own[0]:
            raise no_values(column)
        known = [each or own[0] for each in own]
        if not all(math.isfinite(figure) for each in known for figure in each):
            raise too_large(column)
        spreads[column.name] = Spread(*([each[part] for each in known] for part in range(3)))
    return Spreads(keys, spreads)


def _moments(data: Data, columns: Sequence[Column], groups: Groups | None) -> _Found:
    grouped = data.moments_by(columns, groups) if groups else [[] for _ in columns]
    return [
        [(each.mean, each.deviation) if each.size else None for each in (overall, *own)]
        for overall, own in zip(data.moments(columns), grouped, strict=True)
    ]


def _quantiles(
    data: Data, columns: Sequence[Column], groups: Groups | None, shares: list[Fraction]
) -> _Found:
    grouped = data.quantiles_by(columns, shares, groups) if groups else [[] for _ in columns]
    pairs = zip(data.quantiles(columns, shares), grouped, strict=True)
    return [[[each.value for each in overall] or None, *own] for overall, own in pairs]


def _median_deviations(data: Data, inputs: Inputs, groups: Groups | None) -> _Found:
    """Scaled so that normal data has its standard deviation."""
    half = [Fraction(1, 2)]
    medians = [
        [each[0] if each else 0.0 for each in own] for own in _quantiles(data, inputs.columns, groups, half)
    ]

    def gaps(keys: Sequence[Key]) -> list[Column]:
        centres = _looked_up(inputs, keys, [[own[: 1 + len(keys)]] for own in medians])
        pairs = zip(inputs.columns, centres, strict=True)
        return [formula("steps/rows.gap", views.number(column), *centre) for column, centre in pairs]

    found = _quantiles(data, gaps([]), None, half)
    if groups:
        found = [
            [*overall, *own]
            for overall, own in zip(found, data.quantiles_by(gaps(groups.keys), half, groups), strict=True)
        ]
    return [
        [gap and (median, median, gap[0] / _QUARTILE) for median, gap in zip(*own, strict=True)]
        for own in zip(medians, found, strict=True)
    ]


def _looked_up(
    inputs: Inputs, keys: Sequence[Key], figures: Sequence[list[list[float]]]
) -> list[list[Column]]:
    """Per column, the figures of the row's group."""
    wanted = [
        Values(f"{column.name}_limit", DOUBLE, each[1:], each[0])
        for column, own in zip(inputs.columns, figures, strict=True)
        for each in own
    ]
    found = iter(look_up(inputs.by, keys, wanted))
    return [[next(found) for _ in own] for own in figures]
