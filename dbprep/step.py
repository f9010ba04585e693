"""The contract between a step and the pipeline."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import field
from functools import reduce
from typing import Any, ClassVar, Generic, Literal, NamedTuple, TypeVar, get_args

import dbprep
from dbprep.errors import ColumnError, DataError, ParameterError
from dbprep.names import Index
from dbprep.parameters import Declaration, Name, as_tuple, from_plain, snake_case
from dbprep.schema import Kind
from dbprep.selectors import Columns, Selector, as_selector, everything
from dbprep.sql.columns import Column
from dbprep.sql.draws import Dice, paired
from dbprep.sql.rows import Rows
from dbprep.statistics import Data
from dbprep.table import Output, Table
from dbprep.types import Family

State = TypeVar("State")
T = TypeVar("T")
Row = dict[str, Any]
Leaves = Literal["alike", "nothing", "unknown"]
# By the name of each input, the outputs that stand beside or in place of it.
Made = Mapping[str, Sequence[Column]]
Restored = Iterable[tuple[str, Column]]

_DEFINED: dict[str, type["Step[Any]"]] = {}


class Inputs(NamedTuple):
    """A step's columns, groups and order, in the table before it."""

    columns: Sequence[Column]
    by: Sequence[Column]
    table: Table
    step: str
    order: Sequence[Column] = ()

    def dice(self, seed: int, purpose: str, column: str = "", *, per_copy: bool = False) -> Dice:
        """Random draws for each row, independent of those with any other arguments.

        The copies that a step has made of a row draw alike, and so share a fold, unless it is `per_copy`.
        """
        identity = reduce(paired, self.table.rows.copies if per_copy else (), self.table.row_identity)
        return Dice([seed, purpose, self.step, column], identity)

    def per_column(self, option: str, given: Mapping[str, T]) -> dict[str, T]:
        """An option that is given by column name, under the columns' own spelling."""
        index = Index(column.name for column in self.columns)
        try:
            return {index.find(name): value for name, value in given.items()}
        except ColumnError as error:
            error.problem = f"it has {option}, but is not among the step's columns"
            raise


def columns_or(default: Selector) -> Any:
    """The field for a step's first parameter."""
    return field(default=default, metadata={"read": as_selector, "leads": True})


class Step(Declaration, ABC, Generic[State]):
    """A frozen declaration of parameters. Fitting it gives a `State` made of dataclasses and plain values."""

    name: Name | None = field(default=None, kw_only=True)

    type_name: ClassVar[str]  # in recipes
    summary: ClassVar[str]  # in the SQL's comments
    accepts: ClassVar[tuple[Kind, ...]] = tuple(Kind)
    needs_columns: ClassVar[bool] = True  # whether it does nothing when it has chosen none
    keeps_units: ClassVar[bool] = False  # whether `inverse` may let its first output stand for an input
    reads_neighbours: ClassVar[bool] = False  # whether it is a time-series step
    learns_its_outputs: ClassVar[bool] = False  # whether its state is its columns or categories
    reads_categories: ClassVar[bool] = False  # whether it remembers values, even of a numeric column
    # What is known before a fit to be left under its inputs' names: columns of the same kinds, or nothing.
    leaves: ClassVar[Leaves] = "alike"

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.type_name = snake_case(cls.__name__)
        if not hasattr(cls, "summary"):  # a base of other steps
            return
        known = _DEFINED if cls.__module__.startswith("dbprep.") else STEP_TYPES
        if known.get(cls.type_name, cls).__module__ != cls.__module__:
            raise ParameterError(f"there already is a step called {cls.type_name}", "Rename the class.")
        _DEFINED[cls.type_name] = cls

    @abstractmethod
    def choose(self, table: Table, grouping: Sequence[str]) -> list[Column]:
        """The step's input columns. `grouping` names those by which any step groups or orders."""

    @abstractmethod
    def fit(self, data: Data, inputs: Inputs) -> State:
        """Learn from the data."""

    @abstractmethod
    def outputs(self, state: State, inputs: Inputs) -> Iterable[Output]:
        """Describe the output columns, from the state and the parameters alone."""

    @abstractmethod
    def learned(self, state: State, inputs: Inputs) -> Iterable[Row]:
        """The state as the rows of a table for people."""

    def refit(self, data: Data, inputs: Inputs, earlier: State) -> State:
        """Learn again, so that the outputs and their categories stay those of an earlier state."""
        # What was cross-fitted on other rows may have seen a row's own target.
        is_kept = self.learns_its_outputs and not self.differs_in_training
        return earlier if is_kept else self.fit(data, inputs)

    def described(self, state: State, inputs: Inputs) -> Iterable[str]:
        """Lines that printing a fitted pipeline shows, if the state reads better as text than as a table."""
        return ()

    def replaced(self, state: State, inputs: Inputs) -> Sequence[Column]:
        """The columns that leave the table."""
        return inputs.columns

    def rows_left(self, state: State, inputs: Inputs) -> Rows:
        return inputs.table.rows

    def inverse(self, state: State, inputs: Inputs, made: Made) -> Restored:
        """Each input that the outputs give back, under its name.

        Undoing a later step may have left any numeric output as a DOUBLE that is off by a rounding error.
        """
        return ()

    @property
    def differs_in_training(self) -> bool:
        """Whether `outputs` or `rows_left` depends on `inputs.table.training`."""
        return False

    @property
    def looks_ahead(self) -> bool:
        """Whether it reads later rows of a series."""
        return False

    @classmethod
    def state_type(cls) -> Any:
        bases = (base for each in cls.__mro__ for base in getattr(each, "__orig_bases__", ()))
        return next(get_args(base)[0] for base in bases if get_args(base))

    @property
    def stems(self) -> Sequence[str]:
        """How the names of those outputs start that are not named after an input."""
        return as_tuple(getattr(self, "prefix", None))

    @property
    def group_names(self) -> tuple[str, ...]:
        return as_tuple(getattr(self, "by", None))

    @property
    def order_names(self) -> tuple[str, ...]:
        return as_tuple(getattr(self, "order_by", None))

    def inputs(self, table: Table, columns: Sequence[Column], name: str) -> Inputs:
        """The columns and groups in a table, if this step can take them."""
        by = list(dict.fromkeys(table.readable(self.group_names)))
        for column in by:
            if column in columns or not column.type.is_scalar:
                problem = (
                    "it is one of the step's own columns" if column in columns else f"it is a {column.type}"
                )
                raise ColumnError(f"{problem}, so it cannot make the groups", column=column.name)
        for column in columns:
            if column.kind not in self.accepts and column.type.family is not Family.NULL:
                raise ColumnError(
                    f"it is {column.kind} ({column.type}), not {' or '.join(self.accepts)}",
                    "Reduce it with SVD, or give its keys columns with ToDense, first."
                    if column.kind is Kind.SPARSE
                    else f"Select columns with {self.accepts[0]}(), or declare this one's kind with kinds=.",
                    column=column.name,
                )
        return Inputs(columns, by, table, name, list(dict.fromkeys(table.readable(self.order_names))))


