"""Between Arrow and NumPy. Arrow's own conversions are slower, and import pandas."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from dbprep.methods import Array, Floats

T = TypeVar("T")
U = TypeVar("U")


def floats(array: pa.Array) -> Floats:
    """A DOUBLE array with NaN for NULL."""
    values = _values(array, np.float64)
    if array.null_count:
        validity = np.frombuffer(array.buffers()[0], np.uint8)
        bits = np.unpackbits(~validity, count=array.offset + len(array), bitorder="little")
        values = values.copy()
        values[np.flatnonzero(bits[array.offset :].view(bool))] = np.nan
    return values


def doubles(values: Floats) -> pa.Array:
    """The reverse: NULL for NaN."""
    validity = np.packbits(values == values, bitorder="little")
    return pa.Array.from_buffers(pa.float64(), len(values), [pa.py_buffer(validity), pa.py_buffer(values)])


def csr(lists: Sequence[pa.Array], width: int) -> Any:
    """A SciPy matrix from the two lists of some entries."""
    from scipy.sparse import csr_array

    codes, values = lists
    starts = _values(codes.offsets, np.dtype(f"i{codes.offsets.type.byte_width}"))
    indices = _values(codes.flatten(), np.int32) - 1
    return csr_array((floats(values.flatten()), indices, starts - starts[0]), shape=(len(codes), width))


def one_blas_thread() -> AbstractContextManager[Any]:
    """More would only fight the engine's threads for the cores."""
    limit: AbstractContextManager[Any] = _thread_pools().limit(limits=1, user_api="blas")
    return limit


def overlapped(function: Callable[[T], U], items: Iterable[T], threads: int) -> Iterator[U]:
    """Like `map`, but other threads work on a few items while the next ones are fetched."""
    if not threads:
        yield from map(function, items)
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    pending: deque[Future[U]] = deque()

    def work(item: T) -> U:
        with np.errstate(all="ignore"):  # whoever gets the result looks for what is not finite
            return function(item)

    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        yield from (each.result() for each in pending)


def _values(array: pa.Array, type: Any) -> Array:
    size = np.dtype(type).itemsize
    return np.frombuffer(array.buffers()[1] or b"", type, len(array), size * array.offset)


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
