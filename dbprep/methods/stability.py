"""How far two samples differ, and how far chance alone takes them once in a thousand times."""

import math
from collections.abc import Sequence

_DEVIATIONS = 3.09  # of a normal distribution, that are passed so rarely


def psi(was: Sequence[float], now: Sequence[float]) -> float:
    """The population stability index of two histograms. A bin that one leaves empty gets half a row."""
    before, after, total = sum(was), sum(now), 0.0
    for old, new in zip(was, now, strict=True):
        if old or new:
            # An empty bin must not seem fuller than the other's, as half a row of a small sample would.
            p = old / before or min(0.5 / before, new / after)
            q = new / after or min(0.5 / after, p)
            total += (q - p) * math.log(q / p)
    return total


def chance_of_psi(was: Sequence[float], now: Sequence[float]) -> float:
    """Scaled by the sizes, the index follows chi-squared, whose quantile is Wilson and Hilferty's."""
    freedom = max(sum(map(bool, was)) - 1, 1)
    spread = 2 / (9 * freedom)
    return freedom * (1 - spread + _DEVIATIONS * math.sqrt(spread)) ** 3 * (1 / sum(was) + 1 / sum(now))


def chance_of_share(share: float, before: int, after: int) -> float:
    return _DEVIATIONS * math.sqrt(share * (1 - share) * (1 / before + 1 / after))
