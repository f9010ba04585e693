"""Quinlan's windowing: a tree from a few rows, grown again with some of those that it gets wrong."""

from collections.abc import Callable

import numpy as np

from dbprep.methods import Array
from dbprep.methods.passes import Block, Held, Passes, joined
from dbprep.methods.trees.nodes import Node, Router

_MOST_ROUNDS = 10


def windowed(passes: Passes, size: int, grow: Callable[[Passes], Node]) -> Node:
    """Each row's last line is its draw. A round adds the `size` rows with the lowest."""

    def lowest(block: Block) -> Block:
        draws = block.x[-1]
        return block if len(draws) <= size else block.take(draws <= np.partition(draws, size - 1)[size - 1])

    def chosen(is_wanted: Callable[[Block], Array]) -> Block:
        return passes.fold(
            lambda block: lowest(block.take(is_wanted(block))), lambda a, b: lowest(joined(a, b))
        )

    def is_new_mistake(block: Block) -> Array:
        is_wrong: Array = _classes(router, block) != block.y
        return is_wrong & ~np.isin(block.x[-1], window.x[-1])

    window = chosen(lambda block: np.ones(len(block.y), bool))
    for rounds_left in reversed(range(_MOST_ROUNDS)):
        router = Router(grow(Held(Block(window.x[:-1], window.y))))
        if not rounds_left or not len((mistakes := chosen(is_new_mistake)).y):
            break
        window = joined(window, mistakes)
    return router.nodes[0]


def _classes(router: Router, block: Block) -> Array:
    shares = np.array([node.totals / node.rows for node in router.nodes]).T
    found = np.zeros((len(shares), len(block.y)))
    for rows, nodes, weights in router.arrivals(block.x):
        for total, share in zip(found, shares, strict=True):
            total += np.bincount(rows, share[nodes] * (1 if weights is None else weights), len(total))
    classes: Array = found.round(9).argmax(axis=0)
    return classes
