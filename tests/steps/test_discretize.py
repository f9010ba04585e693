import json
from itertools import combinations

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import INF, NAN, WEKA, apply, cuts_of, fit, fit_apply, learned, matrix, needs_weka
from sklearn.preprocessing import KBinsDiscretizer

import dbprep as dp


@pytest.mark.parametrize(("method", "strategy"), [("frequency", "quantile"), ("width", "uniform")])
@pytest.mark.parametrize("bins", [2, 7, 64])
def test_equals_scikit_learn(method, strategy, bins):
    train, new = np.random.default_rng(0).lognormal(size=(2, 1000, 1))
    peer = KBinsDiscretizer(bins, encode="ordinal", strategy=strategy, quantile_method="linear").fit(train)
    fitted = fit(dp.Discretize("x", method, bins), x=train[:, 0])
    np.testing.assert_allclose(cuts_of(fitted), peer.bin_edges_[0][1:-1], rtol=1e-12)
    assert apply(fitted, x=new[:, 0])["x"] == peer.transform(new)[:, 0].tolist()


@needs_weka
@pytest.mark.parametrize("name", ["weather_numeric", "iris", "diabetes", "labor", "credit_g"])
def test_equal_width_equals_weka(name):
    fitted = dp.Pipeline(dp.Discretize(method="width")).fit(WEKA / f"{name}.parquet")
    for column, cuts in json.loads((WEKA / f"{name}.json").read_text())["equal_width_cuts"].items():
        assert cuts_of(fitted, column) == cuts


@pytest.mark.parametrize("count", [*range(20), 64, 65, 1500])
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


@pytest.mark.parametrize("shape", ["normal", "lognormal", "clumps"])
def test_many_cuts_bin_like_a_sorted_search(shape):
    rng = np.random.default_rng(0)
    x = rng.normal(size=4000)
    x = {"normal": x, "lognormal": np.exp(20 * x), "clumps": x * 1e-9 + 1e6 * (x > 0)}[shape]
    cuts = np.unique(x[:2000])
    assert fit_apply(dp.Discretize(cuts=cuts), x=x)["x"] == np.searchsorted(cuts, x).tolist()


def test_proportional_has_the_root_of_n_bins(either_sort):
    x = np.random.default_rng(0).lognormal(size=1000)
    fitted = fit(dp.Discretize(method="proportional"), x=[*x, *[None] * 500])
    np.testing.assert_allclose(cuts_of(fitted), np.quantile(x, np.arange(1, 31) / 31), rtol=1e-13)
    assert len(cuts_of(fit(dp.Discretize(method="proportional", max_bins=5), x=x))) == 4
    assert cuts_of(fit(dp.Discretize(method="proportional"), x=[0] + [1] * 99)) == [0.5]


def test_distinct(either_sort):
    x = [*np.repeat([4, 1, 2], 100).tolist(), None, INF]
    assert cuts_of(fit(dp.Discretize(method="distinct"), x=x)) == [1.5, 3]
    assert (
        cuts_of(fit(dp.Discretize(method="distinct"), x=[1 + 2**-52, 1 + 2**-51, -0.0, 0.0]))[1] == 1 + 2**-52
    )
    with pytest.raises(dp.LimitError, match="'x': it has more than 2 different"):
        fit(dp.Discretize(method="distinct", max_bins=2), x=x)


def inertia(x, bins):
    return sum(((x[bins == each] - x[bins == each].mean()) ** 2).sum() for each in set(bins))


@pytest.mark.parametrize("seed", range(10))
def test_kmeans_equals_brute_force(seed):
    x = np.random.default_rng(seed).lognormal(size=14).round(1) + 1e9 * (seed % 2)
    best = min(inertia(x, np.searchsorted(cuts, x)) for cuts in combinations(np.unique(x)[:-1], 3))
    bins = np.array(fit_apply(dp.Discretize(method="kmeans", bins=4), x=x)["x"])
    assert inertia(x, bins) == pytest.approx(best, rel=1e-6)


def test_kmeans_equals_scikit_learn_on_clear_clusters_and_beats_it_on_a_tail(either_sort):
    rng = np.random.default_rng(0)
    clear = rng.normal(rng.choice([0, 20, 45], 5000))
    peer = KBinsDiscretizer(3, strategy="kmeans").fit(clear[:, None])
    np.testing.assert_allclose(
        cuts_of(fit(dp.Discretize(method="kmeans", bins=3), x=clear)), peer.bin_edges_[0][1:-1]
    )
    tail = rng.lognormal(0, 2, 5000)
    theirs = KBinsDiscretizer(10, encode="ordinal", strategy="kmeans").fit_transform(tail[:, None])[:, 0]
    assert inertia(tail, np.array(fit_apply(dp.Discretize(method="kmeans"), x=tail)["x"])) < inertia(
        tail, theirs
    )


def test_an_outlier_does_not_blur_kmeans():
    assert fit_apply(dp.Discretize(method="kmeans", bins=3), x=[-1e15, 1, 2, 8, 9])["x"] == [0, 1, 1, 2, 2]


