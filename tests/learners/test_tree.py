"""DecisionTree against scikit-learn, a plain recursive C4.5, the textbook and Weka."""

import json
import math

import numpy as np
import pyarrow as pa
import pytest
from helpers import WEKA, Recording, matrix, needs_weka, predictions, weather
from scipy.stats import beta, chi2_contingency
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import dbprep as dp
from dbprep.learners import DecisionTree, NaiveBayes


def printed(learner, table, **settings):
    return str(learner.fit(table, target="y", **settings)).split("\n\n")[1].splitlines()


def nodes(learner, table):
    return learner.fit(table, target="y").learned("predict").to_arrow_table().to_pylist()


def test_the_weather_tree():
    assert printed(DecisionTree(), weather()) == [
        "outlook = overcast: yes (4 rows)",
        "outlook = rainy",
        "|   windy = false: yes (3 rows)",
        "|   windy = true: no (2 rows)",
        "outlook = sunny",
        "|   humidity = high: no (3 rows)",
        "|   humidity = normal: yes (2 rows)",
    ]


@pytest.mark.parametrize(
    ("row", "chance"),
    [
        ((None, "high", False), (5 * 0 + 4 * 1 + 5 * 1) / 14),
        ((None, None, True), (5 * 2 / 5 + 4 * 1 + 5 * 0) / 14),
        (("sunny", None, True), 2 / 5),
        (("sunny", "damp", True), 2 / 5),  # no branch, so the parent's classes
        (("foggy", "high", True), 9 / 14),
        ((None, "damp", None), 9 / 14),
    ],
)
def test_missing_values_take_every_branch(row, chance):
    new = pa.table({name: [value] for name, value in zip(["outlook", "humidity", "windy"], row, strict=True)})
    assert predictions(DecisionTree(), weather(), "probability", new)[0, 0] == pytest.approx(chance)
    assert DecisionTree().fit(weather(), target="y").transform(new).fetchall() == [
        ("yes" if chance > 0.5 else "no",)
    ]


def varied(rows):
    """Columns that are smooth, tied, skewed, mostly 0, and far from 0. Scikit-learn rounds to 32 bits."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(5, rows))
    x = np.array([x[0], np.round(3 * x[1]), np.exp(3 * x[2]) + 1, x[3].clip(0), 1e6 + np.round(50 * x[4])])
    x = np.round(x * 4096).astype(np.float32).astype(float)
    signal = (x[0] + (x[2] > 8192) * x[3]) / 4096 + np.sin(x[1] / 4096) + rng.normal(size=rows)
    return x.T, signal, {f"x{at}": each for at, each in enumerate(x)}


@pytest.fixture(params=["held", "streamed in small turns"])
def either_search(request, monkeypatch):
    if request.param != "held":
        monkeypatch.setattr("dbprep.statistics.examples.VALUES_HELD", 0)
        monkeypatch.setattr("dbprep.statistics.examples._BLOCK_VALUES", 40_000)
        monkeypatch.setattr("dbprep.methods.trees.splits.TOTALS_HELD", 6000)


@pytest.mark.parametrize(("ours", "theirs"), [("gini", "gini"), ("info_gain", "entropy")])
@pytest.mark.parametrize("cuts", [[0], [-1, 0, 1, 2]])
def test_thresholds_are_the_best_of_all(ours, theirs, cuts, either_search):
    x, signal, columns = varied(30_000)
    y = np.digitize(signal, cuts)
    tree = DecisionTree(ours, max_depth=4, min_leaf=25, prune=False)
    found = predictions(tree, pa.table(columns | {"y": y.astype(str)}), "probability")
    expected = (
        DecisionTreeClassifier(criterion=theirs, max_depth=4, min_samples_leaf=25).fit(x, y).predict_proba(x)
    )
    np.testing.assert_allclose(found, expected[:, -found.shape[1] :], atol=1e-12)


@pytest.mark.parametrize("shift", [0, 1e9])
def test_a_regression_tree(shift, either_search):
    x, y, columns = varied(30_000)
    found = predictions(
        DecisionTree(max_depth=5, min_leaf=10, prune=False), pa.table(columns | {"y": y + shift})
    )
    expected = DecisionTreeRegressor(max_depth=5, min_samples_leaf=10).fit(x, y).predict(x)
    np.testing.assert_allclose(found[:, 0] - shift, expected, atol=1e-6)


def test_one_huge_amount_does_not_hide_the_others():
    y = np.repeat([0.0, 1.0, 1e9], [20, 20, 2])
    np.testing.assert_allclose(
        predictions(DecisionTree(), pa.table({"x": np.arange(42), "y": y}))[:, 0], y, atol=1e-6
    )


def impurity(criterion, y, w):
    if criterion == "mse":
        return w @ (y - np.average(y, weights=w)) ** 2
    p = np.array([w[y == each].sum() for each in np.unique(y)]) / w.sum()
    return w.sum() * {"gini": 1 - p @ p, "error": 1 - p.max()}.get(criterion, -p @ np.log2(p))


def by_hand(columns, y, w, criterion, depth, rule=()):
    """Each node's rule and weight. Every split is tried, and a missing value goes down all branches."""
    yield " and ".join(rule) or "all rows", pytest.approx(w.sum())
    offers, classes = [], 3
    for name, x in columns.items() if depth else ():
        known = (w > 0) & ~np.isnan(x)
        values, least, cost = np.unique(x[known]), 2, 0
        splits = [{f"= {value:g}": x == value for value in values}]
        if name.startswith("n"):
            splits = [
                {f"<= {cut:.10g}": x <= cut, f"> {cut:.10g}": x > cut}
                for cut in (values[1:] + values[:-1]) / 2
            ]
            if criterion == "gain_ratio":
                least = max(2, min(0.1 * w[known].sum() / classes, 25))
                cost = math.log2(
                    max(1, min(len(np.unique(x[~np.isnan(x)])) - 1, w[known].sum() - 2 * least + 1))
                )
        found = [
            (
                impurity(criterion, y[known], w[known])
                - cost
                - sum(impurity(criterion, y[m & known], w[m & known]) for m in each.values()),
                each,
            )
            for each in splits
            if sum(w[m].sum() >= least - 1e-7 for m in each.values()) >= 2
        ]
        if found and (best := max(found, key=lambda each: round(each[0], 6)))[0] > -1e-6:
            sizes = np.array([*(w[m].sum() for m in best[1].values()), w[np.isnan(x)].sum()])
            offers.append((*best, name, -sizes[sizes > 0] @ np.log2(sizes[sizes > 0] / sizes.sum())))
    average = np.mean([each[0] for each in offers] or [0])
    offers = [
        each for each in offers if each[0] > 1e-6 and (criterion != "gain_ratio" or each[0] > average - 1e-6)
    ]
    if offers:
        _, branches, name, _ = max(
            offers,
            key=lambda each: round(each[0] / each[3], 9) if criterion == "gain_ratio" else round(each[0], 6),
        )
        is_missing = np.isnan(columns[name])
        for test, m in branches.items():
            weights = w * np.where(is_missing, w[m].sum() / w[~is_missing].sum(), m)
            yield from by_hand(columns, y, weights, criterion, depth - 1, (*rule, f"{name} {test}"))


