"""The rules that every step keeps, checked on every step and each of its options."""

import dataclasses
import inspect
import pickle
from functools import cache

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from contract_cases import (
    DROPPING,
    LEARNING,
    NAMING,
    ROLES,
    STEP_CLASSES,
    STEPS,
    WHOLE_ROW,
    basic,
    changed,
    changes_rows,
    sample,
    takes_care_of_missing,
)
from helpers import HOSTILE, INF, NAN, ROOT, Recording, assert_same, entries

import dbprep as dp
from dbprep.step import RowStep

FLOATS = ["normal", "skewed"]
every_step = pytest.mark.parametrize("step", STEPS, ids=repr)


def classes(*, but=()):
    chosen = [cls for cls in STEP_CLASSES if cls not in but]
    return pytest.mark.parametrize("cls", chosen, ids=lambda cls: cls.__name__)


def steps_that(condition):
    return pytest.mark.parametrize("step", list(filter(condition, STEPS)), ids=repr)


every_class = classes()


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
    return in_order(pipeline, pipeline.transform(table, **options))


def in_order(pipeline, relation):
    """Time-series steps alone promise no order."""
    steps = getattr(pipeline, "pipeline", pipeline).steps.values()
    is_series = any(step.reads_neighbours for step in steps)
    return (relation.order("id") if is_series else relation).to_arrow_table()


def with_columns(table, **columns):
    for name, values in columns.items():
        table = table.set_column(table.column_names.index(name), name, [values])
    return table


def naming(cls, name):
    """A step of that one column."""
    if cls in NAMING:
        return dp.Derive({"new": f"{name} IS NULL"}) if cls is dp.Derive else dp.Rename({name: "new"})
    if cls in WHOLE_ROW:
        option = {dp.Balance: "column", dp.Filter: "where", dp.Sample: "stratify"}.get(cls, "order_by")
        return basic(cls, **{option: name})
    return basic(cls, columns=name)


@cache
def is_supervised(step):
    try:
        dp.Pipeline(step, **ROLES | {"target": None, "carry": ["note", "y"]}).fit(training(step))
    except dp.ParameterError as error:
        assert "needs a target" in str(error) and error.step
        return True
    return False


@cache
def is_invertible(step):
    try:
        fitted(step).inverse(output(fitted(step), training(step)))
    except dp.ParameterError as error:
        assert (error.step, error.problem) == (step.type_name, "the step cannot be undone")
        return False
    return True


def reads_floats(step):
    inputs = fitted(step).learned().select("inputs").fetchall()[0][0]
    learns_nothing = step.reads_neighbours or isinstance(step, NAMING)
    counts_rows = isinstance(step, dp.DropUseless) or getattr(step, "share", None)
    return set(FLOATS) <= set(inputs) and not (
        learns_nothing or (counts_rows and not isinstance(step, dp.AddNoise))
    )


def made_by(step):
    (names,) = fitted(step).learned().select("outputs").fetchall()[0]
    assert names or isinstance(step, DROPPING) or changes_rows(step)
    return names


@every_class
def test_is_public_and_documented(cls):
    assert getattr(dp, cls.__name__) is cls
    assert f"`{cls.__name__}`" in (ROOT / "docs" / "steps.md").read_text()
    heading = f"## {cls.__name__}\n"
    (page,) = (
        text for path in (ROOT / "docs" / "steps").glob("*.md") if heading in (text := path.read_text())
    )
    own, introduction = page.split(heading)[1].split("\n## ")[0], page.split("\n## ")[0]
    for option in inspect.signature(cls).parameters.keys() - {"columns", "name", "keep"}:
        assert f"{option}:" in cls.__doc__
        assert f"`{option}`" in own or f"| `{option}` |" in introduction


@every_class
def test_is_frozen(cls):
    with pytest.raises(dataclasses.FrozenInstanceError):
        basic(cls).name = "other"


