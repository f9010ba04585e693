"""Turning branches back into leaves where they are not expected to do better on new rows."""

import math

import numpy as np

from dbprep.methods.trees.impurity import SquaredError
from dbprep.methods.trees.nodes import Node


def prune_classes(root: Node, confidence: float) -> None:
    """C4.5's estimate of a leaf's errors: the most that make so few in training as likely as `confidence`."""
    from scipy.special import betaincinv

    nodes = root.walk()
    rows, right = np.array([(node.rows, node.totals.max()) for node in nodes]).T
    wrong = (rows - right).clip(0)
    feared = rows * betaincinv(wrong + 1, right, 1 - confidence)
    errors = dict(zip(nodes, np.column_stack([wrong, feared]), strict=True))
    for node in reversed(nodes):
        if node.branches:
            below = sum(errors[each] for each in node.branches)
            if (errors[node] <= below + np.array([1e-3, 0.1])).any():
                node.branches = []
            else:
                errors[node] = below


def prune_amounts(root: Node, features: int) -> None:
    """Each further leaf must explain more than the best of many splits of mere noise would."""
    costs: dict[Node, float] = {}
    for node in reversed(root.walk()):
        costs[node] = error = max(float(SquaredError().of(node.totals)), 0) * (node.unit / root.unit) ** 2
        if node.branches:
            price = 2 * math.log(node.rows * features) * error / node.rows
            below = sum(costs[each] for each in node.branches) + (len(node.branches) - 1) * price
            if below < error:
                costs[node] = below
            else:
                node.branches = []
