"""The largest eigenvalues of a matrix that is known only by its products, by block Lanczos iteration.

SciPy's solvers multiply one vector at a time, which takes twice as long and can miss repeated eigenvalues.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from dbprep.errors import DataError
from dbprep.methods import Floats

Operator = Callable[[Floats], Floats]  # multiplies rows by a symmetric matrix with no negative eigenvalue

_BLOCK = 8
_TOLERANCE = 1e-8  # of a vector's residual, beside its eigenvalue
_RANGE = 1e-4  # of the eigenvalues that are found together
_ALIKE = 1 + 1e-7
_MORE = (1, 20, 100)  # pairs beyond those wanted, to see where a tie ends
_MOST_STEPS = 5000
_SLICE = 8192  # columns of the basis that one thread takes at a time


def leading_pairs(
    times: Operator, width: int, count: int, noise: float, threads: int
) -> tuple[Floats, Floats]:
    """Falling eigenvalues, and a unit row for each: the first `count`, and those that tie with the last.

    Values under the noise, or so far below the largest that they would drown in its rounding, are left out.
    """
    block = _BLOCK
    for more in _MORE:
        while True:
            values, vectors, is_whole = _solve(times, width, count + more, noise, block, threads)
            sure = int((values > max(values[0] * _RANGE, noise)).sum())
            # A block finds no more copies of a value than it has vectors, so smaller ones may have crept in.
            first, last = values[: max(sure - block + 1, 0)], values[block - 1 : sure]
            if is_whole or not ((first <= last * _ALIKE) & (last > values[-1] * _ALIKE)).any():
                break
            block *= 4
        if is_whole or sure < count or values[count - 1] > values[-1] * _ALIKE:
            break
    return values[:sure], vectors[:sure]


def _solve(
    times: Operator, width: int, count: int, noise: float, block: int, threads: int
) -> tuple[Floats, Floats, bool]:
    most = max(3 * count, count + 20 * block)
    if width <= most + block:
        values, vectors = np.linalg.eigh(times(np.eye(width)))
        return values[::-1], vectors.T[::-1], True
    with ThreadPoolExecutor(threads) as pool:
        return *_iterate(times, _Basis(most, width, pool), count, noise, block), False


class _Basis:
    """Unit rows at right angles to each other."""

    def __init__(self, most: int, width: int, pool: ThreadPoolExecutor) -> None:
        self.rows, self.size, self._pool = np.empty((most, width)), 0, pool
        self._slices = [slice(start, start + _SLICE) for start in range(0, width, _SLICE)]
        self._random = np.random.default_rng(0)

    def noise(self, count: int) -> Floats:
        return self._random.random((count, self.rows.shape[1])) - 0.5

    def remove_from(self, rows: Floats, start: int = 0) -> Floats:
        """Take out of the rows what they share with the basis from `start` on, and return those shares."""
        own = self.rows[start : self.size]
        shares = np.sum(list(self._pool.map(lambda at: rows[:, at] @ own[:, at].T, self._slices)), axis=0)
        list(
            self._pool.map(
                lambda at: np.subtract(rows[:, at], shares @ own[:, at], rows[:, at]), self._slices
            )
        )
        return np.asarray(shares)

    def extend(self, rows: Floats) -> Floats:
        """Add as many rows, which span these too. Chance fills any gap."""
        while True:
            shares = self.remove_from(rows := _unit_rows(rows))
            if (lost := np.linalg.norm(shares)) < 0.5:
                break
            rows += 1e-14 * self.noise(len(rows))
        self.rows[self.size : self.size + len(rows)] = rows = _unit_rows(rows) if lost > 1e-7 else rows
        self.size += len(rows)
        return rows

    def reduce_to(self, mixes: Floats) -> Floats:
        def mix(at: slice) -> None:
            self.rows[: len(mixes), at] = mixes @ self.rows[: self.size, at]

        list(self._pool.map(mix, self._slices))
        self.size = len(mixes)
        return self.rows[: self.size]


def _iterate(times: Operator, basis: _Basis, count: int, noise: float, block: int) -> tuple[Floats, Floats]:
    most = len(basis.rows)
    projected, rest, coupled = np.zeros((most, most)), basis.noise(block), 0
    for _ in range(_MOST_STEPS):
        rest = times(basis.extend(rest))
        size = basis.size
        # But for rounding, the product lies in the last two blocks and one new one.
        projected[size - block : size, coupled:size] = basis.remove_from(rest, coupled)
        coupled, is_full = size - block, size + block > most
        if size < count + block or (size // block % 3 and not is_full):
            continue
        values, mixes = np.linalg.eigh(projected[:size, :size])
        values, mixes = values[::-1], np.ascontiguousarray(mixes.T[::-1])
        ends = mixes[:count, -block:]
        residuals = np.sqrt(np.einsum("ij,ij->i", ends @ (rest @ rest.T), ends).clip(0))
        is_faint = values[:count] + residuals <= max(values[0] * _RANGE, noise)
        if (is_faint | (residuals <= _TOLERANCE * values[:count])).all():
            return values[:count].copy(), basis.reduce_to(mixes[:count])
        if is_full:  # go on from the best vectors so far
            basis.remove_from(rest)
            kept = len(basis.reduce_to(mixes[: count + (most - count) // 4]))
            projected, coupled = np.diag(np.pad(values[:kept], (0, most - kept))), 0
    raise DataError("the components do not settle, as too many are nearly equal", "Ask for another number.")


def _unit_rows(rows: Floats) -> Floats:
    lengths, mixes = np.linalg.eigh(rows @ rows.T)
    if lengths[0] > 1e-3 * lengths[-1]:  # several times as fast, but it squares the condition
        return np.asarray((mixes / np.sqrt(lengths)).T @ rows)
    return np.ascontiguousarray(np.linalg.qr(rows.T)[0].T)
