"""The target, as supervised steps read it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from dbprep.errors import DataError, DbprepError, LimitError, ParameterError, suggest
from dbprep.methods import Array, Floats
from dbprep.methods.totals import Outcome
from dbprep.schema import Kind, Settings
from dbprep.sql import views
from dbprep.sql.columns import Column
from dbprep.sql.lookups import Key, Values, look_up
from dbprep.statistics.groups import find_groups
from dbprep.statistics.moments import Moments, moments
from dbprep.statistics.scan import Scan
from dbprep.types import INTEGER, Family, Value

_MOST_CLASSES = 1000
_MOST_CLASSES_DESCRIBED = 100


class NoTarget(ParameterError):
    pass


@dataclass(frozen=True)
class Labels:
    """A column of the labels that `outcome` describes. Without one, no row has a label."""

    outcome: Outcome
    column: Column | None = None
    classes: list[Value] | None = None  # sorted

    @classmethod
    def numbering(cls, by: Sequence[Column], keys: Sequence[Key]) -> "Labels":
        """Each key as a class."""
        (numbers,) = look_up(by, keys, [Values("label", INTEGER, range(len(keys)), len(keys))])
        return cls(Outcome(len(keys)), numbers)

    @classmethod
    def of_amounts(cls, column: Column, found: Moments) -> "Labels":
        outcome = Outcome(is_number=True, centre=found.mean, unit=found.deviation or 1.0)
        return cls(outcome, views.finite(views.double(column)))

    @property
    def doubles(self) -> list[Column]:
        """The column, if there is one, as it goes to NumPy."""
        return [views.double(self.column)] if self.column else []

    def typed(self, doubles: Floats) -> Array:
        return doubles if self.outcome.is_number else doubles.astype(np.min_scalar_type(self.outcome.classes))


NO_LABELS = Labels(Outcome())


class Target:
    """`column` is the target as the steps so far have left it. Each encoding is a column before and after."""

    def __init__(
        self, scan: Scan, settings: Settings, column: Column | None, encodings: Sequence[list[Column]] = ()
    ) -> None:
        self._scan, self._settings, self._encodings = scan, settings, encodings
        self.current = column

    def becoming(self, scan: Scan, column: Column | None, *, is_encoded: bool) -> "Target":
        new = [[self.column, column]] if is_encoded and column and column is not self.current else []
        return Target(scan, self._settings, column, [*self._encodings, *new])

    @property
    def column(self) -> Column:
        if self.current is None:
            raise NoTarget("this step needs a target", "Name one with the pipeline's target=.")
        return self.current

    @cached_property
    def kind(self) -> Literal["class", "number"]:
        target = self.column
        if self._settings.target_kind:
            return self._settings.target_kind
        if target.kind is not Kind.NUMERIC or self._has_two_values():
            return "class"
        if target.type.family is not Family.INTEGER:
            return "number"
        remedy = 'Say which with the pipeline\'s target_kind="class" or "number".'
        raise ParameterError("an integer target may hold classes or amounts", remedy, column=target.name)

    def labels(self) -> Labels:
        return self.classes() if self.kind == "class" else self._amounts

    def classes(self) -> Labels:
        if self.kind != "class":
            remedy = 'Use a target that holds classes, or say target_kind="class".'
            raise DataError(
                "the target is a number, and this step needs classes", remedy, column=self.column.name
            )
        return self._classes

    def amounts(self) -> Labels:
        if self.column.kind is not Kind.NUMERIC and self.kind != "number":
            remedy = 'Use a numeric target, or say target_kind="number".'
            raise DataError(
                "the target holds classes, and this step needs a number", remedy, column=self.column.name
            )
        return self._amounts

    def ranking(self) -> Labels:
        """Labels that have one mean: a number, or two classes."""
        labels = self.labels()
        if labels.outcome.classes > 2:
            problem = f"the target has {labels.outcome.classes} classes, so it has no mean to order by"
            raise DataError(problem, "Use a numeric target, or one of two classes.", column=self.column.name)
        return labels

    def description(self) -> Labels:
        """For a step that only reports on the target, and so must not fail over it."""
        try:
            labels = self.labels()
        except DbprepError:
            return NO_LABELS
        return labels if labels.outcome.classes <= _MOST_CLASSES_DESCRIBED else NO_LABELS

    def _has_two_values(self) -> bool:
        if len(np.unique(self._scan.first(self.column))) > 2:
            return False
        return self._values is not None and len(self._values) <= 2

    @cached_property
    def _values(self) -> list[Value] | None:
        """None if there are too many to be classes."""
        column = views.finite(self.column) if self.column.kind is Kind.NUMERIC else self.column
        try:
            keys = find_groups(self._scan, [column], _MOST_CLASSES + 1).keys
        except LimitError:
            return None
        values = [value for (value,) in keys if value is not None]
        if not values:
            raise self._all_missing()
        return values

    @cached_property
    def _classes(self) -> Labels:
        values, name = self._values, self.column.name
        if values is None or len(values) > _MOST_CLASSES:
            remedy = 'If it holds amounts, say target_kind="number".'
            raise LimitError(f"the target has more than {_MOST_CLASSES:,} classes", remedy, column=name)
        if len(values) == 1:
            problem = f"the target has the single class {values[0]!r}"
            raise DataError(problem, "Fit on rows of at least two classes.", column=name)
        numbers = Labels.numbering([self.column], list(zip(values))).column
        return Labels(Outcome(len(values), values.index(self._positive(values))), numbers, values)

    def _positive(self, values: list[Value]) -> Value:
        wanted, original = self._settings.positive, self._encodings[0][0] if self._encodings else self.column
        if wanted is None:
            return values[-1]
        classes: dict[Value | None, Value | None] = {value: value for value in values}
        for pair in reversed(self._encodings):  # the user names the class as the source does
            pairs = find_groups(self._scan, pair, self._settings.max_values).keys
            classes = {old: classes[new] for old, new in pairs if new in classes}
        positive = classes.get(views.category_type(original).fit(wanted))
        if positive is None:
            problem = f"the positive class {wanted!r} does not occur"
            raise DataError(problem, suggest(wanted, map(str, classes)), column=original.name)
        return positive

    @cached_property
    def _amounts(self) -> Labels:
        (found,) = moments(self._scan, [self.column])
        if not found.size:
            raise self._all_missing()
        return Labels.of_amounts(self.column, found)

    def _all_missing(self) -> DataError:
        return DataError(
            "the target is missing in every row", "Fit on rows that have one.", column=self.column.name
        )
