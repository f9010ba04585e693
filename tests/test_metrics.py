"""The metrics, against scikit-learn and arithmetic."""

import math
from datetime import date
from decimal import Decimal

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from helpers import HOSTILE, INF, NAN
from pyarrow import csv, parquet
from sklearn import metrics as sk

import dbprep as dp
from dbprep import metrics


def close(value):
    return pytest.approx(value, rel=1e-12, abs=1e-15)


def table(**columns):
    return pa.table(columns)


def classified(classes, rows=300):
    rng = np.random.default_rng(classes)
    y = rng.choice(classes, rows, p=np.arange(1, classes + 1) / sum(range(classes + 1)))
    return y, np.where(rng.random(rows) < 0.6, y, rng.integers(0, classes, rows))


def scored(classes, rows=400, digits=15):
    rng = np.random.default_rng(classes)
    y = rng.integers(0, classes, rows)
    odds = np.exp(rng.normal(size=(rows, classes)) + np.eye(classes)[y])
    p = (odds / odds.sum(axis=1, keepdims=True)).round(digits)
    return y, p, table(y=y, **{f"p{at}": p[:, at] for at in range(classes)})


def test_classes_that_only_one_column_has():
    y, p = classified(5)
    p[p == 1] = 9
    data = table(y=y, p=p)
    assert metrics.accuracy(data, "y", "p") == close(sk.accuracy_score(y, p))
    matrix = metrics.confusion_matrix(data, actual="y", predicted="p")
    assert matrix.columns == ["actual", "0", "1", "2", "3", "4", "9"]
    assert [list(row[1:]) for row in matrix.fetchall()] == sk.confusion_matrix(y, p).tolist()
    found = metrics.per_class(data, "y", "p", beta=2)
    assert found.columns == ["class", "precision", "recall", "f", "rows"]
    expected = sk.precision_recall_fscore_support(y, p, beta=2, zero_division=0)
    np.testing.assert_allclose(found.fetchall(), np.transpose([[0, 1, 2, 3, 4, 9], *expected]), rtol=1e-12)


@pytest.mark.parametrize(
    ("classes", "ours", "theirs"),
    [
        (2, {}, {}),
        (2, {"positive": 0}, {"pos_label": 0}),
        (2, {"average": "macro"}, {"average": "macro"}),
        (4, {}, {"average": "macro"}),
        (4, {"average": "weighted"}, {"average": "weighted"}),
        (4, {"positive": np.int64(2)}, {"average": "macro", "labels": [2]}),
    ],
)
def test_averages(classes, ours, theirs):
    y, p = classified(classes)
    data = table(y=y, p=p)
    assert metrics.precision(data, "y", "p", **ours) == close(sk.precision_score(y, p, **theirs))
    assert metrics.recall(data, "y", "p", **ours) == close(sk.recall_score(y, p, **theirs))
    assert metrics.f_score(data, "y", "p", beta=0.5, **ours) == close(
        sk.fbeta_score(y, p, beta=0.5, **theirs)
    )


def test_rows_that_are_all_negative():
    data = table(y=["no", "no"], p=["no", "no"], s=[0.25, 0.5])
    assert metrics.recall(data, "y", "p", positive="yes") == 0
    assert metrics.log_loss(data, "y", "s", positive="yes") == close(-math.log(0.75 * 0.5) / 2)
    with pytest.raises(dp.DataError, match=r"every row has the class 'no'.*positive="):
        metrics.log_loss(data, "y", "s")


def test_costs():
    data = table(y=list("aabbbc"), p=list("abaabb"))
    nested, flat = {"b": {"a": 5, "b": -2}, "z": {"a": 9}}, {("b", "a"): 5, ("b", "b"): -2}
    assert metrics.cost(data, "y", "p", nested, total=True) == 0 + 1 + 5 + 5 - 2 + 1
    assert metrics.cost(data, "y", "p", flat) == close(10 / 6)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("7, 7.0::DOUBLE", "7, 7.5"),
        ("7.50, 7.5::FLOAT", "100.00, 1"),
        ("0.1::FLOAT, 0.1::DOUBLE", "0.1::FLOAT, 0.2::DOUBLE"),
        ("0, '-0.0'::DOUBLE", "9007199254740993, 9007199254740992::DOUBLE"),
        (
            "0.1234567890123456789010, 0.123456789012345678901",
            "0.123456789012345678901, 0.123456789012345678902",
        ),
        ("TRUE, 1", "TRUE, 2"),
        ("0.0, FALSE", "0.5, TRUE"),
        ("'a'::ENUM('b', 'a'), 'a'", "'a'::ENUM('a', 'b'), 'b'::ENUM('b', 'a')"),
        ("'a' COLLATE NOCASE, 'a'", "'a' COLLATE NOCASE, 'A' COLLATE NOCASE"),
        ("DATE '2024-01-02', DATE '2024-01-02'", "'inf'::DOUBLE, '-inf'::DOUBLE"),
    ],
)
def test_classes_compare_exactly(right, wrong, con):
    for pair, expected in [(right, 1), (wrong, 0)]:
        assert metrics.accuracy(f"SELECT * FROM (SELECT {pair}) AS t(y, p)", "y", "p", con=con) == expected


