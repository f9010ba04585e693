"""Columns computed by the user's own SQL, or by a named function."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import field, replace
from typing import NamedTuple

from dbprep.engines import parse_expression
from dbprep.errors import ColumnError, ParameterError, suggest
from dbprep.names import fold
from dbprep.parameters import Name
from dbprep.schema import Kind, natural_kind
from dbprep.selectors import Columns, numeric
from dbprep.sql import views
from dbprep.sql.columns import Column, formula
from dbprep.statistics import Data
from dbprep.step import Inputs, Made, Restored, Row, Step, Transform, columns_or
from dbprep.steps.domains import Domain, Invalid, unless_invalid, within_domain
from dbprep.steps.user_sql import column_named, computed, type_of
from dbprep.table import Output, Table
from dbprep.types import BOOLEAN, DOUBLE, Family, SqlType, sql_type

Types = dict[str, str]  # of the outputs, as the engine found them at fit


class Derive(Step[Types]):
    """Add columns computed by row-wise SQL expressions. Each may read those before it.

    Args:
        expressions: By the new column's name. An existing feature is replaced if its own expression reads it.
    """

    expressions: Mapping[Name, Name] = field(metadata={"leads": True})

    summary = "computes columns"
    needs_columns = False

    def validate(self) -> None:
        if len(set(map(fold, self.expressions))) < len(self.expressions):
            raise ParameterError("Derive: two names differ in case alone", "SQL cannot tell them apart.")
        for text in self.expressions.values():
            parse_expression(text)

    def choose(self, table: Table, grouping: Sequence[str]) -> list[Column]:
        read, derived = [], set()
        for name, text in self.expressions.items():
            names = parse_expression(text).columns
            read += [_column(table, each) for each in names if fold(each) not in derived]
            derived.add(fold(name))
            if table.index.get(name) and fold(name) in map(fold, names):
                table.refuse_roles(table.named([name]))
            else:
                table.refuse_taken([name], ())
        return list(dict.fromkeys(read))

    def fit(self, data: Data, inputs: Inputs) -> Types:
        found = self._columns(inputs.table, lambda _, column: type_of(data, column))
        return {column.name: column.type.name for column in found}

    def replaced(self, state: Types, inputs: Inputs) -> Sequence[Column]:
        return inputs.table.named(filter(inputs.table.index.get, self.expressions))

    def outputs(self, state: Types, inputs: Inputs) -> Iterator[Output]:
        table = inputs.table
        for column in self._columns(table, lambda name, _: sql_type(state[name])):
            if name := table.index.get(column.name):
                yield Output(table.columns[name], column, name, "in_place")
            else:
                yield Output([*table.columns.values()][-1], column, column.name, "standalone")

    def learned(self, state: Types, inputs: Inputs) -> Iterator[Row]:
        return (
            {"column": name, "expression": text, "type": state[name]}
            for name, text in self.expressions.items()
        )

    def _columns(self, table: Table, typed: Callable[[str, Column], SqlType]) -> list[Column]:
        derived: dict[bytes, Column] = {}
        for name, text in self.expressions.items():
            column = computed(name, text, lambda each: derived.get(fold(each)) or _column(table, each))
            derived[fold(name)] = views.present(_in_type(column, typed(name, column)))
        return list(derived.values())


class _Function(NamedTuple):
    domain: Domain | None = None
    inverse: str | None = None


_FUNCTIONS = {
    "log": _Function("positive", "exp"),
    "log2": _Function("positive", "exp2"),
    "log10": _Function("positive", "exp10"),
    "log1p": _Function("above_minus_one", "expm1"),
    "signed_log1p": _Function(None, "signed_expm1"),
    "exp": _Function(None, "log"),
    "expm1": _Function(None, "log1p"),
    "sqrt": _Function("not_negative", "square"),
    "cbrt": _Function(None, "cube"),
    "reciprocal": _Function("not_zero", "reciprocal"),
    "logit": _Function("proper_share", "sigmoid"),
    "sigmoid": _Function(None, "logit"),
    "asinh": _Function(None, "sinh"),
    **dict.fromkeys(["square", "abs", "sign", "round", "floor", "ceil"], _Function()),
}


class Apply(Transform[Types]):
    """Apply one function to each column.

    Args:
        function: A name, such as "log", "log1p" or "sqrt", or an SQL expression in which `x` is the column.
        invalid: What a value gives for which the function is not defined: an "error", or "missing".
    """

    columns: Columns = columns_or(numeric())
    function: Name | None = None
    invalid: Invalid = "error"

    summary = "applies a function"

    def validate(self) -> None:
        if self.function is None:
            raise ParameterError("Apply needs a function", 'Write Apply("wage", "log1p").')
        if self.function not in _FUNCTIONS and b"x" not in map(fold, parse_expression(self.function).columns):
            problem = f"Apply: {self.function!r} is not a function's name, nor an expression that reads x"
            raise ParameterError(problem, suggest(self.function, _FUNCTIONS))

    def fit(self, data: Data, inputs: Inputs) -> Types:
        if self.function in _FUNCTIONS:
            for column in inputs.columns:
                if column.kind is not Kind.NUMERIC and column.type.family is not Family.NULL:
                    problem = f"it is {column.kind} ({column.type}), so it has no {self.function}"
                    raise ColumnError(problem, "Select columns with numeric().", column=column.name)
            return {column.name: DOUBLE.name for column in inputs.columns}
        return {c.name: type_of(data, self._by_expression(c, inputs.table)).name for c in inputs.columns}

    def outputs(self, state: Types, inputs: Inputs) -> Iterator[Output]:
        name = str(self.function)
        for column in inputs.columns:
            if function := _FUNCTIONS.get(name):
                domain = function.domain
                x = within_domain(column, domain, name, self.invalid) if domain else views.number(column)
                yield Output(column, formula(f"math.{name}", x), name, "in_place")
                continue
            result = _in_type(self._by_expression(column, inputs.table), sql_type(state[column.name]))
            if result.may_be_nan:
                x = _argument(column)
                marker = formula("math.is_defined", result, *([x] if x.type == DOUBLE else []), type=BOOLEAN)
                problem = f"{name} is not defined for the value"
                result = unless_invalid(
                    x, marker, problem, self.invalid, then=views.where_present(marker, result)
                )
            yield Output(column, result, "applied", "in_place")

    def inverse(self, state: Types, inputs: Inputs, made: Made) -> Restored:
        if inverse := _FUNCTIONS.get(str(self.function), _Function()).inverse:
            for name, (result,) in made.items():
                y = (
                    within_domain(result, "not_negative", "", "missing")
                    if inverse == "square"
                    else views.double(result)
                )
                yield name, views.number(formula(f"math.{inverse}", y, may_be_nan=True))

    def learned(self, state: Types, inputs: Inputs) -> Iterator[Row]:
        return ({"column": name, "function": self.function, "type": type} for name, type in state.items())

    def _by_expression(self, column: Column, table: Table) -> Column:
        x = _argument(column)
        text = f"TRY({self.function}\n)" if self.invalid == "missing" else str(self.function)
        return computed(column.name, text, lambda name: x if fold(name) == b"x" else _column(table, name))


def _argument(column: Column) -> Column:
    return views.number(column) if column.kind is Kind.NUMERIC else column


def _column(table: Table, name: str) -> Column:
    return table.readable([column_named(table, name).name])[0]


def _in_type(column: Column, type: SqlType) -> Column:
    return replace(column, type=type, kind=natural_kind(type), may_be_nan=type.family is Family.FLOAT)
