import duckdb
import pytest
from click.testing import CliRunner

import dbprep as dp
from dbprep.cli import main

FEATURES = [(0, "a"), (1, "b")]


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "r.yml").write_text("target: y\nsteps: [min_max]\n")
    (tmp_path / "t.csv").write_text("x,y\n5,a\n9,b\n")
    with duckdb.connect("w.duckdb") as con:
        con.sql("CREATE TABLE t AS FROM 't.csv'")
    return lambda line: CliRunner().invoke(main, f"run {line}", catch_exceptions=False)


def table(name, database="w.duckdb"):
    with duckdb.connect(database) as con:
        return con.table(name).fetchall()


def test_table_to_table(run):
    assert run("r.yml --db w.duckdb --source t --to out --save f.json").exit_code == 0
    assert table("out") == FEATURES
    assert dp.load("f.json").transform("t.csv").fetchall() == [(0,), (1,)]


def test_files_need_no_database(run):
    assert run("r.yml --source t.csv --to out.parquet").exit_code == 0
    assert duckdb.read_parquet("out.parquet").fetchall() == FEATURES


def test_a_file_can_start_a_database(run):
    assert run("r.yml --source t.csv --to out --db new.duckdb").exit_code == 0
    assert table("out", "new.duckdb") == FEATURES


def test_only_replace_overwrites(run):
    refused = run("r.yml --db w.duckdb --source t --to t")
    assert (refused.exit_code, table("t")) == (1, [(5, "a"), (9, "b")])
    assert "replace" in refused.stderr
    assert run("r.yml --db w.duckdb --source t --to t --mode replace").exit_code == 0
    assert table("t") == FEATURES


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("absent.yml --source t.csv --to o.csv", "absent.yml"),
        ("r.yml --source t --to o.csv", "--db"),
        ("r.yml --source t.csv --to out", "--db"),
        ("r.yml --source t --to out --db typo.duckdb", "does not exist"),
        ("r.yml --source nope --to out --db w.duckdb", "nope"),
        ("r.yml --source t --to out --db r.yml", "cannot open the database"),
        ("r.yml --source t.csv --to o.csv --save absent/f.json", "folder"),
        ("r.yml --source t.csv --to o.csv --save r.yml --mode replace", "--save"),
        ("r.yml --source t.csv --to o.csv --save absent/../t.csv --mode replace", "--save"),
        ("r.yml --source t.csv --to out --db t.csv", "cannot open the database"),
        ("r.yml --source t --to w.duckdb --db w.duckdb", "--to"),
        ("r.yml --source t.csv --to o.csv --save w.duckdb", "already exists"),
    ],
)
def test_a_mistake_gives_a_message_and_changes_nothing(line, message, run, tmp_path):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = run(line)
    assert result.exit_code != 0
    assert message in result.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_step_that_selects_nothing_is_named(run, tmp_path):
    (tmp_path / "idle.yml").write_text("target: y\nsteps: [tf_idf, min_max]\n")
    result = run("idle.yml --source t.csv --to out.csv")
    assert (result.exit_code, result.stderr) == (
        0,
        "The step 'tf_idf' selected no column.\nWrote 2 rows to out.csv.\n",
    )
