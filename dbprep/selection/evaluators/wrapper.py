"""Judging a subset by how well a learner does with it."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import field
from typing import Any

from dbprep.errors import DataError, ParameterError
from dbprep.evaluation import scores
from dbprep.learners.base import Learner
from dbprep.learners.bayes import NaiveBayes
from dbprep.learners.estimator import as_learner
from dbprep.parameters import Count, ProperShare
from dbprep.selection.candidates import Candidates
from dbprep.selection.dealing import at_least_one, dealt
from dbprep.selection.evaluators.base import Evaluator, Judge
from dbprep.selection.evaluators.guesses import ERRORS
from dbprep.selection.evaluators.trainers import BayesTrainer, Trainer, trainer_for
from dbprep.selection.subsets import Subset
from dbprep.statistics.shelf import Shelf
from dbprep.steps.cross_fitting import FoldCount

_FUNCTION = "the function "
_MOST_PROBABILITIES = 10_000_000  # rows times classes


def _read_metric(given: Any) -> Any:
    """Its name is all that a fitted file keeps of a function."""
    if not (isinstance(given, str) and given.startswith(_FUNCTION)):
        scores.check(given)
    return given


class Wrapper(Evaluator):
    """How well a learner predicts from the subset.

    Args:
        learner: One of `dp.learners`, or a scikit-learn estimator.
        folds: How many folds cross-validate it. With None it is tested on its own training rows.
        metric: As in `cross_validate`. A function must give more for better predictions.
        test: Test on this share of the rows alone, in place of folds.
        sample: About the most rows to use, since a fold's predictions are held in memory.
        seed: Varies the folds and the sample.
    """

    learner: Learner = field(metadata={"read": as_learner, "leads": True})
    folds: FoldCount | None = 5
    metric: scores.Metric = field(default=None, metadata={"read": _read_metric})
    test: ProperShare | None = field(default=None, kw_only=True)
    sample: Count = field(default=1_000_000, kw_only=True)
    seed: int = field(default=0, kw_only=True)

    def validate(self) -> None:
        if self.test and self.folds not in (None, Wrapper.folds):
            raise ParameterError("Wrapper: test takes the place of folds", "Leave one of them out.")
        if isinstance(getattr(self.learner, "estimator", None), str):  # from a fitted file
            return
        aims = self.learner.predicts
        if not {"classes", "numbers"} & set(aims):
            problem = f"a Wrapper predicts the target, and {self.learner!r} gives {aims[0]}"
            raise ParameterError(problem, "Use a classifier or a regressor.")
        if len(aims) == 1 and isinstance(self.metric, str) and not self.metric.startswith(_FUNCTION):
            scores.suitable(self.metric, of_classes="classes" in aims)

    @property
    def has_recipe(self) -> bool:  # type: ignore[override]
        return not callable(self.metric)

    @property
    def has_folds(self) -> bool:
        return bool(self.folds and not self.test)

    def to_plain(self, *, defaults: bool = False) -> dict[str, Any]:
        name = {"metric": _FUNCTION + getattr(self.metric, "__name__", "")} if callable(self.metric) else {}
        return super().to_plain(defaults=defaults) | name

    def most_subsets(self, rows: int) -> int:
        work = 2**34 if isinstance(self.learner, NaiveBayes) else 2**28
        return work // max(2**16, min(rows, self.sample))

    @contextmanager
    def judging(self, candidates: Candidates) -> Iterator[Judge]:
        if isinstance(self.metric, str) and self.metric.startswith(_FUNCTION):
            problem = f"a fitted file holds the name of {self.metric}, but not its code"
            raise ParameterError(problem, "To fit, make the step in Python.")
        self.learner.check(task := candidates.task)
        metric = (
            self.metric
            if callable(self.metric)
            else scores.suitable(self.metric, of_classes=bool(task.classes))
        )
        needs_probabilities = callable(metric) or metric in ("auc", "log_loss")
        with ExitStack() as stack:
            sample = min(self.sample, _MOST_PROBABILITIES // max(task.classes, 1))
            deck = stack.enter_context(dealt(task, self.seed, "wrapper", sample))
            parts = at_least_one(
                deck.held_out(self.test)
                if self.test
                else deck.folds(self.folds)
                if self.folds
                else [(deck.task, deck.task)]
            )
            shelves = [stack.enter_context(Shelf(len(parts))) for _ in parts]
            make = trainer_for(self.learner)
            yield _ByLearner(
                [
                    make(self.learner, *part, needs_probabilities, shelf)
                    for part, shelf in zip(parts, shelves, strict=True)
                ],
                metric,
            )


class _ByLearner(Judge):
    def __init__(self, trainers: Sequence[Trainer], metric: str | Callable[[Any], float]) -> None:
        self._trainers, self._metric, self.folds = trainers, metric, len(trainers)
        self.is_quick = isinstance(trainers[0], BayesTrainer)
        self.batch = 64 if self.is_quick else 1
        self._blind: list[float] = []  # each fold's error without features
        if metric in ERRORS:  # as a share of that, so that the target's scale does not matter
            self._blind = [self._measured([0], fold)[0] for fold in range(self.folds)]
            self.unit = -sum(self._blind) / self.folds or -1.0

    def merits(self, subsets: Sequence[Subset], fold: int) -> Iterable[float]:
        found = iter(self._measured([each for each in subsets if each or not self._blind], fold))
        return [
            (next(found) if each or not self._blind else self._blind[fold]) / self.unit for each in subsets
        ]

    def _measured(self, subsets: Sequence[Subset], fold: int) -> list[float]:
        found = [guesses.measure(self._metric) for guesses in self._trainers[fold].guesses(subsets)]
        if not all(map(math.isfinite, found)):
            problem = "the metric of a subset is not a finite number"
            raise DataError(problem, "Scale the values down, or use another.")
        return found
