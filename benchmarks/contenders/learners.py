"""Training, predicting, cross-validation and the steps built on learners."""

import numpy as np

from benchmarks.contenders.binning import weka_instances
from benchmarks.contenders.shared import BATCH_ROWS, by_dbprep, from_matrix


def _roles(con):
    table = con.table("t")
    if "y" not in table.columns:
        return {}
    return {
        "key": "id",
        "target": "y",
        "target_kind": "number" if str(table.types[-1]) == "DOUBLE" else "class",
    }


def _fit(con, learner, *arguments, output="label", **options):
    from dbprep import learners

    return getattr(learners, learner)(*arguments, **options).fit("t", output=output, con=con, **_roles(con))


def _learned(fitted, figure, where="true"):
    found = fitted.learned(*fitted.pipeline.steps).filter(where).select(figure)
    return [value for (value,) in found.fetchall()]


def _rows(con, order="F"):
    """X and y. Scikit-learn's methods differ in the layout that spares them a copy."""
    columns = con.table("t").select("COLUMNS(lambda name: name <> 'id')").fetchnumpy()
    y = columns.pop("y", None)
    x = np.stack([np.ma.filled(each, np.nan) for each in columns.values()], axis=order == "C")
    return x if order == "C" else x.T, y


def _codes(con):
    """X with each category as its place, and y."""
    import polars as pl

    frame = con.table("t").select("* EXCLUDE id").pl()
    return frame.drop("y").with_columns(
        pl.col(pl.String).cast(pl.Categorical).to_physical()
    ).to_numpy(), frame["y"].to_numpy()


def baseline_dbprep(con):
    return _learned(_fit(con, "Baseline"), "probability_1")


def baseline_sklearn(con):
    from sklearn.dummy import DummyClassifier

    y = con.table("t").select("y").fetchnumpy()["y"]
    return [DummyClassifier().fit(y, y).class_prior_[1]]


def one_r_dbprep(con):
    return _learned(_fit(con, "OneR"), "rows")


def one_r_weka(con):
    import jpype

    instances = weka_instances(con)
    jpype.JClass("weka.classifiers.rules.OneR")().buildClassifier(instances)
    return []


def bayes_dbprep(con):
    return _learned(_fit(con, "NaiveBayes"), "deviation", "mean IS NOT NULL")


def _gaussian():
    from sklearn.naive_bayes import GaussianNB

    return GaussianNB(var_smoothing=0)


def bayes_sklearn(con):
    return np.sqrt(_gaussian().fit(*_rows(con)).var_).ravel().tolist()


def bayes_categories_dbprep(con):
    return [max(_learned(_fit(con, "NaiveBayes"), "probability", "\"column\" = 'c19'"))]


def bayes_categories_sklearn(con):
    from sklearn.naive_bayes import CategoricalNB

    x, y = _codes(con)
    return [np.exp(CategoricalNB().fit(x, y).feature_log_prob_[-1].max())]


_LABELLED_TEXTS = "SELECT text, length(text) % 2 AS y FROM t"


def bayes_text_dbprep(con):
    import dbprep as dp

    steps = dp.TfIdf("text", idf=None, norm=None), dp.Predict(dp.learners.NaiveBayes(), use_target=True)
    fitted = dp.Pipeline(*steps, target="y").fit(_LABELLED_TEXTS, con=con)
    return [fitted.learned("predict").filter("value IS NOT NULL").max("probability").fetchall()[0][0]]


def bayes_text_sklearn(con):
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.naive_bayes import MultinomialNB

    rows = con.sql(_LABELLED_TEXTS).fetchnumpy()
    return [
        np.exp(
            MultinomialNB()
            .fit(CountVectorizer().fit_transform(rows["text"]), rows["y"])
            .feature_log_prob_.max()
        )
    ]


