import numpy as np
import pyarrow as pa
import pytest
from helpers import apply, fit, learned, train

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


@pytest.mark.parametrize("step", [dp.Ordinal("c", order="target"), dp.GroupValues("c", groups=4)], ids=repr)
def test_a_refit_leaks_no_target(step):
    rng = np.random.default_rng(0)
    c, x, y = rng.integers(0, 500, 4000).astype(str), rng.normal(size=4000), rng.normal(size=4000)
    fitted = refit(step, {"c": c, "x": x, "y": y}, {"c": c, "x": x + 1, "y": y}, target="y")
    assert abs(np.corrcoef(train(fitted, c=c, x=x + 1, y=y)["c"], y)[0, 1]) < 0.1


def test_numbers_that_have_moved_are_not_matched_with_old_categories():
    pipeline, old, new = dp.Pipeline(dp.CountEncode(), dp.Ordinal("g")), list("abb"), list("aaabbbb")
    fitted = pipeline.fit(pa.table({"g": new}), like=pipeline.fit(pa.table({"g": old})))
    assert apply(fitted, g=["a", "b"]) == {"g": [0, 1]}
    pipeline = dp.Pipeline(dp.Standardize(), dp.OneHot("g"))
    with pytest.raises(dp.ColumnError, match="numbers that serve as categories"):
        pipeline.fit(pa.table({"g": [1, 2, 3, 3]}), like=pipeline.fit(pa.table({"g": [1, 2, 3]})))


def test_whitened_columns_keep_their_signs():
    t, noise = np.arange(10.0), np.cos(np.arange(10) * 2.0)
    old, new = {"a": 1.1 * t, "b": noise - t}, {"a": t, "b": noise - 1.1 * t}
    before, after = (apply(each, **old) for each in (fit(dp.Whiten(), **old), refit(dp.Whiten(), old, new)))
    assert before["white1"][0] * after["white1"][0] > 1


def test_types_never_narrow_and_a_key_stays_exact(con):
    pipeline = dp.Pipeline(dp.OneHot("g"), key="id")
    first = pipeline.fit("SELECT unnest([1.5, 2.0]) AS g, 1::BIGINT AS id, 1::BIGINT AS n", con=con)
    fitted = pipeline.fit("SELECT 2 AS g, 1::DOUBLE AS id, 1::TINYINT AS n", con=con, like=first)
    row = fitted.transform(f"SELECT 2 AS g, {2**53 + 1} AS id, 999 AS n", con=con).fetchall()
    assert row == [(0, 1, 2**53 + 1, 999)]


def test_categories_and_far_centres_are_not_rounded():
    assert apply(refit(dp.CountEncode("c"), {"c": [4e15 + 1]}, {"c": [4e15 + 11]}), c=[4e15 + 11]) == {
        "c": [1]
    }
    fitted = refit(dp.Standardize(), {"x": [1e12, 1e12 + 1]}, {"x": [1e12 + 0.25, 1e12 + 1.25]})
    assert learned(fitted)["mean"] == [1e12 + 0.75]


def test_a_csv_file_is_read_as_the_earlier_one_was(tmp_path):
    (path := tmp_path / "a.csv").write_text("x;c\n1,5;a\n2,5;b\n")
    first = (pipeline := dp.Pipeline(dp.Standardize())).fit(dp.Csv(path, decimal=","))
    path.write_text("x;c;new\n1,5;7;$1\n4,5;8;$2\n")
    assert pipeline.fit(path, like=first).transform(path).fetchall() == [(-1, "7"), (1, "8")]
