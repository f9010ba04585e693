"""Earlier and later values."""

from collections.abc import Iterator, Sequence
from dataclasses import field, replace

from dbprep.errors import ParameterError
from dbprep.selectors import Columns, everything, numeric
from dbprep.sql import views
from dbprep.sql.columns import Column, formula
from dbprep.step import Inputs, columns_or
from dbprep.steps.series.periods import Period, periods_of
from dbprep.steps.series.series import Series, SeriesStep
from dbprep.table import Output


class Lag(SeriesStep):
    """Add a column's value from an earlier, or later, row of the same entity.

    Args:
        order_by: The time. Further columns break ties.
        by: The entity.
        periods: A number of rows, an interval such as "7 days", or a list of those. Negative ones look ahead.
    """

    columns: Columns = columns_or(numeric())
    periods: int | str | Sequence[int | str] = 1

    summary = "takes values from other rows of the series"

    def validate(self) -> None:
        super().validate()
        periods_of(self.periods)

    @property
    def looks_ahead(self) -> bool:
        return any(period.length < 0 for period in periods_of(self.periods))

    @property
    def reads_only_the_past(self) -> bool:
        return not self.looks_ahead

    def outputs(self, state: None, inputs: Inputs) -> Iterator[Output]:
        series, periods = Series.of(inputs), periods_of(self.periods)
        for column in inputs.columns:
            for period in periods:
                suffix = f"{'lag' if period.length > 0 else 'lead'}{period.suffix}"
                yield Output(column, _like(column, series.shifted(column, period)), suffix)


class FillForward(SeriesStep):
    """Fill a missing value with the entity's last known one.

    Args:
        order_by: The time. Further columns break ties.
        by: The entity.
        limit: How old that value may be: a number of rows, or an interval such as "7 days".
    """

    columns: Columns = columns_or(everything())
    limit: int | str | None = None
    keep: bool = field(default=False, kw_only=True)

    summary = "carries the last known value forward"
    keeps_units = True

    def validate(self) -> None:
        super().validate()
        if self.limit is not None and Period.read(self.limit).length < 0:
            raise ParameterError(f"FillForward: limit must be above 0; got {self.limit!r}")

    def outputs(self, state: None, inputs: Inputs) -> Iterator[Output]:
        limit = None if self.limit is None else Period.read(self.limit)
        for column in inputs.columns:
            filled = Series.of(inputs).latest(views.present(column), limit)
            yield Output(column, _like(column, filled), "filled", "in_place")


def _like(column: Column, found: Column) -> Column:
    """NaN is settled after the window, which then has no second copy of the column to sort."""
    result = views.present(found) if found.may_be_nan else formula("columns.same", found, type=found.type)
    return replace(result, kind=column.kind, levels=column.levels)
