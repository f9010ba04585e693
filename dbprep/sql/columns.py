"""Columns as a graph: each is read from the source, computed from others, or looked up in a table."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Literal, NamedTuple

from dbprep.methods import Floats
from dbprep.schema import Kind
from dbprep.types import BIGINT, DOUBLE, Family, SqlType, Value

_serials = count()


class Label(NamedTuple):
    """The name and comment under which a column appears in the SQL."""

    name: str
    summary: str | None  # None for a column that only helps to make the step's outputs


@dataclass(eq=False, slots=True)
class Input:
    name: str
    inputs: Sequence["Column"] = ()


@dataclass(eq=False, slots=True)
class Formula:
    """A macro applied to other columns, row by row. Constants are plain values, told apart by their repr."""

    macro: str
    inputs: Sequence["Column"]
    constants: Mapping[str, Any]
    reorders: bool = False  # whether computing it may shuffle the rows, as a window does
    is_sealed: bool = False  # whether its inputs must be computed before it, since they might raise an error
    product: "Product | None" = None  # if it is one of that product's results
    sees: "tuple[Column, ...] | None" = None  # if it reads other rows: the changes that those have had


@dataclass(eq=False, repr=False)
class Product:
    """Columns times a constant matrix. SQL computes each of its `results`, and BLAS can all at once."""

    inputs: Sequence["Column"]  # DOUBLEs or, if it is sparse, the codes and values of some entries
    weights: Floats  # a row per result
    centres: Sequence[float] | None = None  # taken from the inputs first
    offsets: Sequence[float] | None = None  # added to the results
    is_sparse: bool = False
    results: list["Column"] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class Lookup:
    """A constant table, joined on `inputs`. Its first columns are their keys.

    With `per_item`, the inputs are a list and the row's number. A row then gets the list of the codes that
    were `"found"` for its items, or of all its items' codes, each `"placed"` by the item's position.
    """

    inputs: Sequence["Column"]
    columns: Sequence[tuple[SqlType, Sequence[Value | None]]]
    per_item: Literal["found", "placed"] | None = None


@dataclass(eq=False, slots=True)
class Joined:
    """One column of the lookup in `inputs`."""

    inputs: Sequence["Column"]
    position: int


@dataclass(eq=False, slots=True)
class Change:
    """Keeps the rows that meet a condition, repeats each so many times, or lets tickets pick among them.

    As a column, it is a number that tells a row's copies apart.
    """

    how: Literal["keep", "repeat", "pick"]
    inputs: Sequence["Column"]
    prefix: str = ""  # of the tickets' draws


Derivation = Input | Formula | Lookup | Joined | Change


class Entries(NamedTuple):
    """A sparse column's content as two lists per row, which unlike a MAP are cheap to make and to read."""

    keys: Sequence[str]
    codes: "Column"  # rising positions in `keys`, from 1
    values: "Column"


class Check(NamedTuple):
    """A condition that every row must meet, and what to say of the value that does not."""

    passes: "Column"
    value: "Column"
    column: str
    problem: str
    remedy: str
    is_costly: bool = False  # if so only the first rows are checked ahead, and the query sees to the rest


@dataclass(eq=False, slots=True)
class Column:
    name: str
    type: SqlType
    kind: Kind
    origin: Derivation = field(repr=False)
    may_be_nan: bool = False
    # This column is that one with its missing values replaced, so its statistics follow from that one's.
    filled: tuple["Column", Value] | None = field(default=None, repr=False)
    # The column as the source has it, where that is not the type seen at fit.
    unconverted: "Column | None" = field(default=None, repr=False)
    # The same values computed as DOUBLE, which spares arithmetic the column's own narrower type.
    as_double: "Column | None" = field(default=None, repr=False)
    # The order in which its values were declared, as text.
    levels: Sequence[str] = field(default=(), repr=False)
    entries: Entries | None = field(default=None, repr=False)  # of a sparse column whose keys are known
    check: Check | None = field(default=None, repr=False)
    is_costly: bool = field(default=False, repr=False)  # to compute, as a model's prediction is
    # Of a step's output, whatever the source holds: that it is never missing, and its only possible values.
    is_complete: bool = field(default=False, repr=False)
    codes: Sequence[int] = field(default=(), repr=False)
    label: Label | None = None
    serial: int = field(default_factory=_serials.__next__, init=False, repr=False)


def formula(
    macro: str,
    /,
    *inputs: Column,
    type: SqlType = DOUBLE,
    kind: Kind = Kind.NUMERIC,
    name: str | None = None,
    may_be_nan: bool = False,
    reorders: bool = False,
    is_sealed: bool = False,
    **constants: Any,
) -> Column:
    """A column computed by a macro, which gets the inputs by position and the constants by name."""
    return Column(
        name or inputs[0].name, type, kind, Formula(macro, inputs, constants, reorders, is_sealed), may_be_nan
    )


# A row's place in the source, counted before anything can shuffle the rows.
INPUT_ROW = formula("dialect.row_number", name="input_row", type=BIGINT)
INPUT_ROW.label = Label("numbered", "numbers the rows, to restore their order at the end")


def source_column(name: str, type: SqlType, kind: Kind) -> Column:
    return Column(name, type, kind, Input(name), type.family in (Family.FLOAT, Family.UNKNOWN))


# The macro for a source column whose statistics the planner must not rely on.
UNPLANNED = "dialect.without_statistics"


def passed_through(column: Column) -> Column:
    """The same values, for an output that nothing is computed from."""
    origin = column.origin
    return origin.inputs[0] if isinstance(origin, Formula) and origin.macro == UNPLANNED else column


def lineage(columns: Iterable[Column], held: Container[Derivation] = ()) -> list[Column]:
    """The columns and all that they depend on, each after its inputs. What is `held` depends on nothing."""
    found = set(columns)
    pending = list(found)
    while pending:
        origin = pending.pop().origin
        for column in () if origin in held else origin.inputs:
            if column not in found:
                found.add(column)
                pending.append(column)
    return sorted(found, key=lambda column: column.serial)


def is_bound_to_rows(column: Column) -> bool:
    """Whether it could not be computed again once the rows have changed."""
    origin = column.origin
    return isinstance(origin, Change) or (isinstance(origin, Formula) and origin.sees is not None)
