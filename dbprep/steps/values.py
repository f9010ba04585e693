"""Values that users give in a step's options, and values in the names of its outputs."""

from collections.abc import Iterable

import numpy as np

from dbprep.errors import ColumnError
from dbprep.parameters import shown
from dbprep.sql import views
from dbprep.sql.columns import Column
from dbprep.types import FLOAT, SqlType, Value, as_text

_LARGEST_FLOAT = 3.4e38


def as_category(column: Column, value: Value) -> Value | None:
    """As the column holds it, or None if the column cannot."""
    return in_type(views.category_type(column), value)


def in_type(type: SqlType, value: Value) -> Value | None:
    if type == FLOAT and isinstance(value, float) and abs(value) < _LARGEST_FLOAT:
        return type.parse(repr(value))  # by 0.1 the user means the FLOAT that reads 0.1
    return type.fit(value)


def as_bound(column: Column, bound: float) -> float:
    """The DOUBLE to compare a column with, so that its FLOAT 0.1 is not above 0.1."""
    return float(np.float32(bound)) if column.type == FLOAT and abs(bound) < _LARGEST_FLOAT else bound


def misfit(column: Column, values: Iterable[Value | None]) -> ColumnError:
    problem = f"its type, {column.type}, cannot hold {', '.join(map(shown, list(values)[:5]))}"
    return ColumnError(problem, "Give values of its type, or leave it out of the step.", column=column.name)


def spelt(value: Value) -> str:
    return as_text(value).removesuffix(".0" if isinstance(value, float) else "")
