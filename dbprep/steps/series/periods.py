"""How far a step looks back: so many rows, or so much time."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from dbprep.errors import ParameterError

TimeUnit = Literal["microsecond", "millisecond", "second", "minute", "hour", "day", "week"]
MICROSECONDS: dict[str, int] = {"microsecond": 1, "millisecond": 1000, "second": 10**6, "minute": 60 * 10**6}
MICROSECONDS |= {"hour": 3600 * 10**6, "day": 86_400 * 10**6, "week": 7 * 86_400 * 10**6}

_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_SHORT = {"us": "microsecond", "ms": "millisecond", "s": "second", "min": "minute", "h": "hour", "d": "day"}
_SHORT["w"] = "week"
_INTERVAL = re.compile(
    rf"\s*([-+]?\d{{1,18}})\s*(?:({'|'.join([*MICROSECONDS, *_MONTHS, 'unit'])})s?|(us|ms|s|min|[hdw]))\s*",
    re.I,
)
_MOST_YEARS, _MOST_ROWS = 1000, 10**9


class Period(NamedTuple):
    length: int  # positive for the past
    unit: str  # "row", one of time, or "unit" for those of a numeric order

    @classmethod
    def read(cls, given: int | str) -> "Period":
        if isinstance(given, int):
            period = cls(given, "row")
        elif (found := _INTERVAL.fullmatch(given)) and found[3] != "MS":  # to pandas, a month's start
            period = cls(int(found[1]), (found[2] or _SHORT[found[3].lower()]).lower())
        else:
            remedy = (
                'Write a number of rows, or a whole number and one unit, such as "7 days" or "90 minutes".'
            )
            raise ParameterError(f"{given!r} is not a period", remedy)
        if not period.length:
            raise ParameterError(f"a period cannot be {given!r}", "It would be the row itself.")
        if abs(period.length) > period._longest:
            raise ParameterError(
                f"the period {given!r} is too long",
                f"The limits are {_MOST_YEARS:,} years and {_MOST_ROWS:,} rows.",
            )
        return period

    @property
    def suffix(self) -> str:
        length = abs(self.length)
        return str(length) if self.unit == "row" else f"{length}{self.unit}{'s' if length > 1 else ''}"

    def times(self, factor: int) -> "Period":
        return Period(self.length * factor, self.unit)

    @property
    def _longest(self) -> int:
        if self.unit in _MONTHS:
            return 12 * _MOST_YEARS // _MONTHS[self.unit]
        if self.unit in MICROSECONDS:
            return _MOST_YEARS * 366 * MICROSECONDS["day"] // MICROSECONDS[self.unit]
        return _MOST_ROWS if self.unit == "row" else 10**18


def periods_of(given: int | str | Sequence[int | str]) -> list[Period]:
    periods = list(map(Period.read, [given] if isinstance(given, int | str) else given))
    if not periods or len(set(periods)) < len(periods):
        raise ParameterError("a list of periods must hold at least one, and each once")
    return periods
