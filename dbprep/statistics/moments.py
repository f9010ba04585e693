"""Counts, means, deviations and extremes of the finite values of numeric columns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from dbprep.errors import DataError
from dbprep.sql import views
from dbprep.sql.columns import Column, formula
from dbprep.sql.lookups import Values, look_up
from dbprep.statistics.groups import Groups
from dbprep.statistics.scan import Scan, chunks, source_changed
from dbprep.types import DOUBLE

_COLUMNS_PER_QUERY = 200
# Sums of squares lose a digit for each factor of ten between the squared mean and the variance.
_WORST_CONDITION = 256
# Below so many rows, a second pass costs less than a look ahead.
_LOOK_AHEAD_ROWS = 100_000


class Moments(NamedTuple):
    """A constant column has its value as its mean, and a deviation of exactly 0."""

    size: int  # finite values; without any, the mean is NaN
    missing: int  # NULL and NaN
    mean: float
    deviation: float  # of the population

    def filled_with(self, value: float) -> "Moments":
        """The moments once every missing value is replaced."""
        size = self.size + self.missing
        if not self.missing:
            return self
        if not self.size:
            return Moments(size, 0, value, 0.0)
        old, new, gap = self.size / size, self.missing / size, value - self.mean
        deviation = math.hypot(self.deviation * math.sqrt(old), gap * math.sqrt(old * new))
        return Moments(size, 0, self.mean + gap * new, deviation)


class Bounds(NamedTuple):
    low: float
    high: float


@dataclass(frozen=True)
class _Pass:
    """How to sum a column. Plain sums are fastest; each refinement comes only when a result calls for it."""

    guarded: bool = False  # leave out NaN and infinities
    extremes: bool = False  # also find the minimum and maximum; needs the guard
    shift: float = 0.0
    scale: float = 1.0


def moments(scan: Scan, columns: Sequence[Column]) -> list[Moments]:
    return [each for chunk in chunks(columns, _COLUMNS_PER_QUERY) for each in _moments(scan, chunk)]


def _moments(scan: Scan, columns: Sequence[Column]) -> list[Moments]:
    doubles = [views.double(column) for column in columns]
    pending = dict(enumerate(_first_passes(scan, doubles)))
    found: dict[int, Moments] = {}
    for attempts_left in reversed(range(6)):
        (row,) = scan.fetch(
            "statistics/moments.sums", [doubles[at] for at in pending], passes=pending.values()
        )
        results = iter(row)
        for at, plan in list(pending.items()):
            sums = [next(results) for _ in range(3 + plan.guarded + 2 * plan.extremes)]
            found[at], better = _assess(plan, scan.rows, *sums)
            if better and attempts_left:
                pending[at] = better
            else:
                del pending[at]
        if not pending:
            break
    return [_usable(found[at], column) for at, column in enumerate(columns)]


def _first_passes(scan: Scan, doubles: Sequence[Column]) -> list[_Pass]:
    if scan.rows < _LOOK_AHEAD_ROWS:
        return [_Pass()] * len(doubles)
    passes = []
    nan_flags = [views.nan_as_infinity(column) for column in doubles]
    for values in scan.peek("statistics/rows.first", nan_flags, rows=2048):
        finite = values[np.isfinite(values)]
        low, middle, high = (
            np.quantile(finite, [0, 0.5, 1], method="lower").tolist() if finite.size else [0.0] * 3
        )
        guarded = low == high or bool(np.isinf(values).any())
        passes.append(_Pass(guarded, low == high, middle if abs(middle) > high - low else 0.0))
    return passes


def _assess(
    plan: _Pass,
    rows: int,
    size: int,
    total: float,
    squares: float,
    present: int | None = None,
    low: float = math.nan,
    high: float = math.nan,
) -> tuple[Moments, _Pass | None]:
    """The moments that the sums give, and a better way to sum if these cannot be trusted."""
    missing = rows - (size if present is None else present)
    if not size:
        return Moments(0, missing, math.nan, 0.0), None
    if low == high:
        return Moments(size, missing, low + 0.0, 0.0), None
    offset, square = total / size, squares / size
    variance = square - offset * offset
    mean = plan.shift + offset / plan.scale
    found = Moments(size, missing, mean, math.sqrt(max(variance, 0.0)) / plan.scale)
    if not 1e-280 < square < 1e280:  # NaN, an infinity, a constant, or squares beyond a double's range
        if not plan.extremes:
            return found, replace(plan, guarded=True, extremes=True)
        return found, _Pass(True, True, 0.0, _unit_scale(max(abs(low), abs(high))))
    if offset * offset > _WORST_CONDITION * variance:
        return found, replace(plan, guarded=True, extremes=True, shift=mean)
    return found, None


def grouped_moments(scan: Scan, columns: Sequence[Column], groups: Groups) -> list[list[Moments]]:
    doubles = [views.double(column) for column in columns]
    found = _per_group(scan, doubles, groups)
    # A running deviation drifts where a group lies far from 0. Those are measured again, from their middles.
    frames = {
        at: doubtful
        for at, per_group in enumerate(found)
        if (doubtful := {g: _frame(*each) for g, each in enumerate(per_group) if _is_doubtful(*each)})
    }
    wanted = [
        Values(
            name, DOUBLE, [doubtful.get(g, (0.0, 1.0))[part] for g in range(len(groups.keys))], float(part)
        )
        for doubtful in frames.values()
        for part, name in enumerate(["shift", "scale"])
    ]
    constants = iter(look_up(groups.by, groups.keys, wanted) if wanted else ())
    moved = [
        formula("statistics/moments.moved", doubles[at], next(constants), next(constants)) for at in frames
    ]
    for (at, doubtful), again in zip(frames.items(), _per_group(scan, moved, groups), strict=True):
        for group, (shift, scale) in doubtful.items():
            (first, extremes), (second, _) = found[at][group], again[group]
            better = first._replace(mean=shift + second.mean / scale, deviation=second.deviation / scale)
            found[at][group] = better, extremes
    return [
        [_usable(each, column) for each, _ in per_group]
        for column, per_group in zip(columns, found, strict=True)
    ]


def _per_group(scan: Scan, doubles: Sequence[Column], groups: Groups) -> list[list[tuple[Moments, Bounds]]]:
    found = []
    for chunk in chunks(doubles, _COLUMNS_PER_QUERY):
        finites = [views.finite(column) for column in chunk]
        rows = scan.fetch("statistics/moments.per_group", groups.columns, chunk, finites, types=groups.types)
        if len(rows) != len(groups.keys):
            raise source_changed()
        rows.sort(key=groups.position)
        for start in range(len(groups.by), len(rows[0]), 6):
            found.append([_of_group(*row[start : start + 6]) for row in rows])
    return found


def _of_group(
    size: int, missing: int, mean: float, deviation: float, low: float, high: float
) -> tuple[Moments, Bounds]:
    if not size:
        return Moments(0, missing, math.nan, 0.0), Bounds(math.nan, math.nan)
    return Moments(size, missing, *((low + 0.0, 0.0) if low == high else (mean, deviation))), Bounds(
        low, high
    )


def _is_doubtful(found: Moments, extremes: Bounds) -> bool:
    is_sound = 1e-140 < found.deviation < 1e140 and abs(found.mean) * found.size**0.5 < 1e6 * found.deviation
    return extremes.low < extremes.high and not is_sound


def _frame(found: Moments, extremes: Bounds) -> tuple[float, float]:
    """The shift and scale that bring a group's values near 0 and 1."""
    return found.mean if math.isfinite(found.mean) else 0.0, _unit_scale(extremes.high / 2 - extremes.low / 2)


