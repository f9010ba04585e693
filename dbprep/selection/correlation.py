"""The features' associations with the target, and among numbers."""

from collections.abc import Sequence
from fractions import Fraction
from functools import reduce

import numpy as np

from dbprep.arrays import centred_blocks
from dbprep.errors import LimitError
from dbprep.learners.features import known_quantity, quantity
from dbprep.methods import Floats
from dbprep.methods.association import Association, pair_sums
from dbprep.methods.passes import Block, added
from dbprep.selection.candidates import Candidates
from dbprep.sql.columns import Column, formula
from dbprep.statistics import Data
from dbprep.statistics.per_class import ClassMoments

_SUMS_PER_PAIR = 6


def standardized(data: Data, columns: Sequence[Column]) -> list[Column]:
    return [
        formula("selection.scaled", known_quantity(column), centre=centre, unit=unit)
        for column, (centre, unit) in zip(columns, _scales(data, columns), strict=True)
    ]


def _scales(data: Data, columns: Sequence[Column]) -> list[tuple[float, float]]:
    """With which sums of products keep their digits.

    The rows that a pair shares may lie far from a mean that a huge value elsewhere has dragged away.
    """
    found = data.moments(lines := list(map(quantity, columns)))
    centres = [each.mean if each.size else 0.0 for each in found]
    if any(each.size < data.rows for each in found):
        centres = [each[0].value if each else 0.0 for each in data.quantiles(lines, [Fraction(1, 2)])]
    return [
        (centre, each.deviation or 1.0 if each.size else 1.0)
        for centre, each in zip(centres, found, strict=True)
    ]


def of_numbers(data: Data, columns: Sequence[Column], first: int) -> Association:
    """Of each with each from the `first` on."""
    centres, units = np.transpose(_scales(data, columns))

    def sums(block: Block) -> Sequence[Floats]:
        parts = centred_blocks([*block.x, block.y], centres)
        return reduce(
            added, (pair_sums(np.divide(x[:-1], units[:, None], out=x[:-1]), first) for _, x in parts)
        )

    return Association.of_sums(data.examples(list(map(quantity, columns))).fold(sums, added))


def among_numbers(data: Data, columns: Sequence[Column]) -> Association:
    """Each part is a square matrix."""
    if _SUMS_PER_PAIR * len(columns) ** 2 > data.settings.max_loadings:
        remedy = "Keep fewer with SelectBest first, or raise the pipeline's max_loadings."
        raise LimitError(f"{len(columns):,} columns are too many to correlate with each other", remedy)
    return of_numbers(data, columns, 0)


def with_target(candidates: Candidates) -> Association:
    """Each part has an entry per feature."""
    task, data = candidates.task, candidates.task.data
    numbers, categorical = candidates.numbers, candidates.categorical
    if task.classes:
        _, moments = data.class_moments(list(map(quantity, numbers)), task.labels)
        found = [
            *(Association.of_counts(table.known()) for table in candidates.tables(categorical)),
            *map(_by_class, moments),
        ]
    else:
        found = [data.explained(column, standardized(data, [task.label])) for column in categorical]
        if numbers:
            found.append(of_numbers(data, [*numbers, task.label], len(numbers)))
    places = {column: at for at, column in enumerate([*categorical, *numbers])}
    order = [places[column] for column in candidates.columns]
    parts = zip(*((each.trace, each.rows, *each.freedoms) for each in found), strict=True)
    trace, rows, p, q = (np.concatenate(part, axis=None)[order] for part in parts)
    return Association(trace, rows, (p, q))


def discounted(found: Association, rows: Floats | float, other_rows: Floats | float) -> Floats:
    """A few rows correlate by chance, so a missing value counts as one that says nothing."""
    return np.asarray(found.strength * found.rows / np.sqrt(np.maximum(rows * other_rows, 1)))


def _by_class(found: ClassMoments) -> Association:
    sizes, rows = found.sizes, found.sizes.sum()
    between = sizes @ (found.offsets - sizes @ found.offsets / max(rows, 1)) ** 2
    figures = [np.count_nonzero(sizes), rows, 0, found.squares.sum() + between, between]
    return Association.of_groups(*np.array(figures, float)[:, None])