@classes(but=[*NAMING, *WHOLE_ROW, dp.Keep])
def test_a_selector_that_matches_nothing_changes_nothing(cls):
    table = sample(20)
    pipeline = dp.Pipeline(basic(cls, columns=dp.matches("^absent"))).fit(table)
    assert_same(output(pipeline, table, training=True), table)


@classes(but=[dp.Shuffle])
def test_a_misspelt_column_suggests_the_right_one(cls):
    with pytest.raises(dp.ColumnError, match=rf"step '{cls.type_name}', column 'nromal'.*mean 'normal'"):
        dp.Pipeline(naming(cls, "nromal")).fit(sample(20))


@pytest.mark.parametrize(
    ("cls", "name"),
    [
        (cls, name)
        for cls in STEP_CLASSES
        for name in ROLES.values()
        if cls not in (dp.Keep, dp.Derive) and (cls, name) != (dp.Ordinal, "y")  # these say what they allow
        if not issubclass(cls, RowStep) or (cls is dp.AddNoise and name != "y")  # others change no value
    ],
)
def test_columns_with_a_role_are_not_features(cls, name):
    with pytest.raises(dp.ColumnError, match="not a feature"):
        step = naming(cls, name)
        dp.Pipeline(changed(step, keep=False) if step.reads_neighbours else step, **ROLES).fit(sample(20))


@classes(but=[*NAMING, dp.TfIdf, dp.ImputeModel])  # a column of these shares no work with the others
def test_queries_do_not_grow_with_the_columns(cls, con):
    counts = []
    for copies in (1, 5):
        columns = [f"{c} AS {c}{i or ''}" for c in ("normal", "ties", "few", "day") for i in range(copies)]
        con.from_arrow(sample(100, gaps=False)).project(", ".join([*columns, "id", "y"])).create(
            f"wide{copies}"
        )
        dp.Pipeline(basic(cls), target="y", key="id").fit(f"wide{copies}", con=(recording := Recording(con)))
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
    if getattr(step, "keep", False):
        assert untouched == table.column_names[:-1]


@every_step
def test_scoring_ignores_the_target_extra_columns_and_their_order(step):
    table = scoring(step)
    other = table.drop_columns("y").append_column("extra", table["id"])
    assert_same(output(fitted(step), other.select(other.column_names[::-1])), output(fitted(step), table))


@every_step
def test_training_output_adds_the_target(step):
    table = training(step)
    result = output(fitted(step), table, training=True)
    scored = output(fitted(step), table, include_target=True)
    assert_same(scored, output(fitted(step), table).append_column("y", table["y"]))
    assert result.schema == scored.schema
    if not step.differs_in_training:
        assert_same(result, scored)
    pipeline = dp.Pipeline(step, **ROLES)
    assert_same(in_order(pipeline, pipeline.fit_transform(table)), result)


@steps_that(lambda step: step.differs_in_training)
def test_the_fitted_source_needs_its_mode_said(step, con):
    con.from_arrow(training(step)).create("t")
    pipeline = dp.Pipeline(step, **ROLES).fit("t", con=con)
    with pytest.raises(dp.ParameterError, match=f"step '{step.type_name}'.*training=True"):
        pipeline.transform("t", con=con)
    assert_same(output(pipeline, "t", con=con, training=False), output(pipeline, training(step)))


@steps_that(
    lambda step: step.differs_in_training and not (changes_rows(step) or getattr(step, "use_target", False))
)
@pytest.mark.parametrize("key", ["id", None])
def test_no_training_row_sees_its_own_target(step, key):
    """Supervised cuts are fitted once, so here they are given."""
    table, roles = training(step), ROLES | {"key": key}
    if isinstance(step, dp.Discretize):
        step = dp.Discretize(cuts=[0, 2, 20], output="woe")
    first = dp.Pipeline(step, **roles).fit_transform(table).to_arrow_table().drop_columns("y")
    for row in range(3):
        flipped = with_columns(table, y=pa.array(table["y"].to_numpy() ^ (np.arange(600) == row)))
        second = dp.Pipeline(step, **roles).fit_transform(flipped).to_arrow_table().drop_columns("y")
        second = second.rename_columns(first.column_names)
        assert_same(second.slice(row, 1), first.slice(row, 1), 1e-13)  # the order of sums may vary


