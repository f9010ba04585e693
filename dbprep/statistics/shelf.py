"""Arrays that are read many times: in memory while they are few, and then in a temporary file."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import cached_property, partial
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np

from dbprep.methods import Array
from dbprep.statistics.scan import VALUES_HELD


class Shelf(ExitStack):
    """The file lasts until its block ends."""

    def __init__(self, sharers: int = 1) -> None:
        super().__init__()
        self._room = 8 * VALUES_HELD // sharers
        self._items: list[Any] = []

    def append(self, array: Array) -> None:
        self._room -= array.nbytes
        if self._room >= 0 or not array.size:
            self._items.append(array)
            return
        start = self._file.seek(0, 2)
        array.tofile(self._file)
        self._items.append(partial(np.memmap, self._file, array.dtype, "r", start, array.shape))

    def __iter__(self) -> Iterator[Array]:
        """Each is mapped only while it is in use, and only the parts that are read take memory."""
        return (np.asarray(item()) if callable(item) else item for item in self._items)

    @cached_property
    def _file(self) -> IO[bytes]:
        return self.enter_context(TemporaryFile())
