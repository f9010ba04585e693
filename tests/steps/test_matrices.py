"""LDA, Whiten, SVD and RandomProjection."""

import json

import numpy as np
import pyarrow as pa
import pytest
import scipy.linalg
import scipy.sparse
from helpers import INF, apply, fit, fit_y, learned, matrix, reviews
from scipy.spatial.distance import pdist
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.random_projection import johnson_lindenstrauss_min_dim

import dbprep as dp


def columns(rows):
    return {f"x{at}": column for at, column in enumerate(rows.T)}


def as_map(rows):
    rows = scipy.sparse.csr_array(rows)
    return pa.MapArray.from_arrays(rows.indptr, [f"k{at:05}" for at in rows.indices], rows.data)


def scores(fitted, rows):
    return matrix(fitted.transform(pa.table(columns(rows))))


def figures(fitted, name):
    found = learned(fitted)
    return list(dict(zip(found["component"], found[name], strict=True)).values())


def assert_equal_but_for_sign(found, expected, atol=1e-8):
    np.testing.assert_allclose(found, expected * np.sign((found * expected).sum(axis=0)), atol=atol)


def class_scatters(rows, y):
    means = np.array([rows[y == each].mean(axis=0) for each in y])
    return (rows - means).T @ (rows - means), (means - rows.mean(axis=0)).T @ (means - rows.mean(axis=0))


@pytest.mark.parametrize("load", [load_iris, load_wine, load_digits])  # digits has constant columns
def test_lda_equals_scikit_learn(load):
    rows, y = load(return_X_y=True)
    fitted, peer = (
        fit_y(dp.LDA(), y=y.astype(str), **columns(rows)),
        LinearDiscriminantAnalysis().fit(rows, y),
    )
    found, expected = scores(fitted, rows), peer.transform(rows)
    within, between = class_scatters(found, y)
    np.testing.assert_allclose(within / (len(y) - len(set(y))), np.eye(len(within)), atol=1e-9)
    scale = found.std(axis=0) / expected.std(axis=0)  # its versions divide by rows, or by rows less classes
    assert min(abs(scale - 1).max(), abs(scale**2 - 1 + len(set(y)) / len(y)).max()) < 1e-9
    assert_equal_but_for_sign(found, expected * scale)
    np.testing.assert_allclose(figures(fitted, "fisher_ratio"), between.diagonal() / within.diagonal())
    np.testing.assert_allclose(figures(fitted, "explained_share"), peer.explained_variance_ratio_)
    loadings = np.reshape(learned(fitted)["loading"], (len(within), -1))
    assert (loadings.max(axis=1) > -loadings.min(axis=1)).all()


def test_lda_ignores_units_offsets_and_repeated_columns():
    rows, y = load_iris(return_X_y=True)
    other = np.column_stack([rows * [1e-8, 1, 1e8, 1] + [0, 1e6, 0, 0], rows[:, 3], rows[:, 0] - rows[:, 3]])
    found = [scores(fit_y(dp.LDA(), y=y.astype(str), **columns(each)), each) for each in (rows, other)]
    assert_equal_but_for_sign(*found, atol=1e-7)


def test_lda_keeps_a_direction_in_which_the_classes_do_not_vary():
    y = np.arange(90) % 3
    rows = np.random.default_rng(0).normal(size=(90, 2)) + y[:, None]
    rows[:, 0] = (y == 1) * 0.1
    fitted = fit_y(dp.LDA(), y=y.astype(str), **columns(rows))
    assert figures(fitted, "fisher_ratio")[0] == INF and 0 < figures(fitted, "fisher_ratio")[1] < 5
    first = rows[:, 0] - rows[:, 0].mean()
    np.testing.assert_allclose(scores(fitted, rows)[:, 0], first / first.std(ddof=1), atol=1e-9)


def test_lda_with_more_columns_than_rows_is_repeatable():
    rows, y = np.random.default_rng(0).normal(size=(12, 40)), np.array(list("abcd") * 3)
    found = [scores(fit_y(dp.LDA(), y=y[::step], **columns(rows[::step])), rows) for step in (1, -1)]
    np.testing.assert_allclose(*found, atol=1e-8)
    np.testing.assert_allclose(class_scatters(found[0], y)[0], 0, atol=1e-12)


