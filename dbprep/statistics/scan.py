"""Running a statistic's query over columns."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from dbprep.engines import Engine, Fold
from dbprep.errors import DataError
from dbprep.methods import Floats
from dbprep.sql import composer
from dbprep.sql.columns import Column
from dbprep.types import SqlType

T = TypeVar("T")

VALUES_HELD = 8_000_000  # in memory by one statistic, across its columns
_BATCH_ROWS = 32_768


class Scan:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine

    @cached_property
    def rows(self) -> int:
        return int(self.fetch("statistics/rows.count")[0][0])

    def fetch(self, macro: str, *columns: Sequence[Column], **constants: Any) -> list[tuple[Any, ...]]:
        return self.engine.fetch(self._query(macro, columns, constants))

    def fold(self, columns: Sequence[Column], statistic: Fold[T]) -> T:
        """A statistic of the columns, streamed in batches small enough to stay in the processor's cache."""
        batch_rows = max(2048, min(_BATCH_ROWS, 2**22 // len(columns)))
        result = self.engine.fold(self._select(columns), statistic, batch_rows)
        if result is None:
            raise source_changed()
        return result

    def peek(self, macro: str, columns: Sequence[Column], **constants: Any) -> list[Floats]:
        """DOUBLE columns of a result that is known to be small."""
        with self.stream(macro, columns, **constants) as batches:
            parts = [list(map(floats, batch.columns)) for batch in batches]
        return [np.concatenate([[], *(part[at] for part in parts)]) for at in range(len(columns))]

    def stream(
        self, macro: str, *columns: Sequence[Column], **constants: Any
    ) -> AbstractContextManager[Iterable[pa.RecordBatch]]:
        return self.engine.batches(self._query(macro, columns, constants), _BATCH_ROWS)

    def types(self, columns: Sequence[Column]) -> list[SqlType]:
        """What the engine makes of columns whose type only it knows."""
        return list(self.engine.types(self._select(columns)).values())

    def _select(self, columns: Sequence[Column]) -> str:
        outputs = {f"v{position}": column for position, column in enumerate(columns)}
        return composer.select(self.engine.layout.sql, outputs, self.engine.dialect, ordered=False)

    def _query(self, macro: str, columns: Sequence[Sequence[Column]], constants: dict[str, Any]) -> str:
        return composer.summarize(self.engine.layout.sql, macro, columns, self.engine.dialect, **constants)


def floats(array: pa.Array) -> Floats:
    """A DOUBLE array with NaN for NULL. Arrow's own conversion is slower, and imports pandas."""
    validity, data = array.buffers()
    values = np.frombuffer(data, np.float64, len(array), 8 * array.offset)
    if array.null_count:
        bits = np.unpackbits(
            ~np.frombuffer(validity, np.uint8), count=array.offset + len(array), bitorder="little"
        )
        values = values.copy()
        values[np.flatnonzero(bits[array.offset :].view(bool))] = np.nan
    return values


def chunks(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    """Very wide tables are read in slices, which bounds the planning time and memory of each query."""
    return (items[start : start + size] for start in range(0, len(items), size))


def source_changed() -> DataError:
    return DataError(
        "the source gave different rows on two reads", "Store its result in a table, and fit on that."
    )
