"""Small results as DuckDB relations."""

from collections.abc import Mapping, Sequence
from typing import Any

import duckdb
import pyarrow as pa

from dbprep.engines.duckdb_sources import own_connection
from dbprep.types import as_text


def relation_of(rows: Sequence[Mapping[str, Any]], *, empty: str) -> duckdb.DuckDBPyRelation:
    """The rows as a relation. Without any, it has the one column `empty`."""
    names = dict.fromkeys(name for row in rows for name in row) or [empty]
    return relation_of_columns({name: [row.get(name) for row in rows] for name in names})


def relation_of_columns(columns: Mapping[str, list[Any]]) -> duckdb.DuckDBPyRelation:
    return own_connection().from_arrow(pa.table({name: _array(values) for name, values in columns.items()}))


def _array(values: list[Any]) -> pa.Array:
    """Values of several types, such as the fills of numbers and of categories, become text."""
    types = {type(value) for value in values if value is not None}
    is_huge = any(isinstance(value, int) and abs(value) > 2**53 for value in values)
    if (len(types) == 1 or types == {int, float}) and not is_huge:
        return pa.array(values)
    return pa.array([None if value is None else as_text(value) for value in values], pa.string())
