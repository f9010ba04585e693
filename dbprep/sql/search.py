"""A number's place among rising cuts."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from dbprep.schema import Kind
from dbprep.sql.columns import Column, formula
from dbprep.types import INTEGER

_TREE_LIMIT = 128  # a tree of CASEs costs time per branch
_GRID = 1024


def cuts_below(x: Column, cuts: Sequence[float]) -> Column:
    """How many cuts lie below a DOUBLE: its bin, counted from 0. NULL where it is missing."""
    if any(left >= right for left, right in pairwise(cuts)):
        raise ValueError("cuts do not rise")
    if len(cuts) <= _TREE_LIMIT:
        return formula("search.tree", x, type=INTEGER, kind=Kind.CATEGORICAL, cuts=cuts)
    # An even grid over most of the cuts says where to start, which leaves a few steps of a binary search.
    low, high = cuts[4], cuts[-5]
    scale = min(max(_GRID / (high - low), 1e-300), 1e300)
    with np.errstate(over="ignore"):
        cells = np.floor(((np.array(cuts) - low) * scale).clip(-1, _GRID)).astype(int) + 1
    per_cell = np.bincount(cells, minlength=_GRID + 2)
    return formula(
        "search.grid",
        x,
        type=INTEGER,
        kind=Kind.CATEGORICAL,
        cuts=cuts,
        low=low,
        scale=scale,
        starts=(per_cell.cumsum() - per_cell).tolist(),
        steps=[2**power for power in reversed(range(int(per_cell.max()).bit_length()))],
    )
