"""Baseline, OneR and NaiveBayes, and what all learners have in common."""

import json
import pickle

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from helpers import INF, NAN, WEKA, as_table, assert_same, matrix, needs_weka, predictions, reviews, weather
from scipy.special import softmax
from scipy.stats import norm
from sklearn.naive_bayes import CategoricalNB, GaussianNB, MultinomialNB

import dbprep as dp
from dbprep.learners import KNN, Baseline, DecisionTree, KMeans, Linear, Logistic, NaiveBayes, OneR


def test_the_baseline_is_the_majority_or_the_mean():
    classes = pa.table({"x": range(6), "y": ["c", "b", "c", "b", "a", None]})
    assert Baseline().fit(classes, target="y").transform(classes).fetchall() == [("b",)] * 6
    assert predictions(Baseline(), classes, "probability")[0].tolist() == [0.2, 0.4, 0.4]
    assert predictions(Baseline(), pa.table({"x": range(5), "y": [1, 2, 6, NAN, INF]}))[0, 0] == 3


def test_one_rule_for_the_weather():
    fitted = OneR().fit(weather(), target="y")
    assert str(fitted).endswith(
        "outlook = overcast: yes (4 rows)\noutlook = rainy: yes (5 rows, 2 wrong)\n"
        "outlook = sunny: no (5 rows, 2 wrong)"
    )
    assert fitted.transform(pa.table({"outlook": ["sunny", "foggy", None]})).fetchall() == [
        ("no",),
        ("yes",),
        ("yes",),
    ]


