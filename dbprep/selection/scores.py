"""The scores of single features, by name."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, NamedTuple, get_args

import numpy as np

from dbprep.errors import ParameterError
from dbprep.learners.features import quantity
from dbprep.learners.rules import OneR
from dbprep.methods import Floats, Ints, rounded
from dbprep.methods.contingency import Crosstab, Missing
from dbprep.parameters import Count, Declaration
from dbprep.selection import correlation, joint_scores
from dbprep.selection.candidates import Candidates
from dbprep.selection.screening import screened

OfTables = Literal["info_gain", "gain_ratio", "symmetrical_uncertainty", "chi_squared", "gini"]
OfAnyTarget = Literal["relieff", "svm", "tree", "correlation", "anova_f", "variance"]
Score = Literal[OfTables, "one_r", "information_value", OfAnyTarget]


class Scores(NamedTuple):
    values: Floats  # NaN for a feature that has none
    p_values: Floats | None = None

    @property
    def order(self) -> Ints:
        """The best first, and the earlier on ties."""
        return np.argsort(-rounded(self.values), kind="stable")

    @property
    def ranks(self) -> Ints:
        return np.argsort(self.order) + 1


class Scoring(Declaration):
    missing: Missing = "distribute"
    neighbours: Count = 10
    sample: Count | None = None
    seed: int = 0

    def refuse_idle(self, who: str, scores: Sequence[str], *, draws: bool = False) -> None:
        """An option that would have no effect is a mistake."""
        users = {"missing": get_args(OfTables), "neighbours": ["relieff"], "sample": ["relieff", "svm"]}
        users["seed"] = scores if draws else users["sample"]
        for option in self.options():
            if set(scores).isdisjoint(users[option]):
                raise ParameterError(f"{who}: {option} needs the score {' or '.join(users[option])}")

    def of(self, candidates: Candidates, score: Score) -> Scores:
        if score not in get_args(OfAnyTarget):
            remedy = f'Use one of {", ".join(get_args(OfAnyTarget))}; or say target_kind="class".'
            candidates.need_classes(score, remedy)
        if not candidates.columns:
            return Scores(np.zeros(0), np.zeros(0) if score in ("chi_squared", "anova_f") else None)
        match score:
            case "chi_squared":
                return _chi_squared(self._tables(candidates))
            case "anova_f":
                return Scores(*correlation.with_target(candidates).test())
            case "correlation":
                found = correlation.with_target(candidates)
                return Scores(correlation.discounted(found, found.rows, candidates.task.data.rows))
            case "one_r" | "information_value" | "variance":
                return Scores(np.array(_PLAIN[score](candidates), float))
            case "relieff":  # to which a category's values are the same or not, however many they are
                by_relief = partial(
                    joint_scores.relieff, k=self.neighbours, sample=self.sample, seed=self.seed
                )
                return _joint(candidates, by_relief, by_target=False)
            case "svm":
                return _joint(candidates, partial(joint_scores.svm, sample=self.sample, seed=self.seed))
            case "tree":
                return _joint(candidates, joint_scores.tree)
        return Scores(np.array([getattr(table, score) for table in self._tables(candidates)]))

    def _tables(self, candidates: Candidates) -> list[Crosstab]:
        return [table.treating(self.missing) for table in candidates.tables(candidates.columns)]


def _joint(
    candidates: Candidates, score: Callable[[Candidates], Floats], *, by_target: bool = True
) -> Scores:
    """Features that would spoil the others' scores get none."""
    some, _ = screened(candidates, by_target=by_target)
    found = dict(zip(some.columns, score(some) if some.columns else (), strict=True))
    return Scores(np.array([found.get(column, np.nan) for column in candidates.columns]))


def _chi_squared(tables: Sequence[Crosstab]) -> Scores:
    from scipy.special import chdtrc

    values = np.array([table.chi_squared for table in tables])
    return Scores(values, chdtrc([max(1, np.prod(table.freedoms)) for table in tables], values))


def _one_r(candidates: Candidates) -> list[float]:
    task, numbers, categorical = candidates.task, candidates.numbers, candidates.categorical
    shares = [rule.right / task.data.rows for rule in OneR().rules(task.of_columns(numbers))]
    shares += [float(table.majority) for table in candidates.tables(categorical)]
    found = dict(zip([*numbers, *categorical], shares, strict=True))
    return [100 * found[column] for column in candidates.columns]


def _information_value(candidates: Candidates) -> list[float]:
    task = candidates.task
    is_named = task.data.settings.positive is not None
    labels = [task.labels.outcome.positive] if is_named else range(task.classes)
    return [
        sum(map(table.information_value, labels)) / len(labels)
        for table in candidates.tables(candidates.columns)
    ]


def _variance(candidates: Candidates) -> list[float]:
    numbers, categorical = candidates.numbers, candidates.categorical
    moments = candidates.task.data.moments(list(map(quantity, numbers)))
    variances = [each.deviation * each.deviation if each.size else 0.0 for each in moments]
    variances += [table.variety / 2 for table in candidates.tables(categorical)]
    found = dict(zip([*numbers, *categorical], variances, strict=True))
    return [found[column] for column in candidates.columns]


_PLAIN = {"one_r": _one_r, "information_value": _information_value, "variance": _variance}
