"""A batch that sees earlier rows gets what it would get among them."""

from functools import cache

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import assert_same, fit

import dbprep as dp

SERIES = {"order_by": "day", "by": "shop"}
KINDS = ["name", "query", "relation", "arrow", "pandas", "polars", "parquet", "csv"]


@cache
def sales():
    rng, rows = np.random.default_rng(0), 300
    table = pa.table(
        {
            "shop": np.tile(["a", "b", "c"], 100),
            "day": np.datetime64("2024-01-01") + np.arange(rows) // 3,
            "price": pa.array(rng.random(rows) + 1, mask=rng.random(rows) < 0.2),
            "weather": rng.choice(["sun", "rain"], rows),
            "sold": rng.poisson(20, rows),
        }
    )
    return table.filter(rng.random(rows) < 0.9)


@cache
def fitted():
    return dp.Pipeline(
        dp.FillForward("price", **SERIES),
        dp.Diff("price", [1, "7 days"], **SERIES),
        dp.Rolling("sold", "7 days", **SERIES),
        dp.Impute(dp.numeric()),
        dp.OneHot("weather"),
        key=["shop", "day"],
        target="sold",
    ).fit(sales())


def as_source(kind, table, name, con, folder):
    con.from_arrow(table).create(name)
    if kind in ("parquet", "csv"):
        con.sql(f"COPY {name} TO '{folder / name}.{kind}'")
        return folder / f"{name}.{kind}"
    sources = {"name": name, "query": f"FROM {name}", "relation": con.table(name), "arrow": table}
    return (sources | {"pandas": table.to_pandas(), "polars": pl.from_arrow(table)})[kind]


def in_order(relation):
    return relation.order("day, shop").to_arrow_table()


def expected(**options):
    return in_order(fitted().transform(sales(), **options))[250:]


def test_a_lag_in_a_new_batch():
    history, batch = pa.table({"t": [1, 2], "x": [3, 4]}), pa.table({"t": [3], "x": [8]})
    assert fit(dp.Lag("x", order_by="t"), t=[1], x=[0]).transform(batch, history=history).fetchall() == [
        (3, 8, 4)
    ]


@pytest.mark.parametrize("batch_kind", KINDS)
@pytest.mark.parametrize("history_kind", KINDS)
def test_any_two_kinds_of_source(batch_kind, history_kind, con, tmp_path):
    batch = as_source(batch_kind, sales()[250:], "batch", con, tmp_path)
    history = as_source(history_kind, sales()[:250].drop_columns("weather"), "earlier", con, tmp_path)
    assert_same(in_order(fitted().transform(batch, con=con, history=history)), expected(), 1e-12)
    if {batch_kind, history_kind} <= {"name", "query", "parquet", "csv"}:
        assert_same(in_order(con.sql(fitted().sql(batch, history=history))), expected(), 1e-12)
    if not {batch_kind, history_kind} & {"name", "query", "relation"}:
        assert_same(in_order(fitted().transform(batch, history=history)), expected(), 1e-12)


def test_every_kind_of_output(con):
    batch, options = sales()[250:][::-1], {"history": sales()[:250], "con": con}
    fitted().write(batch, "out", include_target=True, **options)
    assert_same(in_order(con.table("out")), expected(include_target=True), 1e-12)
    x = np.column_stack([expected()[name] for name in fitted().feature_names])[::-1]
    np.testing.assert_allclose(fitted().to_numpy(batch, **options)[0], x)
    np.testing.assert_allclose(np.vstack([part for part, _ in fitted().batches(batch, size=7, **options)]), x)
    np.testing.assert_allclose(fitted().to_scipy(batch, **options)[0].toarray(), x)
    assert fitted().long(batch, **options).sum("value").fetchall() == [(pytest.approx(x.sum()),)]


def test_a_lagged_target_is_needed_in_the_history_alone():
    last_day = sales()[-1:].drop_columns("sold")
    assert_same(in_order(fitted().transform(last_day, history=sales()[:-1])), expected()[-1:], 1e-12)
    assert fitted().to_numpy(last_day, history=sales()[:-1])[1] is None
    for options in [{}, {"history": sales()[:-1], "include_target": True}]:
        with pytest.raises(dp.ColumnError, match="column 'sold': the pipeline needs it"):
            fitted().transform(last_day, **options)
    with pytest.raises(dp.ColumnError, match="column 'sold': in the history"):
        fitted().transform(last_day, history=sales()[:-1].drop_columns("sold"))


def test_exported_sql_takes_a_batch_with_or_without_the_target(con):
    con.from_arrow(sales()[:-1]).create("earlier")
    con.from_arrow(sales()[-1:].drop_columns("sold")).create("batch")
    assert_same(in_order(con.sql(fitted().sql("batch", history="earlier"))), expected()[-1:], 1e-12)


@pytest.mark.parametrize("correction", [1, 5, 9])
def test_a_batch_wins_over_its_duplicates_in_the_history(correction):
    history = pa.table({"t": [1, 2], "x": [4, 5]})
    lag = dp.Pipeline(dp.Deduplicate("t", scoring=True), dp.Lag("x", order_by="t")).fit(history)
    result = lag.transform(pa.table({"t": [2, 3], "x": [correction, 0]}), history=history)
    assert sorted(result.fetchall()) == [(2, correction, 4), (3, 0, correction)]


def test_types_may_differ():
    lag = dp.Pipeline(dp.Diff("x", order_by="t", by="e", keep=False)).fit(
        pa.table({"e": ["7"], "t": [1], "x": [1]})
    )
    history = pd.DataFrame({"e": [7.0], "t": ["1"], "x": [2.5]})
    assert lag.transform(pa.table({"e": ["7"], "t": [2], "x": [4]}), history=history).fetchall() == [
        ("7", 2, 1.5)
    ]


def test_an_empty_history_changes_nothing():
    assert_same(*(in_order(fitted().transform(sales(), history=each)) for each in (sales()[:0], None)), 1e-12)


def test_later_row_steps_see_the_batch_alone():
    table = pa.table({"t": range(10), "x": range(10)})
    pipeline = dp.Pipeline(dp.Lag("x", order_by="t"), dp.Slice("t", rows=(0, 2))).fit(table)
    assert sorted(pipeline.transform(table[6:], history=table[:6], training=True).fetchall()) == [
        (6, 6, 5),
        (7, 7, 6),
    ]


def test_mistakes(con):
    with pytest.raises(dp.DataError, match="history must not repeat rows of the batch"):
        fitted().transform(sales()[250:], history=sales())
    with pytest.raises(dp.ParameterError, match="needs a time-series step"):
        fit(dp.Standardize(), x=[1]).transform(pa.table({"x": [1]}), history=pa.table({"x": [1]}))
    con.from_arrow(sales()[250:]).create("batch")
    with duckdb.connect() as other, pytest.raises(dp.SourceError, match="different connections"):
        other.from_arrow(sales()[:5]).create("batch")
        fitted().transform("batch", con=con, history=other.table("batch"))
    with duckdb.connect() as other, pytest.raises(dp.SourceError, match="different connections"):
        fitted().transform(con.table("batch"), history=other.from_arrow(sales()[:5]))
