"""The groups that `by` columns make."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from dbprep.errors import LimitError
from dbprep.sql import views
from dbprep.sql.columns import Column
from dbprep.sql.lookups import Key
from dbprep.statistics.scan import Scan, source_changed
from dbprep.types import SqlType


@dataclass(frozen=True)
class Groups:
    """The combinations of values in some columns, sorted. NULL makes a group like any other value."""

    by: Sequence[Column]
    columns: Sequence[Column]  # `by`, read as categories
    keys: list[Key]
    _positions: dict[tuple[str | None, ...], int]

    @property
    def types(self) -> list[SqlType]:
        return [column.type for column in self.columns]

    def position(self, row: tuple[Any, ...]) -> int:
        """The group of a result row that starts with the group's values as text."""
        try:
            return self._positions[row[: len(self.by)]]
        except KeyError:
            raise source_changed() from None


def find_groups(scan: Scan, by: Sequence[Column], limit: int) -> Groups:
    columns = [views.category(column) for column in by]
    types = [column.type for column in columns]
    rows = scan.fetch("statistics/groups.distinct", columns, types=types, limit=limit + 1)
    if len(rows) > limit:
        raise LimitError(
            f"grouping by {', '.join(repr(column.name) for column in by)} makes more than {limit:,} groups",
            "Group by something coarser, or raise the pipeline's max_values.",
        )
    keys = [tuple(map(SqlType.parse, types, row)) for row in rows]
    return Groups(by, columns, keys, {row: position for position, row in enumerate(rows)})
