"""The features' associations with the target, and among numbers."""

from collections.abc import Sequence

import numpy as np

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
    """So that sums of products keep their digits."""
    return [
        formula(
            "selection.scaled",
            known_quantity(column),
            centre=found.mean if found.size else 0.0,
            unit=(found.size and found.deviation) or 1.0,
        )
        for column, found in zip(columns, data.moments(list(map(quantity, columns))), strict=True)
    ]


def among_numbers(data: Data, columns: Sequence[Column]) -> Association:
    """Each part is a square matrix."""
    if _SUMS_PER_PAIR * len(columns) ** 2 > data.settings.max_loadings:
        remedy = "Keep fewer with SelectBest first, or raise the pipeline's max_loadings."
        raise LimitError(f"{len(columns):,} columns are too many to correlate with each other", remedy)

    def sums(block: Block) -> Sequence[Floats]:
        return pair_sums(lines := np.array([*block.x, block.y]), lines)

    return Association.of_sums(data.examples(standardized(data, columns), len(columns)).fold(sums, added))


def with_target(candidates: Candidates) -> Association:
    """Each part has an entry per feature."""
    task, data = candidates.task, candidates.task.data
    numbers, categorical = candidates.numbers, candidates.categorical
    if task.classes:
        _, moments = data.class_moments(list(map(quantity, numbers)), task.labels)
        found = [*map(_by_class, moments), *map(Association.of_table, candidates.tables(categorical))]
    else:
        *lines, target = standardized(data, [*numbers, task.label])
        sums = data.examples([*lines, target], len(lines) + 1).fold(
            lambda block: pair_sums(np.reshape(block.x, (-1, len(block.y))), block.y[None]), added
        )
        found = [Association.of_sums(sums), *(data.explained(column, [target]) for column in categorical)]
    places = {column: at for at, column in enumerate([*numbers, *categorical])}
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
