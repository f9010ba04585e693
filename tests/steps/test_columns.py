from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import HOSTILE, INF, NAN, apply, fit, fit_apply, learned, matrix
from sklearn.preprocessing import PolynomialFeatures

import dbprep as dp

ROW = {"id": [1], "a": [2], "b": ["x"], "y": [0], "c": [3.5]}
ROLES = {"key": "id", "target": "y"}


def test_rename_swaps_and_later_steps_use_the_new_names():
    fitted = dp.Pipeline(
        dp.Rename({"A": "c", "c": "a", "b": HOSTILE[6]}), dp.Apply("c", "square"), **ROLES
    ).fit(pa.table(ROW))
    assert apply(fitted, **ROW) == {"id": [1], "c": [4], HOSTILE[6]: ["x"], "a": [3.5]}


@pytest.mark.parametrize("names", [{"a": "B"}, {"a": "y"}, {"a": "z", "b": "Z"}, {"a": "p", "A": "q"}])
def test_rename_never_overwrites(names):
    with pytest.raises(dp.ColumnError, match=r"another column has this name|each column once"):
        fit(dp.Rename(names), ROLES, **ROW)


def test_keep_orders_features_and_scoring_needs_no_others():
    fitted = fit(dp.Keep(["c", "id", "a"]), ROLES, **ROW)
    assert list(apply(fitted, id=[1], a=[2], c=[3.5]).items()) == [("id", [1]), ("c", [3.5]), ("a", [2])]
    with pytest.raises(dp.ColumnError, match="matches no feature"):
        fit(dp.Keep(dp.temporal()), ROLES, **ROW)


def test_keep_sees_the_groups_of_other_steps():
    fitted = dp.Pipeline(dp.Standardize(by="b"), dp.Keep(dp.categorical()), **ROLES).fit(pa.table(ROW))
    assert fitted.columns == ["id", "b"]


def test_drop():
    fitted = fit(dp.Drop(dp.numeric()), ROLES, **ROW)
    assert apply(fitted, id=[1], b=["x"]) == {"id": [1], "b": ["x"]}
    with pytest.raises(dp.ParameterError, match="Drop needs columns"):
        dp.Pipeline.from_yaml("steps: [drop]")


def test_drop_useless():
    rng = np.random.default_rng(0)
    columns = {
        "constant": [0.1] * 99 + [NAN],
        "nearly": [0.1] * 99 + [0.1 + 1e-15],
        "cases": ["a"] * 99 + ["A"],
        "blank": [None] * 100,
        "sparse": [None] * 95 + [1, 2, 3, 4, 5],
        "holed": [None] * 94 + [1, 2, 3, 4, 5, 6],
        "counter": rng.permutation(100) + 1000,
        "email": [f"{i}@x" for i in range(100)],
        "cents": rng.choice(10**6, 100, replace=False),
        "measure": rng.normal(size=100),
        "day": np.datetime64("2020-01-01") + np.arange(100),
        "list": [[1]] * 100,
    }
    table = learned(fit(dp.DropUseless(), **columns))
    reasons = {name: reason for name, reason in zip(table["column"], table["reason"], strict=True) if reason}
    assert reasons == {
        **dict.fromkeys(["constant", "list"], "constant"),
        **dict.fromkeys(["blank", "sparse"], "missing"),
        **dict.fromkeys(["counter", "email"], "id-like"),
    }
    assert fit(dp.DropUseless(), **columns).columns == [name for name in columns if name not in reasons]
    assert fit(dp.DropUseless(constant=False, missing=None, distinct=None), **columns).columns == list(
        columns
    )
    assert fit(dp.DropUseless(), c=list("abc")).columns == ["c"]


@pytest.mark.parametrize(("degree", "terms"), [(2, "all"), (4, "all"), (3, "interactions")])
def test_polynomial_equals_scikit_learn(degree, terms):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 3)), columns=list("abc"))
    peer = PolynomialFeatures(degree, interaction_only=terms == "interactions", include_bias=False).fit(frame)
    result = dp.Pipeline(dp.Polynomial(degree=degree, terms=terms)).fit_transform(frame)
    assert result.columns == [
        name.replace(" ", "_x_").replace("^", "_pow") for name in peer.get_feature_names_out()
    ]
    np.testing.assert_allclose(matrix(result), peer.transform(frame), rtol=1e-14)


def test_polynomial_edges():
    result = fit_apply(dp.Polynomial(degree=3, terms="powers", keep=False), n=pa.array([2**20], pa.int32()))
    assert result == {"n_pow2": [2.0**40], "n_pow3": [2.0**60]}
    assert fit_apply(dp.Polynomial(terms="interactions"), a=[INF], b=[0])["a_x_b"] == [None]
    with pytest.raises(dp.LimitError, match="10,000 columns"):
        fit(dp.Polynomial(degree=20), **{f"x{i}": [1] for i in range(50)})


