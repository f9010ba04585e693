import math

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import INF, NAN, apply, fit, fit_apply, learned, matrix
from scipy import stats
from sklearn import preprocessing as peers

import dbprep as dp


def shapes(seed, rows=3000):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=rows)
    columns = {
        "normal": z,
        "tail": np.exp(2 * z),
        "left": -np.exp(z),
        "both": np.exp(z) - 1,
        "ties": rng.poisson(2, rows),
    }
    columns |= {"zeros": np.exp(z) * (rng.random(rows) < 0.4), "far": 50 + 5 * z}
    return pd.DataFrame(columns).astype(float).mask(rng.random((rows, len(columns))) < 0.05)


@pytest.mark.parametrize(
    ("step", "peer", "tolerance"),
    [
        (dp.RobustScale(), peers.RobustScaler(), 1e-12),
        (
            dp.RobustScale(center=False, quantiles=(0.1, 0.8)),
            peers.RobustScaler(with_centering=False, quantile_range=(10, 80)),
            1e-12,
        ),
        (dp.MaxAbs(), peers.MaxAbsScaler(), 1e-15),
        (dp.QuantileScale(), peers.QuantileTransformer(subsample=None), 1e-10),
        (dp.QuantileScale(quantiles=7), peers.QuantileTransformer(n_quantiles=7, subsample=None), 1e-12),
        (
            dp.QuantileScale(output="normal"),
            peers.QuantileTransformer(output_distribution="normal", subsample=None),
            1e-8,
        ),
        (dp.PowerTransform(), peers.PowerTransformer(), 2e-6),
        (dp.PowerTransform(standardize=False), peers.PowerTransformer(standardize=False), 2e-6),
    ],
    ids=repr,
)
def test_equals_scikit_learn_both_ways(step, peer, tolerance):
    seen, new = shapes(0), shapes(1)
    fitted, expected = dp.Pipeline(step).fit(seen), peer.fit(seen).transform(new)
    np.testing.assert_allclose(matrix(fitted.transform(new)), expected, rtol=tolerance, atol=tolerance)
    scaled = pd.DataFrame(expected, columns=seen.columns)
    back = peer.inverse_transform(scaled)
    np.testing.assert_allclose(matrix(fitted.inverse(scaled)), back, rtol=20 * tolerance, atol=20 * tolerance)


def test_robust_scale_per_group_and_without_a_range():
    frame = shapes(0)[["tail"]].assign(g=np.arange(3000) % 3)
    by = frame.groupby("g")["tail"].transform
    expected = (frame["tail"] - by("median")) / (by("quantile", 0.75) - by("quantile", 0.25))
    np.testing.assert_allclose(
        dp.Pipeline(dp.RobustScale(by="g")).fit_transform(frame).df()["tail"], expected
    )
    assert fit_apply(dp.RobustScale(), x=[5, 5, 5, 5, 8])["x"] == [0, 0, 0, 0, 3]


def test_max_abs_of_zeros():
    assert apply(fit(dp.MaxAbs(), x=[0, 0]), x=[0, -3])["x"] == [0, -3]


def test_quantile_scale_of_few_constant_and_outlying_values(either_sort):
    fitted = fit(dp.QuantileScale(), x=[10, 20, 40], k=[3, 3, 3])
    result = apply(fitted, x=[-INF, 10, 15, 30, 40, INF, NAN], k=[3] * 7)
    assert result == {"x": [0, 0, 0.25, 0.75, 1, 1, None], "k": [0] * 7}


def test_normal_scores_equal_scipy():
    shares = np.r_[np.geomspace(1e-7, 0.5, 300), 1 - np.geomspace(1e-7, 0.5, 300)]
    fitted = fit(dp.QuantileScale(output="normal"), x=[0, 1])
    np.testing.assert_allclose(apply(fitted, x=shares)["x"], stats.norm.ppf(shares), rtol=2e-9, atol=1e-15)
    z = np.linspace(-5.1, 5.1, 99)
    np.testing.assert_allclose(
        matrix(fitted.inverse(pa.table({"x": z})))[:, 0], stats.norm.cdf(z), atol=1e-14
    )


