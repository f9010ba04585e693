"""The power that makes a column most nearly normal.

Both transforms are (exp(rate * log) - 1) / rate. Box-Cox takes ln(x), at the power as its rate. Yeo-Johnson
takes ln(1 + |x|) with the sign of x, and lowers the rate by 2 where that is negative.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dbprep.methods import Array, Floats

_CELLS = 8192
_STEEPEST = (
    25  # the log of the ratio of the curve's slopes at its ends; beyond it, different values would merge
)
_LARGEST_EXPONENT = 300  # its square must still be a number


def logs(values: Floats, *, signed: bool) -> Floats:
    return np.copysign(np.log1p(np.abs(values)), values) if signed else np.log(values)


def curve(rate: Any, log: Any) -> Any:
    return np.expm1(rate * log) / rate if rate else log


@dataclass(frozen=True)
class Grid:
    """Cuts the range of the logs into cells, so that one pass over the rows serves every power."""

    low: float
    high: float

    @property
    def _width(self) -> float:
        return max((self.high - self.low) / _CELLS, abs(self.high) * 2**-48, 1e-300)

    @property
    def _first(self) -> int:
        return math.floor(self.low / self._width) - 1

    def sums(self, logs: Floats) -> Floats:
        """Per cell, of the first powers of the logs' places in it. Zero is on an edge."""
        scaled = logs / self._width
        floors = np.floor(scaled)
        cells, places = (floors - self._first).clip(0, _CELLS + 2).astype(np.int64), scaled - floors
        squares = places * places
        powers = [None, places, squares, squares * places]
        return np.array([np.bincount(cells, each, _CELLS + 3) for each in powers])

    def points(self, sums: Floats) -> tuple[Floats, Floats]:
        """Two weighted logs per cell that have the first three moments of all in it (Gaussian quadrature)."""
        cells = np.flatnonzero(sums[0])
        sizes = sums[0, cells]
        mean, square, cube = sums[1:, cells] / sizes
        variance = (square - mean**2).clip(0)
        is_spread = variance > 1e-10
        tilt = np.where(is_spread, (cube - 3 * mean * square + 2 * mean**3) / 2 / variance.clip(1e-10), 0)
        reach = np.sqrt(variance + tilt**2)
        upper = (1 - tilt / reach.clip(1e-10)) / 2
        middles = cells + self._first + mean + tilt
        return np.r_[middles - reach, middles + reach] * self._width, np.r_[
            sizes * (1 - upper), sizes * upper
        ]


class Power(NamedTuple):
    power: float
    origin: float  # the log from which the curve is measured, so that far from 0 no digits are lost
    mean: float  # of the curve so measured
    deviation: float


def likeliest_power(grid: Grid, sums: Floats, *, signed: bool) -> Power | None:
    """None if every power would overflow."""
    from scipy.optimize import brentq

    points, weights = grid.points(sums)
    weights = weights / weights.sum()
    centre, is_lowered = float(points @ weights), signed & (points < 0) & (grid.low < 0)
    origin = 0.0 if grid.low < 0 < grid.high else centre
    above, below = points[~is_lowered] - origin, points[is_lowered] - origin
    weights, unit = np.r_[weights[~is_lowered], weights[is_lowered]], grid.high - grid.low

    def moments(power: complex) -> tuple[Any, Any]:
        values: Array = np.r_[curve(power, above), curve(power - 2, below)] / unit
        mean = values @ weights
        return mean, (values - mean) ** 2 @ weights

    def slope(power: float) -> float:
        """Of the log-likelihood. An imaginary step gives a derivative without a difference's rounding."""
        step = 1e-30 * max(high - low, 1)
        variance = moments(complex(power, step))[1]
        return float(centre - origin - variance.imag / step / variance.real / 2)

    low, high = _allowed_powers(grid, signed)
    if low > high:
        return None
    power = low if slope(low) <= 0 else high if slope(high) >= 0 else brentq(slope, low, high, xtol=1e-14)
    mean, variance = moments(power)
    return Power(float(power), origin, float(mean) * unit, math.sqrt(variance) * unit)


def _allowed_powers(grid: Grid, signed: bool) -> tuple[float, float]:
    """Those that neither overflow nor merge values. A straight line, of power 1, merges none."""
    sides = (
        {0: (max(grid.low, 0), grid.high), 2: (grid.low, min(grid.high, 0))}
        if signed
        else {0: (grid.low, grid.high)}
    )
    low, high = -math.inf, math.inf
    for flat, (start, end) in sides.items():  # at the power `flat`, the side's curve is the log itself
        if start < end:
            safe, gentle = _LARGEST_EXPONENT / max(-start, end, 1e-100), _STEEPEST / (end - start)
            low = max(low, flat - safe, min(flat - gentle, 1))
            high = min(high, flat + safe, max(flat + gentle, 1))
    return low, high
