"""Linear and logistic fits. The last line of each matrix is ones, so the last weight is the intercept."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np

from dbprep.methods import Array, Floats
from dbprep.methods.eigen import correlation_axes
from dbprep.methods.passes import Block, Held, Matrices, added, spaced_sample

# A loss, its gradient and its Hessian at some weights.
Objective = Callable[[Floats], Sequence[Array]]

_MOST_STEPS, _MOST_CORNERS = 100, 24
_WARM_UP_VALUES = 2**23
_WEIGHTS_WORTH_A_HESSIAN = 40  # with more, one of all rows takes longer than the passes that it saves
_STARTS, _ROWS_FOR_STARTS, _STARTS_REFINED = 500, 600, 10
NORMAL_MEDIAN_ERROR = 0.6744897501960817  # in deviations
FAR = 2.5  # deviations, from which a residual is an outlier's


def least_squares(rows: Matrices, ridge: float) -> Floats:
    products, moments = rows.total(lambda x, y: (x @ x.T, x @ y))
    return _solved(products + np.diag(_penalties(len(moments), ridge)), moments)


def least_absolute_error(rows: Matrices) -> Floats:
    """Minimises the sum of sqrt(error² + corner²), with an ever smaller corner."""
    before = weights = least_squares(rows, 0)
    size, near = rows.passes.rows, [math.inf]
    corner = float(rows.total(lambda x, y: [np.abs(y - weights @ x).sum()])[0]) / size

    def objective(weights: Floats) -> Sequence[Array]:
        def sums(x: Floats, y: Floats) -> Sequence[Array]:
            errors = (weights @ x - y) / corner
            losses = np.sqrt(errors * errors + 1)
            scaled = x / (losses * np.sqrt(losses))
            return losses.sum(), x @ (errors / losses), scaled @ scaled.T

        loss, gradient, hessian = rows.total(sums)
        near[-1] = hessian[-1, -1]  # about the number of rows whose error is within the corner
        return loss * corner, gradient, hessian / corner

    fewest = 7 if size < 1000 else 3  # corners. Of few rows, many are near any fit.
    for _ in range(_MOST_CORNERS if corner else 0):
        latest = _minimum(objective, weights, 1e-6 * corner)
        # The solution is close to linear in the corner, which gives the next start and the limit.
        move, before = latest - before, latest
        if len(near) > fewest and near[-4] <= max(2 * len(weights), size / 1000):
            return latest + move / 7
        weights, corner = latest + move / 8 * (len(near) > 1), corner / 8
        near.append(math.inf)
    return weights


def resistant(rows: Matrices, sample: Block, method: Literal["trimmed", "median"], seed: int) -> Floats:
    """The fit that best suits the better half of a sample, then least squares on all rows near it."""
    (width, size), rng = (x := np.asarray(sample.x)).shape, np.random.default_rng(seed)
    rank = len(correlation_axes(x @ x.T, 1e-13)[1])
    if size <= rank + 1:
        return least_squares(rows, 0)

    def fitted(some: Block) -> Floats:
        return least_squares(Matrices(Held(some)), 0)

    def better_half(some: Block, weights: Floats) -> tuple[float, Array]:
        squares, half = (some.y - weights @ some.x) ** 2, min(len(some.y), (len(some.y) + rank + 1) // 2)
        best = np.argpartition(squares, half - 1)[:half]
        return float(squares[best].sum() if method == "trimmed" else squares[best[-1]]), best

    def concentrated(some: Block, weights: Floats, steps: int) -> tuple[float, Floats]:
        loss, best = better_half(some, weights)
        for _ in range(steps):
            lower, rows_then = better_half(some, candidate := fitted(some.take(best)))
            if lower >= loss * (1 - 1e-12):
                break
            loss, best, weights = lower, rows_then, candidate
        return loss, weights

    few = sample.take(slice(max(_ROWS_FOR_STARTS, 4 * width)))
    trials = max(_STARTS_REFINED, min(_STARTS, 10**8 // width**3))
    starts = [fitted(few.take(rng.choice(len(few.y), rank, replace=False))) for _ in range(trials)]
    starts.append(least_absolute_error(Matrices(Held(few))))
    hopeful = sorted((concentrated(few, each, 2) for each in starts), key=_loss)[:_STARTS_REFINED]
    _, raw = min((concentrated(sample, weights, _MOST_STEPS) for _, weights in hopeful), key=_loss)
    # Half of the rows can do without a whole category. Indicators have no leverage, so all rows weigh them.
    is_flag = ((x == x.min(axis=1, keepdims=True)) | (x == x.max(axis=1, keepdims=True))).all(axis=1)
    if is_flag[:-1].any():
        raw[is_flag] += least_absolute_error(replace(rows, change=lambda x, y: (x[is_flag], y - raw @ x)))
    errors = np.abs(sample.y - raw @ sample.x)
    deviation = np.median(errors) / NORMAL_MEDIAN_ERROR * (1 + 5 / (size - rank))  # few rows fit too well
    reach = FAR * deviation + 1e-9 * np.median(np.abs(sample.y)) + 1e-12 * np.abs(raw).max()

    def near(x: Floats, y: Floats) -> tuple[Floats, Floats]:
        is_near = np.abs(errors := y - raw @ x) <= reach
        return x[:, is_near], errors[is_near]

    return raw + least_squares(replace(rows, change=near), 0)


def logistic(rows: Matrices, shape: tuple[int, int], ridge: float) -> Floats:
    """A row of weights per class, or of two classes for the second alone."""
    sums, size = _two_classes if shape[0] == 1 else _many_classes, rows.passes.rows
    penalties = np.tile(_penalties(shape[1], ridge), shape[0])
    block = spaced_sample(rows.passes, few := min(100_000, _WARM_UP_VALUES // len(penalties)))
    assert rows.design
    origin, rows = rows.design.origin, replace(rows, design=(design := rows.design.about_medians(block.x)))

    def objective(flat: Floats, *, is_curved: bool = True, of: Matrices = rows) -> Sequence[Array]:
        found = of.total(lambda x, y: sums(flat.reshape(shape), x, y, is_curved))
        own = [penalties @ flat**2 / 2, penalties * flat, np.diag(penalties)][: len(found)]
        return added([each * (size / of.passes.rows) for each in found], own)

    weights, is_done = np.zeros(len(penalties)), False
    if size > 4 * few:
        sample = Matrices(Held(block), design)
        weights = _minimum(partial(objective, of=sample), weights, 1e-4 * size)
        if len(weights) > _WEIGHTS_WORTH_A_HESSIAN:
            hessian = objective(weights, of=sample)[2]
            weights, is_done = _polished(partial(objective, is_curved=False), weights, hessian, 1e-16 * size)
    if not is_done:
        weights = _minimum(objective, weights, 1e-10 * size, until_steady=ridge > 0)
    weights = weights.reshape(shape)
    weights[:, -1] += weights[:, :-1] @ (origin - design.origin)
    return weights if shape[0] == 1 else weights - weights.mean(axis=0)


def _two_classes(weights: Floats, x: Floats, y: Floats, is_curved: bool) -> Sequence[Array]:
    scores = weights[0] @ x
    odds = np.exp(-np.abs(scores))  # of the less likely class
    likelier, mistakes = 1 / (1 + odds), (scores > 0) - y
    errors = mistakes - np.copysign(odds * likelier, scores - 1e-300)
    found = [scores @ mistakes - np.log(likelier).sum(), x @ errors]
    return [*found, (scaled := x * (np.sqrt(odds) * likelier)) @ scaled.T] if is_curved else found


def _many_classes(weights: Floats, x: Floats, y: Floats, is_curved: bool) -> Sequence[Array]:
    scores, (classes, width) = weights @ x, weights.shape
    scores -= scores.max(axis=0)
    shares, is_own = np.exp(scores), np.arange(classes)[:, None] == y
    shares /= (total := shares.sum(axis=0))
    found = [np.log(total).sum() - np.vdot(scores, is_own), ((shares - is_own) @ x.T).ravel()]
    if not is_curved:
        return found
    scaled = (shares[:, None] * x).reshape(classes * width, -1)
    hessian = -(scaled @ scaled.T)
    for at, block in enumerate(np.split(scaled @ x.T, classes)):
        hessian[at * width : (at + 1) * width, at * width : (at + 1) * width] += block
    return [*found, hessian]


def _polished(objective: Objective, weights: Floats, hessian: Floats, enough: float) -> tuple[Floats, bool]:
    """Steps by a sample's Hessian, for as long as they close in fast. Also whether they got there."""
    before, promised = weights, math.inf
    while True:
        gradient = objective(weights)[1]
        step = _solved(hessian, gradient)
        if not (rate := (promise := float(step @ gradient)) / promised) < 0.1:
            return before, False
        if 0 < rate * promise <= enough or not promise:
            return weights - step, True
        before, weights, promised = weights, weights - step, promise


