"""The rules that every step keeps, checked on every step and each of its options."""

import dataclasses
import inspect
import pickle
from functools import cache

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from contract_cases import ROLES, STEP_CLASSES, STEPS, TAKE_CARE_OF_MISSING, sample
from helpers import HOSTILE, INF, NAN, ROOT, Recording, assert_same

import dbprep as dp

FLOATS = ["normal", "skewed"]
every_step = pytest.mark.parametrize("step", STEPS, ids=repr)
every_class = pytest.mark.parametrize("cls", STEP_CLASSES, ids=lambda cls: cls.__name__)


@cache
def takes_missing(step):
    """A step either learns around missing values, or refuses them and points to Impute."""
    try:
        dp.Pipeline(step, **ROLES).fit(sample(600))
    except dp.DataError as error:
        assert "Impute" in str(error) and error.column and error.step
        return False
    return True


def training(step, rows=600):
    return sample(rows, gaps=takes_missing(step))


def scoring(step):
    """Rows with missing values, and unseen ones unless the step was told to refuse those."""
    return training(step) if getattr(step, "unknown", None) == "error" else sample(400, seed=1)


@cache
def fitted(step):
    return dp.Pipeline(step, **ROLES).fit(training(step))


def output(pipeline, table, **options):
    return pipeline.transform(table, **options).to_arrow_table()


def with_columns(table, **columns):
    for name, values in columns.items():
        table = table.set_column(table.column_names.index(name), name, [values])
    return table


def reads_floats(step):
    return set(FLOATS) <= set(fitted(step).learned().select("inputs").fetchall()[0][0])


def made_by(step):
    (names,) = fitted(step).learned().select("outputs").fetchall()[0]
    assert names
    return names


@every_class
def test_is_public_and_documented(cls):
    assert getattr(dp, cls.__name__) is cls
    reference = (ROOT / "docs" / "steps.md").read_text().split(f"## {cls.__name__}\n")[1].split("\n## ")[0]
    for option in inspect.signature(cls).parameters.keys() - {"columns", "name", "keep"}:
        assert f"{option}:" in cls.__doc__
        assert f"`{option}`" in reference


@every_class
def test_is_frozen(cls):
    with pytest.raises(dataclasses.FrozenInstanceError):
        cls().keep = True


@every_class
def test_a_selector_that_matches_nothing_changes_nothing(cls):
    table = sample(20)
    assert_same(output(dp.Pipeline(cls(dp.matches("^absent"))).fit(table), table), table)


@every_class
def test_a_misspelt_column_suggests_the_right_one(cls):
    with pytest.raises(dp.ColumnError, match=rf"step '{cls.type_name}', column 'nromal'.*mean 'normal'"):
        dp.Pipeline(cls("nromal")).fit(sample(20))


@every_class
@pytest.mark.parametrize("name", ROLES.values())
def test_columns_with_a_role_are_not_features(cls, name):
    with pytest.raises(dp.ColumnError, match="not a feature"):
        dp.Pipeline(cls(name), **ROLES).fit(sample(20))


@every_class
def test_queries_do_not_grow_with_the_columns(cls, con):
    counts = []
    for copies in (1, 5):
        columns = [f"{c} AS {c}{i}" for c in ("normal", "few", "day") for i in range(copies)]
        con.from_arrow(sample(100, gaps=False)).project(", ".join(columns)).create(f"wide{copies}")
        dp.Pipeline(cls()).fit(f"wide{copies}", con=(recording := Recording(con)))
        counts.append(len(recording.queries))
    assert counts[0] == counts[1]


@every_step
def test_schema_is_fixed_and_other_columns_pass_through(step):
    table = scoring(step)
    result = output(fitted(step), table)
    assert result.column_names == fitted(step).columns
    assert len({name.lower() for name in result.column_names}) == result.num_columns
    untouched = [name for name in result.column_names if name not in made_by(step)]
    assert {"id", "note"} <= set(untouched)
    assert_same(result.select(untouched), table.select(untouched))
    if step.keep:
        assert untouched == table.column_names[:-1]


@every_step
def test_scoring_ignores_the_target_extra_columns_and_their_order(step):
    table = scoring(step)
    other = table.drop_columns("y").append_column("extra", table["id"])
    assert_same(output(fitted(step), other.select(other.column_names[::-1])), output(fitted(step), table))


