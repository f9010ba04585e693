"""Linear, Logistic, KNN and KMeans against scikit-learn and brute force."""

from itertools import combinations

import numpy as np
import pyarrow as pa
import pytest
from helpers import as_table, matrix, predictions
from scipy.spatial.distance import cdist
from sklearn import linear_model
from sklearn.cluster import KMeans as TheirKMeans
from sklearn.neighbors import KNeighborsClassifier

from dbprep.learners import KNN, KMeans, Linear, Logistic
from dbprep.methods.lloyd import on_all_rows
from dbprep.methods.passes import Block, Design, Held, Matrices


def mixed(rows):
    """A table of numbers and a category, both with gaps; learners' matrix of it; and a signal."""
    rng = np.random.default_rng(0)
    x, word = rng.normal(size=(rows, 3)) * [1, 30, 0.1] + [0, 500, 2], rng.choice(["a", "b", "c", None], rows)
    signal = x @ [1, 0.05, -8] - 9 + 2 * (word == "b") + rng.normal(size=rows)
    x[::9, 1] = np.nan
    filled = np.where(np.isnan(x), np.nanmean(x, axis=0), x)
    return (
        as_table(x).append_column("word", pa.array(word)),
        np.c_[filled, word[:, None] == np.array(["a", "b", "c"])],
        signal,
    )


def weights(learner, table):
    return matrix(learner.fit(table, target="y").learned("predict").select("weight"))[:, 0]


@pytest.mark.parametrize("ridge", [0, 25])
def test_least_squares(ridge):
    table, x, y = mixed(500)
    theirs, table = linear_model.Ridge(ridge).fit(x, y), table.append_column("y", [y])
    np.testing.assert_allclose(
        weights(Linear(ridge=ridge), table), [theirs.intercept_, *theirs.coef_], rtol=1e-9
    )
    np.testing.assert_allclose(predictions(Linear(ridge=ridge), table)[:, 0], theirs.predict(x), atol=1e-9)


def test_twin_columns_share_their_weight_far_from_zero():
    x = 1e9 + np.arange(50.0)
    np.testing.assert_allclose(weights(Linear(), as_table(np.c_[x, x], 2 * x))[1:], [1, 1], rtol=1e-9)


@pytest.mark.parametrize("outlier", [0, 1e7])
def test_least_absolute_error(outlier):
    table, x, y = mixed(400)
    y[:3] += outlier
    theirs = linear_model.QuantileRegressor(alpha=0).fit(x, y).predict(x)
    found = predictions(Linear("absolute"), table.append_column("y", [y]))[:, 0]
    assert np.abs(found - y).sum() == pytest.approx(np.abs(theirs - y).sum(), abs=1e-4)


@pytest.mark.parametrize("rows", [5, 8, 12])
def test_least_absolute_error_of_few_rows(rows):
    for seed in range(10):
        x, y = np.split(np.random.default_rng(seed).normal(size=(rows, 4)), [3], axis=1)
        theirs = linear_model.QuantileRegressor(alpha=0).fit(x, y[:, 0]).predict(x)
        found = predictions(Linear("absolute"), as_table(x, y[:, 0]))
        assert np.abs(found - y).sum() == pytest.approx(np.abs(theirs - y[:, 0]).sum(), rel=1e-8)


@pytest.mark.parametrize("method", ["trimmed", "median"])
@pytest.mark.parametrize("rows", [300, 30_000])
def test_resistant_fits_ignore_two_fifths_of_bad_rows(method, rows):
    """The bad rows lie far out in x too, which drags least squares and least absolute error to them."""
    rng, bad = np.random.default_rng(0), rows * 2 // 5
    x = rng.normal(size=(rows, 2))
    y = x @ [2, -3] + 5 + rng.normal(size=rows) / 10
    x[:bad] += 10
    y[:bad] += 100
    clean = linear_model.LinearRegression().fit(x[bad:], y[bad:])
    np.testing.assert_allclose(
        weights(Linear(method), as_table(x, y)), [clean.intercept_, *clean.coef_], atol=2e-3
    )
    assert abs(weights(Linear("absolute"), as_table(x, y))[1] - 2) > 1


