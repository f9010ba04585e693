"""`entropy` and `bins`: the counts behind a score."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from dbprep.engines import relation_of
from dbprep.learners.features import written
from dbprep.methods import Floats, cuts
from dbprep.methods.contingency import Crosstab, Missing
from dbprep.parameters import checked
from dbprep.schema import Kind
from dbprep.selection.binning import Bins
from dbprep.selection.candidates import Candidates, opened, settings_of
from dbprep.sql.columns import Column
from dbprep.step import Row
from dbprep.steps.learned import per_class_columns
from dbprep.steps.values import spelt

_FOR_CLASSES = 'Bin the target in the source, or say target_kind="class".'


def entropy(
    source: Any,
    target: str,
    by: Any = None,
    *,
    missing: Missing = "distribute",
    con: Any = None,
    **settings: Any,
) -> Any:
    """A relation of class counts and entropies in bits: for each feature, or each value of those in `by`.

    `entropy` is that of the row's own counts. `conditional_entropy`, `info_gain`, `split_information` and
    `gain_ratio` are of its whole feature. The other options are those of `rank`.
    """
    missing, rows = checked("missing", missing, Missing), []
    with opened(source, con, by, settings_of(entropy, target, settings), "entropy") as candidates:
        candidates.need_classes("entropy", _FOR_CLASSES)
        columns = candidates.columns
        found = [] if by is None else candidates.bins(columns)
        for at, table in enumerate(candidates.tables(columns)):
            treated = table.treating(missing)
            whole = {"conditional_entropy": float((table.entropy - treated.info_gain).clip(0))}
            whole |= {
                name: float(getattr(treated, name))
                for name in ("info_gain", "split_information", "gain_ratio")
            }
            parts = (
                _values(columns[at], found[at])
                if found
                else [({"feature": columns[at].name}, table.class_rows)]
            )
            for about, totals in parts:
                own = {"entropy": float(Crosstab(totals[None]).entropy)}
                rows.append(about | _counts(candidates, totals) | own | whole)
    return relation_of(rows, empty="feature")


def bins(
    source: Any, columns: Any = None, target: str | None = None, *, con: Any = None, **settings: Any
) -> Any:
    """A relation of the bins and categories that scores count, with the rows and the share of each class."""
    with opened(source, con, columns, settings_of(bins, target, settings), "bins") as candidates:
        candidates.need_classes("bins", _FOR_CLASSES)
        shares, rows = per_class_columns("share", candidates.task.labels.classes or []), []
        for column, found in zip(candidates.columns, candidates.bins(candidates.columns), strict=True):
            is_number = column.kind is Kind.NUMERIC
            bounds = pairwise([-math.inf, *found.cuts, math.inf] if is_number else [])
            for about, totals in _values(column, found):
                lower, upper = (None, None) if about["value"] is None else next(bounds, (None, None))
                per_class = dict(zip(shares, (totals[:-1] / totals.sum()).tolist(), strict=True))
                rows.append(
                    about | {"lower": lower, "upper": upper} | _counts(candidates, totals) | per_class
                )
    return relation_of(rows, empty="feature")


def _values(column: Column, found: Bins) -> Iterator[tuple[Row, Floats]]:
    """Those that have rows. Missing values come last, as NULL."""
    if found.categories is not None:
        labels = [spelt(value) for value in found.categories if value is not None]
    else:
        labels = cuts.labels(
            found.cuts, [written(column, cut) for cut in found.cuts] if column.kind is Kind.TEMPORAL else None
        )
    for label, totals in zip([*labels, None], found.totals, strict=True):
        if totals.any():
            yield {"feature": column.name, "value": label}, totals


def _counts(candidates: Candidates, totals: Floats) -> Row:
    names = per_class_columns("count", candidates.task.labels.classes or [])
    return {"rows": int(totals.sum())} | dict(zip(names, totals[:-1].astype(np.int64).tolist(), strict=True))
