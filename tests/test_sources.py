from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

import dbprep as dp

TABLE = pa.table({"id": [1, 2, 3], "x": [2.0, None, 6.0], "c": ["a", "b", None]})
PIPELINE = dp.Pipeline(dp.Impute("x", "median"), dp.Standardize(scale=False), dp.OneHot(), key="id")
EXPECTED = [(1, -2, 1, 0, 0), (2, 0, 0, 1, 0), (3, 2, 0, 0, 1)]


@pytest.fixture
def warehouse(con, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    con.from_arrow(TABLE).create("t")
    con.sql("""
        CREATE VIEW v AS FROM t; CREATE TEMP TABLE scratch AS FROM t; CREATE TABLE for_one_hot AS FROM t;
        CREATE SCHEMA "my schema"; CREATE TABLE "my schema"."a.b/c""d" AS FROM t;
        CREATE TABLE "order" AS FROM t;
        COPY t TO 't.parquet'; COPY t TO 'it''s.csv'; COPY t TO 't.csv.gz'; COPY t TO 't.json';
        COPY t TO 't.tsv' (DELIMITER '\t');
        COPY (FROM t LIMIT 2) TO 'part1.csv'; COPY (SELECT c, x, id FROM t OFFSET 2) TO 'part2.csv';
    """)
    return con


NAMES = [
    "t",
    "T",
    "main.t",
    "memory.main.t",
    "v",
    "scratch",
    "order",
    "for_one_hot",
    '"my schema"."a.b/c""d"',
]
QUERIES = [
    "SELECT id, x / 1 AS x, c FROM t",
    "from t;",
    "-- a comment\n(WITH one_hot AS (FROM t WHERE c IS DISTINCT FROM 'é;') SELECT * FROM one_hot) ; -- end",
]
FILES = ["t.parquet", "./it's.csv", "t.csv.gz", "t.tsv", "t.json", "part*.csv"]


@pytest.mark.parametrize("source", NAMES + QUERIES + FILES)
def test_names_queries_and_files(source, warehouse):
    fitted = PIPELINE.fit(source, con=warehouse)
    assert fitted.transform(source, con=warehouse).fetchall() == EXPECTED
    assert warehouse.sql(fitted.sql(source)).fetchall() == EXPECTED
    assert warehouse.sql(fitted.sql(source, con=warehouse)).fetchall() == EXPECTED
    assert not warehouse.sql("FROM duckdb_tables() WHERE table_name LIKE 'dbprep%'").fetchall()


OBJECTS = {
    "path": lambda con, folder: folder / "t.parquet",
    "relation": lambda con, folder: con.table("scratch").filter("id > 0"),
    "arrow": lambda con, folder: TABLE,
    "batch": lambda con, folder: TABLE.to_batches()[0],
    "stream": lambda con, folder: TABLE.to_reader(1),
    "stream of the same connection": lambda con, folder: con.table("t").to_arrow_reader(),
    "dataset": lambda con, folder: ds.dataset(folder / "t.parquet"),
    "scanner": lambda con, folder: ds.dataset(TABLE).scanner(),
    "pandas": lambda con, folder: TABLE.to_pandas(),
    "pandas with an index": lambda con, folder: TABLE.to_pandas().set_index("id"),
    "pandas categories": lambda con, folder: TABLE.to_pandas().astype({"c": pd.CategoricalDtype(["b", "a"])}),
    "polars": lambda con, folder: pl.from_arrow(TABLE),
    "lazy polars": lambda con, folder: pl.from_arrow(TABLE).lazy(),
}


@pytest.mark.parametrize("with_con", [False, True])
@pytest.mark.parametrize("make", OBJECTS.values(), ids=OBJECTS)
def test_objects(make, with_con, warehouse, tmp_path):
    result = PIPELINE.fit_transform(make(warehouse, tmp_path), con=warehouse if with_con else None)
    assert result.fetchall() == result.fetchall() == EXPECTED


def test_output_can_be_the_next_source(warehouse):
    twice = dp.Pipeline(dp.MinMax("x")).fit_transform(PIPELINE.fit_transform(warehouse.table("t")))
    assert twice.select("x").fetchall() == [(0,), (0.5,), (1,)]


def test_transform_is_lazy(warehouse):
    result = PIPELINE.fit_transform("t", con=warehouse)
    warehouse.sql("INSERT INTO t VALUES (4, 5, 'a')")
    assert result.fetchall() == [*EXPECTED, (4, 1, 1, 0, 0)]


def test_read_only_database(warehouse):
    warehouse.sql("ATTACH 'file.duckdb'; CREATE TABLE file.t AS FROM t; DETACH file")
    with duckdb.connect("file.duckdb", read_only=True) as con:
        for source in ("t", "t.tsv", TABLE):
            assert PIPELINE.fit_transform(source, con=con).fetchall() == EXPECTED


def test_later_parquet_files_are_not_cast_to_the_first(tmp_path):
    pq.write_table(pa.table({"x": [1]}), tmp_path / "1.parquet")
    pq.write_table(pa.table({"x": [1.5]}), tmp_path / "2.parquet")
    assert dp.Pipeline(dp.MinMax()).fit(tmp_path / "*.parquet").learned("min_max").fetchall() == [
        ("x", 1, 1.5)
    ]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("scrach", "scratch"),
        ("self", "cannot read the source"),
        ("absent.csv", "absent.csv"),
        ("data/book.xlsx", "cannot tell the format"),
        ("SELECT nope FROM t", "nope"),
        ("SELECT (", "cannot parse"),
        ("SELECT 1; DROP TABLE t", "single SELECT"),
        ("DROP TABLE t", "single SELECT"),
        ("t; DROP TABLE t", "not a table name"),
        ("SELECT 1 AS a, 2 AS A", "two columns"),
        (pa.table({"a": [1], "A": [2]}), "two columns"),
        (pd.DataFrame({"a": [1], "A": [2]}), "two columns"),
        ([1, 2], "a list is not a source"),
        (None, "not a source"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_source_is_a_clear_error_that_spares_the_transaction(source, message, warehouse):
    warehouse.begin()
    warehouse.sql("DELETE FROM t WHERE id = 1")
    with pytest.raises(dp.DbprepError, match=message):
        PIPELINE.fit(source, con=warehouse)
    warehouse.commit()
    assert warehouse.sql("SELECT count(*) FROM t").fetchall() == [(2,)]


def test_a_name_needs_a_connection():
    with pytest.raises(dp.SourceError, match="con="):
        PIPELINE.fit("t")
    with pytest.raises(dp.ParameterError, match=r"duckdb\.connect"):
        PIPELINE.fit("t", con="warehouse.duckdb")


def test_a_result_that_the_caller_is_reading_survives(warehouse):
    warehouse.execute("FROM range(100000)").fetchone()
    with pytest.raises(dp.SourceError, match="fetchall"):
        PIPELINE.fit("t", con=warehouse)
    assert len(warehouse.fetchall()) == 99_999


def test_a_failed_fit_leaves_no_stage_and_no_open_reader(warehouse):
    with pytest.raises(dp.DataError, match="Impute"):
        dp.Pipeline(dp.PCA()).fit("t.tsv", con=warehouse)
    assert not warehouse.sql("FROM duckdb_tables() WHERE table_name LIKE 'dbprep%'").fetchall()


@pytest.mark.parametrize(("usual", "odd"), [(Decimal("1.5"), Decimal("1.2345")), (1, 1.5)])
def test_every_value_of_a_pandas_object_column_counts(usual, odd):
    frame = pd.DataFrame({"x": pd.Series([usual] * 5001 + [odd] + [usual] * 5000, dtype=object)})
    assert dp.Pipeline().fit_transform(frame).fetchall()[5001] == (odd,)
