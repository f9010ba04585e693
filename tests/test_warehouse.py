"""Fits and macros that live in the database."""

import subprocess
import sys

import duckdb
import pyarrow as pa
import pytest
from helpers import HOSTILE

import dbprep as dp


def scaler(*values):
    return dp.Pipeline(dp.Standardize()).fit(pa.table({"x": values}))


def test_versions(con):
    first, second = scaler(0, 2), scaler(0, 6)
    assert [each.save("churn", con=con) for each in (first, first, second)] == [1, 1, 2]
    assert first.save("other", con=con) == 1
    assert dp.load("churn", con=con).to_json() == second.to_json()
    assert dp.load("churn", con=con, version=1).to_json() == first.to_json()
    query = (
        "SELECT version, \"column\", value.mean::DOUBLE FROM dbprep_learned WHERE name = 'churn' ORDER BY 1"
    )
    assert con.sql(query).fetchall() == [(1, "x", 1), (2, "x", 3)]


def test_text_stays_text(con):
    dp.Pipeline(dp.OneHot()).fit(pa.table({"c": HOSTILE})).save("p", con=con)
    assert {value for (value,) in con.sql("SELECT value->>'value' FROM dbprep_learned").fetchall()} == set(
        HOSTILE
    )


def test_mistakes_spare_the_transaction_and_saving_joins_it(con):
    con.begin()
    with pytest.raises(dp.FittedFileError, match="holds none"):
        dp.load("churn", con=con)
    scaler(0, 2).save("churn", con=con)
    for name, version, message in [
        ("chrun", None, "Did you mean 'churn'"),
        ("churn", 2, "latest is 1"),
        ("a.json", 1, "con="),
    ]:
        with pytest.raises(dp.DbprepError, match=message):
            dp.load(name, con=con, version=version)
    assert dp.load("churn", con=con).columns == ["x"]
    con.rollback()
    assert con.sql("SHOW TABLES").fetchall() == []


def test_a_macro_runs_in_a_client_without_dbprep(tmp_path):
    with duckdb.connect(tmp_path / "w.duckdb") as con:
        con.execute(
            'CREATE SCHEMA s; CREATE TABLE s."new ones" AS SELECT unnest(?) AS source, 4 AS history',
            [HOSTILE],
        )
        fitted = dp.Pipeline(dp.Ordinal(), dp.Standardize("history")).fit(
            pa.table({"source": HOSTILE, "history": [2] * 17})
        )
        fitted.create_macro("features", con=con)
    query = "FROM features('s.\"new ones\"')"
    script = f"import duckdb; print(duckdb.connect('w.duckdb', True).sql({query!r}).fetchall())"
    printed = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    ).stdout
    assert printed.strip() == str([(sorted(HOSTILE).index(each), 2.0) for each in HOSTILE])


def test_a_macro_takes_a_history(con):
    con.sql("CREATE TABLE old AS SELECT range AS t, range * 10 AS x FROM range(3)")
    con.sql("CREATE TABLE new AS SELECT 3 t, 5 x")
    dp.Pipeline(dp.Lag("x", order_by="t")).fit("old", con=con).create_macro("lags", con=con)
    assert con.sql("FROM lags('new')").fetchall() == [(3, 5, None)]
    assert con.sql("FROM lags('new', history := 'old')").fetchall() == [(3, 5, 20)]


@pytest.mark.parametrize("name", ["m", "s.m", "memory.s.m", "memory.m", '"odd name"'])
def test_only_replace_overwrites_a_macro(name, con):
    con.sql("CREATE SCHEMA s; CREATE SCHEMA other; CREATE MACRO other.m() AS TABLE SELECT 1")
    con.sql("CREATE TABLE t AS SELECT 3 x")
    con.begin()
    scaler(0, 2).create_macro(name, con=con)
    with pytest.raises(dp.DestinationError, match="already exists"):
        scaler(0, 6).create_macro(name, con=con)
    assert con.sql(f"FROM {name}('t')").fetchall() == [(2,)]
    scaler(0, 6).create_macro(name, con=con, mode="replace")
    assert con.sql(f"FROM {name}('t')").fetchall() == [(0,)]


def test_a_macro_does_not_hide_a_built_in_function(con):
    with pytest.raises(dp.DestinationError, match="hide"):
        scaler(0, 2).create_macro("range", con=con, mode="replace")


def test_other_tables_and_schemas_do_not_interfere(con):
    con.sql("CREATE TABLE record (a INT); CREATE SCHEMA s")
    scaler(0, 2).save("p", con=con)
    con.sql("USE s")
    assert scaler(0, 6).save("p", con=con) == 2
    assert dp.load("p", con=con, version=1).fit_id == scaler(0, 2).fit_id
