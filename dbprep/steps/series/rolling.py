"""Statistics of the rows before a row."""

from collections.abc import Iterator, Sequence
from typing import Literal

from dbprep.errors import ParameterError
from dbprep.parameters import Count, as_tuple
from dbprep.schema import Kind
from dbprep.selectors import Columns, numeric
from dbprep.sql import views
from dbprep.sql.columns import formula
from dbprep.step import Inputs, columns_or
from dbprep.steps.series.periods import Period, periods_of
from dbprep.steps.series.series import Series, SeriesStep
from dbprep.table import Output
from dbprep.types import BIGINT, DOUBLE

Statistic = Literal["mean", "sum", "min", "max", "deviation", "count"]
_FUNCTIONS = {"mean": "avg", "deviation": "stddev_samp"}


class Rolling(SeriesStep):
    """Add statistics of the entity's recent values.

    Args:
        order_by: The time. Further columns break ties.
        by: The entity.
        window: A number of rows, an interval such as "7 days", "expanding", or a list of those.
        statistic: "mean", "sum", "min", "max", "deviation" or "count", or a list of those.
        include_current: End the window with the row itself, rather than just before it.
        min_count: The fewest values that give a result.
    """

    columns: Columns = columns_or(numeric())
    window: int | str | Sequence[int | str] = "expanding"
    statistic: Statistic | Sequence[Statistic] = "mean"
    include_current: bool = False
    min_count: Count = 1

    summary = "summarizes the recent past of the series"
    accepts = (Kind.NUMERIC,)

    def validate(self) -> None:
        super().validate()
        statistics = as_tuple(self.statistic)
        if not statistics or len(set(statistics)) < len(statistics):
            raise ParameterError("Rolling: statistic must list at least one, and each once")
        self.refuse_unless(statistics != ("count",), 'a statistic other than "count"', "min_count")
        for period in filter(None, self._periods):
            if period.length < 0:
                raise ParameterError("Rolling: a window looks back, so it must be above 0")
            if period.unit == "row" and period.length < self.min_count:
                raise ParameterError(
                    f"Rolling: a window of {period.length} cannot hold {self.min_count} or more values"
                )

    @property
    def reads_only_the_past(self) -> bool:
        return not self.include_current

    def outputs(self, state: None, inputs: Inputs) -> Iterator[Output]:
        series = Series.of(inputs)
        for column in inputs.columns:
            x = inputs.table.shared(("finite", column), lambda: views.finite(views.double(column)))  # noqa: B023
            for period in self._periods:
                frame = series.past(period, with_present=self.include_current)
                for statistic in as_tuple(self.statistic):
                    suffix = statistic + (period.suffix if period else "_expanding")
                    name, type = f"{column.name}_{suffix}", BIGINT if statistic == "count" else DOUBLE
                    found = series.over(_FUNCTIONS.get(statistic, statistic), x, frame, name, type)
                    count = series.over("count", x, frame, f"{column.name}_count", BIGINT)
                    least = 1 if statistic == "count" else self.min_count
                    yield Output(
                        column,
                        formula("steps/series.if_enough", found, count, type=type, least=least),
                        suffix,
                    )

    @property
    def _periods(self) -> list[Period | None]:
        windows = [self.window] if isinstance(self.window, int | str) else self.window
        bounded = [each for each in windows if each != "expanding"]
        if bounded and len(bounded) == len(windows):
            return [*periods_of(bounded)]
        if len(windows) - len(bounded) != 1:
            raise ParameterError("Rolling: window must list at least one, and each once")
        return [*(periods_of(bounded) if bounded else ()), None]
