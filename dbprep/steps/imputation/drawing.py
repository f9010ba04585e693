"""A value drawn for each row that misses one."""

from collections.abc import Sequence
from itertools import accumulate

from dbprep.sql import views
from dbprep.sql.columns import Column, formula
from dbprep.sql.draws import Dice
from dbprep.sql.lookups import Key, Values, element, look_up
from dbprep.sql.search import cuts_below
from dbprep.steps.imputation.statistics import Pool
from dbprep.types import DOUBLE, INTEGER


def drawn(
    x: Column, pools: Sequence[Pool | None], by: Sequence[Column], keys: Sequence[Key], dice: Dice
) -> Column:
    """From the pool of the row's group. The first pool is the overall one, and stands in for any None.

    The pools lie end to end on one line, on which each value takes up its count. A ticket is a point on it.
    """
    values = [value for pool in pools if pool for value in pool.values]
    counts = [count for pool in pools if pool for count in pool.counts]
    if len(values) != len(counts):
        raise ValueError("a pool's values and counts do not match")
    sizes = [float(sum(pool.counts)) if pool else 0.0 for pool in pools]
    starts = [end - size if size else 0.0 for size, end in zip(sizes, accumulate(sizes), strict=True)]
    start, size = look_up(
        by,
        keys,
        [
            Values(f"{x.name}_start", DOUBLE, starts[1:], 0.0),
            Values(f"{x.name}_size", DOUBLE, [size or sizes[0] for size in sizes[1:]], sizes[0]),
        ],
    )
    ticket = formula(
        "steps/imputation.ticket", x, dice.share(), start, size, name=f"{x.name}_ticket", nan=x.may_be_nan
    )
    if len(counts) == sum(sizes):
        return element(views.cast(ticket, INTEGER), values, x.type, x.kind)
    return element(cuts_below(ticket, [end - 0.5 for end in accumulate(counts[:-1])]), values, x.type, x.kind)