@every_step
def test_training_output_adds_the_target(step):
    table = training(step)
    expected = output(fitted(step), table).append_column("y", table["y"])
    assert_same(output(fitted(step), table, training=True), expected)
    assert_same(dp.Pipeline(step, **ROLES).fit_transform(table).to_arrow_table(), expected)


@every_step
def test_a_row_does_not_depend_on_its_batch(step):
    table = scoring(step)
    whole = output(fitted(step), table)
    for start, length in [(0, 0), (0, 1), (7, 1), (100, 50)]:
        assert_same(output(fitted(step), table.slice(start, length)), whole.slice(start, length))


@every_step
def test_nan_is_missing(step):
    def with_nan(table):
        return with_columns(
            table, **{name: pc.fill_null(table[name], NAN).combine_chunks() for name in FLOATS}
        )

    refitted = dp.Pipeline(step, **ROLES).fit(with_nan(training(step)))
    result = output(refitted, with_nan(scoring(step))).select(made_by(step))
    assert_same(result, output(fitted(step), scoring(step)).select(made_by(step)), 1e-12)
    for column in result.columns:
        assert not pa.types.is_floating(column.type) or not pc.any(pc.is_nan(column)).as_py()


@every_step
def test_missing_stays_missing_until_it_is_filled_or_encoded(step):
    blank = pa.table({name: pa.nulls(1) for name in scoring(step).column_names})
    for column in output(fitted(step), blank).select(made_by(step)).columns:
        assert column.null_count == (0 if isinstance(step, TAKE_CARE_OF_MISSING) else 1)


@pytest.mark.parametrize("step", [step for step in STEPS if reads_floats(step)], ids=repr)
def test_infinities_are_left_out_of_statistics(step):
    table = training(step)
    step = type(step)(**step.options() | {"columns": FLOATS})
    extra = with_columns(table.slice(0, 2), normal=pa.array([INF, -INF]), skewed=pa.array([INF, INF]))
    refitted = dp.Pipeline(step, **ROLES).fit(pa.concat_tables([table, extra]))
    assert_same(output(refitted, table), output(fitted(step), table), 1e-9)
    for column in output(refitted, extra).columns:
        assert not pa.types.is_floating(column.type) or not pc.any(pc.is_nan(column)).as_py()


@every_step
def test_no_rows_is_an_error_and_one_row_is_enough(step):
    table = sample(1, gaps=False)
    with pytest.raises(dp.DataError, match="no rows"):
        dp.Pipeline(step, **ROLES).fit(table.slice(0, 0))
    result = output(dp.Pipeline(step, **ROLES).fit(table), table)
    assert result.num_rows == 1
    for column in result.columns:
        assert column.null_count == 0
        assert not pa.types.is_floating(column.type) or np.isfinite(column[0].as_py())


@every_class
@pytest.mark.parametrize(
    "type",
    [
        *(
            sign + size
            for sign in ("", "U")
            for size in ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT")
        ),
        *("FLOAT", "DECIMAL(4,1)", "DECIMAL(18,3)", "DECIMAL(38,10)"),
    ],
)
def test_every_numeric_type_gives_the_same_numbers(cls, type, con):
    def rows(fit_type, score_type):
        query = "SELECT x::{0} AS x, z::{0} AS z FROM (VALUES (1, 9), (2, 0), (2, 127), (127, 5)) v(x, z)"
        pipeline = dp.Pipeline(cls(["x", "z"])).fit(query.format(fit_type), con=con)
        result = pipeline.transform(query.format(score_type), con=con).fetchall()
        assert con.sql(pipeline.sql(query.format(score_type))).fetchall() == result
        return np.array(result, dtype=float)

    expected = rows("DOUBLE", "DOUBLE")
    for types in [(type, type), (type, "DOUBLE"), ("DOUBLE", type)]:
        np.testing.assert_allclose(rows(*types), expected, rtol=1e-12)


