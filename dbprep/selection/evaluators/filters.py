"""Evaluators that need no learner."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from dbprep.methods.contingency import Missing
from dbprep.selection.candidates import Candidates
from dbprep.selection.evaluators.base import Evaluator, Judge
from dbprep.selection.redundancy import Redundancy
from dbprep.selection.scores import Scores
from dbprep.selection.subsets import Subset, masks, members
from dbprep.sql.columns import Column
from dbprep.statistics import Data


class CFS(Evaluator):
    """Hall's merit: features that each say much of the target, and little of one another.

    Args:
        locally_predictive: Then add each feature that says more of the target than of any chosen one.
        missing: For classes, "distribute" missing values among the known ones, or keep them "separate".
    """

    locally_predictive: bool = True
    missing: Missing = "distribute"

    @contextmanager
    def judging(self, candidates: Candidates) -> Iterator[Judge]:
        with Redundancy(candidates, "symmetrical_uncertainty", self.missing) as redundancy:
            yield _ByCorrelation(redundancy, self.locally_predictive)

    def most_subsets(self, rows: int) -> int:
        return 2**20


@dataclass
class _ByCorrelation(Judge):
    redundancy: Redundancy
    adds: bool

    batch = 512

    def merits(self, subsets: Sequence[Subset], fold: int) -> Iterable[float]:
        flags = masks(subsets, len(self.redundancy.relevance))
        used = np.flatnonzero(flags.any(axis=0))
        chosen = flags[:, used].astype(float)
        pairs = self.redundancy.between(used, used, chosen.T @ chosen > 0)
        spread = np.einsum("ij,ij->i", chosen @ pairs + 1, chosen)
        merits: list[float] = (chosen @ self.redundancy.relevance[used] / np.sqrt(spread.clip(1))).tolist()
        return merits

    def additions(self, subset: Subset) -> Iterator[int]:
        relevance, chosen = self.redundancy.relevance, np.array(members(subset), int)
        left = np.array(
            [at for at in Scores(relevance).order if self.adds and relevance[at] and at not in chosen], int
        )
        while len(left):
            overlap = self.redundancy.between(chosen, left).max(axis=0, initial=0)
            # An exact copy overlaps a perfect predictor as much as it predicts.
            left = left[(overlap <= relevance[left] + 1e-12) & (overlap < 1 - 1e-12)]
            chosen, left = left[:1], left[1:]
            yield from chosen.tolist()


class Consistency(Evaluator):
    """The share of the rows that are of the commonest class among those with the same values."""

    @contextmanager
    def judging(self, candidates: Candidates) -> Iterator[Judge]:
        candidates.need_classes("Consistency", 'Use CFS or a Wrapper; or say target_kind="class".')
        task, columns = candidates.task, candidates.columns
        codes = [bins.code(column) for bins, column in zip(candidates.bins(columns), columns, strict=True)]
        assert task.labels.column
        with task.data.only([*codes, task.labels.column]) as (data, (*codes, label)):
            yield _ByMajority(data, codes, label)

    def most_subsets(self, rows: int) -> int:
        return min(2**16, 2**33 // rows)


@dataclass
class _ByMajority(Judge):
    data: Data
    codes: Sequence[Column]
    label: Column

    batch = 32

    def merits(self, subsets: Sequence[Subset], fold: int) -> Iterable[float]:
        rows = self.data.majorities(self.codes, self.label, list(map(members, subsets)))
        return map(float, rows / self.data.rows)