@steps_that(lambda step: is_supervised(step) and not changes_rows(step))
def test_rows_without_a_target_teach_nothing(step):
    table = training(step)
    extra = with_columns(table, y=pa.nulls(600, pa.int64()))
    refitted = dp.Pipeline(step, **ROLES).fit(pa.concat_tables([table, extra]))
    if getattr(step, "use_target", False):  # the overall statistic is not a supervised one
        expected = output(refitted, table)
        assert_same(output(refitted, extra, training=True).drop_columns("y"), expected, 1e-9)
    elif isinstance(step, dp.Discretize) and step.method == "frequency":  # nor are these cuts
        bins = [each.learned("discretize").select("share_1").fetchall() for each in (refitted, fitted(step))]
        np.testing.assert_allclose(*bins, atol=0.03)
    else:
        assert_same(output(refitted, table, training=True), output(fitted(step), table, training=True), 1e-9)


@steps_that(is_supervised)
def test_a_single_class_is_an_error(step):
    table = with_columns(training(step), y=pa.array(["only"] * 600))
    with pytest.raises(dp.DataError, match=r"single class 'only'|holds classes"):
        dp.Pipeline(step, **ROLES).fit(table)


@steps_that(is_invertible)
def test_inverse_gives_the_input_back(step):
    if isinstance(step, dp.PCA):
        step = changed(step, components=None, variance=None)
    table = training(step)
    result = fitted(step).inverse(output(fitted(step), table, include_target=True)).to_arrow_table()
    assert result.column_names == table.column_names
    expected = table.cast(result.schema)
    assert_same(result, expected, 1e-6 if isinstance(step, dp.QuantileScale) else 1e-11)


@every_step
def test_a_row_does_not_depend_on_its_batch(step):
    table = scoring(step)
    whole = output(fitted(step), table)
    for start, length in [(0, 0), (0, 1), (7, 1), (100, 50)]:
        others = pa.concat_tables([table.slice(0, start), table.slice(start + length)])
        history = {"history": others} if step.reads_neighbours else {}
        found = output(fitted(step), table.slice(start, length), **history)
        assert_same(found, whole.slice(start, length), 1e-12 if history else 0)


@steps_that(lambda step: not isinstance(step, dp.Rename | dp.Obfuscate))  # which pass numbers through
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


@classes(but=[dp.Rename, dp.Obfuscate])
def test_nan_is_missing_where_parquets_statistics_leave_it_out(cls, con, tmp_path):
    """The values lie in a narrow range, from which the planner could settle most comparisons."""
    step, table = basic(cls), sample(60, gaps=False)
    narrow = {
        name: np.where(np.arange(60) % 3, value, NAN) for name, value in [("normal", 0.25), ("skewed", 20.0)]
    }
    pq.write_table(with_columns(table, **narrow), path := str(tmp_path / "t.parquet"))
    con.read_parquet(path).create_view("v")
    mode = {"training": isinstance(step, RowStep)}
    expected = output(fitted(step), pq.read_table(path), **mode)
    results = [fitted(step).transform(each, con=con, **mode) for each in (path, "v", con.read_parquet(path))]
    for result in [*results, con.sql(fitted(step).sql("v", **mode))]:
        assert_same(in_order(fitted(step), result), expected)


@every_step
def test_missing_stays_missing_until_it_is_filled_or_encoded(step):
    blank = pa.table({name: pa.nulls(1) for name in scoring(step).column_names})
    if step.reads_neighbours:  # a row needs a time
        blank = with_columns(blank, id=pa.array([1]))
    for column in output(fitted(step), blank).select(made_by(step)).columns:
        assert column.null_count == (0 if takes_care_of_missing(step) else 1)


