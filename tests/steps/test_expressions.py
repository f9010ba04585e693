import numpy as np
import pyarrow as pa
import pytest
from helpers import HOSTILE, INF, NAN, apply, fit, fit_apply, fit_y, matrix
from scipy import special

import dbprep as dp


def test_derive_adds_columns_that_later_ones_and_later_steps_can_read():
    expressions = {"bmi": 'Kg / ("height m" * "height m")', "heavy": "bmi > 25", "tag": "name.upper() || '!'"}
    pipeline = dp.Pipeline(dp.Derive(expressions), dp.OneHot("heavy"), dp.MinMax("bmi"), carry="name")
    result = pipeline.fit_transform(pa.table({"name": ["a", "b"], "kg": [80, 120], "height m": [2.0, 2.0]}))
    assert result.columns == ["name", "kg", "height m", "bmi", "heavy_false", "heavy_true", "tag"]
    assert result.fetchall() == [("a", 80, 2, 0, 1, 0, "A!"), ("b", 120, 2, 1, 0, 1, "B!")]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("1", [1, 1]),
        ("coalesce(f, -1)", [-1, 0]),
        ("f / f", [None, None]),
        ("n - (n - 1) -- a comment", [1, 1]),
        ("-n * 2", [-2, -4]),
        ("CASE n WHEN 1 THEN 'it''s {{ x }}' END", ["it's {{ x }}", None]),
        ("list_sum(list_transform([1, 2], lambda t: t * n))", [3, 6]),
        ("list_reduce([n, 5], lambda n, f: n * 10 + f)", [15, 25]),
        ("[each + n FOR each IN [1, 2] IF each > 1]", [[3], [4]]),
        ("s.a + s['a']", [14, 16]),
        ("nullif(n, 1)", [None, 2]),
        ("year(DATE '2020-01-01' - INTERVAL (n) YEAR)", [2019, 2018]),
        ("TRY(CAST('x' AS INTEGER))", [None, None]),
        ("'column______0' LIKE 'c%'", [True, True]),
    ],
)
def test_expressions(expression, expected):
    assert (
        fit_apply(dp.Derive({"z": expression}), n=[1, 2], f=[NAN, 0], s=[{"a": 7}, {"a": 8}])["z"] == expected
    )


def test_hostile_names_stay_text():
    quoted = ['"' + name.replace('"', '""') + '"' for name in HOSTILE]
    step = dp.Derive({HOSTILE[0] + "!": " + ".join(quoted)})
    assert fit_apply(step, **{name: [1] for name in HOSTILE})[HOSTILE[0] + "!"] == [len(HOSTILE)]


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("sum(n)", "reads many rows"),
        ("wavg(n, n)", "does not depend on its row alone"),
        ("lag(n) OVER ()", "a window"),
        ("(SELECT 1)", "a subquery"),
        ("n IN (SELECT 1)", "a subquery"),
        ("unnest([n])", "unnest"),
        ("regexp_split_to_table('a', 'b')", "does not depend on its row alone"),
        ("random()", "differs from call to call"),
        ("n.setseed()", "differs from call to call"),
        ("list_transform([1], lambda i: uuid())", "differs from call to call"),
        ("now()", "clock"),
        ("current_date", "clock"),
        ("age(TIMESTAMP '2020-01-01')", "clock"),
        ("ago(INTERVAL 1 DAY)", "clock"),
        ("getvariable('v')", "session"),
        ("COLUMNS('n')", "a star"),
        ("$1", "a parameter"),
        ("#1", "a column position"),
        ("n FROM secrets", "not one SQL expression"),
        ("n WHERE true", "not one SQL expression"),
        ("n AS m", "not one SQL expression"),
        ("n, n", "not one SQL expression"),
        ("DISTINCT n", "not one SQL expression"),
        ("n UNION SELECT 2", "not one SQL expression"),
        ("n; SELECT 1", "not one SQL expression"),
        ("n; DROP TABLE t", "not an SQL expression"),
        ("n) + (1", "not an SQL expression"),
        ("sqr(n)", "Did you mean 'sqrt'"),
        ("upper(n)", "column 'z': the expression does not suit its columns"),
        ("nn + 1", "no such column.*mean 'n'"),
        ("y + n", "the target, which would leak"),
    ],
)
def test_what_is_not_one_row_wise_expression_is_refused(expression, message):
    with pytest.raises(dp.DbprepError, match=message):
        fit_y(dp.Derive({"z": expression}), n=[1], y=[1])


def test_a_wrong_expression_spares_the_transaction(con):
    con.begin()
    with pytest.raises(dp.ParameterError):
        dp.Pipeline(dp.Derive({"z": "upper(n)"})).fit("SELECT 1 AS n", con=con)
    assert con.sql("SELECT 1").fetchall() == [(1,)]


