"""Impute's draws, its explicit category, and its use of the target."""

from collections import Counter
from datetime import date

import numpy as np
import pandas as pd
import pytest
from helpers import NAN, apply, draw, fit, fit_apply, fit_y, learned, train
from scipy import stats

import dbprep as dp

DRAW = dp.Impute(strategy="draw")


@pytest.mark.parametrize(
    "seen", [list("aaaaabbbc"), [1, 1, 1, 1, 1, 2, 2, 2, 9], [date(2020, 1, d) for d in (1, 1, 9)]]
)
@pytest.mark.parametrize("key", ["id", None])
def test_draws_follow_the_observed_distribution(seen, key):
    x = seen + [None] * 9000
    columns = {"x": x} | ({"id": range(len(x))} if key else {})
    result = apply(fit(DRAW, {"key": key}, **columns), **columns)["x"]
    drawn, observed = Counter(result[len(seen) :]), Counter(seen)
    assert result[: len(seen)] == seen and drawn.keys() == observed.keys()
    expected = [9000 * observed[value] / len(seen) for value in drawn]
    assert stats.chisquare(list(drawn.values()), expected).pvalue > 0.001


def test_a_keyed_draw_is_the_documented_hash():
    fitted = fit(dp.Impute(strategy="draw", seed=3), {"key": "id"}, id=range(4), x=[10, 20, 30, 40])
    expected = [10 + 10 * (draw(3, "fill", "impute", "x", key=key) * 4 >> 53) for key in range(50)]
    assert apply(fitted, id=range(50), x=[NAN] * 50)["x"] == expected


def test_columns_draw_independently():
    fitted = fit(DRAW, {"key": "id"}, id=[0, 1], a=[0, 1], b=[0, 1])
    result = apply(fitted, id=range(5000), a=[None] * 5000, b=[None] * 5000)
    assert abs(np.corrcoef(result["a"], result["b"])[0, 1]) < 0.05


def test_several_keys_are_told_apart():
    fitted = fit(DRAW, {"key": ["p", "q"]}, p=["a"] * 1000, q=["a"] * 1000, x=range(1000))
    result = apply(fitted, p=["a:", "a", None, "-", ""], q=["b", ":b", "-", None, None], x=[None] * 5)
    keys = ["2:a:1:b", "1:a2::b", "-1:-", "1:--", "0:-"]
    assert result["x"] == [draw(0, "fill", "impute", "x", key=key) * 1000 >> 53 for key in keys]


def test_many_values_are_thinned_to_evenly_ranked_ones(either_sort):
    rng = np.random.default_rng(0)
    x, g = rng.lognormal(size=900), np.repeat(list("abc"), [800, 93, 7])
    table = pd.DataFrame(learned(fit(dp.Impute("x", "draw", by="g", sample=10), x=x, g=g)))
    for group, values in [(None, x), ("a", x[:800]), ("b", x[800:893]), ("c", x[893:])]:
        expected = np.sort(values)[((np.arange(10) + 0.5) * len(values) / 10).astype(int)]
        assert table[table.g == group if group else table.overall].value.tolist() == sorted(set(expected))


def test_draws_per_group():
    fitted = fit(dp.Impute(strategy="draw", by="g"), g=list("aabbc"), x=[1, 2, 7, 7, None], c=[*"pqrr", None])
    result = (
        pd.DataFrame(apply(fitted, g=list("abcd") * 200, x=[None] * 800, c=[None] * 800))
        .groupby("g")
        .agg(set)
    )
    assert result.x.tolist() == [{1, 2}, {7}, {1, 2, 7}, {1, 2, 7}]
    assert result.c.tolist() == [set("pq"), set("r"), set("pqr"), set("pqr")]


def test_a_keyless_draw_does_not_need_a_dropped_column():
    fitted = dp.Pipeline(dp.Drop("late"), DRAW).fit(pd.DataFrame({"x": [4.0], "late": [1]}))
    assert apply(fitted, x=[None]) == {"x": [4]}


def test_an_explicit_category():
    step = dp.Impute(strategy="category")
    result = fit_apply(step, a=["x", None], b=["unknown", None], c=[True, None], d=[None, None])
    assert result == {
        "a": ["x", "unknown"],
        "b": ["unknown", "unknown_2"],
        "c": ["true", "unknown"],
        "d": ["unknown"] * 2,
    }
    assert fit_apply(dp.Impute(strategy="category", value="?"), a=["?", None]) == {"a": ["?", "?"]}
    with pytest.raises(dp.ColumnError, match="'x': it is numeric, so it has no categories"):
        fit(step, x=[1])


def test_use_target_fills_training_rows_by_class_and_others_overall():
    columns = {
        "x": [1, 3, None, 10, None, 6, None, None],
        "c": ["p", "p", None, "q", None, "r", None, None],
        "y": ["a", "a", "a", "b", "b", None, None, "c"],
    }
    fitted = fit_y(dp.Impute(use_target=True), **columns)
    trained, scored = train(fitted, **columns), apply(fitted, x=[None], c=[None])
    assert trained["x"] == [1, 3, 2, 10, 10, 6, 5, 5]
    assert trained["c"] == list("pppqqrpp")
    assert scored == {"x": [5], "c": ["p"]}


def test_use_target_within_groups():
    columns = {"g": list("uuuuvv"), "y": list("aabcab"), "x": [2, None, 6, None, 20, None]}
    fitted = fit_y(dp.Impute("x", by="g", use_target=True), **columns)
    assert train(fitted, **columns)["x"] == [2, 2, 6, 4, 20, 20]
    assert apply(fitted, **columns)["x"] == [2, 4, 6, 4, 20, 20]
    table = learned(fitted)
    assert dict(zip(zip(table["g"], table["y"], strict=True), table["value"], strict=True))["u", None] == 4


def test_use_target_needs_classes():
    with pytest.raises(dp.DataError, match="needs classes"):
        fit_y(dp.Impute(use_target=True), x=[1, 2, 3], y=[0.1, 0.2, 0.3])
