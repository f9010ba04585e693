"""Scikit-learn's estimators as learners."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from dbprep.arrays import csr, doubles, floats
from dbprep.errors import DataError, ParameterError
from dbprep.learners.base import DENSE, LEARNER_TYPES, Classes, Learner, Model, Scored, refuse_kinds
from dbprep.learners.features import Feature, describe, design_of
from dbprep.learners.k_means import Clusters, in_order
from dbprep.learners.neighbours import refuse_large
from dbprep.learners.prediction import Prediction
from dbprep.learners.task import Task
from dbprep.learners.tree import DecisionTree
from dbprep.methods import Array, Floats
from dbprep.methods.passes import Block, Held
from dbprep.parameters import Count, from_plain, shown
from dbprep.reading import Reader, numbered, rows_per_batch
from dbprep.schema import Kind
from dbprep.sql import sparse, views
from dbprep.sql.columns import Column, source_column
from dbprep.sql.lists import listed
from dbprep.statistics.examples import as_lines
from dbprep.steps.matrices.shared import find_keys
from dbprep.table import Table
from dbprep.types import DOUBLE, INTEGER, Value

_SAMPLE, _SAMPLE_TO_CLUSTER = 100_000, 2000
_AIMS = {"classifier": "classes", "regressor": "numbers"}


def as_learner(given: Any) -> Learner:
    """From a learner, its form in a recipe, or an estimator."""
    if isinstance(given, Learner):
        return given
    if isinstance(given, type):
        raise ParameterError(f"the learner is the class {given.__name__}", f"Write {given.__name__}().")
    if hasattr(given, "get_params"):
        return Estimator(given)
    return from_plain(
        given, LEARNER_TYPES, "learner", "dp.learners.NaiveBayes(), or `decision_tree: {max_depth: 4}`"
    )


def _read(given: Any) -> Any:
    """Text is all that a fitted file keeps of one."""
    if isinstance(given, str):
        return given
    if isinstance(given, type) or not (hasattr(given, "get_params") and hasattr(given, "fit")):
        raise ParameterError(f"{shown(given)} is not a scikit-learn estimator", "Pass one such as SVC().")
    from sklearn.base import clone

    return clone(given)


class Estimator(Learner):
    """A scikit-learn estimator, trained in memory on a sample.

    Args:
        sample: The most rows that it gets: 100,000, or 2,000 for a clusterer.
        seed: Varies the sample, and sets any `random_state` that is None.
    """

    estimator: Any = field(metadata={"read": _read, "leads": True})
    sample: Count | None = None
    seed: int = 0

    has_recipe = False
    accepts = (*DENSE, Kind.SPARSE)

    @property
    def predicts(self) -> tuple[str, ...]:  # type: ignore[override]
        if isinstance(self.estimator, str):
            problem = f"recipes and fitted files hold the name of {self.estimator}, but not the estimator"
            raise ParameterError(problem, "To fit, make the step in Python.")
        from sklearn.utils import get_tags

        aim = _AIMS.get(get_tags(self.estimator).estimator_type)
        return (aim or ("clusters" if hasattr(self.estimator, "fit_predict") else "no predictions"),)

    def options(self) -> dict[str, Any]:
        return super().options() | {"estimator": self._text}

    def to_plain(self, *, defaults: bool = False) -> dict[str, Any]:
        return {"estimator": self._text, "sample": self.sample, "seed": self.seed}

    def arguments(self) -> list[str]:
        return [self._text, *super().arguments()[1:]]

    def __reduce__(self) -> tuple[Any, ...]:
        return Estimator, (self.estimator, self.sample, self.seed)

    def rows_seen(self, task: Task) -> int:
        return min(task.data.rows, self.sample or (_SAMPLE_TO_CLUSTER if task.aim == "clusters" else _SAMPLE))

    @contextmanager
    def scored(self, task: Task, reader: Reader, table: Table, carried: Sequence[Column]) -> Iterator[Scored]:
        fitted = self.fitted(task)
        columns, names = fitted.feed.columns(table), [f"estimate{at}" for at in range(fitted.outputs)]
        query = reader.select(numbered([*carried, *columns]), order="any")
        with reader.engine.mapped(
            query, fitted.estimates, len(columns), names, rows_per_batch(fitted.feed.width)
        ) as engine:
            value, *per_class = (source_column(name, DOUBLE, Kind.NUMERIC) for name in names)
            value = views.cast(value, INTEGER) if task.classes else value
            yield Scored(
                Reader(engine, lazy=True),
                [source_column(name, each.type, each.kind) for name, each in numbered(carried).items()],
                Prediction(value, per_class)
                if fitted.has_probabilities
                else Prediction(value, scores=per_class),
            )

    def fitted(self, task: Task) -> "Fitted":
        self.check(task)
        if not (task.data.rows and task.columns):
            raise DataError(f"{self._text} has no {'features' if task.data.rows else 'rows'} to learn from")
        return self.fitted_on(*self.examples(task), task.labels.classes)

    def fitted_on(self, feed: "Feed", arrays: Sequence[pa.Array], y: Floats, classes: Classes) -> "Fitted":
        labels, model = _labels(classes or []), self._clone()
        if classes and (y == y[0]).all():  # which most classifiers refuse
            from sklearn.dummy import DummyClassifier

            model = DummyClassifier()
        with self._faults():
            model.fit(feed.matrix(arrays), labels[y.astype(int)] if classes else y)
        return Fitted(self, model, feed, labels, arrays)

    def _train(self, task: Task) -> Model:
        """What SQL can compute in its place: exemplars of its clusters, or a tree that imitates it."""
        refuse_kinds(task.columns, DENSE, f"the SQL that stands in for {self._text}")
        if task.aim == "clusters":
            return self._clusters(task)
        fitted = self.fitted(task)
        block = Block(as_lines(fitted.sample), floats(fitted.estimates(fitted.sample)[0]))
        tree = DecisionTree("gini" if task.classes else "mse", prune=False)
        return tree.grow(Held(block), fitted.feed.features, task.classes)

    def _clusters(self, task: Task) -> Clusters:
        features = describe(task.data, task.columns)
        design = design_of(features, is_centred=False)
        refuse_large(design.width, size := self.rows_seen(task))
        x = design.matrix(task.sample_block(features, size, self.seed).x)[:-1].T
        with self._faults():
            labels = (model := self._clone()).fit_predict(x)
        if (labels < 0).all():
            raise DataError(
                f"{self._text} found no cluster: it took every row for noise",
                "Scale the columns, or loosen its parameters.",
            )
        if hasattr(model, "cluster_centers_") and labels.min() >= 0:
            return Clusters(features, in_order(list(model.cluster_centers_[:, None])))
        reach = None
        if hasattr(model, "core_sample_indices_") and model.metric == "euclidean":  # as in DBSCAN
            x, labels, reach = x[model.core_sample_indices_], labels[model.core_sample_indices_], model.eps
        clusters = in_order([np.unique(x[labels == each], axis=0) for each in np.unique(labels[labels >= 0])])
        return Clusters(features, clusters, np.unique(x[labels < 0], axis=0).tolist(), reach)

    def examples(self, task: Task) -> tuple["Feed", Sequence[pa.Array], Floats]:
        from sklearn.utils import get_tags

        bags = list(filter(sparse.is_sparse, task.columns))
        features = describe(task.data, [column for column in task.columns if column not in bags])
        keys = find_keys(task.data, bags)
        keys = {c.name: list(sparse.entries_of([c], keys).keys) for c in bags}
        feed = Feed(features, keys, get_tags(self.estimator).input_tags.allow_nan and not bags)
        *arrays, y = task.sample(feed.columns(task.inputs.table), self.rows_seen(task), self.seed)
        return feed, arrays, floats(y)

    def _clone(self) -> Any:
        from sklearn.base import clone

        changes: dict[str, Any] = {}
        for name, value in self.estimator.get_params().items():
            if name.endswith("random_state") and value is None:
                changes[name] = self.seed % 2**32
            elif name.endswith("decision_function_shape"):  # a score for each class, and not for each pair
                changes[name] = "ovr"
        return clone(self.estimator).set_params(**changes)

    @property
    def _text(self) -> str:
        return " ".join(str(self.estimator).split())

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, TypeError) as error:
            raise DataError(f"{self._text} failed: {error}") from error


def _labels(classes: Sequence[Value]) -> Array:
    """As the user knows them, for options such as `class_weight`. Scikit-learn refuses fractions."""
    if all(isinstance(each, int) or (isinstance(each, float) and each.is_integer()) for each in classes):
        return np.array(classes)
    return np.array(list(map(str, classes)), object)


@dataclass(frozen=True)
class Feed:
    """How an estimator's X is made."""

    features: list[Feature]
    keys: dict[str, list[str]]  # of the sparse columns
    takes_missing: bool

    @property
    def width(self) -> int:
        return design_of(self.features).width + 100 * len(self.keys) + 1

    def columns(self, table: Table) -> list[Column]:
        columns = [views.finite(each.coded(each.column(table))) for each in self.features]
        for column in table.named(self.keys):
            entries = sparse.entries_of([column], self.keys)
            columns += [entries.codes, listed("finite_or_zero", entries.values)]
        return columns

    def matrix(self, arrays: Sequence[pa.Array]) -> Any:
        dense, parts = len(self.features), []
        if dense:
            features = (
                [Feature(f.name, np.nan, f.categories) for f in self.features]
                if self.takes_missing
                else self.features
            )
            parts.append(design_of(features, is_centred=False).matrix(as_lines(arrays[:dense]))[:-1].T)
        if not self.keys:
            return parts[0]
        from scipy.sparse import hstack

        for at, keys in enumerate(self.keys.values()):
            parts.append(csr(arrays[dense + 2 * at :][:2], len(keys)))
        return hstack(parts, format="csr")


