"""Matrices that keep the distances between rows, on average."""

import math
from typing import Literal

import numpy as np

from dbprep.methods import Floats

RandomKind = Literal["gaussian", "sparse", "orthogonal"]


def safe_dimension(rows: int, eps: float) -> int:
    """The Johnson-Lindenstrauss bound, as Dasgupta and Gupta (2003) state it."""
    return max(int(4 * math.log(rows) / (eps**2 / 2 - eps**3 / 3)), 1)


def random_matrix(kind: RandomKind, count: int, width: int, density: float, seed: bytes) -> Floats:
    from scipy.special import ndtri

    # NumPy promises the same raw bits in every version, but not the same distributions.
    bits = np.random.PCG64(int.from_bytes(seed, "little")).random_raw((count, width))
    shares = ((bits >> 12) + 0.5) / 2**52
    matrix: Floats
    if kind == "sparse":
        signs = (shares < density / 2).astype(float) - (shares > 1 - density / 2)
        matrix = signs / math.sqrt(density * count)
    elif kind == "gaussian":
        matrix = ndtri(shares) / math.sqrt(count)
    else:
        unit, triangle = np.linalg.qr(ndtri(shares).T)
        matrix = (unit * np.sign(triangle.diagonal())).T * math.sqrt(width / count)
    return matrix
