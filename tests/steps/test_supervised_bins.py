import json
import math
from itertools import combinations, pairwise

import numpy as np
import pytest
from helpers import WEKA, apply, cuts_of, fit, fit_y, learned, needs_weka
from scipy.stats import chi2, chi2_contingency, entropy

import dbprep as dp

TEMPERATURE = [64, 65, 68, 69, 70, 71, 72, 72, 75, 75, 80, 81, 83, 85]
PLAY = list("ynyyynnyyynyyn")
NUMERIC_SETS = ["weather_numeric", "iris", "diabetes", "labor", "credit_g"]
CLASSES = {"target_kind": "class"}


def bits(labels):
    return entropy(np.unique(labels, return_counts=True)[1], base=2)


def bits_left(y, bins):
    return sum(np.mean(bins == each) * bits(y[bins == each]) for each in set(bins))


def textbook_mdl(x, y, by_distinct):
    """Tries every split."""
    order = np.argsort(x)
    x, y, n = x[order], y[order], len(x)
    places = np.flatnonzero(np.diff(x)) + 1
    if not len(places):
        return []
    running = (y[:, None] == np.unique(y)).cumsum(axis=0)
    left, right = running[places - 1], running[-1] - running[places - 1]
    after = (places * entropy(left, base=2, axis=1) + (n - places) * entropy(right, base=2, axis=1)) / n
    at = places[np.argmax(after <= after.min() + 1e-13)]
    delta = math.log2(3 ** len(set(y)) - 2) - len(set(y)) * bits(y)
    delta += sum(len(set(side)) * bits(side) for side in (y[:at], y[at:]))
    gain = bits(y) - after.min()
    if gain < 1e-12 or gain <= (math.log2(len(places) if by_distinct else n - 1) + delta) / n:
        return []
    sides = textbook_mdl(x[:at], y[:at], by_distinct), textbook_mdl(x[at:], y[at:], by_distinct)
    return [*sides[0], (x[at - 1] + x[at]) / 2, *sides[1]]


def wavy(seed, rows):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=rows).round([9, 2, 1][seed % 3])
    signal = np.sin(x * rng.uniform(1, 8)) + rng.normal(size=rows) * rng.choice([0.05, 0.5, 2])
    return x, np.searchsorted(np.quantile(signal, np.sort(rng.random(1 + seed % 5))), signal)


@needs_weka
@pytest.mark.parametrize("name", NUMERIC_SETS)
def test_mdl_equals_weka(name, either_sort):
    expected = json.loads((WEKA / f"{name}.json").read_text())
    fitted = dp.Pipeline(dp.Discretize(method="mdl"), target=expected["target"]).fit(WEKA / f"{name}.parquet")
    assert {column: cuts_of(fitted, column) for column in expected["mdl_cuts"]} == expected["mdl_cuts"]


@needs_weka
@pytest.mark.parametrize("name", ["weather_numeric", "iris", "diabetes", "credit_g"])
def test_distinct_candidates_give_wekas_information_gains(name):
    expected = json.loads((WEKA / f"{name}.json").read_text())
    pipeline = dp.Pipeline(dp.Discretize(method="mdl", candidates="distinct"), target=expected["target"])
    result = pipeline.fit_transform(WEKA / f"{name}.parquet").fetchnumpy()
    y = result[expected["target"]]
    for column in expected["mdl_cuts"]:
        assert bits(y) - bits_left(y, result[column]) == pytest.approx(
            expected["info_gain"][column], abs=1e-12
        )


def test_the_weather_data():
    def left_by(step):
        return bits_left(
            np.array(PLAY), np.array(apply(fit_y(step, x=TEMPERATURE, y=PLAY), x=TEMPERATURE)["x"])
        )

    best = dp.Discretize(method="optimal", bins=2)
    assert cuts_of(fit_y(best, x=TEMPERATURE, y=PLAY)) == [84]
    assert (round(left_by(dp.Discretize(cuts=[71.5])), 3), round(left_by(best), 3)) == (0.939, 0.827)
    assert cuts_of(fit_y(dp.Discretize(method="mdl"), x=TEMPERATURE, y=PLAY)) == []


