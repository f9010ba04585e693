"""`rank`: every feature's score."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dbprep.engines import relation_of_columns
from dbprep.errors import ParameterError
from dbprep.methods import Floats
from dbprep.methods.contingency import Missing
from dbprep.parameters import checked
from dbprep.selection.candidates import opened, settings_of
from dbprep.selection.dealing import training_parts
from dbprep.selection.scores import Score, Scores, Scoring
from dbprep.steps.cross_fitting import FoldCount


def rank(
    source: Any,
    target: str | None = None,
    score: Score | Sequence[Score] = "info_gain",
    columns: Any = None,
    *,
    missing: Missing = "distribute",
    folds: int | None = None,
    neighbours: int = 10,
    sample: int | None = None,
    seed: int = 0,
    con: Any = None,
    **settings: Any,
) -> Any:
    """A relation of each `feature` with its `score` and `rank`, best first, and whether it is `id_like`.

    Args:
        score: With a list, each has a column of its name, and the first one ranks.
        columns: A name, list or selector. By default all numbers, categories and times.
        missing: "distribute" missing values among the known ones, or count them as a "separate" value.
        folds: Rank again without each of so many folds, and add the mean and spread of ranks and scores.
        neighbours: How many rows of each class ReliefF compares a row with.
        sample: The most rows that ReliefF starts from, or that the SVM learns from.
        seed: Varies the folds and the sample.
        settings: A pipeline's, such as `key`, `carry`, `kinds` and `target_kind`.
    """
    is_listed = isinstance(score, list | tuple)
    names = list(dict.fromkeys(checked("score", each, Score) for each in (score if is_listed else [score])))
    if not names:
        raise ParameterError("score is empty", "Name at least one.")
    scoring, folds = Scoring(missing, neighbours, sample, seed), checked("folds", folds, FoldCount | None)
    scoring.refuse_idle("rank", names, draws=bool(folds))
    roles = settings_of(rank, target, settings)
    with opened(source, con, columns, roles, "rank", is_supervised=names != ["variance"]) as candidates:
        found = [scoring.of(candidates, name) for name in names]
        table: dict[str, list[Any]] = {"feature": [column.name for column in candidates.columns]}
        for name, each in zip(names, found, strict=True):
            table[name if is_listed else "score"] = _figures(each.values)
            if each.p_values is not None:
                table[f"{name}_p_value" if is_listed else "p_value"] = _figures(each.p_values)
        ids = candidates.id_like(candidates.columns)
        table |= {
            "rank": found[0].ranks.tolist(),
            "id_like": [column in ids for column in candidates.columns],
        }
        if folds and candidates.columns:
            with training_parts(candidates, folds, seed) as parts:
                table |= _stability([scoring.of(part, names[0]) for part in parts])
    order = found[0].order.tolist()
    return relation_of_columns({name: [each[at] for at in order] for name, each in table.items()})


def _stability(again: Sequence[Scores]) -> dict[str, list[float | None]]:
    ranks, scores = np.array([each.ranks for each in again]), np.array([each.values for each in again])
    table = {}
    with np.errstate(invalid="ignore"):
        for name, values in [("rank", ranks), ("score", scores)]:
            table[f"mean_{name}"] = _figures(values.mean(axis=0))
            table[f"{name}_spread"] = _figures(values.std(axis=0, ddof=min(1, len(again) - 1)))
    return table


def _figures(values: Floats) -> list[float | None]:
    return [None if np.isnan(value) else value for value in values.tolist()]
