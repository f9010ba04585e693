"""The training data as a step sees it."""

import math
from collections.abc import Callable, Collection, Sequence
from fractions import Fraction
from typing import Literal, NamedTuple, TypeVar

from dbprep.engines import Engine
from dbprep.errors import DataError, LimitError, ParameterError, suggest
from dbprep.methods.selection import Quantile
from dbprep.schema import Kind, Settings
from dbprep.sql import views
from dbprep.sql.columns import Column, formula
from dbprep.statistics import counts, moments, quantiles, scatter
from dbprep.statistics.counts import ClassCounts, Counts
from dbprep.statistics.groups import Groups, find_groups
from dbprep.statistics.moments import Bounds, Moments
from dbprep.statistics.scan import Scan
from dbprep.statistics.scatter import Scatter
from dbprep.types import DOUBLE, Family, Value

T = TypeVar("T")


class Classes(NamedTuple):
    values: list[Value]  # sorted
    positive: Value


class Data:
    """Answers for one fit. What follows from an earlier answer is not asked of the database again."""

    def __init__(self, engine: Engine, settings: Settings, target: Column | None) -> None:
        self.settings = settings
        self._scan = Scan(engine)
        self._target = target
        self._moments: dict[Column, Moments] = {}
        self._counts: dict[Column, Counts] = {}
        self._groups: dict[tuple[Column, ...], Groups] = {}

    @property
    def rows(self) -> int:
        return self._scan.rows

    def groups(self, by: Sequence[Column]) -> Groups:
        if tuple(by) not in self._groups:
            self._groups[tuple(by)] = find_groups(self._scan, by, self.settings.max_values)
        return self._groups[tuple(by)]

    def moments(self, columns: Sequence[Column]) -> list[Moments]:
        # Reading a column before it was filled is cheaper, and often done already.
        fills = list(map(_numeric_fill, columns))
        read = [fill[0] if fill else column for column, fill in zip(columns, fills, strict=True)]
        _remember(self._moments, read, lambda new: moments.moments(self._scan, new))
        found = (self._moments[column] for column in read)
        return [each.filled_with(fill[1]) if fill else each for each, fill in zip(found, fills, strict=True)]

    def moments_by(self, columns: Sequence[Column], groups: Groups) -> list[list[Moments]]:
        return moments.grouped_moments(self._scan, columns, groups)

    def bounds(self, columns: Sequence[Column]) -> list[Bounds | None]:
        """The least and greatest finite value."""
        # Only a column's moments tell whether any value was filled in.
        fills = [fill if fill and fill[0] in self._moments else None for fill in map(_numeric_fill, columns)]
        found = moments.bounds(
            self._scan, [fill[0] if fill else c for c, fill in zip(columns, fills, strict=True)]
        )
        for at, fill in enumerate(fills):
            if fill and self._moments[fill[0]].missing:
                values = [fill[1], *(found[at] or ())]
                found[at] = Bounds(min(values), max(values))
        return found

    def greatest_below(self, columns: Sequence[Column], ceilings: Sequence[float]) -> list[float]:
        """Per column, the greatest finite value under its ceiling, or NaN."""
        capped = [
            formula("statistics/moments.below", views.double(column), ceiling=ceiling)
            for column, ceiling in zip(columns, ceilings, strict=True)
        ]
        return [found.high if found else math.nan for found in self.bounds(capped)]

    def quantiles(self, columns: Sequence[Column], shares: Sequence[Fraction]) -> list[list[Quantile]]:
        return quantiles.quantiles(self._scan, columns, shares)

    def quantiles_by(
        self, columns: Sequence[Column], shares: Sequence[Fraction], groups: Groups
    ) -> list[list[list[float] | None]]:
        return quantiles.grouped_quantiles(self._scan, columns, shares, groups) if columns else []

    def counts(self, columns: Sequence[Column], top: int) -> list[Counts]:
        """The counts of at least the `top` commonest values."""
        for column in columns:
            before = column.filled and self._counts.get(column.filled[0])
            if (
                column.filled
                and before
                and before.is_complete
                and views.same_categories(column.filled[0], column)
            ):
                self._counts[column] = before.filled_with(column.filled[1], column.type)
            elif (known := self._counts.get(column)) and not known.is_complete and len(known.values) < top:
                del self._counts[column]
        _remember(
            self._counts, columns, lambda new: [c for (c,) in counts.counts(self._scan, new, top, None)]
        )
        return [self._counts[column] for column in columns]

    def known_values(self, column: Column) -> Collection[Value] | None:
        """All of a column's values, if some step has had them counted."""
        known = self._counts.get(column)
        return known.values if known and known.is_complete else None

    def counts_by(self, columns: Sequence[Column], top: int, groups: Groups) -> list[list[Counts]]:
        return counts.counts(self._scan, columns, top, groups)

    def scatter(self, columns: Sequence[Column]) -> Scatter:
        return scatter.scatter(self._scan, columns, None)[0]

    def scatter_by(self, columns: Sequence[Column], groups: Groups) -> list[Scatter]:
        return scatter.scatter(self._scan, columns, groups)

    @property
    def target(self) -> Column:
        if self._target is None:
            raise ParameterError("this step needs a target", "Name one with the pipeline's target=.")
        return self._target

    def target_kind(self) -> Literal["class", "number"]:
        target = self.target
        if self.settings.target_kind:
            return self.settings.target_kind
        if target.kind is not Kind.NUMERIC or len(self.counts([target], 3)[0].values) <= 2:
            return "class"
        if target.type.family is not Family.INTEGER:
            return "number"
        remedy = 'Say which with the pipeline\'s target_kind="class" or "number".'
        raise ParameterError("an integer target may hold classes or amounts", remedy, column=target.name)

    def classes(self) -> Classes:
        target, wanted = self.target, self.settings.positive
        if self.target_kind() != "class":
            remedy = 'Use a target that holds classes, or say target_kind="class".'
            raise DataError("the target is a number, and this step needs classes", remedy, column=target.name)
        values = [value for (value,) in self.groups([target]).keys if value is not None]
        if not values:
            raise DataError("the target is missing in every row", column=target.name)
        positive = values[-1] if wanted is None else views.category_type(target).fit(wanted)
        if positive is None or positive not in values:
            problem = f"the positive class {wanted!r} does not occur"
            raise DataError(problem, suggest(wanted, map(str, values)), column=target.name)
        return Classes(values, positive)

    def class_counts(
        self, columns: Sequence[Column], groups: Groups | None = None
    ) -> list[list[ClassCounts]]:
        """Per column, a table of values by classes for each group, or a single one for all rows."""
        classes, limit = self.classes().values, self.settings.max_values
        cells = self.groups([*(groups.by if groups else []), self.target])
        nothing, found = Counts({}, 0, True), []
        for column, per_cell in zip(columns, self.counts_by(columns, limit + 1, cells), strict=True):
            if len({value for each in per_cell for value in each.values}) > limit:
                remedy = "Leave it out, or raise the pipeline's max_values."
                raise LimitError(f"it has more than {limit:,} different values", remedy, column=column.name)
            by_key, type = dict(zip(cells.keys, per_cell, strict=True)), views.category_type(column)
            per_group = (
                [by_key.get((*key, c), nothing) for c in classes] for key in (groups.keys if groups else [()])
            )
            found.append([counts.contingency(per_class, classes, type) for per_class in per_group])
        return found


def _numeric_fill(column: Column) -> tuple[Column, float] | None:
    """What a column was filled from and with, if the engine's DOUBLE for that value is certain."""
    if column.filled and (column.type == DOUBLE or column.type.family is Family.INTEGER):
        before, value = column.filled[0], float(column.filled[1])
        if column.type == DOUBLE or abs(value) < 2**53:
            return before, value
    return None


def _remember(
    known: dict[Column, T], columns: Sequence[Column], compute: Callable[[list[Column]], list[T]]
) -> None:
    new = list(dict.fromkeys(column for column in columns if column not in known))
    known.update(zip(new, compute(new), strict=True))
