"""Searches that try whole subsets, wherever they lie."""

import math
import random
from collections.abc import Iterable
from itertools import accumulate, combinations, islice

from dbprep.parameters import Count, Probability
from dbprep.selection.scores import Score, Scoring
from dbprep.selection.searches.base import Search
from dbprep.selection.subsets import Subset, subset_of
from dbprep.selection.trials import Trials

_AT_ONCE = 4096
_ENTRANTS = 3  # to a tournament, whose winner is a parent


class Exhaustive(Search):
    """Try every subset, from the smallest, and choose the smallest of the best.

    Args:
        max_size: Only subsets of up to so many features.
    """

    max_size: Count | None = None

    @property
    def most_features(self) -> int | None:
        return self.max_size

    def subsets(self, features: int) -> int:
        return sum(math.comb(features, size) for size in self._sizes(features))

    def run(self, trials: Trials) -> None:
        flags = [1 << place for place in range(trials.features)]
        for size in self._sizes(trials.features):
            _offer_all(trials, map(sum, combinations(flags, size)))

    def _sizes(self, features: int) -> range:
        return range(min(features, self.max_size or features) + 1)


class Random(Search):
    """Try random subsets, of every size alike.

    Args:
        draws: How many. If there are no more subsets than that, all are tried.
        seed: Varies them.
    """

    draws: Count = 1000
    seed: int = 0

    def run(self, trials: Trials) -> None:
        if self.draws > trials.everything:
            return Exhaustive().run(trials)
        dice = random.Random(str(self.seed))
        return _offer_all(trials, (drawn(dice, trials.features, dice.random()) for _ in range(self.draws)))


class Genetic(Search):
    """Breed subsets: the better ones mix their features, and the best one survives.

    Args:
        population: How many subsets make a generation.
        generations: How many follow the first, which is random.
        crossover: The chance that a child mixes two parents, and is not a copy of one.
        mutation: The chance that a feature is added or removed. By default one is, on average.
        seed: Varies all of that.
    """

    population: Count = 40
    generations: Count = 30
    crossover: Probability = 0.6
    mutation: Probability | None = None
    seed: int = 0

    def run(self, trials: Trials) -> None:
        dice, features = random.Random(str(self.seed)), trials.features
        mutation = 1 / features if self.mutation is None else self.mutation

        def parent(ranked: list[Subset]) -> Subset:
            return ranked[int(len(ranked) * min(dice.random() for _ in range(_ENTRANTS)))]

        def child(ranked: list[Subset]) -> Subset:
            from_second = drawn(dice, features, 0.5) if dice.random() < self.crossover else 0
            return (parent(ranked) & ~from_second | parent(ranked) & from_second) ^ drawn(
                dice, features, mutation
            )

        living = [drawn(dice, features, dice.random()) for _ in range(self.population)]
        for _ in range(self.generations):
            trials.offer(living)
            ranked = trials.ranked(sorted(dict.fromkeys([trials.path[-1], *living]), key=int.bit_count))
            living = [child(ranked) for _ in range(self.population)]
        trials.offer(living)


class RankSearch(Search):
    """Rank the features by a score, and try the best one, the best two, and so on.

    Args:
        score: One of `rank`'s. By default "gain_ratio" for classes, and "correlation" for a number.
        step: How many features to add at a time.
    """

    score: Score | None = None
    step: Count = 1

    def run(self, trials: Trials) -> list[int]:
        score: Score = self.score or ("gain_ratio" if trials.candidates.task.classes else "correlation")
        order: list[int] = Scoring().of(trials.candidates, score).order.tolist()
        prefixes = list(accumulate((1 << place for place in order), initial=0))
        trials.merits(tried := [*prefixes[:: self.step], trials.everything])
        for each in tried:
            trials.offer([each])
        return order


def drawn(dice: random.Random, features: int, chance: float) -> Subset:
    """Python keeps `random()` the same for a seed in every version, unlike its other draws."""
    return subset_of(place for place in range(features) if dice.random() < chance)


def _offer_all(trials: Trials, subsets: Iterable[Subset]) -> None:
    pending = iter(subsets)
    while some := list(islice(pending, _AT_ONCE)):
        trials.offer(some)