@pytest.mark.parametrize("criterion", ["gain_ratio", "info_gain", "gini", "error", "mse"])
@pytest.mark.parametrize("seed", range(3))
def test_mixed_columns_with_gaps_against_plain_recursion(criterion, seed, monkeypatch):
    monkeypatch.setattr("dbprep.methods.trees.nodes._MOST_ARRIVALS", 60)
    rng, rows = np.random.default_rng(seed), 250
    x = np.array([rng.normal(size=rows).round(2), *(rng.integers(0, top, rows) for top in (6, 3, 5))])
    y = 2 * x[0] + x[1] / 2 + 2 * (x[2] == 1) + x[3] % 2 + rng.normal(size=rows)
    y = y if criterion == "mse" else np.digitize(y, [1, 4])
    columns = dict(
        zip(["n1", "n2", "c1", "c2"], np.where(rng.random(x.shape) < 0.15, np.nan, x), strict=True)
    )
    fitted = DecisionTree(criterion, max_depth=4, prune=False).fit(
        pa.table(columns | {"y": y}),
        target="y",
        kinds={"c1": "categorical", "c2": "categorical"},
        target_kind="number" if criterion == "mse" else "class",
    )
    found = fitted.learned("predict").select("rule, rows").fetchall()
    assert len(found) > 10 and found == list(by_hand(columns, y, np.ones(rows), criterion, 4))


def two_branches(left, right):
    """From each branch's rows of the two classes."""
    return pa.table(
        {
            "x": np.repeat(["l", "l", "r", "r"], [*left, *right]),
            "y": np.repeat(["a", "b"] * 2, [*left, *right]),
        }
    )


def test_gain_and_significance_stops():
    table = two_branches((30, 10), (20, 20))
    y, w = table["y"].to_numpy(), np.ones(80)
    before = impurity("info_gain", y, w)
    gain = before - impurity("info_gain", y[:40], w[:40]) - 40
    p = chi2_contingency([[30, 10], [20, 20]], correction=False).pvalue
    for option, limit, sign in [
        ("min_gain", gain / 80, 1),
        ("min_relative_gain", gain / before, 1),
        ("significance", p, -1),
    ]:
        for side, count in [(-1, 3), (1, 1)]:
            assert (
                len(nodes(DecisionTree(prune=False, **{option: limit * (1 + sign * side * 1e-6)}), table))
                == count
            )
    assert [len(nodes(DecisionTree(prune=False, min_leaf=each), table)) for each in (40, 41)] == [3, 1]


