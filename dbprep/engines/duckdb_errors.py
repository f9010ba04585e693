"""DuckDB's errors as dbprep's."""

from collections.abc import Iterator
from contextlib import contextmanager

import duckdb
import pyarrow as pa

from dbprep.errors import DataError, DbprepError, LimitError, SourceError


@contextmanager
def translated(problem: str, kind: type[DbprepError] = SourceError) -> Iterator[None]:
    try:
        yield
    except duckdb.ResourceInUseException as error:
        raise SourceError(
            "the connection has a result that was not read to its end",
            "Call fetchall() on it, or close its reader, first.",
        ) from error
    except (duckdb.Error, pa.ArrowException, OSError) as error:  # a reader's late errors are OSErrors
        message = str(error).split("\n\nLINE ")[0].strip()[:2000]
        if "Error: dbprep: " in message:
            raise DataError(message.partition("Error: dbprep: ")[2]) from error
        if message.startswith("Out of Memory"):
            raise LimitError(message.splitlines()[0], "Raise DuckDB's memory_limit.") from error
        raise (DataError if message.startswith("Conversion Error") else kind)(
            f"{problem}: {message}"
        ) from error
