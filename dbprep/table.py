"""The named columns between two steps, from the source to the output."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Literal, NamedTuple

from dbprep.engines import Layout
from dbprep.errors import ColumnError, LimitError
from dbprep.names import Index, Namer, slug
from dbprep.schema import Field, Role, Schema
from dbprep.selectors import Candidates, Selector
from dbprep.sql import views
from dbprep.sql.columns import Column, Label, formula, source_column
from dbprep.types import UNKNOWN, VARCHAR, Family, sql_type


class Output(NamedTuple):
    """A column that a step makes, and the input beside which it goes.

    It is called `<input>_<suffix>`. One that is `"in_place"` takes the input's own name unless the input
    is kept, and a `"standalone"` one is called by its suffix alone.
    """

    input: Column
    column: Column
    suffix: str
    naming: Literal["suffixed", "in_place", "standalone"] = "suffixed"


@dataclass(frozen=True)
class Table:
    columns: Mapping[str, Column]
    roles: Mapping[str, Role]  # of the columns that are not features

    @classmethod
    def read(cls, schema: Schema, layout: Layout) -> "Table":
        """A source's columns as the schema wants them."""
        index = Index(layout.types or ())
        columns = {}
        for field in schema.fields:
            name = index.get(field.name)
            found = layout.types[name] if layout.types and name else VARCHAR if layout.is_text else UNKNOWN
            raw = source_column(name or field.name, found, field.kind)
            if layout.is_text:
                raw = _without_markers(raw, schema.markers_of(field))
            columns[field.name] = _conformed(raw, field)
        return cls(columns, {f.name: f.role for f in schema.fields if f.role is not Role.FEATURE})

    @cached_property
    def index(self) -> Index:
        return Index(self.columns)

    @property
    def target(self) -> Column | None:
        return next((self.columns[name] for name, role in self.roles.items() if role is Role.TARGET), None)

    def output(self, *, with_target: bool) -> dict[str, Column]:
        target = self.target
        columns = {name: column for name, column in self.columns.items() if column is not target}
        return columns | {target.name: target} if with_target and target else columns

    def select(self, selector: Selector, hidden: Iterable[str]) -> list[Column]:
        """The features that a selector matches. Those `hidden` are chosen only by name."""
        left_out = {*self.roles, *map(self.index.get, hidden)}
        kinds = {name: column.kind for name, column in self.columns.items() if name not in left_out}
        names = selector.select(Candidates(kinds, self.index))
        for name in names:
            if name in self.roles:
                problem = f"it has the role {self.roles[name]}, so it is not a feature"
                raise ColumnError(problem, "Leave it out of the step, or take its role away.", column=name)
        return [self.columns[name] for name in names]

    def named(self, names: Iterable[str]) -> list[Column]:
        return [self.columns[self.index.find(name)] for name in names]

    def after(
        self, label: Label, inputs: Sequence[Column], outputs: Iterable[Output], *, keep: bool, limit: int
    ) -> "Table":
        """The table with a step's outputs in place of its inputs, or beside them."""
        replaced = set() if keep else {column.name for column in inputs}
        room = limit - len(self.columns) + len(replaced)
        made = list(islice(outputs, max(room, len(replaced)) + 1))
        if len(made) > max(room, len(replaced)):
            raise LimitError(
                f"the output would have more than {limit:,} columns",
                "Make fewer columns, or raise the pipeline's max_columns.",
            )
        beside: dict[str, list[Column]] = {name: [] for name in self.columns}
        for output, name in zip(made, self._names(made, replaced), strict=True):
            beside[output.input.name].append(_adopted(output.column, name, label))
        columns = (
            column
            for name, old in self.columns.items()
            for column in (beside[name] if name in replaced else [old, *beside[name]])
        )
        return replace(self, columns={column.name: column for column in columns})

    def _names(self, outputs: Sequence[Output], replaced: set[str]) -> list[str]:
        names = {
            at: out.input.name
            for at, out in enumerate(outputs)
            if out.naming == "in_place" and out.input.name in replaced
        }
        namer = Namer([*(self.columns.keys() - replaced), *names.values()])
        wanted = {
            at: out.suffix if out.naming == "standalone" else f"{out.input.name}_{slug(out.suffix)}"
            for at, out in enumerate(outputs)
            if at not in names
        }
        # The value a_b gets the name c_a_b before the value "a b" can, and c_a_b_2 is not taken from a_b_2.
        for at, name in wanted.items():
            if name.endswith(outputs[at].suffix) and namer.claim_if_free(name):
                names[at] = name
        return [names.get(at) or namer.claim(wanted[at]) for at in range(len(outputs))]


def _without_markers(raw: Column, markers: Sequence[str]) -> Column:
    if not markers:
        return raw
    return formula("columns.without_markers", raw, type=VARCHAR, kind=raw.kind, markers=markers)


def _conformed(raw: Column, field: Field) -> Column:
    type = sql_type(field.type)
    if raw.type is UNKNOWN and field.converted:
        column = views.converted(raw, VARCHAR) if type.is_temporal else raw
        return replace(views.converted(column, type), name=field.name)
    if raw.type == type:
        return replace(raw, name=field.name)
    column = raw
    if type.is_castable and raw.type is not UNKNOWN:
        column = views.converted(raw, type, verbatim=field.role is Role.KEY)
    if type.family is Family.TEXT and not type.is_castable and raw.type is not UNKNOWN:
        column = views.converted(raw, VARCHAR)  # the labels of an ENUM are not kept
    may_be_nan = column.may_be_nan and type.is_number
    return replace(column, name=field.name, type=type, may_be_nan=may_be_nan, unconverted=raw)


def _adopted(column: Column, name: str, label: Label) -> Column:
    """A step's output under its name, with all that was made for it labelled as the step's."""
    helper = Label(label.name, None)
    pending = list(column.origin.inputs)
    while pending:
        if (each := pending.pop()).label is None:
            each.label = helper
            pending.extend(each.origin.inputs)
    return replace(column, name=name, label=label, unconverted=None)
