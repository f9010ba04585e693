import math

import numpy as np
import pyarrow as pa
import pytest
from helpers import apply, draw, fit_y, learned, matrix, train
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import TargetEncoder

import dbprep as dp


def categories_and_target(kind, count, rows=1500):
    rng = np.random.default_rng(0)
    c = rng.integers(0, count, rows)
    signal = np.sin(c) + rng.normal(size=rows)
    y = {"binary": signal > 0, "multiclass": np.array(list("abc"))[np.digitize(signal, [-1, 1])]}
    return np.char.add("c", c.astype(str)), y.get(kind, 100 + signal)


@pytest.mark.parametrize("kind", ["binary", "multiclass", "continuous"])
@pytest.mark.parametrize("smoothing", [0, 7.5, "auto"])
@pytest.mark.parametrize("count", [6, 400])
def test_equals_scikit_learn_at_scoring_and_in_every_fold(kind, smoothing, count):
    c, y = categories_and_target(kind, count)
    ids = np.arange(len(c))
    fitted = fit_y(dp.TargetEncode("c", smoothing, folds=3), {"key": "id"}, id=ids, c=c, y=y)

    def peer(rows):
        return TargetEncoder(smooth=smoothing, target_type=kind).fit(c[rows, None], y[rows])

    new = np.array([*c, "unseen"])
    scored = matrix(fitted.transform(pa.table({"id": range(len(new)), "c": new})))[:, 1:]
    np.testing.assert_allclose(scored, peer(ids).transform(new[:, None]), rtol=1e-11, atol=1e-14)
    table = pa.table({"id": ids, "c": c, "y": y})
    trained = matrix(fitted.transform(table, training=True).select("* EXCLUDE (id, y)"))
    folds = np.array([draw(0, "fold", "target_encode", "", key=each) % 3 for each in ids])
    for fold in range(3):
        expected = peer(folds != fold).transform(c[folds == fold, None])
        np.testing.assert_allclose(trained[folds == fold], expected, rtol=1e-11, atol=1e-14)


def test_missing_is_a_category():
    fitted = fit_y(dp.TargetEncode(smoothing=0), c=["a", "a", None, None, None], y=[1, 1, 0, 0, 1])
    assert apply(fitted, c=["a", None, "new"])["c"] == [1, 1 / 3, 0.6]
    assert learned(fitted) == {
        "column": ["c"] * 3,
        "holds": ["category", "missing", "unseen"],
        "value": ["a", None, None],
        "count": [2, 3, 0],
        "mean": [1, 1 / 3, 0.6],
    }


def test_the_default_smoothing_and_the_positive_class():
    fitted = fit_y(dp.TargetEncode(), {"positive": "no"}, c=list("abbb"), y=["no", "yes", "yes", "yes"])
    assert apply(fitted, c=["a"])["c"] == [(1 + 10 * 0.25) / 11]


def test_weight_of_evidence():
    c, y = list("AABBBB"), [1, 1, 1, 0, 0, 0]
    weights = apply(fit_y(dp.TargetEncode(output="woe"), c=c, y=y), c=["A", "B", "new"])["c"]
    assert weights == pytest.approx([1.6094, -0.8473, 0], abs=1e-4)
    with pytest.raises(dp.DataError, match=r"'c'.*infinite.*smoothing"):
        fit_y(dp.TargetEncode(smoothing=0, output="woe"), c=c, y=y)
    c, y = ["A"] * 300 + ["B"] * 100, [1] * 100 + [0] * 200 + [1] * 20 + [0] * 80
    fitted = fit_y(dp.TargetEncode(smoothing=0, output="woe"), c=c, y=y)
    assert apply(fitted, c=["A"])["c"] == [pytest.approx(math.log(100 / 120 / (200 / 280)))]


@pytest.mark.parametrize(
    "step",
    [
        dp.TargetEncode("c"),
        dp.TargetEncode("c", output="woe"),
        dp.Ordinal("c", "target"),
        dp.GroupValues("c", groups=5),
        dp.Discretize("c", "distinct", output="woe"),
    ],
    ids=repr,
)
@pytest.mark.parametrize("key", ["id", None])
def test_a_random_target_does_not_leak(step, key):
    rng = np.random.default_rng(0)
    columns = {"c": rng.integers(0, 1000, 20_000), "y": rng.integers(0, 2, 20_000)}
    columns |= {"id": np.arange(20_000)} if key else {}
    fitted = fit_y(step, {"key": key}, **columns)
    assert roc_auc_score(columns["y"], train(fitted, **columns)["c"]) == pytest.approx(0.5, abs=0.02)
    assert roc_auc_score(columns["y"], apply(fitted, **columns)["c"]) > 0.6


