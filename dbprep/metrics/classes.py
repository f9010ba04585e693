"""Classes in one spelling, whatever the type of the column that holds them."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

from dbprep.errors import ColumnError, DataError, LimitError, ParameterError, suggest
from dbprep.parameters import checked
from dbprep.sql.columns import Column
from dbprep.types import BOOLEAN, DOUBLE, FLOAT, Value

MOST_CLASSES = 1000


def class_of(column: Column, text: str) -> Value:
    """The class behind a value that a query gave as text."""
    value = column.type.parse(text)
    assert value is not None
    return _number(value) if column.type.is_number else value


def class_named(column: Column, label: str, given: Any) -> Value:
    """The class that a user's value stands for. It need not occur."""
    value: Value = checked(label, given, Value)
    if column.type == FLOAT and isinstance(value, float):
        return class_of(column, repr(value))
    if _is_numeric(column):
        with suppress(ValueError, ArithmeticError):
            return _number({"true": True, "false": False}.get(str(value).lower(), value))
    elif (fitted := column.type.fit(value)) is not None:
        return fitted
    problem = f"{label} is {given!r}, which is not a value of the type {column.type}"
    raise ParameterError(problem, "Write classes as the column holds them.", column=column.name)


def refuse_misspelt(column: Column, named: Collection[Value], classes: Collection[Value]) -> None:
    """A named class need not occur. But if one does that differs only by case or spaces, that was meant."""
    unnamed = {str(each).strip().casefold(): each for each in classes if each not in named}
    for each in set(named).difference(classes):
        if (meant := unnamed.get(str(each).strip().casefold())) is not None:
            raise DataError(
                f"the class {each!r} does not occur", f"Did you mean {meant!r}?", column=column.name
            )


def in_order(column: Column, classes: Iterable[Value]) -> list[Value]:
    return sorted(classes, key=(DOUBLE if _is_numeric(column) else column.type).sort_key)


def positive_class(column: Column, classes: Sequence[Value], positive: Any) -> Value:
    if positive is None:
        if len(classes) > 2:
            problem = f"there are {len(classes):,} classes, so none is the positive one"
            raise DataError(problem, "Name one with positive=.", column=column.name)
        return classes[-1]
    found = class_named(column, "positive", positive)
    if found not in classes and len(classes) > 1:  # a few rows may well all be negative
        problem = f"the positive class {positive!r} does not occur"
        raise DataError(problem, suggest(positive, map(str, classes)), column=column.name)
    return found


def refuse_many(column: Column, classes: Collection[Any]) -> None:
    if len(classes) > MOST_CLASSES:
        remedy = "If it holds amounts or scores, use a metric for those, such as mse or auc."
        raise LimitError(f"there are more than {MOST_CLASSES:,} classes", remedy, column=column.name)


def refuse_unlike(actual: Column, predicted: Column) -> None:
    if actual.type != predicted.type and not (_is_numeric(actual) and _is_numeric(predicted)):
        raise ColumnError(
            f"its type {predicted.type} does not compare with the {actual.type} of {actual.name!r}",
            "Convert one of them in the source query.",
            column=predicted.name,
        )


def _is_numeric(column: Column) -> bool:
    return column.type.is_number or column.type == BOOLEAN


def _number(value: Value) -> Value:
    """Python takes 1, 1.0 and True for equal. A decimal stays text only if no float spells it."""
    if not isinstance(value, str):
        return int(value) if isinstance(value, float) and value.is_integer() else value
    exact = Decimal(value)
    if exact.is_finite() and exact == int(exact):
        return int(exact)
    return float(exact) if Decimal(repr(float(exact))) == exact else f"{exact:f}".rstrip("0")
