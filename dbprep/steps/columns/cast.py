"""Changing a column's type or kind."""

from collections.abc import Iterator
from dataclasses import replace

from dbprep.engines import type_named
from dbprep.errors import ColumnError, ParameterError, suggest
from dbprep.parameters import Name
from dbprep.schema import Kind, natural_kind
from dbprep.selectors import Columns, everything
from dbprep.sql import views
from dbprep.sql.columns import Column, formula
from dbprep.statistics import Data
from dbprep.step import Inputs, Stateless, Transform, columns_or
from dbprep.steps.domains import Invalid, unless_invalid
from dbprep.table import Output
from dbprep.types import DOUBLE, TIMESTAMP, TIMESTAMPTZ, VARCHAR, Family, SqlType

_KINDS = {"numeric": DOUBLE, "temporal": TIMESTAMP, "text": VARCHAR, "categorical": None}


class Cast(Stateless, Transform[None]):
    """Convert columns as SQL does, which rounds a fraction to an integer and cuts a date's time off.

    Args:
        to: An SQL type, or a kind: "numeric", "categorical", "temporal" or "text".
        format: How text spells its dates, in strptime's codes. By default, only ISO dates are read.
        invalid: What a value that cannot be converted gives: an "error", or "missing".
    """

    columns: Columns = columns_or(everything())
    to: Name | None = None
    format: Name | None = None
    invalid: Invalid = "error"

    summary = "converts columns"
    accepts = (Kind.NUMERIC, Kind.CATEGORICAL, Kind.TEMPORAL, Kind.TEXT)
    keeps_units = True

    def validate(self) -> None:
        if self.to is None:
            raise ParameterError(
                "Cast needs to", 'Write Cast("zip", "VARCHAR") or Cast("zip", "categorical").'
            )
        type = self._type
        if type and not (type.is_castable and type.is_scalar):
            raise ParameterError(f"Cast: {self.to!r} is not a number, text, boolean, date or timestamp type")
        self.refuse_unless(bool(type and type.is_temporal), "a date or timestamp to convert to", "format")

    def fit(self, data: Data, inputs: Inputs) -> None:
        if self.format:
            data.types([self._converted(column) for column in inputs.columns])  # refuses a wrong format

    def outputs(self, state: None, inputs: Inputs) -> Iterator[Output]:
        for column in inputs.columns:
            result = self._converted(column)
            kind = Kind(self.to) if self.to in _KINDS else natural_kind(result.type)
            yield Output(
                column,
                replace(result, kind=kind, filled=None, as_double=None, levels=column.levels),
                "cast",
                "in_place",
            )

    @property
    def _type(self) -> SqlType | None:
        try:
            return _KINDS[self.to] if self.to in _KINDS else type_named(str(self.to))
        except ParameterError:
            remedy = suggest(
                self.to, [*_KINDS, "DOUBLE", "INTEGER", "BIGINT", "VARCHAR", "BOOLEAN", "DATE", "TIMESTAMP"]
            )
            raise ParameterError(f"Cast: {self.to!r} is not a type or a kind", remedy) from None

    def _converted(self, column: Column) -> Column:
        type = self._type or views.category_type(column)
        if type == VARCHAR:
            return views.text(column)
        if column.kind is Kind.NUMERIC and type == DOUBLE:
            return views.number(column)
        x = read = views.category(column)
        if self.format and not x.type.is_temporal:
            parsed = TIMESTAMPTZ if "%z" in self.format.lower() else TIMESTAMP
            read = formula("dialect.parse_time", views.text(column), type=parsed, format=self.format)
        elif x.type.is_temporal and x.type != type:
            x = read = views.moment(column)
        if x.type == type:  # but a source that was not inspected may hold another
            return views.cast(x, type) if column.unconverted else x
        if VARCHAR not in (read.type, type) and (
            read.type.is_temporal != type.is_temporal or type.name == "UUID"
        ):
            remedy = "Use Derive or DateParts to say what the result should be."
            raise ColumnError(f"a {column.type} cannot become a {type}", remedy, column=column.name)
        if read.type.is_number and type.family is Family.INTEGER:
            return unless_invalid(
                x, views.nearest_in_type(x, type), f"{type} cannot hold the value", self.invalid
            )
        result = formula(
            "columns.attempt",
            read,
            type=type,
            may_be_nan=type.family is Family.FLOAT,
            was=read.type,
            now=type,
        )
        return views.present(unless_invalid(x, result, f"{type} cannot hold the value", self.invalid))
