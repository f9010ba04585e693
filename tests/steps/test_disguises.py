"""AddNoise and Obfuscate."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from helpers import apply, fit, fit_y, learned, train
from scipy import stats

import dbprep as dp

ROWS = 20_000


def test_noise_on_numbers_is_normal_and_independent():
    x = np.random.default_rng(0).normal(100, 20, ROWS)
    for options, deviation in [({}, 0.1 * x.std()), ({"scale": 2}, 2 * x.std()), ({"deviation": 3}, 3)]:
        result = train(fit(dp.AddNoise(**options), x=x, z=x), x=x, z=x)
        assert stats.kstest((result["x"] - x) / deviation, "norm").pvalue > 0.001
        assert abs(np.corrcoef(result["x"] - x, result["z"] - x)[0, 1]) < 0.03


@pytest.mark.parametrize("count", [3, 100])
def test_a_share_of_categories_change_to_any_other(count):
    values = ["c0"] * ROWS + [f"c{at}" for at in range(1, count)]
    fitted = fit(dp.AddNoise(share=0.3), c=values)
    found = Counter(train(fitted, c=values[:ROWS])["c"])
    expected = [0.7 * ROWS] + [0.3 * ROWS / (count - 1)] * (count - 1)
    assert stats.chisquare([found[f"c{at}"] for at in range(count)], expected).pvalue > 0.001
    assert train(fitted, c=[None, "new"] * 50)["c"] == [None, "new"] * 50


def test_label_noise_keeps_the_classes_and_the_positive_one():
    table = pa.table({"c": ["a", "b"] * 500, "y": [0, 1] * 500})
    flipped = dp.Pipeline(
        dp.AddNoise("y", share=1), dp.TargetEncode("c", smoothing=0), target="y", positive=0
    )
    fitted = flipped.fit(table)
    assert train(fitted, **table.to_pydict())["y"] == [1, 0] * 500
    assert apply(fitted, c=["a", "b"])["c"] == [0, 1]


def test_an_option_for_the_other_kind_of_column_is_an_error():
    with pytest.raises(dp.ColumnError, match="share is for categories"):
        fit(dp.AddNoise(share=0.5), x=[1.0])
    with pytest.raises(dp.ColumnError, match="scale is for numbers"):
        fit(dp.AddNoise(scale=0.5), c=["a"])


def test_obfuscate_renames_columns_and_values_one_to_one():
    columns = {"illness": ["flu", "gout", None, "flu"], "age": [30, 40, 50, 60], "y": [0, 1, 0, 1]}
    fitted = fit_y(dp.Obfuscate(), **columns)
    aliases = dict(zip(learned(fitted)["value"], learned(fitted)["alias"], strict=True))
    assert sorted(filter(None, aliases.values())) == ["v1", "v2"]
    assert train(fitted, **columns) == {
        "x1": [aliases[v] for v in columns["illness"]],
        "x2": columns["age"],
        "y": columns["y"],
    }
    assert apply(fitted, illness=["mumps"], age=[1]) == {"x1": ["v0"], "x2": [1]}


def test_the_groups_of_other_steps_are_obfuscated_too():
    pipeline = dp.Pipeline(dp.Standardize("x", by="firm"), dp.Obfuscate())
    assert pipeline.fit_transform(pa.table({"firm": ["Acme"], "x": [1]})).fetchall() == [("v1", 0)]


def test_aliases_give_away_neither_order_nor_frequency():
    values = [f"c{at:03}" for at in range(200) for _ in range(1 + at // 10)]
    numbers = [int(alias[1:]) for alias in apply(fit(dp.Obfuscate(), c=values), c=sorted(set(values)))["x1"]]
    assert sorted(numbers) == list(range(1, 201))
    assert abs(stats.spearmanr(numbers, range(200)).statistic) < 0.25


def test_unseen_values_never_pass_through():
    assert apply(fit(dp.Obfuscate(unknown="missing"), c=["a"]), c=["secret"]) == {"x1": [None]}
    with pytest.raises(dp.DataError, match="never saw"):
        apply(fit(dp.Obfuscate(unknown="error"), c=["a"]), c=["secret"])
    assert apply(fit(dp.Obfuscate(), {"kinds": {"c": "text"}}, c=["a letter"]), c=["a letter"]) == {
        "x1": ["v1"]
    }
