"""Dropping columns that no model can learn from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from dbprep.parameters import Share
from dbprep.schema import Kind
from dbprep.sql.columns import Column
from dbprep.statistics import Data
from dbprep.step import Inputs, Row, SelectingStep
from dbprep.table import Output
from dbprep.types import Family

_FEWEST_FOR_AN_ID = 20  # fewer values may all differ by chance


@dataclass(frozen=True)
class Verdict:
    reason: Literal["missing", "constant", "id-like"] | None
    missing_share: float
    distinct_share: float | None  # only of the columns that could be ids


Verdicts = dict[str, Verdict]


class DropUseless(SelectingStep[Verdicts]):
    """Leave out the features that are constant, nearly all missing, or id-like.

    Args:
        constant: Drop a column whose values, missing ones aside, are all the same.
        missing: Drop one in which at least this share is missing. None turns that off.
        distinct: Drop categories, or integers that count up, of which at least this share differ. Likewise.
    """

    constant: bool = True
    missing: Share | None = 0.95
    distinct: Share | None = 0.99

    summary = "leaves useless columns out"
    learns_its_outputs = True

    def fit(self, data: Data, inputs: Inputs) -> Verdicts:
        presence = dict(zip(inputs.columns, data.presence(inputs.columns), strict=True))
        counts = {column: count for column, (count, _) in presence.items() if count >= _FEWEST_FOR_AN_ID}
        shares = distinct_shares(data, counts) if self.distinct else {}
        verdicts = {}
        for column, (count, varies) in presence.items():
            missing, distinct = (data.rows - count) / data.rows, shares.get(column)
            reason: Literal["missing", "constant", "id-like"] | None = None
            if self.missing and missing >= self.missing:
                reason = "missing"
            elif self.constant and not varies:
                reason = "constant"
            elif self.distinct and distinct and distinct >= self.distinct:
                reason = "id-like"
            verdicts[column.name] = Verdict(reason, missing, distinct)
        return verdicts

    def replaced(self, state: Verdicts, inputs: Inputs) -> Sequence[Column]:
        return [column for column in inputs.columns if state[column.name].reason]

    def outputs(self, state: Verdicts, inputs: Inputs) -> Iterator[Output]:
        return iter(())

    def learned(self, state: Verdicts, inputs: Inputs) -> Iterator[Row]:
        return ({"column": name, "dropped": bool(each.reason)} | vars(each) for name, each in state.items())


def distinct_shares(data: Data, counts: Mapping[Column, int]) -> dict[Column, float]:
    """From their numbers of values, the share that differ, of the columns that could be ids.

    Amounts may all differ too, but they do not fill half of their range as a counter does.
    """
    integers = [c for c in counts if c.kind is Kind.NUMERIC and c.type.family is Family.INTEGER]
    spans = {c: each.high - each.low for c, each in zip(integers, data.bounds(integers), strict=True) if each}
    suspects = [c for c in counts if c.kind is Kind.CATEGORICAL or (c in spans and spans[c] < 2 * counts[c])]
    return {c: distinct / counts[c] for c, distinct in zip(suspects, data.distinct(suspects), strict=True)}
