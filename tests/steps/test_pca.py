from itertools import permutations

import numpy as np
import pyarrow as pa
import pytest
from helpers import NAN, apply, fit, fit_apply, matrix
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import dbprep as dp


def table(values):
    return pa.table({f"x{i}": column for i, column in enumerate(values.T)})


def correlated(rows, seed=0, width=6):
    return (
        np.random.default_rng(seed).normal(size=(rows, width))
        @ np.random.default_rng(9).normal(size=(width, width))
        + 5
    )


@pytest.mark.parametrize(
    ("step", "peer"),
    [
        (dp.PCA(), PCA()),
        (dp.PCA(components=2), PCA(2)),
        (dp.PCA(variance=0.9), PCA(0.9)),
        (dp.PCA(components=3, whiten=True), PCA(3, whiten=True)),
        (dp.PCA(standardize=True), make_pipeline(StandardScaler(), PCA())),
    ],
    ids=repr,
)
def test_equals_scikit_learn(step, peer):
    train, new = correlated(70_000), correlated(100, seed=1)
    result = dp.Pipeline(step).fit(table(train)).transform(table(new))
    np.testing.assert_allclose(matrix(result), peer.fit(train).transform(new), atol=1e-8)


def test_learned_equals_scikit_learn():
    train = correlated(300)
    peer = PCA(2).fit(train)
    learned = dp.Pipeline(dp.PCA(components=2)).fit(table(train)).learned("pca").df()
    np.testing.assert_allclose(learned.loading, peer.components_.ravel())
    last = learned.groupby("component").last()
    np.testing.assert_allclose(last.explained_variance, peer.explained_variance_)
    np.testing.assert_allclose(last.cumulative_share, peer.explained_variance_ratio_.cumsum())
    error = ((train - peer.inverse_transform(peer.transform(train))) ** 2).sum(axis=1).mean()
    assert last.reconstruction_error["pc2"] == pytest.approx(error)


@pytest.mark.parametrize("points", list(permutations([(0, 0), (1, 2), (2, 4)])))
def test_sign_and_rank_deficiency(points):
    x, z = zip(*points, strict=True)
    result = apply(fit(dp.PCA(whiten=False), x=x, z=z), x=[0, 1, 2, 3], z=[0, 2, 4, 1])
    np.testing.assert_allclose(
        [result["pc1"], result["pc2"]], np.array([[-1, 0, 1, 0], [0, 0, 0, 0]]) * 5**0.5, atol=1e-12
    )


def test_axes_without_variance_do_not_depend_on_row_order():
    rng = np.random.default_rng(0)
    train, new = rng.normal(size=(500, 2)) @ rng.normal(size=(2, 6)), table(rng.normal(size=(5, 6)))
    first, second = (dp.Pipeline(dp.PCA(whiten=True)).fit(table(rows)) for rows in (train, train[::-1]))
    np.testing.assert_allclose(matrix(first.transform(new)), matrix(second.transform(new)), atol=1e-9)
    loadings = [each.learned("pca").df().loading for each in (first, second)]
    np.testing.assert_allclose(*loadings, atol=1e-9)
    assert dp.Pipeline(dp.PCA(variance=1)).fit(table(train)).columns == ["pc1", "pc2"]


def test_equal_variances_give_the_columns_in_order():
    result = fit_apply(dp.PCA(), x=[1, 1, -1, -1], z=[1, -1, 1, -1])
    np.testing.assert_allclose([result["pc1"], result["pc2"]], [[1, 1, -1, -1], [1, -1, 1, -1]], atol=1e-12)


def test_large_offsets_and_unequal_units_equal_the_svd():
    train = correlated(50_000, width=4) * [1e7, 1, 1e-3, 1] + [0, 1e9, 0, 0]
    expected = (
        np.linalg.svd(train - train.astype(np.longdouble).mean(axis=0).astype(float), compute_uv=False) ** 2
        / 49_999
    )
    learned = dp.Pipeline(dp.PCA()).fit(table(train)).learned("pca").df()
    np.testing.assert_allclose(learned.explained_variance[::4], expected, rtol=1e-5)


def test_a_constant_column_gets_no_weight():
    result = fit_apply(dp.PCA(components=1, standardize=True), k=[0.1] * 2, x=[0, 4])
    assert result == {"pc1": [-1, 1]}


@pytest.mark.parametrize("missing", [None, NAN])
def test_missing_values(missing):
    with pytest.raises(dp.DataError, match=r"step 'pca', column 'z'.*Impute"):
        fit(dp.PCA(), x=[1, 2], z=[1.0, missing])
    assert apply(fit(dp.PCA(), x=[1, 2], z=[1, 1]), x=[1], z=[missing]) == {"pc1": [None], "pc2": [None]}


def test_names_and_places():
    columns = {"pc1": ["a"], "x": [1], "z": [2], "last": ["b"]}
    assert fit(dp.PCA(), **columns).columns == ["pc1", "pc1_2", "pc2", "last"]
    assert fit(dp.PCA(components=1, prefix="p", keep=True), **columns).columns == [
        "pc1",
        "x",
        "z",
        "p1",
        "last",
    ]


def test_more_terms_than_an_expression_may_nest():
    train = np.random.default_rng(0).normal(size=(30, 1100))
    result = dp.Pipeline(dp.PCA(components=1)).fit_transform(table(train))
    np.testing.assert_allclose(matrix(result), PCA(1, svd_solver="full").fit_transform(train), atol=1e-8)
    with pytest.raises(dp.LimitError, match=r"1,100 components of 1,100 columns.*max_loadings"):
        dp.Pipeline(dp.PCA(), max_loadings=1_000_000).fit(table(train))


def test_too_many_components():
    with pytest.raises(dp.ParameterError, match="1 columns cannot give 2"):
        fit(dp.PCA(components=2), x=[1, 2])


def test_rounding_noise_does_not_become_a_feature():
    source = pa.table({"c": np.random.default_rng(0).choice(["a", "b", "c"], 1000)})
    result = dp.Pipeline(dp.OneHot(), dp.PCA(), dp.Standardize(), dp.PCA()).fit_transform(source)
    assert result.columns == ["pc1", "pc2", "pc3"]
    np.testing.assert_allclose(matrix(result).std(axis=0), [1, 1, 0])
