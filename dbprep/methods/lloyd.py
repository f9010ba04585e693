"""K-means. Rows come as centred matrices whose last line is ones."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dbprep.methods import Array, Floats
from dbprep.methods.passes import Matrices

_MOST_STEPS = 300
_VALUES_HELD = 2**22


def best_start(
    sample: Floats, counts: Floats, k: int, restarts: int, seed: int, tolerance: float
) -> tuple[Floats, float]:
    """The best of some runs on different rows, each of which stands for `counts` rows.

    It has a row per centre, and comes with a line's mean variance within its clusters.
    """
    rng, weighted, x = np.random.default_rng(seed), (sample * counts).T, sample[:-1]

    def totals(centres: Floats) -> Floats:
        return _nearest(_closeness(centres, sample)) @ weighted

    def variance(centres: Floats) -> float:
        gaps = x - centres.T @ _nearest(_closeness(centres, sample))
        return float(np.einsum("ij,ij->j", gaps, gaps) @ counts / counts.sum() / max(len(x), 1))

    starts = (_seeds(x, counts, k, rng) for _ in range(restarts))
    runs = [_settled(totals, start, tolerance * variance(start)) for start in starts]
    least = min(variances := list(map(variance, runs)))
    return next(run for run, each in zip(runs, variances, strict=True) if each <= least * (1 + 1e-9)), least


class _Survey(NamedTuple):
    """While no centre moves by half the `margin`, only the doubtful rows can change their cluster."""

    settled: Floats  # the totals of the other rows
    doubtful: list[Floats]
    margin: float


def on_all_rows(rows: Matrices, centres: Floats, tolerance: float) -> Floats:
    """A pass keeps the rows that lie near a border, so most steps need no other."""
    share = _VALUES_HELD / (rows.passes.rows * (centres.shape[1] + 1))

    def survey(x: Floats, _: Floats) -> _Survey:
        closeness = _closeness(centres, x)
        members, best = _nearest(closeness.copy()), closeness.max(axis=0)
        second = (closeness - members * 1e300).max(axis=0)
        lengths = np.einsum("ij,ij->j", x[:-1], x[:-1])
        margins = np.sqrt(lengths - 2 * np.minimum(second, lengths / 2)) - np.sqrt(
            (lengths - 2 * best).clip(0)
        )
        margin = (
            np.partition(margins, kept)[kept] if (kept := int(share * len(best))) < len(best) else math.inf
        )
        members[:, doubtful := np.flatnonzero(margins < margin)] = 0
        return _Survey(members @ x.T, [x.take(doubtful, axis=1)], float(margin))

    def merged(left: _Survey, right: _Survey) -> _Survey:
        return _Survey(
            left.settled + right.settled, left.doubtful + right.doubtful, min(left.margin, right.margin)
        )

    found = rows.fold(survey, merged)

    def totals(now: Floats) -> Floats:
        nonlocal centres, found
        if np.linalg.norm(now - centres, axis=1).max() > 0.499 * found.margin:
            centres = now
            found = rows.fold(survey, merged)
        return sum((_nearest(_closeness(now, x)) @ x.T for x in found.doubtful), found.settled)

    return _settled(totals, centres, tolerance)


def _settled(totals_at: Callable[[Floats], Floats], centres: Floats, tolerance: float) -> Floats:
    """Lloyd's steps, until the squared moves add up to no more than the tolerance."""
    for _ in range(_MOST_STEPS):
        sizes = (totals := totals_at(centres))[:, -1:]
        before, centres = centres, np.divide(totals[:, :-1], sizes, out=centres.copy(), where=sizes > 0)
        if np.square(centres - before).sum() <= tolerance:
            break
    return centres


def _closeness(centres: Floats, x: Floats) -> Floats:
    """Half of what each row's squared length exceeds its squared distance by."""
    closeness: Floats = np.column_stack([centres, -np.einsum("ij,ij->i", centres, centres) / 2]) @ x
    return closeness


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
