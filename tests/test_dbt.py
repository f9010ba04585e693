"""The example project, and others, built by dbt."""

import shutil
import subprocess
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest
from click.testing import CliRunner
from helpers import HOSTILE, ROOT, WITH_COMMANDS, assert_same

import dbprep as dp
from dbprep.cli import main


def dbt(*arguments, fails=False, **environment):
    ended = subprocess.run(
        ["dbt", *arguments], env=WITH_COMMANDS | environment, capture_output=True, text=True
    )
    assert bool(ended.returncode) == fails, ended.stdout + ended.stderr
    return " ".join(ended.stdout.split())


def dbprep(line):
    return CliRunner().invoke(main, line, catch_exceptions=False)


def export(fitted, options):
    fitted.save("fit.json")
    result = dbprep(f"dbt export fit.json {options}")
    assert result.exit_code == 0, result.stderr


def warehouse():
    return duckdb.connect("penguins.duckdb")


def assert_built(model, fitted, source, **options):
    with warehouse() as con:
        built = con.sql(
            f"SELECT COLUMNS(lambda name: name <> '_dbprep_fit') FROM {model} ORDER BY ALL"
        ).to_arrow_table()
        assert len(built)
        assert_same(built, fitted.transform(source, con=con, **options).order("ALL").to_arrow_table(), 1e-12)


@pytest.fixture
def example(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "e", ignore=shutil.ignore_patterns("target", "*.duckdb"))
    monkeypatch.chdir(tmp_path / "e" / "dbt")


@pytest.fixture
def blank(example):
    for folder in ("models", "macros"):
        shutil.rmtree(folder)
    Path("models").mkdir()
    Path("models/sources.yml").write_text("sources: [{name: main, tables: [{name: t}, {name: past}]}]")


def test_the_example(example):
    assert subprocess.run(["./export.sh", "--check"], env=WITH_COMMANDS).returncode == 0
    dbt("compile")
    with warehouse() as con:
        assert con.sql("SHOW TABLES").fetchall() == []
    dbt("build", "--vars", "{through: 2008}")
    dbt("build")  # the same training rows give the same fit, so the incremental models go on
    with warehouse() as con:
        in_build = dp.dbt.load("species_fit", con=con)
        assert in_build.fit_id == in_build.pipeline.fit("train", con=con, like=in_build).fit_id
        assert len(con.table("species_scoring")) == 344
    assert_built("penguin_features", dp.load("fits/penguins.json"), "penguins")
    assert_built("season_features", dp.load("fits/seasons.json"), "seasons")
    assert_built("species_training", in_build, "train", training=True)
    assert_built("species_scoring", in_build, "penguins")


def test_the_state_outlives_a_failed_fit_and_a_new_one_is_not_mixed_in(example):
    def state():
        with warehouse() as con:
            return dp.dbt.load("species_fit", con=con)

    dbt("run", "--select", "+species_scoring")
    first = state()
    assert "no rows" in dbt("run", "--select", "+species_fit", "--vars", "{through: 0}", fails=True)
    dbt("run", "--select", "penguins", "species_scoring", "--vars", "{through: 2007}")
    assert state().fit_id == first.fit_id
    Path("models/leak.sql").write_text("{{ dbprep_apply(ref('species_fit'), ref('train')) }}")
    printed = dbt("run", "--select", "species_fit+", fails=True)
    assert "--full-refresh" in printed and "Pass training=true" in printed
    dbt("run", "--select", "species_scoring", "--full-refresh")
    assert state().fit_id != first.fit_id
    assert_built("species_scoring", state(), "penguins")


def test_text_survives_in_every_form_and_frozen_models_need_no_dbprep(blank, tmp_path):
    few = [*HOSTILE, "{# c #}", "{%", "}}", "", "null", "NULL", " a ", "%41", "+", "a,b", "\u2028", None]
    many = [*few, *(f"N{n}{{{{" for n in range(200))]
    columns = {"id": range(len(many)), "few": (few * 9)[: len(many)], "many": many, "text": many}
    with warehouse() as con:
        con.from_arrow(pa.table(columns | {"{{ odd }} 'name\"": [n / 7 for n in columns["id"]]})).create("t")
        steps = "dp.OneHot('few', max_categories=4), dp.Ordinal('many'), "
        steps += "dp.TfIdf('text', delimiters='|'), dp.MinMax()"
        fitted = eval(f"dp.Pipeline({steps}, key='id')").fit("t", con=con)
    export(fitted, "--source main.t --name inline --materialized view")
    export(fitted, "--source main.t --name seeded --seeds")
    Path("models/through.sql").write_text("{{ config(materialized='ephemeral') }} select * from main.t")
    Path("models/by_macro.sql").write_text("{{ seeded(ref('through')) }}")
    assert (
        "N199" in Path("models/inline.sql").read_text()
        and "N199" not in Path("models/seeded.sql").read_text()
    )
    (tmp_path / "dbprep.py").write_text("raise ImportError")
    dbt("build", PYTHONPATH=str(tmp_path))
    Path("models/state.py").write_text(
        "import dbprep as dp\ndef model(dbt, session):\n"
        f"    return dp.dbt.fit(dp.Pipeline({steps}, key='id'), dbt.source('main', 't'))\n"
    )
    Path("models/applied.sql").write_text("{{ dbprep_apply(ref('state'), source('main', 't')) }}")
    dbt("build", "--select", "state+")
    for model in ("inline", "seeded", "by_macro", "applied"):
        assert_built(model, fitted, "t")


