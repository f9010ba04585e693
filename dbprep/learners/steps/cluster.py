"""The Cluster step."""

from collections.abc import Iterator
from dataclasses import field
from typing import Literal

from dbprep.learners.base import DENSE, Learner
from dbprep.learners.estimator import as_learner
from dbprep.learners.k_means import Clusters, KMeans
from dbprep.learners.task import Task
from dbprep.parameters import Name
from dbprep.selectors import Columns, numeric
from dbprep.statistics import Data
from dbprep.step import Inputs, Row, Transform, columns_or
from dbprep.table import Output


class Cluster(Transform[Clusters]):
    """Add each row's cluster, its distance from each, or its share in each. A missing number is the mean.

    Args:
        learner: `KMeans`, or a scikit-learn clusterer. A row then goes with the nearest stored exemplar.
        output: The "label" from 0, the Euclidean "distance", or the "membership" by inverse distance.
        prefix: The label's name. The other outputs are `<prefix>_0`, `<prefix>_1` and so on.
    """

    columns: Columns = columns_or(numeric())
    learner: Learner = field(default=KMeans(), metadata={"read": as_learner})
    output: Literal["label", "distance", "membership"] = "label"
    prefix: Name = "cluster"
    keep: bool = field(default=True, kw_only=True)

    summary = "relates each row to the clusters"
    accepts = DENSE
    learns_its_outputs = True

    def fit(self, data: Data, inputs: Inputs) -> Clusters:
        found: Clusters = self.learner.train(Task(data, data, inputs))
        return found

    def outputs(self, state: Clusters, inputs: Inputs) -> Iterator[Output]:
        last, table = inputs.columns[-1], inputs.table
        if self.output == "label":
            yield Output(last, state.predict(table).value, self.prefix, "standalone")
            return
        columns = state.distances(table) if self.output == "distance" else state.predict(table).probabilities
        yield from (
            Output(last, each, f"{self.prefix}_{at}", "standalone") for at, each in enumerate(columns)
        )

    def learned(self, state: Clusters, inputs: Inputs) -> Iterator[Row]:
        return state.rows(inputs.table, None)
