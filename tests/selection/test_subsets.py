import logging
from collections import Counter, defaultdict
from itertools import combinations, product

import numpy as np
import pyarrow as pa
import pytest
from helpers import Recording, as_table, weather
from scipy import stats
from selection_helpers import entropy, mixed, mutual_information, selected
from sklearn import metrics
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import dbprep as dp
from dbprep.learners import KNN, KMeans, Linear, Logistic, NaiveBayes
from dbprep.selection import (
    CFS,
    Beam,
    BestFirst,
    Consistency,
    Exhaustive,
    Genetic,
    Greedy,
    Race,
    Random,
    RankSearch,
    Wrapper,
)
from dbprep.selection.evaluators import wrapper
from dbprep.selection.redundancy import Redundancy

approx = pytest.approx

FORWARD = [Greedy(), Greedy(ranking=True), RankSearch(), Race()]
SEARCHES = [
    *FORWARD,
    Greedy("backward"),
    *map(BestFirst, ["forward", "backward", "bidirectional"]),
    Beam(),
    Beam(direction="backward"),
    Genetic(),
    Random(60),
    Race("backward"),
    Race("schemata"),
]
TREE = Wrapper(DecisionTreeClassifier())


def search_for(table, evaluator, search=BestFirst(), settings=None, **options):  # noqa: B008
    """The columns, and any row of what was learned."""
    columns, learned = selected(
        dp.SelectSubset(evaluator=evaluator, search=search, **options), table, **settings or {}
    )
    return columns, learned[table.column_names[0]]


def merit(table, evaluator, **settings):
    """Of all features together."""
    return search_for(table, evaluator, Greedy("backward"), settings, max_subsets=1)[1]["merit"]


def planted(problem):
    """Every combination of four flags, many times over. The target needs a and b."""
    n1, a, n2, b = np.array(list(product([False, True], repeat=4)) * 20).T
    extra = {"copies": {"a2": a, "b2": ~b}, "id": {"id": np.arange(320).astype(str)}}.get(problem, {})
    return pa.table(
        {"n1": n1, "a": a, "n2": n2, "b": b}
        | extra
        | {"y": a ^ b if problem == "xor" else (2 * a + b).astype(str)}
    )


@pytest.mark.parametrize("problem", ["xor", "copies", "id"])
@pytest.mark.parametrize("evaluator", [CFS(False), Consistency(), TREE], ids=repr)
@pytest.mark.parametrize("search", SEARCHES, ids=repr)
def test_every_search_against_the_exhaustive_one(problem, evaluator, search):
    if isinstance(search, Race) and evaluator is not TREE:
        with pytest.raises(dp.ParameterError, match="has no folds"):
            dp.SelectSubset(evaluator=evaluator, search=search)
        return
    table = planted(problem).append_column("key", [range(320)])
    (best, exact), (columns, found) = (
        search_for(table, evaluator, each, {"key": "key"}) for each in (Exhaustive(), search)
    )
    if problem == "xor" and isinstance(evaluator, CFS):  # which sees single features and pairs of them alone
        assert best == ["key"] and found["merit"] == exact["merit"] == 0
        return
    assert best == ["a", "b", "key"]
    if problem == "xor" and search in (Greedy(), Race()):  # no single feature helps
        assert found["merit"] < 0.6
        return
    assert found["merit"] == approx(exact["merit"])
    # These meet useless features first; and to CFS, two copies of everything are as good as one.
    is_padded = search == RankSearch() or (problem == "xor" and search in FORWARD)
    if not (is_padded or (problem, evaluator, search) == ("copies", CFS(False), Greedy("backward"))):
        assert sorted(name[0] for name in columns) == ["a", "b", "k"]


def hall(names, measure):
    overlap = sum(measure(a, b) for a, b in combinations(names, 2))
    return sum(measure(name, "y") for name in names) / (len(names) + 2 * overlap) ** 0.5


def subsets_of(table):
    names = table.column_names[:-1]
    return [list(each) for size in range(len(names)) for each in combinations(names, size + 1)]


