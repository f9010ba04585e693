"""Training rows as numbers, which a method may go through many times but never holds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from dbprep.methods import Array, Floats

T = TypeVar("T")


Lines = Floats | Sequence[Floats]  # apart, they need not be copied out of Arrow


class Block(NamedTuple):
    x: Lines  # one per feature, of numbers or of the categories' places. NaN is missing.
    y: Floats  # each row's amount, or its class's place

    def take(self, rows: Array | slice) -> "Block":
        x = self.x[:, rows] if isinstance(self.x, np.ndarray) else [line[rows] for line in self.x]
        return Block(x, self.y[rows])


def joined(*blocks: Block) -> Block:
    return Block(np.hstack([each.x for each in blocks]), np.concatenate([each.y for each in blocks]))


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

    return joined(*passes.fold(some, list.__add__))


@dataclass(frozen=True)
class Design:
    """Features as a matrix. A missing number is its mean, and a category has an indicator per value."""

    means: Sequence[float]
    categories: Sequence[int | None]  # how many, or None for a number
    centres: Sequence[float]  # taken from the numbers

    @property
    def width(self) -> int:
        return sum(1 if count is None else count for count in self.categories)

    @property
    def origin(self) -> Floats:
        """What is taken from each line."""
        pairs = zip(self.centres, self.categories, strict=True)
        return np.concatenate(
            [[], *([centre] if count is None else np.zeros(count) for centre, count in pairs)]
        )

    def about_medians(self, x: Lines) -> "Design":
        """A mean that one huge value has dragged away would cost the other values their digits."""
        some = (line[:: len(line) // 1000 + 1] for line in x)
        known = zip((line[~np.isnan(line)] for line in some), self.means, strict=True)
        return replace(self, centres=[float(np.median(line)) if len(line) else mean for line, mean in known])

    def matrix(self, x: Lines) -> Floats:
        """A line per number and indicator, and then one of ones."""
        lines, at = np.empty((self.width + 1, len(x[0]))), 0
        lines[-1] = 1
        for values, mean, count, centre in zip(x, self.means, self.categories, self.centres, strict=True):
            if count is not None:
                np.equal(np.arange(count)[:, None], values, out=lines[at : (at := at + count)])
                continue
            line = np.subtract(values, centre, out=lines[at])
            if np.isnan(line @ line):
                line[np.isnan(line)] = mean - centre
            at += 1
        return lines


@dataclass(frozen=True)
class Matrices:
    """Rows as the matrices of a design or, without one, rows that are such a matrix already."""

    passes: Passes
    design: Design | None = None
    change: Callable[[Floats, Floats], tuple[Floats, Floats]] = lambda x, y: (x, y)

    def fold(self, partial: Callable[[Floats, Floats], T], merge: Callable[[T, T], T]) -> T:
        matrix = self.design.matrix if self.design else np.asarray
        return self.passes.fold(lambda block: partial(*self.change(matrix(block.x), block.y)), merge)

    def total(self, sums: Callable[[Floats, Floats], Sequence[Array]]) -> Sequence[Array]:
        return self.fold(sums, added)
