"""PageRank, against networkx and arithmetic."""

import gc

import duckdb
import networkx as nx
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from helpers import HOSTILE, INF, NAN
from pyarrow import csv, parquet

import dbprep as dp

# One edge from a to b, which is dangling: a = 0.075 + 0.85 * b / 2, and a + b = 1.
PAIR = pytest.approx([20 / 57, 37 / 57], abs=1e-8)


@pytest.fixture(params=["recursive", "a table a step"])
def either_way(request, monkeypatch):
    if request.param != "recursive":
        monkeypatch.setattr("dbprep.graphs._EDGES_WORTH_RECURSION", -1)


def random_edges(nodes=60, edges=200):
    """With loops, parallel edges, dangling nodes and weights of 0."""
    rng = np.random.default_rng(0)
    a, b, w = rng.integers(0, [nodes * 3 // 4, nodes, 4], (edges, 3)).T
    return pa.table({"a": a, "b": b, "w": w * (a != 3) / 2})


def assert_as_networkx(relation, edges, weight=None, damping=0.85):
    graph = nx.MultiDiGraph((row["a"], row["b"], row) for row in edges.to_pylist())
    expected = nx.pagerank(graph, damping, weight=weight, tol=1e-15, max_iter=10_000)
    found = relation.fetchall()
    assert [node for node, _ in found] == sorted(expected)
    assert sum(abs(rank - expected[node]) for node, rank in found) <= 1e-9 * damping / (1 - damping) + 1e-12


def tables(con):
    return [name for (name,) in con.sql("SELECT table_name FROM duckdb_tables()").fetchall()]


@pytest.mark.parametrize(("weight", "damping"), [(None, 0.85), ("w", 0.85), ("w", 0.99), (None, 0)])
def test_equals_networkx(weight, damping, either_way):
    edges = random_edges()
    assert_as_networkx(dp.pagerank(edges, "a", "b", weight=weight, damping=damping), edges, weight, damping)


def test_a_graph_that_needs_several_recursions():
    edges = pa.table({"a": [1, 2, 3], "b": [2, 1, 1]})
    assert_as_networkx(dp.pagerank(edges, "a", "b"), edges)


@pytest.mark.parametrize("threads", [1, 4])
def test_threads_row_order_and_settings(threads):
    edges = random_edges(2000, 40_000)
    config = {"threads": threads, "default_order": "DESC", "integer_division": True}
    with duckdb.connect(config=config) as con:
        shuffled = edges.take(np.random.default_rng(threads).permutation(len(edges)))
        assert_as_networkx(dp.pagerank(shuffled, "a", "b", weight="w", con=con), edges, "w")


@pytest.mark.parametrize("kind", ["query", "relation", "pandas", "polars", "parquet", "csv", "json"])
def test_every_source(kind, con, tmp_path):
    edges = random_edges()
    con.from_arrow(edges).create("t")
    parquet.write_table(edges, tmp_path / "t.parquet")
    csv.write_csv(edges, tmp_path / "t.csv")
    pl.from_arrow(edges).write_ndjson(tmp_path / "t.json")
    frames = {"relation": con.table("t"), "pandas": edges.to_pandas(), "polars": pl.from_arrow(edges)}
    source = {"query": "SELECT * FROM t", **frames}.get(kind, tmp_path / f"t.{kind}")
    ranks = dp.pagerank(
        source, from_column="A", to_column="b", weight="w", con=con if kind == "query" else None
    )
    gc.collect()
    assert_as_networkx(ranks, edges, "w")


def test_codes_in_a_csv_file_stay_as_written(tmp_path):
    (tmp_path / "t.csv").write_text("a,b\n007,7\n")
    nodes, ranks = zip(*dp.pagerank(tmp_path / "t.csv", "a", "b").fetchall(), strict=True)
    assert (nodes, ranks) == (("007", "7"), PAIR)


@pytest.mark.parametrize(
    ("a", "b", "type"),
    [
        ("9007199254740992", "9007199254740993", "BIGINT"),
        ("1::TINYINT", "1000", "INTEGER"),
        ("1.25", "1.50", "DECIMAL(3,2)"),
        ("DATE '2024-01-01'", "DATE '2024-01-02'", "DATE"),
        ("repeat('1', 32)::UUID", "repeat('2', 32)::UUID", "UUID"),
        ("'x'::ENUM('x', 'y')", "'y'::ENUM('x', 'y')", "ENUM('x', 'y')"),
        ("'x'::ENUM('x')", "'y'::ENUM('y')", "VARCHAR"),
        ("'A' COLLATE NOCASE", "'a' COLLATE NOCASE", "VARCHAR"),
    ],
)
def test_nodes_keep_their_type(a, b, type, con):
    con.sql(f"CREATE TABLE t AS SELECT {a} AS a, {b} AS b")
    found = dp.pagerank("t", "a", "b", con=con)
    assert (found.columns, str(found.types[0])) == (["node", "pagerank"], type)
    nodes, ranks = zip(*found.fetchall(), strict=True)
    assert ([nodes], ranks) == (con.table("t").fetchall(), PAIR)
    assert con.table("t").join(found, "a = node").fetchall()


def test_hostile_names_and_values():
    edges = pa.table({"a": HOSTILE, "b": HOSTILE[3:] + HOSTILE[5:8], "w": range(len(HOSTILE))})
    for names in (HOSTILE[:3], HOSTILE[6:9], ["target", "weight", "source"]):
        assert_as_networkx(dp.pagerank(edges.rename_columns(names), *names[:2], weight=names[2]), edges, "w")


def test_no_edges_give_no_nodes(either_way):
    assert dp.pagerank(random_edges()[:0], "a", "b").fetchall() == []


@pytest.mark.parametrize("as_relation", [False, True])
def test_a_read_only_database_is_left_as_found(as_relation, either_way, tmp_path):
    with duckdb.connect(tmp_path / "graph.duckdb") as con:
        con.sql("CREATE TABLE t AS SELECT 1 AS a, 2 AS b")
    with duckdb.connect(tmp_path / "graph.duckdb", read_only=True) as con:
        ranks = dp.pagerank(con.table("t"), "a", "b") if as_relation else dp.pagerank("t", "a", "b", con=con)
        assert tables(con) == ["t"]
        joined = con.table("t").join(ranks, "node IN (a, b)").order("node")
        assert [rank for *_, rank in joined.fetchall()] == PAIR


@pytest.mark.parametrize(
    ("changes", "options", "error", "message"),
    [
        ({"a": [1, None, 3]}, {}, dp.DataError, "'a': it is missing in 1 of the 3 edges"),
        ({"b": [None] * 3}, {}, dp.DataError, "'b': it is missing in 3"),
        ({"w": [1, NAN, None]}, {}, dp.DataError, "'w': it is missing in 2"),
        ({"w": [1, -2, 3]}, {}, dp.DataError, "'w': it holds the negative weight -2"),
        ({"w": [1, INF, 3]}, {}, dp.DataError, "'w': its sum is infinite"),
        ({"w": list("abc")}, {}, dp.ColumnError, "must hold numbers"),
        ({"b": list("abc")}, {}, dp.ColumnError, "VARCHAR differs from the BIGINT"),
        ({}, {"weight": "ww"}, dp.ColumnError, "Did you mean 'w'"),
        ({}, {"damping": 1.5}, dp.ParameterError, "damping must be a share"),
        ({}, {"damping": 1, "max_iterations": 7}, dp.DataError, "not converged: step 7 .* by 0.667"),
    ],
)
def test_errors_spare_the_transaction(changes, options, error, message, either_way, con):
    con.begin()
    con.sql("CREATE TABLE kept (x INT)")
    edges = pa.table({"a": [1, 2, 3], "b": [2, 1, 1], "w": [1, 1, 1]} | changes)
    with pytest.raises(error, match=message):
        dp.pagerank(edges, "a", "b", **{"weight": "w"} | options, con=con)
    con.commit()
    assert tables(con) == ["kept"]