@pytest.mark.parametrize("seed", range(3))
def test_exhaustive_cfs_and_consistency_equal_brute_force(seed, monkeypatch):
    monkeypatch.setattr("dbprep.statistics.shelf.VALUES_HELD", 0)
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(60, 2)) @ rng.normal(size=(2, 7)) + rng.normal(size=(60, 7))
    x = np.where(rng.random(x.shape) < 0.1 * (np.arange(7) > 0), None, np.digitize(x, [-1, 1]).astype(str))
    table = as_table(x[:, 1:], x[:, 0])

    def uncertainty(a, b):
        return 2 * mutual_information(table[a], table[b]) / (entropy(table[a]) + entropy(table[b]))

    def consistency(names):
        groups = defaultdict(Counter)
        for row in table.to_pylist():
            groups[tuple(map(row.get, names))][row["y"]] += 1
        return sum(max(each.values()) for each in groups.values()) / 60

    for evaluator, worth in [
        (CFS(False, "separate"), lambda names: hall(names, uncertainty)),
        (Consistency(), consistency),
    ]:
        columns, found = search_for(table, evaluator, Exhaustive())
        assert columns == max(subsets_of(table), key=worth)
        assert found["merit"] == approx(worth(columns))
        assert found["score"] == approx(worth(["x0"]))
        assert search_for(table, evaluator, Exhaustive(1))[0] == max(subsets_of(table)[:6], key=worth)


def test_cfs_of_a_numeric_target():
    frame = (table := mixed(classes=0)).to_pandas()

    def correlation(*names):
        a, b = sorted(names)
        if b[0] == "c":
            return stats.contingency.association(stats.contingency.crosstab(frame[a], frame[b]).count)
        return abs(frame[b].corr(frame.groupby(a)[b].transform("mean") if a[0] == "c" else frame[a]))

    assert merit(table, CFS(False)) == approx(hall(table.column_names[:-1], correlation))
    assert search_for(table, CFS(False))[0] == max(
        subsets_of(table), key=lambda names: hall(names, correlation)
    )


def test_cfs_measures_only_the_pairs_that_it_needs(monkeypatch):
    asked, measured = [], Redundancy._measured
    monkeypatch.setattr(
        Redundancy, "_measured", lambda self, pairs: asked.append(pairs) or measured(self, pairs)
    )
    x = np.random.default_rng(0).normal(size=(500, 40))
    assert search_for(as_table(x, x[:, 3] + x[:, 7] > 0), CFS(False), Greedy())[0] == ["x3", "x7"]
    assert list(map(len, asked)) == [39, 38]


def by_scikit_learn(model, x, y, metric):
    guess = model.fit(x, y).predict(x)
    name, _, average = metric.replace("f_score", "f1").partition("_")
    if name in ("precision", "recall", "f1"):
        default = "binary" if len(set(y)) == 2 else "macro"
        return getattr(metrics, f"{name}_score")(y, guess, average=average or default)
    if metric in ("auc", "log_loss"):
        p = model.predict_proba(x)
        p = p[:, 1] if p.shape[1] == 2 else p
        return metrics.roc_auc_score(y, p, multi_class="ovr") if metric == "auc" else metrics.log_loss(y, p)
    functions = {"rmse": "root_mean_squared_error", "mse": "mean_squared_error", "mae": "mean_absolute_error"}
    return getattr(metrics, functions.get(metric, f"{metric}_score"))(y, guess)


def numbers(classes, rows=200):
    table = mixed(rows, classes=classes)
    x, y = np.column_stack(table.columns[:3]), table["y"].to_numpy().astype(int if classes else float)
    return x, y


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "metric", ["accuracy", "auc", "log_loss", "precision", "recall_macro", "f_score", "f_score_weighted"]
)
@pytest.mark.parametrize(
    ("learner", "model"),
    [(NaiveBayes(), GaussianNB()), (Logistic(), LogisticRegression(tol=1e-10)), (GaussianNB(), GaussianNB())],
)
def test_wrappers_equal_scikit_learn(classes, metric, learner, model):
    x, y = numbers(classes)
    found = merit(as_table(x, y), Wrapper(learner, None, metric), target_kind="class")
    assert found == approx(by_scikit_learn(model, x, y, metric), abs=1e-6)


