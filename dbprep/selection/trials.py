"""A search's record: what has been judged, the best so far, and what is left of the budget."""

import time
from collections.abc import Iterable, Sequence
from itertools import groupby

from dbprep.progress import Progress
from dbprep.selection.candidates import Candidates
from dbprep.selection.evaluators.base import Judge
from dbprep.selection.subsets import Subset
from dbprep.statistics.scan import chunks

_DECIMALS = 12  # merits that agree so far are tied


class Spent(Exception):
    """The budget is."""


class Trials:
    """No subset is judged twice. A gain of up to `min_gain` is not worth a feature."""

    def __init__(
        self,
        candidates: Candidates,
        judge: Judge,
        progress: Progress,
        min_gain: float,
        max_subsets: int | None,
        max_seconds: float | None,
    ) -> None:
        self.candidates, self.features, self.folds = candidates, len(candidates.columns), judge.folds
        self.everything: Subset = 2**self.features - 1
        self.min_gain = min_gain
        self.known: dict[Subset, float] = {}
        self.path: list[Subset] = []  # each was the best in its time
        self._judge, self._progress = judge, progress
        self._per_fold: list[dict[Subset, float]] = (
            [{} for _ in range(judge.folds)] if judge.folds > 1 else [self.known]
        )
        self._seen = set[Subset]() if judge.folds > 1 else self.known.keys()
        self._max_subsets = max_subsets
        self._deadline = time.monotonic() + max_seconds if max_seconds else None
        self._peak = float("-inf")

    @property
    def count(self) -> int:
        return len(self._seen)

    def merits(self, subsets: Sequence[Subset]) -> list[float]:
        for some in chunks(
            [each for each in dict.fromkeys(subsets) if each not in self.known], self._judge.batch
        ):
            affordable = self._affordable(some)
            per_fold = [self._judged(affordable, fold) for fold in range(self.folds)]
            means = (round(sum(each) / self.folds, _DECIMALS) for each in zip(*per_fold, strict=True))
            self.known.update(zip(affordable, means, strict=True))
            if len(affordable) < len(some):
                raise Spent
        return [self.known[each] for each in subsets]

    def fold_merits(self, subsets: Sequence[Subset], fold: int) -> list[float]:
        found: list[float] = []
        for some in chunks(subsets, self._judge.batch):
            if len(self._affordable(some)) < len(some):
                self.merits(subsets)  # finishes those that the budget allows, and raises
            found += self._judged(some, fold)
        return found

    def ranked(self, subsets: Iterable[Subset]) -> list[Subset]:
        """The best first, and the earlier on ties."""
        self.merits(subsets := list(subsets))
        return sorted(subsets, key=self.known.__getitem__, reverse=True)

    def offer(self, subsets: Iterable[Subset]) -> bool:
        """Keeps any that beats the best so far. Tells whether one did by more than `min_gain`, or by size."""
        best, has_gained = self.path[-1] if self.path else None, False
        for size, (first, *_) in groupby(sorted(self.ranked(subsets), key=int.bit_count), int.bit_count):
            merit = self.known[first]
            is_leaner = best is not None and size < best.bit_count() and merit >= self._peak - self.min_gain
            if best is None or merit > self._peak + self.min_gain or is_leaner:
                best, has_gained = first, True
            elif size == best.bit_count() and merit > self.known[best]:
                best = first
            self._peak = max(self._peak, self.known[best])
        if best is not None:
            self.move_to(best)
        return has_gained

    def move_to(self, subset: Subset) -> None:
        """Takes it for the best, whatever its merit."""
        if self.path[-1:] != [subset]:
            self.merits([subset])
            self.path.append(subset)

    def _affordable(self, subsets: Sequence[Subset]) -> Sequence[Subset]:
        if self._deadline and self.known and time.monotonic() > self._deadline:
            return []
        new = [at for at, each in enumerate(subsets) if each not in self._seen] if self._max_subsets else []
        room = (self._max_subsets or 0) - self.count
        return subsets[: new[room]] if len(new) > room >= 0 else subsets

    def _judged(self, subsets: Sequence[Subset], fold: int) -> list[float]:
        done = self._per_fold[fold]
        if new := [each for each in dict.fromkeys(subsets) if each not in done]:
            done.update(zip(new, self._judge.merits(new, fold), strict=True))
            if isinstance(self._seen, set):
                self._seen.update(new)
            best = f"best {self.known[self.path[-1]] * self._judge.unit:.4g}" if self.path else "starting"
            self._progress.show(self.count, best)
        return [done[each] for each in subsets]
