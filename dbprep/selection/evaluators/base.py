"""The contract between an evaluator and the searches."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any

from dbprep.parameters import Declaration, from_plain, snake_case
from dbprep.selection.candidates import Candidates
from dbprep.selection.subsets import Subset

_TYPES: dict[str, type["Evaluator"]] = {}


class Judge(ABC):
    """An evaluator at work on some rows."""

    batch = 1  # how many subsets to give it at a time
    is_quick = True  # enough to judge single features that no search asked for
    folds = 1
    unit = 1.0  # times which a merit is in the user's terms. It is negative for an error.

    @abstractmethod
    def merits(self, subsets: Sequence[Subset], fold: int) -> Iterable[float]:
        """Higher is better. A subset's merit is the mean over the folds."""

    def additions(self, subset: Subset) -> Iterable[int]:
        """Features to add, in this order, to what the search has found."""
        return ()


class Evaluator(Declaration, ABC):
    """A frozen declaration of how to judge subsets of features."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        _TYPES[snake_case(cls.__name__)] = cls

    @abstractmethod
    def judging(self, candidates: Candidates) -> AbstractContextManager[Judge]: ...

    @abstractmethod
    def most_subsets(self, rows: int) -> int:
        """That it judges within minutes."""

    @property
    def has_folds(self) -> bool:
        return False

    def __repr__(self) -> str:
        return f"selection.{super().__repr__()}"


def as_evaluator(given: Any) -> Evaluator:
    example = "dp.selection.CFS(), or `wrapper: {learner: naive_bayes}`"
    return given if isinstance(given, Evaluator) else from_plain(given, _TYPES, "subset evaluator", example)
