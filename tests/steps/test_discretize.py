import json

import numpy as np
import pytest
from helpers import INF, NAN, ROOT, apply, fit, fit_apply, matrix
from sklearn.preprocessing import KBinsDiscretizer

import dbprep as dp

WEKA = ROOT.parent / "shared" / "weka"


def cuts_of(fitted, column="x"):
    rows = fitted.learned("discretize").select('"column", upper').fetchall()
    return [upper for name, upper in rows if name == column][:-1]


@pytest.mark.parametrize(("method", "strategy"), [("frequency", "quantile"), ("width", "uniform")])
@pytest.mark.parametrize("bins", [2, 7, 64])
def test_equals_scikit_learn(method, strategy, bins):
    train, new = np.random.default_rng(0).lognormal(size=(2, 1000, 1))
    peer = KBinsDiscretizer(bins, encode="ordinal", strategy=strategy, quantile_method="linear").fit(train)
    fitted = fit(dp.Discretize("x", method, bins), x=train[:, 0])
    np.testing.assert_allclose(cuts_of(fitted), peer.bin_edges_[0][1:-1], rtol=1e-12)
    assert apply(fitted, x=new[:, 0])["x"] == peer.transform(new)[:, 0].tolist()


@pytest.mark.skipif(not WEKA.is_dir(), reason="Weka's reference answers are not beside the checkout")
@pytest.mark.parametrize("name", ["weather_numeric", "iris", "diabetes", "labor", "credit_g"])
def test_equal_width_equals_weka(name):
    fitted = dp.Pipeline(dp.Discretize(method="width")).fit(WEKA / f"{name}.parquet")
    for column, cuts in json.loads((WEKA / f"{name}.json").read_text())["equal_width_cuts"].items():
        assert cuts_of(fitted, column) == cuts


@pytest.mark.parametrize("count", range(20))
def test_any_number_of_cuts_bins_like_a_sorted_search(count):
    values = np.arange(-1, count + 1, 0.5)
    result = fit_apply(dp.Discretize("x", cuts=range(count)), x=[*values, -INF, INF, NAN, None])
    assert result["x"] == [*np.searchsorted(np.arange(count), values, side="left"), 0, count, None, None]


def test_heavy_ties():
    assert fit_apply(dp.Discretize("x", bins=4), x=[5] * 9 + [8, 9])["x"] == [0] * 9 + [1, 1]


@pytest.mark.parametrize("bins", [2, 4, 10])
def test_ties_at_the_top(bins):
    assert fit_apply(dp.Discretize("x", bins=bins), x=[0] * 20 + [1] * 80)["x"] == [0] * 20 + [1] * 80


@pytest.mark.parametrize("seed", range(25))
def test_no_frequency_bin_is_empty(seed):
    rng = np.random.default_rng(seed)
    x = rng.choice(rng.normal(size=6), rng.integers(2, 40), p=rng.dirichlet([0.3] * 6))
    fitted = fit(dp.Discretize("x", bins=int(rng.integers(2, 15))), x=x)
    cuts = cuts_of(fitted)
    assert set(apply(fitted, x=x)["x"]) == set(range(len(cuts) + 1))
    assert cuts == sorted(set(cuts))
    assert bool(cuts) == (x.min() < x.max())


@pytest.mark.parametrize("method", ["frequency", "width"])
def test_constant_neighbouring_and_extreme_values(method):
    result = fit_apply(dp.Discretize(method=method, bins=2), k=[3, 3], n=[1, 1 + 2**-52], e=[-1e308, 1e308])
    assert result == {"k": [0, 0], "n": [0, 1], "e": [0, 1]}


def test_labels():
    step = dp.Discretize("x", cuts=[18, 35.5], output="label")
    assert fit_apply(step, x=[18, 19, 99, None])["x"] == ["(-inf, 18]", "(18, 35.5]", "(35.5, inf)", None]


def test_labels_of_close_cuts_differ():
    step = dp.Discretize("x", cuts=[1.0000001, 1.0000002, 1.0000003], output="label")
    assert fit_apply(step, x=[1.00000015, 1.00000025])["x"] == [
        "(1.0000001, 1.0000002]",
        "(1.0000002, 1.0000003]",
    ]


def test_cuts_by_column():
    fitted = fit(dp.Discretize(bins=2, cuts={"x": [0]}), x=[1, 3], z=[1, 3])
    assert (cuts_of(fitted, "x"), cuts_of(fitted, "z")) == ([0], [2])
    with pytest.raises(dp.ColumnError, match="'z': it has cuts, but"):
        fit(dp.Discretize("x", cuts={"z": [0]}), x=[1], z=[1])


def test_bins_are_categorical(con):
    pipeline = dp.Pipeline(dp.Discretize("x", bins=2), dp.Standardize(), dp.OneHot())
    result = pipeline.fit_transform("SELECT unnest([1, 9]) AS x", con=con)
    assert (result.columns, matrix(result).tolist()) == (["x_0", "x_1"], [[1, 0], [0, 1]])