@every_step
def test_hostile_names_and_values_stay_text(step, con, tmp_path):
    table = training(step)
    if step.group_names:
        renamed = {"normal": HOSTILE[0], "skewed": HOSTILE[1]}
    else:
        renamed = dict(zip(["normal", "few", "ties", "skewed", "flag", "day"], HOSTILE[1::3], strict=True))
    # Prefixes keep the sorted order of the values, and so of the outputs.
    values = {
        name: pa.array(
            [v and f"{v}\0{HOSTILE[sum(v.encode()) % len(HOSTILE)]}" for v in table[name].to_pylist()]
        )
        for name in ("few", "many")
    }
    hostile = with_columns(table, **values).rename_columns(renamed)
    named = type(step)(**step.options() | {"name": "x\n; DROP TABLE t; --"})
    pipeline = dp.Pipeline(named, **ROLES).fit(hostile)
    pipeline.save(tmp_path / "fitted.json")
    con.from_arrow(hostile).create("t")
    result = con.sql(dp.load(tmp_path / "fitted.json").sql("t")).to_arrow_table()
    assert result.column_names == pipeline.columns
    expected = output(fitted(step), table)
    for got, wanted in zip(result.columns, expected.columns, strict=True):
        if pa.types.is_string(got.type):
            assert [v and v.split("\0")[0] for v in got.to_pylist()] == wanted.to_pylist()
        else:
            assert_same(pa.table([got], ["x"]), pa.table([wanted], ["x"]), 1e-12)


@pytest.fixture(scope="module")
def large():
    """Several row groups, so that threads share the work."""
    with duckdb.connect() as con:
        for name, gaps in [("gaps", True), ("complete", False)]:
            con.from_arrow(sample(260_000, gaps=gaps)).create(name)
            con.sql(f"CREATE TABLE {name}_shuffled AS FROM {name} ORDER BY hash(id)")
        yield con


@every_step
def test_threads_and_row_order_do_not_matter(step, large):
    name = "gaps" if takes_missing(step) else "complete"
    if isinstance(step, dp.OneHot) and not step.max_categories:
        step = dp.OneHot(**step.options() | {"columns": dp.categorical() - "many"})  # spares 300 columns
    results = []
    for threads, source in [(1, name), (4, f"{name}_shuffled")]:
        large.sql(f"SET threads = {threads}")
        pipeline = dp.Pipeline(step, **ROLES).fit(source, con=large)
        results.append(output(pipeline, name, con=large))
    assert_same(*results, 1e-9)
    assert np.array_equal(results[1]["id"].to_numpy(), np.arange(260_000) + 2**60)


@every_step
def test_save_and_load(step, tmp_path):
    fitted(step).save(tmp_path / "first.json")
    loaded = dp.load(tmp_path / "first.json")
    loaded.save(tmp_path / "second.json")
    assert (tmp_path / "first.json").read_bytes() == (tmp_path / "second.json").read_bytes()
    assert loaded.pipeline == fitted(step).pipeline
    assert loaded.sql("t") == fitted(step).sql("t") == pickle.loads(pickle.dumps(loaded)).sql("t")
    assert_same(output(loaded, scoring(step)), output(fitted(step), scoring(step)))
    learned = fitted(step).learned(step.type_name).fetchall()
    assert learned and loaded.learned(step.type_name).fetchall() == learned


@every_step
def test_yaml_and_repr_round_trip(step):
    pipeline = dp.Pipeline(step, **ROLES)
    assert dp.Pipeline.from_yaml(pipeline.to_yaml()) == pipeline
    assert eval(repr(pipeline), vars(dp)) == pipeline


@every_step
def test_exported_sql_on_a_fresh_connection_equals_transform(step, con):
    con.from_arrow(scoring(step)).create("fresh")
    con.sql("SET enable_external_access = false")
    assert_same(con.sql(fitted(step).sql("fresh")).to_arrow_table(), output(fitted(step), scoring(step)))


@every_step
def test_connection_is_left_as_found(step, con):
    def state():
        listings = ["settings()", "tables()", "views()", "variables()", "prepared_statements()"]
        found = [con.sql(f"SELECT COLUMNS(*)::VARCHAR FROM duckdb_{each}").fetchall() for each in listings]
        return found, con.sql("SELECT txid_current()").fetchall()

    con.begin()
    con.from_arrow(training(step)).create("uncommitted")
    before = state()
    pipeline = dp.Pipeline(step, **ROLES).fit("uncommitted", con=con)
    pipeline.transform("uncommitted", con=con).fetchall()
    assert state() == before
    con.rollback()
    assert con.sql("SHOW TABLES").fetchall() == []