@steps_that(reads_floats)
def test_infinities_are_left_out_of_statistics(step):
    table = training(step)
    step = changed(step, columns=FLOATS)
    extra = with_columns(table.slice(0, 2), normal=pa.array([INF, -INF]), skewed=pa.array([INF, INF]))
    refitted = dp.Pipeline(step, **ROLES).fit(pa.concat_tables([table, extra]))
    mode = {"training": isinstance(step, RowStep)}
    expected = fitted(step)
    if isinstance(step, LEARNING):  # the rest of such a row still counts
        blanks = with_columns(extra, **dict.fromkeys(FLOATS, pa.nulls(2, pa.float64())))
        expected = dp.Pipeline(step, **ROLES).fit(pa.concat_tables([table, blanks]))
    assert_same(output(refitted, table, **mode), output(expected, table, **mode), 1e-9)
    for column in output(refitted, extra).columns:
        assert not pa.types.is_floating(column.type) or not pc.any(pc.is_nan(column)).as_py()


@every_step
def test_no_rows_is_an_error_and_one_row_is_enough(step):
    table = sample(1, gaps=False)
    if is_supervised(step) or getattr(step, "select", None):  # one row for each class
        table = with_columns(pa.concat_tables([table] * 2), y=pa.array([0, 1]))
    with pytest.raises(dp.DataError, match="no rows"):
        dp.Pipeline(step, **ROLES).fit(table.slice(0, 0))
    if isinstance(step, dp.DropMisclassified):  # no learner gets both of two equal rows right
        with pytest.raises(dp.DataError, match="single target value"):
            dp.Pipeline(step, **ROLES).fit(table)
        return
    result = output(dp.Pipeline(step, **ROLES).fit(table), table, training=False)
    assert result.num_rows == table.num_rows
    for column in result.drop_columns(made_by(step) if step.reads_neighbours else []).columns:
        assert column.null_count == 0
        assert not pa.types.is_floating(column.type) or np.isfinite(column[0].as_py())


@classes(but=[*NAMING, *DROPPING, *WHOLE_ROW, dp.DateParts, dp.TfIdf, dp.ToDense])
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
        values = "(1, 1, 9, 0), (2, 2, 0, 1), (3, 2, 127, 1), (4, 127, 5, 0)"
        query = f"SELECT id, x::{{0}} AS x, z::{{0}} AS z, y FROM (VALUES {values}) v(id, x, z, y)"
        stump = dp.learners.DecisionTree("gini", max_depth=1, min_leaf=1, prune=False)
        options = {dp.Recode: {"mapping": {2: 3}}, dp.DropMisclassified: {"learner": stump, "folds": None}}
        step = basic(cls, columns=["x", "z"], **options.get(cls, {}))
        pipeline = dp.Pipeline(step, target="y", key="id").fit(query.format(fit_type), con=con)
        mode = {"training": isinstance(step, RowStep)}
        result = sorted(pipeline.transform(query.format(score_type), con=con, **mode).fetchall())
        assert sorted(con.sql(pipeline.sql(query.format(score_type), **mode)).fetchall()) == result
        result = [row[1:] for row in result]
        if cls is dp.ToSparse:
            result = [[entries.get(name, 0) for name in "xz"] for (entries,) in result]
        return np.array(result, dtype=str if cls in (dp.Cross, dp.GroupValues) else float)

    expected = rows("DOUBLE", "DOUBLE")
    for types in [(type, type), (type, "DOUBLE"), ("DOUBLE", type)]:
        if expected.dtype == float:
            np.testing.assert_allclose(rows(*types), expected, rtol=1e-12)
        else:
            assert rows(*types).tolist() == expected.tolist()


