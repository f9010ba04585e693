"""The commands besides `run`, `rank` and `compare`."""

import json
import logging
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

import duckdb
import pytest
from click.testing import CliRunner

import dbprep as dp
from dbprep import progress
from dbprep.cli import main

COMMANDS = [name for name in main.list_commands(None) if name != "dbt"] + ["dbt export", "dbt init"]


def dbprep(line):
    return CliRunner().invoke(main, line, catch_exceptions=False)


def given(line):
    result = dbprep(f"{line} --json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def query(text):
    with duckdb.connect("w.duckdb") as con:
        return con.sql(text).fetchall()


@pytest.fixture(autouse=True)
def fitted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("r.yml").write_text("key: id\ntarget: y\nsteps: [min_max, one_hot]\n")
    Path("t.csv").write_text("id,x,c,y\n1,5,a,p\n2,9,a,q\n")
    with duckdb.connect("w.duckdb") as con:
        con.sql("CREATE TABLE t AS FROM 't.csv'")
    return given("fit r.yml --source t.csv --save f.json")


def test_fit_apply_and_sql_agree(fitted):
    assert fitted["columns"] == ["id", "x", "c_a"] and dp.load("f.json").has_baseline
    done = given("apply f.json --db w.duckdb --source t --to out --mode merge")
    assert done == {"destination": "out", "mode": "merge", "rows": 2, "fit_id": fitted["fit_id"]}
    printed = dbprep("sql f.json --source t --dialect duckdb").stdout
    assert query("FROM out") == query(printed) == [(1, 0, 1), (2, 1, 1)]


def test_messages_stay_out_of_stdout():
    result = dbprep("apply f.json --source t.csv --to o.csv")
    assert (result.stdout, result.stderr) == ("", "Wrote 2 rows to o.csv.\n")
    assert dbprep("apply f.json --source t.csv --to p.csv -q").output == ""


def test_a_refit_may_replace_the_file_that_it_is_like():
    before = Path("f.json").read_bytes()
    assert "--mode replace" in dbprep("fit r.yml --source t.csv --save f.json").stderr
    given("fit r.yml --source t.csv --save f.json --like f.json")
    assert Path("f.json").read_bytes() == before


def test_fits_in_the_database():
    assert given("fit r.yml --db w.duckdb --source t --save db:p")["saved"] == "db:p@1"
    doubled = "--source 'SELECT * REPLACE (x * 2 AS x) FROM t'"
    assert given(f"fit r.yml --db w.duckdb {doubled} --save db:p --like db:p")["saved"] == "db:p@2"
    assert [given(f"show db:p{v} --db w.duckdb --step min_max")[0]["max"] for v in ("@1", "")] == [9, 18]
    given("macro db:p@1 --db w.duckdb --name m")
    assert query("SELECT x FROM m('t')") == [(0,), (1,)]


def test_check_sets_the_exit_code():
    Path("new.csv").write_text("id,x,c\n3,6,z\n")
    assert given("check f.json --source t.csv")["passed"]
    result = dbprep("check f.json --source new.csv --json")
    first = json.loads(result.stdout)["checks"][0]
    assert (result.exit_code, first["column"], first["check"], first["value"]) == (3, "c", "unseen", 1)
    assert given("check f.json --source new.csv --max-unseen 1")["passed"]


def test_show_validate_and_steps(fitted):
    assert fitted["fit_id"] in dbprep("show f.json").stdout
    assert [each["step"] for each in given("show f.json")["steps"]] == ["min_max", "one_hot"]
    assert given("validate r.yml --db w.duckdb --source t") == {"valid": True, "notes": []}
    listed = {each["step"]: each["options"] for each in given("steps")}
    public = [getattr(dp, name) for name in dp.__all__]
    assert {c.type_name for c in public if isinstance(c, type) and hasattr(c, "summary")} <= set(listed)
    assert "min_count" in [each["name"] for each in listed["one_hot"]]
    assert "Categories with fewer training rows" in dbprep("steps OneHot").stdout


def test_csv_options():
    Path("de.txt").write_bytes("Größen\nid;x;c\n3;1.007,0;-\n".encode("cp1252"))
    options = "--decimal , --thousands . --encoding cp1252 --skip-rows 1 --missing-marker - --delimiter ';'"
    given(f"apply f.json --source ./de.txt --to o.csv {options}")
    assert Path("o.csv").read_text() == "id,x,c_a\n3,250.5,0\n"


def test_threads_and_memory_reach_duckdb():
    settings = "current_setting('threads') || ' ' || current_setting('memory_limit')"
    Path("e.yml").write_text("steps: []\n")
    given(f'run e.yml --source "SELECT {settings} AS s" --to o.csv --threads 3 --memory-limit 64MiB')
    assert Path("o.csv").read_text() == "s\n3 64.0 MiB\n"


@pytest.mark.parametrize("to", ["out", "o.parquet"])
def test_work_beyond_the_memory_limit_spills(to):
    source = "SELECT range AS id, random() AS x, 'a' AS c FROM range(4000000)"
    line = f'apply f.json --db w.duckdb --source "{source}" --to {to} --mode merge'
    line += " --memory-limit 100MB --threads 1"
    assert given(line)["rows"] == 4_000_000


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("fti", 2, "Did you mean 'fit'"),
        ("apply absent.json --source t.csv --to out --db new.duckdb", 1, "absent.json"),
        ("apply r.yml --source t.csv --to o.csv", 1, "not a fitted pipeline"),
        ("apply f.json --source t --to o.csv", 2, "--db"),
        ("apply f.json --source t.csv --to o.csv --on id", 1, "Pass --mode merge, or leave --on out"),
        ("apply f.json --db w.duckdb --source t --to o.csv --decimal ,", 2, "CSV"),
        ("apply f.json --source t.csv --to o.csv --memory-limit lots", 1, "4GB"),
        ("check db:p --source t.csv", 2, "--db"),
        ("check f.json --source t.csv --max-psi nan", 1, "max_psi"),
        ("show db:p --db w.duckdb", 1, "no fitted pipeline"),
        ("show f.json --step minmax", 1, "Did you mean 'min_max'"),
        ("fit r.yml --source t.csv --save t.csv --mode replace", 2, "--save"),
        ("fit r.yml --source t.csv --save db:a.b --db w.duckdb", 1, "not a name"),
        ("validate r.yml --source 'SELECT 1 AS x'", 1, "line 2"),
        ("steps one_hott", 1, "Did you mean 'one_hot'"),
        ("dbt export f.json --ref t --name f", 1, "dbt_project.yml"),
        ("dbt export f.json --name f", 2, "--ref"),
    ],
)
def test_a_mistake_gives_a_message_and_changes_nothing(line, code, message, tmp_path):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = dbprep(line)
    assert (result.exit_code, result.stdout) == (code, "") and message in result.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_an_error_as_json_names_the_flags():
    Path("de.csv").write_text("id;x;c;y\n1;1,5;a;p\n")
    error = json.loads(dbprep("fit r.yml --source de.csv --save g.json --json").stdout)["error"]
    assert (error["type"], error["column"]) == ("DataError", "x")
    assert error["remedy"].startswith(
        "Pass --decimal, --thousands, --date-format, --missing-marker or --skip-rows,"
    )


