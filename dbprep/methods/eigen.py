"""Principal axes that depend on the data alone, not on rounding or the solver."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from dbprep.methods import Floats
from dbprep.methods.lanczos import Operator, leading_pairs

_TIE = 1e-9  # relative differences below this are rounding
_WIDE = 400  # columns, from which a few axes are found sooner by iteration


class Axes(NamedTuple):
    variances: Floats  # falling; exactly 0 beyond the rank. There may be more of them than directions.
    directions: Floats  # a unit row per axis, whose largest entry is positive


def principal_axes(covariance: Floats, count: int, mean: Floats | None = None) -> Axes:
    """The first axes of the covariance or, given the `mean`, those of the rows as they stand, uncentred."""
    width = len(covariance)
    if width >= _WIDE and 8 * count <= width:
        whole = covariance if mean is None else covariance + np.outer(mean, mean)
        found = leading_axes(whole.__rmatmul__, width, count)
        if found.variances.min() > found.variances[0] * 1e-7:  # smaller ones need the care below
            return found
    # The correlation matrix shows the rank whatever the columns' units. Its root, scaled back, keeps
    # twice the digits of the small axes that the covariance matrix itself would.
    spread, weights, vectors = correlation_axes(covariance, 1e-13)
    root = (vectors * np.sqrt(weights)).T * spread
    rank = len(root)
    if mean is not None:
        root = np.vstack([root, mean])
        lengths = np.linalg.norm(root, axis=0)
        rank = int(np.linalg.matrix_rank(root / np.where(lengths > 0, lengths, 1), rtol=1e-12))
    return axes_of_rows(root, rank, count)


def leading_axes(times: Operator, width: int, count: int, threads: int = 1) -> Axes:
    """The same for a matrix that is known only by its products. Beyond the rank, the directions are 0."""
    variances, directions, noise = np.zeros(0), np.zeros((0, width)), 0.0

    # The iteration squares what it multiplies, which must neither overflow nor vanish.
    unit = float(np.abs(times(np.random.default_rng(0).random((1, width)))).max()) or 1.0

    def rest_times(rows: Floats) -> Floats:
        products = _without(times(_without(rows, directions)), directions)
        products /= unit
        return products

    # Axes far below the largest are found once that is taken out.
    while (wanted := count - len(variances)) > 0:
        values, vectors = leading_pairs(rest_times, width, wanted, noise, threads)
        if not len(values):
            break
        vectors = _without(vectors, directions)
        if len(values) < wanted:  # any error in these stays behind, so they get one more step
            vectors = _without(np.linalg.qr(rest_times(vectors).T)[0].T, directions)
            errors = np.linalg.norm(_without(rest_times(vectors), vectors), axis=1)
            noise += 100 * float((errors / values) @ errors) + 1e-26 * values[0]
        variances, directions = np.append(variances, values), np.vstack([directions, vectors])
    found = _settled(np.sqrt(variances), directions, count) if len(variances) else directions
    missing = count - len(found)
    return Axes(np.pad(variances[:count] * unit, (0, missing)), np.pad(found, [(0, missing), (0, 0)]))


def _without(rows: Floats, directions: Floats) -> Floats:
    return rows - rows @ directions.T @ directions if len(directions) else rows


def correlation_axes(covariance: Floats, least: float) -> tuple[Floats, Floats, Floats]:
    """Each column's spread, and the eigenvalues and vectors of the correlations that are more than noise."""
    spread = np.sqrt(covariance.diagonal().clip(0))
    units = np.where(spread > 0, spread, 1)
    weights, vectors = np.linalg.eigh(covariance / units / units[:, None])
    real = weights > max(weights[-1], 1) * least
    return spread, weights[real], vectors[:, real]


def axes_of_rows(rows: Floats, rank: int, count: int) -> Axes:
    """The axes of `rows.T @ rows`."""
    _, singular, directions = np.linalg.svd(rows, full_matrices=count > rank)
    singular = np.pad(singular[:rank], (0, rows.shape[1] - rank))
    return Axes(singular**2, _settled(singular[: len(directions)], directions, count))


def _settled(singular: Floats, directions: Floats, count: int) -> Floats:
    new_value = singular[1:] < singular[:-1] * (1 - _TIE)
    spaces = np.split(directions, np.flatnonzero(new_value) + 1)
    return np.array([oriented(each) for each in islice((d for s in spaces for d in _canonical(s)), count)])


def _canonical(space: Floats) -> Iterator[Floats]:
    """Any basis suits axes of equal variance. Take the one that lies nearest to the columns, in order."""
    if len(space) == 1:
        yield space[0]
        return
    rest = space.copy()
    for _ in space:
        nearest = rest[:, _first_largest(np.einsum("ij,ij->j", rest, rest))]
        nearest = nearest / np.linalg.norm(nearest)
        yield (direction := nearest @ rest)
        rest -= np.outer(nearest, direction)


def oriented(direction: Floats) -> Floats:
    turned: Floats = direction * np.sign(direction[_first_largest(np.abs(direction))]) + 0.0
    return turned


def _first_largest(values: Floats) -> int:
    return int(np.argmax(values >= values.max() * (1 - _TIE)))
