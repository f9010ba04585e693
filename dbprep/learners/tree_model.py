"""A decision tree as it is stored, printed and written as SQL."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import msgspec
import numpy as np

from dbprep.learners.base import Classes, Model
from dbprep.learners.features import known_quantity, written
from dbprep.learners.prediction import Prediction, at_place
from dbprep.learners.rules import estimates, summary, verdict
from dbprep.sql import views
from dbprep.sql.columns import Column, formula
from dbprep.sql.lookups import only_if
from dbprep.step import Row, same_length
from dbprep.steps.values import spelt
from dbprep.table import Table
from dbprep.types import INTEGER, SqlType, Value


class Branch(msgspec.Struct, frozen=True, omit_defaults=True):
    totals: list[float]  # the rows of each class, or else the rows and their mean
    column: str | None = None
    cut: float | None = None
    categories: list[Value] = []
    branches: list["Branch"] = []

    def __post_init__(self) -> None:
        same_length(self.branches, self.categories if self.cut is None else ["lower", "upper"])


class _Test(NamedTuple):
    """A node, for the templates."""

    number: int
    share: float  # of its parent's rows
    input: int = 0
    cut: float | None = None
    categories: list[Value] | None = None
    type: SqlType | None = None
    branches: tuple["_Test", ...] = ()


class Tree(Model, frozen=True):
    root: Branch
    is_number: bool = False

    def predict(self, table: Table, where: Column | None = None) -> Prediction:
        """Most rows end in one node. Only those that lack a tested value pay for weighing several."""
        nodes: list[Branch] = []
        inputs: list[Column] = []

        @cache
        def place(name: str, is_number: bool) -> int:
            inputs.append((known_quantity if is_number else views.category)(*table.named([name])))
            return len(inputs) - 1

        def test(node: Branch, share: float) -> _Test:
            nodes.append(node)
            found = _Test(len(nodes) - 1, share)
            if node.column is None:
                return found
            at, sizes = place(node.column, node.cut is not None), list(map(self._size, node.branches))
            branches = tuple(
                test(each, size / sum(sizes)) for each, size in zip(node.branches, sizes, strict=True)
            )
            return _Test(found.number, share, at, node.cut, node.categories, inputs[at].type, branches)

        root = test(self.root, 1.0)
        per_node = estimates(np.array([node.totals for node in nodes]), is_number=self.is_number).T.tolist()
        end = only_if(where, formula("learners/trees.end", *inputs, name="node", type=INTEGER, root=root))

        def estimate(values: list[float]) -> Column:
            spread = formula("learners/trees.spread", *inputs, name="spread", root=root, values=values)
            return formula(
                "learners/predictions.first_known",
                at_place(end, values),
                only_if(where, spread),
                name="estimate",
            )

        if len(per_node) == 2:
            second = estimate(per_node[1])
            return Prediction.of_estimates(
                [formula("learners/predictions.rest", second), second], is_number=False
            )
        return Prediction.of_estimates(list(map(estimate, per_node)), is_number=self.is_number)

    def rows(self, table: Table, classes: Classes) -> Iterator[Row]:
        for tests, node in _walk(table, self.root, []):
            about = {
                "depth": len(tests),
                "rule": " and ".join(tests) or "all rows",
                "is_leaf": not node.branches,
            }
            yield about | summary(node.totals, classes)

    def lines(self, table: Table, classes: Classes) -> Iterator[str]:
        for tests, node in _walk(table, self.root, []):
            if tests or not node.branches:
                line = "|   " * (len(tests) - 1) + (tests or ["always"])[-1]
                yield line if node.branches else f"{line}: {verdict(node.totals, classes)}"

    def _size(self, node: Branch) -> float:
        return node.totals[0] if self.is_number else sum(node.totals)


def _walk(table: Table, node: Branch, path: list[str]) -> Iterator[tuple[list[str], Branch]]:
    yield path, node
    tests = [f"= {spelt(each)}" for each in node.categories]
    if node.column and node.cut is not None:
        tests = [f"{sign} {written(table.named([node.column])[0], node.cut)}" for sign in ("<=", ">")]
    for test, branch in zip(tests, node.branches, strict=True):
        yield from _walk(table, branch, [*path, f"{node.column} {test}"])
