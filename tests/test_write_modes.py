"""Appending, merging, views and partitions."""

from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import pytest
from helpers import HOSTILE

import dbprep as dp

OLD = [(1, "a", 0), (2, "a", 0.5), (3, "b", 1)]
NEW = [(3, "c", 2), (4, "b", 3)]
PLACES = {
    "out": {},
    "out.parquet": {},
    "out.csv": {},
    "out.tsv.gz": {},
    "lake/": {"partition_by": "day"},
}
everywhere = pytest.mark.parametrize("place", PLACES)


@pytest.fixture
def fitted(con, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    con.sql("CREATE TABLE old AS FROM (VALUES (1, 'a', 0), (2, 'a', 5), (3, 'b', 10)) t(id, day, x)")
    con.sql("CREATE TABLE new AS FROM (VALUES (3, 'c', 20), (4, 'b', 30)) t(id, day, x)")
    return dp.Pipeline(dp.MinMax(), key="id", carry="day").fit("old", con=con)


@pytest.fixture
def write(fitted, con):
    return lambda source, place, **options: fitted.write(source, place, con=con, **PLACES[place] | options)


def rows(place, con):
    source = "'lake/*/*.parquet'" if place == "lake/" else f"'{place}'"
    return con.sql(f"SELECT id, day, x FROM {source} ORDER BY ALL").fetchall()


@everywhere
def test_append_starts_and_adds(place, write, con):
    assert [write(source, place, mode="append") for source in ("old", "new")] == [3, 2]
    assert rows(place, con) == sorted(OLD + NEW)


@everywhere
def test_a_merge_by_key_can_be_run_again(place, write, con):
    assert [write(source, place, mode="merge") for source in ("old", "new", "new")] == [3, 2, 2]
    assert rows(place, con) == OLD[:2] + NEW


@everywhere
def test_a_merge_on_other_columns_replaces_their_groups(place, write, con):
    write("old", place)
    for _ in range(2):
        write("SELECT 9 AS id, unnest(['a', NULL]) AS day, 5 AS x", place, mode="merge", on="DAY")
    assert rows(place, con) == [OLD[2], (9, "a", 0.5), (9, None, 0.5)]


@everywhere
def test_an_empty_batch_changes_nothing(place, write, con):
    assert write("FROM new LIMIT 0", place, mode="merge") == 0
    write("old", place, mode="merge")
    write("FROM new LIMIT 0", place, mode="merge")
    assert rows(place, con) == OLD


@everywhere
@pytest.mark.parametrize("mode", ["append", "merge"])
def test_other_columns_are_refused(place, mode, write, con):
    write("old", place)
    other = dp.Pipeline(dp.Rename({"x": "z"}), key="id", carry="day").fit("old", con=con)
    with pytest.raises(dp.DestinationError, match=r"lacks 'z' and also has 'x'"):
        other.write("new", place, con=con, mode=mode)
    assert rows(place, con) == OLD


@everywhere
@pytest.mark.parametrize(
    ("ids", "message"), [("[7, 7]", "2 rows have the key '7'"), ("[7, NULL]", "missing")]
)
def test_a_key_that_does_not_identify_is_refused(place, ids, message, write, con):
    write("old", place)
    with pytest.raises(dp.DataError, match=message):
        write(f"SELECT unnest({ids}) AS id, 'a' AS day, 1 AS x", place, mode="merge")
    assert rows(place, con) == OLD
    assert not [name for (name,) in con.sql("SHOW TABLES").fetchall() if "dbprep" in name]


@everywhere
def test_create_and_replace(place, write, con):
    write("old", place)
    with pytest.raises(dp.DestinationError, match="already exists"):
        write("new", place)
    write("new", place, mode="replace")
    assert rows(place, con) == NEW


def test_columns_go_by_name_and_constraints_stay(write, con):
    con.sql('CREATE TABLE out (x DOUBLE CHECK (x < 2.5), "ID" BIGINT PRIMARY KEY, day TEXT)')
    write("old", "out", mode="merge")
    with pytest.raises(dp.DestinationError, match="CHECK"):
        write("new", "out", mode="merge")
    assert rows("out", con) == OLD
    write("FROM new WHERE id = 3", "out", mode="merge")
    assert rows("out", con) == [*OLD[:2], NEW[0]]


@pytest.mark.parametrize("place", ["out", "out.parquet"])
def test_a_value_is_never_rounded_to_fit(place, write, con):
    con.sql("CREATE TABLE out (id INT, day TEXT, x INT); COPY out TO 'out.parquet'")
    with pytest.raises(dp.DataError, match=r"column 'x'.*INTEGER.*'0.5'"):
        write("old", place, mode="append")
    write("new", place, mode="append")
    assert rows(place, con) == NEW


@pytest.mark.parametrize("place", ["out.csv", "lake/"])
def test_text_survives_being_written_again(place, write, con):
    days = [*HOSTILE, "", None, "NULL", "007", "NA", "a/b=c%20"]
    con.execute(
        "CREATE TABLE odd AS SELECT unnest(?) AS day, unnest(?) AS id, 5 AS x", [days, list(range(len(days)))]
    )
    write("FROM odd UNION ALL SELECT day, id + 100, x FROM odd", place)
    write("SELECT day, id + 100 AS id, 10 AS x FROM odd", place, mode="merge")
    source = "read_csv('out.csv', allow_quoted_nulls = false)" if place == "out.csv" else "'lake/*/*.parquet'"
    assert con.sql(f"SELECT day, x FROM {source} ORDER BY id").fetchall() == [
        (d, x) for x in (0.5, 1) for d in days
    ]


def test_a_merge_rewrites_only_the_files_that_lose_rows(write, fitted, con):
    write("old", "lake/")
    (untouched,), (touched,) = (list(Path("lake", f"day={day}").iterdir()) for day in "ab")
    inode = untouched.stat().st_ino
    fitted.write("new", "lake/", con=con, mode="merge")  # the folder tells its partitions
    assert (untouched.stat().st_ino, touched.exists()) == (inode, False)
    assert sorted(pq.read_table("lake")["id"].to_pylist()) == [1, 2, 3, 4]
    assert dp.Pipeline().fit_transform("lake/").aggregate("count(*)").fetchall() == [(4,)]


def test_a_folder_with_other_files_is_never_replaced(write):
    write("old", "lake/")
    Path("lake/notes.txt").write_text("mine")
    with pytest.raises(dp.DestinationError, match=r"notes\.txt"):
        write("new", "lake/", mode="replace")
    assert Path("lake/notes.txt").exists()


def test_a_merge_joins_the_transaction(write, con):
    write("old", "out")
    con.begin()
    write("new", "out", mode="merge")
    with pytest.raises(dp.DataError):
        write("SELECT 1 AS id, 'a' AS day, 'text' AS x", "out", mode="merge")
    assert rows("out", con) == OLD[:2] + NEW
    con.rollback()
    assert rows("out", con) == OLD


def test_a_bad_value_is_named_outside_a_transaction_too(write):
    with pytest.raises(dp.DataError, match="'text'") as caught:
        write("SELECT 1 AS id, 'a' AS day, 'text' AS x", "out")
    assert caught.value.column == "x"


def test_merging_from_a_relation_and_a_frame(write, con):
    write(con.table("old"), "out", mode="merge")
    write(con.table("new").df(), "out", mode="merge")
    assert rows("out", con) == OLD[:2] + NEW


def test_copies_of_training_rows_merge(con):
    con.sql("CREATE TABLE t AS SELECT range AS id, range AS x, range < 2 AS y FROM range(8)")
    fitted = dp.Pipeline(dp.Sample(size=20, replace=True), key="id", target="y").fit("t", con=con)
    assert [fitted.write("t", "out", con=con, mode="merge", training=True) for _ in range(2)] == [20, 20]
    assert len(con.table("out")) == 20


def test_a_view_follows_its_source(write, con):
    write("old", "out", view=True)
    con.sql("INSERT INTO old FROM new")
    assert rows("out", con) == sorted(OLD + NEW)
    with pytest.raises(dp.DestinationError, match="itself"):
        write("out", "out", view=True, mode="replace")
    assert rows("out", con) == sorted(OLD + NEW)


def test_a_view_of_a_file_works_from_anywhere(write, con, monkeypatch, tmp_path):
    con.sql("COPY old TO 'old.parquet'")
    write("old.parquet", "out", view=True)
    monkeypatch.chdir(tmp_path.parent)
    assert rows("out", con) == OLD


@pytest.mark.parametrize(
    ("place", "options", "message"),
    [
        ("out", {"on": "day"}, "only a merge"),
        ("out", {"mode": "merge", "on": "dya"}, "Did you mean 'day'"),
        ("out", {"partition_by": "day"}, "only Parquet"),
        ("out", {"view": True, "mode": "append"}, "view"),
        ("out.csv", {"view": True}, "view"),
        ("lake/", {"partition_by": "id", "mode": "append"}, "partitioned by 'day'"),
    ],
)
def test_options_that_do_not_go_together(place, options, message, write):
    write("old", "lake/")
    with pytest.raises(dp.DbprepError, match=message):
        write("new", place, **options)


def test_a_merge_needs_a_key(con):
    with pytest.raises(dp.ParameterError, match="on="):
        dp.Pipeline().fit("SELECT 1 AS x", con=con).write("SELECT 1 AS x", "out", con=con, mode="merge")


def test_a_conflict_with_another_transaction_is_plain(write, con):
    write("old", "out")
    (other := con.cursor()).execute("BEGIN; DELETE FROM out")
    with pytest.raises(dp.LockedError, match="another transaction"):
        write("new", "out", mode="merge")
    other.rollback()


@pytest.mark.parametrize("mode", ["create", "merge"])
def test_what_another_job_writes_meanwhile_is_not_undone(mode, write, fitted, con):
    def meanwhile(x):
        fitted.write("SELECT 8 AS id, 'z' AS day, 0 AS x", "out.parquet", con=duckdb.connect(), mode="append")
        return x

    con.create_function("meanwhile", meanwhile, ["INTEGER"], "INTEGER", side_effects=True)
    with pytest.raises(dp.LockedError, match="meanwhile"):
        write("SELECT 9 AS id, 'z' AS day, meanwhile(0) AS x", "out.parquet", mode=mode)
    assert rows("out.parquet", con) == [(8, "z", 0)]


@pytest.mark.parametrize("parent", ["day=z", "id=5", "env=prod"])
def test_folders_above_are_no_partitions(parent, fitted, con):
    Path(parent).mkdir()
    for source in ("old", "new"):
        fitted.write(source, f"{parent}/lake/", con=con, partition_by="day", mode="merge")
    Path(parent, "lake").rename("lake")
    assert rows("lake/", con) == OLD[:2] + NEW


@pytest.mark.parametrize("place", ["out.csv", "lake/"])
@pytest.mark.parametrize("held", ["2.6", "003"])
def test_stored_text_is_never_rounded_to_match(place, held, write, con):
    write(f"SELECT 1 AS id, '{held}' AS day, 0 AS x", place)
    numbered = dp.Pipeline(key="id", carry="day").fit(batch := "SELECT 2 AS id, 3 AS day, 0e0 AS x", con=con)
    with pytest.raises(dp.DataError, match=f"column 'day'.*'{held}'"):
        numbered.write(batch, place, con=con, mode="merge", on="day")


def test_a_view_that_would_read_itself_stays_as_it_was_in_a_transaction(write, con):
    write("old", "out", view=True)
    con.begin()
    with pytest.raises(dp.DestinationError, match="itself"):
        write("out", "out", view=True, mode="replace")
    write("new", "out", view=True, mode="replace")
    con.commit()
    assert rows("out", con) == NEW


def test_a_view_and_sql_read_the_file_itself(fitted, con):
    Path("l.csv").write_bytes("id,day,x\n1,é,5\n".encode("latin-1"))
    fitted.write(source := dp.Csv("l.csv", encoding="latin-1"), "out", con=con, view=True)
    query = fitted.sql(source, con=con)
    Path("l.csv").write_bytes("id,day,x\n1,ü,5\n".encode("latin-1"))
    assert rows("out", con) == con.sql(query).fetchall() == [(1, "ü", 0.5)]


def test_a_name_that_the_file_system_refuses(fitted, con):
    for call in (lambda: fitted.save("n" * 300), lambda: fitted.write("old", "n" * 300 + ".csv", con=con)):
        with pytest.raises(dp.DestinationError, match="too long"):
            call()
