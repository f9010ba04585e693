"""The contract of a search."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import field
from typing import Any, Literal

from dbprep.parameters import Amount, Declaration, from_plain, snake_case
from dbprep.selection.evaluators.base import Evaluator
from dbprep.selection.subsets import Subset
from dbprep.selection.trials import Trials

Direction = Literal["forward", "backward"]

_TYPES: dict[str, type["Search"]] = {}


class Search(Declaration, ABC):
    """A frozen declaration of which subsets to try."""

    min_gain: Amount = field(default=1e-5, kw_only=True)

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        _TYPES[snake_case(cls.__name__)] = cls

    @abstractmethod
    def run(self, trials: Trials) -> Sequence[int] | None:
        """Leaves its choice at the end of the trials' path. It may also give all features, the best first."""

    def check(self, evaluator: Evaluator) -> None:
        """Refuse an evaluator that it cannot work with."""

    def conclude(self, trials: Trials) -> None:
        """Once the budget is spent."""
        trials.finish_leaders()
        trials.offer(trials.known)

    @property
    def most_features(self) -> int | None:
        return None

    def subsets(self, features: int) -> int | None:
        """How many it will try, if that is known ahead."""
        return None

    def __repr__(self) -> str:
        return f"selection.{super().__repr__()}"


def as_search(given: Any) -> Search:
    example = "dp.selection.BestFirst(), or `greedy: {direction: backward}`"
    return given if isinstance(given, Search) else from_plain(given, _TYPES, "search", example)


def start(trials: Trials, direction: str) -> Subset:
    trials.offer([first := trials.everything if direction == "backward" else 0])
    return first


def neighbours(trials: Trials, subset: Subset, direction: str) -> list[Subset]:
    """With one feature more or less. Those that keep the earlier columns come first."""
    flags = [1 << place for place in range(trials.features)]
    larger = [subset | flag for flag in flags if direction != "backward" and not subset & flag]
    return larger + [subset ^ flag for flag in reversed(flags) if direction != "forward" and subset & flag]