def _unit_scale(magnitude: float) -> float:
    """A power of two, which rounds nothing."""
    return math.ldexp(1, max(-1000, min(-math.frexp(magnitude)[1], 1000)))


def bounds(scan: Scan, columns: Sequence[Column]) -> list[Bounds | None]:
    """Bare extremes cost a stored table nothing, so only columns that need it are read with a guard."""
    doubles = [views.double(column) for column in columns]
    found = _bounds(scan, doubles)
    again = [at for at, each in enumerate(found) if each and not all(map(math.isfinite, each))]
    for at, each in zip(again, _bounds(scan, [views.finite(doubles[at]) for at in again]), strict=True):
        found[at] = each
    return found


def _bounds(scan: Scan, columns: Sequence[Column]) -> list[Bounds | None]:
    row = [
        x
        for chunk in chunks(columns, _COLUMNS_PER_QUERY)
        for x in scan.fetch("statistics/moments.bounds", chunk)[0]
    ]
    pairs = zip(row[::2], row[1::2], strict=True)
    return [None if low is None else Bounds(low + 0.0, high + 0.0) for low, high in pairs]


def _usable(found: Moments, column: Column) -> Moments:
    if found.size and not (math.isfinite(found.mean) and math.isfinite(found.deviation)):
        raise too_large(column)
    return found


def too_large(column: Column) -> DataError:
    return DataError(
        "its values are too large to compute with", "Rescale them in the source.", column=column.name
    )
