"""Pure NumPy on summaries and batches. Nothing here knows of SQL."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Array = NDArray[Any]
Matrix = np.ndarray  # of floats, as a fitted state may hold one


def x_log_x(counts: Array) -> Floats:
    """The term of which entropies are made, in nats. It is 0 for a count of 0."""
    terms: Floats = counts * np.log(np.maximum(counts, 1))
    return terms


def bits(counts: Array) -> Floats:
    """The same in bits, for counts that may be fractions."""
    terms: Floats = counts * np.log2(np.maximum(counts, 1e-300))
    return terms


def rounded(scores: Floats) -> Floats:
    """To about 11 digits, so that equal scores tie although they were summed in another order."""
    fraction, exponent = np.frexp(scores)
    found: Floats = np.ldexp(np.round(fraction * 2**36), exponent - 36)
    return found
