"""Keeping the subset of features that a search finds best."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise

from dbprep.errors import LimitError
from dbprep.parameters import Count, Positive
from dbprep.progress import Progress
from dbprep.selection.candidates import Candidates
from dbprep.selection.dealing import training_parts
from dbprep.selection.evaluators.base import Evaluator, as_evaluator
from dbprep.selection.evaluators.filters import CFS
from dbprep.selection.screening import screened
from dbprep.selection.searches.base import Search, as_search
from dbprep.selection.searches.stepwise import BestFirst
from dbprep.selection.steps.base import Choosing
from dbprep.selection.subsets import Subset, members, subset_of
from dbprep.selection.trials import Spent, Trials
from dbprep.statistics import Data
from dbprep.step import Inputs, Row
from dbprep.steps.cross_fitting import FoldCount


@dataclass(frozen=True)
class Move:
    added: list[str]
    removed: list[str]
    merit: float


@dataclass(frozen=True)
class Choice:
    selected: list[str]
    scores: dict[str, float | None]  # of each candidate alone, if it was judged so
    path: list[Move] = field(default_factory=list)
    notes: dict[str, str] = field(default_factory=dict)  # on what was kept or left out apart from the search
    ranking: list[str] = field(default_factory=list)
    subsets: int = 0  # how many were judged
    is_finished: bool = True
    fold_shares: dict[str, float] | None = None


class SelectSubset(Choosing[Choice]):
    """Keep the subset of the features that a search finds best.

    Args:
        evaluator: What judges a subset: one of `dp.selection`'s. By default `CFS()`.
        search: What chooses the subsets to judge. By default `BestFirst()`.
        max_subsets: Stop with the best so far after judging so many.
        max_seconds: Or after so long. The result then depends on the machine.
        folds: Search again without each of so many folds, and report how often each feature is chosen.
        seed: Varies those folds.
    """

    evaluator: Evaluator = field(default=CFS(), metadata={"read": as_evaluator})
    search: Search = field(default=BestFirst(), metadata={"read": as_search})
    max_subsets: Count | None = field(default=None, kw_only=True)
    max_seconds: Positive | None = field(default=None, kw_only=True)
    folds: FoldCount | None = field(default=None, kw_only=True)
    seed: int = field(default=0, kw_only=True)

    summary = "keeps the best subset of features"

    def validate(self) -> None:
        self.search.check(self.evaluator)
        self.refuse_unless(bool(self.folds), "folds", "seed")

    def fit(self, data: Data, inputs: Inputs) -> Choice:
        # Folds see through a fit that is due to chance.
        candidates, left_out = screened(Candidates.of(data, inputs), by_target=not self.evaluator.has_folds)
        self._refuse_endless(candidates)
        choice = self._searched(candidates, inputs.step)
        choice = replace(choice, notes=choice.notes | left_out)
        if not (self.folds and candidates.columns):
            return choice
        with training_parts(candidates, self.folds, self.seed) as parts:
            again = [self._searched(part, f"{inputs.step}, fold {at}") for at, part in enumerate(parts)]
        counts = Counter(name for each in again for name in each.selected)
        return replace(choice, fold_shares={name: counts[name] / len(again) for name in choice.scores})

    def kept(self, state: Choice) -> set[str]:
        return set(state.selected)

    def learned(self, state: Choice, inputs: Inputs) -> Iterator[Row]:
        moved = {name: at for at, move in enumerate(state.path) for name in (*move.added, *move.removed)}
        ranks, kept = {name: at for at, name in enumerate(state.ranking, start=1)}, self.kept(state)
        for name in (column.name for column in inputs.columns):
            at = moved.get(name)
            yield (
                {"column": name, "selected": name in kept, "score": state.scores.get(name)}
                | ({"rank": ranks.get(name)} if ranks else {})
                | ({"fold_share": state.fold_shares.get(name)} if state.fold_shares else {})
                | {"move": at, "move_merit": None if at is None else state.path[at].merit}
                | {
                    "merit": state.path[-1].merit if state.path else None,
                    "subsets": state.subsets,
                    "finished": state.is_finished,
                }
                | {"note": state.notes.get(name)}
            )

    def described(self, state: Choice, inputs: Inputs) -> Iterator[str]:
        ending = "" if state.is_finished else ", until the budget ran out"
        yield f"{inputs.step}: {state.subsets:,} subsets judged{ending}"
        for at, move in enumerate(state.path):
            changes = [*(f"+{name}" for name in move.added), *(f"-{name}" for name in move.removed)]
            yield f"{at:4}  {move.merit:<10.6g} {' '.join(changes) or 'no features'}"
        yield from (f"{name}: {note}" for name, note in state.notes.items())

    def _refuse_endless(self, candidates: Candidates) -> None:
        features, most = len(candidates.columns), self.evaluator.most_subsets(candidates.task.data.rows)
        if (self.search.subsets(features) or 0) > most and not (self.max_subsets or self.max_seconds):
            raise LimitError(
                f"{features:,} features have too many subsets: {self.evaluator!r} judges up to {most:,}",
                "Use another search, or bound this one with max_size, max_subsets or max_seconds.",
            )

    def _searched(self, candidates: Candidates, what: str) -> Choice:
        if not (names := [column.name for column in candidates.columns]):
            return Choice([], {})
        totals = [
            each for each in (self.search.subsets(len(names)), self.max_subsets) if each and each < 10**12
        ]
        with (
            self.evaluator.judging(candidates) as judge,
            closing(Progress(what, "subsets", min(totals, default=None))) as progress,
        ):
            trials = Trials(
                candidates, judge, progress, self.search.min_gain, self.max_subsets, self.max_seconds
            )
            try:
                ranking, is_finished = self.search.run(trials), True
            except Spent:
                ranking, is_finished = None, False
                self.search.conclude(trials)
            count = trials.count  # before the single features below, which only the report needs
            room = (self.search.most_features or len(names)) - trials.path[-1].bit_count()
            additions = list(islice(judge.additions(trials.path[-1]), max(room, 0)))
            with suppress(Spent):
                trials.merits([1 << at for at in range(len(names)) if judge.is_quick])

        def named(subset: Subset) -> list[str]:
            return [names[at] for at in members(subset)]

        def merit(subset: Subset) -> float:
            return trials.known[subset] * judge.unit + 0.0

        return Choice(
            named(trials.path[-1] | subset_of(additions)),
            {name: merit(1 << at) if 1 << at in trials.known else None for at, name in enumerate(names)},
            [
                Move(named(new & ~old), named(old & ~new), merit(new))
                for old, new in pairwise([0, *trials.path])
            ],
            {names[at]: "locally predictive" for at in additions},
            [names[at] for at in ranking or ()],
            count,
            is_finished,
        )