@pytest.mark.parametrize("least", [1, 3, 6, 40])
def test_one_rule_for_a_number_against_a_plain_scan(least, either_sort, monkeypatch):
    monkeypatch.setattr("dbprep.methods.holte._COUNTS_AT_ONCE", 50)
    rng = np.random.default_rng(least)
    x = rng.integers(0, 120, 500).astype(float)
    y = (x // 25 + (rng.random(500) < 0.4) * rng.integers(0, 3, 500)).astype(int) % 3
    x[:30] = NAN
    buckets = []
    for value in np.unique(x[30:]):
        counts = np.bincount(y[buckets[-1]], minlength=3) if buckets else None
        if counts is not None and (
            counts.max() < least or counts.argmax() == np.bincount(y[x == value]).argmax()
        ):
            buckets[-1] |= x == value
        else:
            buckets.append(x == value)
    expected = sum(rows * np.bincount(y[rows]).argmax() for rows in [*buckets, np.isnan(x)])
    assert np.array_equal(
        predictions(OneR(least), pa.table({"x": x, "y": y}), target_kind="class")[:, 0], expected
    )


@needs_weka
@pytest.mark.parametrize("name", ["iris", "diabetes", "vote", "credit_g", "labor"])
def test_one_rule_is_as_good_as_wekas(name):
    path, weka = WEKA / f"{name}.parquet", json.loads((WEKA / f"{name}.json").read_text())
    scored = OneR().fit(path, target=weka["target"]).transform(path, include_target=True)
    assert 100 * dp.metrics.accuracy(scored, weka["target"], "prediction") == pytest.approx(
        max(weka["one_r"].values())
    )


@pytest.mark.parametrize("shift", [0, 1e9])
def test_gaussian_bayes(shift):
    rng = np.random.default_rng(0)
    y = np.sort(rng.integers(0, 3, 900))
    x = (rng.normal(size=(900, 4)) * (1 + y[:, None]) + y[:, None] * [0, 1, 2, 50] + shift) - shift
    expected = GaussianNB(var_smoothing=0).fit(x, y).predict_proba(x)
    np.testing.assert_allclose(
        predictions(NaiveBayes(), as_table(x + shift, y.astype(str)), "probability"),
        expected,
        atol=1e-6 if shift else 1e-12,
    )


@pytest.mark.parametrize("smoothing", [1, 0.2])
def test_categorical_bayes_in_log_space(smoothing):
    """The product of so many chances is 0 as a DOUBLE."""
    rng = np.random.default_rng(0)
    x, y = rng.integers(0, 40, (600, 220)), rng.integers(0, 2, 600)
    expected = CategoricalNB(alpha=smoothing).fit(x, y).predict_proba(x[:20])[:, 1:]
    table = as_table(x.astype(str), y)
    np.testing.assert_allclose(
        predictions(NaiveBayes(smoothing), table, "probability", table[:20]), expected, rtol=1e-9
    )


def test_bayes_skips_what_is_missing_or_unseen():
    table = pa.table(
        {
            "c": ["u", "u", None, "v", "u"],
            "x": [1, 3, INF, 4, 8],
            "same": [0.1] * 5,
            "y": ["a"] * 3 + ["b"] * 2,
        }
    )
    new = pa.table({"c": ["u", None, "w"], "x": [NAN, 4, None], "same": [7.0] * 3})
    likelihoods = [[3 / 4, 2 / 4], [norm.pdf(4, 2, 1), norm.pdf(4, 6, 2)], [1, 1]]
    expected = softmax(np.log(np.multiply(likelihoods, [3 / 5, 2 / 5])), axis=1)[:, 1]
    np.testing.assert_allclose(predictions(NaiveBayes(), table, "probability", new)[:, 0], expected)


def test_a_class_without_spread_has_no_veto():
    table = pa.table({"x": [0.0, 0, 0, 0, 2, 0], "y": ["a"] * 3 + ["b"] * 3})
    a, b = norm.pdf(0.5, 0, np.sqrt(np.var([0, 0, 0, 0, 2, 0]) / 4)), norm.pdf(0.5, 2 / 3, np.std([0, 2, 0]))
    found = predictions(NaiveBayes(), table, "probability", pa.table({"x": [0.5, 1e300]}))[:, 0]
    np.testing.assert_allclose(found, [b / (a + b), 0.5])


def test_multinomial_bayes_on_text():
    roles, words = {"target": "score", "kinds": {"review": "text"}}, dp.TfIdf("review", idf=None, norm=None)
    table = reviews().drop_columns("product")
    train, test = table[:3000], table[3000:]
    counts = dp.Pipeline(words, **roles).fit(train)
    expected = MultinomialNB().fit(*counts.to_numpy(train)).predict_proba(counts.to_numpy(test)[0])[:, 1]
    step = dp.Predict(NaiveBayes(), output="probability", keep=False)
    np.testing.assert_allclose(
        matrix(dp.Pipeline(words, step, **roles).fit(train).transform(test))[:, 0], expected, rtol=1e-9
    )
    stored = [counts.transform(each, include_target=True).to_arrow_table() for each in (train, test)]
    np.testing.assert_allclose(
        matrix(dp.Pipeline(step, target="score").fit(stored[0]).transform(stored[1]))[:, 0],
        expected,
        rtol=1e-9,
    )


def test_bayes_refuses_negative_counts(con):
    with pytest.raises(dp.DataError, match="column 'bag': it has negative values"):
        NaiveBayes().fit(
            "SELECT MAP {'k': range - 1.0} AS bag, range = 0 AS y FROM range(3)", target="y", con=con
        )


CLASSIFIERS = [Baseline(), OneR(), NaiveBayes(0), DecisionTree(), Logistic(), KNN(), KNN(distance="hamming")]
REGRESSORS = [
    Baseline(),
    DecisionTree(),
    KNN(distance="cosine"),
    Linear(),
    *map(Linear, ["absolute", "trimmed", "median"]),
]
CASES = [*((each, "c") for each in CLASSIFIERS), *((each, "n") for each in REGRESSORS), (KMeans(3), None)]
every_learner = pytest.mark.parametrize(("learner", "target"), CASES, ids=repr)


def awkward(rows, target):
    return (
        "SELECT 7 AS same, NULL::DOUBLE AS blank, NULL AS untyped,"
        " CASE WHEN range % 7 > 0 THEN sin(range) END AS x,"
        " ['u', 'U', NULL][range % 3 + 1] AS word, DATE '2020-01-01' + range::INT AS day,"
        " range % 5 = 0 AS flag"
        + {
            "c": ", (sin(range) > 0.3)::VARCHAR AS c",
            "n": ", sin(range) + range % 3 + cos(9 * range) AS n",
            None: "",
        }[target]
        + f" FROM range({rows})"
    )


@every_learner
@pytest.mark.parametrize("rows", [3, 200])
def test_every_learner_predicts_for_every_row_in_plain_sql(learner, target, rows, con, tmp_path):
    fitted = learner.fit(awkward(rows, target), target=target, con=con)
    fitted.save(tmp_path / "f.json")
    con.sql(
        f"CREATE TABLE t AS {awkward(300, None)} UNION ALL BY NAME"
        " SELECT 'inf'::DOUBLE AS x, 'new' AS word, DATE 'infinity' AS day"
    )
    expected = fitted.transform("t", con=con).to_arrow_table()
    assert expected.num_rows == 301 and not expected[0].null_count
    assert target != "n" or np.isfinite(expected[0].to_numpy()).all()
    for copy in (dp.load(tmp_path / "f.json"), pickle.loads(pickle.dumps(fitted))):
        assert_same(con.sql(copy.sql("t")).to_arrow_table(), expected)
        assert str(copy) == str(fitted) and copy.learned(*copy.pipeline.steps).fetchall()
    assert dp.Pipeline.from_yaml(fitted.pipeline.to_yaml()) == fitted.pipeline


@every_learner
def test_a_model_does_not_depend_on_how_its_rows_arrive(learner, target, monkeypatch):
    table, results = duckdb.sql(awkward(12_000, target)).to_arrow_table(), []
    for threads, order in [(1, np.arange(12_000)), (4, np.random.default_rng(0).permutation(12_000))]:
        with duckdb.connect(config={"threads": threads}) as con:
            fitted = learner.fit(table.take(order), target=target, con=con)
        results.append(fitted.transform(table[:300]).to_arrow_table())
        monkeypatch.setattr("dbprep.statistics.examples.VALUES_HELD", 0)
        monkeypatch.setattr("dbprep.statistics.examples._BLOCK_VALUES", 0)
    assert_same(*results, 1e-7)


def test_a_learner_in_a_recipe():
    recipe = (
        "steps:\n- predict: {learner: {decision_tree: {max_depth: 3}}}\n"
        "- drop_misclassified: {learner: [one_r, knn]}"
    )
    assert dp.Pipeline.from_yaml(recipe) == dp.Pipeline(
        dp.Predict(DecisionTree(max_depth=3)), dp.DropMisclassified([OneR(), KNN()])
    )


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        ("naive_base", "no learner 'naive_base'. Did you mean 'naive_bayes'"),
        ({"knn": {"kk": 3}}, "no option 'kk'"),
        (NaiveBayes, r"Write NaiveBayes\(\)"),
        (3, "3 is not a learner"),
    ],
)
def test_what_is_not_a_learner(learner, message):
    with pytest.raises(dp.ParameterError, match=message):
        dp.Predict(learner)


