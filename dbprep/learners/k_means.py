"""K-means, and the clusters that it or another clusterer finds."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cmp_to_key

import numpy as np

from dbprep.learners.base import Classes, Learner, Model
from dbprep.learners.distances import nearest_distance
from dbprep.learners.features import Feature, describe, design_columns, design_of, term_rows
from dbprep.learners.linear import refuse_wide
from dbprep.learners.prediction import Prediction
from dbprep.learners.task import Task
from dbprep.methods import Floats, lloyd
from dbprep.parameters import Amount, Count
from dbprep.schema import Kind
from dbprep.sql.columns import Column, formula
from dbprep.step import Row
from dbprep.table import Table
from dbprep.types import INTEGER

Points = list[list[float]]


class Clusters(Model, frozen=True):
    """A row belongs with the nearest exemplar. If that is noise, or out of reach, its cluster is -1."""

    features: list[Feature]
    exemplars: list[Points]  # per cluster
    noise: Points = []  # noqa: RUF012
    reach: float | None = None

    def distances(self, table: Table) -> list[Column]:
        row = design_columns(table, self.features)
        return [nearest_distance(row, each) for each in self.exemplars]

    def predict(self, table: Table, where: Column | None = None) -> Prediction:
        distances = self.distances(table)
        least = formula("math.smallest", *distances, name="nearest")
        place = formula(
            "learners/predictions.place_of", least, *distances, type=INTEGER, kind=Kind.CATEGORICAL
        )
        if self.noise or self.reach is not None:
            noise = [nearest_distance(design_columns(table, self.features), self.noise)] if self.noise else []
            place = formula(
                "learners/predictions.within",
                place,
                least,
                *noise,
                type=INTEGER,
                kind=Kind.CATEGORICAL,
                reach=self.reach,
            )
        nearness = [
            formula("learners/predictions.nearness", each, least, name="nearness") for each in distances
        ]
        total = formula("math.total", *nearness, name="total")
        return Prediction(place, [formula("math.quotient", each, total) for each in nearness])

    def rows(self, table: Table, classes: Classes) -> Iterator[Row]:
        for at, points in enumerate(self.exemplars):
            for term, mean in zip(term_rows(self.features), np.mean(points, axis=0).tolist(), strict=True):
                yield {"cluster": at} | term | {"centre": mean, "exemplars": len(points)}


def in_order(clusters: Sequence[Floats]) -> list[Points]:
    """By their centres, so that the numbers do not depend on the search."""

    def compared(left: int, right: int) -> int:
        gaps = centres[left] - centres[right]
        is_real = np.abs(gaps) > 1e-9 * np.abs(gaps).max(initial=0) + 1e-14 * np.abs(centres[left])
        return int(np.sign(gaps[is_real][:1].sum()))

    centres = [each.mean(axis=0) for each in clusters]
    return [clusters[at].tolist() for at in sorted(range(len(clusters)), key=cmp_to_key(compared))]


class KMeans(Learner):
    """Centres that make the sum of the squared distances small: from the best start on a sample, on all rows.

    Args:
        k: How many clusters. There are fewer if there are not so many different rows.
        restarts: How many starts to try.
        sample: The rows on which to try them.
        tolerance: Stop when the centres' squared moves add up to this share of the variance in a cluster.
        seed: Varies the starts.
    """

    k: Count = 8
    restarts: Count = 10
    sample: Count = 10_000
    tolerance: Amount = 1e-4
    seed: int = 0

    predicts = ("clusters",)

    def _train(self, task: Task) -> Clusters:
        refuse_wide(features := describe(task.data, task.columns))
        block, copies = task.starting_sample(features, max(self.sample, self.k), self.seed)
        design = design_of(features).about_medians(block.x)
        sample = design.matrix(block.x)
        if not np.isfinite(4 * np.square(sample).sum(axis=0) @ copies):
            raise OverflowError
        centres, variance = lloyd.best_start(sample, copies, self.k, self.restarts, self.seed, self.tolerance)
        if copies.sum() < task.data.rows:
            rows = replace(task.matrices(features), design=design)
            centres = lloyd.on_all_rows(rows, centres, self.tolerance * variance)
        return Clusters(features, in_order(list((centres + design.origin)[:, None])))
