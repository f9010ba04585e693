"""Metrics of the order in which scores put each query's results."""

from collections.abc import Sequence
from math import isfinite
from typing import Any, Literal

from dbprep.errors import DataError
from dbprep.metrics.predictions import check_counts, known_rows, names
from dbprep.opening import as_category, as_number, open_columns
from dbprep.parameters import Count, Names, as_tuple, checked

Gain = Literal["exponential", "linear"]


def ndcg(
    source: Any,
    relevance: str,
    score: str,
    *,
    by: str | Sequence[str] | None = None,
    k: int | None = None,
    gain: Gain = "exponential",
    con: Any = None,
) -> float:
    """Normalised discounted cumulative gain: the mean over queries, of which one with no gain counts as 0.

    Args:
        score: Higher comes first. Tied rows share the mean of their gains.
        by: The columns that tell a row's query. Without any, all rows are one.
        k: Count only so many results of each query.
        gain: "exponential" is 2^relevance - 1, and "linear" the relevance itself.
    """
    queries = as_tuple(checked("by", by, Names | None))
    options = {"k": checked("k", k, Count | None), "gain": checked("gain", gain, Gain)}
    engine, columns = open_columns(source, con, [*names(relevance=relevance, score=score), *queries], queries)
    truth, guess = map(as_number, columns[:2])
    keys, reader = list(map(as_category, columns[2:])), known_rows(engine, truth)
    ((rows, count, least),) = reader.fetch("metrics.relevances", [truth], [guess])
    check_counts(truth, rows, [guess], [count])
    if least < 0:
        problem = f"a relevance cannot be negative, and it holds {least!r}"
        raise DataError(problem, "Give irrelevant results 0.", column=truth.name)
    ((mean, most),) = reader.fetch("metrics.ndcg", [truth], [guess], keys, **options)
    if not (isfinite(mean) and isfinite(most)):
        remedy = 'Use smaller relevances, or gain="linear".'
        raise DataError("its gains are too large to add up", remedy, column=truth.name)
    return float(mean)
