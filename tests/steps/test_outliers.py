"""Outliers, against NumPy and SciPy."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import INF, NAN, ROOT, apply, fit, fit_apply, learned
from scipy import stats
from scipy.spatial.distance import cdist

import dbprep as dp

METHODS = ["iqr", "zscore", "mad", "mahalanobis"]


def distances(method, x):
    """Per row and column, but per row alone for Mahalanobis."""
    if method == "iqr":
        low, high = np.nanquantile(x, [0.25, 0.75], axis=0)
        return np.fmax(low - x, x - high) / (high - low)
    if method == "zscore":
        return np.abs(stats.zscore(x, nan_policy="omit"))
    if method == "mad":
        return np.abs(x - np.nanmedian(x, axis=0)) / stats.median_abs_deviation(
            x, scale="normal", nan_policy="omit"
        )
    return cdist(x, [x.mean(axis=0)], "mahalanobis", VI=np.linalg.inv(np.cov(x.T)))


def heavy_tails():
    return np.random.default_rng(0).standard_t(3, (2000, 3)) @ [[1, 5, 0], [0, 1, 0], [0, 30, 900]] + [
        0,
        1e6,
        -5,
    ]


def flags(step, x):
    return np.array(fit_apply(step, **{f"x{at}": each for at, each in enumerate(x.T)})["outlier"], bool)


@pytest.mark.parametrize(
    ("method", "customary"),
    [("iqr", 1.5), ("zscore", 3), ("mad", 3.5), ("mahalanobis", stats.chi(3).isf(0.001))],
)
def test_flags_and_dropped_rows(method, customary):
    x = heavy_tails()
    for threshold in (None, 2.0):
        expected = distances(method, x).max(axis=1) > (threshold or customary)
        assert expected.any()
        assert (flags(dp.FlagOutliers(method=method, threshold=threshold), x) == expected).all()
        left = dp.Pipeline(dp.DropOutliers(method=method, threshold=threshold)).fit_transform(pd.DataFrame(x))
        np.testing.assert_array_equal(left.df(), x[~expected])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("share", [0.0001, 0.0005, 0.029, 0.9])
def test_a_share_is_the_farthest_rows(method, share):
    x = heavy_tails()
    farthest = np.argsort(-distances(method, x).max(axis=1))[: round(2000 * share)]
    assert np.flatnonzero(flags(dp.FlagOutliers(method=method, share=share), x)).tolist() == sorted(farthest)


def test_a_share_counts_infinite_and_missing_rows():
    x = [INF, None, 90, 50, *range(16)]
    assert fit_apply(dp.FlagOutliers(share=0.1), x=x)["outlier"][:5] == [1, None, 1, 0, 0]


@pytest.mark.parametrize("method", METHODS[:3])
def test_per_group_and_per_column_on_penguins(method):
    frame = pd.read_csv(ROOT / "examples" / "penguins.csv")
    names = ["bill_length_mm", "bill_depth_mm"]
    step = dp.FlagOutliers(names, method, 1.21, by="species", per_column=True)
    result = dp.Pipeline(step).fit_transform(frame).df()[[f"{name}_outlier" for name in names]]
    for _, group in frame.groupby("species"):
        far = distances(method, group[names].to_numpy())
        expected = np.where(np.isnan(far), NAN, far > 1.21)
        np.testing.assert_array_equal(result.loc[group.index].astype(float), expected)


def test_new_rows_meet_the_fences_of_the_fit():
    fitted = fit(dp.FlagOutliers(), x=np.arange(1.0, 6), z=[1, 2, 3, 4, 5])
    assert learned(fitted) == {
        "column": ["x", "z"],
        "threshold": [1.5] * 2,
        "lower": [-1, -1],
        "upper": [7, 7],
    }
    result = apply(fitted, x=[7, 7.01, None, NAN, -INF, None], z=[-1, 3, 3, 9, 3, None])
    assert result["outlier"] == [0, 1, 0, 1, 1, None]


@pytest.mark.parametrize("method", ["iqr", "mad"])
def test_a_column_of_mostly_one_value_does_not_lose_all_others(method):
    amounts = [0] * 80 + list(range(100, 1000, 50)) + [900, 50_000]
    result = fit_apply(
        dp.FlagOutliers(method=method), flag=[0] * 95 + [1] * 5, amount=amounts, same=[0.1] * 100
    )
    assert result["outlier"] == [0] * 99 + [1]


def test_mahalanobis_sees_what_no_single_column_shows():
    x = np.random.default_rng(0).normal(size=500)
    fitted = fit(
        dp.FlagOutliers(method="mahalanobis"), x=x, z=x + np.roll(x, 1) / 10, twin=2 * x, same=np.ones(500)
    )
    result = apply(fitted, x=[2, 1, INF, None], z=[2, -1, 0, 0], twin=[4, 2, 0, 0], same=[1] * 4)
    assert result["outlier"] == [0, 1, 1, None]


def test_training_rows_may_be_dropped_for_their_target():
    table = pa.table({"x": range(6), "y": [1.0, 2.0, 3.0, 2.0, 1.0, 99.0]})
    assert len(dp.Pipeline(dp.DropOutliers("y"), target="y").fit_transform(table)) == 5
