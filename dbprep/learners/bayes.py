"""Naive Bayes."""

from collections.abc import Iterator, Sequence

import msgspec
import numpy as np

from dbprep.learners.base import DENSE, Classes, Learner, Model
from dbprep.learners.features import known_quantity, quantity
from dbprep.learners.prediction import Prediction, shares
from dbprep.learners.task import Task
from dbprep.methods import Floats
from dbprep.parameters import Amount, Positive
from dbprep.schema import Kind
from dbprep.sql import sparse
from dbprep.sql.columns import Column, formula
from dbprep.sql.lists import listed
from dbprep.sql.lookups import Values, constant, look_up_values
from dbprep.sql.products import product
from dbprep.statistics.per_class import ClassMoments
from dbprep.step import Row
from dbprep.steps.matrices.shared import find_keys
from dbprep.steps.values import spelt
from dbprep.table import Table
from dbprep.types import DOUBLE, Value

_NO_SPREAD = 1e-9  # of the variance over all classes
_NEVER = 1e-300  # in place of a probability of 0, so that one class is still the least unlikely


class Normals(msgspec.Struct, frozen=True):
    means: list[float]
    deviations: list[Positive]


class Frequencies(msgspec.Struct, frozen=True):
    """Of a column's categories, or of a sparse column's keys."""

    values: list[Value]
    counts: list[list[float]]  # a row per class


class Likelihoods(Model, frozen=True):
    class_rows: list[float]
    smoothing: float
    normals: dict[str, Normals]
    frequencies: dict[str, Frequencies]

    def predict(self, table: Table, where: Column | None = None) -> Prediction:
        terms = [
            [constant("prior", each, DOUBLE) for each in self.priors.tolist()],
            *self.terms(table).values(),
        ]
        return Prediction.of_scores([formula("math.total", *each) for each in zip(*terms, strict=True)])

    @property
    def priors(self) -> Floats:
        """As logarithms."""
        return np.where(
            self.class_rows, np.log(np.maximum(self.class_rows, 1) / sum(self.class_rows)), -1e300
        )

    def terms(self, table: Table) -> dict[str, Sequence[Column]]:
        """What each feature that says anything adds to the logarithm of each class's likelihood."""
        terms: dict[str, Sequence[Column]] = {}
        for name, normals in self.normals.items():
            x = known_quantity(*table.named([name]))
            terms[name] = [
                formula(
                    "learners/predictions.log_normal",
                    x,
                    mean=mean,
                    scale=0.5**0.5 / deviation,
                    peak=-float(np.log(deviation)),
                )
                for mean, deviation in zip(normals.means, normals.deviations, strict=True)
            ]
        for name, each in self.frequencies.items():
            (column,), logs = table.named([name]), np.log(self._shares(each).clip(_NEVER))
            if sparse.is_sparse(column):
                entries = sparse.entries_of([column], {name: list(map(str, each.values))})
                entries = entries._replace(values=listed("finite_or_zero", entries.values))
                terms[name] = product(entries, logs, [name] * len(logs))
            else:
                terms[name] = look_up_values(
                    column, each.values, *(Values(name, DOUBLE, row, 0.0) for row in logs.tolist())
                )
        return terms

    def rows(self, table: Table, classes: Classes) -> Iterator[Row]:
        for at, label in enumerate(classes or ()):
            about = {"class": label, "column": None, "value": None}
            yield about | {"probability": self.class_rows[at] / sum(self.class_rows)}
            for name, normals in self.normals.items():
                yield about | {"column": name, "mean": normals.means[at], "deviation": normals.deviations[at]}
            for name, each in self.frequencies.items():
                for value, share in zip(
                    each.values, self._shares(each, slice(at, at + 1))[0].tolist(), strict=True
                ):
                    yield about | {"column": name, "value": spelt(value), "probability": share}

    def _shares(self, frequencies: Frequencies, classes: slice = slice(None)) -> Floats:
        return shares(np.array(frequencies.counts[classes]) + self.smoothing)


class NaiveBayes(Learner):
    """Within a class, features are independent: numbers are normal, and a sparse column is multinomial.

    A missing value, and a category or key that training did not see, are skipped.

    Args:
        smoothing: Added to the count of each category or key in each class. 1 is Laplace's correction.
    """

    smoothing: Amount = 1.0

    predicts = ("classes",)
    accepts = (*DENSE, Kind.SPARSE)

    def _train(self, task: Task) -> Likelihoods:
        data, labels = task.data, task.labels
        categorical, bags = (
            [c for c in task.columns if c.kind is kind] for kind in (Kind.CATEGORICAL, Kind.SPARSE)
        )
        numbers = [column for column in task.columns if column not in categorical and column not in bags]
        rows, moments = data.class_moments(list(map(quantity, numbers)), labels)
        normals = {
            c.name: found for c, each in zip(numbers, moments, strict=True) if (found := _normals(each))
        }
        frequencies = {}
        for column, tally in zip(categorical, data.tallies(categorical, labels), strict=True):
            if values := [value for value in tally.values if value is not None]:
                frequencies[column.name] = Frequencies(values, tally.totals[: len(values), :-1].T.tolist())
        keys = find_keys(data, bags)
        for column in bags:
            entries = sparse.entries_of([column], keys)
            frequencies[column.name] = Frequencies(
                list(entries.keys), data.entry_sums(column, entries, labels).tolist()
            )
        return Likelihoods(rows.tolist(), self.smoothing, normals, frequencies)


def _normals(found: ClassMoments) -> Normals | None:
    """None for a constant. A class that does not vary gets the spread that one more row would give it."""
    if not (size := found.sizes.sum()):
        return None
    offset = found.sizes @ found.offsets / size
    overall = (found.squares.sum() + found.sizes @ (found.offsets - offset) ** 2) / size
    if not overall:
        return None
    variances = found.squares / found.sizes.clip(1)
    variances = np.where(variances > _NO_SPREAD * overall, variances, overall / (found.sizes + 1))
    return Normals(
        (found.shift + np.where(found.sizes, found.offsets, offset)).tolist(), np.sqrt(variances).tolist()
    )