@steps_that(lambda step: not isinstance(step, (*NAMING, dp.Filter, dp.Recode)))  # these list names or values
def test_hostile_names_and_values_stay_text(step, con, tmp_path):
    table = training(step)
    renamed = dict(zip(["normal", "few", "ties", "skewed", "flag", "day"], HOSTILE[1::3], strict=True))
    renamed = {old: new for old, new in renamed.items() if repr(old) not in repr(step)}
    # Prefixes keep the sorted order of the values, and so of the outputs.
    suffixes = {
        v: f"\0{HOSTILE[sum(v.encode()) % len(HOSTILE)]}"
        for c in ("few", "many")
        for v in table[c].drop_null().to_pylist()
    }
    values = {
        name: pa.array([v and v + suffixes[v] for v in table[name].to_pylist()]) for name in ("few", "many")
    }
    # Draws, hashes and terms depend on names and values, so there the SQL need only agree with transform.
    is_random = isinstance(
        step, dp.HashEncode | dp.Indicator | dp.Obfuscate | dp.RandomProjection | dp.TfIdf
    ) or any(w in repr(step) for w in ("draw", "random", "(sample=", "relieff", "window=100", "trimmed"))
    name = "x\n; DROP TABLE t; --"
    hostile = with_columns(table, **values).rename_columns(renamed)
    pipeline = dp.Pipeline(changed(step, name=name), **ROLES).fit(hostile)
    pipeline.save(tmp_path / "fitted.json")
    con.from_arrow(hostile).create("t")
    result = in_order(pipeline, con.sql(dp.load(tmp_path / "fitted.json").sql("t")))
    assert result.column_names == pipeline.columns
    assert_same(result, output(pipeline, hostile, training=False))
    for got, wanted in (
        [] if is_random else zip(result.columns, output(fitted(step), table).columns, strict=True)
    ):
        if pa.types.is_string(got.type):
            assert [v and without_suffixes(v) for v in got.to_pylist()] == wanted.to_pylist()
        elif pa.types.is_map(got.type):  # whose keys may be the hostile names
            assert np.allclose(*(np.sort(entries(each)["value"]) for each in (got, wanted)), equal_nan=True)
        else:
            assert_same(pa.table([got], ["x"]), pa.table([wanted], ["x"]), 1e-12)


def without_suffixes(text):
    return "|".join(part.split("\0")[0] for part in text.split("|"))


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
        step = changed(step, columns=dp.categorical() - "many")  # spares 300 columns
    results = []
    for threads, source in [(1, name), (4, f"{name}_shuffled")]:
        large.sql(f"SET threads = {threads}")
        pipeline = dp.Pipeline(step, **ROLES).fit(source, con=large)
        results.append(output(pipeline, name, con=large, training=True))
    assert_same(*results, 1e-9)
    ids = results[1]["id"].to_numpy()
    if changes_rows(step):
        assert len(ids) and (np.diff(ids) >= 0).all() != isinstance(step, dp.Shuffle)
    else:
        assert np.array_equal(ids, np.arange(260_000) + 2**60)


@every_step
def test_save_and_load(step, tmp_path):
    fitted(step).save(tmp_path / "first.json")
    loaded = dp.load(tmp_path / "first.json")
    loaded.save(tmp_path / "second.json")
    assert (tmp_path / "first.json").read_bytes() == (tmp_path / "second.json").read_bytes()
    assert loaded.pipeline == fitted(step).pipeline
    for mode in (False, True):
        copies = [loaded, fitted(step), pickle.loads(pickle.dumps(loaded))]
        assert len({each.sql("t", training=mode) for each in copies}) == 1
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
    for mode in (False, True):
        expected = output(fitted(step), scoring(step), training=mode)
        assert_same(in_order(fitted(step), con.sql(fitted(step).sql("fresh", training=mode))), expected)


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
    pipeline.transform("uncommitted", con=con, training=True).fetchall()
    assert state() == before
    con.rollback()
    assert con.sql("SHOW TABLES").fetchall() == []
