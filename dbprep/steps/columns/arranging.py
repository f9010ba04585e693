"""Renaming, keeping and dropping columns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field

from dbprep.errors import ColumnError
from dbprep.parameters import Name
from dbprep.selectors import Columns, as_selector
from dbprep.sql.columns import Column
from dbprep.step import Inputs, Made, Restored, Row, SelectingStep, Stateless, Step
from dbprep.table import Output, Table


class Rename(Stateless, Step[None]):
    """Give features new names, all at once, so that two can swap.

    Args:
        names: From old names to new ones.
    """

    names: Mapping[Name, Name] = field(metadata={"leads": True})

    summary = "renames columns"
    keeps_units = True

    def choose(self, table: Table, grouping: Sequence[str]) -> list[Column]:
        columns = table.select(as_selector(list(self.names)), ())
        if len(columns) != len(self.names):
            raise ColumnError("the names do not stand for one column each", "List each column once.")
        table.refuse_taken(self.names.values(), columns)
        return columns

    def outputs(self, state: None, inputs: Inputs) -> Iterator[Output]:
        pairs = zip(inputs.columns, self.names.values(), strict=True)
        return (Output(column, column, name, "standalone") for column, name in pairs)

    def inverse(self, state: None, inputs: Inputs, made: Made) -> Restored:
        return ((name, columns[0]) for name, columns in made.items())

    def learned(self, state: None, inputs: Inputs) -> Iterator[Row]:
        pairs = zip(inputs.columns, self.names.values(), strict=True)
        return ({"column": column.name, "name": name} for column, name in pairs)


class Drop(Stateless, SelectingStep[None]):
    """Leave features out. Unless a step before this one reads them, scoring does not need them."""

    columns: Columns = field(metadata={"read": as_selector, "leads": True})

    summary = "leaves columns out"

    def outputs(self, state: None, inputs: Inputs) -> Iterator[Output]:
        return iter(())


class Keep(Stateless, SelectingStep[None]):
    """Leave out all other features, and put these in the order given. Columns with a role stay."""

    columns: Columns = field(metadata={"read": as_selector, "leads": True})

    summary = "leaves the other columns out"

    def choose(self, table: Table, grouping: Sequence[str]) -> list[Column]:
        kept = [
            column for column in table.match(as_selector(self.columns), ()) if column.name not in table.roles
        ]
        if not kept:  # doing nothing would let through all that the user meant to leave out
            raise ColumnError(
                f"{self.columns!r} matches no feature, so none would be left", "Select at least one."
            )
        return kept

    def replaced(self, state: None, inputs: Inputs) -> Sequence[Column]:
        return inputs.table.features

    def outputs(self, state: None, inputs: Inputs) -> Iterator[Output]:
        # The columns take the places that they have between them, so that no role column moves.
        kept = set(inputs.columns)
        places = (column for column in inputs.table.features if column in kept)
        return (
            Output(place, each, each.name, "standalone")
            for place, each in zip(places, inputs.columns, strict=True)
        )
