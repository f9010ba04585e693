"""The best way to join neighbouring cells into intervals, by dynamic programming.

A matrix here has a row per last cell of an interval, and a column per first cell.
"""

from typing import Literal, NamedTuple

import numpy as np

from dbprep.methods import Floats, x_log_x

Impurity = Literal["entropy", "gini", "error"]


class Partition(NamedTuple):
    cost: float
    starts: list[int]  # the first cell of each interval but the first


def spans(amounts: Floats) -> Floats:
    """The sum over each interval. It is not above 0 where the first cell comes after the last."""
    running = amounts.cumsum()
    found: Floats = np.subtract.outer(running, running - amounts)
    return found


def impurities(counts: Floats, criterion: Impurity) -> Floats:
    """Each interval's impurity times its rows, from class counts per cell."""
    sizes = spans(counts.sum(axis=1))
    found = np.zeros_like(sizes)
    for each in map(spans, counts.T):
        if criterion == "error":
            np.maximum(found, each, out=found)
        else:
            found += x_log_x(each) if criterion == "entropy" else each * each
    if criterion == "gini":
        found /= np.maximum(sizes, 1)
    return np.where(sizes > 0, (x_log_x(sizes) if criterion == "entropy" else sizes) - found, np.inf)


def squared_errors(sizes: Floats, means: Floats) -> Floats:
    """Between each interval's cells. They are measured from its last, so that outliers cost no digits."""
    gaps = np.tril(means - means[:, None])[:, ::-1]
    weighted = gaps * sizes[::-1]
    sums, squares = weighted.cumsum(axis=1)[:, ::-1], (weighted * gaps).cumsum(axis=1)[:, ::-1]
    rows = spans(sizes)
    return np.where(rows > 0, (squares - sums * sums / np.maximum(rows, 1)).clip(0), np.inf)


def best_partition(costs: Floats, most: int, slack: float) -> Partition:
    """Of those within `slack` of the least cost, the one with the fewest intervals."""
    levels, total = [costs[:, 0]], np.empty_like(costs[:, 1:])
    for _ in range(min(most, len(costs)) - 1):
        levels.append(np.add(costs[:, 1:], levels[-1][:-1], out=total).min(axis=1))
    count = _first_least(np.array([level[-1] for level in levels]), slack)
    starts = [len(costs)]
    for level in reversed(levels[:count]):
        starts.append(1 + _first_least(costs[starts[-1] - 1, 1:] + level[:-1], slack))
    return Partition(float(levels[count][-1]), starts[:0:-1])


def best_rising_partition(costs: Floats, means: Floats, most: int, slack: float) -> Partition:
    """The same among those in which no interval's mean is below that of the one before it."""
    size = len(costs)
    means = np.where(np.tri(size, dtype=bool), means, np.inf)
    order = np.argsort(means, axis=1)
    ranked = np.take_along_axis(means, order, axis=1)
    # For each interval, how many of those that end just before it have a mean that is not above its own.
    allowed = np.zeros((size, size), dtype=np.int64)
    for first in range(1, size):
        allowed[first:, first] = np.searchsorted(ranked[first - 1], means[first:, first], side="right")
    rows = np.arange(size)
    picks, order = allowed + (rows - 1).clip(0) * (size + 1), order + rows[:, None] * size
    levels, least = [np.where(rows == 0, costs, np.inf)], np.full((size, size + 1), np.inf)
    for _ in range(min(most, size) - 1):
        np.minimum.accumulate(levels[-1].take(order), axis=1, out=least[:, 1:])
        levels.append(costs + least.take(picks))
    count = _first_least(np.array([level[-1].min() for level in levels]), slack)
    starts, ceiling = [size], np.inf
    for level in reversed(levels[1 : count + 1]):
        last = starts[-1] - 1
        starts.append(_first_least(np.where(means[last] <= ceiling, level[last], np.inf), slack))
        ceiling = means[last, starts[-1]]
    return Partition(float(levels[count][-1].min()), starts[:0:-1])


def _first_least(costs: Floats, slack: float) -> int:
    least = costs.min()
    return int(np.argmax(costs <= least + slack + 1e-12 * abs(least)))