@pytest.mark.parametrize("seed", range(30))
def test_mdl_equals_trying_every_split(seed, either_sort):
    x, y = wavy(seed, [300, 3000, 12_000][seed // 10])
    candidates = ["rows", "distinct"][seed % 2]
    fitted = fit_y(dp.Discretize(method="mdl", candidates=candidates), CLASSES, x=x, y=y)
    assert cuts_of(fitted) == textbook_mdl(x, y, candidates == "distinct")


def test_mdl_on_many_rows():
    x, y = wavy(6, 300_000)
    assert cuts_of(fit_y(dp.Discretize(method="mdl"), CLASSES, x=x, y=y)) == textbook_mdl(x, y, False)


def test_mdl_takes_the_first_of_equal_splits_and_caps_by_gain():
    x, y = np.arange(900), np.repeat([0, 1, 0], 300)
    assert cuts_of(fit_y(dp.Discretize(method="mdl", max_bins=2), x=x, y=y)) == [299.5]
    x, y = np.arange(1000), np.repeat([0, 1, 2, 3], [50, 450, 250, 250])
    for most, cuts in enumerate([[], [499.5], [499.5, 749.5], [49.5, 499.5, 749.5]], start=1):
        assert cuts_of(fit_y(dp.Discretize(method="mdl", max_bins=most), CLASSES, x=x, y=y)) == cuts


def textbook_chimerge(x, y, significance, most):
    groups = [[value] for value in np.unique(x)]

    def score(left, right):
        table = np.array([np.bincount(y[np.isin(x, g)], minlength=y.max() + 1) for g in (left, right)])
        return chi2_contingency(table[:, table.any(axis=0)], correction=False).statistic

    while len(groups) > 1:
        scores = np.array([score(*pair) for pair in pairwise(groups)])
        if scores.min() > chi2.isf(significance, len(set(y)) - 1) and len(groups) <= (most or len(groups)):
            break
        at = np.argmax(scores <= scores.min() + 1e-10)
        groups[at : at + 2] = [groups[at] + groups[at + 1]]
    return [(left[-1] + right[0]) / 2 for left, right in pairwise(groups)]


@pytest.mark.parametrize(("seed", "significance", "most"), [(2, 0.05, None), (5, 0.01, None), (8, 0.3, 4)])
def test_chimerge_equals_scipy_step_by_step(seed, significance, most):
    x, y = wavy(seed, 300)
    step = dp.Discretize(method="chimerge", significance=significance, max_bins=most)
    assert cuts_of(fit_y(step, CLASSES, x=x, y=y)) == textbook_chimerge(x, y, significance, most) != []


COSTS = {
    "entropy": lambda y: len(y) * bits(y),
    "gini": lambda y: len(y) * (1 - ((np.bincount(y) / len(y)) ** 2).sum()),
    "error": lambda y: len(y) - np.bincount(y).max(),
    "mse": lambda y: len(y) * y.var(),
}


@pytest.mark.parametrize("criterion", COSTS)
@pytest.mark.parametrize("monotone", [None, "increasing", "decreasing", "auto"])
@pytest.mark.parametrize("seed", range(4))
def test_optimal_equals_brute_force(criterion, monotone, seed):
    rng = np.random.default_rng(seed)
    x, fewest = rng.integers(0, 11, 70), [1, 9][seed % 2]
    y = rng.normal(size=70) if criterion == "mse" else rng.integers(0, 2 if monotone else 3, 70)

    def cost(cuts):
        parts = [y[np.searchsorted(cuts, x) == each] for each in range(len(cuts) + 1)]
        rises = np.diff([part.mean() for part in parts])
        trends = {None: True, "increasing": all(rises >= 0), "decreasing": all(rises <= 0)}
        is_allowed = trends.get(monotone, trends["increasing"] or trends["decreasing"])
        return (
            sum(map(COSTS[criterion], parts)) if is_allowed and min(map(len, parts)) >= fewest else math.inf
        )

    best = [min(map(cost, combinations(np.unique(x)[:-1], count))) for count in range(4)]
    step = dp.Discretize(method="optimal", bins=4, criterion=criterion, monotone=monotone, min_count=fewest)
    cuts = cuts_of(fit_y(step, None if criterion == "mse" else CLASSES, x=x, y=y))
    assert cost(cuts) == pytest.approx(min(best))
    assert monotone == "auto" or len(cuts) == np.argmax(np.array(best) <= min(best) + 1e-9)


def test_the_trend_is_the_positive_classs():
    step, x, y = dp.Discretize(method="optimal", monotone="increasing"), [1, 2, 3, 4], list("aabb")
    assert cuts_of(fit_y(step, x=x, y=y)) == [2.5]
    assert cuts_of(fit_y(step, {"positive": "a"}, x=x, y=y)) == []


def test_a_share_as_the_smallest_bin():
    x, y = np.arange(100), np.arange(100) < 3
    assert cuts_of(fit_y(dp.Discretize(method="optimal", bins=2, min_share=0.07), x=x, y=y)) == [6.5]
    assert cuts_of(fit_y(dp.Discretize(method="optimal", min_count=500), x=x, y=y)) == []


@pytest.mark.parametrize("method", ["chimerge", "optimal"])
def test_prebins_are_of_equal_frequency_and_keep_a_heavy_value_apart(method, either_sort):
    x = np.arange(1000)
    assert set(cuts_of(fit_y(dp.Discretize(method=method, prebins=10), x=x, y=x > 333))) == {299.5, 399.5}
    assert cuts_of(fit_y(dp.Discretize(method=method), x=x, y=x > 333)) == [333.5]
    x = x.clip(0, 555)
    assert cuts_of(fit_y(dp.Discretize(method=method, prebins=10), x=x, y=x == 555)) == [554.5]


def test_missing_has_its_own_weight_of_evidence():
    fitted = fit_y(dp.Discretize(output="woe"), x=[1] * 4 + [None] * 4, y=[1, 1, 1, 0, 1, 0, 0, 0])
    weights = pytest.approx([math.log(3.5 / 1.5), math.log(1.5 / 3.5)])
    assert apply(fitted, x=[1, None])["x"] == weights
    assert learned(fitted)["woe"] == weights


def test_weights_of_evidence_per_class():
    fitted = fit_y(dp.Discretize(cuts=[0], output="woe"), x=[0, 0, 1, 1], y=list("abcc"))
    result = apply(fitted, x=[0, None])
    assert list(result) == ["x_woe_a", "x_woe_b", "x_woe_c"]
    assert result["x_woe_c"] == pytest.approx([math.log(0.5 / 2.5), 0])


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({"method": "mdl"}, [0.1, 0.2, 0.3], "needs classes"),
        ({"method": "chimerge"}, [1, 2, 3], "target_kind="),
        ({"output": "woe"}, [0.1, 0.2, 0.3], "needs classes"),
        ({"method": "optimal", "criterion": "gini"}, [0.1, 0.2, 0.3], "needs classes"),
        ({"method": "optimal", "criterion": "mse"}, list("abb"), "needs a number"),
        ({"method": "optimal", "monotone": "auto"}, list("abc"), "3 classes"),
        ({"method": "mdl"}, [None] * 3, "missing in every row"),
    ],
)
def test_an_unsuitable_target_is_an_error(options, y, message):
    with pytest.raises(dp.DbprepError, match=f"step 'discretize', column 'y'.*{message}"):
        fit_y(dp.Discretize(**options), x=[1, 2, 3], y=y)


def test_a_column_without_values_is_an_error(either_sort):
    with pytest.raises(dp.DataError, match="'x': it has no values"):
        fit(dp.Discretize(method="mdl"), {"target": "y"}, x=[None, None, 1.0], y=[0, 1, None])
