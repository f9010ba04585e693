"""Searches that add or remove one feature at a time."""

from itertools import pairwise
from typing import Literal

from dbprep.parameters import Count
from dbprep.selection.searches.base import Direction, Search, neighbours, start
from dbprep.selection.trials import Trials


class Greedy(Search):
    """Make the best move, until none helps.

    Args:
        direction: Add features to none, or remove them from all.
        k: Go on to exactly so many features.
        ranking: Go on through all features, which ranks them, and choose the best subset on the way.
    """

    direction: Direction = "forward"
    k: Count | None = None
    ranking: bool = False

    @property
    def most_features(self) -> int | None:
        return self.k

    def conclude(self, trials: Trials) -> None:
        if not self.k:  # otherwise it stays where it has got to
            super().conclude(trials)

    def run(self, trials: Trials) -> list[int] | None:
        walk, size = [start(trials, self.direction)], min(self.k or 0, trials.features)
        while moves := neighbours(trials, walk[-1], self.direction):
            has_arrived = bool(self.k) and trials.path[-1].bit_count() == size
            if has_arrived and not self.ranking:
                break
            walk.append(trials.ranked(moves)[0])
            if self.k and not has_arrived:
                trials.move_to(walk[-1])
            elif not (self.k or trials.offer(walk[-1:]) or self.ranking):
                break
        moved = [(before ^ after).bit_length() - 1 for before, after in pairwise(walk)]
        return moved[:: 1 if self.direction == "forward" else -1] if self.ranking else None


class BestFirst(Search):
    """Move on from the best subset not yet moved on from, which gets out of dead ends.

    Args:
        direction: "bidirectional" starts with no features, and both adds and removes.
        patience: Stop after moving on from so many subsets in a row without a gain.
    """

    direction: Literal[Direction, "bidirectional"] = "forward"
    patience: Count = 5

    def run(self, trials: Trials) -> None:
        queue, stale = [start(trials, self.direction)], 0
        while queue and stale < self.patience:
            moves = [
                each for each in neighbours(trials, queue.pop(0), self.direction) if each not in trials.known
            ]
            stale = 0 if trials.offer(moves) else stale + 1
            queue = trials.ranked(queue + moves)[: self.patience]


class Beam(Search):
    """Keep the best few subsets of each size, and move on from them all.

    Args:
        width: How many to keep.
        direction: Add features to none, or remove them from all.
        patience: Stop after so many sizes in a row without a gain.
    """

    width: Count = 5
    direction: Direction = "forward"
    patience: Count = 2

    def run(self, trials: Trials) -> None:
        beam, stale = [start(trials, self.direction)], 0
        while beam and stale < self.patience:
            moves = dict.fromkeys(move for each in beam for move in neighbours(trials, each, self.direction))
            beam = trials.ranked(moves)[: self.width]
            stale = 0 if trials.offer(beam) else stale + 1