def _minimum(objective: Objective, weights: Floats, enough: float, *, until_steady: bool = False) -> Floats:
    """By Newton's method, until a step promises to gain less than is `enough`.

    One far row can make steps small by its curvature, which is then still falling.
    """
    loss, gradient, hessian = objective(weights)
    before = hessian.diagonal()
    for _ in range(_MOST_STEPS):
        step = _solved(hessian, gradient)
        is_falling, before = (hessian.diagonal() < before / 2).any(), hessian.diagonal()
        if (promise := float(step @ gradient)) <= enough and not (until_steady and is_falling):
            return weights - step
        size = 1.0
        while not (found := objective(weights - size * step))[0] <= loss - 1e-4 * size * promise:
            if (size := size / 4) < 1e-12:  # rounding hides what is left to gain
                return weights
        weights, (loss, gradient, hessian) = weights - size * step, found
    return weights


def _solved(matrix: Floats, vector: Floats) -> Floats:
    """Columns that repeat each other share their weight."""
    if not np.isfinite(matrix).all():
        raise OverflowError
    spread, values, vectors = correlation_axes(matrix, 1e-13)
    units = np.where(spread > 0, spread, math.inf)
    solution: Floats = vectors @ (vector / units @ vectors / values) / units
    return solution


def _penalties(width: int, ridge: float) -> Floats:
    return np.append(np.full(width - 1, ridge), 0.0)


def _loss(candidate: tuple[float, Floats]) -> float:
    return float(f"{candidate[0]:.9g}")  # so that rounding does not settle ties