@pytest.mark.parametrize("name", COMMANDS)
def test_the_examples_in_the_help_parse(name):
    text = dbprep(f"{name} --help").stdout
    assert all(flag in text for flag in ("--db", "--json", "--threads", "--memory-limit"))
    command, examples = main, re.findall(rf"^ +dbprep {name}\b(.*?)(?: > .*)?$", text, re.M)
    for word in name.split():
        command = command.get_command(None, word)
    assert [command.make_context(name, shlex.split(each)) for each in examples]


def test_the_help_loads_no_heavy_library():
    script = "import sys, dbprep.cli as c; c.main(['-h'], standalone_mode=False); "
    script += "sys.exit('numpy' in sys.modules or 'duckdb' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0


@pytest.mark.parametrize("is_terminal", [False, True])
def test_long_work_shows_its_progress(is_terminal, con, monkeypatch, caplog, capsys):
    for name in ("_BAR_AFTER", "_LOG_EVERY", "_TICK"):
        monkeypatch.setattr(progress, name, 0.01)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    con.create_function("slow", lambda x: time.sleep(0.3) or x, ["INTEGER"], "INTEGER", side_effects=True)
    with caplog.at_level(logging.INFO, "dbprep"):
        source = "SELECT slow(1) AS x"
        dp.Pipeline(dp.MinMax()).fit(source, con=con).write(source, "out", con=con)
    bar, log = capsys.readouterr().err, caplog.text
    shown, silent = (bar, log) if is_terminal else (log, bar)
    assert "Fitting" in shown and "min_max" in shown and "Writing" in shown and not silent
