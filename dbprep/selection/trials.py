"""A search's record: what has been judged, the best so far, and what is left of the budget."""

import math
import time
from collections.abc import Iterable, Sequence
from statistics import fmean

from dbprep.progress import Progress
from dbprep.selection.candidates import Candidates
from dbprep.selection.evaluators.base import Judge
from dbprep.selection.subsets import Subset
from dbprep.statistics.scan import chunks

_DECIMALS = 12  # merits that agree so far are tied
_FINISHED_LATE = 5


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
        self._max_seconds, self._deadline = max_seconds or math.inf, math.inf
        self._leaders: dict[int, Subset] = {}  # the best offered of each size

    @property
    def count(self) -> int:
        return len(self._seen)

    def merits(self, subsets: Sequence[Subset]) -> list[float]:
        for some in chunks(
            [each for each in dict.fromkeys(subsets) if each not in self.known], self._judge.batch
        ):
            self._completed(affordable := self._affordable(some))
            if len(affordable) < len(some):
                raise Spent
        return [self.known[each] for each in subsets]

    def fold_merits(self, subsets: Sequence[Subset], fold: int) -> list[float]:
        found: list[float] = []
        for some in chunks(subsets, self._judge.batch):
            found += self._judged(affordable := self._affordable(some), fold)
            if len(affordable) < len(some):
                raise Spent
        return found

    def ranked(self, subsets: Iterable[Subset]) -> list[Subset]:
        """The best first, and the earlier on ties."""
        self.merits(subsets := list(subsets))
        return sorted(subsets, key=self.known.__getitem__, reverse=True)

    def offer(self, subsets: Iterable[Subset]) -> bool:
        """Moves to the smallest subset within `min_gain` of the best so far. Tells if that is a gain."""
        known, leaders = self.known, self._leaders
        self.merits(subsets := list(subsets))
        offered: dict[int, Subset] = {}
        for each in subsets:
            rival = offered.setdefault(each.bit_count(), each)
            gap = each ^ rival  # whose lowest bit is the earliest column that only one has
            if known[each] > known[rival] or (known[each] == known[rival] and each & gap & -gap):
                offered[each.bit_count()] = each
        leaders |= {
            size: each
            for size, each in offered.items()
            if size not in leaders or known[each] > known[leaders[size]]
        }
        if not leaders:
            return False
        bar = max(map(known.__getitem__, leaders.values())) - self.min_gain
        best = leaders[min(size for size, each in leaders.items() if known[each] >= bar)]
        before = self.path[-1] if self.path else best
        self.move_to(best)
        return best.bit_count() != before.bit_count() or known[best] > known[before] + self.min_gain

    def finish_leaders(self) -> None:
        """Judges on all folds the few best of those that a race has begun, whatever the budget."""
        begun = {
            each: fmean(done[each] for done in self._per_fold if each in done)
            for each in self._seen
            if each not in self.known
        }
        self._completed(sorted(sorted(begun), key=begun.__getitem__, reverse=True)[:_FINISHED_LATE])

    def move_to(self, subset: Subset) -> None:
        """Takes it for the best, whatever its merit."""
        if self.path[-1:] != [subset]:
            self.merits([subset])
            self.path.append(subset)

    def _completed(self, subsets: Sequence[Subset]) -> None:
        per_fold = [self._judged(subsets, fold) for fold in range(self.folds)]
        means = (round(sum(each) / self.folds, _DECIMALS) for each in zip(*per_fold, strict=True))
        self.known.update(zip(subsets, means, strict=True))

    def _affordable(self, subsets: Sequence[Subset]) -> Sequence[Subset]:
        if self.known:  # the first subset pays for the learning that all share
            self._deadline = min(self._deadline, (now := time.monotonic()) + self._max_seconds)
            if now > self._deadline:
                return []
        if not self._max_subsets:
            return subsets
        new = [each for each in dict.fromkeys(subsets) if each not in self._seen]
        room = self._max_subsets - self.count
        return subsets[: subsets.index(new[room])] if len(new) > room else subsets

    def _judged(self, subsets: Sequence[Subset], fold: int) -> list[float]:
        done = self._per_fold[fold]
        if new := [each for each in dict.fromkeys(subsets) if each not in done]:
            done.update(zip(new, self._judge.merits(new, fold), strict=True))
            if isinstance(self._seen, set):
                self._seen.update(new)
            best = f"best {self.known[self.path[-1]] * self._judge.unit:.4g}" if self.path else "starting"
            self._progress.show(self.count, best)
        return [done[each] for each in subsets]
