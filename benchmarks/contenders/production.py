"""Applying a fit through the command line, dbt and a macro; merging; checking for drift; refitting."""

import subprocess
import sys
from functools import cache
from pathlib import Path

from benchmarks.contenders.core import DECILES, _columns, _file, _prepare, _python, _rows_of
from benchmarks.contenders.shared import BATCH_ROWS, Later


@cache
def _folder(con):
    folder = Path(con.sql("SELECT current_setting('temp_directory')").fetchall()[0][0])
    _fitted(con).save(folder / "fit.json")
    return folder


@cache
def _fitted(con):
    """With a key if the table has one, and then with lookups for its many categories."""
    import dbprep as dp

    if "id" not in con.table("t").columns:
        return _prepare(con)
    return dp.Pipeline(dp.Impute(), dp.Standardize(), dp.Ordinal(), key="id", target="y").fit("t", con=con)


@cache
def _query(con, source):
    """The shortest SQL there is for it: that for a source whose types are known."""
    return _fitted(con).sql(source, con=con)


def help_dbprep(con):
    return _python("-m", "dbprep", "--help")


def help_duckdb(con):
    return _python("-c", "import duckdb")


# A new process each: from a table into the same database, and from Parquet to Parquet.


@cache
def _database(con):
    path = _folder(con) / "copy.duckdb"
    con.sql(f"ATTACH '{path}' AS copy; CREATE TABLE copy.t AS FROM t; DETACH copy")
    return path


def _written(con):
    import duckdb

    query = "SELECT COLUMNS(lambda name: name <> '_dbprep_fit') FROM features"
    query += " ORDER BY id" * ("id" in con.table("t").columns)
    return Later(lambda: duckdb.connect(_database(con)).sql(query).to_arrow_table().to_batches())


def _directly(con, statement, database=":memory:"):
    (script := _folder(con) / "script.sql").write_text(statement)
    _python("-c", f"import duckdb; duckdb.connect('{database}').execute(open('{script}').read()).close()")


def _apply(con, *arguments):
    _python("-m", "dbprep", "apply", str(_folder(con) / "fit.json"), "--mode=replace", *arguments)


def apply_table_dbprep(con):
    _apply(con, f"--db={_database(con)}", "--source=t", "--to=features")
    return _written(con)


def apply_table_sql(con):
    _directly(con, f"CREATE OR REPLACE TABLE features AS {_query(con, 't')}", _database(con))
    return _written(con)


def apply_parquet_dbprep(con):
    _apply(con, f"--source={_file(con, '.parquet')}", f"--to={_folder(con)}/out.parquet")
    return _rows_of(con, f"'{_folder(con)}/out.parquet'")


def apply_parquet_sql(con):
    _directly(con, f"COPY ({_query(con, _file(con, '.parquet'))}) TO '{_folder(con)}/out.parquet'")
    return _rows_of(con, f"'{_folder(con)}/out.parquet'")


# An exported model: the SQL that dbt compiles, and a whole `dbt run` beside one of pasted SQL.


@cache
def _project(con):
    (project := _folder(con) / "project").mkdir()
    (project / "models").mkdir()
    (project / "dbt_project.yml").write_text(
        "{name: p, profile: p, flags: {send_anonymous_usage_stats: false}}"
    )
    (project / "profiles.yml").write_text(
        f"p: {{target: t, outputs: {{t: {{type: duckdb, path: {_database(con)}}}}}}}"
    )
    (project / "models/sources.yml").write_text("sources: [{name: main, tables: [{name: t}]}]")
    config = "{{ config(materialized='table', alias='pasted') }}\n"
    (project / "models/pasted.sql").write_text(config + _query(con, "t"))
    export = ["dbt", "export", str(_folder(con) / "fit.json"), "--source=main.t", "--name=features"]
    if _fitted(con).pipeline.settings.key:
        export += ["--materialized=incremental", "--seeds"]
    _python("-m", "dbprep", *export, f"--project-dir={project}")
    return project


def _dbt(con, *arguments):
    subprocess.run(
        [Path(sys.executable).with_name("dbt"), "-q", *arguments],
        cwd=_project(con),
        check=True,
        capture_output=True,
    )


@cache
def _compiled(con):
    _dbt(con, "compile", "--select=features")
    return (_project(con) / "target/compiled/p/models/features.sql").read_text()


def dbt_model_dbprep(con):
    _directly(con, f"CREATE OR REPLACE TABLE features AS\n{_compiled(con)}", _database(con))
    return _written(con)


@cache
def _seed(con):
    _dbt(con, "seed")


