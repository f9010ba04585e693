"""Scikit-learn's estimators in the place of learners."""

import pickle

import numpy as np
import pyarrow as pa
import pytest
from helpers import as_table, matrix, reviews
from sklearn import cluster, ensemble, linear_model, mixture, neural_network, svm
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import dbprep as dp
from dbprep.learners import Estimator, Logistic, NaiveBayes

PLAIN = dp.Pipeline(target="y")


def scores(learner, table, pipeline=PLAIN, **options):
    return matrix(dp.cross_validate(pipeline, learner, table, folds=3, **options).select("score"))[:, 0]


def named(estimator):
    return type(estimator).__name__


@pytest.mark.parametrize(
    "estimator",
    [
        svm.SVC(),
        ensemble.BaggingClassifier(),
        ensemble.AdaBoostClassifier(n_estimators=20),
        ensemble.GradientBoostingClassifier(n_estimators=20),
        ensemble.RandomForestClassifier(10),
        neural_network.MLPClassifier([20], "tanh", solver="lbfgs", max_iter=1000),
        make_pipeline(StandardScaler(), svm.NuSVC(nu=0.1)),
    ],
    ids=named,
)
def test_classifiers_learn_a_curve_that_a_line_cannot(estimator):
    x, y = make_moons(450, noise=0.1, random_state=0)
    table = as_table(x, np.array(["no", "yes"])[y])
    found = scores(estimator, table)
    assert found.mean() > 0.94 > scores(Logistic(), table).mean() and np.array_equal(
        found, scores(estimator, table)
    )
    assert scores(estimator, table, metric="auc").mean() > 0.97


@pytest.mark.parametrize("estimator", [svm.SVR(), ensemble.RandomForestRegressor(10)], ids=named)
def test_regressors(estimator):
    x = np.random.default_rng(0).uniform(-3, 3, (300, 1))
    assert scores(estimator, as_table(x, np.cos(x[:, 0])), metric="r2").min() > 0.97


@pytest.mark.parametrize("metric", ["accuracy", "log_loss", "auc"])
def test_an_estimator_sees_what_a_native_learner_does(metric):
    x, y = make_blobs(300, cluster_std=3, random_state=0)
    x[::7, 0] = np.nan
    table = as_table(x, y.astype(str)).append_column("word", pa.array(["a", None, "b"] * 100))
    theirs = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-12)
    np.testing.assert_allclose(
        scores(theirs, table, metric=metric), scores(Logistic(), table, metric=metric), rtol=1e-7
    )


def test_sparse_text_reaches_an_estimator():
    from sklearn.naive_bayes import MultinomialNB

    table, words = reviews().drop_columns("product")[:900], dp.Pipeline(dp.TfIdf("review"), target="score")
    found = [scores(each, table, words, metric="log_loss") for each in (MultinomialNB(), NaiveBayes())]
    np.testing.assert_allclose(*found, rtol=1e-9)


def test_an_estimator_that_takes_missing_values_gets_them():
    y = np.arange(300) % 2 == 0
    table = pa.table({"x": np.where(y, np.nan, 1.0), "y": y})
    assert scores(ensemble.HistGradientBoostingClassifier(max_iter=3), table).min() == 1
    assert scores(svm.SVC(), table).max() == 0.5


class Counting(ClassifierMixin, BaseEstimator):
    def fit(self, x, y):
        if len(x) != 50:
            raise ValueError(f"{len(x)} rows")
        return self

    def predict(self, x):
        return np.zeros(len(x))


def test_the_sample_is_stated_and_all_rows_are_tested():
    table = as_table(*make_moons(600))
    assert dp.cross_validate(PLAIN, Estimator(Counting(), sample=50), table, 3).fetchall() == [
        (at, 0.5, 50, 200) for at in range(3)
    ]
    with pytest.raises(dp.DataError, match=r"in fold 0, Counting\(\) failed: 400 rows"):
        scores(Counting(), table)
    with pytest.raises(dp.ParameterError, match="log_loss needs probabilities"):
        scores(svm.SVC(), table, metric="log_loss")