@pytest.mark.parametrize(
    ("learner", "columns", "error", "message"),
    [
        (Linear(), "range AS x, range % 2 = 0 AS y", dp.DataError, "gives numbers, but classes are wanted"),
        (NaiveBayes(), "range AS x, range / 2 AS y", dp.DataError, "gives classes, but numbers are wanted"),
        (KMeans(), "range AS x, range / 2 AS y", dp.DataError, "gives clusters"),
        (
            DecisionTree(),
            "'n' || range AS x, range / 2 AS y",
            dp.LimitError,
            "'x': it has more than 1,000 categories",
        ),
        (Linear(), "MAP {'k': range} AS x, range / 2 AS y", dp.ColumnError, "'x': it is sparse.*SVD"),
        (Linear(), "range * 1e200 AS x, range / 2 AS y", dp.DataError, "too large"),
        (
            NaiveBayes(),
            "range * 1e200 AS x, range % 2 = 0 AS y",
            dp.DataError,
            "'x': its values are too large",
        ),
        (Logistic(), "'n' || range % 900 AS x, 'c' || range % 9 AS y", dp.LimitError, "8,100 weights"),
    ],
)
def test_what_a_learner_cannot_learn(learner, columns, error, message, con):
    with pytest.raises(error, match=message):
        dp.Pipeline(dp.Predict(learner), target="y").fit(f"SELECT {columns} FROM range(2000)", con=con)