def test_an_incremental_model_with_changed_rows_a_history_and_another_fit(blank):
    with warehouse() as con:
        con.sql("CREATE TABLE past AS SELECT 0::BIGINT AS day, 5::BIGINT AS x, 0 AS seen")
        con.sql("CREATE TABLE t AS SELECT range AS day, range * 10 AS x, 1 AS seen FROM range(1, 4)")
        pipeline = dp.Pipeline(dp.Lag("x", order_by="day"), dp.MinMax("x"), key="day", carry="seen")
        fitted, other = pipeline.fit("t", con=con), pipeline.fit("past", con=con)
    options = "--source main.t --history main.past --name f --materialized incremental --updated-at seen"
    export(fitted, options)
    Path("models/by_macro.sql").write_text("{{ f(source('main', 't'), history=source('main', 'past')) }}")
    dbt("build")
    with warehouse() as con:
        con.sql("UPDATE t SET x = 99, seen = 2 WHERE day = 3; INSERT INTO t VALUES (4, 7, 1)")
    assert "OK 2" in dbt("run")
    for model in ("f", "by_macro"):
        assert_built(model, fitted, "t", history="past")
    export(other, options)
    assert "--full-refresh" in dbt("run", "--select", "f", fails=True)
    assert_built("f", fitted, "t", history="past")
    dbt("run", "--select", "f", "--full-refresh")
    assert_built("f", other, "t", history="past")


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("recipes/penguins.yml", "median", "mean"),
        ("fits/penguins.json", "4050.0", "4051.0"),
        ("models/frozen/penguin_features.sql", "4050e0", "4051e0"),
        ("macros/penguin_features.sql", "4050e0", "4051e0"),
    ],
)
def test_check_finds_what_no_longer_agrees(path, old, new, example):
    line = "dbt export fits/penguins.json --recipe recipes/penguins.yml --ref penguins "
    line += "--name penguin_features --check"
    text = Path(path).read_text()
    Path(path).write_text(text, newline="\r\n")
    assert dbprep(line).exit_code == 0
    Path(path).write_text(text.replace(old, new))
    assert dbprep(line).exit_code == 3
    assert Path(path).read_text() == text.replace(old, new)


def test_a_model_of_your_own_is_never_overwritten(example):
    before = Path("models/staging/train.sql").read_text()
    assert "not generated" in dbprep("dbt export fits/penguins.json --ref penguins --name train").stderr
    assert Path("models/staging/train.sql").read_text() == before and not Path("macros/train.sql").exists()


def test_the_seeds_of_an_earlier_fit_go(blank):
    for start in (0, 1):
        fitted = dp.Pipeline(dp.Ordinal()).fit(pa.table({"c": list(map(str, range(start, 100)))}))
        export(fitted, "--ref m --name f --seeds")
    (seed,) = Path("seeds").rglob("*.csv")
    assert len(seed.read_text().splitlines()) == 1 + 99


@pytest.mark.parametrize(
    ("step", "key", "message"),
    [
        (dp.MinMax(), None, "no key"),
        (dp.Lag("x", -1, order_by="id"), "id", "later rows"),
        (dp.Deduplicate("x", scoring=True), "id", "other rows"),
        (dp.Sample(size=1, scoring=True), "id", "other rows"),
    ],
)
def test_what_cannot_be_incremental_is_refused(step, key, message, blank):
    dp.Pipeline(step, key=key).fit(pa.table({"id": [1, 2], "x": [1, 2]})).save("fit.json")
    assert message in dbprep("dbt export fit.json --ref m --name f --materialized incremental").stderr


def test_guards_at_run_time(blank):
    with warehouse() as con:
        con.sql("CREATE TABLE t AS SELECT range AS id, 'c' || range % 3 AS c, range % 2 AS y FROM range(30)")
        con.sql("CREATE TABLE past AS FROM t; CREATE SCHEMA live; CREATE TABLE live.t AS FROM t")
        pipeline = dp.Pipeline(dp.TargetEncode(), key="id", target="y")
        fitted, other = pipeline.fit("main.t", con=con), pipeline.fit("FROM t LIMIT 20", con=con)
    Path("models/live.yml").write_text("sources: [{name: live, tables: [{name: t}]}]")
    export(fitted, "--source live.t --name f --materialized incremental")
    export(fitted, "--ref ephemeral --name g --materialized incremental")
    incremental = "{{ config(materialized='incremental', unique_key='%s') }} "
    models = {
        "mine.sql": incremental % "id" + "{{ f(source('main', 'past')) }}",
        "ephemeral.sql": "{{ config(materialized='ephemeral') }} select * from live.t",
        "leak.sql": "{{ f(source('main', 't')) }}",
        "wrong_key.sql": incremental % "c_mean" + "{{ dbprep_apply(ref('state'), source('live', 't')) }}",
        "state.py": "import dbprep as dp\ndef model(dbt, session):\n"
        "    return dp.dbt.fit(dp.Pipeline(key='id'), dbt.source('main', 't'))\n",
    }
    for name, text in models.items():
        Path("models", name).write_text(text)
    printed = dbt("run", fails=True)
    assert "main.t is what was fitted" in printed and "must be the pipeline's key" in printed
    assert "PASS=4 WARN=0 ERROR=2" in printed
    with warehouse() as con:
        con.sql("INSERT INTO live.t VALUES (NULL, 'c', 0)")
    printed = dbt("run", "--select", "f", "g", fails=True)
    assert "a key is missing" in printed and "PASS=0 WARN=0 ERROR=2" in printed
    export(other, "--source live.t --name f")
    assert "another fit" in dbt("run", "--select", "mine", fails=True)


@pytest.mark.parametrize("name", ["source", "mine"])
def test_a_name_that_would_break_the_project_is_refused(name, example):
    Path("macros/utils.sql").write_text("{%- macro mine (x) %}{% endmacro %}")
    assert "another --name" in dbprep(f"dbt export fits/penguins.json --ref penguins --name {name}").stderr
