"""Values that a function has no result for."""

from typing import Literal

from dbprep.sql import views
from dbprep.sql.columns import Column, formula

Invalid = Literal["error", "missing"]
Domain = Literal["positive", "not_negative", "above_minus_one", "not_zero", "proper_share"]


def within_domain(column: Column, domain: Domain, function: str, invalid: Invalid) -> Column:
    """As DOUBLE, with NULL for missing values, and NULL or an error for those outside the domain."""
    x = views.number(column)
    valid = formula("math.within", x, name=column.name, domain=domain)
    return unless_invalid(x, valid, f"{function} is not defined for the value", invalid)


def unless_invalid(
    column: Column, result: Column, problem: str, invalid: Invalid, then: Column | None = None
) -> Column:
    """A result that is NULL for the column's invalid values, or `then` in its place."""
    if invalid == "missing":
        return then or result
    return views.required(column, result, problem, 'Correct such values, or pass invalid="missing".', then)
