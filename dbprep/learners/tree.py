"""The DecisionTree learner."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Literal

import msgspec

from dbprep.errors import DataError
from dbprep.learners.base import Learner
from dbprep.learners.features import Feature, describe, design_of
from dbprep.learners.task import Task
from dbprep.learners.tree_model import Branch, Tree
from dbprep.methods.passes import Passes
from dbprep.methods.trees import pruning
from dbprep.methods.trees.growing import Stops, grown
from dbprep.methods.trees.impurity import impurity_for
from dbprep.methods.trees.nodes import Node
from dbprep.methods.trees.splits import Search
from dbprep.methods.trees.windowing import windowed
from dbprep.parameters import Amount, Count, Probability, ProperShare

Depth = Annotated[int, msgspec.Meta(ge=1, le=50, description="a whole number from 1 to 50")]


class DecisionTree(Learner):
    """C4.5 by default: a branch for each category, and a threshold for a number.

    Args:
        criterion: What the best split is. By default "gain_ratio" for classes, and "mse" for a number.
        max_depth: The most tests on the way to a leaf.
        min_leaf: At least two branches of a split must get so many rows.
        min_gain: The least that a split must lower the impurity per row.
        min_relative_gain: The same as a share of the impurity before it.
        significance: Split only if a χ² test at this level finds that the branches differ.
        prune: Remove the branches that are not expected to help on new rows.
        confidence: For classes, a lower one prunes more.
        max_nodes: Growth stops at this size. The splits that gain most within a level come first.
        window: Start from so many random rows, and add as many misclassified ones in each round.
        seed: Varies the window.
    """

    criterion: Literal["gain_ratio", "info_gain", "gini", "error", "mse"] | None = None
    max_depth: Depth = 30
    min_leaf: Count = 2
    min_gain: Amount = 0.0
    min_relative_gain: Probability = 0.0
    significance: ProperShare | None = None
    prune: bool = True
    confidence: ProperShare = 0.25
    max_nodes: Count = 2000
    window: Count | None = None
    seed: int = 0

    def validate(self) -> None:
        self.refuse_unless(self.prune, "prune=True", "confidence")
        self.refuse_unless(bool(self.window), "a window", "seed")

    def check(self, task: Task) -> None:
        super().check(task)
        if task.classes and self.criterion == "mse":
            raise DataError(
                'criterion="mse" needs a number, not classes', "Leave it out.", column=task.target
            )
        for option in self.options().keys() & {"criterion", "confidence", "window"}:
            if not task.classes and getattr(self, option) != "mse":
                problem = f"{option}={getattr(self, option)!r} needs classes, not a number"
                raise DataError(problem, "Leave it out.", column=task.target)

    def _train(self, task: Task) -> Tree:
        features = describe(task.data, task.columns, with_means=False)
        return self.grow(
            task.passes(features, *([task.draw(self.seed)] if self.window else [])), features, task.classes
        )

    def grow(self, passes: Passes, features: Sequence[Feature], classes: int) -> Tree:
        criterion = self.criterion or ("gain_ratio" if classes else "mse")
        grow = partial(
            grown,
            categories=design_of(features).categories,
            search=Search(impurity_for(criterion, classes), self.min_leaf, criterion == "gain_ratio"),
            stops=Stops(
                self.max_depth, self.max_nodes, self.min_gain, self.min_relative_gain, self.significance
            ),
        )
        root = windowed(passes, self.window, grow) if self.window else grow(passes)
        if self.prune and classes:
            pruning.prune_classes(root, self.confidence)
        elif self.prune:
            pruning.prune_amounts(root, len(features))
        return Tree(_stored(root, features, classes), is_number=not classes)


def _stored(node: Node, features: Sequence[Feature], classes: int) -> Branch:
    totals = node.totals.round(9).tolist() if classes else [round(node.rows, 9), node.mean]
    if not node.branches:
        return Branch(totals)
    feature, branches = features[node.feature], [_stored(each, features, classes) for each in node.branches]
    if feature.categories is None:
        return Branch(totals, feature.name, node.cut, branches=branches)
    return Branch(totals, feature.name, None, [feature.categories[code] for code in node.codes], branches)
