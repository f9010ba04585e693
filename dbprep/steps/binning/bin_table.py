"""What Discretize keeps of each column, and shows in `learned()`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from dbprep.methods import Floats
from dbprep.methods.cuts import labels
from dbprep.methods.totals import Outcome
from dbprep.step import Row
from dbprep.steps.cross_fitting import Codes, per_class
from dbprep.steps.learned import per_class_columns
from dbprep.types import Value


@dataclass(frozen=True)
class Evidence:
    bins: list[Value | None]  # those that had rows, with None for missing
    weights: list[Codes]


@dataclass(frozen=True)
class Bins:
    """Counts and means are per bin, and then for the missing values."""

    cuts: list[float]
    counts: list[int]
    class_counts: list[list[int]]  # a list per class
    target_means: list[float | None]  # of a numeric target
    evidence: Evidence | None = None


@dataclass(frozen=True)
class Binning:
    classes: list[Value] | None
    columns: dict[str, Bins]


def described(cuts: list[float], totals: Floats, outcome: Outcome) -> Bins:
    means = []
    if outcome.is_number:
        pairs = zip(
            outcome.in_units(outcome.means(totals))[:, 0].tolist(), outcome.sizes(totals), strict=True
        )
        means = [mean if size else None for mean, size in pairs]
    class_counts = totals[:, : outcome.classes].T.astype(int).tolist()
    return Bins(cuts, outcome.rows(totals).astype(int).tolist(), class_counts, means)


def table_rows(state: Binning) -> Iterator[Row]:
    shares = per_class_columns("share", state.classes or [])
    weights = per_class_columns("woe", per_class(state.classes)) or ["woe"]
    for name, bins in state.columns.items():
        numbers = [*range(len(bins.cuts) + 1), None]
        bounds = [*zip([-math.inf, *bins.cuts], [*bins.cuts, math.inf], strict=True), (None, None)]
        places = {number: at for at, number in enumerate(bins.evidence.bins)} if bins.evidence else {}
        for at, (number, label) in enumerate(zip(numbers, [*labels(bins.cuts), "missing"], strict=True)):
            row: Row = {"column": name, "bin": number, "label": label}
            row |= {"lower": bounds[at][0], "upper": bounds[at][1], "count": bins.counts[at]}
            known = sum(counts[at] for counts in bins.class_counts)
            for share, counts in zip(shares, bins.class_counts, strict=True):
                row[share] = counts[at] / known if known else None
            if bins.target_means:
                row["target_mean"] = bins.target_means[at]
            for weight, codes in zip(weights, bins.evidence.weights if bins.evidence else (), strict=False):
                row[weight] = codes.scoring[places.get(number, -1)]
            yield row
