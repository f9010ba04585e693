"""Each method of Discretize, from the data to a column's cuts."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from dbprep.errors import LimitError
from dbprep.methods import Floats
from dbprep.methods import cuts as cutting
from dbprep.methods.chimerge import chimerge
from dbprep.methods.mdl import mdl_places
from dbprep.methods.ordered import Ordered, halfway
from dbprep.methods.partition import best_partition, best_rising_partition, impurities, spans, squared_errors
from dbprep.methods.totals import Outcome
from dbprep.sql import views
from dbprep.sql.columns import Column
from dbprep.statistics import Data, Labels
from dbprep.statistics.moments import too_large
from dbprep.step import no_values
from dbprep.steps.values import as_bound

if TYPE_CHECKING:
    from dbprep.steps.binning.discretize import Discretize

SUPERVISED = ("mdl", "chimerge", "optimal")

_FEW_QUANTILES = 24  # so many are found faster without sorting
_MOST_DISTINCT = 10_000
_MOST_AUTO_BINS = 100
_MOST_MONOTONE_WORK = 32_000_000  # bins times the square of the parts; each takes 8 bytes


Found = tuple[list[float], Floats]  # cuts, and the target's totals in each bin and then among missing values


def find_cuts(
    step: "Discretize",
    data: Data,
    columns: Sequence[Column],
    given: Mapping[str, Sequence[float]],
    labels: Labels,
) -> list[Found]:
    fixed = [column for column in columns if column.name in given]
    others = [column for column in columns if column.name not in given]
    found = [
        *_counted(data, fixed, [_as_written(c, given[c.name]) for c in fixed], labels),
        *_learned(step, data, others, labels),
    ]
    by_column = dict(zip(fixed + others, found, strict=True))
    return [by_column[column] for column in columns]


def _learned(step: "Discretize", data: Data, columns: Sequence[Column], labels: Labels) -> Iterable[Found]:
    def from_sorted(column: Column, rows: Ordered) -> Found:
        if not len(rows):
            raise no_values(column)
        cuts = _rounded(column, _FROM_SORTED[step.method](step, column, rows), step.digits)
        return cuts, np.vstack([rows.totals(rows.places(cuts)), rows.missing])

    match step.method, step.bins:
        case "distinct", _:
            return _by_distinct(step, data, columns, labels)
        case "width", int(bins):
            cuts = _by_width(data, columns, bins)
        case "frequency", int(bins) if bins <= _FEW_QUANTILES:
            cuts = _by_frequency(data, columns, bins)
        case _:
            return data.in_order(columns, from_sorted, labels, known_only=step.method in SUPERVISED)
    return _counted(
        data, columns, [_rounded(*each, step.digits) for each in zip(columns, cuts, strict=True)], labels
    )


def _counted(
    data: Data, columns: Sequence[Column], cuts: list[list[float]], labels: Labels
) -> Iterable[Found]:
    return zip(cuts, data.bin_totals(columns, cuts, labels), strict=True)


def _rounded(column: Column, cuts: list[float], digits: int | None) -> list[float]:
    return cuts if digits is None else _as_written(column, [round(cut, digits) for cut in cuts])


def _as_written(column: Column, cuts: Sequence[float]) -> list[float]:
    return sorted({as_bound(column, cut) + 0.0 for cut in cuts})


def _shares(bins: int) -> list[Fraction]:
    return [Fraction(i, bins) for i in range(1, bins + 1)]


def _by_width(data: Data, columns: Sequence[Column], bins: int) -> Iterator[list[float]]:
    for column, bounds in zip(columns, data.bounds(columns), strict=True):
        if bounds is None:
            raise no_values(column)
        yield cutting.equal_width(bounds.low, bounds.high, bins)


def _by_frequency(data: Data, columns: Sequence[Column], bins: int) -> Iterator[list[float]]:
    found = dict(zip(columns, data.quantiles(columns, _shares(bins)), strict=True))
    for column in columns:
        if not found[column]:
            raise no_values(column)
    tied = [column for column, each in found.items() if each[-2].floor == each[-1].value]
    runners_up = dict(zip(tied, data.greatest_below(tied, [found[c][-1].value for c in tied]), strict=True))
    for column, (*quantiles, highest) in found.items():
        yield cutting.equal_frequency(quantiles, highest.value, runners_up.get(column, math.nan))


def _by_many_frequencies(step: "Discretize", column: Column, rows: Ordered) -> list[float]:
    bins = int(step.bins)
    if step.method == "proportional":
        bins = min(max(2, math.isqrt(len(rows))), step.max_bins or len(rows) + 1)
    *quantiles, highest = rows.quantiles(_shares(bins))
    below = rows.places([math.nextafter(highest.value, -math.inf)])
    return cutting.equal_frequency(
        quantiles, highest.value, float(rows.at(below - 1)[0]) if below[0] else math.nan
    )


def _by_likelihood(step: "Discretize", column: Column, rows: Ordered) -> list[float]:
    return cutting.likeliest_widths(rows, step.max_bins or _MOST_AUTO_BINS)


def _by_distinct(
    step: "Discretize", data: Data, columns: Sequence[Column], labels: Labels
) -> Iterator[Found]:
    most = step.max_bins or _MOST_DISTINCT
    for column, tally in zip(columns, data.tallies(list(map(views.number, columns)), labels), strict=True):
        numbers = np.array(tally.values, dtype=float)
        values = numbers[is_finite := np.isfinite(numbers)]
        if not len(values):
            raise no_values(column)
        if len(values) > most:
            remedy = "Use another method, or raise max_bins."
            raise LimitError(f"it has more than {most:,} different values", remedy, column=column.name)
        cuts = _rounded(column, halfway(values[:-1], values[1:]), step.digits)
        totals = np.zeros((len(cuts) + 2, labels.outcome.width))
        np.add.at(totals, np.searchsorted(cuts, values), tally.totals[is_finite])
        totals[-1] = tally.totals[np.isnan(numbers)].sum(axis=0)
        yield cuts, totals


def _by_kmeans(step: "Discretize", column: Column, rows: Ordered) -> list[float]:
    low, high = rows.extremes()
    if math.isinf(high - low):
        raise too_large(column)
    middle = float(rows.at(np.array([len(rows) // 2]))[0])
    outcome = Outcome(is_number=True, centre=middle, unit=math.ldexp(1, math.frexp(high - low)[1] - 1))
    totals = replace(rows, labels=rows.values, outcome=outcome).totals(
        cutting.prebins(rows, step.prebins, tails=True)
    )
    sizes, sums = totals[:, 0], totals[:, 1]
    starts = [0, *best_partition(squared_errors(sizes, sums / sizes), int(step.bins), 0).starts]
    centres = np.add.reduceat(sums, starts) / np.add.reduceat(sizes, starts)
    # Rounding must not carry a cut onto the value above it.
    cuts = outcome.in_units(centres[:-1] / 2 + centres[1:] / 2)
    return sorted(set(np.minimum(cuts, np.nextafter(outcome.in_units(centres[1:]), -np.inf)).tolist()))


def _by_mdl(step: "Discretize", column: Column, rows: Ordered) -> list[float]:
    return rows.cuts(mdl_places(rows, by_distinct=step.candidates == "distinct", most_bins=step.max_bins))


def _by_chimerge(step: "Discretize", column: Column, rows: Ordered) -> list[float]:
    places = cutting.prebins(rows, step.prebins)
    starts = chimerge(rows.totals(places)[:, :-1], step.significance, step.max_bins)
    return rows.cuts(np.r_[0, places][starts])


def _by_optimum(step: "Discretize", column: Column, rows: Ordered) -> list[float]:
    places, outcome, bins = cutting.prebins(rows, step.prebins), rows.outcome, int(step.bins)
    totals, slack = rows.totals(places), 1e-13 * len(rows)
    sizes, sums = outcome.sizes(totals), outcome.sums(totals)[:, 0]
    if step.criterion == "mse" or outcome.is_number:
        costs = squared_errors(sizes, sums / sizes)
    else:
        costs = impurities(totals[:, :-1], "entropy" if step.criterion == "auto" else step.criterion)
    if step.min_count or step.min_share:
        fewest = max(step.min_count or 1, math.ceil(Fraction(str(step.min_share or 0)) * len(rows)))
        costs[spans(sizes) < min(fewest, len(rows))] = np.inf
    starts = best_partition(costs, bins, slack).starts
    if step.monotone:
        signs = {"increasing": [1], "decreasing": [-1], "auto": [1, -1]}[step.monotone]
        rises = np.diff(
            (np.add.reduceat(sums, [0, *starts]) / np.add.reduceat(sizes, [0, *starts])).round(12)
        )
        if not any((sign * rises >= 0).all() for sign in signs):
            means = (spans(sums) / spans(sizes).clip(1)).round(12)
            starts = _best_monotone(column, costs, [sign * means for sign in signs], bins, slack)
    return rows.cuts(np.r_[0, places][starts])


def _best_monotone(
    column: Column, costs: Floats, trends: Sequence[Floats], bins: int, slack: float
) -> list[int]:
    if min(bins, len(costs)) * costs.size > _MOST_MONOTONE_WORK:
        problem = f"{bins:,} monotone bins from {len(costs):,} parts would take too much memory"
        raise LimitError(problem, "Ask for fewer bins, or lower prebins.", column=column.name)
    best, *other = (best_rising_partition(costs, means, bins, slack) for means in trends)
    return other[0].starts if other and other[0].cost < best.cost - slack else best.starts


_FROM_SORTED: dict[str, Callable[["Discretize", Column, Ordered], list[float]]] = {
    "frequency": _by_many_frequencies,
    "proportional": _by_many_frequencies,
    "width": _by_likelihood,
    "kmeans": _by_kmeans,
    "mdl": _by_mdl,
    "chimerge": _by_chimerge,
    "optimal": _by_optimum,
}
