from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from contract_cases import sample
from helpers import INF, NAN, apply, fit, fit_apply, matrix
from sklearn.impute import SimpleImputer

import dbprep as dp

NUMBERS = ["normal", "ties", "skewed"]


@pytest.mark.parametrize(
    ("ours", "theirs"), [("auto", "mean"), ("median", "median"), ("mode", "most_frequent")]
)
def test_equals_scikit_learn(ours, theirs):
    train, new = sample(1001).select(NUMBERS), sample(200, seed=1).select(NUMBERS)
    expected = SimpleImputer(strategy=theirs).fit(train.to_pandas()).transform(new.to_pandas())
    result = dp.Pipeline(dp.Impute(strategy=ours)).fit(train).transform(new)
    np.testing.assert_allclose(matrix(result), expected, rtol=1e-12)


@pytest.mark.parametrize("by", [["few"], ["many"], ["few", "many"]])
@pytest.mark.parametrize("strategy", ["mean", "median"])
def test_groups_equal_pandas(by, strategy):
    frame = sample(3000).select([*NUMBERS, *by]).to_pandas()
    per_group = frame.groupby(by, dropna=False)[NUMBERS].transform(strategy)
    expected = frame[NUMBERS].fillna(per_group).fillna(frame[NUMBERS].agg(strategy))
    result = dp.Pipeline(dp.Impute(dp.numeric(), strategy, by=by)).fit_transform(frame).df()
    pd.testing.assert_frame_equal(result[NUMBERS], expected, rtol=1e-12)


@pytest.mark.parametrize("strategy", ["mean", "median"])
def test_nan_is_missing(strategy):
    assert fit_apply(dp.Impute("x", strategy), x=[2, 6, NAN, None]) == {"x": [2, 6, 4, 4]}


def test_mean_of_integers_is_not_rounded():
    assert fit_apply(dp.Impute("x"), x=pa.array([1, 2, None], pa.int32())) == {"x": [1, 2, 1.5]}


def test_median_of_decimals_is_not_rounded():
    result = fit_apply(dp.Impute("x", "median"), x=[Decimal("1.01"), Decimal("2.02"), None])
    assert result["x"][2] == pytest.approx(1.515)


def test_exported_mean_keeps_every_digit(con):
    sql = fit(dp.Impute("x"), x=[0, 0, 1]).sql("SELECT NULL AS x")
    assert con.sql(sql).fetchall() == [(1 / 3,)]


@pytest.mark.parametrize(
    ("values", "mode"), [(["b", "a"], "a"), (["a", "b"], "a"), ([10, 9], 9), ([True, False], False)]
)
def test_mode_tie_goes_to_the_smaller_value(values, mode):
    assert fit_apply(dp.Impute("x", "mode"), x=[*values, None])["x"][2] == mode


def test_mode_skips_infinities_and_keeps_long_integers():
    result = fit_apply(dp.Impute(strategy="mode"), x=[INF, INF, 3, None], n=[2**62 + 1, 2**62 + 1, 5, None])
    assert (result["x"][3], result["n"][3]) == (3, 2**62 + 1)


def test_mode_among_more_values_than_come_back_unranked():
    ids = [f"id{i}" for i in range(60_000)]
    assert apply(fit(dp.Impute("x"), x=[*ids, "id77", "id9", None, None, None]), x=[None]) == {"x": ["id77"]}


@pytest.mark.parametrize("type", [pa.float64(), pa.null()])
@pytest.mark.parametrize("strategy", ["auto", "mean", "median", "mode"])
def test_a_column_without_values_needs_a_fallback(type, strategy):
    empty = pa.array([None, None], type)
    with pytest.raises(dp.DataError, match=r"step 'impute', column 'x'.*value="):
        fit(dp.Impute("x", strategy), x=empty)
    fitted = fit(dp.Impute("x", strategy, value=-1), x=empty)
    assert apply(fitted, x=[2.5, None]) == {"x": [2.5, -1]}


@pytest.mark.parametrize(
    ("strategy", "day"), [("auto", 5), ("mean", 5), ("median", 2), ("mode", 1)]
)  # the mean is 5.5 and the median 2.5: ties go to the earlier day
def test_dates(strategy, day):
    days = [date(1969, 12, d) for d in (1, 1, 4, 16)]
    assert fit_apply(dp.Impute("x", strategy), x=[*days, None])["x"] == [*days, date(1969, 12, day)]