def test_a_column_is_replaced_only_by_an_expression_of_itself():
    assert fit_apply(dp.Derive({"a": "a * 2", "c": "a + b"}), a=[1], b=[5]) == {"a": [2], "b": [5], "c": [7]}
    with pytest.raises(dp.ColumnError, match="'A': another column has this name"):
        fit(dp.Derive({"A": "b"}), a=[1], b=[5])
    with pytest.raises(dp.ColumnError, match="not a feature"):
        fit(dp.Derive({"a": "a + 1"}), {"key": "a"}, a=[1], b=[5])


def test_an_edited_file_cannot_smuggle_a_query_in(tmp_path):
    fit(dp.Derive({"z": "n + 1"}), n=[1]).save(path := tmp_path / "f.json")
    path.write_text(path.read_text().replace("n + 1", "(SELECT 1)"))
    with pytest.raises(dp.FittedFileError, match="a subquery"):
        dp.load(path)


FUNCTIONS = {
    **{
        name: getattr(np, name)
        for name in [
            "log",
            "log2",
            "log10",
            "log1p",
            "exp",
            "expm1",
            "sqrt",
            "cbrt",
            "square",
            "abs",
            "sign",
            "floor",
            "ceil",
        ]
    },
    "reciprocal": np.reciprocal,
    "asinh": np.arcsinh,
    "logit": special.logit,
    "sigmoid": special.expit,
    "signed_log1p": lambda x: np.sign(x) * np.log1p(np.abs(x)),
    "round": lambda x: np.sign(x) * np.floor(np.abs(x) + 0.5),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions_equal_numpy_and_are_missing_where_it_has_no_number(name):
    x = np.r_[np.geomspace(1e-18, 10, 200), -np.geomspace(1e-18, 10, 200), 0, 1, -1, 2.5, NAN]
    with np.errstate(all="ignore"):
        expected = FUNCTIONS[name](x)
    fitted = fit(dp.Apply("x", name, invalid="missing"), x=x)
    result = fitted.transform(pa.table({"x": x})).to_arrow_table()
    assert result["x"].null_count == np.count_nonzero(~np.isfinite(expected))
    np.testing.assert_allclose(
        result["x"].to_numpy(), np.where(np.isfinite(expected), expected, NAN), rtol=1e-12
    )
    if name not in ("square", "abs", "sign", "round", "floor", "ceil"):
        valid = np.isfinite(expected)
        np.testing.assert_allclose(matrix(fitted.inverse(result))[valid, 0], x[valid], rtol=1e-11, atol=1e-15)


@pytest.mark.parametrize("function", ["log", "sqrt", "log1p", "ln(x)"])
def test_a_value_outside_the_domain_is_an_error_at_fit_at_scoring_and_in_sql(function, con):
    message = r"column 'v'.*the value '-2.0'.*invalid="
    with pytest.raises(dp.DataError, match=f"step 'apply', {message}"):
        fit(dp.Apply("v", function), v=[1, -2])
    fitted = fit(dp.Apply("v", function), v=[1, None, NAN, INF])
    with pytest.raises(dp.DataError, match=message):
        apply(fitted, v=[-2])
    with pytest.raises(Exception, match=message):
        con.sql(fitted.sql("SELECT -2 AS v")).fetchall()
    assert fit_apply(dp.Apply("v", function, invalid="missing"), v=[-2])["v"] == [None]


def test_apply_an_expression():
    assert fit_apply(dp.Apply(["a", "b"], "x * x / n"), a=[2**31 - 1], b=[3], n=[1]) == {
        "a": [float((2**31 - 1) ** 2)],
        "b": [9],
        "n": [1],
    }
    assert fit_apply(dp.Apply(dp.categorical(), "lower(trim(x))", keep=True), c=[" A "]) == {
        "c": [" A "],
        "c_applied": ["a"],
    }
    assert fit_apply(dp.Apply("a", "CASE WHEN x > 0 THEN x END"), a=[-1, 1]) == {"a": [None, 1]}
    with pytest.raises(dp.ParameterError, match="Did you mean 'log1p'"):
        dp.Apply("a", "log1")
    with pytest.raises(dp.ColumnError, match="no log"):
        fit(dp.Apply("c", "log"), c=["a"])


def test_an_expression_that_fails_or_overflows_is_invalid():
    assert fit_apply(dp.Apply("v", "ln(x)", invalid="missing"), v=[0, 1, INF])["v"] == [None, 0, INF]
    with pytest.raises(dp.DataError, match="not defined for the value '0"):
        fit(dp.Apply("v", "ln(x)"), v=[0])
    pipeline = dp.Pipeline(
        dp.Recode("c", {"p": "1", "q": "a"}, "error"), dp.Apply("c", "x::INT", invalid="missing")
    )
    assert pipeline.fit_transform(pa.table({"c": ["p", "q"]})).fetchall() == [(1,), (None,)]
