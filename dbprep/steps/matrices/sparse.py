"""Between numeric columns and sparse ones."""

from collections.abc import Iterator

from dbprep.parameters import Name
from dbprep.schema import Kind
from dbprep.selectors import Columns, numeric, sparse
from dbprep.sql.columns import Column, Entries
from dbprep.sql.sparse import entries_of, from_entries, is_sparse, value_at
from dbprep.statistics import Data
from dbprep.step import Inputs, Made, Restored, Row, Transform, columns_or
from dbprep.steps.matrices.shared import find_keys
from dbprep.table import Output

FoundKeys = dict[str, list[str]]


class ToSparse(Transform[FoundKeys]):
    """Gather numeric and sparse columns into one MAP of the values that are not 0.

    Args:
        into: The new column's name.
    """

    columns: Columns = columns_or(numeric() | sparse())
    into: Name = "features"

    summary = "gathers the values that are not 0"
    accepts = (Kind.NUMERIC, Kind.SPARSE)
    learns_its_outputs = True
    leaves = "nothing"

    @property
    def stems(self) -> list[str]:
        return [self.into]

    def fit(self, data: Data, inputs: Inputs) -> FoundKeys:
        return find_keys(data, inputs.columns)

    def outputs(self, state: FoundKeys, inputs: Inputs) -> Iterator[Output]:
        inputs.table.refuse_taken([self.into], self.replaced(state, inputs))
        entries = entries_of(inputs.columns, state)
        yield Output(inputs.columns[-1 if self.keep else 0], from_entries(entries), self.into, "standalone")

    def inverse(self, state: FoundKeys, inputs: Inputs, made: Made) -> Restored:
        (gathered,) = made[inputs.columns[0].name]
        names = [column.name for column in inputs.columns if not is_sparse(column)]
        entries = entries_of([gathered], {gathered.name: names})
        codes = {key: code for code, key in enumerate(entries.keys, start=1)}
        return ((name, value_at(entries, codes[name])) for name in names)

    def learned(self, state: FoundKeys, inputs: Inputs) -> Iterator[Row]:
        return _key_rows(state, inputs)


class ToDense(Transform[FoundKeys]):
    """Give each key of a sparse column a numeric column of its own, `<column>_<key>`."""

    columns: Columns = columns_or(sparse())

    summary = "gives each key a column"
    accepts = (Kind.SPARSE,)
    learns_its_outputs = True
    leaves = "nothing"

    def fit(self, data: Data, inputs: Inputs) -> FoundKeys:
        return find_keys(data, inputs.columns)

    def outputs(self, state: FoundKeys, inputs: Inputs) -> Iterator[Output]:
        for column in inputs.columns:
            yield from column_per_key(column, entries_of([column], state))

    def inverse(self, state: FoundKeys, inputs: Inputs, made: Made) -> Restored:
        for column in inputs.columns:
            keys = entries_of([column], state).keys
            yield column.name, from_entries(entries_of(made[column.name], {})._replace(keys=keys))

    def learned(self, state: FoundKeys, inputs: Inputs) -> Iterator[Row]:
        return _key_rows(state, inputs)


def column_per_key(column: Column, entries: Entries) -> Iterator[Output]:
    return (Output(column, value_at(entries, code), key) for code, key in enumerate(entries.keys, start=1))


def _key_rows(state: FoundKeys, inputs: Inputs) -> Iterator[Row]:
    return ({"column": c.name, "key": key} for c in inputs.columns for key in entries_of([c], state).keys)
