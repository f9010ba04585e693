from datetime import date, datetime

import pytest

import dbprep as dp

CLEAN = "id,x,c,day\n007,1.5,a,2024-01-02\n008,,b,2024-03-04\n009,4.5,a,\n"
ROWS = [("007", 1.5, "a", date(2024, 1, 2)), ("008", None, "b", date(2024, 3, 4)), ("009", 4.5, "a", None)]


@pytest.fixture
def csv(tmp_path):
    def write(text, name="data.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


def read(path, **settings):
    return dp.Pipeline(**settings).fit_transform(path).fetchall()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        "\n" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";"),
        CLEAN.replace("\n008", "\n\n008") + "\n",
        CLEAN.replace("\n008", "\n,,,\n008"),
        CLEAN.replace("-", "/"),
        CLEAN.replace(",,", ',"",'),
        *(
            CLEAN.replace(",,", f",{marker},").replace(",\n", f",{marker}\n")
            for marker in ("NA", "NaN", "N/A", "?")
        ),
    ],
)
def test_as_people_save_it(text, csv):
    assert read(csv(text)) == ROWS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace(",", ";").replace(".", ","), r"column 'x'.*'1,5'.*decimal="),
        (
            CLEAN.replace("2024-01-02", "01/02/24").replace("2024-03-04", "03/04/24"),
            r"column 'day'.*date_format=",
        ),
        (CLEAN + "010,unknown,a,\n", r"column 'x'.*'unknown'.*missing="),
        ("n,day\n1,2 Jan 2024\n2,3 Feb 2024\n", r"column 'day'.*date_format="),
        ("Sales report\n" + CLEAN, "title"),
        ("name\nSmith; J\nDoe; K\n", "title"),
        (CLEAN + "Total: 3 rows\n", "same number of cells"),
        (CLEAN.split("\n", 1)[1], "column names"),
    ],
)
def test_what_is_ambiguous_is_an_error(text, message, csv):
    with pytest.raises(dp.DbprepError, match=message):
        read(csv(text))


def test_another_encoding_is_an_error(csv):
    with pytest.raises(dp.SourceError, match=r"(?i)unicode|encod"):
        read(csv(CLEAN.replace(",b,", ",é,"), encoding="latin-1"))


def test_infinity_is_a_number(csv):
    assert read(csv("x,n\n1.5,1\ninfinity,2\n")) == [(1.5, 1), (float("inf"), 2)]


def test_timestamps_get_no_time_zone(csv):
    assert read(csv("n,at\n1,2024-01-02 10:00:00\n")) == [(1, datetime(2024, 1, 2, 10))]


def test_an_empty_line_of_a_single_column_is_a_missing_value(csv):
    assert read(csv("x\n1\n\n3\n")) == [(1,), (None,), (3,)]


def test_json_dates_are_not_guessed(csv):
    text = '{"a": "01-02-2024", "b": "01/02/24", "c": "2024-01-02"}'
    assert read(csv(text, "data.json")) == [("01-02-2024", "01/02/24", date(2024, 1, 2))]


def test_a_declared_kind_settles_it(csv):
    assert read(csv("size,n\n38,1\n40,2\nXL,3\n"), kinds={"size": "categorical"})[2] == ("XL", 3)


def test_na_among_text_is_text(csv):
    assert read(csv("region,n\nNA,1\nEU,\n")) == [("NA", 1), ("EU", None)]


def test_na_is_missing_in_text_too_if_the_fitted_file_uses_it_among_numbers(csv):
    fitted = dp.Pipeline(key="code").fit(csv("code,sex,n\nNA,NA,NA\nDE,m,1\n"))
    assert fitted.transform(csv("code,sex,n\nNA,NA,5\n", "new.csv")).fetchall() == [("NA", None, 5)]


def test_types_come_from_the_whole_file(csv):
    assert read(csv("x,n\n" + "1,1\n" * 50_000 + "1.7,1\n"))[-1] == (1.7, 1)


def test_quotes_and_hashes_are_not_guessed(csv):
    rows = read(csv("c,n\n#1,1\n" + "'a',1\n" * 50_000 + '"b ""c"", d",1\n'))
    assert [rows[0], rows[1], rows[-1]] == [("#1", 1), ("'a'", 1), ('b "c", d', 1)]