@pytest.mark.parametrize("shrinkage", [0.2, 1.0, "auto"])
def test_lda_shrinkage_solves_the_textbook_problem(shrinkage):
    rows, y = load_wine(return_X_y=True)
    within, between = class_scatters(rows, y)
    fitted, goal = fit_y(dp.LDA(shrinkage=shrinkage), y=y.astype(str), **columns(rows)), np.diag(within)
    if shrinkage == "auto":
        from sklearn.covariance import oas

        centred = rows - np.array([rows[y == each].mean(axis=0) for each in y])
        shrinkage = oas(centred / centred.std(axis=0))[1] * (178 + 1) / (178 - 3 + 1)
    else:
        goal = np.full(13, goal.mean())
    ratios, vectors = scipy.linalg.eigh(between, (1 - shrinkage) * within + shrinkage * np.diag(goal))
    assert_equal_but_for_sign(
        scores(fitted, rows), (rows - rows.mean(axis=0)) @ vectors[:, :-3:-1] * 175**0.5
    )
    np.testing.assert_allclose(figures(fitted, "fisher_ratio"), ratios[:-3:-1])
    assert figures(fitted, "shrinkage")[0] == pytest.approx(shrinkage)


def test_lda_of_two_classes_points_along_scikit_learns_boundary():
    rows, y = load_wine(return_X_y=True)
    found = np.array(learned(fit_y(dp.LDA(shrinkage=0.1), y=y == 0, **columns(rows)))["loading"])
    (peer,) = LinearDiscriminantAnalysis("lsqr", shrinkage=0.1).fit(rows, y == 0).coef_
    np.testing.assert_allclose(found / found[0], peer / peer[0])


def test_lda_limits():
    with pytest.raises(dp.ParameterError, match="2 classes cannot give 2 components"):
        fit_y(dp.LDA(components=2), y=["a", "b"], x=[1, 2], z=[2, 1])
    with pytest.raises(dp.DataError, match="needs classes"):
        fit_y(dp.LDA(), y=[0.5, 1.5, 2.5], x=[1, 2, 3])
    same_means = fit_y(dp.LDA(), y=list("aabb"), x=[0.1, 0.7, 0.3, 0.5])
    assert apply(same_means, x=[5.0, None]) == {"ld1": [0, None]}


def test_whitening_equals_its_definitions():
    rows = load_wine().data
    centred, covariance = rows - rows.mean(axis=0), np.cov(rows.T)
    np.testing.assert_allclose(
        scores(fit(dp.Whiten(), **columns(rows)), rows),
        PCA(whiten=True, svd_solver="full").fit_transform(rows),
        atol=1e-8,
    )
    for ridge in (0, 0.5):
        fitted = fit(dp.Whiten(method="zca", ridge=ridge), **columns(rows))
        root = scipy.linalg.sqrtm(covariance + ridge * np.eye(13))
        assert fitted.columns == list(columns(rows))
        np.testing.assert_allclose(scores(fitted, rows), centred @ np.linalg.inv(root), atol=1e-8)
    by_correlation = (
        centred / rows.std(axis=0, ddof=1) @ np.linalg.inv(scipy.linalg.sqrtm(np.corrcoef(rows.T)))
    )
    fitted = fit(dp.Whiten(method="zca", standardize=True), **columns(rows))
    np.testing.assert_allclose(scores(fitted, rows), by_correlation, atol=1e-9)


def test_whitening_does_not_blow_up_what_never_varied():
    fitted = fit(dp.Whiten(method="zca"), a=[1, 2, 3], b=[1, 2, 3], k=[0.1] * 3)
    found = apply(fitted, a=[3], b=[3], k=[9])
    assert found == {"a": [pytest.approx(0.5**0.5)], "b": [pytest.approx(0.5**0.5)], "k": [0]}


@pytest.mark.parametrize("form", ["dense", "sparse", "both"])
def test_svd_equals_scikit_learn(form):
    rows = load_digits().data
    table = {"dense": columns(rows), "sparse": {"m": as_map(rows)}}.get(form)
    table = table or columns(rows[:, :20]) | {"m": as_map(rows[:, 20:50]), "n": as_map(rows[:, 50:])}
    fitted, peer = fit(dp.SVD(components=7), **table), TruncatedSVD(7, algorithm="arpack").fit(rows)
    np.testing.assert_allclose(matrix(fitted.transform(pa.table(table))), peer.transform(rows), atol=1e-8)
    np.testing.assert_allclose(figures(fitted, "singular_value"), peer.singular_values_)
    np.testing.assert_allclose(figures(fitted, "explained_variance"), peer.explained_variance_)
    np.testing.assert_allclose(figures(fitted, "explained_share"), peer.explained_variance_ratio_)


