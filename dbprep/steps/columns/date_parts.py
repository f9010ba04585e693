"""Numbers from dates and timestamps."""

from collections.abc import Iterator, Sequence
from typing import Literal

from dbprep.engines import is_time_zone
from dbprep.errors import ColumnError, ParameterError
from dbprep.parameters import Name, as_tuple
from dbprep.schema import Kind
from dbprep.selectors import Columns, temporal
from dbprep.sql import views
from dbprep.sql.columns import Column, formula
from dbprep.sql.lookups import Values, constant, look_up_one
from dbprep.step import Inputs, Stateless, Transform, columns_or
from dbprep.table import Output
from dbprep.types import DATE, INTEGER, TIMESTAMP, TIMESTAMPTZ, TINYINT

Part = Literal[
    "year", "quarter", "month", "week", "day", "weekday", "day_of_year", "weekend", "hour", "minute", "second"
]
Unit = Literal["seconds", "minutes", "hours", "days", "weeks", "years"]

_DAY = 86_400
_SECONDS = {
    "seconds": 1,
    "minutes": 60,
    "hours": 3600,
    "days": _DAY,
    "weeks": 7 * _DAY,
    "years": 365.25 * _DAY,
}


class DateParts(Stateless, Transform[None]):
    """Replace a date or timestamp with numbers. None of them depends on the machine's time zone.

    Args:
        parts: By default the year, month, day and weekday (Monday is 1), and for a timestamp the hour.
        cyclic: Give each part that repeats as a sine and a cosine, so that December lies beside January.
        since: Add the time since this date, or since the one in this column.
        unit: Of that time, which keeps its fraction. A year has 365.25 days.
        holidays: Add a column that is 1 on these dates.
        time_zone: Where a TIMESTAMP WITH TIME ZONE is read. Other types are taken as they stand.
    """

    columns: Columns = columns_or(temporal())
    parts: Part | Sequence[Part] | None = None
    cyclic: bool = False
    since: Name | None = None
    unit: Unit = "days"
    holidays: Sequence[str] | None = None
    time_zone: Name = "UTC"

    summary = "takes numbers from dates"
    accepts = (Kind.TEMPORAL,)

    def validate(self) -> None:
        self.refuse_unless(self.since is not None, "since", "unit")
        for day in self.holidays or ():
            if DATE.fit(day) is None:
                raise ParameterError(
                    f"DateParts: the holiday {day!r} is not a date", "Write it as YYYY-MM-DD."
                )
        if self.time_zone != "UTC" and not is_time_zone(self.time_zone):
            raise ParameterError(
                f"DateParts: {self.time_zone!r} is not a time zone", 'Name one such as "Europe/Paris".'
            )
        if self.parts == () and self.since is None and self.holidays is None:
            raise ParameterError("DateParts has nothing to make", "Pass parts, since or holidays.")

    def outputs(self, state: None, inputs: Inputs) -> Iterator[Output]:
        start = self._start(inputs)
        for column in inputs.columns:
            moment = views.moment(column)
            clock = moment
            if moment.type == TIMESTAMPTZ:
                clock = formula("steps/dates.clock", moment, type=TIMESTAMP, zone=self.time_zone)
            yield from (
                Output(column, made, suffix) for suffix, made in self._parts(clock, column.type == DATE)
            )
            if start and start is not column:
                since = views.moment(start)
                ends = [self._comparable(moment, since), self._comparable(since, moment)]
                elapsed = formula("steps/dates.elapsed", *ends, microseconds=_SECONDS[self.unit] * 1e6)
                yield Output(column, elapsed, f"{self.unit}_since_{start.name}")
            if self.holidays is not None:
                days = sorted({str(DATE.fit(each)) for each in self.holidays})
                day = views.cast(views.finite(clock), DATE)
                flag = look_up_one(day, days, Values("holiday", TINYINT, [1] * len(days), 0))
                yield Output(column, views.where_present(day, views.cast(flag, TINYINT)), "holiday")

    def _parts(self, clock: Column, is_date: bool) -> Iterator[tuple[str, Column]]:
        usual = ["year", "month", "day", "weekday", *([] if is_date else ["hour"])]
        for part in dict.fromkeys(usual if self.parts is None else as_tuple(self.parts)):
            if self.cyclic and part not in ("year", "weekend"):
                angle = formula("steps/dates.angle", clock, name=f"{clock.name}_{part}", part=part)
                yield from ((f"{part}_{wave}", formula(f"math.{wave}", angle)) for wave in ("sin", "cos"))
            else:
                yield (
                    part,
                    formula(
                        "steps/dates.number", clock, type=TINYINT if part == "weekend" else INTEGER, part=part
                    ),
                )

    def _start(self, inputs: Inputs) -> Column | None:
        if self.since is None:
            return None
        if inputs.table.index.get(self.since) is None:
            for type in (TIMESTAMP, TIMESTAMPTZ):
                if (value := type.fit(self.since)) is not None:
                    return constant(self.since, value, type)
        (column,) = inputs.table.readable([self.since])
        if not column.type.is_temporal:
            remedy = 'Name a date or timestamp, or declare this one with kinds={...: "temporal"}.'
            raise ColumnError(f"it is {column.type}, so no time passes since it", remedy, column=column.name)
        return column

    def _comparable(self, moment: Column, other: Column) -> Column:
        if other.type == TIMESTAMPTZ != moment.type:
            return formula(
                "dialect.instant", views.cast(moment, TIMESTAMP), type=TIMESTAMPTZ, zone=self.time_zone
            )
        return moment