@pytest.mark.parametrize("metric", ["rmse", "mse", "mae", "r2"])
@pytest.mark.parametrize("learner", [Linear(), LinearRegression()])
def test_wrappers_of_a_number(metric, learner):
    x, y = numbers(0)
    assert merit(as_table(x, y), Wrapper(learner, None, metric)) == approx(
        by_scikit_learn(LinearRegression(), x, y, metric)
    )
    for unit in (1e-9, 1e9):
        assert search_for(as_table(x, unit * (x[:, 0] - x[:, 2])), Wrapper(learner, metric=metric))[0] == [
            "x0",
            "x2",
        ]


def test_a_wrapper_tests_on_rows_that_it_left_out():
    x, y = numbers(2, 40)
    expected = cross_val_score(GaussianNB(), x, y, cv=LeaveOneOut()).mean()
    assert merit(as_table(x, y), Wrapper(NaiveBayes(), 40)) == approx(expected)
    noise = as_table(np.random.default_rng(0).normal(size=(400, 2)), np.arange(400) % 2)
    assert merit(noise, Wrapper(KNN(1), None)) == 1
    assert merit(noise, Wrapper(KNN(1), test=0.3)) == approx(0.5, abs=0.12)
    copied = dp.Pipeline(
        dp.Sample(1200, replace=True), dp.SelectSubset(evaluator=TREE), target="y", carry="x1"
    ).fit(noise)
    assert copied.learned("select_subset").select("score").fetchall()[0][0] < 0.62


def test_folds_are_stratified_and_a_function_is_a_metric(tmp_path):
    seen = []

    def accuracy(predictions):
        seen.append(Counter(row[0] for row in predictions.fetchall()))
        assert predictions.columns == ["actual", "predicted", "probability_a", "probability_b"]
        return dp.metrics.accuracy(predictions, "actual", "predicted")

    table = as_table(numbers(2)[0], ["a"] * 190 + ["b"] * 10)
    assert merit(table, Wrapper(NaiveBayes(), metric=accuracy)) == merit(table, Wrapper(NaiveBayes()))
    merit(table, Wrapper(NaiveBayes(), metric=accuracy, test=0.3))
    assert seen == [{"a": 38, "b": 2}] * 5 + [{"a": 57, "b": 3}]
    merit(table, Wrapper(NaiveBayes(), None, accuracy, sample=50))
    assert 30 < seen[-1].total() < 70
    for evaluator in (Wrapper(NaiveBayes(), metric=accuracy), TREE):
        pipeline = dp.Pipeline(dp.SelectSubset(evaluator=evaluator), target="y")
        (
            fitted := pipeline.fit(
                mixed(classes=2).set_column(
                    6, "y", [mixed(classes=2)["y"].to_pandas().map({"0": "a", "1": "b"})]
                )
            )
        ).save(tmp_path / "f.json")
        loaded = dp.load(tmp_path / "f.json")
        assert loaded.columns == fitted.columns
        with pytest.raises(dp.ParameterError, match="make the step in Python"):
            loaded.pipeline.fit(table)
        with pytest.raises(dp.ParameterError, match="a recipe cannot hold"):
            pipeline.to_yaml()


@pytest.mark.parametrize("metric", ["accuracy", "auc", "log_loss"])
def test_counts_give_what_retraining_does(metric, monkeypatch, con):
    monkeypatch.setattr("dbprep.statistics.shelf.VALUES_HELD", 0)
    con.from_arrow(table := mixed(gaps=0.2)).create("t")
    queries = []
    for search in (Greedy(k=1), Exhaustive()):
        step = dp.SelectSubset(evaluator=Wrapper(NaiveBayes(), 3, metric), search=search)
        dp.Pipeline(step, target="y").fit("t", con=(recording := Recording(con)))
        queries.append(len(recording.queries))
    assert queries[0] == queries[1]
    quick = search_for(table, step.evaluator, Exhaustive())
    monkeypatch.setattr(wrapper, "trainer_for", lambda learner: wrapper.Trainer)
    slow = search_for(table, step.evaluator, Exhaustive())
    assert quick[0] == slow[0] and quick[1] == approx(slow[1])


