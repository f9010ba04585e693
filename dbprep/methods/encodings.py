"""Numbers for categories, from the target's totals in each.

Each function gives a row per category, and a column per output.
A category without rows gets what an unseen one should.
"""

from collections.abc import Callable
from typing import Literal

import numpy as np

from dbprep.methods import Array, Floats
from dbprep.methods.eigen import principal_axes
from dbprep.methods.partition import best_partition, squared_errors
from dbprep.methods.totals import Outcome

Encoder = Callable[[Floats], Array]

_CELLS = 1000  # for the first partition of `_centres`
_DECIMALS = 10  # means that agree so far are tied, whatever the order in which they were summed


def smoothed_means(outcome: Outcome, totals: Floats, smoothing: float | Literal["auto"]) -> Floats:
    """An "auto" smoothing is, per category, its variance as a share of the overall one (empirical Bayes)."""
    if smoothing != "auto":
        return outcome.in_units(outcome.means(totals, smoothing))
    within, overall = _variances(outcome, totals), _variances(outcome, totals.sum(axis=0, keepdims=True))
    return outcome.in_units(outcome.means(totals, within / np.where(overall > 0, overall, 1)))


def _variances(outcome: Outcome, totals: Floats) -> Floats:
    means = outcome.means(totals)
    squares = totals[:, [2]] / totals[:, [0]].clip(1) if outcome.is_number else means
    variances: Floats = (squares - means * means).clip(0)
    return variances


def weights_of_evidence(outcome: Outcome, totals: Floats, smoothing: float) -> Floats:
    """The log of a category's share of a class over its share of the rest. Each cell gets `smoothing`."""
    sizes = outcome.sizes(totals)
    seen, weights = sizes > 0, np.zeros_like(outcome.sums(totals))
    inside = outcome.sums(totals[seen])
    inside, outside = inside + smoothing, sizes[seen, None] - inside + smoothing
    with np.errstate(divide="ignore", invalid="ignore"):
        weights[seen] = np.log(inside / inside.sum(axis=0) / (outside / outside.sum(axis=0)))
    return weights


def ranks_by_mean(outcome: Outcome, totals: Floats) -> Array:
    """From 0, and by the categories' own order on ties."""
    order = np.argsort(outcome.means(totals)[:, 0].round(_DECIMALS), kind="stable")
    return np.argsort(order)[:, None]


def clusterer(outcome: Outcome, all_rows: Floats, count: int) -> Encoder:
    """Clusters the categories of any totals, and numbers the clusters like their nearest in `all_rows`."""
    from scipy.optimize import linear_sum_assignment

    named = _centres(outcome, all_rows, count)

    def clusters(totals: Floats) -> Array:
        centres = _centres(outcome, totals, len(named)) if outcome.sizes(totals).any() else named
        _, numbers = linear_sum_assignment(((centres[:, None] - named) ** 2).sum(axis=2))
        found: Array = numbers[_nearest(outcome.means(totals), centres), None]
        return found

    return clusters


def _centres(outcome: Outcome, totals: Floats, count: int) -> Floats:
    """By k-means of the categories' means, weighted by their rows, in order along the principal axis.

    It starts from the best partition along that axis, which for a single mean is the best there is.
    """
    seen = totals[outcome.sizes(totals) > 0]
    points, weights = outcome.means(seen).round(_DECIMALS), outcome.sizes(seen)
    centred = points - np.average(points, axis=0, weights=weights)
    axis = principal_axes((centred.T * weights) @ centred, 1).directions[0]
    places, cells = np.unique((points @ axis).round(_DECIMALS), return_inverse=True)
    cells = cells * min(_CELLS, len(places)) // len(places)
    sizes: Array = np.bincount(cells, weights)
    costs = squared_errors(sizes, np.bincount(cells, weights * (points @ axis)) / sizes)
    groups = np.searchsorted(best_partition(costs, count, 0).starts, cells, side="right")
    for _ in range(100):
        sizes = np.bincount(groups, weights)
        sums = np.column_stack([np.bincount(groups, weights * each) for each in points.T])
        centres = sums[sizes > 0] / sizes[sizes > 0, None]
        groups, before = _nearest(points, centres), groups
        if (groups == before).all():
            break
    return centres[np.argsort(centres @ axis, kind="stable")]


def _nearest(points: Floats, centres: Floats) -> Array:
    least, nearest = np.full(len(points), np.inf), np.zeros(len(points), dtype=np.int64)
    for number, centre in enumerate(centres):
        distances = np.linalg.norm(points - centre, axis=1)
        is_nearer = distances < least - 10.0**-_DECIMALS
        least[is_nearer], nearest[is_nearer] = distances[is_nearer], number
    return nearest
