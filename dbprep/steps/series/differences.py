"""Changes from one row, or one column, to the next."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Annotated, Literal

import msgspec

from dbprep.errors import ColumnError
from dbprep.schema import Kind
from dbprep.selectors import Columns, numeric
from dbprep.sql import views
from dbprep.sql.columns import Column, formula
from dbprep.step import Inputs, Stateless, Transform, columns_or
from dbprep.steps.series.periods import MICROSECONDS, Period, TimeUnit, periods_of
from dbprep.steps.series.series import Series, SeriesStep
from dbprep.table import Output
from dbprep.types import DATE


class Diff(SeriesStep):
    """Add a column's change since an earlier row of the same entity.

    Args:
        order_by: The time. Further columns break ties.
        by: The entity.
        periods: A number of rows, an interval such as "7 days", or a list of those. Negative ones look ahead.
        order: 2 gives the change of the change, and so on.
        relative: Divide by the earlier value.
        per: Divide by the time that has passed, in this unit. That of a numeric order is "unit".
        unit: Of the change in a date or timestamp. By default "day" for dates, and "second" otherwise.
    """

    columns: Columns = columns_or(numeric())
    periods: int | str | Sequence[int | str] = 1
    order: Annotated[int, msgspec.Meta(ge=1, le=10, description="a whole number from 1 to 10")] = 1
    relative: bool = False
    per: TimeUnit | Literal["unit"] | None = None
    unit: TimeUnit | None = None

    summary = "takes differences along the series"
    accepts = (Kind.NUMERIC, Kind.TEMPORAL)

    def validate(self) -> None:
        super().validate()
        periods_of(self.periods)
        self.refuse_unless(self.order == 1, "order=1", "relative")

    @property
    def looks_ahead(self) -> bool:
        return any(period.length < 0 for period in periods_of(self.periods))

    def outputs(self, state: None, inputs: Inputs) -> Iterator[Output]:
        series, periods = Series.of(inputs), periods_of(self.periods)
        options = [self.order > 1 and f"order{self.order}", self.relative and "relative"]
        ending = "".join(f"_{each}" for each in [*options, self.per and f"per_{self.per}"] if each)
        self._check(inputs, series)
        for column in inputs.columns:
            for period in periods:
                suffix = f"diff{'' if period.length > 0 else '_ahead'}{period.suffix}{ending}"
                yield Output(column, self._difference(series, column, period), suffix)

    def _check(self, inputs: Inputs, series: Series) -> None:
        dated = [column for column in inputs.columns if column.type.is_temporal]
        if self.relative and dated:
            raise ColumnError("a time has no relative change", "Leave it out.", column=dated[0].name)
        if self.unit and not dated:
            raise ColumnError(
                "unit is for the change in a date or timestamp", "For a rate of change, pass per=."
            )
        type = series.time.type
        if self.per and not (type.is_number if self.per == "unit" else type.is_temporal):
            remedy = 'Pass per="unit" for numbers, and a unit of time for dates.'
            raise ColumnError(f"it is {type}, so it has no {self.per}s", remedy, column=inputs.order[0].name)

    def _difference(self, series: Series, column: Column, period: Period) -> Column:
        """All orders come from lags of the column itself, and so from one pass over the series."""

        def lags(x: Column) -> list[Column]:
            return [x, *(series.shifted(x, period.times(count)) for count in range(1, self.order + 1))]

        unit = self.unit or ("day" if column.type == DATE else "second")
        if column.type.is_temporal:
            level = [_between(*pair, unit) for pair in pairwise(lags(views.moment(column)))]
        else:
            macro = "steps/series.relative" if self.relative else "rows.difference"
            values = lags(
                column if column.type.is_number and not column.unconverted else views.double(column)
            )
            level = [formula(macro, *pair) for pair in pairwise(map(views.double, values))]
        times = lags(series.time) if self.per else []
        for depth in range(1, self.order + 1):
            if self.per:
                spans = map(partial(_between, unit=self.per), times, times[depth:])
                level = [
                    formula("steps/series.rate", *pair, steps=depth)
                    for pair in zip(level, spans, strict=True)
                ]
            if depth < self.order:
                level = [formula("rows.difference", *pair) for pair in pairwise(level)]
        return _without_nan(level[0], f"{column.name}_diff")


class DiffAcross(Stateless, Transform[None]):
    """Replace columns that hold a series, in their order, with each one's change from the one before it."""

    columns: Columns = columns_or(numeric())

    summary = "takes differences from column to column"
    accepts = (Kind.NUMERIC,)

    def outputs(self, state: None, inputs: Inputs) -> Iterator[Output]:
        if len(inputs.columns) < 2:
            raise ColumnError("a difference needs two columns", "Select more.", column=inputs.columns[0].name)
        for before, column in pairwise(inputs.columns):
            change = formula("rows.difference", views.double(column), views.double(before))
            yield Output(column, _without_nan(change, f"{column.name}_diff"), "diff")


def _between(later: Column, earlier: Column, unit: str) -> Column:
    if unit == "unit":
        return formula("rows.difference", views.double(later), views.double(earlier))
    return formula("steps/series.elapsed", later, earlier, microseconds=MICROSECONDS[unit])


def _without_nan(change: Column, name: str) -> Column:
    change.name, change.may_be_nan = name, True
    return views.present(change)
