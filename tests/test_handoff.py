"""long, to_scipy, to_numpy and batches, and products that go through BLAS."""

from decimal import Decimal

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from helpers import INF, NAN, Recording, assert_same, matrix, reviews
from sklearn.feature_extraction.text import TfidfVectorizer

import dbprep as dp

SMALL = pa.table(
    {
        "id": [2**60 + 1, 2**60 + 2, None],
        "x": [1.5, 0, None],
        "t": ["bb aa bb", None, "aa"],
        "flag": [True, False, None],
        "y": ["no", "yes", None],
        "note": ["a", "b", "c"],
    }
)
ROLES = {"key": "id", "target": "y", "carry": "note"}
BAG = dp.TfIdf("t", idf=None, norm=None)
EXPECTED = np.array([[1.5, 1, 2, 1], [0, 0, 0, 0], [NAN, 1, 0, NAN]])


def test_x_holds_the_features_alone():
    fitted = dp.Pipeline(BAG, dp.ToDense(), **ROLES).fit(SMALL)
    x, y, keys = fitted.to_numpy(SMALL, keys=True)
    np.testing.assert_array_equal(x, EXPECTED)
    assert fitted.feature_names == ["x", "t_aa", "t_bb", "flag"]
    assert (y.tolist(), keys.tolist()) == (SMALL["y"].to_pylist(), SMALL["id"].to_pylist())
    assert fitted.to_numpy(SMALL.drop_columns(["y", "id", "note"]))[1] is None
    with pytest.raises(dp.ColumnError, match="'y'"):
        fitted.to_numpy(SMALL.drop_columns("y"), training=True)


def test_sparse_features_stay_sparse():
    fitted = dp.Pipeline(BAG, **ROLES).fit(SMALL)
    found, names = fitted.to_scipy(SMALL)
    assert (found.format, found.nnz, names) == ("csr", 7, ["x", "t:aa", "t:bb", "flag"])
    np.testing.assert_array_equal(found.toarray(), EXPECTED)
    np.testing.assert_array_equal(fitted.to_numpy(SMALL)[0].toarray(), EXPECTED)
    np.testing.assert_array_equal([x.toarray()[0] for x, _ in fitted.batches(SMALL, size=1)], EXPECTED)
    first = 2**60 + 1
    assert set(fitted.long(SMALL).fetchall()) == {
        *zip([first] * 4, names, EXPECTED[0], strict=True),
        *[(None, "x", None), (None, "t:aa", 1), (None, "flag", None)],
    }
    assert fitted.long(SMALL, training=True).columns == ["id", "feature", "value", "y"]


@pytest.mark.parametrize("steps", [[BAG], [BAG, dp.ToDense()]])
def test_no_rows(steps):
    fitted, empty = dp.Pipeline(*steps, **ROLES).fit(SMALL), SMALL.slice(0, 0)
    assert [each.shape for each in fitted.to_numpy(empty, keys=True)] == [(0, 4), (0,), (0,)]
    assert list(fitted.batches(empty)) == fitted.long(empty).fetchall() == []


def test_long_equals_scikit_learn_and_numbers_rows_without_a_key():
    texts = reviews().select(["review"])
    found = dp.Pipeline(dp.TfIdf("review")).fit(texts).long(texts).order("row, feature").fetchnumpy()
    expected = (peer := TfidfVectorizer()).fit_transform(texts["review"].to_pylist()).sorted_indices().tocoo()
    assert list(found) == ["row", "feature", "value"]
    assert found["row"].tolist() == expected.row.tolist()
    assert found["feature"].tolist() == peer.get_feature_names_out()[expected.col].tolist()
    np.testing.assert_allclose(found["value"], expected.data)


def test_a_sparse_column_of_the_source(con):
    con.sql("CREATE TABLE t AS SELECT 7 AS value, MAP {'a': 2.5::DOUBLE} AS m")
    fitted = dp.Pipeline(key="value").fit("t", con=con)
    assert fitted.long("t", con=con).to_arrow_table().to_pylist() == [
        {"value": 7, "feature": "a", "value_2": 2.5}
    ]
    with pytest.raises(dp.ColumnError, match="ToSparse"):
        fitted.to_scipy("t", con=con)


def test_several_keys_and_a_decimal_target():
    table = pa.table({"a": [1, 2], "b": ["x", "y"], "x": [3, 4], "y": [Decimal("1.50"), None]})
    x, y, keys = dp.Pipeline(key=["a", "b"], target="y").fit(table).to_numpy(table, keys=True)
    assert (
        x.tolist() == [[3], [4]] and keys.tolist() == [(1, "x"), (2, "y")] and keys.dtype.names == ("a", "b")
    )
    np.testing.assert_array_equal(y, [1.5, NAN])