@pytest.fixture
def judged(monkeypatch):
    """Each subset and fold that a wrapper is given."""
    seen, merits = [], wrapper._ByLearner._measured

    def noted(self, subsets, fold):
        seen.extend((each, fold) for each in subsets)
        return merits(self, subsets, fold)

    monkeypatch.setattr(wrapper._ByLearner, "_measured", noted)
    return seen


@pytest.mark.parametrize("search", [*SEARCHES, Exhaustive()], ids=repr)
@pytest.mark.parametrize("metric", ["accuracy", "log_loss"])
def test_each_subset_is_judged_once_and_within_the_budget(search, metric, judged):
    evaluator = Wrapper(NaiveBayes(), metric=metric)
    assert search_for(mixed(), evaluator, search)[1]["finished"]
    assert len(judged) == len(set(judged))
    judged.clear()
    found = search_for(mixed(), evaluator, search, max_subsets=5)[1]
    assert (found["subsets"], found["finished"]) == (5, False)
    assert len({each for each, _ in judged} - {0}) <= 5
    assert search_for(mixed(), evaluator, search, {"carry": "c4"}, max_seconds=1e-9)[1]["finished"] is (
        search == RankSearch()
    )


def test_a_race_drops_losers_early(judged):
    x = np.random.default_rng(0).normal(size=(3000, 12))
    table, evaluator = as_table(x, x[:, :3] @ [3, 2, 1] > 0), Wrapper(NaiveBayes(), 10, "log_loss")
    assert search_for(table, evaluator, Race(min_gain=0.01))[0] == ["x0", "x1", "x2"]
    raced = len(judged)
    judged.clear()
    assert search_for(table, evaluator, Greedy(min_gain=0.01))[0] == ["x0", "x1", "x2"]
    assert raced < 0.7 * len(judged)


@pytest.mark.parametrize("direction", ["forward", "backward"])
def test_greedy_ranks_and_shows_its_path(direction):
    x = np.random.default_rng(0).normal(size=(500, 4))
    table, evaluator = as_table(x, x @ [1, 4, 0, 2]), Wrapper(Linear(), metric="r2")
    columns, learned = selected(
        dp.SelectSubset(evaluator=evaluator, search=Greedy(direction, ranking=True)), table
    )
    assert columns == ["x0", "x1", "x3"]
    assert [row["rank"] for row in learned.values()] == [3, 1, 4, 2]
    fitted = dp.Pipeline(dp.SelectSubset(evaluator=evaluator, search=Greedy(direction, 2)), target="y").fit(
        table
    )
    assert fitted.columns == ["x1", "x3"]
    moves = [line.split(None, 2)[2] for line in str(fitted).splitlines()[-3:]]
    assert moves == (
        ["no features", "+x1", "+x3"] if direction == "forward" else ["+x0 +x1 +x2 +x3", "-x2", "-x0"]
    )


def test_folds_count_how_often_a_feature_is_chosen():
    table = weather()
    parts = (table.take([at for at in range(14) if at != row]) for row in range(14))
    counts = Counter(name for part in parts for name in selected(dp.SelectSubset(), part)[0])
    learned = selected(dp.SelectSubset(folds=14), table)[1]
    assert {name: row["fold_share"] for name, row in learned.items()} == {
        name: counts[name] / 14 for name in learned
    }


def test_an_endless_search_is_refused_unless_it_is_bounded():
    x = np.random.default_rng(0).normal(size=(100, 40))
    table = as_table(x, x[:, 5] > 0)
    with pytest.raises(dp.LimitError, match="40 features have too many subsets"):
        search_for(table, CFS(), Exhaustive())
    assert search_for(table, CFS(False), Exhaustive(2))[0] == ["x5"]
    assert search_for(table, CFS(False), Exhaustive(), max_subsets=50)[0] == ["x5"]


def test_long_searches_show_progress(monkeypatch, capsys, caplog):
    search_for(weather(), CFS())
    assert not capsys.readouterr().err
    monkeypatch.setattr("dbprep.progress._LOG_EVERY", 0)
    monkeypatch.setattr("dbprep.progress._BAR_AFTER", 0)
    with caplog.at_level(logging.INFO, "dbprep"):
        search_for(weather(), CFS(), Exhaustive())
    assert caplog.messages[-1].startswith("select_subset: 16 of 16 subsets, best 0.247")
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    search_for(weather(), CFS(), Exhaustive())
    assert "1/16" in capsys.readouterr().err


