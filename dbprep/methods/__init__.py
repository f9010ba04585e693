"""Pure NumPy on summaries and batches. Nothing here knows of SQL."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
