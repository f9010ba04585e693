"""The contract between a learner and those who use it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import msgspec
import numpy as np

from dbprep.errors import ColumnError, DataError
from dbprep.learners.prediction import Prediction
from dbprep.learners.task import Task
from dbprep.parameters import Declaration, snake_case
from dbprep.reading import Reader
from dbprep.schema import Kind
from dbprep.sql.columns import Column
from dbprep.step import Row
from dbprep.table import Table
from dbprep.types import Value

if TYPE_CHECKING:
    from dbprep.fitted import FittedPipeline

Classes = Sequence[Value] | None  # None if the target is a number
DENSE = (Kind.NUMERIC, Kind.CATEGORICAL, Kind.TEMPORAL)

LEARNER_TYPES: dict[str, type["Learner"]] = {}


class Model(msgspec.Struct, frozen=True, omit_defaults=True, tag_field="model", tag=snake_case):
    """What a learner found, in plain values."""

    def predict(self, table: Table, where: Column | None = None) -> Prediction:
        """Rows that do not meet `where` may get any result, which spares them the work."""
        raise NotImplementedError

    def rows(self, table: Table, classes: Classes) -> Iterable[Row]:
        """As a table for people."""
        raise NotImplementedError

    def lines(self, table: Table, classes: Classes) -> Iterable[str]:
        """As text, if it reads well as that."""
        return ()


class Scored(NamedTuple):
    reader: Reader
    carried: Sequence[Column]  # as that reader has them
    prediction: Prediction


class Learner(Declaration, ABC):
    """A frozen declaration of how to train a model."""

    predicts: ClassVar[tuple[str, ...]] = ("classes", "numbers")
    accepts: ClassVar[tuple[Kind, ...]] = DENSE

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        LEARNER_TYPES[snake_case(cls.__name__)] = cls

    def fit(
        self, source: Any, *, output: str = "label", con: Any = None, **settings: Any
    ) -> "FittedPipeline":
        """Train on all features of a source. The result's output has the prediction in their place.

        `output` is that of `Predict` or `Cluster`. The settings are a pipeline's, such as `target` and `key`.
        """
        from dbprep import Cluster, Pipeline, Predict, everything

        options: dict[str, Any] = {"learner": self, "columns": everything(), "output": output, "keep": False}
        step = Cluster(**options) if "clusters" in self.predicts else Predict(**options, use_target=True)
        return Pipeline(step, **settings).fit(source, con=con)

    def train(self, task: Task) -> Any:
        """Gives a `Model`."""
        from dbprep.learners.rules import Baseline

        self.check(task)
        with np.errstate(all="ignore"):
            try:
                return (self if task.data.rows and task.columns else Baseline())._train(task)
            except OverflowError:
                raise DataError("the values are too large to multiply", "Scale them down first.") from None

    def check(self, task: Task) -> None:
        if task.aim not in self.predicts:
            remedy = {
                "classes": "Use a learner such as Logistic or DecisionTree",
                "numbers": "Use a learner such as Linear or DecisionTree",
                "clusters": "Use KMeans, or one of scikit-learn's clusterers",
            }[task.aim]
            problem = f"{self!r} gives {' or '.join(self.predicts)}, but {task.aim} are wanted"
            raise DataError(problem, f"{remedy}.", column=task.target)
        refuse_kinds(task.columns, self.accepts, type(self).__name__)

    @contextmanager
    def scored(self, task: Task, reader: Reader, table: Table, carried: Sequence[Column]) -> Iterator[Scored]:
        """Trains, and predicts for a reader's rows."""
        yield Scored(reader, carried, self.train(task).predict(table))

    def rows_seen(self, task: Task) -> int:
        return task.data.rows

    @abstractmethod
    def _train(self, task: Task) -> Model:
        """There is at least one row and one feature."""

    def __repr__(self) -> str:
        return f"learners.{super().__repr__()}"


def refuse_kinds(columns: Sequence[Column], accepted: Sequence[Kind], who: str) -> None:
    for column in columns:
        if column.kind not in accepted:
            remedy = {Kind.SPARSE: "Reduce it with SVD", Kind.TEXT: "Put it through TfIdf"}
            raise ColumnError(
                f"it is {column.kind} ({column.type}), which {who} cannot read",
                f"{remedy.get(column.kind, 'Convert it')}, drop it, or name it in the pipeline's carry=.",
                column=column.name,
            )
