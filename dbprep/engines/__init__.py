"""The only code that touches a connection."""

from typing import Any

from dbprep.engines.base import Engine, Fold, Layout, WriteMode
from dbprep.engines.duckdb import DuckDB, connect
from dbprep.engines.duckdb_results import relation_of
from dbprep.engines.duckdb_sources import standalone_layout

__all__ = [
    "Engine",
    "Fold",
    "Layout",
    "WriteMode",
    "connect",
    "open_source",
    "relation_of",
    "standalone_layout",
]


def open_source(source: Any, con: Any) -> Engine:
    return DuckDB.open(source, con)
