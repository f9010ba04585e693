"""What steps with `by=` share."""

from collections.abc import Iterator, Sequence

from dbprep.names import Namer
from dbprep.sql.lookups import Key
from dbprep.step import Inputs, Row


def rows_per_group(
    inputs: Inputs, keys: Sequence[Key], about: Row, overall: Row, per_group: Sequence[Row]
) -> Iterator[Row]:
    """A column's rows in `learned()`: the overall one, then one for each group."""
    if not inputs.by:
        yield about | overall
        return
    namer = Namer([*about, *overall, "overall"])
    names = [namer.claim(column.name) for column in inputs.by]
    yield about | dict.fromkeys(names) | {"overall": True} | overall
    for key, learned in zip(keys, per_group, strict=True):
        yield about | dict(zip(names, key, strict=True)) | {"overall": False} | learned