def _tree(con):
    return _fit(
        con,
        "DecisionTree",
        "gini" if _roles(con)["target_kind"] == "class" else "mse",
        max_depth=8,
        min_leaf=1,
        prune=False,
    )


def tree_dbprep(con):
    """The mean square of what the leaves predict."""
    fitted = _tree(con)
    figure = "probability_0" if _roles(con)["target_kind"] == "class" else "prediction"
    return [
        np.average(
            np.square(_learned(fitted, figure, "is_leaf")), weights=_learned(fitted, "rows", "is_leaf")
        )
    ]


def _their_tree(x, y, **options):
    from sklearn import tree

    kind = tree.DecisionTreeRegressor if y.dtype == float else tree.DecisionTreeClassifier
    return kind(max_depth=8, **options).fit(x, y)


def tree_sklearn(con):
    tree = _their_tree(*_rows(con)).tree_
    return [np.average(tree.value[:, 0, 0] ** 2, weights=tree.n_node_samples * (tree.children_left < 0))]


def c45_dbprep(con):
    return _learned(_fit(con, "DecisionTree", max_depth=8), "rows")


def c45_sklearn(con):
    return [_their_tree(*_codes(con), criterion="entropy", min_samples_leaf=2).tree_.node_count]


def _weights(con, *arguments):
    return _learned(_fit(con, *arguments), "weight", '"column" IS NOT NULL')


def linear_dbprep(con):
    return _weights(con, "Linear")


def linear_sklearn(con):
    from sklearn.linear_model import Ridge  # which is faster than LinearRegression

    return Ridge(0, copy_X=False, solver="cholesky").fit(*_rows(con)).coef_.tolist()


def absolute_dbprep(con):
    return _weights(con, "Linear", "absolute")


def absolute_sklearn(con):
    from sklearn.linear_model import QuantileRegressor

    return QuantileRegressor(alpha=0, solver="highs-ipm").fit(*_rows(con)).coef_.tolist()


def trimmed_dbprep(con):
    return _weights(con, "Linear", "trimmed")


def median_dbprep(con):
    return _weights(con, "Linear", "median")


def trimmed_ransac(con):
    from sklearn.linear_model import RANSACRegressor

    return RANSACRegressor(random_state=0).fit(*_rows(con, "C")).estimator_.coef_.tolist()


median_ransac = trimmed_ransac


def logistic_dbprep(con):
    return [np.linalg.norm(_weights(con, "Logistic"))]


def _logistic(solver="newton-cholesky"):
    from sklearn.linear_model import LogisticRegression

    return LogisticRegression(solver=solver)


def logistic_sklearn(con):
    return [np.linalg.norm(_logistic().fit(*_rows(con, "C")).coef_)]


def logistic_lbfgs(con):
    """On standardized columns, without which it takes hundreds of steps."""
    x, y = _rows(con, "C")
    x -= x.mean(axis=0)
    x /= (scales := np.sqrt(np.einsum("ij,ij->j", x, x) / len(x)))
    return [np.linalg.norm(_logistic("lbfgs").fit(x, y).coef_ / scales)]


def k_means_dbprep(con):
    return _learned(_fit(con, "KMeans"), "centre")


def _k_means(con):
    from sklearn.cluster import KMeans

    return KMeans(random_state=0, copy_x=False).fit(_rows(con, "C")[0])


def k_means_sklearn(con):
    return _k_means(con).cluster_centers_.ravel().tolist()


def cluster_dbprep(con):
    return _fit(con, "KMeans").transform("t", con=con).to_arrow_reader(BATCH_ROWS)


def cluster_sklearn(con):
    return from_matrix(_k_means(con).labels_[:, None])


def _chances(con, fitted):
    return fitted.transform("t", con=con).select("* EXCLUDE id").to_arrow_reader(BATCH_ROWS)


def predict_bayes_dbprep(con):
    return _chances(con, _fit(con, "NaiveBayes", output="probability"))


