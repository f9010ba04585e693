"""A learner's prediction as a column."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from dbprep.errors import DataError, ParameterError
from dbprep.learners.base import Learner
from dbprep.learners.estimator import Estimator, as_learner
from dbprep.learners.models import Predictor
from dbprep.learners.prediction import Prediction
from dbprep.learners.task import Task
from dbprep.names import slug
from dbprep.parameters import Name
from dbprep.selectors import Columns, as_selector, everything
from dbprep.sql.columns import Column, formula
from dbprep.statistics import Data
from dbprep.step import Inputs, Row, Step, columns_or
from dbprep.steps.cross_fitting import CrossFit, FoldCount
from dbprep.steps.values import spelt
from dbprep.table import Output, Table
from dbprep.types import BOOLEAN, Value


@dataclass(frozen=True)
class Predictors:
    classes: list[Value] | None
    positive: int
    model: Predictor
    folds: list[Predictor]  # each has not seen the rows of its fold


class Predict(Step[Predictors]):
    """Add a learner's prediction of the target. Training rows get that of the other folds.

    Args:
        learner: One of `dp.learners`.
        output: The "label", which for a number is the amount; or the positive class's "probability". More
            than two classes get a probability each.
        folds: How many folds cross-fit the training rows.
        use_target: Give training rows the prediction of a model that has seen them. That leaks the target.
        prefix: The name of the output, or the start of their names. By default "prediction" or "probability".
        seed: Varies the folds.
    """

    learner: Learner = field(metadata={"read": as_learner, "leads": True})
    columns: Columns = columns_or(everything())
    output: Literal["label", "probability"] = "label"
    folds: FoldCount = 5
    use_target: bool = field(default=False, kw_only=True)
    prefix: Name | None = field(default=None, kw_only=True)
    seed: int = field(default=0, kw_only=True)
    keep: bool = field(default=True, kw_only=True)

    summary = "predicts the target"
    leaves = "nothing"

    @property
    def stems(self) -> list[str]:
        return [self.prefix or ("prediction" if self.output == "label" else "probability")]

    def validate(self) -> None:
        self.refuse_unless(not self.use_target, "a step without use_target", "folds", "seed")
        if isinstance(self.learner, Estimator):
            remedy = "Use one of dp.learners, or give the estimator what fitted.to_numpy() returns."
            raise ParameterError(
                "Predict: a scikit-learn estimator's predictions cannot be written as SQL", remedy
            )

    @property
    def differs_in_training(self) -> bool:
        return not self.use_target

    def choose(self, table: Table, grouping: Sequence[str]) -> list[Column]:
        return table.select(as_selector(self.columns), grouping)

    def fit(self, data: Data, inputs: Inputs) -> Predictors:
        task = Task.of_target(data, inputs)
        if self.output == "probability" and not task.classes:
            raise DataError("a number has no probabilities", 'Use output="label".', column=task.target)
        model = self.learner.train(task)
        folds = [] if self.use_target else without_each_fold(task, CrossFit(inputs, self.folds, self.seed))
        return Predictors(
            task.labels.classes, task.labels.outcome.positive, model, list(map(self.learner.train, folds))
        )

    def outputs(self, state: Predictors, inputs: Inputs) -> Iterator[Output]:
        table, last = inputs.table, inputs.columns[-1]
        if table.target is None:
            raise ValueError("a prediction has no target")
        if table.training and not self.use_target:
            prediction = out_of_fold(state.folds, CrossFit(inputs, self.folds, self.seed))
        else:
            prediction = state.model.predict(table)
        prediction, (name,), classes = prediction.costly(), self.stems, state.classes or []
        if self.output == "label":
            yield Output(last, prediction.in_type_of(table.target, state.classes), name, "standalone")
        elif len(classes) == 2:
            yield Output(last, prediction.probabilities[state.positive], name, "standalone")
        else:
            for label, column in zip(classes, prediction.probabilities, strict=True):
                yield Output(last, column, f"{name}_{slug(spelt(label))}", "standalone")

    def replaced(self, state: Predictors, inputs: Inputs) -> Sequence[Column]:
        return () if self.keep else inputs.columns

    def learned(self, state: Predictors, inputs: Inputs) -> Iterator[Row]:
        yield from state.model.rows(inputs.table, state.classes)

    def described(self, state: Predictors, inputs: Inputs) -> Iterator[str]:
        yield from state.model.lines(inputs.table, state.classes)


def without_each_fold(task: Task, cross_fit: CrossFit) -> list[Task]:
    return [
        task.where(formula("rows.is_not_true", cross_fit.is_in(fold), type=BOOLEAN))
        for fold in range(cross_fit.folds)
    ]


def out_of_fold(models: Sequence[Predictor], cross_fit: CrossFit) -> Prediction:
    found = (
        model.predict(cross_fit.inputs.table, cross_fit.is_in(fold)) for fold, model in enumerate(models)
    )
    per_output = zip(*([each.value, *each.probabilities] for each in found), strict=True)
    value, *probabilities = (cross_fit.of_own_fold(columns, "prediction") for columns in per_output)
    return Prediction(value, probabilities)
