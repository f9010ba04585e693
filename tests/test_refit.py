import numpy as np
import pyarrow as pa
import pytest
from helpers import apply, learned

import dbprep as dp


def refit(step, old, new, **settings):
    pipeline = dp.Pipeline(step, **settings)
    first = pipeline.fit(pa.table(old))
    second = pipeline.fit(pa.table(new), like=first)
    assert second.columns == first.columns
    return second


def test_values_are_learned_again_and_categories_kept():
    pipeline = dp.Pipeline(dp.Standardize(), dp.OneHot())
    first = pipeline.fit(pa.table({"x": [0, 2], "c": ["a", "b"]}))
    new = pa.table({"extra": [1, 1], "c": ["b", "z"], "x": [10.5, 14.5]})
    output = pipeline.fit(new, like=first).transform(new)
    assert (output.columns, output.fetchall()) == (["x", "c_a", "c_b"], [(-1, 0, 1), (1, 0, 0)])


def test_codes_keep_their_meaning():
    assert apply(refit(dp.Ordinal(), {"c": ["b", "c"]}, {"c": ["a", "b", "c"]}), c=["b", "c"]) == {
        "c": [0, 1]
    }


def test_bins_keep_their_cuts():
    fitted = refit(dp.Discretize(bins=2, method="width"), {"x": [0.0, 10]}, {"x": [0.0, 100]})
    assert apply(fitted, x=[4.0, 6.0]) == {"x": [0, 1]}


def test_a_selection_stays():
    assert refit(
        dp.DropUseless(), {"a": [1.0, 2], "b": [1.0, 1]}, {"a": [1.0, 1], "b": [1.0, 2]}
    ).columns == ["a"]


def test_terms_stay_and_their_weights_are_new():
    old, new = {"t": ["red fox", "red hen"]}, {"t": ["fox cub", "fox", "red fox"]}
    found = learned(refit(dp.TfIdf("t", output="columns"), old, new))
    assert (found["term"], found["df"]) == (["fox", "hen", "red"], [3, 0, 1])
    assert found["idf"] == pytest.approx(1 + np.log(4 / np.array([4, 1, 2])))


def test_components_keep_their_number_and_direction():
    t, noise = np.arange(10.0), 5 * np.cos(np.arange(10) * 2.0)
    old, new = {"a": 1.1 * t, "b": -t}, {"a": t, "b": -1.5 * t + noise}
    a, b = learned(refit(dp.PCA(variance=0.99), old, new))["loading"]
    assert a > 0 > b and abs(b) > a  # a fit of its own would make the larger one positive


@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (1e9, 1), (0, 1e-9), (500, 1), (0, 1e9)])
def test_the_same_rows_in_another_order_give_the_same_file(offset, unit):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300_000, 3)) @ rng.normal(size=(3, 3)) * unit + offset
    table = pa.table({"a": x[:, 0], "b": x[:, 1], "c": x[:, 2], "g": rng.integers(0, 5, len(x)).astype(str)})
    table = table.append_column("y", pa.array(rng.normal(size=len(x)))).append_column(
        "id", pa.array(range(len(x)))
    )
    steps = dp.Standardize(), dp.Impute(), dp.TargetEncode("g"), dp.PCA(["a", "b", "c"])
    pipeline, shuffled = dp.Pipeline(*steps, target="y", key="id"), table.take(rng.permutation(len(x)))
    first = pipeline.fit(table, baseline=True)
    assert pipeline.fit(shuffled).fit_id != first.fit_id
    again = pipeline.fit(shuffled, like=first)
    assert (again.to_json(), again.sql("t")) == (first.to_json(), first.sql("t"))


@pytest.mark.parametrize(
    ("values", "shift"), [([1e9, 1e9 + 2], 0.01), ([1e-15, 3e-15], 1e-18), ([5, 5, 1e18], 1e-6)]
)
def test_a_small_real_change_is_not_taken_for_rounding(values, shift):
    x = np.array(values, float)
    fitted = refit(dp.Impute(strategy="median"), {"x": x}, {"x": x + shift})
    assert learned(fitted)["value"] == pytest.approx([np.median(x + shift)], abs=shift / 100, rel=0)


def test_a_changed_step_learns_anew_if_the_columns_stay():
    table = pa.table({"x": [0.0, 1, 8, None], "c": list("aabc")})
    first = dp.Pipeline(dp.OneHot(), dp.Impute("x")).fit(table)
    assert learned(dp.Pipeline(dp.OneHot(), dp.Impute("x", "median")).fit(table, like=first))["value"] == [1]
    with pytest.raises(dp.ColumnError, match=r"'c_b'.*lose"):
        dp.Pipeline(dp.OneHot(min_count=2), dp.Impute("x")).fit(table, like=first)


def test_mistakes():
    table = pa.table({"x": [1], "k": [1]})
    first = dp.Pipeline().fit(table)
    with pytest.raises(dp.ColumnError, match="'x'"):
        dp.Pipeline().fit(table.drop_columns("x"), like=first)
    with pytest.raises(dp.ParameterError, match="another key"):
        dp.Pipeline(key="k").fit(table, like=first)
    with pytest.raises(dp.ParameterError, match=r"dp\.load"):
        dp.Pipeline().fit(table, like="fit.json")
