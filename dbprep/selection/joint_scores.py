"""Scores that see each feature beside all the others."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np

from dbprep.arrays import one_blas_thread, overlapped
from dbprep.errors import LimitError, ParameterError
from dbprep.learners.features import Feature, describe, design_of, known_quantity, quantity
from dbprep.learners.neighbours import refuse_large
from dbprep.learners.tree import DecisionTree
from dbprep.learners.tree_model import Branch
from dbprep.methods import Floats, bits
from dbprep.methods.relief import Relief
from dbprep.selection.candidates import Candidates
from dbprep.sql.columns import Column, formula
from dbprep.statistics.examples import as_block

_MOST_COMPARISONS = 10**12
_SVM_ROWS, _SVM_VALUES = 20_000, 20_000_000
_ELIMINATED_SINGLY = 30  # while there are more features, a tenth go at a time


def relieff(candidates: Candidates, k: int, sample: int | None, seed: int) -> Floats:
    task, data = candidates.task, candidates.task.data
    if not sample and data.rows**2 * len(task.columns) > _MOST_COMPARISONS:
        problem = f"ReliefF would take too long to compare each of {data.rows:,} rows with all the others"
        raise LimitError(problem, "Bound the rows that it starts from, as with sample=1000.")
    numbers = [*candidates.numbers, *([] if task.classes else [task.label])]
    lines: dict[Column, tuple[Column, int | None]] = {
        column: (_within_one(column, *bounds), None)
        for column, bounds in zip(numbers, data.bounds(list(map(quantity, numbers))), strict=True)
        if bounds and bounds.low < bounds.high
    }
    for column, bins in zip(candidates.categorical, candidates.bins(candidates.categorical), strict=True):
        if values := [value for value in bins.categories or () if value is not None]:
            lines[column] = Feature(column.name, categories=values).coded(column), len(values)
    label = task.label if task.classes else lines.pop(numbers[-1], (None,))[0]
    if not (lines and label):
        return np.zeros(len(task.columns))
    columns, counts = zip(*lines.values(), strict=True)
    priors = data.class_moments([], task.labels)[0] / data.rows if task.classes else None
    probes = as_block(task.sample([*columns, label], min(sample or data.rows, data.rows), seed)[:-1])
    relief = Relief(counts, priors, k, partial(overlapped, threads=data.reader.engine.threads()))
    with one_blas_thread():
        found = dict(zip(lines, relief.weights(probes, data.examples([*columns, label])), strict=True))
    return np.array([found.get(column, 0.0) for column in task.columns])


def _within_one(column: Column, low: float, high: float) -> Column:
    half = formula(
        "selection.scaled", known_quantity(column), centre=0.0, unit=2.0
    )  # whose range cannot overflow
    return formula("selection.scaled", half, centre=low / 2, unit=high / 2 - low / 2 or 1.0)


def svm(candidates: Candidates, sample: int | None, seed: int) -> Floats:
    """How long each feature lasts, from 1 for the first to go. Constants get 0."""
    try:
        from sklearn.preprocessing import scale
        from sklearn.svm import LinearSVC, LinearSVR
    except ImportError:
        raise ParameterError("the score svm needs scikit-learn", "Install dbprep[sklearn].") from None
    task = candidates.task
    features, size = describe(task.data, task.columns), min(task.data.rows, sample or _SVM_ROWS)
    design = design_of(features)
    refuse_large(design.width, size, _SVM_VALUES)
    lines, y = task.sample_block(features, size, seed)
    x = design.matrix(lines)[:-1]
    owners = np.repeat(
        np.arange(len(features)), [1 if count is None else count for count in design.categories]
    )
    owners, x = owners[varies := np.ptp(x, axis=1) > 0], x[varies]
    x = (x - x.mean(axis=1, keepdims=True)) / np.ptp(x, axis=1, keepdims=True)
    y = y if task.classes or not np.ptp(y) else scale((y - y.mean()) / np.ptp(y))
    x /= np.sqrt(
        np.bincount(owners, x.var(axis=1))[owners, None]
    )  # a feature's indicators share its variance
    scores, left = np.zeros(len(features)), np.unique(owners) if np.ptp(y) else owners[:0]
    model = (
        LinearSVC(dual=False) if task.classes else LinearSVR(loss="squared_epsilon_insensitive", dual=False)
    )
    while len(left):
        is_left = np.isin(owners, left)
        found = model.fit(x[is_left].T, y).coef_
        weights = np.bincount(owners[is_left], (np.atleast_2d(found) ** 2).sum(axis=0))[left]
        weakest = np.argsort(-weights.round(9), kind="stable")[::-1]
        leaving = weakest[: len(left) // 10 if len(left) > _ELIMINATED_SINGLY else 1]
        scores[left[leaving]] = scores.max() + 1 + np.arange(len(leaving))
        left = np.delete(left, leaving)
    return scores


def tree(candidates: Candidates) -> Floats:
    """Each feature's share of the entropy, or the squared error, that a pruned tree's tests remove."""
    model, gains = DecisionTree().train(candidates.task), defaultdict[str | None, float](float)
    for node in _tests(model.root):
        parts = np.array([branch.totals for branch in node.branches])
        if model.is_number:
            gains[node.column] += parts[:, 0] @ (parts[:, 1] - node.totals[1]) ** 2
        else:
            gains[node.column] += _entropy(parts.sum(axis=0)) - _entropy(parts)
    found: Floats = np.array([gains[column.name] for column in candidates.columns], float).clip(0)
    return found / (float(found.sum()) or 1.0)


def _tests(node: Branch) -> Iterator[Branch]:
    if node.branches:
        yield node
        for branch in node.branches:
            yield from _tests(branch)


def _entropy(counts: Floats) -> float:
    return float(bits(counts.sum(axis=-1)).sum() - bits(counts).sum())