def dbt_run_dbprep(con):
    _seed(con)
    _dbt(con, "run", "--full-refresh", "--select=features")
    return _written(con)


def dbt_run_pasted(con):
    _dbt(con, "run", "--select=pasted")
    return []


dbt_model_sql = dbt_run_sql = apply_table_sql


# In this process


@cache
def _with_macro(con):
    _fitted(con).create_macro("memory.features", con=con)
    return con


def macro_dbprep(con):
    return _with_macro(con).sql("FROM memory.features('input.t')").to_arrow_reader(BATCH_ROWS)


def macro_sql(con):
    return con.sql(_query(con, "t")).to_arrow_reader(BATCH_ROWS)


@cache
def _keyed(con):
    """A fit, its output as a table and as a file, and a batch of a tenth of the rows."""
    import dbprep as dp

    fitted = dp.Pipeline(dp.Impute(), dp.Standardize(), dp.OneHot(), key="id", target="y").fit("t", con=con)
    con.sql(f"ATTACH '{_folder(con)}/merged.duckdb'; CREATE TABLE merged.batch AS FROM t WHERE id % 10 = 0")
    fitted.write("t", "merged.features", con=con)
    fitted.write("t", _folder(con) / "merged.parquet", con=con)
    return fitted, fitted.sql("merged.batch", con=con)


def merge_table_dbprep(con):
    _keyed(con)[0].write("merged.batch", "merged.features", con=con, mode="merge")
    return _rows_of(con, "merged.features ORDER BY id")


def merge_table_merge_into(con):
    con.execute(
        f"MERGE INTO merged.features USING ({_keyed(con)[1]}) AS new USING (id) "
        "WHEN MATCHED THEN UPDATE WHEN NOT MATCHED THEN INSERT"
    )
    return _rows_of(con, "merged.features ORDER BY id")


def merge_table_delete_insert(con):
    query = _keyed(con)[1]
    con.execute("BEGIN; DELETE FROM merged.features WHERE id IN (SELECT id FROM merged.batch)")
    con.execute(f"INSERT INTO merged.features {query}; COMMIT")
    return _rows_of(con, "merged.features ORDER BY id")


def merge_parquet_dbprep(con):
    _keyed(con)[0].write("merged.batch", path := _folder(con) / "merged.parquet", con=con, mode="merge")
    return _rows_of(con, f"'{path}' ORDER BY id")


def merge_parquet_polars(con):
    import polars as pl

    new, path = con.sql(_keyed(con)[1]).pl(), _folder(con) / "merged.parquet"
    both = pl.concat([pl.scan_parquet(path).join(new.lazy(), "id", "anti"), new.lazy()])
    both.sink_parquet(draft := path.with_suffix(".tmp"), compression="snappy")
    draft.replace(path)
    return _rows_of(con, f"'{path}' ORDER BY id")


def refit_dbprep(con):
    return _fitted(con).pipeline.fit("t", con=con, like=_fitted(con)).columns and []


def refit_fit(con):
    return _prepare(con).columns and []


# Drift: a baseline from the table, and then each column's stability index on its odd rows.

_ODD = "SELECT * FROM t WHERE rowid % 2 = 1"


def drift_dbprep(con):
    import dbprep as dp

    found = dp.Pipeline().fit("t", con=con, baseline=True).check(_ODD, con=con)
    by_column = {row[0]: row[3] for row in found.fetchall() if row[1] == "psi"}
    return [by_column[name] for name in con.table("t").columns]


def drift_polars(con):
    import numpy as np
    import polars as pl

    old, new = con.table("t").pl(), con.sql(_ODD).pl()
    numbers, categories = _columns(old.columns)
    cuts = old.select(pl.col(numbers).quantile(DECILES, "linear")).row(0, named=True)
    ends = old.select(pl.concat_list(pl.col(n).min(), pl.col(n).max()) for n in numbers).row(0, named=True)
    new.select((~pl.col(name).is_between(*ends[name])).sum() for name in numbers)

    def counts(frame):
        frame.null_count()
        below = [
            pl.concat_list(*((pl.col(n) <= cut).sum() for cut in cuts[n]), pl.col(n).count()) for n in numbers
        ]
        tallies = pl.collect_all([frame.lazy().group_by(c).len().drop_nulls().sort(c) for c in categories])
        return [np.diff([0, *each]) for each in frame.select(below).row(0)] + [
            t["len"].to_numpy() for t in tallies
        ]

    shares = ((p / p.sum(), q / q.sum()) for p, q in zip(counts(old), counts(new), strict=True))
    return [float((q - p) @ np.log(q / p)) for p, q in shares]
