"""A source at scoring may differ from the one that was fitted."""

from datetime import date, datetime

import pytest

import dbprep as dp


@pytest.fixture
def score(con):
    def run(step, fitted_on, scored_on, exported=False, **settings):
        pipeline = dp.Pipeline(*filter(None, [step]), **settings)
        fitted = pipeline.fit(f"SELECT unnest({fitted_on}) AS x", con=con)
        source = f"SELECT {scored_on} AS x"
        (row,) = fitted.transform(source, con=con).fetchall()
        if exported:
            assert con.sql(fitted.sql(source)).fetchall() == [row]
        return row

    return run


@pytest.mark.parametrize("fitted_on", ["[7, 8]", "['7', '8']", "[7.0, 8.0]", "[7e0, 8e0]"])
@pytest.mark.parametrize("seven", ["7", "7.00", "7e0", "7::FLOAT", "7::UHUGEINT"])
def test_seven_is_the_category_seven(fitted_on, seven, score):
    assert score(dp.OneHot("x"), fitted_on, seven, exported=True) == (1, 0)


def test_text_finds_a_numeric_category(score):
    assert score(dp.OneHot("x"), "[7, 8]", "'8.0'") == (0, 1)


@pytest.mark.parametrize("null", ["NULL", "NULL::INT", "NULL::VARCHAR", "NULL::DATE", "'NaN'::DOUBLE"])
@pytest.mark.parametrize(
    ("fitted_on", "fill"),
    [("[1, 2]", 1.5), ("['a']", "a"), ("[true]", True), ("[DATE '2020-01-01']", date(2020, 1, 1))],
)
def test_an_all_null_column_fits_any_kind(null, fitted_on, fill, score):
    assert score(dp.Impute("x"), fitted_on, null) == (fill,)


def test_numbers_need_not_be_whole_because_the_training_ones_were(score):
    assert score(dp.MinMax("x"), "[0, 10]", "2.5", exported=True) == (0.25,)
    assert score(dp.Impute("x"), "[0, 10]", "'NaN'::DOUBLE", exported=True) == (5,)


@pytest.mark.parametrize(
    ("step", "fitted_on", "scored_on", "shown"),
    [
        (dp.Standardize("x"), "[1, 2]", "'abc'", "abc"),
        (dp.Standardize("x"), "[1, 2]", "DATE '2020-01-01'", "2020-01-01"),
        (dp.OneHot("x"), "[7, 8]", "7.5", "7.5"),
        (dp.OneHot("x"), "[7, 8]", "'7.5'", "7.5"),
        (dp.OneHot("x", unknown="error"), "[7, 8]", "7.5", "7.5"),
        (dp.OneHot("x"), "[true]", "2", "2"),
        (None, "[1]", "3000000000", "3000000000"),
        (None, "[1e0]", "9007199254740993", "9007199254740993"),
        (None, "[1::BIGINT]", "'9007199254740993.5'", "9007199254740993.5"),
        (None, "[DATE '2020-01-01']", "TIMESTAMP '2020-01-01 10:00'", "2020-01-01 10:00:00"),
        (None, "[DATE '2020-01-01']", "'2020-01-01 10:00'", "2020-01-01 10:00"),
        (None, "[DATE '2020-01-01']", "'01/02/24'", "01/02/24"),
        (None, "[TIMESTAMP '2020-01-01']", "'2020-01-01 10:00:00+05:17'", r"2020-01-01 10:00:00\+05:17"),
        (None, "[1]", "[1]", r"\[1\]"),
    ],
)
def test_a_lossy_conversion_is_an_error_that_spares_the_transaction(
    step, fitted_on, scored_on, shown, score, con
):
    con.begin()
    with pytest.raises(dp.DataError, match=f"column 'x': cannot convert the value '{shown}'"):
        score(step, fitted_on, scored_on)
    assert con.sql("SELECT 1").fetchall() == [(1,)]