def test_trimmed_squares_against_all_subsets():
    rng = np.random.default_rng(1)
    x = rng.normal(size=11)
    y = x + rng.normal(size=11) * np.repeat([0.1, 5], [7, 4])
    line = min(
        (np.polyfit(x[[*s]], y[[*s]], 1, full=True) for s in combinations(range(11), 7)),
        key=lambda fit: fit[1],
    )[0]
    errors = np.abs(y - np.polyval(line, x))
    near = errors <= 2.5 * 1.4826 * (1 + 5 / 9) * np.median(errors)
    np.testing.assert_allclose(
        weights(Linear("trimmed"), as_table(x[:, None], y))[::-1], np.polyfit(x[near], y[near], 1)
    )


@pytest.mark.parametrize(
    ("cuts", "ridge", "rows"),
    [([0], 1, 500), ([0], 0, 500), ([-1, 1, 3], 10, 500), ([1], 1, 420_000), ([-2, -1, 0, 1, 2], 1, 420_000)],
)
def test_logistic(cuts, ridge, rows):
    table, x, signal = mixed(rows)
    y = np.digitize(signal, cuts)
    theirs = linear_model.LogisticRegression(
        C=1 / ridge if ridge else np.inf, solver="newton-cholesky", tol=1e-12
    )
    x -= x.mean(axis=0)
    found = predictions(Logistic(ridge), table.append_column("y", [y.astype(str)]), "probability")
    np.testing.assert_allclose(found, theirs.fit(x, y).predict_proba(x)[:, -found.shape[1] :], atol=1e-7)


def test_classes_that_a_line_separates():
    table = pa.table({"x": [1, 2, 3, 4], "y": [False, False, True, True]})
    np.testing.assert_allclose(predictions(Logistic(0), table, "probability")[:, 0], [0, 0, 1, 1], atol=1e-8)


def test_neighbours_vote_as_scikit_learns():
    table, x, signal = mixed(400)
    y = np.digitize(signal, [-1, 2])
    found = predictions(KNN(7), table.append_column("y", [y.astype(str)]), "probability")
    np.testing.assert_allclose(found, KNeighborsClassifier(7).fit(x, y).predict_proba(x))


@pytest.mark.parametrize(
    ("distance", "p"),
    [
        *(("minkowski", p) for p in (1, 2, 3.5)),
        *((each, 2) for each in ("cosine", "correlation", "jaccard", "hamming")),
    ],
)
def test_each_distance_and_its_ties(distance, p):
    rng = np.random.default_rng(0)
    x, y = rng.integers(0, 4, (260, 6)) * [1, 1, 1, 1, 1, 1.5] + [0, 0, 0, 0, 0, 0.25], rng.normal(size=200)
    seen = x != 0 if distance == "jaccard" else x
    gaps = cdist(seen[200:], seen[:200], distance, **({"p": p} if distance == "minkowski" else {}))
    is_near = gaps <= np.sort(gaps)[:, 3:4] + 1e-13
    found = predictions(KNN(4, distance, p), as_table(x[:200], y), new=as_table(x[200:]))[:, 0]
    np.testing.assert_allclose(found, is_near @ y / is_near.sum(axis=1))


def test_hamming_counts_a_category_once():
    table = pa.table({"word": ["a", "b"], "u": [1, 0], "v": [1, 0], "w": [0, 0], "y": [1.5, 2.5]})
    new = pa.table({"word": ["a"], "u": [0], "v": [0], "w": [0]})
    assert predictions(KNN(1, "hamming"), table, new=new, target_kind="number").tolist() == [[2.5]]


@pytest.mark.parametrize("key", ["id", None])
def test_the_sample_is_bounded_and_fair_to_copies(key):
    y = np.repeat([0.0, 1.0, 2.0], [14_000, 5000, 1000])
    table = pa.table({"x": y, "y": y} | ({"id": np.arange(20_000)} if key else {}))
    fitted = KNN(1000, sample=500).fit(table, target="y", key=key)
    assert fitted.learned("predict").select("exemplars").fetchall() == [(500,)]
    assert matrix(fitted.transform(table[:1]).select("prediction"))[0, 0] == pytest.approx(
        y.mean(), abs=4 * y.std() / 500**0.5
    )


