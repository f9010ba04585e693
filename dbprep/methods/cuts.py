"""Where to cut a numeric column. A value on a cut belongs to the lower bin."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from dbprep.methods import Ints
from dbprep.methods.order_statistics import Quantile
from dbprep.methods.ordered import Ordered, halfway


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
            cuts.setdefault(runner_up, halfway(np.array([runner_up]), np.array([highest]))[0])
    return list(cuts.values())


def likeliest_widths(column: Ordered, most: int) -> list[float]:
    """The equal-width cuts, for 2 to `most` bins, whose histogram of the other values best predicts each.

    A value alone in its bin counts as having 1/n of a neighbour, or one outlier would rule out all cuts.
    """
    low, high = column.extremes()
    # Tied values look ever likelier in ever narrower bins, so none may be much narrower than their spacing.
    most = round(min(most, 1 + (high / 2 - low / 2) / column.smallest_gap() * 2))
    choices = [equal_width(low, high, bins) for bins in range(min(2, most), most + 1)]
    places = np.split(column.places(np.concatenate(choices)), np.cumsum([len(cuts) for cuts in choices])[:-1])
    size, scores = len(column), []
    for each in places:
        counts = np.diff(np.r_[0, each, size])
        scores.append(counts @ np.log(np.maximum(counts - 1, 1 / size) * len(counts)))
    return choices[int(np.argmax(np.array(scores) >= max(scores) - 1e-12 * size))]


def prebins(column: Ordered, most: int, *, tails: bool = False) -> Ints:
    """The places between all values or, if those are more than `most`, between parts of equal frequency.

    With `tails`, half of the parts are of equal width instead, so that outliers can be told apart.
    """
    places = column.changes(most)
    if places is not None:
        return places
    parts = most // 2 if tails else most
    ends, repeats = np.unique(
        column.at(np.arange(1, parts + 1) * len(column) // parts - 1), return_counts=True
    )
    # A value that fills a part on its own starts one too.
    cuts = np.r_[
        ends,
        np.nextafter(ends[repeats > 1], -np.inf),
        equal_width(*column.extremes(), parts) if tails else [],
    ]
    found: Ints = np.setdiff1d(column.places(cuts), [0, len(column)])
    return found


def spelt(cuts: Sequence[float]) -> list[str]:
    """With as many digits as it takes to tell the cuts apart."""
    for digits in range(6, 18):
        texts = [repr(float(f"{cut:.{max(digits, _whole_digits(cut))}g}")).removesuffix(".0") for cut in cuts]
        if len(set(texts)) == len(texts):
            break
    return texts


def labels(cuts: Sequence[float], spellings: Sequence[str] | None = None) -> list[str]:
    """The bins as intervals."""
    ends = pairwise(["-inf", *(spellings or spelt(cuts)), "inf"])
    return [f"({low}, {high}{')' if high == 'inf' else ']'}" for low, high in ends]


def _whole_digits(number: float) -> int:
    return len(f"{abs(number):.0f}") + 1 if abs(number) < 1e15 else 0