@pytest.mark.parametrize("seed", range(5))
def test_auto_bins_have_the_best_leave_one_out_likelihood(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(rng.choice([0, 6], 200))

    def likelihood(bins):
        edges = np.linspace(x.min(), x.max(), bins + 1)
        others = [
            np.histogram(np.delete(x, i), edges)[0][np.searchsorted(edges[1:-1], x[i])] for i in range(200)
        ]
        return np.log(np.maximum(others, 1 / 200) / 199 / (edges[1] - edges[0])).sum()

    cuts = cuts_of(fit(dp.Discretize(method="width", bins="auto", max_bins=30), x=x))
    assert len(cuts) + 1 == max(range(2, 31), key=likelihood)


def test_thresholds():
    result = fit_apply(dp.Discretize(cuts=[-1, 2.5], output="thresholds"), x=[-1, 2.5, 3, NAN])
    assert result == {"x_gt_minus_1": [0, 1, 1, None], "x_gt_2_5": [0, 0, 1, None]}


def test_digits_round_the_cuts_that_are_applied():
    fitted = fit(dp.Discretize(method="width", bins=3, digits=1), x=[0, 0.32, 1])
    assert (cuts_of(fitted), learned(fitted)["count"]) == ([0.3, 0.7], [1, 1, 1, 0])
    assert cuts_of(fit(dp.Discretize(method="width", digits=-1), x=[0, 24])) == [0, 10, 20]


@pytest.mark.parametrize(
    "options",
    [{"bins": 5}, {"bins": 40}, {"cuts": np.linspace(-3, 3, 250)}, {"method": "kmeans"}, {"method": "mdl"}],
)
def test_the_bin_table_equals_a_crosstab(options, either_sort):
    rng = np.random.default_rng(0)
    x = rng.normal(size=2000)
    frame = pd.DataFrame({"x": x, "y": pd.cut(x + rng.normal(size=2000), 3, labels=list("abc")).astype(str)})
    frame = frame.mask(rng.random(frame.shape) < 0.1)
    fitted = dp.Pipeline(dp.Discretize(**options), target="y").fit(frame)
    table, cuts = fitted.learned("discretize").df(), cuts_of(fitted)
    frame = frame.dropna(subset="y") if options.get("method") == "mdl" else frame
    bins = np.where(frame.x.isna(), len(cuts) + 1, np.searchsorted(cuts, frame.x))
    assert table["count"].tolist() == np.bincount(bins, minlength=len(table)).tolist()
    shares = pd.crosstab(bins, frame.y.to_numpy(), normalize="index").reindex(table.index)
    np.testing.assert_allclose(table[["share_a", "share_b", "share_c"]], shares)
    assert table.label.iloc[-1] == "missing"


def test_the_bin_table_describes_a_numeric_target_and_ignores_an_unclear_one():
    step, x = dp.Discretize(cuts=[1, 9]), [1, 1, 2, None]
    means = learned(fit(step, {"target": "y"}, x=x, y=[1.0, 2.0, 5.0, 7.0]))["target_mean"]
    assert means == [pytest.approx(1.5), pytest.approx(5), None, pytest.approx(7)]
    assert list(learned(fit(step, {"target": "y"}, x=x, y=[1, 2, 5, 7])))[-1] == "count"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bins": "auto"}, 'needs method="width"'),
        ({"method": "mdl", "bins": 3}, "use max_bins"),
        ({"monotone": "auto"}, "monotone needs method='optimal'"),
        ({"method": "mdl", "cuts": [1]}, "method needs cuts to learn"),
        ({"folds": 3}, 'folds needs output="woe"'),
    ],
)
def test_options_without_effect_are_refused(options, message):
    with pytest.raises(dp.ParameterError, match=message):
        dp.Discretize(**options)


@pytest.mark.parametrize(
    ("values", "bins"), [([0, 1], 2), ([4, 6, 8], 3), ([0.1, 0.2, 0.3, 0.4], 4), ([7], 1)]
)
def test_auto_bins_are_no_finer_than_tied_values(values, bins):
    assert (
        min(2, bins)
        <= len(cuts_of(fit(dp.Discretize(method="width", bins="auto"), x=values * 50))) + 1
        <= bins
    )


def test_a_float_lies_on_the_cut_that_reads_like_it():
    x = np.float32([0.1, 0.2])
    assert (
        fit_apply(dp.Discretize(cuts=[0.1]), x=x) == fit_apply(dp.Indicator(above=0.1), x=x) == {"x": [0, 1]}
    )


@pytest.mark.parametrize("rows", [50, 200_000])
@pytest.mark.parametrize("decimals", [9, 2, 0])
@pytest.mark.parametrize("ceiling", [0.5, 9])
def test_bin_counts_without_a_target(rows, decimals, ceiling):
    x = np.random.default_rng(0).normal(size=rows).round(decimals).clip(None, ceiling)
    fitted = fit(dp.Discretize(), x=pa.array([*x, INF, -INF, NAN, None]))
    assert learned(fitted)["count"] == [*np.bincount(np.searchsorted(cuts_of(fitted), x)), 2]