def test_a_batch_is_read_as_the_fit_was(csv, con):
    fitted = dp.Pipeline(dp.OneHot("grade"), dp.MinMax("x")).fit(csv("grade,x\nA,0\nF,10\nT,5\n"))
    batch = csv("grade,x\nF,2.5\nT,NA\n", "batch.csv")  # alone, F and T would be booleans
    expected = [(0, 1, 0, 0.25), (0, 0, 1, None)]
    assert fitted.transform(batch).fetchall() == con.sql(fitted.sql(batch)).fetchall() == expected


@pytest.mark.parametrize("settings", [{"key": "k"}, {"carry": "k"}, {"kinds": {"k": "categorical"}}])
@pytest.mark.parametrize(
    "values",
    [
        ("1.10", "1.1"),
        ("1e5", "12e3"),
        ("12345678901234567.89", "1"),
        ("2024-01-02 10:00:00.123456789", "2024-01-02"),
    ],
)
def test_labels_stay_as_written(values, settings, csv):
    assert read(csv("k,n\n" + "".join(f"{value},1\n" for value in values)), **settings) == [
        (v, 1) for v in values
    ]


def test_labels_get_a_type_that_keeps_them(csv):
    assert read(csv("k,c\n1,18\n2,39.1\n"), key="k", carry="c") == [(1, 18.0), (2, 39.1)]


def test_ordinary_categories_stay_text(csv):
    text = "sex,answer,age,at,flag\nF,yes,18-30,10:30,TRUE\nF,no,31-40,11:00,false\n"
    assert read(csv(text)) == [("F", "yes", "18-30", "10:30", True), ("F", "no", "31-40", "11:00", False)]


def test_a_marker_that_fit_did_not_see_as_a_category_is_missing(csv, con):
    fitted = dp.Pipeline(dp.OneHot()).fit(
        "SELECT unnest(['NA', 'EU']) AS region, unnest(['m', NULL]) AS sex", con=con
    )
    assert fitted.transform(csv("region,sex\nNA,NA\n")).fetchall() == [(0, 1, 0, 1)]


def test_floats_score_alike_from_a_table_and_its_csv(csv, con):
    fitted = dp.Pipeline(dp.Discretize(bins=2)).fit("SELECT unnest([0.5, 0.7, 0.9])::FLOAT AS x", con=con)
    assert fitted.transform(csv("x\n0.5\n0.7\n0.9\n")).fetchall() == [(0,), (0,), (1,)]


def test_a_ragged_batch_is_named_as_such(csv):
    with pytest.raises(dp.SourceError, match="same number of cells"):
        dp.Pipeline().fit(csv(CLEAN)).transform(csv(CLEAN + "3\n", "batch.csv"))


def test_a_name_with_brackets_is_not_a_glob(csv):
    csv("x\n99\n", "d1.csv")
    assert read(csv("x\n1\n", "d[1].csv")) == [(1,)]


def test_json_of_mixed_types_is_an_error(csv):
    with pytest.raises(dp.DataError, match=r"column 'x'.*several types"):
        read(csv('{"x": 1.5}\n{"x": "n/a"}', "data.json"))


def test_a_json_key_that_would_lose_digits_is_an_error(csv):
    with pytest.raises(dp.DataError, match=r"column 'k'.*too long"):
        read(csv('{"k": 18446744073709551617}', "data.json"), key="k")


GERMAN = "id;x;c;day\n007;1,5;a;02.01.2024\n008;;b;04.03.2024\n009;4,5;a;\n"


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (GERMAN, {"decimal": ",", "date_format": "%d.%m.%Y"}),
        (CLEAN.replace(",", "~"), {"delimiter": "~"}),
        (CLEAN.replace(",", ", "), {"delimiter": ", "}),
        (CLEAN.replace("2024-01-02", "1/2/24").replace("2024-03-04", "3/4/24"), {"date_format": "%m/%d/%y"}),
        (CLEAN.replace("2024-01-02", "2 Jan 2024"), {"date_format": "%d %b %Y"}),
        (CLEAN.replace("-", ""), {"date_format": "%Y%m%d"}),
        ("Sales,,,\n\n" + CLEAN, {"skip_rows": 2}),
        ("sep=;\n" + CLEAN.replace(",", ";"), {"skip_rows": 1}),
        (CLEAN.replace(",,", ",-999,").replace(",\n", ",none\n"), {"missing": ["-999", "none"]}),
        (CLEAN.replace("\n", ",\n"), {}),
    ],
)
def test_options_give_the_clean_result(text, options, csv, con):
    source = dp.Csv(csv(text), **options)
    fitted = dp.Pipeline().fit(source)
    assert fitted.transform(source).fetchall() == con.sql(fitted.sql(source)).fetchall() == ROWS