@pytest.mark.parametrize("method", ["to_numpy", "to_scipy", "long", "batches"])
def test_mistakes_show_at_once(method):
    with pytest.raises(dp.ColumnError, match=r"column 't'.*Encode it"):
        getattr(dp.Pipeline(**ROLES).fit(SMALL), method)(SMALL)
    fitted = dp.Pipeline(dp.TargetEncode("t"), **ROLES).fit(SMALL)
    with pytest.raises(dp.ParameterError, match="training=True"):
        getattr(fitted, method)(SMALL)
    with pytest.raises(dp.ColumnError, match="does not have it"):
        getattr(fitted, method)(SMALL.drop_columns("x"))


def test_training_rows_are_cross_fitted():
    table = reviews().select(["product", "score"])
    fitted = dp.Pipeline(dp.TargetEncode(), target="score").fit(table)
    for mode in (True, False):
        expected = matrix(fitted.transform(table, training=mode).select("product"))
        np.testing.assert_array_equal(fitted.to_numpy(table, training=mode)[0], expected)
    with pytest.raises(dp.ParameterError, match="needs a key"):
        fitted.to_numpy(table, training=True, keys=True)


def test_order_and_batch_sizes_with_threads(con):
    con.sql("SET threads = 4")
    con.sql("CREATE TABLE t AS SELECT i AS id, 'w' || i % 500 AS t, i % 500 AS y FROM range(300000) r(i)")
    fitted = dp.Pipeline(dp.TfIdf("t"), key="id", target="y").fit("t", con=con)
    numbers, start = np.array([int(name[1:]) for name in fitted.feature_names]), 0
    for x, y, keys in fitted.batches("t", size=70_001, con=con, keys=True):
        assert keys.tolist() == list(range(start, start := min(start + 70_001, 300_000)))
        assert numbers[x.indices].tolist() == y.tolist() == (keys % 500).tolist()
    assert start == 300_000
    next(abandoned := fitted.batches("t", size=10, con=con))
    abandoned.close()
    assert con.sql("SELECT 1").fetchall() == [(1,)]


@pytest.fixture
def wide(con):
    """Numbers and a text, beside columns of types that Arrow or Parquet would change."""
    rng = np.random.default_rng(0)
    numbers = {f"x{i}": rng.normal(1e6, 1 + i, 5000) for i in range(60)}
    texts = [" ".join(f"w{i}" for i in rng.zipf(1.3, 8) % 300) for _ in range(5000)]
    con.from_arrow(pa.table(numbers | {"t": texts, "i": np.arange(5000)})).create("numbers")
    con.sql("""
        CREATE TABLE train AS SELECT * EXCLUDE i, (1::UHUGEINT << 127) + i::UHUGEINT AS id,
            md5(i::TEXT)::UUID AS c_uuid, 'b'::ENUM('b', 'a') AS c_enum, 'infinity'::TIMESTAMP_S AS c_seconds,
            TIMESTAMPTZ '2020-10-25 01:30:00+00' AS c_instant, TIMETZ '12:00:00+03' AS c_time, NULL AS c_null,
            {'a': ['x, ''y''', NULL, 'NULL', ' '], 'b': 0.1::DOUBLE} AS c_nested,
            INTERVAL 3 MONTH AS c_interval,
            1.25::DECIMAL(30, 2) AS c_decimal, '\\x00\\xff'::BLOB AS c_blob, '{"a": 1}'::JSON AS c_json
        FROM numbers
    """)
    con.sql("SET TimeZone = 'Europe/London'")
    con.sql("CREATE TABLE new AS FROM train")
    for row, value in enumerate([None, NAN, INF]):
        con.execute("UPDATE new SET x3 = ?, t = NULL WHERE rowid = ?", [value, row])
    return {"key": "id", "carry": [name for name in con.table("train").columns if name.startswith("c_")]}


PIPELINES = {
    "last": [dp.Drop("t"), dp.PCA(components=30)],
    "small": [dp.Drop("t"), dp.PCA(components=3, keep=True)],
    "twice": [dp.Drop("t"), dp.Whiten(method="zca"), dp.SVD(components=40), dp.MinMax()],
    "checked": [
        dp.Drop("t"),
        dp.Apply("x0", "log"),
        dp.PCA(components=30),
        dp.Apply("pc1", "cbrt"),
        dp.Cast("pc2", "FLOAT"),
    ],
    "text": [dp.TfIdf("t"), dp.SVD("t", components=10), dp.RobustScale(dp.matches("^sv"))],
    "kept": [
        dp.TfIdf("t", max_terms=150),
        dp.SVD("t", components=20, keep=True),
        dp.ToDense(),
        dp.RobustScale(),
    ],
    "thin": [dp.TfIdf("t"), dp.RandomProjection(components=50, kind="sparse", density=0.01)],
}