@pytest.mark.parametrize("name", ["tail", "far", "tiny", "huge", "outlier", "two"])
def test_the_power_is_scipys(name):
    z = np.random.default_rng(0).normal(size=20_000)
    columns = {
        "tail": np.exp(2 * z),
        "far": 50 + 5 * z,
        "tiny": 1e-3 * np.exp(z / 2),
        "huge": 1e30 * np.exp(z / 2),
    }
    x = (columns | {"outlier": np.r_[100 + 10 * z, 1e4], "two": 1.0 + (z > 1)})[name]
    # On positive values Yeo-Johnson is Box-Cox of 1 + x, whose likelihood SciPy computes more accurately.
    for method, shifted in [("box-cox", x), ("yeo-johnson", 1 + x)]:
        fitted = fit(dp.PowerTransform(method=method), x=x)
        (power,) = learned(fitted)["lambda"]
        nudge = 1e-3 * max(1, abs(power))
        assert np.argmax([stats.boxcox_llf(power + by, shifted) for by in (-nudge, 0, nudge)]) == 1
        result = np.array(apply(fitted, x=x)["x"])
        assert (result.mean(), result.std()) == pytest.approx((0, 1), abs=1e-8)


def test_box_cox_equals_scipy():
    x = np.random.default_rng(0).gamma(2, size=1000)
    expected, power = stats.boxcox(x)
    fitted = fit(dp.PowerTransform(method="box-cox", standardize=False), x=x)
    assert learned(fitted)["lambda"] == [pytest.approx(power, abs=1e-6)]
    np.testing.assert_allclose(apply(fitted, x=x)["x"], expected, atol=1e-5)
    found = learned(fit(dp.PowerTransform(method="box-cox"), x=x))
    assert found["mean"] + found["scale"] == pytest.approx([expected.mean(), expected.std()], abs=1e-6)


def test_yeo_johnson_of_a_sign_that_fit_never_saw():
    for x in (np.array([1.0, 2, 4, 9, 30]), -np.array([1.0, 2, 4, 9, 30])):
        fitted, new = fit(dp.PowerTransform(), x=x), np.array([-5.0, -0.5, 0, 0.5, 5])
        found = learned(fitted)
        expected = (stats.yeojohnson(new, found["lambda"][0]) - found["mean"][0]) / found["scale"][0]
        np.testing.assert_allclose(apply(fitted, x=new)["x"], expected, rtol=1e-11)
        np.testing.assert_allclose(matrix(fitted.inverse(pa.table({"x": expected})))[:, 0], new, atol=1e-10)


def test_years_stay_apart_under_a_steep_power():
    years = [1950, 1951, 1951, 1952, 1953, 1955, 1960, 1975, 2020]
    result = fit_apply(dp.PowerTransform(), x=years)["x"]
    assert stats.rankdata(result).tolist() == stats.rankdata(years).tolist()
    with pytest.raises(dp.DataError, match="standardize=True"):
        fit(dp.PowerTransform(standardize=False), x=years)


def test_box_cox_refuses_what_is_not_positive():
    with pytest.raises(
        dp.DataError, match=r"step 'power_transform', column 'x': Box-Cox is not defined for the value '0"
    ):
        fit(dp.PowerTransform(method="box-cox"), x=[0, 1, 2])
    with pytest.raises(dp.DataError, match="'-1"):
        apply(fit(dp.PowerTransform(method="box-cox"), x=[1, 2, 5]), x=[-1])
    lenient = fit_apply(dp.PowerTransform(method="box-cox", invalid="missing"), x=[0, 1, 2, 5])["x"]
    assert lenient == [None, *fit_apply(dp.PowerTransform(method="box-cox"), x=[1, 2, 5])["x"]]


def test_a_constant_column_under_a_power():
    assert apply(fit(dp.PowerTransform(), x=[3, 3]), x=[3, 4, -1])["x"] == pytest.approx([0, 1, -4])


