"""One 0/1 column for a condition."""

from collections.abc import Iterator, Sequence

from dbprep.errors import ColumnError
from dbprep.schema import Kind
from dbprep.selectors import Columns, numeric
from dbprep.sql import views
from dbprep.sql.columns import Column, formula
from dbprep.sql.lookups import Values, look_up_one
from dbprep.step import Inputs, Stateless, Transform, columns_or
from dbprep.steps.values import as_bound, as_category, misfit
from dbprep.table import Output
from dbprep.types import BOOLEAN, TINYINT, Family, Value


class Indicator(Stateless, Transform[None]):
    """Replace a value with 1 or 0. Without options, 1 means that it is not zero, or is true.

    Args:
        values: 1 for these values.
        above: 1 for numbers greater than this.
    """

    columns: Columns = columns_or(numeric())
    values: Value | Sequence[Value] | None = None
    above: float | None = None

    summary = "marks the rows that meet a condition"
    accepts = (Kind.NUMERIC, Kind.CATEGORICAL, Kind.TEMPORAL, Kind.TEXT)

    def validate(self) -> None:
        self.refuse_unless(self.values is None, "a step without values", "above")

    def outputs(self, state: None, inputs: Inputs) -> Iterator[Output]:
        for column in inputs.columns:
            flag = self._by_size(column) if self.values is None else self._by_value(column, self.values)
            yield Output(column, flag, "flag", "in_place", column.is_complete, (0, 1))

    def _by_size(self, column: Column) -> Column:
        if not (column.type.is_number or column.type.family in (Family.BOOLEAN, Family.NULL)):
            raise ColumnError(f"it is {column.type}, not a number", "Pass values=.", column=column.name)
        x = views.cast(column, TINYINT) if column.type == BOOLEAN else views.number(column)
        if self.above is None:
            return formula("steps/encoding.nonzero", x, type=TINYINT)
        return formula("steps/encoding.above", x, type=TINYINT, limit=as_bound(column, self.above))

    def _by_value(self, column: Column, wanted: Value | Sequence[Value]) -> Column:
        wanted = [wanted] if isinstance(wanted, Value) else wanted
        held = list(
            dict.fromkeys(each for value in wanted if (each := as_category(column, value)) is not None)
        )
        if wanted and not held:
            raise misfit(column, wanted)
        flag = look_up_one(column, held, Values(column.name, TINYINT, [1] * len(held), 0))
        return views.where_present(views.category(column), views.cast(flag, TINYINT))
