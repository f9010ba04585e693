"""Kerber's ChiMerge: join the two neighbours whose classes differ least, until all differ significantly."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from dbprep.methods import Floats


def chimerge(counts: Floats, significance: float, most_bins: int | None) -> list[int]:
    """From class counts per interval, the numbers of the intervals that start a bin, after the first."""
    from scipy.special import chdtri

    threshold = chdtri(max(1, np.count_nonzero(counts.any(axis=0)) - 1), significance)
    rows: list[list[int]] = counts.astype(np.int64).tolist()
    starts = list(range(len(rows)))
    # By the start of the right one of two neighbours.
    scores = np.array([math.inf, *(_chi_squared(*pair) for pair in pairwise(rows))])
    while len(starts) > 1:
        right = int(np.argmax(scores <= scores.min() * (1 + 1e-12)))
        if scores[right] > threshold and len(starts) <= (most_bins or len(starts)):
            break
        at = starts.index(right)
        del starts[at]
        rows[starts[at - 1]] = [a + b for a, b in zip(rows[starts[at - 1]], rows[right], strict=True)]
        scores[right] = math.inf
        for left, right in pairwise(starts[max(at - 2, 0) : at + 1]):
            scores[right] = _chi_squared(rows[left], rows[right])
    return starts[1:]


def _chi_squared(left: Sequence[int], right: Sequence[int]) -> float:
    """Pearson's statistic for two rows, without the classes that neither holds."""
    m, n = sum(left), sum(right)
    return sum((a * n - b * m) ** 2 / (a + b) for a, b in zip(left, right, strict=True) if a + b) / (m * n)