@pytest.mark.parametrize("held", [0, 4000, 10**6])
def test_steps_on_the_rows_near_a_border_are_lloyds_own(held, monkeypatch):
    monkeypatch.setattr("dbprep.methods.lloyd._VALUES_HELD", held)
    x = np.random.default_rng(0).normal(size=(5000, 3))
    found = on_all_rows(Matrices(Held(Block(x.T, x[:, 0])), Design([0] * 3, [None] * 3, [0] * 3)), x[:6], 0)
    np.testing.assert_allclose(found, TheirKMeans(6, init=x[:6], tol=0).fit(x).cluster_centers_)


@pytest.mark.parametrize("rows", [600, 40_000])
def test_k_means_ends_where_scikit_learn_does(rows):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, 3)) + 3 * rng.normal(size=(5, 3))[rng.integers(0, 5, rows)]
    centres = TheirKMeans(5, n_init=10, tol=0, random_state=0).fit(x).cluster_centers_
    fitted = KMeans(5, tolerance=0).fit(as_table(x + 1e6), output="distance")
    found = matrix(fitted.transform(as_table(x + 1e6)))
    expected = cdist(x, centres[np.argsort(centres[:, 0])])
    assert (found.min(axis=1) ** 2).sum() == pytest.approx((expected.min(axis=1) ** 2).sum(), rel=1e-5)
    np.testing.assert_allclose(found, expected, atol=0.02)


def test_few_different_rows_give_as_many_clusters():
    table = pa.table({"x": np.repeat([5.0, -1.0, 2.0], [30_000, 1, 500])})
    assert matrix(KMeans().fit(table).learned("cluster").select("centre"))[:, 0] == pytest.approx([-1, 2, 5])


@pytest.mark.parametrize("method", ["trimmed", "median"])
@pytest.mark.parametrize("as_indicators", [False, True])
def test_resistant_fits_keep_every_category(method, as_indicators):
    """The last category is too rare to be in the sample."""
    rng = np.random.default_rng(0)
    x, group = rng.normal(size=4000), np.append(np.arange(3997) % 20, [20] * 3)
    signal = x + 10 * group
    y = signal + rng.normal(size=4000) + 500 * (np.arange(4000) % 7 == 1)
    table = as_table(x[:, None], y).append_column("group", [group.astype(str)])
    if as_indicators:
        table = as_table(np.c_[x, group[:, None] == np.arange(1, 21)], y)
    assert np.abs(predictions(Linear(method, sample=500), table)[:, 0] - signal).max() < 2


@pytest.mark.parametrize("method", ["trimmed", "median"])
@pytest.mark.parametrize("spoilt", ["x", "y"])
def test_resistant_fits_ignore_huge_codes_for_missing(method, spoilt):
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    columns = {"x": x, "y": 3 * x + rng.normal(size=200) / 10 + 20 * (np.arange(200) >= 190)}
    columns[spoilt][:10] = 999_999_999_999
    np.testing.assert_allclose(weights(Linear(method), pa.table(columns)), [0, 3], atol=0.03)


@pytest.mark.parametrize("huge", [1e9, 1e12])
def test_a_far_row_on_its_own_side_does_not_move_a_logistic_fit(huge):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 1))
    y = x[:, 0] + rng.normal(size=200) / 2 > 0
    theirs = linear_model.LogisticRegression(tol=1e-10).fit(x, y).predict_proba(x)[:, 1:]
    table = as_table(np.r_[x, [[huge]]], np.append(y, True))
    np.testing.assert_allclose(predictions(Logistic(), table, "probability")[:-1], theirs, atol=1e-5)


def test_a_far_row_does_not_blur_the_other_clusters():
    x = np.random.default_rng(0).normal(size=200) + np.repeat([0, 10], 100)
    found = KMeans(3).fit(pa.table({"x": np.append(x, 999_999_999)})).learned("cluster").select("centre")
    np.testing.assert_allclose(matrix(found)[:, 0], [x[:100].mean(), x[100:].mean(), 999_999_999])


@pytest.mark.parametrize("seed", range(6))
def test_rounding_orders_no_clusters_and_settles_no_tie(seed):
    rng = np.random.default_rng(seed)
    group = rng.integers(0, 4, 300)
    table = as_table(np.c_[(group == 3) * (rng.random(300) + 5), 10 * group + rng.random(300)])
    assert np.array_equal(matrix(KMeans(4).fit(table).transform(table))[:, 0], group)
    rows = rng.permutation(60)
    table = pa.table({"word": (rows % 2).astype(str), "y": rows % 3})
    assert not predictions(Logistic(), table, target_kind="class").any()
