"""Principal axes that depend on the data alone, not on rounding or the solver."""

from typing import NamedTuple

import numpy as np

from dbprep.methods import Floats

_TIE = 1e-9  # relative differences below this are rounding


class Axes(NamedTuple):
    variances: Floats  # falling; exactly 0 beyond the rank
    directions: Floats  # a unit row per axis, whose largest entry is positive


def principal_axes(covariance: Floats) -> Axes:
    # The correlation matrix shows the rank whatever the columns' units. Its root, scaled back, keeps
    # twice the digits of the small axes that the covariance matrix itself would.
    spread = np.sqrt(covariance.diagonal().clip(0))
    units = np.where(spread > 0, spread, 1)
    weights, vectors = np.linalg.eigh(covariance / units / units[:, None])
    real = weights > max(weights[-1], 1) * 1e-13
    root = (vectors[:, real] * np.sqrt(weights[real])).T * spread
    _, singular, directions = np.linalg.svd(root)
    singular = np.pad(singular, (0, len(covariance) - len(singular)))
    new_value = singular[1:] < singular[:-1] * (1 - _TIE)
    bases = [_canonical(space) for space in np.split(directions, np.flatnonzero(new_value) + 1)]
    return Axes(singular**2, np.array([_oriented(direction) for basis in bases for direction in basis]))


def _canonical(space: Floats) -> Floats:
    """Any basis suits axes of equal variance. Take the one that lies nearest to the columns, in order."""
    if len(space) == 1:
        return space
    rest, basis = space.copy(), []
    for _ in space:
        nearest = rest[:, _first_largest(np.einsum("ij,ij->j", rest, rest))]
        nearest = nearest / np.linalg.norm(nearest)
        basis.append(nearest @ rest)
        rest -= np.outer(nearest, basis[-1])
    return np.array(basis)


def _oriented(direction: Floats) -> Floats:
    oriented: Floats = direction * np.sign(direction[_first_largest(np.abs(direction))]) + 0.0
    return oriented


def _first_largest(values: Floats) -> int:
    return int(np.argmax(values >= values.max() * (1 - _TIE)))