def test_output_types_are_those_of_the_fit(con):
    fitted = dp.Pipeline(key="id").fit("SELECT 1::BIGINT AS id, 'a' AS c, 1e0 AS x", con=con)
    result = fitted.transform("SELECT 2e0 AS ID, 5 AS c, 3 AS x", con=con)
    assert (result.columns, list(map(str, result.types))) == (
        ["id", "c", "x"],
        ["BIGINT", "VARCHAR", "DOUBLE"],
    )
    assert result.fetchall() == [(2, "5", 3)]


def test_declared_kinds(score):
    assert score(dp.MinMax(), "['0', '10']", "'5'", exported=True, kinds={"x": "numeric"}) == (0.5,)
    assert score(dp.MinMax(), "[true, false]", "true", exported=True, kinds={"x": "numeric"}) == (1,)
    assert score(dp.OneHot(), "[1, 2]", "2", exported=True, kinds={"x": "categorical"}) == (0, 1)
    assert score(dp.OneHot(), "['a b']", "'a b'", exported=True, kinds={"x": "text"}) == ("a b",)
    filled = score(
        dp.Impute(), "['2020-01-01', '2020-01-02']", "NULL", exported=True, kinds={"x": "temporal"}
    )
    assert filled == (datetime(2020, 1, 1, 12),)
    with pytest.raises(dp.DataError, match="column 'x': cannot convert the value 'n/a'"):
        score(dp.MinMax(), "['0', 'n/a']", "1", kinds={"x": "numeric"})


def test_an_absent_column_is_named(con):
    fitted = dp.Pipeline(dp.Standardize(), target="y").fit('SELECT 1 AS age, 2 AS "user", 3 AS y', con=con)
    with pytest.raises(dp.ColumnError, match=r"column 'age'.*nor 'user'.*mean 'agee'"):
        fitted.transform("SELECT 1 AS agee", con=con)
    with pytest.raises(dp.ColumnError, match="column 'y'"):
        fitted.transform('SELECT 1 AS age, 2 AS "user"', con=con, include_target=True)
    with pytest.raises(Exception, match='column named "user"'):
        con.sql(fitted.sql("SELECT 1 AS age"))


def test_nested_and_other_types_pass_through(con):
    source = (
        "SELECT [1] AS l, {'a': 1} AS s, TIME '10:00' AS t, 'x'::BLOB AS b, 'b'::ENUM('a', 'b') AS e, 1 AS x"
    )
    result = dp.Pipeline(dp.Impute(dp.numeric())).fit_transform(source, con=con)
    assert result.types[:5] == con.sql(source).types[:5]
    assert result.fetchall() == con.sql(source).fetchall()


@pytest.mark.parametrize(("scored_on", "expected"), [("8e0", "8"), ("8.50", "8.5"), ("'NaN'::DOUBLE", "7")])
def test_text_that_arrives_as_numbers(scored_on, expected, score):
    assert score(dp.Impute("x"), "['7', '7', '8']", scored_on, exported=True) == (expected,)
    assert score(dp.Impute("x"), "[7e0, 7, 8]", scored_on, exported=True, kinds={"x": "text"}) == (expected,)


@pytest.mark.parametrize("strategy", ["mode", "constant"])
def test_arithmetic_after_a_whole_fill_takes_fractions(strategy, con):
    pipeline = dp.Pipeline(dp.Impute("x", strategy, 0, indicator=True), dp.MinMax("x"))
    fitted = pipeline.fit("SELECT unnest([0, 0, 10]) AS x", con=con)
    assert fitted.transform("SELECT unnest([2.5, NULL]) AS x", con=con).fetchall() == [(0.25, 0), (0, 1)]


def test_a_decimal_fits_a_double_that_has_its_digits(score):
    assert score(None, "[1e0]", "1234.5678::DECIMAL(38, 18)") == (1234.5678,)


def test_a_key_keeps_its_digits(score):
    assert score(None, "[1]", "'7'", key="x") == (7,)
    with pytest.raises(dp.DataError, match="'007'"):
        score(None, "[1]", "'007'", key="x")
