"""Several pipelines on the same folds."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dbprep.engines import open_source, relation_of
from dbprep.errors import DbprepError, ParameterError, suggest
from dbprep.evaluation import scores
from dbprep.evaluation.folding import Folding, parts
from dbprep.evaluation.scores import Metric
from dbprep.evaluation.validation import Names, Result, checked_pipeline, results
from dbprep.learners import Baseline
from dbprep.learners.estimator import as_learner
from dbprep.names import Namer
from dbprep.parameters import Name, checked, shown
from dbprep.pipeline import Pipeline
from dbprep.step import Row


def compare(
    pipelines: Mapping[str, Pipeline],
    learner: Any,
    source: Any,
    folds: int = 5,
    metric: Metric = None,
    *,
    against: str | None = None,
    stratify: bool | str | Sequence[str] = True,
    group: Names = None,
    order_by: Names = None,
    seed: int = 0,
    con: Any = None,
) -> Any:
    """A relation with a row for each pipeline, and one for the baseline that ignores the features.

    It has the `mean` and `spread` of the folds' scores, and the same of their `difference` from those of the
    pipeline `against`, by default the first, with its `p_value`. Other options are those of `cross_validate`.
    """
    if not isinstance(pipelines, Mapping) or not pipelines:
        raise ParameterError(
            f"{shown(pipelines)} does not name pipelines", 'Write {"plain": dp.Pipeline(...), ...}.'
        )
    named = {
        checked("a pipeline's name", name, Name): checked_pipeline(each) for name, each in pipelines.items()
    }
    learner, folding, first = (
        as_learner(learner),
        Folding(folds, stratify, group, order_by, seed),
        next(iter(named)),
    )
    entries = {name: (each, learner) for name, each in named.items()}
    entries[Namer(named).claim("baseline")] = _without_steps(named[first]), Baseline()
    if (against := against or first) not in entries:
        raise ParameterError(f"there is no pipeline {against!r}", suggest(against, entries))
    scores.check(metric)
    found = {}
    with parts(open_source(source, con), list(named.values()), folding) as folded:
        for name, entry in entries.items():
            try:
                found[name] = results(*entry, folded, metric)
            except DbprepError as error:
                error.problem = f"in the pipeline {name!r}, {error.problem}"
                raise
    *_, baseline = found.values()
    for name, own in found.items():
        if [each.test_rows for each in own] != [each.test_rows for each in baseline]:
            problem = f"the pipeline {name!r} changes the test rows, so its scores compare with no others"
            raise ParameterError(problem, "Leave out scoring=True, or choose the rows in the source.")
    overlap = sum(each.test_rows for each in baseline) / sum(each.train_rows for each in baseline)
    rows = [{"pipeline": name} | _summary(each, found[against], overlap) for name, each in found.items()]
    return relation_of(rows, empty="pipeline")


def _without_steps(pipeline: Pipeline) -> Pipeline:
    return Pipeline(**pipeline.settings.options())


def _summary(own: Sequence[Result], reference: Sequence[Result], overlap: float) -> Row:
    """Folds share their training rows, so the t-test has Nadeau and Bengio's correction."""
    from scipy.special import stdtr

    found = np.array([each.score for each in own])
    gaps = found - [each.score for each in reference]
    error = float(gaps.std(ddof=1)) * math.sqrt(1 / len(gaps) + overlap)
    is_same = bool(np.abs(gaps).max() <= 1e-12 * np.abs(found).max())
    t = 0.0 if is_same else abs(float(gaps.mean())) / error if error else math.inf
    return {
        "mean": float(found.mean()),
        "spread": float(found.std(ddof=1)),
        "difference": float(gaps.mean()),
        "difference_spread": float(gaps.std(ddof=1)),
        "p_value": None if own is reference else float(2 * stdtr(len(gaps) - 1, -t)),
        "train_rows": round(np.mean([each.train_rows for each in own])),
    }
