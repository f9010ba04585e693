"""Cutting sorted rows where so many lie before the cut. Rows at the same point stay together."""

from collections.abc import Sequence
from typing import NamedTuple

from dbprep.sql.columns import Column
from dbprep.statistics.scan import Scan
from dbprep.types import BIGINT, INTEGER, Value


class Line(NamedTuple):
    """A stratum's distinct points, and what lies before each cut."""

    length: int
    ends: list[Value | None]  # the last point
    points: list[int]
    rows: list[int]


def lines(
    scan: Scan, stratum: Column, position: Column, wanted: Sequence[Sequence[int]], by_points: bool
) -> list[Line]:
    """Strata count from 1. Each cut has before it about the rows, or the points, that are wanted."""
    cuts = len(wanted[0])
    limits = [(INTEGER, range(1, len(wanted) + 1)), *((BIGINT, each) for each in zip(*wanted, strict=True))]
    found = [Line(0, [None] * cuts, [0] * cuts, [0] * cuts)] * len(wanted)
    for number, length, *figures in scan.fetch(
        "statistics/lines.cuts", [stratum, position], type=position.type, limits=limits, by_points=by_points
    ):
        found[number - 1] = Line(
            length, list(map(position.type.parse, figures[::3])), figures[1::3], figures[2::3]
        )
    return found
