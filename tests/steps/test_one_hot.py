from datetime import date
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from helpers import HOSTILE, INF, NAN, apply, fit, fit_apply, matrix
from sklearn.preprocessing import OneHotEncoder

import dbprep as dp


def rows(result):
    return list(zip(*result.values(), strict=True))


@pytest.mark.filterwarnings("ignore:Found unknown categories")
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({}, {}),
        ({"drop": "first"}, {"drop": "first"}),
        ({"drop": "if_binary"}, {"drop": "if_binary"}),
        ({"min_count": 20}, {"min_frequency": 20}),
        ({"max_categories": 4}, {"max_categories": 4}),
        ({"min_count": 20, "max_categories": 5}, {"min_frequency": 20, "max_categories": 5}),
    ],
)
def test_equals_scikit_learn(ours, theirs):
    def table(seed, most):
        rng = np.random.default_rng(seed)
        many = np.char.add("v", rng.geometric(0.3, 500).clip(max=most).astype(str))
        return pa.table({"many": many, "two": rng.choice(["yes", "no"], 500)})

    train, new = table(0, 11), table(1, 99)
    peer = OneHotEncoder(sparse_output=False, handle_unknown="ignore", **theirs).fit(train.to_pandas())
    fitted = dp.Pipeline(dp.OneHot(**ours)).fit(train)
    assert fitted.columns == [n.replace("infrequent_sklearn", "other") for n in peer.get_feature_names_out()]
    np.testing.assert_array_equal(matrix(fitted.transform(new)), peer.transform(new.to_pandas()))


def test_unseen_category(con):
    trees = {"x": ["oak", "pine", "pine"]}
    assert apply(fit(dp.OneHot("x"), **trees), x=["elm", None]) == {"x_oak": [0, 0], "x_pine": [0, 0]}
    assert rows(apply(fit(dp.OneHot("x", unknown="other"), **trees), x=["elm", "oak"])) == [
        (0, 0, 1),
        (1, 0, 0),
    ]
    strict = fit(dp.OneHot("x", unknown="error"), **trees)
    with pytest.raises(dp.DataError, match="step 'one_hot', column 'x': fit never saw the value 'elm'"):
        apply(strict, x=["oak", "elm"])
    with pytest.raises(Exception, match="column 'x': fit never saw the value 'elm'"):
        con.sql(strict.sql("SELECT 'elm' AS x")).fetchall()


def test_missing_has_a_column():
    result = fit_apply(dp.OneHot("x"), x=["oak", None, "pine"])
    assert result == {"x_oak": [1, 0, 0], "x_pine": [0, 0, 1], "x_missing": [0, 1, 0]}


def test_names_stay_readable():
    fitted = fit(dp.OneHot("x"), x=["<5", "A+", "New York", "हिन्दी"])
    assert fitted.columns == ["x_lt_5", "x_A_plus", "x_New_York", "x_हिन्दी"]


def test_only_missing():
    assert apply(fit(dp.OneHot("x"), x=[None]), x=[None, "a"]) == {"x_missing": [1, 0]}


def test_real_values_called_other_and_missing_keep_their_names():
    result = fit_apply(dp.OneHot("x", min_count=2), x=["other", "other", "missing", "missing", "rare", None])
    assert list(result) == ["x_missing", "x_other", "x_other_2", "x_missing_2"]
    assert [row.index(1) for row in rows(result)] == [1, 1, 0, 0, 2, 3]


def test_hostile_text_gives_one_usable_column_each(con):
    values = sorted([*HOSTILE, "", "a b", "a_b", "nul\0"])
    fitted = fit(dp.OneHot("x"), x=values)
    result = fitted.transform(pa.table({"x": values})).query(
        "r", f"SELECT {', '.join(fitted.columns)} FROM r"
    )
    np.testing.assert_array_equal(matrix(result), np.eye(len(values)))
    assert fitted.columns[values.index("a_b")] == "x_a_b"


@pytest.mark.parametrize("type", ["VARCHAR", "VARCHAR COLLATE NOCASE", "ENUM('ny', 'NY')"])
def test_case_twins(type, con):
    con.sql(f"CREATE TABLE t (x {type}); INSERT INTO t VALUES ('NY'), ('ny')")
    fitted = dp.Pipeline(dp.OneHot()).fit("t", con=con)
    assert fitted.columns == ["x_NY", "x_ny_2"]
    assert (
        fitted.transform("t", con=con).fetchall() == con.sql(fitted.sql("t")).fetchall() == [(1, 0), (0, 1)]
    )


