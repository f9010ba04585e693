"""Which splits a tree takes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dbprep.methods import Floats
from dbprep.methods.passes import Passes
from dbprep.methods.trees import buckets
from dbprep.methods.trees.impurity import Impurity, SquaredError
from dbprep.methods.trees.nodes import Node, Router
from dbprep.methods.trees.splits import Search, Split, Splits, leaves_at_once, rounding

_LEAST_WEIGHT = 1e-9  # of a branch


@dataclass(frozen=True)
class Stops:
    depth: int
    nodes: int
    gain: float  # per row
    relative_gain: float
    significance: float | None


class _Offer(NamedTuple):
    leaf: Node
    feature: int
    split: Split
    gain: float


def grown(passes: Passes, categories: Sequence[int | None], search: Search, stops: Stops) -> Node:
    impurity, root = search.impurity, _root(passes, search.impurity)
    scales = buckets.scales(passes, categories)
    leaves, room = [root], stops.nodes - 1
    for _ in range(stops.depth if scales else 0):
        leaves = [leaf for leaf in leaves if _may_split(leaf, search)]
        router, at_once = Router(root), leaves_at_once(scales, impurity)
        offers: list[_Offer] = []
        for start in range(0, len(leaves) if room > 1 else 0, at_once):
            some = leaves[start : start + at_once]
            offers += _offers(some, Splits(passes, router, some, scales, search), search, stops)
        for offer in sorted(offers, key=lambda each: -float(f"{each.gain:.8g}")):
            if len(branches := _branches(offer.leaf, offer.split, impurity)) <= room:
                leaf, room = offer.leaf, room - len(branches)
                leaf.feature, leaf.cut, leaf.branches = (
                    offer.feature,
                    offer.split.cut,
                    list(branches.values()),
                )
                leaf.codes = list(branches) if categories[offer.feature] else []
        if not (leaves := [branch for leaf in leaves for branch in leaf.branches]):
            break
    return root


def _root(passes: Passes, impurity: Impurity) -> Node:
    def measured(centre: float, unit: float) -> Node:
        def totals(y: Floats) -> Floats:
            labels = (y - centre) / unit if isinstance(impurity, SquaredError) else y.astype(int)
            return impurity.add_up(np.zeros(len(y), int), labels, None, 1)[:, 0]

        return _node(passes.fold(lambda block: totals(block.y), np.add), impurity, centre, unit)

    if not isinstance(impurity, SquaredError):
        return measured(0, 1)
    low, high = passes.fold(
        lambda block: (block.y.min(), block.y.max()), lambda a, b: (min(a[0], b[0]), max(a[1], b[1]))
    )
    return measured(float(low), float(high - low) or 1.0)


def _node(totals: Floats, impurity: Impurity, centre: float, unit: float) -> Node:
    """Amounts get a centre and a unit of their own, so that each node has all digits to itself."""
    rows = float(impurity.rows(totals))
    if not isinstance(impurity, SquaredError):
        return Node(totals.clip(0), rows)
    error = max(float(impurity.of(totals)), 0.0)
    scale = max(math.sqrt(error / rows), 1e-6)
    return Node(np.array([rows, 0, error / scale**2]), rows, centre + unit * totals[1] / rows, unit * scale)


def _may_split(leaf: Node, search: Search) -> bool:
    is_mixed = isinstance(search.impurity, SquaredError) or leaf.rows - leaf.totals.max() > 1e-7
    return is_mixed and leaf.rows >= 2 * search.min_leaf - 1e-7


def _offers(leaves: Sequence[Node], splits: Splits, search: Search, stops: Stops) -> Iterator[_Offer]:
    slack = rounding(np.array([leaf.rows for leaf in leaves]))
    is_useful = splits.gains > slack
    merits = gains = np.where(is_useful, splits.gains, 0)
    if search.by_ratio:
        average = gains.sum(axis=0) / np.maximum((splits.gains > -slack).sum(axis=0), 1)
        merits = np.where(is_useful & (gains >= average - slack), gains / splits.spreads.clip(1e-300), 0)
        slack = (
            slack * merits.max(axis=0) / np.maximum(gains[merits.argmax(axis=0), range(len(leaves))], slack)
        )
    features = (merits >= merits.max(axis=0) - slack / 2).argmax(axis=0).tolist()
    for at, (leaf, feature) in enumerate(zip(leaves, features, strict=True)):
        leaf.totals = splits.totals[:, at]
        gain, impurity = float(gains[feature, at]), float(search.impurity.of(leaf.totals))
        least = max(stops.gain * leaf.rows / leaf.unit**2, stops.relative_gain * impurity)
        if gain > 0 and gain >= least * (1 - 1e-9):
            split = splits.split(feature, at)
            if stops.significance is None or _p_value(split.totals, search.impurity) <= stops.significance:
                yield _Offer(leaf, feature, split, gain * leaf.unit**2)


def _branches(leaf: Node, split: Split, impurity: Impurity) -> dict[int, Node]:
    sizes = impurity.rows(split.totals)
    totals = split.totals + np.outer(split.missing, sizes / sizes.sum())
    taken = np.flatnonzero(sizes > _LEAST_WEIGHT).tolist()
    return {code: _node(totals[:, code], impurity, leaf.centre, leaf.unit) for code in taken}


def _p_value(totals: Floats, impurity: Impurity) -> float:
    """That the branches have nothing to do with the target, by a χ² test."""
    from scipy.special import chdtrc

    totals = totals[:, impurity.rows(totals) > _LEAST_WEIGHT]
    whole, sizes = totals.sum(axis=1), impurity.rows(totals)
    if isinstance(impurity, SquaredError):
        explained = 1 - impurity.of(totals).sum() / impurity.of(whole)
        return float(chdtrc(len(sizes) - 1, sizes.sum() * explained))
    totals, whole = totals[whole > _LEAST_WEIGHT], whole[whole > _LEAST_WEIGHT]
    expected = np.outer(whole, sizes / sizes.sum())
    return float(chdtrc((len(whole) - 1) * (len(sizes) - 1), ((totals - expected) ** 2 / expected).sum()))