@dataclass(frozen=True)
class Fitted:
    learner: Estimator
    model: Any
    feed: Feed
    labels: Array  # of the classes, if there are any
    sample: Sequence[pa.Array]

    @property
    def outputs(self) -> int:
        return 1 + len(self.labels) * any(
            hasattr(self.model, each) for each in ("predict_proba", "decision_function")
        )

    @property
    def has_probabilities(self) -> bool:
        return hasattr(self.model, "predict_proba")

    def estimates(self, arrays: Sequence[pa.Array], per_class: bool = True) -> list[pa.Array]:
        """The amount or the class's place, and then any probabilities or scores."""
        x, model = self.feed.matrix(arrays), self.model
        found = np.zeros((self.outputs if per_class else 1, x.shape[0]))
        with self.learner._faults():
            found[0] = self._places(model.predict(x)) if len(self.labels) else model.predict(x)
            if len(found) > 1 and self.has_probabilities:
                found[1 + self._places(model.classes_)] = model.predict_proba(x).T
            elif len(found) > 1:
                scores = model.decision_function(x).T
                found[1 + self._places(model.classes_)] = scores if scores.ndim > 1 else [-scores, scores]
        return list(map(doubles, found))

    def _places(self, labels: Array) -> Array:
        order = np.argsort(self.labels)
        return order[np.searchsorted(self.labels, labels, sorter=order)]