def test_a_recipe():
    recipe = """
        target: y
        steps:
          - select_subset:
              evaluator: {wrapper: {learner: {naive_bayes: {smoothing: 2}}, metric: auc}}
              search: {beam: {width: 2}}
    """
    step = dp.SelectSubset(evaluator=Wrapper(NaiveBayes(2), metric="auc"), search=Beam(2))
    assert dp.Pipeline.from_yaml(recipe) == dp.Pipeline(step, target="y")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: dp.SelectSubset(evaluator=Wrapper(NaiveBayes(), None), search=Race()), "has no folds"),
        (lambda: dp.SelectSubset(evaluator=Wrapper(NaiveBayes(), test=0.3), search=Race()), "has no folds"),
        (lambda: dp.SelectSubset(evaluator=Greedy()), "not a subset evaluator"),
        (lambda: dp.SelectSubset(search="best_frist"), "mean 'best_first'"),
        (lambda: Wrapper(NaiveBayes(), 3, test=0.3), "the place of folds"),
        (lambda: Wrapper(NaiveBayes(), metric="f1"), "mean 'f_score'"),
        (lambda: Wrapper(NaiveBayes(), metric="rmse"), "does not suit"),
        (lambda: Wrapper(KMeans(2)), "clusters"),
    ],
)
def test_mistakes_are_refused_when_constructed(make, message):
    with pytest.raises(dp.ParameterError, match=message):
        make()


@pytest.mark.parametrize(
    ("classes", "evaluator", "message"),
    [
        (0, Consistency(), "needs classes"),
        (0, Wrapper(NaiveBayes()), "numbers are wanted"),
        (2, Wrapper(LinearSVC(), metric="log_loss"), "needs probabilities"),
        (2, Wrapper(NaiveBayes(), 50, "auc"), "fewer folds"),
    ],
)
def test_what_the_target_does_not_allow(classes, evaluator, message):
    with pytest.raises(dp.DbprepError, match=message):
        search_for(mixed(60, classes=classes), evaluator)


def six_numbers(rows=600):
    """Of which the first four matter."""
    x = np.random.default_rng(0).normal(size=(rows, 6))
    return as_table(x, x[:, :4].sum(axis=1) > 0)


@pytest.mark.parametrize("budget", [8, 15, 20, 30, 35])
def test_a_race_that_is_cut_short_keeps_its_leaders(budget):
    assert (
        search_for(six_numbers(), Wrapper(NaiveBayes()), Race("schemata"), max_subsets=budget)[1]["merit"]
        > 0.7
    )


def test_a_size_is_kept_to():
    assert len(search_for(six_numbers(), CFS(), Greedy(k=1))[0]) == 1
    assert len(search_for(six_numbers(), CFS(), Exhaustive(2))[0]) == 2
    columns, found = search_for(
        six_numbers(), Wrapper(NaiveBayes()), Greedy(k=2, ranking=True), max_subsets=20
    )
    assert (len(columns), found["finished"]) == (2, False)


def test_the_smallest_subset_within_the_least_gain_wins(monkeypatch):
    by_size = [0, 0.5, 0.509, 0.515, 0.515, 0.5, 0.5]
    monkeypatch.setattr(
        wrapper._ByLearner, "merits", lambda _, subsets, fold: [by_size[s.bit_count()] for s in subsets]
    )
    assert search_for(six_numbers(), Wrapper(NaiveBayes()), Exhaustive(min_gain=0.01))[0] == ["x0", "x1"]


def test_breeding_beats_as_many_random_draws():
    x = np.random.default_rng(0).normal(size=(2000, 40))
    table = as_table(x, x[:, ::4].sum(axis=1))
    wanted = table.column_names[:-1:4]
    assert search_for(table, CFS(False), Genetic(generations=50))[0] == wanted
    assert search_for(table, CFS(False), Random(2040))[0] != wanted