@pytest.mark.parametrize("type", ["TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS"])
def test_timestamps_keep_their_type_and_skip_infinity(type, con):
    source = f"SELECT unnest(['2024-01-01 10:00', '2024-01-01 11:00:02', 'infinity', NULL])::{type} AS x"
    result = dp.Pipeline(dp.Impute("x")).fit_transform(source, con=con)
    assert str(result.types[0]) == type
    assert result.fetchall()[3] == (datetime(2024, 1, 1, 10, 30, 1),)


@pytest.mark.parametrize("strategy", ["mean", "mode"])
def test_instants_do_not_depend_on_the_time_zone(strategy, con):
    con.sql("SET TimeZone = 'Asia/Tokyo'")
    fitted = dp.Pipeline(dp.Impute("x", strategy)).fit("SELECT TIMESTAMPTZ '2024-01-01 09:00' AS x", con=con)
    con.sql("SET TimeZone = 'America/Lima'")
    assert fitted.transform("SELECT NULL AS x", con=con).fetchall() == [(datetime(2024, 1, 1, tzinfo=UTC),)]


@pytest.mark.parametrize(
    ("values", "value", "type"),
    [
        ([1], 0, pa.int64()),
        ([1], 0.5, pa.float64()),
        (pa.array([1], pa.uint8()), -1, pa.float64()),
        (["a"], "none", pa.string()),
        ([True], False, pa.bool_()),
        ([Decimal("1.25")], Decimal("0.10"), pa.decimal128(3, 2)),
        ([date(2020, 1, 1)], date(1900, 1, 1), pa.date32()),
    ],
)
def test_constant_keeps_the_type_where_it_fits(values, value, type):
    result = (
        fit(dp.Impute("x", "constant", value), x=values).transform(pa.table({"x": [None]})).to_arrow_table()
    )
    assert (result["x"].type, result["x"].to_pylist()) == (type, [value])


def test_constant_of_the_wrong_type_names_the_column():
    with pytest.raises(dp.ColumnError, match=r"column 'x'.*'none' does not fit"):
        fit(dp.Impute(strategy="constant", value="none"), c=["a"], x=[1])


def test_categories_have_no_mean():
    with pytest.raises(dp.ColumnError, match=r"column 'c'.*no mean.*mode"):
        fit(dp.Impute("c", "mean"), c=["a"])


def test_unseen_and_empty_groups_get_the_overall_statistic():
    step = dp.Impute(["x", "c"], by="g")
    fitted = fit(step, g=["a", "a", "a", "b", None], x=[1, 2, 3, None, 10], c=["v", "v", "u", None, "u"])
    result = apply(fitted, g=["a", "b", "new", None], x=[None] * 4, c=[None] * 4)
    assert (result["x"], result["c"]) == ([2, 4, 4, 10], ["v", "u", "u", "u"])
    learned = fitted.learned("impute").filter("\"column\" = 'c'").select("g, overall, value").fetchall()
    assert learned == [(None, True, "u"), ("a", False, "v"), ("b", False, "u"), (None, False, "u")]


def test_indicator_and_keep():
    result = fit_apply(dp.Impute(indicator=True, keep=True), x=[1, NAN, None], x_missing=[7, 7, 7])
    assert list(result) == [
        "x",
        "x_imputed",
        "x_missing_2",
        "x_missing",
        "x_missing_imputed",
        "x_missing_missing",
    ]
    assert (result["x_missing_2"], result["x_missing"]) == ([0, 1, 1], [7, 7, 7])


def test_the_target_cannot_make_the_groups():
    with pytest.raises(dp.ColumnError, match="leak"):
        fit(dp.Impute("x", by="y"), {"target": "y"}, x=[1], y=["a"])


def test_too_many_groups_are_refused():
    with pytest.raises(dp.LimitError, match=r"'g' makes more than 2 groups.*max_values"):
        fit(dp.Impute("x", by="g"), {"max_values": 2}, x=[1, 2, 3], g=[1, 2, 3])
