"""The contract between a step and the pipeline."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import field
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar, get_args

from dbprep.errors import ColumnError, DataError, ParameterError, suggest
from dbprep.parameters import Declaration, Name, as_tuple, shown
from dbprep.schema import Kind
from dbprep.selectors import Columns, Selector, as_selector, everything
from dbprep.sql.columns import Column
from dbprep.statistics import Data
from dbprep.table import Output, Table
from dbprep.types import Family

State = TypeVar("State")
Row = dict[str, Any]

STEP_TYPES: dict[str, type["Step[Any]"]] = {}


class Inputs(NamedTuple):
    columns: Sequence[Column]
    by: Sequence[Column]


def columns_or(default: Selector) -> Any:
    """The field for a step's first parameter."""
    return field(default=default, metadata={"read": as_selector, "leads": True})


class Step(Declaration, ABC, Generic[State]):
    """A frozen declaration of parameters. Fitting it gives a `State` made of dataclasses and plain values."""

    columns: Columns = columns_or(everything())
    name: Name | None = field(default=None, kw_only=True)
    keep: bool = field(default=False, kw_only=True)

    type_name: ClassVar[str]  # in recipes
    summary: ClassVar[str]  # in the SQL's comments
    accepts: ClassVar[tuple[Kind, ...]]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.type_name = re.sub(r"(?<=[a-z\d])(?=[A-Z])", "_", cls.__name__).lower()
        if STEP_TYPES.get(cls.type_name, cls).__module__ != cls.__module__:
            raise ParameterError(f"there already is a step called {cls.type_name}", "Rename the class.")
        STEP_TYPES[cls.type_name] = cls

    @abstractmethod
    def fit(self, data: Data, inputs: Inputs) -> State:
        """Learn from the data. There is at least one input column."""

    @abstractmethod
    def outputs(self, state: State, inputs: Inputs) -> Iterable[Output]:
        """Describe the output columns, from the state and the parameters alone."""

    @abstractmethod
    def learned(self, state: State, inputs: Inputs) -> Iterable[Row]:
        """The state as the rows of a table for people."""

    @classmethod
    def state_type(cls) -> Any:
        bases = (base for each in cls.__mro__ for base in getattr(each, "__orig_bases__", ()))
        return next(get_args(base)[0] for base in bases if get_args(base))

    @property
    def group_names(self) -> tuple[str, ...]:
        return as_tuple(getattr(self, "by", None))

    def inputs(self, table: Table, columns: Sequence[Column]) -> Inputs:
        """The columns and groups in a table, if this step can take them."""
        by = list(dict.fromkeys(table.named(self.group_names)))
        for column in by:
            if column is table.target:
                problem = "grouping by the target would leak it into the features"
                raise ColumnError(problem, "Group by another column.", column=column.name)
            if column in columns or not column.type.is_scalar:
                problem = (
                    "it is one of the step's own columns" if column in columns else f"it is a {column.type}"
                )
                raise ColumnError(f"{problem}, so it cannot make the groups", column=column.name)
        for column in columns:
            if column.kind not in self.accepts and column.type.family is not Family.NULL:
                raise ColumnError(
                    f"it is {column.kind} ({column.type}), not {' or '.join(self.accepts)}",
                    f"Select columns with {self.accepts[0]}(), or declare this one's kind with kinds=.",
                    column=column.name,
                )
        return Inputs(columns, by)


def step_from_plain(form: Any) -> Step[Any]:
    """A step from its form in a recipe: `{type: {option: value}}`, or the type alone."""
    if isinstance(form, str):
        form = {form: None}
    if not isinstance(form, Mapping) or len(form) != 1:
        remedy = "Write it as `- standardize: {columns: [age]}`, with its options indented under its name."
        raise ParameterError(f"{shown(form)} is not a step", remedy)
    ((type_name, options),) = form.items()
    if type_name not in STEP_TYPES:
        raise ParameterError(f"there is no step {type_name!r}", suggest(type_name, STEP_TYPES))
    if not isinstance(options, Mapping | None):
        problem = f"the options of {type_name} must be a mapping; got {shown(options)}"
        raise ParameterError(problem, "Write them as {columns: [age]}.")
    return STEP_TYPES[type_name](**{str(option): value for option, value in (options or {}).items()})


def no_values(
    column: Column, remedy: str = "Leave it out, or fill it with Impute(value=...) first."
) -> DataError:
    return DataError(
        "it has no values to learn from: all are missing or infinite", remedy, column=column.name
    )
