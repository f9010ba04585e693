"""Keeping the features that score best."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal

import numpy as np

from dbprep.errors import ParameterError
from dbprep.methods.contingency import Missing
from dbprep.parameters import Count, ProperShare, Share
from dbprep.selection.candidates import Candidates
from dbprep.selection.scores import Score, Scoring
from dbprep.selection.screening import screened
from dbprep.selection.steps.base import Choosing
from dbprep.statistics import Data
from dbprep.step import Inputs, Row


@dataclass(frozen=True)
class Verdict:
    score: float | Literal["inf"] | None  # a perfect predictor's F is infinite
    p_value: float | None
    reason: str | None  # for which it is left out


Verdicts = dict[str, Verdict]  # the best first


class SelectBest(Choosing[Verdicts]):
    """Keep the features with the best scores, each judged alone.

    Args:
        score: One of `rank`'s.
        k: Keep so many.
        threshold: Or keep those that score above this.
        share: Or keep this share of them, rounded up.
        above_average: C4.5's rule for "gain_ratio": only features whose gain is at least the average compete.
        significance: Only features that a test at this level finds related compete: F for "anova_f" and
            "correlation" and for a numeric target, and otherwise χ².
        missing: "distribute" missing values among the known ones, or count them as a "separate" value.
        neighbours: How many rows of each class ReliefF compares a row with.
        sample: The most rows that ReliefF starts from, or that the SVM learns from.
        seed: Varies the sample.
    """

    score: Score = "info_gain"
    k: Count | None = None
    threshold: float | None = field(default=None, kw_only=True)
    share: Share | None = field(default=None, kw_only=True)
    above_average: bool = field(default=False, kw_only=True)
    significance: ProperShare | None = field(default=None, kw_only=True)
    missing: Missing = field(default="distribute", kw_only=True)
    neighbours: Count = field(default=10, kw_only=True)
    sample: Count | None = field(default=None, kw_only=True)
    seed: int = field(default=0, kw_only=True)

    summary = "keeps the best features"

    def validate(self) -> None:
        limits = sum(each is not None for each in (self.k, self.threshold, self.share))
        if limits > 1 or not (limits or self.significance or self.above_average):
            raise ParameterError(
                "SelectBest needs exactly one of k, threshold and share", "Say how many features to keep."
            )
        self.refuse_unless(self.score == "gain_ratio", 'score="gain_ratio"', "above_average")
        self._scoring.refuse_idle("SelectBest", [self.score])

    def fit(self, data: Data, inputs: Inputs) -> Verdicts:
        is_supervised = self.score != "variance" or bool(self.significance)
        everyone = Candidates.of(data, inputs, is_supervised=is_supervised)
        candidates, left_out = screened(everyone, by_target=self.score not in ("variance", "relieff"))
        found = self._scoring.of(candidates, self.score)
        p_values, reasons = found.p_values, np.full(len(found.values), None)
        if self.threshold is not None:
            reasons[found.values <= self.threshold] = "low score"
        if self.above_average and len(gains := self._scoring.of(candidates, "info_gain").values):
            reasons[gains < gains.mean() - 1e-12] = "gain below average"
        if self.significance:
            by_f = self.score in ("anova_f", "correlation") or not candidates.task.classes
            p_values = self._scoring.of(candidates, "anova_f" if by_f else "chi_squared").p_values
            assert p_values is not None
            reasons[p_values > self.significance] = "not significant"
        room = self.k or math.ceil(Fraction(str(self.share or 1)) * len(reasons))
        reasons[[at for at in found.order if not reasons[at]][room:]] = "low score"
        verdicts = {
            candidates.columns[at].name: Verdict(
                float(found.values[at]) if found.values[at] < math.inf else "inf",
                None if p_values is None else float(p_values[at]),
                reasons[at],
            )
            for at in found.order
        }
        return verdicts | {name: Verdict(None, None, reason) for name, reason in left_out.items()}

    def kept(self, state: Verdicts) -> set[str]:
        return {name for name, each in state.items() if not each.reason}

    def learned(self, state: Verdicts, inputs: Inputs) -> Iterator[Row]:
        for place, (name, each) in enumerate(state.items(), start=1):
            test = {} if each.p_value is None else {"p_value": each.p_value}
            yield {
                "column": name,
                "selected": not each.reason,
                "score": each.score and float(each.score),
                **test,
                "rank": place,
                "reason": each.reason,
            }

    @property
    def _scoring(self) -> Scoring:
        return Scoring(self.missing, self.neighbours, self.sample, self.seed)
