import duckdb
import pytest

import dbprep as dp

ROWS = [(10**30 + 1, 0, "NA"), (2, 1, 'a,"b"\n')]


@pytest.fixture
def fitted(con, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    con.sql("CREATE TABLE t (id HUGEINT, x INT, note TEXT, y INT)")
    con.executemany("INSERT INTO t VALUES (?, ?, ?, 1)", [(id, 5 + 2 * x, note) for id, x, note in ROWS])
    return dp.Pipeline(dp.MinMax(), key="id", carry="note", target="y").fit("t", con=con)


DESTINATIONS = ["out", 'main."o ut"', "out.parquet", "it's.csv", "out.csv.gz", "out.tsv"]


def content(destination, con):
    return dp.Pipeline().fit_transform(destination, con=con).fetchall()


@pytest.mark.parametrize("destination", DESTINATIONS)
def test_only_replace_overwrites(destination, fitted, con):
    fitted.write("t", destination, con=con)
    with pytest.raises(dp.DestinationError, match=r"already exists.*replace"):
        fitted.write("t", destination, con=con, training=True)
    assert content(destination, con) == ROWS
    fitted.write("t", destination, con=con, mode="replace", training=True)
    assert content(destination, con) == [(*row, 1) for row in ROWS]


@pytest.mark.parametrize("destination", DESTINATIONS)
def test_a_failure_keeps_the_old_content(destination, fitted, con, tmp_path):
    fitted.write("t", destination, con=con)
    files = set(tmp_path.iterdir())
    with pytest.raises(dp.DbprepError, match="boom"):
        source = "SELECT * REPLACE (CASE WHEN x > 5 THEN error('boom') ELSE x END AS x) FROM t"
        fitted.write(source, destination, con=con, mode="replace")
    assert content(destination, con) == ROWS
    assert set(tmp_path.iterdir()) == files


def test_a_refusal_spares_the_transaction_and_a_write_joins_it(fitted, con):
    con.begin()
    fitted.write("t", "out", con=con)
    with pytest.raises(dp.DestinationError):
        fitted.write("t", "OUT", con=con)
    assert content("out", con) == ROWS
    con.rollback()
    assert con.sql("SHOW TABLES").fetchall() == [("t",)]


def test_relations_and_frames(fitted, con):
    fitted.write(con.table("t"), "from_relation")
    fitted.write(con.sql("SELECT 2 AS id, 7 AS x, 'n' AS note").df(), "from_frame", con=con)
    assert (content("from_relation", con), content("from_frame", con)) == (ROWS, [(2, 1, "n")])


def test_a_table_is_never_written_where_the_caller_cannot_see_it(fitted, con):
    for source, other in [(con.table("t").df(), None), (con.table("t"), duckdb.connect())]:
        with pytest.raises(dp.DestinationError, match="connection"):
            fitted.write(source, "out", con=other)


def test_replacing_keeps_a_file_private(fitted, con, tmp_path):
    (tmp_path / "out.csv").touch(0o600)
    fitted.write("t", "out.csv", con=con, mode="replace")
    assert (tmp_path / "out.csv").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("destination", "mode", "message"),
    [
        ("out", "overwrite", "'create', 'replace'"),
        ("absent/out.csv", "create", "folder 'absent'"),
        ("./out.xlsx", "create", r"\.parquet or \.csv"),
        ("out.xlsx", "create", r"out\.xlsx"),
        ("out.json", "create", r"\.parquet or \.csv"),
    ],
)
def test_bad_destinations(destination, mode, message, fitted, con):
    with pytest.raises(dp.DbprepError, match=message):
        fitted.write("t", destination, con=con, mode=mode)


def test_temporary_tables(fitted, con):
    con.sql("CREATE TEMP TABLE scratch AS SELECT 1")
    fitted.write("t", "scratch", con=con, mode="replace")
    fitted.write("t", "temp.other", con=con)
    assert content("scratch", con) == content("other", con) == ROWS
    assert con.sql("SELECT table_name FROM duckdb_tables() WHERE NOT temporary").fetchall() == [("t",)]
