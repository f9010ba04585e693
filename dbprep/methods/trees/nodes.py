"""A tree while it grows, and where rows end up in it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from dbprep.methods import Array, Floats
from dbprep.methods.passes import Lines

_MOST_ARRIVALS = 2**18


@dataclass(eq=False)
class Node:
    totals: Floats  # amounts are totalled as (amount - centre) / unit
    rows: float
    centre: float = 0.0
    unit: float = 1.0
    feature: int = -1
    cut: float = np.nan  # of a number
    codes: list[int] = field(default_factory=list)  # of a category, one for each branch
    branches: list["Node"] = field(default_factory=list)

    def walk(self) -> list["Node"]:
        """Level by level, so that a node's branches stand together."""
        nodes = [self]
        for node in nodes:
            nodes += node.branches
        return nodes

    @property
    def mean(self) -> float:
        return float(self.centre + self.unit * self.totals[1] / self.rows)


class Arrivals(NamedTuple):
    """A row that lacks a tested value goes down every branch, with a part of its weight."""

    rows: Array
    nodes: Array
    weights: Floats | None  # None if all are 1

    def take(self, some: Array | slice) -> "Arrivals":
        return Arrivals(
            self.rows[some], self.nodes[some], None if self.weights is None else self.weights[some]
        )


class Router:
    def __init__(self, root: Node) -> None:
        self.nodes = nodes = root.walk()
        self._tested = sorted({node.feature for node in nodes if node.branches})
        line = {feature: at for at, feature in enumerate(self._tested)}
        self._line = np.array([line[node.feature] if node.branches else -1 for node in nodes])
        self._cut = np.array([node.cut for node in nodes])
        self._count = np.array([len(node.branches) for node in nodes])
        self._first = self._count.cumsum() - self._count + 1
        self._share = np.array([1.0] + [each.rows / node.rows for node in nodes for each in node.branches])
        # For each node, the branch of each code. A last entry stands for any greater code.
        self._last_code = np.array([max(node.codes, default=-1) + 1 for node in nodes])
        self._table_at = (self._last_code + 1).cumsum() - self._last_code - 1
        self._table = np.full((self._last_code + 1).sum(), -1)
        for start, node in zip(self._table_at, nodes, strict=True):
            self._table[start + np.array(node.codes, int)] = range(len(node.codes))

    def arrivals(self, x: Lines) -> Iterator[Arrivals]:
        """At a leaf, or at a node that has no branch for the row's category."""
        size, flat = len(x[0]), np.concatenate([[], *(x[at] for at in self._tested)])
        pending = [Arrivals(np.arange(size), np.zeros(size, int), None)]
        while pending:
            here = pending.pop()
            feature = self._line.take(here.nodes)
            if (is_done := feature < 0).any():
                yield here if is_done.all() else here.take(np.flatnonzero(is_done))
                here, feature = here.take(going := np.flatnonzero(~is_done)), feature[going]
            if not len(feature):
                continue
            values = flat.take(feature * size + here.rows)
            is_missing = np.isnan(values)
            if len(values) > 1 and self._count[here.nodes[is_missing]].sum() > _MOST_ARRIVALS:
                pending += [here.take(slice(len(values) // 2)), here.take(slice(len(values) // 2, None))]
                continue
            branch = self._branch(here.nodes, values, is_missing)
            below = here._replace(nodes=self._first.take(here.nodes) + branch)
            if (is_stuck := branch < 0).any():
                yield here.take(is_stuck)
            if is_stuck.any() or is_missing.any():
                below = self._with_spread(below.take(~(is_stuck | is_missing)), here.take(is_missing))
            pending.append(below)

    def _branch(self, nodes: Array, values: Floats, is_missing: Array) -> Array:
        cut = self._cut.take(nodes)
        branch = (values > cut).astype(int)
        if len(coded := np.flatnonzero(np.isnan(cut) & ~is_missing)):
            codes = np.minimum(values[coded].astype(int), self._last_code[nodes[coded]])
            branch[coded] = self._table[self._table_at[nodes[coded]] + codes]
        return branch

    def _with_spread(self, known: Arrivals, missing: Arrivals) -> Arrivals:
        counts = self._count[missing.nodes]
        copies = missing.take(np.repeat(np.arange(len(counts)), counts))
        nodes = (
            self._first[copies.nodes] + np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
        )
        weights = [
            np.ones(len(each.rows)) if each.weights is None else each.weights for each in (known, copies)
        ]
        return Arrivals(
            np.append(known.rows, copies.rows),
            np.append(known.nodes, nodes),
            np.append(weights[0], weights[1] * self._share[nodes]),
        )
