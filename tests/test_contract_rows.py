"""What every row step keeps to, beyond the rules for all steps: no leak, and no dependence on row order."""

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from contract_cases import ROLES, STEPS, changed, changes_rows, sample
from helpers import assert_same
from test_contract import fitted, output, scoring, takes_missing, training

import dbprep as dp
from dbprep.step import RowStep

ROW_STEPS = [step for step in STEPS if isinstance(step, RowStep)]


def row_steps(condition=lambda step: True):
    return pytest.mark.parametrize("step", list(filter(condition, ROW_STEPS)), ids=repr)


def reads_target(step):
    return (
        isinstance(step, dp.DropMisclassified)
        or "y" in fitted(step).learned().select("inputs").fetchall()[0][0]
    )


@row_steps()
def test_scoring_leaves_every_row_as_it_is(step):
    table = scoring(step).drop_columns("y")
    result = output(fitted(step), table)
    assert_same(result, table.cast(result.schema))


@row_steps(changes_rows)
def test_training_rows_are_rows_of_the_source(step):
    table = training(step)
    result = output(fitted(step), table, training=True)
    assert result.num_rows
    assert_same(result, table.take(result["id"].to_numpy() - 2**60))


@row_steps(lambda step: not reads_target(step))
def test_with_scoring_it_acts_on_all_rows(step):
    """Some keys repeat, which the target must not settle in training alone."""
    table = pa.concat_tables([training(step), sample(200, seed=5, gaps=takes_missing(step))])
    always = dp.Pipeline(changed(step, scoring=True), **ROLES).fit(table)
    expected = dp.Pipeline(step, **ROLES).fit_transform(table).to_arrow_table().drop_columns("y")
    assert_same(output(always, table.drop_columns("y")), expected)


@row_steps(reads_target)
def test_it_cannot_read_the_target_at_scoring(step):
    if step == dp.Deduplicate():  # which then compares the other columns
        step = changed(step, columns=["few", "y"])
    with pytest.raises(dp.DbprepError, match="target"):
        dp.Pipeline(changed(step, scoring=True), **ROLES).fit(training(step))


@row_steps()
@pytest.mark.parametrize("key", ["id", None])
def test_later_steps_learn_from_the_rows_that_it_leaves(step, key):
    table, roles = training(step), ROLES | {"key": key, "carry": ["note"] + ["id"] * (not key)}
    later = [
        dp.Impute("skewed", strategy="median"),
        dp.Standardize(["normal", "skewed"]),
        dp.CountEncode("few"),
    ]
    left = dp.Pipeline(step, **roles).fit_transform(table).to_arrow_table()
    expected = dp.Pipeline(*later, **roles).fit_transform(left).to_arrow_table()
    assert_same(dp.Pipeline(step, *later, **roles).fit_transform(table).to_arrow_table(), expected, 1e-9)


@row_steps()
@pytest.mark.parametrize("key", ["id", None])
def test_order_and_threads_do_not_matter_where_rows_and_keys_repeat(step, key):
    """Some rows are identical, and some share no more than their key."""
    table = training(step)
    others = sample(200, seed=5, gaps=takes_missing(step))
    table, results = pa.concat_tables([table, table.slice(0, 200), others]), []
    for threads, order in [(1, np.arange(1000)), (4, np.random.default_rng(0).permutation(1000))]:
        with duckdb.connect(config={"threads": threads}) as con:
            pipeline = dp.Pipeline(step, **ROLES | {"key": key})
            relation = pipeline.fit_transform(table.take(order), con=con)
            results.append(relation.order("ALL").to_arrow_table())
    assert_same(*results, 1e-9)


@row_steps(
    lambda step: (
        hasattr(step, "seed") and not getattr(step, "order_by", None) and "folds=None" not in repr(step)
    )
)
def test_another_seed_draws_other_rows(step):
    table = training(step)
    other = dp.Pipeline(changed(step, seed=1), **ROLES).fit_transform(table).to_arrow_table()
    assert other.to_pylist() != output(fitted(step), table, training=True).to_pylist()


@row_steps()
def test_it_is_refused_before_a_time_series_step(step):
    lag = dp.Lag("ties", order_by="id")
    with pytest.raises(
        dp.ParameterError, match=f"step 'lag'.*'{step.type_name}' before it.*change the series"
    ):
        dp.Pipeline(step, lag, **ROLES).fit(training(step))


@row_steps(lambda step: changes_rows(step) and getattr(step, "method", "") != "mahalanobis")
def test_after_a_time_series_step_it_leaves_the_lags_alone(step):
    table = training(step)
    result = dp.Pipeline(dp.Lag("note", order_by="id"), step, **ROLES).fit_transform(table).to_arrow_table()
    notes = [None, *table["note"].to_pylist()]
    assert result.num_rows and result["note_lag1"].to_pylist() == [
        notes[i - 2**60] for i in result["id"].to_pylist()
    ]


@row_steps()
def test_matrices_long_rows_and_files_hold_the_same_rows(step, tmp_path):
    """The product is wide enough to be stored ahead, and the texts to be joined."""
    table = training(step)
    pipeline = dp.Pipeline(
        step,
        dp.Impute(["normal", "many"]),
        dp.TfIdf("many", min_length=1),
        dp.RandomProjection(dp.sparse() - "bag", components=8),
        dp.Keep(dp.matches("^(normal|rp)")),
        **ROLES,
    ).fit(table)
    expected = output(pipeline, table, training=True)
    features = np.column_stack([expected[name] for name in pipeline.feature_names])
    x, y, keys = pipeline.to_numpy(table, training=True, keys=True)
    np.testing.assert_allclose(x, features, atol=1e-12)
    assert (keys.tolist(), y.tolist()) == (expected["id"].to_pylist(), expected["y"].to_pylist())
    pipeline.write(table, path := tmp_path / "out.parquet", training=True)
    assert_same(duckdb.read_parquet(str(path)).to_arrow_table(), expected, 1e-12)
    long = pipeline.long(table, training=True).df()
    rows = long["row"] if "row" in long else long["id"].map({key: at for at, key in enumerate(keys)})
    rebuilt = np.zeros_like(features)
    rebuilt[rows, long["feature"].map(pipeline.feature_names.index)] = long["value"]
    np.testing.assert_allclose(rebuilt, features, atol=1e-12)
