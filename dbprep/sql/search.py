"""A number's place among rising cuts."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dbprep.methods.ordered import halfway
from dbprep.schema import Kind
from dbprep.sql.columns import Column, formula
from dbprep.sql.lookups import element
from dbprep.types import DOUBLE, INTEGER, Value

_TREE_LIMIT = 64  # a tree of CASEs costs time per branch
_MOST_CELLS = 4096  # and a list per entry


def cuts_below(x: Column, cuts: Sequence[float]) -> Column:
    """How many cuts lie below a DOUBLE: its bin, counted from 0. NULL where it is missing."""
    if any(left >= right for left, right in pairwise(cuts)):
        raise ValueError("cuts do not rise")
    if len(cuts) <= _TREE_LIMIT:
        return formula("search.tree", x, type=INTEGER, kind=Kind.CATEGORICAL, cuts=cuts)
    # An even grid says where to start, leaving few steps of a binary search. It may leave outliers out.
    grid = min((_grid(cuts, outliers) for outliers in (0, 3, 15)), key=lambda each: each.steps)
    bins = partial(formula, name=f"{x.name}_bin", type=INTEGER, kind=Kind.CATEGORICAL)
    passed = bins("search.start", x, low=grid.low, scale=grid.scale, starts=grid.starts)
    for step in (2**power for power in reversed(range(grid.steps))):
        passed = bins("search.advance", x, passed, cuts=[*cuts, *["inf"] * 2**grid.steps], step=step)
    return passed


class _Grid(NamedTuple):
    low: float
    scale: float
    starts: list[int]  # the cuts before each cell. The first and last cell take all that lies outside.
    steps: int


def _grid(cuts: Sequence[float], outliers: int) -> _Grid:
    low, high, size = cuts[outliers], cuts[-1 - outliers], min(3 * len(cuts), _MOST_CELLS)
    scale = min(max(size / (high - low), 1e-300), 1e300)
    with np.errstate(over="ignore"):
        cells = np.floor(((np.array(cuts) - low) * scale).clip(-1, size)).astype(int) + 1
    per_cell = np.bincount(cells, minlength=size + 2)
    return _Grid(low, scale, (per_cell.cumsum() - per_cell).tolist(), int(per_cell.max()).bit_length())


def snapped(column: Column, values: Iterable[Value | None]) -> Column:
    """A DOUBLE that misses one of some values by no more than rounding becomes that value."""
    known = sorted({value for value in values if isinstance(value, float)})
    if column.type != DOUBLE or not known:
        return column
    number = cuts_below(column, halfway(np.array(known[:-1]), np.array(known[1:])))
    margin = 1e-9 * (max(map(abs, known)) or 1.0)
    return formula(
        "search.snap", column, element(number, known, DOUBLE, column.kind), may_be_nan=True, margin=margin
    )
