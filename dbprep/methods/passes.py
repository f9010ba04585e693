"""Training rows as numbers, which a method may go through many times but never holds."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from dbprep.methods import Array, Floats

T = TypeVar("T")

_CACHED_VALUES = 2**17


class Block(NamedTuple):
    x: Floats  # a line per feature, of numbers or of the categories' places. NaN is missing.
    y: Floats  # each row's amount, or its class's place

    def take(self, rows: Array | slice) -> "Block":
        return Block(self.x[:, rows], self.y[rows])

    def joined(self, other: "Block") -> "Block":
        return Block(np.hstack([self.x, other.x]), np.append(self.y, other.y))


class Passes(Protocol):
    @property
    def rows(self) -> int: ...

    def fold(self, partial: Callable[[Block], T], merge: Callable[[T, T], T]) -> T: ...


@dataclass(frozen=True)
class Held:
    """Rows that are in memory."""

    block: Block

    @property
    def rows(self) -> int:
        return len(self.block.y)

    def fold(self, partial: Callable[[Block], T], merge: Callable[[T, T], T]) -> T:
        return partial(self.block)


def added(left: Sequence[Array], right: Sequence[Array]) -> Sequence[Array]:
    return list(map(np.add, left, right))


def spaced_sample(passes: Passes, size: int) -> Block:
    """Of about that size. It depends on the rows' order, so it may speed a method up but not steer it."""
    step = -(-passes.rows // size)
    rng = np.random.default_rng(0)

    def some(block: Block) -> list[Block]:
        rows = len(block.y)
        return [block if step == 1 else block.take(rng.integers(0, rows, -(-rows // step)))]

    parts = passes.fold(some, list.__add__)
    return Block(np.hstack([each.x for each in parts]), np.concatenate([each.y for each in parts]))


@dataclass(frozen=True)
class Design:
    """Features as a matrix. A missing number is its mean, and a category has an indicator per value."""

    means: Sequence[float]
    categories: Sequence[int | None]  # how many, or None for a number
    is_centred: bool = True

    @property
    def width(self) -> int:
        return sum(1 if count is None else count for count in self.categories)

    def matrix(self, x: Floats) -> Floats:
        """A line per number and indicator, and then one of ones."""
        lines, at = np.empty((self.width + 1, x.shape[1])), 0
        lines[-1] = 1
        for values, mean, count in zip(x, self.means, self.categories, strict=True):
            if count is not None:
                np.equal(np.arange(count)[:, None], values, out=lines[at : (at := at + count)])
                continue
            line, centre = lines[at], mean if self.is_centred else 0.0
            np.subtract(values, centre, out=line)
            if np.isnan(line @ line):
                line[np.isnan(line)] = mean - centre
            at += 1
        return lines

    def pieces(self, block: Block) -> Iterator[Block]:
        """As matrices that stay in the processor's cache."""
        size = max(1024, _CACHED_VALUES // (self.width + 1))
        for start in range(0, len(block.y), size):
            x, y = block.take(slice(start, start + size))
            yield Block(self.matrix(x), y)


@dataclass(frozen=True)
class Matrices:
    """Rows as the matrices of a design or, without one, rows that are such a matrix already."""

    passes: Passes
    design: Design | None = None

    def total(self, sums: Callable[[Floats, Floats], Sequence[Array]]) -> Sequence[Array]:
        def partial(block: Block) -> Sequence[Array]:
            pieces = self.design.pieces(block) if self.design else [block]
            return reduce(added, (sums(*piece) for piece in pieces))

        return self.passes.fold(partial, added)
