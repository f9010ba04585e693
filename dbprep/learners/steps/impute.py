"""The ImputeModel step."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from dbprep.learners.base import Learner
from dbprep.learners.estimator import as_learner
from dbprep.learners.models import Predictor
from dbprep.learners.rules import Baseline
from dbprep.learners.task import Task
from dbprep.learners.tree import DecisionTree
from dbprep.methods.totals import Outcome
from dbprep.schema import Kind
from dbprep.selectors import Columns, as_selector, categorical, numeric, temporal
from dbprep.sql import views
from dbprep.sql.columns import Column, formula
from dbprep.statistics import Data, Labels
from dbprep.step import Inputs, Row, Transform, columns_or, no_values
from dbprep.steps.imputation.impute import with_fill
from dbprep.table import Output, Table
from dbprep.types import BOOLEAN, DOUBLE, Value

_MOST_CLASSES = 100
_FILLABLE = numeric() | categorical()


@dataclass(frozen=True)
class Filler:
    classes: list[Value] | None
    model: Predictor
    with_target: Predictor | None = None  # for training rows


class ImputeModel(Transform[dict[str, Filler]]):
    """Replace a missing value with a prediction from the row's other features, as they were before.

    Args:
        learner: Trained for each column, on the rows that have a value.
        features: What to predict from.
        use_target: Predict from a training row's target too. That leaks the target, by design.
    """

    columns: Columns = columns_or(_FILLABLE)
    learner: Learner = field(default=DecisionTree(max_depth=8, max_nodes=255), metadata={"read": as_learner})
    features: Columns = field(default=numeric() | categorical() | temporal(), metadata={"read": as_selector})
    use_target: bool = field(default=False, kw_only=True)

    summary = "fills missing values with predictions"
    accepts = (Kind.NUMERIC, Kind.CATEGORICAL)
    keeps_units = True
    leaves = "alike"

    @property
    def differs_in_training(self) -> bool:
        return self.use_target

    def choose(self, table: Table, grouping: Sequence[str]) -> list[Column]:
        """By default, those that the learner can fill."""
        columns = super().choose(table, grouping)
        if self.columns != _FILLABLE or "clusters" in self.learner.predicts:
            return columns
        aims = {Kind.NUMERIC: "numbers", Kind.CATEGORICAL: "classes"}
        return [column for column in columns if aims[column.kind] in self.learner.predicts]

    def fit(self, data: Data, inputs: Inputs) -> dict[str, Filler]:
        features, fillers = inputs.table.select(as_selector(self.features), ()), {}
        target = self._target_as_feature(data) if self.use_target else None
        for column, labels in zip(inputs.columns, _labels(data, inputs), strict=True):
            learner = Baseline() if labels.outcome.classes == 1 else self.learner
            others = [each for each in features if each is not column]
            task = Task.of(data, inputs._replace(columns=others), labels, column.name)
            fillers[column.name] = filler = Filler(labels.classes, learner.train(task))
            if target:
                table = replace(inputs.table, columns={**inputs.table.columns, target.name: target})
                task = replace(task, inputs=inputs._replace(columns=[*others, target], table=table))
                fillers[column.name] = replace(
                    filler, with_target=learner.train(task.where(_is_present(target)))
                )
        return fillers

    def outputs(self, state: dict[str, Filler], inputs: Inputs) -> Iterator[Output]:
        for column in inputs.columns:
            filler = state[column.name]
            x = views.in_type(column, DOUBLE if filler.classes is None else views.category_type(column))
            value = self._prediction(
                filler, column, formula("rows.is_not_true", _is_present(x), type=BOOLEAN), inputs.table
            )
            filled = with_fill(x, value, column.kind)
            filled.levels = column.levels
            yield Output(column, filled, "imputed", "in_place")

    def learned(self, state: dict[str, Filler], inputs: Inputs) -> Iterator[Row]:
        for name, filler in state.items():
            for row in filler.model.rows(inputs.table, filler.classes):
                yield {"filled": name} | {key: row[key] for key in row if not key.startswith("probability_")}

    def _prediction(self, filler: Filler, column: Column, is_missing: Column, table: Table) -> Column:
        value = filler.model.predict(table, is_missing).costly().in_type_of(column, filler.classes)
        if not (filler.with_target and table.training and table.target):
            return value
        informed = filler.with_target.predict(table, is_missing).costly().in_type_of(column, filler.classes)
        return formula("steps/encoding.either", views.present(table.target), informed, value, type=value.type)

    def _target_as_feature(self, data: Data) -> Column:
        return views.of_kind(
            data.target.column, Kind.CATEGORICAL if data.target.labels().classes else Kind.NUMERIC
        )


def _is_present(column: Column) -> Column:
    return formula("rows.is_present", views.present(column), type=BOOLEAN)


def _labels(data: Data, inputs: Inputs) -> Iterator[Labels]:
    numbers = [column for column in inputs.columns if column.kind is Kind.NUMERIC]
    others = [column for column in inputs.columns if column not in numbers]
    moments = dict(zip(numbers, data.moments(numbers), strict=True))
    counts = dict(zip(others, data.counts(others, _MOST_CLASSES), strict=True))
    for column in inputs.columns:
        if column in moments and moments[column].size:
            yield Labels.of_amounts(column, moments[column])
        elif column in counts and counts[column].values:
            classes = sorted(
                list(counts[column].values)[:_MOST_CLASSES], key=views.category_type(column).sort_key
            )
            yield Labels(
                Outcome(len(classes)), Labels.numbering([column], list(zip(classes))).column, classes
            )
        else:
            raise no_values(column)