@pytest.mark.parametrize("name", PIPELINES)
def test_blas_gives_what_sql_gives(name, wide, con, monkeypatch):
    fitted = dp.Pipeline(*PIPELINES[name], **wide).fit("train", con=con)
    con.sql(f"CREATE TABLE expected AS {fitted.sql('new', con=con)}")
    fitted.write("new", "found", con=(recording := Recording(con)))
    assert ("read_parquet" in recording.queries[-1]) == (name != "small")
    fitted.write(con.table("new"), "from_relation")
    expected, roles = con.table("expected"), ", ".join([wide["key"], *wide["carry"]])
    features = expected.select(f"* EXCLUDE ({roles})")
    for found in map(con.table, ["found", "from_relation"]):
        assert (found.columns, found.types) == (expected.columns, expected.types)
        as_text = "COLUMNS('^(id|c_)')::VARCHAR"
        assert found.select(as_text).fetchall() == expected.select(as_text).fetchall()
        assert_same(found.select(*features.columns).to_arrow_table(), features.to_arrow_table(), 1e-9)
    np.testing.assert_allclose(fitted.to_numpy("new", con=con)[0], matrix(features), rtol=1e-9, atol=1e-9)
    streamed = np.vstack([x for x, _ in fitted.batches("new", size=999, con=con)])
    np.testing.assert_allclose(streamed, matrix(features), rtol=1e-9, atol=1e-9)
    assert len(con.sql("SHOW TABLES").fetchall()) == 6

    monkeypatch.setattr("dbprep.reading.Reader._store_costly", lambda *_: None)
    by_sql_alone = dp.Pipeline(*PIPELINES[name], **wide).fit("train", con=con)
    if name != "twice":  # whose singular values all tie
        np.testing.assert_allclose(
            by_sql_alone.to_numpy("new", con=con)[0], matrix(features), rtol=1e-6, atol=1e-6
        )


@pytest.mark.parametrize(
    "obstacle",
    [
        "SET enable_external_access = false",
        "SET disabled_filesystems = 'LocalFileSystem'",
        "ALTER TABLE train ADD u UNION(a INT, b TEXT) DEFAULT 1",
    ],
)
def test_sql_does_the_work_where_a_file_cannot(obstacle, wide, con):
    con.sql(obstacle)
    fitted = dp.Pipeline(dp.PCA(components=30), dp.MinMax(), **wide).fit("train", con=con)
    fitted.write("train", "found", con=con)
    assert con.table("found").types == fitted.transform("train", con=con).types
    assert con.sql("SELECT min(pc30), max(pc30) FROM found").fetchall() == [
        (pytest.approx(0), pytest.approx(1))
    ]


def test_text_is_looked_up_at_most_twice_in_a_fit(tmp_path):
    with duckdb.connect(tmp_path / "db.duckdb") as con:
        con.from_arrow(reviews().select(["review"])).create("t")
    steps = [
        dp.TfIdf("review", max_terms=70, output="columns"),
        dp.Standardize(),
        dp.MinMax(),
        dp.PCA(components=2),
    ]
    with duckdb.connect(tmp_path / "db.duckdb", read_only=True) as con:
        dp.Pipeline(*steps).fit("t", con=(recording := Recording(con)))
    assert sum("AS known" in query for query in recording.queries) == 2


@pytest.mark.parametrize(
    "setting",
    [
        "SET preserve_insertion_order = false",
        "SET default_order = 'desc'",
        "SET arrow_output_version = '1.5'; SET arrow_output_list_view = true",
        "SET arrow_large_buffer_size = true",
    ],
)
@pytest.mark.parametrize(
    "steps",
    [
        [dp.Drop("t")],
        [dp.TfIdf("t")],
        [dp.TfIdf("t"), dp.SVD("t", components=20), dp.MinMax(dp.numeric() - "x")],
    ],
)
def test_the_order_holds_whatever_the_settings(setting, steps, con, tmp_path):
    rows = "SELECT i::DOUBLE AS x, 'w' || i % 90 AS t FROM range(45000) r(i)"
    con.sql(rows).write_parquet(path := str(tmp_path / "t.parquet"), row_group_size=2048)
    con.sql(f"SET threads = 4; {setting}")
    x, _ = dp.Pipeline(*steps).fit(path, con=con).to_numpy(path, con=con)
    assert (x[:, [0]] if isinstance(x, np.ndarray) else x[:, [0]].toarray()).ravel().tolist() == list(
        range(45000)
    )


def test_huge_keys_and_batches(con):
    source = f"SELECT {2**128 - 1}::UHUGEINT AS id, 1 AS x"
    ((_, _, keys),) = (
        dp.Pipeline(key="id").fit(source, con=con).batches(source, size=2**64, con=con, keys=True)
    )
    assert keys.tolist() == [2**128 - 1]


def test_a_table_cannot_take_the_place_of_a_relation(con):
    con.sql("CREATE TABLE dbprep_source AS SELECT 1 AS x")
    dp.Pipeline().fit(source := con.sql("SELECT 2 AS x")).write(source, "found", con=con)
    assert con.table("found").fetchall() == [(2,)]
