"""The DropMisclassified step."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Annotated, Any, Literal

import msgspec

from dbprep.errors import DataError, LimitError, ParameterError
from dbprep.learners.base import Learner
from dbprep.learners.estimator import Estimator, as_learner
from dbprep.learners.linear import Linear
from dbprep.learners.models import Predictor
from dbprep.learners.steps.predict import out_of_fold, without_each_fold
from dbprep.learners.task import Task
from dbprep.learners.tree import DecisionTree
from dbprep.methods.regression import FAR, NORMAL_MEDIAN_ERROR
from dbprep.parameters import Positive, ProperShare
from dbprep.selectors import Columns, as_selector, everything
from dbprep.sql import draws, views
from dbprep.sql.columns import Column, formula
from dbprep.sql.lookups import Values, look_up_one, only_if
from dbprep.sql.rows import Rows
from dbprep.statistics import Data
from dbprep.step import Inputs, Row, RowStep
from dbprep.steps.cross_fitting import CrossFit, FoldCount
from dbprep.steps.rows.ranking import drawn_from
from dbprep.table import Table
from dbprep.types import BOOLEAN, DOUBLE, Value

_MOST_ROUNDS = 10
Rounds = Annotated[
    int, msgspec.Meta(ge=1, le=_MOST_ROUNDS, description=f"a whole number from 1 to {_MOST_ROUNDS}")
]


@dataclass(frozen=True)
class Voter:
    """A native learner's models, one per fold; or digests of the rows that an estimator got wrong."""

    models: list[Predictor]
    digests: list[int]
    limit: float = 0.0  # the greatest error that is not a mistake


@dataclass(frozen=True)
class Round:
    voters: list[Voter]
    rows: int
    dropped: int


@dataclass(frozen=True)
class Verdicts:
    classes: list[Value] | None
    rounds: list[Round]


def _as_learners(given: Any) -> Learner | tuple[Learner, ...]:
    return tuple(map(as_learner, given)) if isinstance(given, list | tuple) and given else as_learner(given)