@pytest.mark.parametrize(
    ("options", "values", "expected"),
    [
        ({"to": "numeric"}, ["1.5", " 2 ", "nan", None], [1.5, 2, None, None]),
        ({"to": "numeric"}, [True, False], [1, 0]),
        ({"to": "int"}, [1.2, 2.5, -0.5, NAN], [1, 3, -1, None]),
        ({"to": "varchar"}, [7.0, 7.5, NAN], ["7", "7.5", None]),
        ({"to": "decimal(4, 1)"}, [1.26], [Decimal("1.3")]),
        ({"to": "BOOLEAN"}, ["yes", "false"], [True, False]),
        ({"to": "DATE"}, [datetime(2020, 1, 2, 23)], [date(2020, 1, 2)]),
        ({"to": "DATE", "format": "%d/%m/%y"}, ["01/02/24"], [date(2024, 2, 1)]),
        ({"to": "temporal"}, ["2020-01-02 10:00:00+02"], [datetime(2020, 1, 2, 8)]),
        ({"to": "temporal", "format": "%Y%m%d %z"}, ["20200102 +02"], [datetime(2020, 1, 1, 22)]),
        ({"to": "DATE", "format": "%Y%m%d"}, [20200102], [date(2020, 1, 2)]),
        ({"to": "TINYINT", "invalid": "missing"}, ["1", "x", "300"], [1, None, None]),
        ({"to": "DOUBLE"}, [None], [None]),
    ],
)
def test_cast(options, values, expected):
    assert fit_apply(dp.Cast("x", **options), x=values)["x"] == expected


def test_cast_changes_the_kind():
    pipeline = dp.Pipeline(dp.Cast("zip", "categorical"), dp.Cast("n", "numeric"), dp.MinMax(), dp.OneHot())
    assert apply(pipeline.fit(pa.table({"zip": [7], "n": ["3"]})), zip=[7], n=["4"]) == {
        "zip_7": [1],
        "n": [1],
    }


@pytest.mark.parametrize(
    ("options", "values", "message"),
    [
        ({"to": "DOUBLE"}, ["1,5"], "step 'cast', column 'x': DOUBLE cannot hold the value '1,5'"),
        ({"to": "DATE"}, ["01/02/24"], "cannot hold the value '01/02/24'"),
        ({"to": "INTEGER"}, [INF], "cannot hold the value 'inf'"),
        ({"to": "DOUBLE"}, [date(2020, 1, 1)], "a DATE cannot become a DOUBLE"),
        ({"to": "DATE", "format": "%Q"}, ["x"], "%Q"),
        ({"to": "INT); DROP TABLE t; --"}, [1], "is not a type"),
        ({"to": "category"}, [1], "Did you mean 'categorical'"),
        ({"to": "INT[]"}, [1], "is not a number, text"),
    ],
)
def test_a_cast_that_cannot_be_is_an_error(options, values, message):
    with pytest.raises(dp.DbprepError, match=message):
        fit(dp.Cast("x", **options), x=values)


MOMENTS = pd.Series(pd.date_range("1968-12-25", "2027-01-05", periods=4000).floor("s").as_unit("us"))


def test_date_parts_equal_pandas():
    moments, iso = MOMENTS.dt, MOMENTS.dt.isocalendar()
    expected = {
        part: getattr(moments, part)
        for part in ["year", "quarter", "month", "day", "day_of_year", "hour", "minute", "second"]
    }
    expected |= {"week": iso.week, "weekday": iso.day, "weekend": moments.day_of_week > 4}
    result = fit_apply(dp.DateParts(parts=list(expected)), t=MOMENTS)
    assert result == {f"t_{part}": values.tolist() for part, values in expected.items()}
    assert fit(dp.DateParts(), d=[date(2020, 1, 1)]).columns == ["d_year", "d_month", "d_day", "d_weekday"]


def test_cyclic_parts_follow_the_length_of_each_cycle():
    moments, iso = MOMENTS.dt, MOMENTS.dt.isocalendar()
    shares = {
        "month": (moments.month - 1) / 12,
        "weekday": moments.day_of_week / 7,
        "hour": moments.hour / 24,
        "day": (moments.day - 1) / moments.days_in_month,
        "day_of_year": (moments.day_of_year - 1) / (365 + moments.is_leap_year),
        "week": (iso.week - 1) / np.array([date(year, 12, 28).isocalendar().week for year in iso.year]),
    }
    result = fit_apply(dp.DateParts(parts=["year", *shares], cyclic=True), t=MOMENTS)
    assert result["t_year"] == moments.year.tolist()
    for part, share in shares.items():
        for wave in (np.sin, np.cos):
            np.testing.assert_allclose(
                result[f"t_{part}_{wave.__name__}"], wave(2 * np.pi * share.astype(float)), atol=1e-14
            )