@pytest.mark.parametrize("confidence", [0.01, 0.1, 0.25, 0.5])
@pytest.mark.parametrize("right", [(4, 5), (3, 5), (2, 6), (0, 2)])
def test_pruning_compares_pessimistic_errors(confidence, right):
    def feared(counts):
        return sum(counts) * beta.ppf(1 - confidence, min(counts) + 1, max(counts))

    is_kept = feared((9, 4)) + feared(right) + 0.1 < feared(np.add((9, 4), right))
    assert len(nodes(DecisionTree(confidence=confidence), two_branches((9, 4), right))) == (
        3 if is_kept else 1
    )


def test_pruning_leaves_the_step_in_a_noisy_amount():
    rng = np.random.default_rng(0)
    x = rng.random((4, 2000))
    table = pa.table(
        {f"x{at}": each for at, each in enumerate(x)} | {"y": 5 * (x[2] > 0.5) + rng.normal(size=2000)}
    )
    assert len(nodes(DecisionTree(), table)) < 12 and len(nodes(DecisionTree(prune=False), table)) > 500


def test_the_best_splits_of_a_level_get_the_last_nodes():
    table = pa.table({"x": np.arange(8), "y": [0.0, 0, 1, 1, 100, 100, 110, 110]})
    assert predictions(DecisionTree(max_nodes=6, prune=False), table)[:, 0].tolist() == pytest.approx(
        [0.5] * 4 + [100, 100, 110, 110]
    )


def test_windowing_learns_a_rule_from_a_part_of_the_rows():
    a, b, c = np.random.default_rng(0).integers(0, 5, (3, 5000))
    y = (a == 0) | ((b < 2) & (c == 3))
    table = pa.table({"a": a.astype(str), "b": b, "c": c.astype(str), "y": y})
    tree = DecisionTree(window=40, prune=False, min_leaf=1)
    assert 40 < nodes(tree, table)[0]["rows"] <= 400
    assert np.array_equal(predictions(tree, table)[:, 0], y)


def test_queries_grow_with_the_depth_and_not_with_the_nodes(con, monkeypatch):
    monkeypatch.setattr("dbprep.statistics.examples.VALUES_HELD", 0)
    _, y, columns = varied(5000)
    con.from_arrow(pa.table(columns | {"y": y})).create("t")
    counts = []
    for depth in (1, 7):
        fitted = DecisionTree(max_depth=depth, prune=False).fit(
            "t", target="y", con=(recording := Recording(con))
        )
        counts.append(sum("x0" in query for query in recording.queries))
    assert len(fitted.learned("predict").fetchall()) > 200 and counts[1] - counts[0] == 2 * 6


def test_dates_are_split_and_printed_as_dates():
    table = pa.table({"day": np.datetime64("2024-01-01") + np.arange(0, 16, 2), "y": ["a"] * 4 + ["b"] * 4})
    assert printed(DecisionTree(), table) == ["day <= 2024-01-08: a (4 rows)", "day > 2024-01-08: b (4 rows)"]


def test_the_deepest_tree_runs_and_loads(tmp_path):
    table = pa.table({"x": np.arange(200), "y": np.arange(200) % 2 == 0})
    DecisionTree("gini", max_depth=50, min_leaf=1, prune=False).fit(
        table, target="y", output="probability"
    ).save(tmp_path / "f.json")
    loaded = dp.load(tmp_path / "f.json")
    assert loaded.learned("predict").max("depth").fetchall() == [(50,)]
    assert matrix(loaded.transform(pa.table({"x": [0, 1, None]})))[:, 0] == pytest.approx([1, 0, 0.5])


@pytest.mark.parametrize(
    ("options", "y"),
    [
        ({"criterion": "mse"}, ["a", "b", "a"]),
        ({"criterion": "gini"}, [0.5, 1, 2]),
        ({"window": 5}, [0.5, 1, 2]),
    ],
)
def test_options_must_suit_the_target(options, y):
    with pytest.raises(dp.DataError, match=f"column 'y': {next(iter(options))}=.* needs"):
        DecisionTree(**options).fit(pa.table({"x": [1, 2, 3], "y": y}), target="y")


@needs_weka
@pytest.mark.parametrize("name", ["iris", "diabetes", "vote", "credit_g"])
def test_accuracies_are_near_wekas(name):
    path, weka = WEKA / f"{name}.parquet", json.loads((WEKA / f"{name}.json").read_text())
    target = weka["target"]
    for learner, key, margin in [(NaiveBayes(), "naive_bayes", 0.02), (DecisionTree(), "j48", 0.04)]:
        scored = learner.fit(path, target=target).transform(path, include_target=True)
        assert dp.metrics.accuracy(scored, target, "prediction") == pytest.approx(
            weka[f"{key}_training_accuracy"], abs=margin
        )
    folds = dp.cross_validate(dp.Pipeline(target=target), DecisionTree(), path, folds=10)
    assert folds.mean("score").fetchall()[0][0] == pytest.approx(weka["j48_cv10_accuracy"], abs=0.04)