@pytest.mark.parametrize("p", [1, 2, 3.5, math.inf])
def test_normalize_rows_equals_numpy(p):
    frame = shapes(0, 200)
    expected = 3 * frame.div(np.linalg.norm(frame.fillna(0), p, axis=1), axis=0)
    np.testing.assert_allclose(
        matrix(dp.Pipeline(dp.NormalizeRows(p=p, length=3)).fit_transform(frame)), expected, rtol=1e-13
    )


def test_normalize_rows_at_the_extremes():
    result = fit_apply(dp.NormalizeRows(), a=[0, 3e200, 3e-200, INF, None], b=[0, -4e200, 4e-200, 1, None])
    assert result == {
        "a": pytest.approx([0, 0.6, 0.6, None, None]),
        "b": pytest.approx([0, -0.8, 0.8, None, None]),
    }


def test_normalize_rows_of_many_columns():
    result = fit_apply(dp.NormalizeRows(), **{f"x{i}": [2.0] for i in range(1024)})
    assert set(map(tuple, result.values())) == {(1 / 32,)}


@pytest.mark.parametrize(
    ("options", "bounds"),
    [
        ({"lower": 0.5, "upper": 10}, lambda x: (0.5, 10)),
        ({"upper": 2}, lambda x: (None, 2)),
        ({"quantiles": (0.05, 0.9)}, lambda x: x.quantile([0.05, 0.9])),
        ({"iqr": 0.1}, lambda x: x.quantile([0.25, 0.75]) + 0.1 * stats.iqr(x.dropna()) * np.array([-1, 1])),
        ({"zscore": 0.1}, lambda x: x.mean() + 0.1 * x.std(ddof=0) * np.array([-1, 1])),
        ({"lower": 1, "quantiles": (0.05, 0.9)}, lambda x: (1, x.quantile(0.9))),
        ({"lower": 1e6, "iqr": 1}, lambda x: (1e6, None)),
    ],
)
def test_clip_equals_pandas(options, bounds):
    frame = shapes(0)[["tail"]]
    result = matrix(dp.Pipeline(dp.Clip(**options)).fit_transform(frame))[:, 0]
    np.testing.assert_allclose(result, frame["tail"].clip(*bounds(frame["tail"])), rtol=1e-12)


def test_clipping_missing_and_infinite_values():
    assert fit_apply(dp.Clip(lower=0, upper=10), x=[None, NAN, -INF, INF])["x"] == [None, None, 0, 10]


@pytest.mark.parametrize(
    "options", [{}, {"iqr": 1, "zscore": 1}, {"lower": 2, "upper": 1}, {"quantiles": (0.9, 0.1)}]
)
def test_clip_needs_one_sound_rule(options):
    with pytest.raises(dp.ParameterError, match="Clip"):
        dp.Clip(**options)


def test_a_power_keeps_the_few_values_among_zeros_apart():
    x = np.r_[np.zeros(3000), 144, 228, 368, 444, 480, 512, 800]
    fitted = fit(dp.PowerTransform(), x=x)
    result = fitted.transform(pa.table({"x": x})).to_arrow_table()
    assert len(set(result["x"].to_pylist())) == 8
    np.testing.assert_allclose(matrix(fitted.inverse(result))[:, 0], x, rtol=1e-4, atol=1e-12)


@pytest.mark.parametrize("scale", [1e-170, 1e-20, 1e12, 1e100])
def test_a_power_at_any_magnitude(scale):
    x = np.random.default_rng(0).normal(size=500) * scale
    result = np.array(fit_apply(dp.PowerTransform(), x=x)["x"])
    assert (result.mean(), result.std()) == pytest.approx((0, 1), abs=1e-6)
    assert np.array_equal(result.argsort(), x.argsort())


def test_tied_values_get_their_mean_rank():
    """Here scikit-learn can be half a rank off, when rounding moves a quantile beside its tie."""
    x = np.random.default_rng(0).normal(size=104).round(1)
    expected = np.where(x == x.min(), 0, np.where(x == x.max(), 1, (stats.rankdata(x) - 1) / 103))
    np.testing.assert_allclose(fit_apply(dp.QuantileScale(), x=x)["x"], expected, rtol=1e-14)
