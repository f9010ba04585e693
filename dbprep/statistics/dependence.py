"""How columns go together, summed up by the engine however many different values they have."""

from collections.abc import Sequence

import numpy as np

from dbprep.methods import Floats
from dbprep.methods.association import Association
from dbprep.methods.contingency import Crosstab, Joint
from dbprep.sql import views
from dbprep.sql.columns import Column
from dbprep.sql.lookups import constant
from dbprep.statistics.scan import Scan, chunks
from dbprep.statistics.target import Labels
from dbprep.types import INTEGER

_QUERIES_AT_ONCE = 32
_ROWS_GROUPED_AT_ONCE = 2_000_000  # each grouping in a query holds its memory until the end


def pooled_table(scan: Scan, column: Column, labels: Labels) -> Crosstab:
    """Values by classes. Values with the same counts share a line, so even an id makes few."""
    read = [views.category(column), labels.column or constant("label", 0, INTEGER)]
    found = scan.fetch("statistics/dependence.pooled", read, width=labels.outcome.width)
    lines = np.array(sorted(found), float)
    if not lines[-1, 0]:  # no value is missing
        lines = np.vstack([lines, np.zeros(lines.shape[1])])
    return Crosstab(lines[:, 2:], lines[:, 1])


def joint(scan: Scan, one: Column, other: Column, known_only: bool) -> Joint:
    read = [views.category(one), views.category(other)]
    (sums,) = scan.fetch("statistics/dependence.joint", read, known_only=known_only)
    return Joint(np.array([each or 0 for each in sums], float))


def explained(scan: Scan, categories: Column, numbers: Sequence[Column]) -> Association:
    """Of some numbers, which should be about standard, by the categories."""
    sums = [
        figure
        for chunk in chunks(numbers, 100)
        for figure in scan.fetch("statistics/dependence.explained", [views.category(categories)], chunk)[0]
    ]
    return Association.of_groups(*np.array([each or 0 for each in sums], float).reshape(-1, 5).T)


def majorities(scan: Scan, columns: Sequence[Column], label: Column, subsets: Sequence[list[int]]) -> Floats:
    """Per subset of the columns, how many rows are of the commonest class among those with their values."""
    found = [
        rows
        for some in chunks(subsets, max(1, min(_QUERIES_AT_ONCE, _ROWS_GROUPED_AT_ONCE // scan.rows)))
        for _, rows in sorted(scan.fetch("statistics/dependence.majorities", columns, [label], subsets=some))
    ]
    return np.array(found, float)