@pytest.mark.parametrize(
    ("low", "high"),
    [
        (False, True),
        (Decimal("9.50"), Decimal("10.00")),
        (np.float32(0.1), np.float32(0.7)),
        (date(2024, 1, 2), date(2024, 1, 3)),
        ("B", "a"),
    ],
)
def test_the_positive_class_in_any_type(low, high):
    data = table(y=[low, high, low, high], s=[1, 2, 3, 4])
    assert metrics.auc(data, "y", "s") == 0.75
    assert metrics.auc(data, "y", "s", positive=low) == 0.25


def test_a_collation_does_not_merge_classes_or_queries(con):
    con.sql("CREATE TABLE t (y VARCHAR COLLATE NOCASE, s INT); INSERT INTO t VALUES ('a', 1), ('A', 0)")
    assert metrics.auc("t", "y", "s", con=con) == 1
    assert metrics.ndcg("t", "s", "s", by="y", con=con) == 0.5


def test_hostile_names_and_values():
    classes = sorted([*HOSTILE, "", "Actual", "T", "\0"])
    size = len(classes)
    data = pa.table({name: np.eye(size)[classes.index(name)] for name in HOSTILE})
    data = data.append_column('"y', [classes]).append_column("p'", [classes[1:] + classes[:1]])
    rows = metrics.confusion_matrix(data, '"y', "p'").fetchall()
    assert [row[0] for row in rows] == classes
    assert [list(row[1:]) for row in rows] == np.roll(np.eye(size), 1, axis=1).tolist()
    own = dict(zip(HOSTILE, HOSTILE, strict=True))
    assert metrics.auc(data, '"y', own) == close((len(own) + 4 * 0.5) / size)
    assert metrics.log_loss(data, '"y', own) == close(4 * 52 * math.log(2) / size)
    assert metrics.ndcg(data, "t", "t", by=["user", "{{ x }}"]) == close(1 / 3)
    assert metrics.mae(data, "$1", "select") == close(2 / size)


@pytest.mark.parametrize("digits", [15, 3, 1, 0])
def test_auc_and_its_curve(digits):
    y, p, data = scored(2, digits=digits)
    assert metrics.auc(data, "y", "p1") == close(sk.roc_auc_score(y, p[:, 1]))
    curve = metrics.roc_curve(data, "y", "p1")
    assert curve.columns == ["threshold", "false_positive_rate", "true_positive_rate"]
    false, true, thresholds = sk.roc_curve(y, p[:, 1], drop_intermediate=False)
    np.testing.assert_allclose(curve.fetchall(), np.transpose([thresholds, false, true]), rtol=1e-12)


@pytest.mark.parametrize("copies", [1, 20])
def test_infinite_scores_and_signed_zeros(copies):
    data = table(y=[1, 0, 1, 0, 0] * copies, s=[INF, INF, -0.0, 0.0, -INF] * copies)
    assert metrics.auc(data, "y", "s") == close(4 / 6)
    expected = [(INF, 0, 0), (INF, 1 / 3, 0.5), (0, 2 / 3, 1), (-INF, 1, 1)]
    assert metrics.roc_curve(data, "y", "s").fetchall() == expected


@pytest.mark.parametrize("at_once", [1, 1200, 10**6])
def test_several_classes(at_once, monkeypatch):
    monkeypatch.setattr("dbprep.metrics.scores._ROWS_SORTED_AT_ONCE", at_once)
    y, p, data = scored(4)
    columns = {3: "p3", 0: "p0", 1.0: "p1", 2: "p2", 7: "p0"}
    assert metrics.auc(data, "y", columns) == close(sk.roc_auc_score(y, p, multi_class="ovr"))
    assert metrics.log_loss(data, "y", columns) == close(sk.log_loss(y, p))
    for score in ("p2", columns):
        assert metrics.auc(data, "y", score, positive=2) == close(sk.roc_auc_score(y == 2, p[:, 2]))
        assert metrics.log_loss(data, "y", score, positive=2) == close(sk.log_loss(y == 2, p[:, 2]))


