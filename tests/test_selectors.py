import pytest

import dbprep as dp
from dbprep.selectors import as_selector

SOURCE = """
    SELECT 1 AS id, 1 AS age, 1.5 AS wage, 'a' AS city, true AS vip, 7 AS zip, DATE '2020-01-01' AS born,
        'b' AS bio, MAP {'a': 1e0} AS bag, [1] AS list, 0 AS y
"""
SETTINGS = {"key": "id", "target": "y", "kinds": {"zip": "categorical", "bio": "text"}}


def selected(selector, con, *others):
    fitted = dp.Pipeline(dp.DropUseless(selector, False, None, None), *others, **SETTINGS).fit(
        SOURCE, con=con
    )
    return " ".join(fitted.learned().select("inputs").fetchall()[0][0])


@pytest.mark.parametrize(
    ("selector", "names"),
    [
        (dp.numeric(), "age wage"),
        (dp.categorical(), "city vip zip"),
        (dp.temporal(), "born"),
        (dp.text(), "bio"),
        (dp.sparse(), "bag"),
        (dp.everything(), "age wage city vip zip born bio bag list"),
        (dp.matches("age$|^y"), "age wage"),
        (dp.numeric() | dp.text() | "born", "age wage bio born"),
        (dp.matches("^b") & ~dp.text(), "born bag"),
        (dp.numeric() - "age" - "id", "wage"),
        (["age", "city"] - dp.numeric(), "city"),
        (dp.everything() - (dp.matches("i") - "zip"), "age wage zip born bag"),
        (["wage", "AGE", "age"], "wage age"),
        (["born", dp.numeric()], "born age wage"),
        ([], ""),
    ],
    ids=repr,
)
def test_selection_and_its_recipe_form(selector, names, con):
    assert selected(selector, con) == names
    assert selected(as_selector(selector).to_plain(), con) == names


def test_selectors_leave_out_the_groups_of_any_step(con):
    grouped = dp.Standardize("age", by="city")
    assert selected(dp.categorical(), con, grouped) == "vip zip"
    assert selected(dp.categorical() | "city", con, grouped) == "vip zip city"


def test_a_misspelt_name_inside_a_selector_is_an_error(con):
    with pytest.raises(dp.ColumnError, match="mean 'wage'"):
        selected(dp.numeric() - "wagge", con)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"target": "yy"}, "mean 'y'"),
        ({"key": "id", "carry": ["id"]}, "both key and carry"),
        ({"kinds": {"list": "numeric"}}, "cannot be numeric"),
    ],
)
def test_bad_roles_and_kinds(settings, message, con):
    with pytest.raises(dp.ColumnError, match=message):
        dp.Pipeline(**settings).fit(SOURCE, con=con)


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        (dp.positions("first-3,5,9-last"), "age wage vip bag list"),
        ("first-3, 5", "age wage vip"),
        (dp.positions(4), "city"),
        (dp.positions("4,2,2-3") & dp.numeric(), "age wage"),
        ({"positions": "2-4", "except": "wage"}, "age city"),
    ],
)
def test_positions_count_all_columns_and_skip_those_with_a_role(selector, expected, con):
    assert selected(selector, con) == selected(as_selector(selector).to_plain(), con) == expected


def test_a_name_wins_over_a_range_and_wrong_ranges_are_errors(con):
    assert dp.Pipeline(dp.Drop("1-2")).fit('SELECT 1 AS a, 2 AS b, 3 AS "1-2"', con=con).columns == ["a", "b"]
    for wrong in ["0-2", "3-2", "5-12", "last", "3"]:
        with pytest.raises(dp.ColumnError, match=r"do not rise within the table's 11 columns|no such column"):
            selected(wrong, con)
    with pytest.raises(dp.ParameterError, match="not a list of positions"):
        dp.positions("1..3")
