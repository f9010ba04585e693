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