def test_lsa_equals_scikit_learn_and_folds_new_texts_in():
    texts = reviews()["review"].to_pylist()
    fitted = dp.Pipeline(dp.TfIdf("t"), dp.SVD(components=40)).fit(pa.table({"t": texts[:1500]}))
    words = TfidfVectorizer()
    peer = TruncatedSVD(40, algorithm="arpack").fit(words.fit_transform(texts[:1500]))
    new = [*texts[1500:1600], "", "zzzz"]
    expected = peer.transform(words.transform(new))
    np.testing.assert_allclose(matrix(fitted.transform(pa.table({"t": new}))), expected, atol=1e-7)
    np.testing.assert_allclose(fitted.to_numpy(pa.table({"t": new}))[0], expected, atol=1e-7)
    top = fitted.learned("svd").filter("component = 'sv3'").select("term").fetchall()
    assert [term for (term,) in top] == list(
        words.get_feature_names_out()[np.argsort(-abs(peer.components_[2]))[:20]]
    )


def test_a_large_vocabulary_is_never_dense():
    """Dense, these rows would take 40 GB."""
    texts = pa.table({"t": [f"a{i} b{i} g{i % 2} all" for i in range(50_000)]})
    fitted = dp.Pipeline(dp.TfIdf("t", idf=None, norm=None), dp.SVD(components=2)).fit(texts)
    # Rows share 1 with all others and 1 more with half of them, and have 2 to themselves.
    np.testing.assert_allclose(np.square(figures(fitted, "singular_value")), [75_002, 25_002])
    found = matrix(fitted.transform(texts))
    np.testing.assert_allclose(found**2, np.tile([75_002, 25_002], (50_000, 1)) / 50_000)


def spectrum(name):
    rng = np.random.default_rng(0)
    noise = scipy.sparse.random_array((900, 500), density=0.02, rng=rng).toarray()
    return {
        "flat": noise,
        "repeated": scipy.linalg.block_diag(noise, 5 * np.eye(25)),
        "all equal": np.eye(400),
        "low rank": noise[:, :6] @ noise[:6],
        "one huge column": np.column_stack([noise, 1e9 + rng.normal(size=900)]),
        "graded": noise * np.logspace(0, -40, 500),
    }[name]


@pytest.mark.parametrize("name", ["flat", "repeated", "all equal", "low rank", "one huge column", "graded"])
@pytest.mark.parametrize("form", ["dense", "sparse"])
def test_svd_of_hard_spectra_equals_lapack(name, form):
    rows = spectrum(name)
    table = columns(rows) if form == "dense" else {"m": as_map(rows)}
    fitted, expected = fit(dp.SVD(components=30), **table), np.linalg.svd(rows, compute_uv=False)[:30]
    expected[expected < 1e-14 * expected[0]] = 0
    np.testing.assert_allclose(figures(fitted, "singular_value"), expected, rtol=1e-5)
    found = fitted.to_numpy(pa.table(table))[0]
    np.testing.assert_allclose(np.linalg.norm(found, axis=0), expected, rtol=1e-5)
    unit = found[:, expected > 0] / expected[expected > 0]
    np.testing.assert_allclose(unit.T @ unit, np.eye(unit.shape[1]), atol=1e-4)


def test_sparse_rows_with_gaps():
    kind = pa.map_(pa.string(), pa.float64())
    rows = pa.array([{"a": 3.0}, {"b": 1.0}, None, {}, {"a": INF, "b": 99.0}], kind)
    fitted = fit(dp.SVD(), m=rows)
    new = pa.array([{"b": 2.0, "new": 7.0, "a": 1.0}, None, {"a": None}, {"b": INF}, {"new": None}], kind)
    assert apply(fitted, m=new) == {"sv1": [1, 0, None, None, 0], "sv2": [2, 0, None, None, 0]}
    with pytest.raises(dp.DataError, match="column 'm': the key 'a' has missing values"):
        fit(dp.SVD(), m=new)
    with pytest.raises(dp.DataError, match="no entry"):
        fit(dp.SVD(), m=rows[2:4])


@pytest.mark.parametrize("options", [{"components": 12}, {"variance": 0.3}])
def test_pca_of_many_columns_equals_scikit_learn(options, con):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(300, 2000)) + rng.normal(size=(300, 20)) @ rng.normal(size=(20, 2000)) + 1e6
    con.from_arrow(pa.table(columns(rows))).create("wide")
    fitted = dp.Pipeline(dp.PCA(**options)).fit("wide", con=con)
    peer = PCA(*options.values(), svd_solver="full").fit(rows)
    np.testing.assert_allclose(matrix(con.sql(fitted.sql("wide"))), peer.transform(rows), atol=1e-5)
    np.testing.assert_allclose(figures(fitted, "explained_share"), peer.explained_variance_ratio_)
    lost = ((rows - peer.inverse_transform(peer.transform(rows))) ** 2).sum(axis=1).mean()
    assert figures(fitted, "reconstruction_error")[-1] == pytest.approx(lost)