def test_without_a_key_the_folds_do_not_depend_on_row_order_or_threads(con):
    con.sql(
        "CREATE TABLE t AS SELECT 'c' || hash(i) % 50 AS c, hash(i, 1) % 3 = 0 AS y FROM range(260000) r(i)"
    )
    found = []
    for threads, source in [(1, "t"), (4, "SELECT * FROM t ORDER BY y DESC, c")]:
        con.sql(f"SET threads = {threads}")
        result = dp.Pipeline(dp.TargetEncode(), target="y").fit_transform(source, con=con)
        assert np.array_equal(
            result.fetchnumpy()["y"],
            con.sql(f"FROM ({source})" if " " in source else "FROM t").fetchnumpy()["y"],
        )
        found.append(result.aggregate("c, y, count(*)").order("ALL").fetchall())
    assert found[0] == found[1] and len(found[0]) > 400


def test_later_steps_learn_from_the_cross_fitted_values():
    c, y = categories_and_target("binary", 400)
    pipeline = dp.Pipeline(dp.TargetEncode(), dp.Standardize(), target="y")
    result = pipeline.fit_transform(pa.table({"c": c, "y": y})).fetchnumpy()["c"]
    assert (result.mean(), result.std()) == pytest.approx((0, 1), abs=1e-12)


def test_training_rows_from_a_csv_fall_into_the_same_folds(tmp_path, con):
    con.sql("SELECT i / 2 AS x, 'c' || i % 7 AS c, i % 3 = 0 AS y FROM range(200) r(i)").to_csv(
        str(tmp_path / "t.csv")
    )
    con.read_csv(str(tmp_path / "t.csv")).create("t")
    pipeline = dp.Pipeline(dp.TargetEncode(), target="y")
    expected = pipeline.fit_transform("t", con=con).fetchall()
    assert pipeline.fit_transform(tmp_path / "t.csv").fetchall() == expected
    assert con.sql(pipeline.fit(tmp_path / "t.csv").sql("t", training=True)).fetchall() == expected


@pytest.mark.parametrize(
    ("fitted_on", "same", "other"),
    [
        ("t", ["T", "main.t", "SELECT * FROM t;", "from memory.main.t"], ["u", "SELECT * FROM t LIMIT 1"]),
        ("main.t", ["t"], ["s.t"]),
        ("SELECT c, y FROM t", ["SELECT c, y\nFROM t;"], ["t"]),
        ("t.parquet", ["./t.parquet"], ["t"]),
    ],
)
def test_the_fitted_source_is_recognised_after_loading(fitted_on, same, other, con, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    con.sql("CREATE TABLE t AS SELECT 'a' AS c, unnest([0, 1]) AS y; CREATE TABLE u AS FROM t")
    con.sql("CREATE SCHEMA s; CREATE TABLE s.t AS FROM t; COPY t TO 't.parquet'")
    dp.Pipeline(dp.TargetEncode(), target="y").fit(fitted_on, con=con).save("f.json")
    fitted = dp.load("f.json")
    for source in [fitted_on, *same]:
        for use in (fitted.transform, fitted.sql, lambda source, con: fitted.write(source, "out", con=con)):
            with pytest.raises(dp.ParameterError, match="source that was fitted"):
                use(source, con=con)
    for source in other:
        assert fitted.transform(source, con=con).fetchall()[0] == (0.5,)


def test_the_fitted_frame_or_relation_is_recognised(con):
    table = pa.table({"c": ["a", "a"], "y": [0, 1]})
    con.from_arrow(table).create("t")
    pipeline = dp.Pipeline(dp.TargetEncode(), target="y")
    for source in (table, table.to_pandas(), con.from_arrow(table), con.table("t").filter("y < 5")):
        with pytest.raises(dp.ParameterError, match="source that was fitted"):
            pipeline.fit(source).transform(source, include_target=True)
    with pytest.raises(dp.ParameterError, match="source that was fitted"):
        pipeline.fit(con.table("t")).sql("t")
