"""SelectBest, DropCorrelated and SelectMRMR."""

import numpy as np
import pyarrow as pa
import pytest
from helpers import INF, as_table, weather
from selection_helpers import mixed, mutual_information, selected
from sklearn.feature_selection import SelectFpr, SelectKBest, VarianceThreshold

import dbprep as dp

approx = pytest.approx


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"k": 2}, ["outlook", "humidity"]),
        ({"k": 9}, ["outlook", "temperature", "humidity", "windy"]),
        ({"threshold": 0.04}, ["outlook", "humidity", "windy"]),
        ({"share": 0.26}, ["outlook", "humidity"]),
        ({"significance": 0.1}, ["humidity"]),  # whose p is 0.094, and outlook's 0.170
        ({"significance": 0.1, "k": 1}, ["humidity"]),
    ],
)
def test_best_of_the_weather(options, expected):
    assert selected(dp.SelectBest(**options), weather())[0] == expected


def test_the_rule_of_c45():
    """A lopsided split has the best ratio, 0.305, but a gain of only 0.113."""
    table = weather().append_column("rare", [[True] + [False] * 13])
    assert selected(dp.SelectBest(score="gain_ratio", k=1), table)[0] == ["rare"]
    columns, learned = selected(dp.SelectBest(score="gain_ratio", k=1, above_average=True), table)
    assert (columns, learned["rare"]["reason"]) == (["outlook"], "gain below average")


@pytest.mark.parametrize(
    ("step", "peer"),
    [
        (dp.SelectBest(score="anova_f", k=4), SelectKBest(k=4)),
        (dp.SelectBest(score="anova_f", significance=0.01), SelectFpr(alpha=0.01)),
        (dp.SelectBest(score="variance", threshold=1.1), VarianceThreshold(1.1)),
    ],
)
def test_best_equals_scikit_learn(step, peer):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 200)
    x = rng.normal(size=(200, 12)) + np.outer(y, rng.random(12))
    assert selected(step, as_table(x, y))[0] == list(peer.fit(x, y).get_feature_names_out())


def test_a_perfect_f_is_saved(tmp_path):
    dp.Pipeline(dp.SelectBest(score="anova_f", k=1), target="y").fit(
        as_table([[0.0], [1.0]] * 3, [0, 1] * 3)
    ).save(tmp_path / "f.json")
    assert dp.load(tmp_path / "f.json").learned("select_best").select("score").fetchall() == [(INF,)]


STEPS = [dp.SelectBest(k=1), dp.SelectMRMR(k=1), dp.SelectSubset(), dp.SelectSubset(evaluator="consistency")]


@pytest.mark.parametrize("step", [*STEPS, dp.DropCorrelated()])
def test_the_earlier_twin_stays(step):
    table = pa.table({"b": [0.0, 1.0] * 10, "a": [1.0, 0.0] * 10, "y": [0, 1] * 10})
    assert selected(step, table)[0] == ["b"]


@pytest.mark.parametrize("step", STEPS)
def test_an_id_is_never_chosen(step):
    table = weather().add_column(0, "code", [list("abcdefghijklmn")])
    columns, learned = selected(step, table)
    assert columns == selected(step, weather())[0]
    assert "id-like" in learned["code"].values()
    assert selected(step, table.select(["code", "windy", "y"]), carry="windy")[0] == ["windy"]


@pytest.mark.parametrize("step", STEPS)
def test_what_is_dropped_is_neither_computed_nor_required(step, con):
    rng = np.random.default_rng(0)
    table = pa.table({"noise": rng.normal(size=99), "signal": (x := rng.normal(size=99)), "y": x > 0})
    fitted = dp.Pipeline(dp.Impute(), dp.Standardize(), step, target="y").fit(table)
    con.from_arrow(table.select(["signal"])).create("t")
    assert "noise" not in fitted.sql("t")
    assert con.sql(fitted.sql("t")).fetchall() == fitted.transform("t", con=con).fetchall()


def test_selection_inside_folds_finds_nothing_in_noise():
    rng = np.random.default_rng(0)
    table = as_table(rng.normal(size=(100, 300)), np.arange(100) % 2)
    pipeline = dp.Pipeline(dp.SelectBest(score="anova_f", k=15), target="y")
    leaked, honest = (
        dp.cross_validate(each, dp.learners.NaiveBayes(), source).aggregate("avg(score)").fetchall()[0][0]
        for each, source in [(dp.Pipeline(target="y"), pipeline.fit_transform(table)), (pipeline, table)]
    )
    assert honest < 0.62 and leaked > 0.72