@pytest.mark.parametrize("kind", ["gaussian", "sparse", "orthogonal"])
def test_random_projection_keeps_distances(kind):
    rows = np.random.default_rng(0).normal(size=(30, 600))
    step = dp.RandomProjection(eps=0.4, kind=kind)
    found = fit(step, m=as_map(rows)).to_numpy(pa.table({"m": as_map(rows)}))[0]
    assert found.shape[1] == johnson_lindenstrauss_min_dim(30, eps=0.4)
    ratios = pdist(found, "sqeuclidean") / pdist(rows, "sqeuclidean")
    assert abs(ratios - 1).max() < 0.4 and abs(ratios.mean() - 1) < 0.06
    np.testing.assert_allclose(
        fit(step, **columns(rows)).to_numpy(pa.table(columns(rows)))[0], found, atol=1e-12
    )


def test_random_weights_have_their_distributions():
    def weights(**options):
        unit = pa.table({"m": as_map(np.eye(400))})
        return dp.Pipeline(dp.RandomProjection(components=100, **options)).fit(unit).to_numpy(unit)[0]

    assert scipy.stats.kstest(weights().ravel() * 10, "norm").pvalue > 0.01
    assert abs(np.corrcoef(weights().ravel(), weights(seed=1).ravel())[0, 1]) < 0.02
    values, counts = np.unique(weights(kind="sparse", density=1 / 3), return_counts=True)
    np.testing.assert_allclose(values, [-(0.03**0.5), 0, 0.03**0.5])
    np.testing.assert_allclose(counts / 40_000, [1 / 6, 2 / 3, 1 / 6], atol=0.01)
    assert np.mean(weights(kind="sparse") != 0) == pytest.approx(1 / 20, abs=0.005)
    np.testing.assert_allclose((both := weights(kind="orthogonal")).T @ both, 4 * np.eye(100), atol=1e-12)


def test_random_projection_limits():
    with pytest.raises(dp.ParameterError, match=r"eps=0.1 needs 594 components for 2 rows of only 1 columns"):
        fit(dp.RandomProjection(), x=[1, 2])
    with pytest.raises(dp.ParameterError, match="only one"):
        dp.RandomProjection(components=2, eps=0.5)


def test_ties_across_the_last_component_go_to_the_earlier_keys():
    rows = spectrum("repeated")
    expected = np.linalg.svd(rows, compute_uv=False)
    above = int((expected > 5 + 1e-9).sum())
    for order in (slice(None), slice(None, None, -1)):
        found = learned(fit(dp.SVD(components=above + 4), m=as_map(rows[order])))
        assert found["term"][20 * above :: 20] == ["k00500", "k00501", "k00502", "k00503"]
        assert found["loading"][20 * above :: 20] == pytest.approx([1] * 4)


@pytest.mark.parametrize("seed", [3, 4, 7])
def test_more_components_than_a_graded_rank(seed):
    rng = np.random.default_rng(seed)
    left, right = (np.linalg.qr(rng.normal(size=(size, 9)))[0] for size in (9, 260))
    fitted = fit(dp.SVD(components=50), m=as_map(left * 0.1 ** np.arange(9) @ right.T))
    np.testing.assert_allclose(
        figures(fitted, "singular_value"), [*0.1 ** np.arange(9), *[0] * 41], rtol=1e-6
    )


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_iteration_at_any_scale(scale):
    rows = np.random.default_rng(0).normal(size=(40, 420))
    found = figures(fit(dp.PCA(components=2), **columns(rows * scale)), "explained_variance")
    np.testing.assert_allclose(found, PCA(2, svd_solver="full").fit(rows).explained_variance_ * scale**2)
    with pytest.raises(dp.DataError, match="too large"):
        fit(dp.SVD(), x=[1e160, 1e160])


@pytest.mark.parametrize(
    ("step", "part", "value"),
    [
        (dp.SVD(), "variances", [1.0]),
        (dp.PCA(), "variances", [1.0]),
        (dp.LDA(), "between_shares", []),
        (dp.Whiten(), "inverse", [[1.0], [2.0]]),
        (dp.Whiten(), "loadings", [[1.0, 2.0], [2.0]]),
        (dp.RandomProjection(components=1), "loadings", [[1.0]]),
        (dp.RandomProjection(components=1), "keys", {"m": ["\ud800"]}),
    ],
)
def test_a_damaged_state_is_refused(step, part, value, tmp_path):
    fit_y(step, x=[1, 2, 4], z=[3, 1, 1], y=list("aab")).save(path := tmp_path / "fitted.json")
    content = json.loads(path.read_text())
    content["steps"][0]["state"][part] = value
    path.write_text(json.dumps(content))
    with pytest.raises(dp.FittedFileError, match="damaged"):
        dp.load(path)