@pytest.mark.parametrize("encoding", ["latin-1", "cp1252", "utf-16", "utf-16-be", "utf-8-sig", "shift_jis"])
def test_encodings(encoding, csv):
    word = {"latin-1": "é", "shift_jis": "東京"}.get(encoding, "€é")
    assert read(dp.Csv(csv(f"c,n\n{word},1\n", encoding=encoding), encoding=encoding)) == [(word, 1)]


def test_thousands(csv):
    text = "a;b\n1.234;1.002,5\n12;-7\n1.000.000;,5\n"
    assert read(dp.Csv(csv(text), decimal=",", thousands=".")) == [(1234, 1002.5), (12, -7), (10**6, 0.5)]


def test_dates_and_times_in_two_formats(csv):
    source = dp.Csv(csv("d,t\n01/02/2024,01/02/2024 10:30\n"), date_format=["%d/%m/%Y", "%d/%m/%Y %H:%M"])
    assert read(source) == [(date(2024, 2, 1), datetime(2024, 2, 1, 10, 30))]


def test_a_later_file_is_spelt_as_the_fitted_one_unless_it_says_otherwise(csv, tmp_path):
    source = dp.Csv(csv("x;n\n1.234,5;-9\n2;1\n"), decimal=",", thousands=".", missing="-9")
    dp.Pipeline().fit(source).save(tmp_path / "fit.json")
    fitted = dp.load(tmp_path / "fit.json")
    assert fitted.transform(csv("x;n\n2.000;-9\n", "a.csv")).fetchall() == [(2000, None)]
    with pytest.raises(dp.DataError, match=r"column 'x'.*'1.5'.*decimal="):
        fitted.transform(plain := csv("x,n\n1.5,2\n", "b.csv"))
    assert fitted.transform(dp.Csv(plain, decimal=".")).fetchall() == [(1.5, 2)]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("Sales,,,\n" + CLEAN, {}, "skip_rows="),
        ("Sales\n\n" + CLEAN, {"skip_rows": 1}, r"line 2 .*empty lines"),
        (CLEAN.replace(",", ", "), {}, "delimiter="),
        ("", {}, "is empty"),
        ("x,n\n01.5,1\n12.5,1\n09.25,1\n", {}, "column 'x'"),
        ("x,x,n\n1,2,3\n", {}, "two columns"),
        ("d,n\n03/04/20,1\n", {"date_format": "%d/%m/%Y"}, "column 'd'"),
        *(
            ("x,n\n" + "".join(f"{form.format(n)},1\n" for n in range(50)), {}, "column 'x'")
            for form in ("{} g", "EUR {}", "'{}")
        ),
        ("x,n\n" + "-,1\n" * 9 + "1.5,1\n2.5,1\n3.5,1\n", {}, r"column 'x'.*'-'.*missing="),
        ("x;n\n1\xa0234,5;1\n2\xa0000,5;1\n", {}, r"column 'x'.*thousands="),
        ("x;n\n1,5E-03;1\n2,5E-03;1\n", {}, r"column 'x'.*decimal="),
        ("x;n\n1.5;1\n2,5;1\n", {"decimal": ","}, "column 'x'"),
        (GERMAN, {"decimal": ",", "date_format": "%m/%d/%Y"}, r"column 'day'.*date_format="),
        (CLEAN, {"thousands": "."}, "both"),
        (CLEAN, {"encoding": "utf-9"}, "no encoding"),
        (CLEAN, {"date_format": "dd/mm/yyyy"}, "%d/%m/%Y"),
        (CLEAN, {"delimeter": ";"}, "Did you mean 'delimiter'"),
    ],
)
def test_the_error_names_the_option_that_helps(text, options, message, csv):
    with pytest.raises(dp.DbprepError, match=message):
        read(dp.Csv(csv(text), **options))


def test_inf_as_dbprep_writes_it(csv):
    assert read(csv("x,n\ninf,1\n2.5,2\n")) == [(float("inf"), 1), (2.5, 2)]


def test_a_few_labels_that_start_with_digits_stay_text(csv):
    assert read(csv("class,x_1,x\n1st,1,2\n2nd,1,2\n")) == [("1st", 1, 2), ("2nd", 1, 2)]


def test_a_file_in_a_partition(csv, tmp_path):
    (tmp_path / "year=2024").mkdir()
    assert read(csv("x,n\n1,2\n", "year=2024/a.csv")) == [(1, 2, 2024)]