def test_time_since_and_holidays():
    columns = {
        "start": [date(2020, 1, 1)] * 3,
        "end": [datetime(2020, 1, 2, 12), datetime(2019, 12, 25, 6), None],
    }
    assert fit_apply(dp.DateParts(parts=[], since="start"), **columns) == {
        "end_days_since_start": [1.5, -6.75, None]
    }
    step = dp.DateParts("end", [], since=date(2020, 1, 2), unit="hours", holidays=[date(2019, 12, 25)])
    result = fit_apply(step, **columns)
    assert (result["end_hours_since_2020_01_02"], result["end_holiday"]) == ([12, -186, None], [0, 1, None])


def test_infinite_dates_have_no_parts(con):
    step = dp.DateParts(cyclic=True, since="2020-01-01", holidays=["2020-01-01"])
    source = "SELECT 'infinity'::DATE AS d, '-infinity'::TIMESTAMPTZ AS z"
    assert set(dp.Pipeline(step).fit_transform(source, con=con).fetchall()[0]) == {None}


@pytest.mark.parametrize("session", ["UTC", "Asia/Tokyo", "America/Lima"])
@pytest.mark.parametrize(("zone", "expected"), [("UTC", (1, 23, 23.5, 0)), ("Europe/Paris", (2, 0, 24.5, 1))])
def test_the_sessions_time_zone_changes_nothing(session, zone, expected, con):
    con.sql(f"SET TimeZone = '{session}'")
    step = dp.DateParts(
        "t", ["day", "hour"], since="2020-01-01", unit="hours", holidays=["2020-01-02"], time_zone=zone
    )
    fitted = fit(step, t=[datetime(2020, 1, 1, tzinfo=UTC)])
    instant = "SELECT TIMESTAMPTZ '2020-01-01 23:30:00+00' AS t"
    assert con.sql(fitted.sql(instant)).fetchall() == [expected]
    for other in ["TIMESTAMP '2020-01-01 23:30'", "'2020-01-01 23:30'", "'2020-01-02T01:30:00+02'"]:
        assert fitted.transform(f"SELECT {other} AS t", con=con).fetchall() == [expected]
    naive = fit(dp.DateParts("t", ["day", "hour"]), t=[datetime(2020, 1, 1)])
    assert naive.transform(instant, con=con).fetchall() == con.sql(naive.sql(instant)).fetchall() == [(1, 23)]
    assert con.sql(fitted.sql("SELECT TIMESTAMP '2020-01-01 23:30' AS t")).fetchall() == [expected]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time_zone": "Mars/Base"}, "not a time zone"),
        ({"holidays": ["25/12/2020"]}, "not a date"),
        ({"since": "strat"}, "no such column"),
        ({"since": "n"}, "no time passes"),
        ({"parts": ["yaer"]}, "parts must be"),
    ],
)
def test_wrong_date_options(options, message):
    with pytest.raises(dp.DbprepError, match=message):
        fit(dp.DateParts(**options), d=[date(2020, 1, 1)], n=[1])


@pytest.mark.parametrize("step", [dp.OneHot, dp.CountEncode, dp.GroupValues])
def test_a_kept_column_and_its_unchanged_cast_are_counted_apart(step):
    pipeline = dp.Pipeline(dp.Cast("n", "categorical", keep=True), step(["n", "n_cast"]))
    result = matrix(pipeline.fit_transform(table := pa.table({"n": [1, 1, 2]})))
    alone = matrix(dp.Pipeline(step("n")).fit_transform(table))
    assert result.tolist() == np.hstack([alone, alone]).tolist()


def test_exported_sql_converts_a_column_of_another_type(con):
    assert con.sql(fit(dp.Cast("a", "INTEGER"), a=np.int32([1])).sql("SELECT '7' AS a")).fetchall() == [(7,)]
    assert con.sql(fit(dp.Derive({"a": "a // 2"}), a=[1.0]).sql("SELECT 7 AS a")).fetchall() == [(3.5,)]
    never = fit(dp.Cast("t", "DATE"), t=[datetime(2020, 1, 1)]).sql("SELECT 'infinity'::TIMESTAMP AS t")
    assert con.sql(never).select("t::VARCHAR").fetchall() == [("infinity",)]


@pytest.mark.parametrize("step", [dp.Drop, dp.Keep, dp.Rename, dp.Cross])
def test_columns_must_come_in_one_list(step):
    with pytest.raises(dp.ParameterError, match="in one list"):
        step("a", "b")


def test_a_column_that_varies_only_late_is_not_constant():
    assert fit(dp.DropUseless(), late=[1] * 5000 + [2], never=[1] * 5001).columns == ["late"]
