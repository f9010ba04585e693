"""Moore and Lee's races: judge fold by fold, and stop judging what is sure to lose."""

import random
from collections.abc import Sequence
from typing import Literal

import numpy as np

from dbprep.errors import ParameterError
from dbprep.methods import Floats
from dbprep.parameters import ProperShare
from dbprep.selection.evaluators.base import Evaluator
from dbprep.selection.searches.base import Direction, Search, neighbours, start
from dbprep.selection.searches.scattered import drawn
from dbprep.selection.subsets import Subset, members, subset_of
from dbprep.selection.trials import Trials

_FEWEST_HEATS, _MOST_HEATS = 5, 30


class Race(Search):
    """A greedy search in which a paired t-test drops the candidates that trail the leader.

    Args:
        direction: With "schemata", each feature races its own absence, amid random subsets of the others.
        significance: The level of the tests. A lower one drops fewer candidates.
        seed: Varies the schemata.
    """

    direction: Literal[Direction, "schemata"] = "forward"
    significance: ProperShare = 0.05
    seed: int = 0

    def validate(self) -> None:
        self.refuse_unless(self.direction == "schemata", 'direction="schemata"', "seed")

    def check(self, evaluator: Evaluator) -> None:
        if not evaluator.has_folds:
            problem = f"a Race compares subsets fold by fold, and {evaluator!r} has no folds"
            raise ParameterError(problem, "Use a Wrapper with folds, or another search.")

    def run(self, trials: Trials) -> None:
        if self.direction == "schemata":
            return self._by_schemata(trials)
        current = start(trials, self.direction)
        while (moves := neighbours(trials, current, self.direction)) and trials.offer(
            self._finalists(trials, moves)
        ):
            current = trials.path[-1]
        return None

    def _finalists(self, trials: Trials, runners: Sequence[Subset]) -> Sequence[Subset]:
        for laps in range(2, trials.folds):
            merits = np.array([trials.fold_merits(runners, fold) for fold in range(laps)])
            trails = _chances(merits[:, [merits.sum(axis=0).argmax()]] - merits) < self.significance
            runners = [each for each, is_out in zip(runners, trails, strict=True) if not is_out]
        return runners

    def _by_schemata(self, trials: Trials) -> None:
        dice, chosen, undecided = random.Random(str(self.seed)), start(trials, "forward"), trials.everything
        while undecided:
            places = np.array(members(undecided))
            gains = self._heats(trials, dice, chosen, undecided)
            wins = _chances(gains)
            if wins.min() < self.significance / len(places):
                # One at a time, since each of two copies helps only while the other may be absent.
                decided = places[
                    [np.where(wins < self.significance / len(places), gains.mean(axis=0), -np.inf).argmax()]
                ]
                trials.move_to(chosen := chosen | 1 << int(decided[0]))
            else:
                decided = places[np.argsort(-gains.mean(axis=0), kind="stable")[len(places) // 2 :]]
            undecided &= ~subset_of(decided)

    def _heats(self, trials: Trials, dice: random.Random, chosen: Subset, undecided: Subset) -> Floats:
        """Each undecided feature's gains beyond `min_gain` in different heats, until one surely helps."""
        flags = [1 << place for place in members(undecided)]
        gains: dict[tuple[Subset, int], Floats] = {}
        for heat in range(_MOST_HEATS):
            # A lone feature has only the folds to vary its heats.
            rivals = drawn(dice, trials.features, 0.5) & undecided if flags[1:] else 0
            others, fold = chosen | rivals, heat % trials.folds
            present = trials.fold_merits([others | flag for flag in flags], fold)
            absent = trials.fold_merits([others & ~flag for flag in flags], fold)
            gains[others, fold] = np.subtract(present, absent) - trials.min_gain
            if len(gains) >= _FEWEST_HEATS and _chances(
                np.array([*gains.values()])
            ).min() < self.significance / len(flags):
                break
        return np.array([*gains.values()])


def _chances(gaps: Floats) -> Floats:
    """For each column, the p-value of a t-test that its mean is above 0."""
    from scipy.special import stdtr

    if len(gaps) < 2:
        return np.ones(gaps.shape[1])
    error = np.maximum(gaps.std(axis=0, ddof=1) / len(gaps) ** 0.5, 1e-12)
    chances: Floats = stdtr(len(gaps) - 1, -gaps.mean(axis=0) / error)
    return chances
