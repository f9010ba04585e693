"""Metrics of predicted amounts."""

from math import isfinite, sqrt
from typing import Any, Literal

from dbprep.errors import DataError
from dbprep.metrics.predictions import check_counts, known_rows, names
from dbprep.opening import as_number, open_columns
from dbprep.sql.columns import formula
from dbprep.statistics.moments import moments
from dbprep.statistics.scan import Scan


def mse(source: Any, actual: str, predicted: str, *, con: Any = None) -> float:
    """The mean squared error."""
    return _Errors(source, actual, predicted, con).mean("square")


def rmse(source: Any, actual: str, predicted: str, *, con: Any = None) -> float:
    """The root of the mean squared error."""
    return sqrt(mse(source, actual, predicted, con=con))


def mae(source: Any, actual: str, predicted: str, *, con: Any = None) -> float:
    """The mean absolute error."""
    return _Errors(source, actual, predicted, con).mean("abs")


def r2(source: Any, actual: str, predicted: str, *, con: Any = None) -> float:
    """One minus the mean squared error as a share of the actual values' variance."""
    errors = _Errors(source, actual, predicted, con)
    return 1 - (sqrt(errors.mean("square")) / errors.actual_deviation()) ** 2


class _Errors:
    def __init__(self, source: Any, actual: str, predicted: str, con: Any) -> None:
        engine, columns = open_columns(source, con, names(actual=actual, predicted=predicted))
        self._actual, self._predicted = map(as_number, columns)
        self._reader = known_rows(engine, self._actual)

    def mean(self, function: Literal["square", "abs"]) -> float:
        error = formula(f"math.{function}", formula("rows.difference", self._actual, self._predicted))
        ((rows, count, mean),) = self._reader.fetch("metrics.mean", [error])
        check_counts(self._actual, rows, [self._predicted], [count])
        if not isfinite(mean):
            problem = f"it or {self._actual.name!r} holds infinite values, or ones too large to add up"
            raise DataError(problem, "Leave those rows out in the source.", column=self._predicted.name)
        return float(mean)

    def actual_deviation(self) -> float:
        (found,) = moments(Scan(self._reader), [self._actual])
        if not found.deviation:
            problem = "it is constant, so there is no variance to explain"
            raise DataError(problem, "Use mse or mae.", column=self._actual.name)
        return found.deviation