def test_seeds_vary_the_folds():
    assert (
        len({merit(six_numbers(), Wrapper(NaiveBayes(), metric="log_loss", seed=seed)) for seed in (0, 0, 1)})
        == 2
    )


@pytest.mark.parametrize("evaluator", [CFS(), Wrapper(NaiveBayes(), 2, "log_loss")])
def test_rows_in_many_blocks(evaluator, monkeypatch):
    table = mixed(20_001, gaps=0.1)
    whole = merit(table, evaluator)
    monkeypatch.setattr("dbprep.statistics.scan.rows_per_batch", lambda width: 97)
    monkeypatch.setattr("dbprep.selection.pair_tables._ROWS_PER_BLOCK", 300)
    assert merit(table, evaluator) == approx(whole)


@pytest.mark.parametrize(
    ("classes", "missing", "gaps"), [(3, "distribute", 0), (3, "separate", 0.2), (0, "distribute", 0.2)]
)
def test_pairs_of_any_size_are_measured(classes, missing, gaps, monkeypatch):
    table = mixed(classes=classes, gaps=gaps)
    held = merit(table, CFS(missing=missing))
    monkeypatch.setattr("dbprep.selection.redundancy.MOST_CELLS", 0)
    monkeypatch.setattr("dbprep.selection.redundancy._NUMBERS_AT_ONCE", 1)
    assert merit(table, CFS(missing=missing)) == approx(held)


def test_cfs_spreads_and_discounts_missing_values():
    """Of a and b, one row lacks a, one b, and one both: each is shared out by the frequencies of the rest."""
    table = pa.table({"a": [*"ppqq", None, "p", None], "b": [*"uuvv", "u", None, None], "y": [*"0011000"]})
    pairs = np.array([[2.5, 0], [0, 2.5]]) + np.outer([0.6, 0.4], [1, 0]) + np.outer([1, 0], [0.6, 0.4])
    with_classes = np.array([[3, 0], [0, 2]]) + np.outer([0.6, 0.4], [2, 0])

    def uncertainty(cells):
        return 2 - 2 * stats.entropy(cells.ravel()) / (
            stats.entropy(cells.sum(0)) + stats.entropy(cells.sum(1))
        )

    assert merit(table, CFS()) == approx(2 * uncertainty(with_classes) / (2 + 2 * uncertainty(pairs)) ** 0.5)
    frame = (table := mixed(classes=0, gaps=0.3).select(["x1", "x2", "x6", "y"])).to_pandas()

    def correlation(a, b):
        return (
            abs(frame[a].corr(frame[b])) * len(frame[[a, b]].dropna()) / frame[[a, b]].count().prod() ** 0.5
        )

    assert merit(table, CFS()) == approx(hall(["x1", "x2", "x6"], correlation))


def test_an_estimator_gets_past_empty_columns_and_always_gives_the_same_columns():
    seen = set()

    def accuracy(predictions):
        seen.add(predictions.columns[-1])
        return dp.metrics.accuracy(predictions, "actual", "predicted")

    table = six_numbers().select(["x0", "y"]).append_column("blank", pa.nulls(600, pa.string()))
    assert search_for(table, Wrapper(LinearSVC(), 2, accuracy), Greedy())[0] == ["x0"]
    assert seen == {"score_true"}
    with pytest.raises(dp.ParameterError, match="result of a metric"):
        search_for(table, Wrapper(NaiveBayes(), 2, lambda predictions: None))


@pytest.mark.parametrize("seed", range(3))
def test_the_guides_advice_finds_xor_in_numbers(seed):
    x = np.random.default_rng(seed).random((1000, 4))
    table = as_table(x, (x[:, 1] > 0.5) ^ (x[:, 3] > 0.5))
    assert search_for(table, Wrapper(dp.learners.DecisionTree("gini"), 3), Greedy("backward", min_gain=0.02))[
        0
    ] == ["x1", "x3"]
    assert selected(dp.SelectBest(score="relieff", k=2), table)[0] == ["x1", "x3"]


def test_keeping_nothing_is_explained():
    with pytest.raises(dp.DataError, match="step 'select_subset': it finds no feature worth keeping"):
        search_for(six_numbers().select(["x5", "y"]), CFS())
