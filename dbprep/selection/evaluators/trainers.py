"""A fold's predictions from each of many subsets, in the quickest way that the learner allows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pyarrow as pa

from dbprep.arrays import doubles, floats
from dbprep.learners.base import Learner
from dbprep.learners.bayes import NaiveBayes
from dbprep.learners.estimator import Estimator, Feed
from dbprep.learners.features import design_of
from dbprep.learners.rules import Baseline
from dbprep.learners.task import Task
from dbprep.methods import Array, Floats
from dbprep.selection.evaluators.guesses import Guesses
from dbprep.selection.subsets import Subset, masks, members
from dbprep.sql import views
from dbprep.sql.lookups import constant
from dbprep.statistics.scan import chunks
from dbprep.statistics.shelf import Shelf
from dbprep.types import DOUBLE

_SCORES_AT_ONCE = 2**21
_IMPOSSIBLE, _TIED = -1e300, 1e-10  # logarithms, as the learners' SQL has them


@dataclass
class Trainer:
    """Trains anew for each subset, and predicts in SQL."""

    learner: Learner
    train: Task
    test: Task
    needs_probabilities: bool
    shelf: Shelf

    def guesses(self, subsets: Sequence[Subset]) -> Iterator[Guesses]:
        return (self._in_sql(self.learner, subset) for subset in subsets)

    def _in_sql(self, learner: Learner, subset: Subset) -> Guesses:
        task = self.train.of_columns([self.train.columns[at] for at in members(subset)])
        prediction = learner.train(task).predict(task.inputs.table)
        wanted = [
            task.label,
            prediction.value,
            *(prediction.probabilities if self.needs_probabilities else ()),
        ]
        found = np.hstack(list(self.test.data.blocks(list(map(views.double, wanted)))))
        return Guesses(self.test, found[0], found[1], lambda: found[2:])


class BayesTrainer(Trainer):
    """Trains once. A subset's scores are sums of its features' terms, which a matrix product adds up."""

    def guesses(self, subsets: Sequence[Subset]) -> Iterator[Guesses]:
        priors, actual = self._learned
        for some in chunks(subsets, max(1, _SCORES_AT_ONCE // (len(priors) * len(actual)))):
            flags = masks(some, len(self.train.columns)).astype(float)
            parts = [
                (flags @ block.reshape(len(block), -1)).reshape(len(some), len(priors), -1)
                for block in self.shelf
            ]
            for at in range(len(some)):
                scores = np.hstack([part[at] for part in parts]) + priors[:, None]
                yield Guesses(self.test, actual, _first_best(scores), partial(_probabilities, scores))

    @cached_property
    def _learned(self) -> tuple[Floats, Array]:
        """The priors and the test rows' classes. Their terms go on the shelf, by feature, class and row."""
        model, columns, classes = self.learner.train(self.train), self.train.columns, self.train.classes
        terms, nothing = model.terms(self.train.inputs.table), [constant("term", 0.0, DOUBLE)] * classes
        wanted, labels = [term for column in columns for term in terms.get(column.name, nothing)], []
        for block in self.test.data.blocks([*wanted, self.test.label]):
            self.shelf.append(block[:-1].clip(_IMPOSSIBLE).reshape(len(columns), classes, -1))
            labels.append(block[-1].astype(np.int16))
        return model.priors, np.concatenate(labels)


def _first_best(scores: Floats) -> Array:
    """Several times as fast as `argmax` across lines."""
    bar = scores.max(axis=0) - _TIED
    places, is_behind = np.zeros(len(bar), np.int16), np.ones(len(bar), bool)
    for line in scores[:-1]:
        is_behind &= line < bar
        places += is_behind
    return places


def _probabilities(scores: Floats) -> Floats:
    odds = np.exp(scores - scores.max(axis=0))
    shares: Floats = odds / odds.sum(axis=0)
    return shares


class EstimatorTrainer(Trainer):
    """Fetches the rows once, and gives a scikit-learn estimator some of their columns."""

    learner: Estimator

    def guesses(self, subsets: Sequence[Subset]) -> Iterator[Guesses]:
        return map(self._in_memory, map(members, subsets))

    def _in_memory(self, places: Sequence[int]) -> Guesses:
        (whole, sample, y), (*tested, actual) = self._sample, self._tested
        feed = Feed([whole.features[at] for at in places], {}, whole.takes_missing)
        if not design_of(feed.features).width:
            has_probabilities = hasattr(self.learner.estimator, "predict_proba")
            return replace(self._in_sql(Baseline(), 0), has_probabilities=has_probabilities)
        fitted = self.learner.fitted_on(feed, [sample[at] for at in places], y, self.train.labels.classes)
        value, *per_class = map(
            floats, fitted.estimates([tested[at] for at in places], self.needs_probabilities)
        )
        return Guesses(
            self.test, floats(actual), value, lambda: np.array(per_class), fitted.has_probabilities
        )

    @cached_property
    def _sample(self) -> tuple[Feed, Sequence[pa.Array], Floats]:
        return self.learner.examples(self.train)

    @cached_property
    def _tested(self) -> list[pa.Array]:
        columns = [*self._sample[0].columns(self.train.inputs.table), self.test.label]
        return list(map(doubles, np.hstack(list(self.test.data.blocks(columns)))))


def trainer_for(learner: Learner) -> type[Trainer]:
    return (
        BayesTrainer
        if isinstance(learner, NaiveBayes)
        else EstimatorTrainer
        if isinstance(learner, Estimator)
        else Trainer
    )
