"""Where to cut a numeric column. A value on a cut belongs to the lower bin."""

import math
from collections.abc import Sequence
from itertools import pairwise

from dbprep.methods.selection import Quantile


def equal_width(low: float, high: float, bins: int) -> list[float]:
    if not math.isfinite(high - low):
        return [2 * cut for cut in equal_width(low / 2, high / 2, bins)]
    width = (high - low) / bins
    return sorted({cut for i in range(1, bins) if (cut := low + width * i) < high})


def equal_frequency(quantiles: Sequence[Quantile], highest: float, runner_up: float) -> list[float]:
    """Cuts at the quantiles, without those that would leave a bin empty.

    A cut on the highest value would, so it moves down between that and the runner-up, if there is one.
    """
    cuts: dict[float, float] = {}  # by the greatest value below: two cuts that share it have nothing between
    for value, floor in quantiles:
        if floor < highest:
            cuts.setdefault(floor, value)
        elif runner_up < highest:
            middle = runner_up / 2 + highest / 2
            cuts.setdefault(runner_up, middle if runner_up <= middle < highest else runner_up)
    return list(cuts.values())


def labels(cuts: Sequence[float]) -> list[str]:
    """The bins as intervals, with as many digits as it takes to tell the cuts apart."""
    for digits in range(6, 18):
        texts = [repr(float(f"{cut:.{max(digits, _whole_digits(cut))}g}")).removesuffix(".0") for cut in cuts]
        if len(set(texts)) == len(texts):
            break
    return [
        f"({low}, {high}{')' if high == 'inf' else ']'}" for low, high in pairwise(["-inf", *texts, "inf"])
    ]


def _whole_digits(number: float) -> int:
    return len(f"{abs(number):.0f}") + 1 if abs(number) < 1e15 else 0
