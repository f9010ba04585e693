"""Leaving out features that repeat others."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from dbprep.methods.contingency import Missing
from dbprep.parameters import Count, Share
from dbprep.schema import Kind
from dbprep.selection import correlation
from dbprep.selection.candidates import Candidates
from dbprep.selection.redundancy import Redundancy
from dbprep.selection.scores import Scores, Scoring
from dbprep.selection.screening import screened
from dbprep.selection.steps.base import Choosing
from dbprep.selectors import Columns, numeric
from dbprep.statistics import Data
from dbprep.step import Inputs, Row, columns_or

_FEWEST_SHARED_ROWS = 3  # any two lie on a line
_LEAST_REDUNDANCY = 0.001  # to divide by


@dataclass(frozen=True)
class Likeness:
    """To the nearest of the columns that were kept before it."""

    selected: bool
    nearest: str | None = None
    correlation: float | None = None


class DropCorrelated(Choosing[dict[str, Likeness]]):
    """Leave out each number that correlates closely with one that stays.

    Args:
        threshold: The least Pearson's r, without its sign, for which a column goes.
        prefer: Which stays: the "first" in the table, or the one that correlates more with the "target".
    """

    columns: Columns = columns_or(numeric())
    threshold: Share = 0.95
    prefer: Literal["first", "target"] = "first"

    summary = "leaves correlated columns out"
    accepts = (Kind.NUMERIC, Kind.TEMPORAL)

    def fit(self, data: Data, inputs: Inputs) -> dict[str, Likeness]:
        names, order = [column.name for column in inputs.columns], np.arange(len(inputs.columns))
        if self.prefer == "target":
            order = Scoring().of(Candidates.of(data, inputs), "correlation").order
        found = correlation.among_numbers(data, inputs.columns)
        # A column cannot stand in for one whose rows it mostly lacks.
        covers = found.rows >= np.maximum(found.rows.diagonal()[:, None] / 2, _FEWEST_SHARED_ROWS)
        strengths, state = np.where(covers, found.strength, 0).round(12), {names[order[0]]: Likeness(True)}
        kept = [order[0]]
        for at in order[1:]:
            r = float(strengths[at, nearest := kept[strengths[at, kept].argmax()]])
            state[names[at]] = Likeness(r < self.threshold, names[nearest], r) if r else Likeness(True)
            kept += [at] * (r < self.threshold)
        return state

    def kept(self, state: dict[str, Likeness]) -> set[str]:
        return {name for name, each in state.items() if each.selected}

    def learned(self, state: dict[str, Likeness], inputs: Inputs) -> Iterator[Row]:
        return ({"column": name} | vars(each) for name, each in state.items())


@dataclass(frozen=True)
class Pick:
    rank: int | None = None  # if it was chosen
    relevance: float | None = None
    redundancy: float | None = None
    score: float | None = None
    note: str | None = None


class SelectMRMR(Choosing[dict[str, Pick]]):
    """Keep features one by one, each with the most relevance to the target and the least redundancy.

    Args:
        k: How many.
        criterion: Their "difference", or their "quotient".
        missing: For classes, "distribute" missing values among the known ones, or keep them "separate".
    """

    k: Count = 10
    criterion: Literal["difference", "quotient"] = "difference"
    missing: Missing = field(default="distribute", kw_only=True)

    summary = "keeps relevant features that differ"

    def fit(self, data: Data, inputs: Inputs) -> dict[str, Pick]:
        (candidates, left_out), state = screened(Candidates.of(data, inputs)), {}
        if candidates.columns:
            with Redundancy(candidates, "info_gain", self.missing) as measures:
                state = {candidates.columns[at].name: pick for at, pick in self._picks(measures)}
        return state | {name: Pick(note=reason) for name, reason in left_out.items()}

    def _picks(self, measures: Redundancy) -> Iterator[tuple[int, Pick]]:
        left, chosen = np.arange(len(measures.relevance)), np.zeros(0, int)
        while len(left):
            relevance = measures.relevance[left]
            redundancy = measures.between(chosen, left).sum(axis=0) / max(len(chosen), 1)
            is_quotient = self.criterion == "quotient" and len(chosen)
            scores = relevance / redundancy.clip(_LEAST_REDUNDANCY) if is_quotient else relevance - redundancy
            # What says nothing repeats nothing either, and must not win by that.
            order = Scores(np.where(relevance > 0, scores.round(12), -np.inf)).order
            is_open = len(chosen) < self.k
            for at in (taken := order[: 1 if is_open else None]):
                rank = len(chosen) + 1 if is_open else None
                yield left[at], Pick(rank, float(relevance[at]), float(redundancy[at]), float(scores[at]))
            left, chosen = np.delete(left, taken), np.append(chosen, left[taken])

    def kept(self, state: dict[str, Pick]) -> set[str]:
        return {name for name, each in state.items() if each.rank}

    def learned(self, state: dict[str, Pick], inputs: Inputs) -> Iterator[Row]:
        return ({"column": name, "selected": bool(each.rank)} | vars(each) for name, each in state.items())