class DropMisclassified(RowStep[Verdicts]):
    """Drop the training rows whose target a learner gets wrong or, if it is a number, misses by far.

    Args:
        learner: One, or a list that votes. By default a tree, or for a number a trimmed linear fit.
        columns: What to predict from.
        folds: A row is judged by a model that has not seen its fold. With None, by one that has.
            By default 5, or None if every learner is a robust `Linear`.
        repeat: How many times to judge the rows that are left. True goes on while any is dropped.
        vote: A row goes if the "majority" of the learners get it wrong, or only if "all" do.
        threshold: For a number, the greatest error that stays, in robust deviations of the errors.
        share: Or drop this share of the rows, those with the largest errors.
        seed: Varies the folds.
        scoring: Cannot be set, since rows to score have no target.
    """

    learner: Learner | Sequence[Learner] | None = field(default=None, metadata={"read": _as_learners})
    columns: Columns = field(default=everything(), metadata={"read": as_selector})
    folds: FoldCount | Literal["auto"] | None = "auto"
    repeat: bool | Rounds = 1
    vote: Literal["majority", "all"] = "majority"
    threshold: Positive = FAR
    share: ProperShare | None = None
    seed: int = 0

    summary = "drops the rows that a learner gets wrong"

    def validate(self) -> None:
        self.refuse_unless(self.share is None, "a step without share", "threshold")
        self.refuse_unless(isinstance(self.learner, tuple), "a list of learners", "vote")
        self.refuse_unless(bool(self.folds), "folds", "seed")
        if self.scoring:
            raise ParameterError(
                "DropMisclassified needs the target, which rows to score do not have",
                "Leave out scoring=True.",
            )

    def choose(self, table: Table, grouping: Sequence[str]) -> list[Column]:
        return table.select(as_selector(self.columns), grouping)

    def fit(self, data: Data, inputs: Inputs) -> Verdicts:
        task = Task.of_target(data, inputs)
        if task.classes and (self.share or self.threshold != FAR):
            raise DataError(
                "threshold and share need a number, not classes", "Leave them out.", column=task.target
            )
        given = self.learner or (DecisionTree() if task.classes else Linear("trimmed"))
        learners, rounds = [given] if isinstance(given, Learner) else given, []
        actual = _actual(inputs.table, task.labels.classes)
        folds = self.folds if self.folds != "auto" else None if all(map(_is_robust, learners)) else 5
        self.refuse_unless(bool(folds), "folds", "seed")
        for _ in range(_MOST_ROUNDS if self.repeat is True else self.repeat or 1):
            voters = [self._voter(learner, task, actual, folds) for learner in learners]
            left = task.where(self._stays(voters, inputs, actual))
            rounds.append(Round(voters, task.data.rows, task.data.rows - left.data.rows))
            if not rounds[-1].dropped:
                break
            self._refuse_one_value(task := left, actual)
        return Verdicts(task.labels.classes, rounds)

    def changed(self, state: Verdicts, inputs: Inputs) -> Rows:
        actual = _actual(inputs.table, state.classes)
        stays = [self._stays(each.voters, inputs, actual) for each in state.rounds]
        return drawn_from(inputs.table).kept(formula("rows.all_of", *stays, type=BOOLEAN))

    def learned(self, state: Verdicts, inputs: Inputs) -> Iterator[Row]:
        for at, each in enumerate(state.rounds, start=1):
            yield {"round": at, "rows": each.rows, "dropped": each.dropped}

    def _refuse_one_value(self, left: Task, actual: Column) -> None:
        """If most targets are equal, the usual error is 0, and a few other rows stay only by chance."""
        tail = Fraction(0 if left.classes or self.share else 1, 10)
        if left.data.rows:
            ((low, high),) = left.data.quantiles([actual], [tail, 1 - tail])
            if low.value < high.value:
                return
        remedy = "Put Balance first" if left.classes else "Use share="
        raise DataError(
            "it would drop all rows, or nearly all but those of a single target value",
            f"{remedy}, or use another learner.",
            column=left.target,
        )

    def _voter(self, learner: Learner, task: Task, actual: Column, folds: int | None) -> Voter:
        parts = [(task, task)]
        if folds:
            cross_fit = CrossFit(task.inputs, folds, self.seed)
            parts = [
                (rest, task.where(cross_fit.is_in(at)))
                for at, rest in enumerate(without_each_fold(task, cross_fit))
            ]
        if isinstance(learner, Estimator):
            found = [self._mistakes(learner, rest, own, actual) for rest, own in parts if own.data.rows]
            if sum(map(len, found)) > (most := task.data.settings.max_values):
                remedy = "Use one of dp.learners, or raise the pipeline's max_values."
                raise LimitError(
                    f"the estimator gets more than {most:,} rows wrong, and each must be remembered", remedy
                )
            return Voter([], sorted({digest for each in found for digest in each}))
        voter = Voter([learner.train(rest) for rest, _ in parts], [])
        return replace(voter, limit=self._limit(task, task.data, self._error(voter, task.inputs, actual)))

    def _mistakes(self, learner: Estimator, rest: Task, own: Task, actual: Column) -> list[int]:
        carried = [actual, self._digest(own.inputs, actual)]
        with learner.scored(rest, own.data.reader, own.inputs.table, carried) as (
            reader,
            (actual, digest),
            prediction,
        ):
            data, error = Data(reader, own.data.settings, None), _gap(prediction.value, actual)
            is_wrong = formula("steps/rows.above", error, type=BOOLEAN, limit=self._limit(own, data, error))
            return list(
                map(int, data.counts([only_if(is_wrong, digest)], data.settings.max_values + 1)[0].values)
            )

    def _limit(self, task: Task, data: Data, error: Column) -> float:
        if task.classes:
            return 0.0
        ((found,),) = data.quantiles([error], [1 - Fraction(str(self.share or 0.5))])
        ((low, high),) = task.data.quantiles([task.label], [Fraction(1, 4), Fraction(3, 4)])
        rounding = 1e-9 * (high.value - low.value or task.labels.outcome.unit) + 1e-14 * abs(high.value)
        return found.value * (1 if self.share else self.threshold / NORMAL_MEDIAN_ERROR) + rounding

    def _stays(self, voters: Sequence[Voter], inputs: Inputs, actual: Column) -> Column:
        votes = [
            formula("steps/rows.above", self._error(each, inputs, actual), type=BOOLEAN, limit=each.limit)
            if each.models
            else look_up_one(
                self._digest(inputs, actual),
                each.digests,
                Values("wrong", BOOLEAN, [True] * len(each.digests), False),
            )
            for each in voters
        ]
        needed = len(votes) if self.vote == "all" else len(votes) // 2 + 1
        is_outvoted = formula("learners/predictions.at_least", *votes, type=BOOLEAN, count=needed)
        stays = formula("rows.is_not_true", is_outvoted, type=BOOLEAN)
        stays.is_costly = True
        return stays

    def _error(self, voter: Voter, inputs: Inputs, actual: Column) -> Column:
        if (folds := len(voter.models)) > 1:
            return _gap(out_of_fold(voter.models, CrossFit(inputs, folds, self.seed)).value, actual)
        return _gap(voter.models[0].predict(inputs.table).value, actual)

    def _digest(self, inputs: Inputs, actual: Column) -> Column:
        return draws.Dice([self.seed, "row"], draws.paired(inputs.table.row_identity, actual)).bits()


def _is_robust(learner: Learner) -> bool:
    """Such a fit does not bend to a wrong row, so it may judge the rows that it has seen."""
    return isinstance(learner, Linear) and learner.method != "squares"


def _actual(table: Table, classes: Sequence[Value] | None) -> Column:
    """The amount or the class's place."""
    if table.target is None:
        raise ValueError("there is no target to judge by")
    if classes is None:
        return views.finite(views.double(table.target))
    return look_up_one(
        table.target, classes, Values("actual", DOUBLE, list(map(float, range(len(classes)))), None)
    )


def _gap(prediction: Column, actual: Column) -> Column:
    return formula("learners/predictions.error", prediction, actual, name="error")