class SelectingStep(Step[State]):
    """A step whose first parameter selects features."""

    columns: Columns = columns_or(everything())

    def choose(self, table: Table, grouping: Sequence[str]) -> list[Column]:
        return table.select(as_selector(self.columns), grouping)


class Transform(SelectingStep[State]):
    """A step that makes new columns from those selected, in their place or beside them."""

    keep: bool = field(default=False, kw_only=True)

    leaves: ClassVar[Leaves] = "unknown"

    def replaced(self, state: State, inputs: Inputs) -> Sequence[Column]:
        return () if self.keep else inputs.columns


class RowStep(Step[State]):
    """A step that changes the rows themselves: those for training, and with `scoring` all others too."""

    scoring: bool = field(default=False, kw_only=True)

    @property
    def differs_in_training(self) -> bool:
        return not self.scoring

    def changed(self, state: State, inputs: Inputs) -> Rows:
        """The rows that it leaves where it acts."""
        return inputs.table.rows

    def acts_on(self, table: Table) -> bool:
        return self.scoring or table.training

    def choose(self, table: Table, grouping: Sequence[str]) -> list[Column]:
        return table.match(as_selector(getattr(self, "columns", None) or ()), grouping)

    def inputs(self, table: Table, columns: Sequence[Column], name: str) -> Inputs:
        if self.scoring and (target := table.target) and target in columns:
            problem = "it is the target, which rows to score do not have"
            raise ColumnError(problem, "Leave it out, or leave out scoring=True.", column=target.name)
        return super().inputs(table, columns, name)

    def rows_left(self, state: State, inputs: Inputs) -> Rows:
        return self.changed(state, inputs) if self.acts_on(inputs.table) else inputs.table.rows

    def outputs(self, state: State, inputs: Inputs) -> Iterable[Output]:
        return ()

    def replaced(self, state: State, inputs: Inputs) -> Sequence[Column]:
        return ()


class Stateless(Step[None]):
    """A step that learns nothing from the data."""

    def fit(self, data: Data, inputs: Inputs) -> None:
        return None

    def learned(self, state: None, inputs: Inputs) -> Iterable[Row]:
        return ({"column": column.name} for column in inputs.columns)


class _StepTypes(Mapping[str, type[Step[Any]]]):
    """By their names in recipes. A step's module is imported only once it is asked for."""

    def __getitem__(self, name: str) -> type[Step[Any]]:
        for public in dbprep.__all__:
            if snake_case(public) == name:
                getattr(dbprep, public)
        return _DEFINED[name]

    def __iter__(self) -> Iterator[str]:
        for public in filter(lambda name: name[0].isupper(), dbprep.__all__):
            getattr(dbprep, public)
        return iter(sorted(_DEFINED))

    def __len__(self) -> int:
        return sum(1 for _ in self)


STEP_TYPES = _StepTypes()


def step_from_plain(form: Any) -> Step[Any]:
    example = "`- standardize: {columns: [age]}`, with its options indented under its name"
    return from_plain(form, STEP_TYPES, "step", example)


def same_length(*parts: Sized) -> None:
    """For a state to check itself, since a fitted file may be damaged."""
    if len(set(map(len, parts))) > 1:
        raise ValueError("the parts of a state differ in length")


def no_values(
    column: Column, remedy: str = "Leave it out, or fill it with Impute(value=...) first."
) -> DataError:
    return DataError(
        "it has no values to learn from: all are missing or infinite", remedy, column=column.name
    )