@pytest.mark.parametrize(
    "estimator",
    [
        cluster.AgglomerativeClustering(2, linkage="single"),
        cluster.DBSCAN(eps=0.2),
        cluster.HDBSCAN(20, copy=True),
        cluster.MiniBatchKMeans(2),
        mixture.GaussianMixture(2),
    ],
    ids=named,
)
def test_clusterers_score_new_rows_in_sql(estimator, con):
    is_curved = not isinstance(estimator, cluster.MiniBatchKMeans | mixture.GaussianMixture)
    x, y = (
        make_moons(700, noise=0.04, random_state=0)
        if is_curved
        else make_blobs(700, centers=2, random_state=1)
    )
    fitted = dp.Pipeline(dp.Cluster(learner=estimator)).fit(as_table(x[:500]))
    con.from_arrow(as_table(x[500:])).create("new")
    assert adjusted_rand_score(y[500:], matrix(con.sql(fitted.sql("new")))[:, -1]) == 1


@pytest.mark.parametrize("estimator", [cluster.DBSCAN(eps=0.08), cluster.HDBSCAN(10, copy=True)], ids=named)
def test_noise_stays_noise(estimator):
    x = np.r_[make_moons(300, noise=0.06, random_state=0)[0], [[9, 9]]]
    fitted = dp.Pipeline(dp.Cluster(learner=estimator)).fit(as_table(x))
    found = matrix(fitted.transform(as_table(np.r_[x, [[20, 20]]])))[:, -1]
    assert np.array_equal(found < 0, [*(estimator.fit_predict(x) < 0), True])


def test_a_tree_stands_in_for_an_estimator_that_fills():
    x = np.linspace(-3, 3, 400)
    table = pa.table({"x": x, "z": np.where(np.arange(400) % 8 == 4, np.nan, np.sin(x))})
    found = matrix(dp.Pipeline(dp.ImputeModel("z", svm.SVR(epsilon=0.01))).fit_transform(table))
    np.testing.assert_allclose(found[:, 1], np.sin(x), atol=0.06)


@pytest.mark.parametrize(
    "step",
    [
        dp.Cluster(learner=cluster.AgglomerativeClustering()),
        dp.ImputeModel("x0", ensemble.RandomForestRegressor(3)),
        dp.DropMisclassified(svm.SVC()),
    ],
    ids=named,
)
def test_a_fitted_file_holds_the_name_of_an_estimator_and_no_more(step, tmp_path):
    table, pipeline = as_table(*make_moons(100, noise=0.3, random_state=0)), dp.Pipeline(step, target="y")
    fitted = pickle.loads(pickle.dumps(pipeline)).fit(table)
    fitted.save(tmp_path / "f.json")
    loaded = dp.load(tmp_path / "f.json")
    assert loaded.transform(table, training=True).fetchall() == pipeline.fit_transform(table).fetchall()
    assert loaded.pipeline.to_plain()["steps"][0][step.type_name]["learner"]["estimator"][
        "estimator"
    ] == repr(step.learner.estimator)
    with pytest.raises(dp.ParameterError, match="but not the estimator"):
        loaded.pipeline.fit(table)
    with pytest.raises(dp.ParameterError, match="a recipe cannot hold"):
        pipeline.to_yaml()


def test_where_an_estimator_does_not_fit():
    with pytest.raises(dp.ParameterError, match="cannot be written as SQL"):
        dp.Predict(svm.SVC())
    with pytest.raises(dp.DataError, match="gives no predictions, but classes are wanted"):
        scores(StandardScaler(), as_table(*make_moons(30)))
    with pytest.raises(dp.DataError, match="found no cluster"):
        dp.Pipeline(dp.Cluster(learner=cluster.DBSCAN(eps=1e-9))).fit(as_table(make_moons(30)[0]))


@pytest.mark.parametrize("labels", [[1, 2], ["no", "yes"], [False, True], [1.0, 2.0]])
def test_an_estimator_knows_the_classes_by_their_labels(labels):
    table = as_table(np.random.default_rng(0).normal(size=(120, 1)), labels * 60)
    for favoured, recall in zip(labels, [0, 1], strict=True):
        estimator = linear_model.LogisticRegression(class_weight={favoured: 100})
        assert scores(estimator, table, metric="recall").tolist() == [recall] * 3


def test_classes_that_are_fractions_and_scores_of_pairs():
    x, y = make_blobs(120, centers=20 * np.eye(4), random_state=0)
    table, pipeline = as_table(x, 9 + y / 2), dp.Pipeline(target="y", target_kind="class")
    for metric in ("accuracy", "auc"):
        assert scores(svm.SVC(decision_function_shape="ovo"), table, pipeline, metric=metric).min() == 1


def test_a_sample_of_one_class_predicts_it():
    table = as_table(np.arange(300.0)[:, None], ["rare"] * 3 + ["usual"] * 297)
    assert scores(Estimator(svm.SVC(), sample=1), table).tolist() == [0.99] * 3
