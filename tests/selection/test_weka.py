"""Weka's own answers on seven data sets."""

import pytest
from helpers import needs_weka
from selection_helpers import WEKA_SETS, mutual_information, relieff, scores, selected, weka_set

import dbprep as dp
from dbprep.selection import CFS, Consistency

pytestmark = [needs_weka, pytest.mark.parametrize("name", WEKA_SETS)]


@pytest.mark.parametrize(
    "score", ["info_gain", "gain_ratio", "symmetrical_uncertainty", "chi_squared", "one_r"]
)
def test_scores(name, score):
    table, answers = weka_set(name)
    assert scores(table, score) == pytest.approx(answers[score], abs=1e-9)


def test_missing_as_a_value(name):
    table, answers = weka_set(name)
    assert scores(table, missing="separate") == pytest.approx(answers["info_gain_missing_separate"], abs=1e-9)


def test_relieff(name):
    """On iris and vote, Weka's answer depends on which of equally near rows comes first."""
    table, answers = weka_set(name)
    expected = answers["relieff"]
    if name in ("iris", "vote"):
        assert relieff(table, ties="slots") == pytest.approx(expected, abs=1e-9)
        expected = relieff(table)
    assert scores(table, "relieff") == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("key", "evaluator"), [("cfs_best_first", CFS(False)), ("consistency_best_first", Consistency())]
)
def test_best_first(name, key, evaluator):
    table, answers = weka_set(name)
    columns, learned = selected(dp.SelectSubset(evaluator=evaluator), table)
    assert columns == answers[key]["selected"]
    assert learned[columns[0]]["merit"] == pytest.approx(answers[key]["merit"], abs=1e-6)


def test_locally_predictive(name):
    """Weka takes independent features for fully redundant ones, and so leaves windy out of the weather."""
    table, answers = weka_set(name)
    expected = answers["cfs_best_first_locally_predictive"]["selected"]
    if name == "weather_nominal":
        assert mutual_information(table["windy"], table["humidity"]) == pytest.approx(0, abs=1e-12)
        expected = [*expected, "windy"]
    assert selected(dp.SelectSubset(), table)[0] == expected