@pytest.mark.parametrize("gaps", [0, 0.2])
@pytest.mark.parametrize("threshold", [0.3, 0.6, 0.9])
def test_correlated_equals_pandas(gaps, threshold):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(5000, 3)) @ rng.normal(size=(3, 15)) + rng.normal(size=(5000, 15)) / 3
    x[rng.random(x.shape) < gaps] = np.nan
    r, kept = as_table(x).to_pandas().corr().abs(), []
    for name in r:
        kept += [] if (r[name][kept] >= threshold).any() else [name]
    columns, learned = selected(
        dp.DropCorrelated(threshold=threshold), as_table(x + 1e7, np.arange(5000) % 2)
    )
    assert columns == kept
    assert learned["x14"]["correlation"] == approx(r["x14"][learned["x14"]["nearest"]])


def test_which_of_two_correlated_stays():
    table = mixed().select(["x2", "x1", "y"])
    assert selected(dp.DropCorrelated(threshold=0.1), table)[0] == ["x2"]
    assert selected(dp.DropCorrelated(threshold=0.1, prefer="target"), table)[0] == ["x1"]
    x = np.arange(20.0)
    sparse = np.where(x < 4, x, np.nan)
    table = pa.table({"sparse": sparse, "full": x, "again": sparse, "k": x * 0, "k2": x * 0, "y": x > 9})
    assert selected(dp.DropCorrelated(threshold=1), table)[0] == ["sparse", "full", "k", "k2"]


@pytest.mark.parametrize("criterion", ["difference", "quotient"])
@pytest.mark.parametrize("classes", [0, 3])
def test_mrmr_equals_brute_force(criterion, classes):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(500, 3)) @ rng.normal(size=(3, 9)) + rng.normal(size=(500, 9))
    table = (
        as_table(np.digitize(x[:, 1:], [-1, 1]).astype(str), np.digitize(x[:, 0], [-1, 1]).astype(str))
        if classes
        else as_table(x[:, 1:], x[:, 0])
    )

    def measure(a, b):
        return (
            mutual_information(table[a], table[b]) if classes else abs(np.corrcoef(table[a], table[b])[0, 1])
        )

    def worth(name):
        relevance, redundancy = measure(name, "y"), np.mean([measure(name, each) for each in order] or 0)
        return relevance / redundancy if order and criterion == "quotient" else relevance - redundancy

    order, worths = [], []
    for _ in range(5):
        best = max((name for name in table.column_names[:-1] if name not in order), key=worth)
        worths.append(worth(best))
        order.append(best)
    columns, learned = selected(
        dp.SelectMRMR(k=5, criterion=criterion), table.append_column("k", [[1.5] * 500])
    )
    assert columns == sorted(order)
    assert [learned[name]["rank"] for name in order] == [1, 2, 3, 4, 5]
    assert [learned[name]["score"] for name in order] == approx(worths)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "one of k, threshold and share"),
        ({"k": 1, "share": 0.5}, "one of k, threshold and share"),
        ({"k": 1, "above_average": True}, "gain_ratio"),
        ({"k": 1, "neighbours": 3}, "relieff"),
        ({"k": 0.5}, "whole number"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(dp.ParameterError, match=message):
        dp.SelectBest(**options)


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("before", [dp.Balance(method="over"), dp.Sample(900, replace=True), dp.Shuffle()])
def test_copies_of_rows_do_not_hide_an_id(step, before):
    table = mixed().append_column("code", [np.arange(300).astype(str)])
    fitted = dp.Pipeline(before, step, target="y").fit(pa.concat_tables([table, table.slice(0, 10)]))
    assert "code" not in fitted.columns


@pytest.mark.parametrize(("step", "classes"), [*((step, 3) for step in STEPS), (STEPS[1], 0), (STEPS[2], 0)])
def test_many_values_are_chosen_only_if_they_beat_chance(step, classes):
    rng, table = np.random.default_rng(0), mixed(1000, classes=classes).select(["c4", "y"])
    columns, learned = selected(step, table.append_column("zip", [rng.integers(0, 400, 1000).astype(str)]))
    assert columns == ["c4"] and "too many values" in learned["zip"].values()
    telling = np.argsort(np.argsort(table["y"].to_numpy())) // 10
    assert "zip" in selected(step, table.append_column("zip", [telling.astype(str)]))[0]


def test_a_huge_value_outside_the_shared_rows_changes_nothing():
    x = np.random.default_rng(0).normal(size=600)
    first = np.arange(600) < 30
    table = pa.table({"a": np.where(first, 999999999, x), "b": np.where(first, np.nan, x), "y": x > 0})
    assert selected(dp.DropCorrelated(), table)[1]["b"]["correlation"] == 1


def test_mrmr_counts_missing_as_told():
    table = mixed(gaps=0.3).select(["c2", "y"])
    learned = selected(dp.SelectMRMR(missing="separate"), table)[1]
    assert learned["c2"]["relevance"] == approx(mutual_information(table["c2"], table["y"]))
    with pytest.raises(dp.DataError, match="needs classes"):
        selected(dp.SelectMRMR(missing="separate"), mixed(classes=0))
