"""Fisher's discriminants.

They are found as the shares of the total scatter that lie between the classes. That needs no inverse of the
within-class scatter, and so keeps the best direction of all: one in which the classes do not vary.
"""

from typing import Literal, NamedTuple

import numpy as np

from dbprep.methods import Floats
from dbprep.methods.eigen import axes_of_rows, correlation_axes, oriented

_NOISE = 1e-11  # of the total scatter


class Discriminants(NamedTuple):
    directions: Floats  # a row each, scaled to unit pooled variance within the classes, if they vary
    shares: Floats  # of each direction's scatter that lies between the classes; one for every direction
    shrinkage: float


def discriminants(
    total: Floats, sizes: Floats, sums: Floats, count: int, shrinkage: float | Literal["auto"]
) -> Discriminants:
    """From the total scatter, and per class its rows and the sum of their distances from the overall mean."""
    rows, width = sizes.sum(), len(total)
    between = sums[sizes > 0] / np.sqrt(sizes[sizes > 0, None])
    freedom = max(rows - len(between), 1)
    if shrinkage:
        within = total - between.T @ between
        spreads = np.where(within.diagonal() > _NOISE * total.diagonal(), within.diagonal(), 0)
        goal = spreads if shrinkage == "auto" else np.full(width, spreads.mean())
        shrinkage = _oracle_shrinkage(within, spreads, freedom) if shrinkage == "auto" else shrinkage
        total = total + shrinkage * (np.diag(goal) - within)
    spread, weights, vectors = correlation_axes(total, _NOISE)
    whitener = (vectors / np.sqrt(weights)) @ vectors.T / np.where(spread > 0, spread, np.inf)
    whitened = between @ whitener.T
    rank = min(len(between) - 1, int((np.linalg.svd(whitened, compute_uv=False) ** 2 > _NOISE**2).sum()))
    shares, axes = axes_of_rows(whitened, rank, count)
    shares[shares > 1 - _NOISE] = 1
    kept = shares[:count]
    variances = np.where(kept < 1, (1 - kept) / freedom, 1 / max(rows - 1, 1))
    directions = axes @ whitener * ((kept > 0) / np.sqrt(variances))[:, None]
    return Discriminants(
        np.array(list(map(oriented, directions))), shares[: max(rank, count)], float(shrinkage)
    )


def _oracle_shrinkage(within: Floats, spreads: Floats, freedom: float) -> float:
    """The oracle approximating shrinkage of Chen, Wiesel, Eldar and Hero (2010), for the correlations."""
    varying = np.flatnonzero(spreads)
    units = np.sqrt(spreads[varying])
    squares, width = (
        float(((within[np.ix_(varying, varying)] / units / units[:, None]) ** 2).sum()),
        len(varying),
    )
    gap = (freedom + 1) * (squares - width)
    return min((squares + width**2) / gap, 1.0) if gap > 0 else 1.0
