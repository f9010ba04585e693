"""K-means. Rows come as centred matrices whose last line is ones."""

import math
from collections.abc import Sequence

import numpy as np

from dbprep.methods import Array, Floats
from dbprep.methods.passes import Block, Held, Matrices

_MOST_STEPS = 300


def best_start(sample: Floats, counts: Floats, k: int, restarts: int, seed: int, tolerance: float) -> Floats:
    """The best of some runs on different rows, each of which stands for `counts` rows. A row per centre."""
    rng, rows = np.random.default_rng(seed), Matrices(Held(Block(sample, counts)))
    runs = [settled(rows, _seeds(sample[:-1], counts, k, rng), tolerance, True) for _ in range(restarts)]
    least = min(error for _, error in runs)
    return next(centres for centres, error in runs if error <= least + 1e-9 * abs(least))


def settled(
    rows: Matrices, centres: Floats, tolerance: float, is_weighted: bool = False
) -> tuple[Floats, float]:
    """Lloyd's steps, until the squared moves add up to no more than the tolerance.

    Also gives the squared distances' sum, less a constant. If it `is_weighted`, y holds the weights.
    """
    for _ in range(_MOST_STEPS):
        planes = np.column_stack([centres, -np.einsum("ij,ij->i", centres, centres) / 2])

        def sums(x: Floats, y: Floats, planes: Floats = planes) -> Sequence[Array]:
            members = _nearest(planes @ x)
            return [(members * y if is_weighted else members) @ x.T]

        (totals,) = rows.total(sums)
        sizes = totals[:, -1:]
        before, centres = centres, np.divide(totals[:, :-1], sizes, out=centres.copy(), where=sizes > 0)
        if np.square(centres - before).sum() <= tolerance:
            break
    return centres, -float((sizes * centres**2).sum())


def _nearest(closeness: Floats) -> Floats:
    """A 1 in each column, for the first of the closest centres. It overwrites its input."""
    best = closeness.max(axis=0)
    is_best = closeness >= best - 1e-11 * np.abs(best)
    if np.count_nonzero(is_best) > len(best):
        is_best &= is_best.cumsum(axis=0) == 1
    np.copyto(closeness, is_best)
    return closeness


def _seeds(x: Floats, counts: Floats, k: int, rng: np.random.Generator) -> Floats:
    """Greedy k-means++. With fewer than k different rows, there are fewer centres."""

    def drawn(weights: Floats, count: int) -> Array:
        line = weights.cumsum()
        return np.array(np.searchsorted(line, rng.random(count) * line[-1], side="right"))

    def squares(row: int) -> Floats:
        gaps = x - x[:, row, None]
        found: Floats = np.einsum("ij,ij->j", gaps, gaps)
        return found

    chosen = drawn(counts, 1).tolist()
    nearest = squares(chosen[0])
    while len(chosen) < k and nearest.any():
        candidates = drawn(nearest * counts, 2 + int(math.log(k)))
        after = [np.minimum(nearest, squares(row)) for row in candidates]
        errors = np.array([each @ counts for each in after])
        best = int(np.argmax(errors <= errors.min() * (1 + 1e-9)))
        nearest = after[best]
        chosen.append(candidates[best])
    return x[:, chosen].T
