"""The simplest learners: no rule at all, and a rule on one feature."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from dbprep.learners.base import Classes, Learner, Model
from dbprep.learners.features import known_quantity, written
from dbprep.learners.prediction import Prediction, at_place, shares
from dbprep.learners.task import Task
from dbprep.methods import Floats
from dbprep.methods.holte import bucket_places
from dbprep.methods.ordered import Ordered
from dbprep.parameters import Count
from dbprep.schema import Kind
from dbprep.sql.columns import Column, formula
from dbprep.sql.lookups import Values, constant, look_up_one
from dbprep.sql.search import cuts_below
from dbprep.step import Row, same_length
from dbprep.steps.learned import per_class_columns
from dbprep.steps.values import spelt
from dbprep.table import Table
from dbprep.types import DOUBLE, INTEGER, Value

_MOST_BUCKETS = 500


def estimates(totals: Floats, *, is_number: bool) -> Floats:
    """From rows and a mean, that mean; from rows per class, their shares."""
    return totals[..., 1:] if is_number else shares(totals)


def summary(totals: Sequence[float], classes: Classes) -> Row:
    if classes is None:
        return {"rows": float(totals[0]), "prediction": totals[1]}
    found = shares(np.array(totals))
    names = per_class_columns("probability", classes)
    return {"rows": float(sum(totals)), "prediction": classes[int(found.argmax())]} | dict(
        zip(names, found.tolist(), strict=True)
    )


def verdict(totals: Sequence[float], classes: Classes) -> str:
    """What a leaf predicts, and from how many rows."""
    row = summary(totals, classes)
    size = f"{round(row['rows'], 1):,.10g} row{'' if row['rows'] == 1 else 's'}"
    if classes is None:
        return f"{row['prediction']:.6g} ({size})"
    wrong = round(row["rows"] - max(totals), 1)
    return f"{spelt(row['prediction'])} ({size}{f', {wrong:,.10g} wrong' if wrong else ''})"


class Constant(Model, frozen=True):
    totals: list[float]  # the rows of each class, or else the rows and their mean
    is_number: bool = False

    def predict(self, table: Table, where: Column | None = None) -> Prediction:
        values = estimates(np.array(self.totals), is_number=self.is_number).tolist()
        return Prediction.of_estimates(
            [constant("estimate", each, DOUBLE) for each in values], is_number=self.is_number
        )

    def rows(self, table: Table, classes: Classes) -> Iterator[Row]:
        yield summary(self.totals, classes)

    def lines(self, table: Table, classes: Classes) -> Iterator[str]:
        yield f"always: {verdict(self.totals, classes)}"


class Rule(Model, frozen=True):
    column: str
    counts: list[
        list[float]
    ]  # per branch and class. The last two branches are missing values and unseen ones.
    cuts: list[float] | None = None
    categories: list[Value] = []  # noqa: RUF012

    def __post_init__(self) -> None:
        same_length(self.counts[2:], self.categories if self.cuts is None else [*self.cuts, math.inf])

    @property
    def right(self) -> float:
        """How many training rows it gets right."""
        return sum(map(max, self.counts[:-1]))

    def predict(self, table: Table, where: Column | None = None) -> Prediction:
        (column,), missing = table.named([self.column]), len(self.counts) - 2
        if self.cuts is None:
            branch = look_up_one(
                column, [*self.categories, None], Values("branch", INTEGER, range(missing + 1), missing + 1)
            )
        else:
            bins = cuts_below(known_quantity(column), self.cuts)
            branch = formula("columns.otherwise", bins, type=INTEGER, value=missing, of=INTEGER)
        per_class = shares(np.array([each if any(each) else self.counts[-1] for each in self.counts])).T
        return Prediction.of_estimates(
            [at_place(branch, each) for each in per_class.tolist()], is_number=False
        )

    def rows(self, table: Table, classes: Classes) -> Iterator[Row]:
        return ({"rule": test} | summary(counts, classes) for test, counts in self._branches(table))

    def lines(self, table: Table, classes: Classes) -> Iterator[str]:
        return (f"{test}: {verdict(counts, classes)}" for test, counts in self._branches(table))

    def _branches(self, table: Table) -> Iterator[tuple[str, list[float]]]:
        tests = [f"= {spelt(each)}" for each in self.categories]
        if self.cuts is not None:
            cuts = [written(table.named([self.column])[0], cut) for cut in self.cuts]
            tests = [*(f"<= {cut}" for cut in cuts), f"> {cuts[-1]}" if cuts else "has a value"]
        pairs = zip([*tests, "is missing"], self.counts, strict=False)
        return ((f"{self.column} {test}", counts) for test, counts in pairs if any(counts))


class Baseline(Learner):
    """Predict the commonest class, or the mean, whatever the features."""

    accepts = tuple(Kind)

    def _train(self, task: Task) -> Constant:
        if task.classes:
            return Constant(task.data.class_moments([], task.labels)[0].tolist())
        if not task.data.rows:
            return Constant([0.0, task.labels.outcome.centre], is_number=True)
        (found,) = task.data.moments([task.label])
        return Constant([float(found.size), found.mean], is_number=True)


class OneR(Learner):
    """Predict from the one feature whose values do best on the training rows. Missing is a value.

    Args:
        min_bucket: The fewest rows of its own class in a stretch of a number: 6, or a 500th of the rows.
    """

    min_bucket: Count | None = None

    predicts = ("classes",)

    def _train(self, task: Task) -> Rule:
        return max(self.rules(task), key=lambda rule: rule.right)

    def rules(self, task: Task) -> list[Rule]:
        """One for each feature."""
        data, labels = task.data, task.labels
        least = self.min_bucket or max(6, data.rows // _MOST_BUCKETS)

        def by_buckets(column: Column, values: Ordered) -> Rule:
            places = bucket_places(values, least) if len(values) else np.zeros(0, int)
            counts = _with_overall(np.vstack([values.totals(places), values.missing]))
            return Rule(column.name, counts, values.cuts(places))

        categorical = [column for column in task.columns if column.kind is Kind.CATEGORICAL]
        numbers = [known_quantity(column) for column in task.columns if column not in categorical]
        rules = {rule.column: rule for rule in data.in_order(numbers, by_buckets, labels)}
        for column, tally in zip(categorical, data.tallies(categorical, labels), strict=True):
            known = tally.without(None)
            counts = np.vstack([known.totals, tally.totals.sum(axis=0) - known.totals.sum(axis=0)])
            rules[column.name] = Rule(
                column.name, _with_overall(counts), categories=[v for v in known.values if v is not None]
            )
        return [rules[column.name] for column in task.columns]


def _with_overall(totals: Floats) -> list[list[float]]:
    counts: list[list[float]] = np.vstack([totals, totals.sum(axis=0)])[:, :-1].tolist()
    return counts