def predict_bayes_sklearn(con):
    x, y = _rows(con)
    return from_matrix(_gaussian().fit(x, y).predict_proba(x)[:, 1:])


def predict_logistic_dbprep(con):
    return _chances(con, _fit(con, "Logistic", output="probability"))


def predict_logistic_sklearn(con):
    x, y = _rows(con, "C")
    return from_matrix(_logistic().fit(x, y).predict_proba(x)[:, 1:])


def predict_tree_dbprep(con):
    return _chances(con, _tree(con))


def predict_tree_sklearn(con):
    x, y = _rows(con)
    return from_matrix(_their_tree(x, y).predict(x)[:, None])


def predict_knn_dbprep(con):
    return _chances(con, _fit(con, "KNN"))


def predict_knn_sklearn(con):
    from sklearn.neighbors import KNeighborsClassifier

    x, y = _rows(con, "C")
    return from_matrix(KNeighborsClassifier().fit(x[:1000], y[:1000]).predict(x)[:, None])


predict_folds_dbprep = by_dbprep(
    lambda dp: dp.Predict(dp.learners.Logistic(), output="probability", keep=False)
)


def predict_folds_sklearn(con):
    from sklearn.model_selection import cross_val_predict

    _logistic().fit(*(rows := _rows(con, "C")))
    return from_matrix(cross_val_predict(_logistic(), *rows, method="predict_proba")[:, 1:])


impute_model_dbprep = by_dbprep(lambda dp: dp.ImputeModel())


def impute_model_sklearn(con):
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer
    from sklearn.tree import DecisionTreeRegressor

    return from_matrix(
        IterativeImputer(DecisionTreeRegressor(max_depth=8), max_iter=1, tol=1e9).fit_transform(_rows(con)[0])
    )


misclassified_dbprep = by_dbprep(lambda dp: dp.DropMisclassified(dp.learners.DecisionTree(max_depth=8)))


def misclassified_sklearn(con):
    from sklearn.model_selection import cross_val_predict
    from sklearn.tree import DecisionTreeClassifier

    x, y = _rows(con)
    return from_matrix(
        x[cross_val_predict(DecisionTreeClassifier(criterion="entropy", max_depth=8), x, y, n_jobs=-1) == y]
    )


def _pipelines(con):
    import dbprep as dp

    return {
        "scaled": dp.Pipeline(dp.Standardize(), **_roles(con)),
        "reduced": dp.Pipeline(dp.PCA(components=5), **_roles(con)),
    }


def _their_score(rows, *steps):
    from sklearn.model_selection import StratifiedKFold, cross_val_score
    from sklearn.pipeline import make_pipeline

    return cross_val_score(
        make_pipeline(*steps), *rows, cv=StratifiedKFold(shuffle=True, random_state=0)
    ).mean()


def validate_dbprep(con, learner="naive_bayes"):
    import dbprep as dp

    return list(
        dp.cross_validate(_pipelines(con)["scaled"], learner, "t", con=con).mean("score").fetchall()[0]
    )


def validate_sklearn(con, learner=_gaussian):
    from sklearn.preprocessing import StandardScaler

    return [_their_score(_rows(con, "C"), StandardScaler(), learner())]


def validate_estimator_dbprep(con):
    return validate_dbprep(con, _logistic())


def validate_estimator_sklearn(con):
    return validate_sklearn(con, _logistic)


def compare_dbprep(con):
    import dbprep as dp

    return [mean for _, mean, *_ in dp.compare(_pipelines(con), "naive_bayes", "t", con=con).fetchall()]


def compare_sklearn(con):
    from sklearn.decomposition import PCA
    from sklearn.dummy import DummyClassifier
    from sklearn.preprocessing import StandardScaler

    rows = _rows(con, "C")
    return [
        *(_their_score(rows, step, _gaussian()) for step in (StandardScaler(), PCA(5))),
        _their_score(rows, DummyClassifier()),
    ]