@pytest.mark.parametrize("filler", [0, 2000], ids=["search", "join"])
@pytest.mark.parametrize(
    ("values", "names"),
    [
        ([-1, 9, 10], ["x_minus_1", "x_9", "x_10"]),
        (pa.array([2**64 - 2, 2**64 - 1], pa.uint64()), [f"x_{2**64 - 2}", f"x_{2**64 - 1}"]),
        ([0.1, 7.0, INF, NAN], ["x_0_1", "x_7", "x_inf", "x_missing"]),
        (pa.array([0.1, 0.2], pa.float32()), ["x_0_1", "x_0_2"]),
        ([Decimal("9.50"), Decimal("10.25")], ["x_9_50", "x_10_25"]),
        ([False, True], ["x_false", "x_true"]),
        ([date(2020, 1, 2), date(2021, 1, 1)], ["x_2020_01_02", "x_2021_01_01"]),
    ],
)
def test_other_types_sort_and_match_in_their_own_type(values, names, filler, monkeypatch):
    if filler:
        monkeypatch.setattr("dbprep.steps.encoding.one_hot.look_up", _always_joining(monkeypatch))
    result = fit_apply(dp.OneHot("x"), x=values)
    assert list(result) == names
    np.testing.assert_array_equal(rows(result), np.eye(len(names)))


def _always_joining(monkeypatch):
    from dbprep.sql import lookups

    monkeypatch.setattr(lookups, "SEARCH_LIMIT", 0)
    return lambda by, keys, wanted, search_limit: lookups.look_up(by, keys, wanted)


@pytest.mark.parametrize("unknown", ["zeros", "error"])
def test_after_impute(unknown):
    pipeline = dp.Pipeline(dp.Impute("x"), dp.Impute("z", "constant", "none"), dp.OneHot(unknown=unknown))
    fitted = pipeline.fit(pa.table({"x": ["a", "b", "b", None], "z": ["u", "u", None, None]}))
    assert fitted.learned("one_hot").select("value, count").fetchall() == [
        ("a", 1),
        ("b", 3),
        ("none", 2),
        ("u", 2),
    ]
    assert rows(apply(fitted, x=[None, "a"], z=[None, "u"])) == [(0, 1, 1, 0), (1, 0, 0, 1)]


def test_an_id_column_is_refused_unless_capped():
    ids = [f"id{i:05}" for i in range(60_000)] + ["id00777"]
    with pytest.raises(dp.LimitError, match=r"column 'x'.*1,000 categories.*max_categories"):
        fit(dp.OneHot("x"), x=ids)
    fitted = fit(dp.OneHot("x", max_categories=3), x=ids)
    assert fitted.columns == ["x_id00000", "x_id00777", "x_other"]
    assert rows(apply(fitted, x=["id59999", "new", "id00777"])) == [(0, 0, 1), (0, 0, 0), (0, 1, 0)]


def test_limits_can_be_raised():
    values = [f"v{i}" for i in range(1500)]
    assert len(fit(dp.OneHot("x", max_categories=1500), x=values).columns) == 1500
    with pytest.raises(dp.LimitError, match=r"more than 100 columns.*max_columns"):
        fit(dp.OneHot("x", max_categories=1500), {"max_columns": 100}, x=values)
    with pytest.raises(dp.LimitError, match='unknown="other"'):
        fit(dp.OneHot("x", max_categories=2), {"max_values": 100}, x=values)


def test_columns_with_the_same_sql_are_counted_apart():
    bins = [dp.Discretize("x", method, bins=2, keep=True) for method in ("frequency", "width")]
    result = dp.Pipeline(*bins, dp.OneHot()).fit_transform(pa.table({"x": [1.0, 2, 3, 4]}))
    assert result.fetchall() == [(1, 1, 0, 1, 0), (2, 1, 0, 1, 0), (3, 0, 1, 0, 1), (4, 0, 1, 0, 1)]


@pytest.mark.parametrize(
    ("type", "value"), [("DECIMAL(2,2)", 0), ("DECIMAL(2,2)", 0.5), ("FLOAT", 0.5 + 2**-24)]
)
def test_a_fill_is_the_category_that_it_equals(type, value, con):
    pipeline = dp.Pipeline(dp.Impute("x", "constant", value), dp.OneHot("x", unknown="error"))
    result = pipeline.fit_transform(f"SELECT unnest([{value}e0, 0.75, NULL])::{type} AS x", con=con)
    assert result.fetchall() == [(1, 0), (0, 1), (1, 0)]
