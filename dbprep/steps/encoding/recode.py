"""Values replaced by those that the user lists."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from dbprep.errors import ParameterError
from dbprep.parameters import checked, shown
from dbprep.schema import Kind, natural_kind
from dbprep.selectors import Columns, categorical
from dbprep.sql import views
from dbprep.sql.columns import Column, formula
from dbprep.sql.lookups import Values, look_up_values
from dbprep.sql.search import snapped
from dbprep.step import Inputs, Made, Restored, Row, Stateless, Transform, columns_or
from dbprep.steps.values import as_category, in_type, misfit, spelt
from dbprep.table import Output
from dbprep.types import BIGINT, BOOLEAN, DOUBLE, VARCHAR, SqlType, Value

Changes = dict[Value | None, Value | None]


@dataclass(frozen=True)
class Pairs:
    """A mapping that JSON can hold whatever its keys are."""

    pairs: tuple[tuple[Value | None, Value | None], ...]

    @classmethod
    def read(cls, given: Any) -> "Pairs":
        if isinstance(given, Pairs):
            return given
        if isinstance(given, Mapping):
            given = [
                [old, new] for key, new in given.items() for old in (key if isinstance(key, tuple) else [key])
            ]
            given = [[None if each != each else each for each in pair] for pair in given]  # NaN is missing
        return cls(checked("Recode: mapping", given, Sequence[tuple[Value | None, Value | None]]))

    def __repr__(self) -> str:
        return repr(self.to_plain())

    def to_plain(self) -> Any:
        is_text = all(isinstance(old, str) for old, _ in self.pairs) and len(dict(self.pairs)) == len(
            self.pairs
        )
        return dict(self.pairs) if is_text else [list(pair) for pair in self.pairs]


class Recode(Stateless, Transform[None]):
    """Replace values with others, all at once, so that two can swap.

    Args:
        mapping: From old values to new ones. A tuple of old values merges them, and None stands for missing.
        others: Values that are not listed "keep" themselves, become "missing", or are an "error".
    """

    columns: Columns = columns_or(categorical())
    mapping: Any = field(default=None, metadata={"read": Pairs.read})
    others: Literal["keep", "missing", "error"] = "keep"

    summary = "replaces values"
    accepts = (Kind.CATEGORICAL, Kind.NUMERIC, Kind.TEMPORAL, Kind.TEXT)
    keeps_units = True

    def validate(self) -> None:
        if not (self.mapping and self.mapping.pairs):
            raise ParameterError("Recode needs a mapping", 'Write Recode("size", {"S": "small"}).')

    def outputs(self, state: None, inputs: Inputs) -> Iterator[Output]:
        for column in inputs.columns:
            type, changes = self._changes(column)
            kind = column.kind if type.family is column.type.family else natural_kind(type)
            recoded = _recoded(column, changes, type, self._others(column, type))
            renamed = {
                spelt(old): spelt(new) for old, new in changes.items() if old is not None and new is not None
            }
            levels = list(
                dict.fromkeys(renamed.get(level, level) for level in column.levels if type == VARCHAR)
            )
            yield Output(column, replace(recoded, kind=kind, levels=levels), "recoded", "in_place")

    def inverse(self, state: None, inputs: Inputs, made: Made) -> Restored:
        for column in inputs.columns:
            type, changes = self._changes(column)
            back, others = {new: old for old, new in changes.items()}, self._others(column, type)
            is_swap = others == "keep" and back.keys() == changes.keys()
            is_total = others == "error" and (None not in back or None in changes)
            if len(back) == len(changes) and (is_swap or is_total):
                new = snapped(views.nearest_in_type(made[column.name][0], type), back)
                yield (
                    column.name,
                    _recoded(new, back, views.category_type(column), "keep" if is_swap else "missing"),
                )

    def learned(self, state: None, inputs: Inputs) -> Iterator[Row]:
        for column in inputs.columns:
            yield from (
                {"column": column.name, "old": old, "new": new}
                for old, new in self._changes(column)[1].items()
            )

    def _changes(self, column: Column) -> tuple[SqlType, Changes]:
        """The output's type, and the entries that the column can hold, in its type and the output's."""
        given: Changes = {}
        for old, new in self.mapping.pairs:
            held = None if old is None else as_category(column, old)
            if (old is None or held is not None) and given.setdefault(held, new) != new:
                raise ParameterError(f"the mapping lists {shown(old)} twice", column=column.name)
        if not given:
            raise misfit(column, (old for old, _ in self.mapping.pairs))
        type = _type_of(column, [new for new in given.values() if new is not None])
        return type, {old: None if new is None else in_type(type, new) for old, new in given.items()}

    def _others(self, column: Column, type: SqlType) -> str:
        """Text cannot stay as it is among numbers."""
        can_keep = type in (views.category_type(column), VARCHAR) or (
            type.is_number and column.type.is_number
        )
        return "error" if self.others == "keep" and not can_keep else self.others


def _type_of(column: Column, values: Sequence[Value]) -> SqlType:
    own, kinds = views.category_type(column), set(map(type, values))
    if kinds <= {int, float} and kinds:
        types = [own, DOUBLE] if own.is_number else [DOUBLE] if float in kinds else [BIGINT]
    else:
        types = [BOOLEAN] if kinds == {bool} else [own] if own.is_temporal or not kinds else []
    return next(
        (each for each in types if all(in_type(each, value) is not None for value in values)), VARCHAR
    )


def _recoded(column: Column, changes: Changes, type: SqlType, others: str) -> Column:
    new, is_listed = look_up_values(
        column,
        list(changes),
        Values(f"{column.name}_new", type, list(changes.values()), None),
        Values(f"{column.name}_listed", BOOLEAN, [True] * len(changes), None),
    )
    marker = is_listed if None in changes.values() else new
    old = views.category(column)
    if others == "keep":
        is_rounded = type == DOUBLE != old.type and column.kind is Kind.NUMERIC  # a category must stay exact
        kept = views.cast(old, type) if is_rounded else views.converted(old, type)
        return formula("steps/encoding.either", marker, new, kept, name=column.name, type=type)
    if others == "error":
        remedy = 'Add it to the mapping, or pass others="missing".'
        return views.required(old, marker, "the mapping does not list the value", remedy, then=new)
    return new