@pytest.mark.parametrize(("type", "tolerance"), [(np.float64, 1e-12), (np.float32, 1e-6)])
def test_log_loss_clips_certainty(type, tolerance):
    y, p = [1, 0, 1, 0, 1], np.array([0, 1, 1, 0.25, 0.5], type)
    assert metrics.log_loss(table(y=y, p=p), "y", "p") == pytest.approx(sk.log_loss(y, p), rel=tolerance)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_amounts(offset):
    y, noise = np.random.default_rng(0).normal(size=(2, 500))
    data = table(y=(y := y + offset), p=(p := y + noise / 2))
    assert metrics.mse(data, "y", "p") == close(sk.mean_squared_error(y, p))
    assert metrics.rmse(data, "y", "p") == close(sk.root_mean_squared_error(y, p))
    assert metrics.mae(data, "y", "p") == close(sk.mean_absolute_error(y, p))
    assert metrics.r2(data, "y", "p") == pytest.approx(sk.r2_score(y, p), rel=1e-9)


def test_integers_do_not_overflow():
    data = table(y=pa.array([0, 255], pa.uint8()), p=pa.array([255, 0], pa.uint8()))
    assert metrics.mse(data, "y", "p") == 255**2


@pytest.mark.parametrize("k", [None, 1, 3, 50])
@pytest.mark.parametrize("digits", [0, 15])
def test_ndcg(k, digits):
    rng = np.random.default_rng(0)
    relevance = rng.integers(0, 4, (30, 8)) * (np.arange(30) > 1)[:, None]
    score = (relevance / 2 + rng.normal(size=relevance.shape)).round(digits)
    query = np.arange(240) // 8
    data = table(a=query % 3, b=pa.array(query // 3, mask=query < 3), r=relevance.ravel(), s=score.ravel())
    data = data.take(rng.permutation(240))
    for gain, gains in {"linear": relevance, "exponential": 2**relevance - 1}.items():
        found = metrics.ndcg(data, "r", "s", by=["a", "b"], k=k, gain=gain)
        assert found == close(sk.ndcg_score(gains, score, k=k))
    assert metrics.ndcg(data, "r", "s", k=k) == close(sk.ndcg_score([gains.ravel()], [score.ravel()], k=k))


EACH = [metrics.f_score, metrics.auc, metrics.log_loss, metrics.mse, metrics.r2, metrics.ndcg]
Y, P = [1.0, 0.0, 1.0, 0.0, 1.0], [1.0, 0.0, 0.0, 1.0, 1.0]
EXPECTED = [
    *(
        each(Y, P)
        for each in (sk.f1_score, sk.roc_auc_score, sk.log_loss, sk.mean_squared_error, sk.r2_score)
    ),
    sk.ndcg_score([Y], [P]),
]


@pytest.mark.parametrize("kind", ["name", "query", "relation", "pandas", "polars", "parquet", "csv", "json"])
def test_every_source_leaves_out_rows_without_an_actual_value(kind, con, tmp_path):
    data = table(y=[*Y, None, None if kind == "json" else NAN], p=[*P, 5, None], note=["1,5", "2", *"3456x"])
    con.from_arrow(data).create("t")
    parquet.write_table(data, tmp_path / "t.parquet")
    csv.write_csv(data, tmp_path / "t.csv")
    pl.from_arrow(data).write_ndjson(tmp_path / "t.json")
    frames = {"relation": con.table("t"), "pandas": data.to_pandas(), "polars": pl.from_arrow(data)}
    source = {"name": "t", "query": "SELECT * FROM t", **frames}.get(kind, tmp_path / f"t.{kind}")
    found = [each(source, "Y", "p", con=con if isinstance(source, str) else None) for each in EACH]
    assert found == close(EXPECTED)


@pytest.mark.parametrize("metric", [*EACH, metrics.roc_curve])
def test_missing_values_are_errors_that_spare_the_transaction(metric, con):
    con.begin()
    con.from_arrow(table(y=[1, 0, 1, None], p=[1, None, NAN, None])).create("t")
    with pytest.raises(dp.DataError, match="column 'p': it is missing in 2 of the 3 rows"):
        metric("t", "y", "p", con=con)
    for source in ["SELECT * FROM t LIMIT 0", "SELECT NULL AS y, 1 AS p"]:
        with pytest.raises(dp.DataError, match="column 'y': no row has an actual value"):
            metric(source, "y", "p", con=con)
    with pytest.raises(dp.DataError, match="missing in 1 of the 1 rows"):
        metric(table(y=[1], p=[None]), "y", "p", con=con)
    con.commit()
    assert con.sql("SHOW TABLES").fetchall() == [("t",)]


BAD = table(
    y=[0, 1, 2],
    two=["no", "yes", "no"],
    one=[1, 1, 1],
    score=[-1, 0.5, 2000],
    far=[0, 1, INF],
    many=[[1]] * 3,
)


@pytest.mark.parametrize(
    ("metric", "arguments", "options", "error", "message"),
    [
        ("auc", ("y", "scoer"), {}, dp.ColumnError, "Did you mean 'score'"),
        ("auc", ("y", 3), {}, dp.ParameterError, "score must be a name"),
        ("auc", ("y", {}), {}, dp.ParameterError, "score is empty"),
        ("auc", ("y", "two"), {}, dp.ColumnError, "must hold numbers"),
        ("auc", ("y", "score"), {}, dp.DataError, "3 classes.*positive="),
        ("auc", ("y", {"a": "score"}), {}, dp.ParameterError, "'a', which is not a value of the type BIGINT"),
        ("auc", ("two", {"yess": "score"}), {}, dp.DataError, "has a score. Did you mean 'yes'"),
        ("auc", ("one", "score"), {}, dp.DataError, "every row has the class 1"),
        ("roc_curve", ("one", "score"), {"positive": 0}, dp.DataError, "every row has the class 1"),
        ("log_loss", ("two", "score"), {}, dp.DataError, "'score'.*holds -1.0"),
        ("log_loss", ("two", {"no": "one", "yes": "y"}), {}, dp.DataError, "'y'.*holds 2.0"),
        ("accuracy", ("y", "two"), {}, dp.ColumnError, "VARCHAR does not compare with the BIGINT"),
        ("accuracy", ("many", "many"), {}, dp.ColumnError, "cannot be compared"),
        ("recall", ("two", "two"), {"positive": "Yes"}, dp.DataError, "Did you mean 'yes'"),
        ("recall", ("y", "y"), {"average": "binary"}, dp.DataError, "3 classes"),
        ("recall", ("y", "y"), {"average": "macor"}, dp.ParameterError, "Did you mean 'macro'"),
        ("recall", ("y", "y"), {"average": "macro", "positive": 1}, dp.ParameterError, "no effect"),
        ("f_score", ("y", "y"), {"beta": 0}, dp.ParameterError, "beta must be a number above 0"),
        ("cost", ("y", "y", [[0, 1]]), {}, dp.ParameterError, "costs must be"),
        ("cost", ("y", "y", {0: 1}), {}, dp.ParameterError, "costs must be"),
        ("cost", ("y", "y", {(0, 1): NAN}), {}, dp.ParameterError, "must be a finite number"),
        ("mae", ("far", "far"), {}, dp.DataError, "infinite"),
        ("r2", ("one", "y"), {}, dp.DataError, "constant"),
        ("ndcg", ("score", "y"), {}, dp.DataError, "negative"),
        ("ndcg", ("far", "score"), {"k": 1}, dp.DataError, "too large"),
        ("ndcg", ("y", "y"), {"k": 0}, dp.ParameterError, "k must be"),
    ],
)
def test_errors(metric, arguments, options, error, message):
    with pytest.raises(error, match=message):
        getattr(metrics, metric)(BAD, *arguments, **options)


def test_the_limit_on_classes(con):
    con.sql("CREATE TABLE t AS SELECT range AS id, id % 1000 AS y, id // 1000 AS p FROM range(25000)")
    assert metrics.accuracy("t", "y", "p", con=con) == 25 / 25000
    for metric, columns in [(metrics.accuracy, ("y", "id")), (metrics.auc, ("id", "y"))]:
        with pytest.raises(dp.LimitError, match="column 'id': there are more than 1,000 classes"):
            metric("t", *columns, con=con)


@pytest.mark.parametrize(("threads", "order"), [(1, "p1"), (4, "hash(p0)")])
def test_threads_row_order_and_settings(threads, order):
    y, p, data = scored(2, rows=250_000, digits=5)
    config = {"default_order": "DESC", "preserve_insertion_order": False, "integer_division": True}
    with duckdb.connect(config={"threads": threads, **config}) as con:
        con.from_arrow(data).order(order).create("t")
        area = sk.roc_auc_score(y, p[:, 1])
        assert metrics.auc("t", "y", "p1", con=con) == close(area)
        _, false, true = metrics.roc_curve("t", "y", "p1", con=con).fetchnumpy().values()
        assert np.trapezoid(true, false) == close(area)
        assert metrics.ndcg("t", "y", "p1", con=con) == close(sk.ndcg_score([y], [p[:, 1]]))


def test_a_class_that_is_named_in_another_case_is_an_error():
    table = pa.table({"actual": ["x", "y"], "guess": ["y", "y"], "p": [0.0, 1.0]})
    with pytest.raises(dp.DataError, match="Did you mean 'x'"):
        dp.metrics.cost(table, "actual", "guess", {"X": {"y": 100}})
    with pytest.raises(dp.DataError, match="Did you mean 'x'"):
        dp.metrics.log_loss(table, "actual", {"x ": "p", "y": "p"})
    assert dp.metrics.cost(table, "actual", "guess", {"X": {"y": 7}, "x": {"y": 100}, "z": {"y": 9}}) == 50
