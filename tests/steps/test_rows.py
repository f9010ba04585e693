"""Samples, balance, filters, slices and duplicates."""

from collections import Counter
from datetime import date

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from contract_cases import sample
from helpers import HOSTILE, INF, NAN, draw, fit, fit_y, learned
from scipy import stats
from sklearn.metrics import roc_auc_score

import dbprep as dp


def left(step, settings=None, **columns):
    """The training output, with the rows' numbers as the key `id`."""
    table = pa.table({"id": range(len(next(iter(columns.values()))))} | columns)
    return (
        dp.Pipeline(step, **{"key": "id"} | (settings or {}))
        .fit_transform(table)
        .to_arrow_table()
        .to_pydict()
    )


def test_a_sample_is_the_rows_with_the_lowest_draws():
    expected = sorted(sorted(range(100), key=lambda key: draw(7, "sample", "sample", "", key=key))[:29])
    for step in (dp.Sample(29, seed=7), dp.Sample(share=0.29, seed=7)):
        assert left(step, x=range(100))["id"] == expected


@pytest.mark.parametrize("replace", [False, True])
def test_a_sample_has_its_size_on_any_table(replace):
    fitted = fit(dp.Sample(30, replace=replace), x=range(50))
    for rows, size in [(1000, 30), (10, 30 if replace else 10), (0, 0)]:
        assert len(fitted.transform(pa.table({"x": np.zeros(rows, int)}), training=True).fetchall()) == size


@pytest.mark.parametrize(
    "options", [{}, {"replace": True}, {"weights": "w"}, {"weights": "w", "replace": True}]
)
def test_a_stratified_sample_is_within_a_row_of_each_share(options):
    labels = [None] * 33 + ["a"] * 500 + [f"c{n % 20}" for n in range(140)]
    found = Counter(left(dp.Sample(100, stratify="y", **options), y=labels, w=np.arange(673) + 1)["y"])
    assert found.total() == 100
    assert all(abs(found[label] - size * 100 / 673) < 1 for label, size in Counter(labels).items())


def test_draws_with_replacement_are_multinomial():
    counts = np.bincount(left(dp.Sample(share=1, replace=True), x=range(20_000))["id"], minlength=20_000)
    chances = np.diff(stats.poisson(1).cdf([-1, 0, 1, 2, 3, INF]))
    assert stats.chisquare(np.bincount(counts.clip(0, 4)), 20_000 * chances).pvalue > 0.001
    weights = [1, 0, 5, None, 0.25, NAN, 2.75]
    counts = np.bincount(left(dp.Sample(9000, replace=True, weights="w"), w=weights)["id"])
    assert counts[1::2].tolist() == [0, 0, 0]
    assert stats.chisquare(counts[::2], [1000, 5000, 250, 2750]).pvalue > 0.001


def test_weighted_draws_without_replacement_follow_one_another():
    """Two of the weights 1, 2 and 7, in each of many strata."""
    step = dp.Sample(share=2 / 3, weights="w", stratify="s")
    counts = Counter(left(step, w=[1, 2, 7] * 6000, s=np.arange(18_000) // 3)["w"])
    spared = np.array([0.2 * 7 / 8 + 0.7 * 2 / 3, 0.1 * 7 / 9 + 0.7 * 1 / 3, 0.1 * 2 / 9 + 0.2 * 1 / 8])
    assert stats.chisquare([6000 - counts[w] for w in (1, 2, 7)], 6000 * spared).pvalue > 0.001
    assert left(dp.Sample(3, weights="w"), w=[0, 1e-300, None, 1e300])["id"] == [1, 3]


def test_a_shuffle_is_the_order_of_the_draws():
    expected = sorted(range(50), key=lambda key: draw(0, "shuffle", "shuffle", "", key=key))
    assert left(dp.Shuffle(), x=range(50))["id"] == expected


def test_copies_of_a_row_are_shuffled_sampled_and_perturbed_apart():
    table, many = pa.table({"id": [0, 1], "x": [0.0, 1.0]}), dp.Sample(1000, replace=True)

    def after(step):
        return dp.Pipeline(many, step, key="id").fit_transform(table).df()

    assert 400 < np.count_nonzero(np.diff(after(dp.Shuffle())["id"])) < 600
    assert 150 < after(dp.Sample(400))["id"].sum() < 250
    assert after(dp.AddNoise())["x"].nunique() == 1000


@pytest.mark.parametrize("key", ["id", None])
@pytest.mark.parametrize("step", [dp.Balance(method="over"), dp.Sample(share=3, replace=True)], ids=repr)
def test_copies_of_a_row_share_a_fold_so_that_its_target_does_not_leak(step, key):
    rng = np.random.default_rng(0)
    columns = {"c": rng.integers(0, 1000, 20_000).astype(str), "y": rng.random(20_000) < 0.2}
    table = pa.table(columns | ({"id": range(20_000)} if key else {}))
    result = dp.Pipeline(step, dp.TargetEncode("c"), target="y", key=key).fit_transform(table).df()
    assert roc_auc_score(result["y"], result["c"]) == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize(
    ("options", "sizes"),
    [
        ({}, (10, 10, 10)),
        ({"method": "over"}, (100, 100, 100)),
        ({"method": "both"}, (50, 50, 50)),
        ({"max_ratio": 4.1}, (41, 40, 10)),
        ({"method": "over", "max_ratio": 3}, (100, 40, 34)),
        ({"method": "both", "strength": 0.5}, (75, 45, 30)),  # halfway from 100, 40 and 10 to 50
        ({"strength": 0.5}, (25, 15, 10)),
        ({"method": "over", "strength": 0.5}, (100, 60, 40)),
    ],
)
def test_balance(options, sizes):
    labels = ["a"] * 100 + ["b"] * 40 + ["c"] * 10 + [None] * 3
    result = left(dp.Balance(**options), {"target": "y"}, y=labels)
    assert Counter(result["y"]) == dict(zip("abc", sizes, strict=True)) | {None: 3}
    copies = np.bincount(result["id"], minlength=153)
    assert all(np.ptp(part) <= 1 for part in np.split(copies, [100, 140, 150]))


def test_balance_by_a_feature_shows_the_classes_that_it_found():
    assert learned(fit(dp.Balance("c"), c=[2, 1, 2])) == {
        "column": ["c", "c"],
        "class": [2, 1],
        "rows": [2, 1],
    }


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"where": "x > 1"}, [1, 4]),
        ({"where": "x IS NULL OR c = 'A'"}, [1, 2, 3]),
        ({"where": "y = 1 AND id > 0"}, [2, 4]),
        ({"values": {"c": "a"}}, [0, 4]),
        ({"values": {"c": ["A", None]}}, [1, 3]),
        ({"values": {"x": None, "day": "2024-01-02"}}, [2]),
        ({"where": "x < 3", "values": {"c": ["a", "b"]}}, [0]),
    ],
)
def test_filter_and_its_complement(options, kept):
    columns = {
        "x": [1.0, 2.0, NAN, None, 5.0],
        "c": ["a", "A", "b", None, "a"],
        "day": [date(2024, 1, day) for day in (1, 1, 2, 3, 2)],
        "y": [1, 0, 1, 0, 1],
    }
    assert left(dp.Filter(**options), {"target": "y"}, **columns)["id"] == kept
    others = left(dp.Filter(**options, complement=True), {"target": "y"}, **columns)["id"]
    assert sorted(kept + others) == list(range(5))


def test_filter_takes_hostile_and_many_values():
    name, values = HOSTILE[1], [*HOSTILE, *map(str, range(100))]
    assert left(dp.Filter(values={name: values}), **{name: ["other", *values]})[name] == values


def test_a_filter_shields_later_steps_from_the_rows_that_it_drops(con):
    con.sql("CREATE TABLE t AS FROM (VALUES ('4', 1), ('x', 1), ('-1', 1), ('9', 0), ('100', 1)) v(s, keep)")
    fitted = dp.Pipeline(
        dp.Filter("s <> 'x'"),
        dp.Cast("s", "DOUBLE"),
        dp.Filter("s > 0"),
        dp.Apply("s", "sqrt"),
        dp.Filter("s < 5 AND keep = 1"),
    ).fit("t", con=con)
    for query in (fitted.sql("t", training=True), fitted.sql("t", con=con, training=True)):
        assert con.sql(query).fetchall() == [(2, 1)]
    with pytest.raises(dp.DataError, match="'x'"):
        fitted.transform("t", con=con, training=False)
    with pytest.raises(dp.DataError, match=r"step 'apply'.*'-4"):
        dp.Pipeline(dp.Apply("s", "sqrt"), dp.Filter("s < 5")).fit(pa.table({"s": [1]})).transform(
            pa.table({"s": [-4]}), training=True
        )


@pytest.mark.parametrize("first", [dp.Sample(share=0.8), dp.Balance("c", "over")], ids=repr)
@pytest.mark.parametrize("middle", [dp.Deduplicate(), dp.Slice("x", shares=(0.12, 0.77))], ids=repr)
def test_a_fit_picks_the_same_among_identical_rows_as_the_output_does(first, middle):
    table = pa.table({"x": np.arange(200.0) % 20, "c": np.arange(200) % 20 < 7})
    steps = [first, dp.Shuffle(), dp.Impute("x"), middle, dp.Sample(share=0.5), dp.Standardize("x")]
    assert dp.Pipeline(*steps).fit_transform(table).df()["x"].mean() == pytest.approx(0, abs=1e-12)


def test_no_rows_left_to_learn_from():
    with pytest.raises(dp.DataError, match=r"step 'standardize': no rows are left.*'filter'"):
        dp.Pipeline(dp.Filter("x > 9"), dp.Standardize()).fit(pa.table({"x": [1]}))


@pytest.mark.parametrize(
    ("ours", "theirs"), [({}, {}), ({"how": "all"}, {"how": "all"}), ({"max_missing": 1}, {"thresh": 2})]
)
def test_drop_missing_equals_pandas(ours, theirs):
    rng = np.random.default_rng(0)
    x, z, c = (rng.choice(values, 200).tolist() for values in ([1.0, INF, NAN, None], [1, None], ["", None]))
    expected = pd.DataFrame({"x": x, "z": z, "c": c}).dropna(**theirs).index.tolist()
    assert left(dp.DropMissing(**ours), x=x, z=z, c=c)["id"] == expected


def test_drop_missing_of_many_columns_and_of_the_target():
    assert left(dp.DropMissing(), **{f"x{at}": [1, None if at == 7 else 1] for at in range(1200)})["id"] == [
        0
    ]
    assert left(dp.DropMissing("y"), {"target": "y"}, x=[None, 1], y=[1, None])["id"] == [0]


@pytest.mark.parametrize("ends", [(0, 3), (2, None), (None, -1), (-4, -1), (-2, None), (3, 99), (1, -6)])
def test_a_slice_is_that_of_a_sorted_list(ends):
    times = [5, 3, None, 3, 9, 1, 3, 8]
    in_order = sorted(range(8), key=lambda row: (times[row] is None, times[row] or 0, row))
    assert left(dp.Slice("t", rows=ends), t=times)["id"] == sorted(in_order[slice(*ends)])


def test_slices_by_share_and_by_fold_fit_together():
    columns = {"t": np.arange(100)[::-1], "g": np.arange(100) % 2}
    assert left(dp.Slice("t", shares=(0, 0.29)), **columns)["id"] == list(range(71, 100))
    assert left(dp.Slice("t", shares=(0.29, 1)), **columns)["id"] == list(range(71))
    assert left(dp.Slice("t", shares=(0.29, 1), complement=True), **columns)["id"] == list(range(71, 100))
    assert left(dp.Slice("t", "g", rows=(-1, None)), **columns)["id"] == [0, 1]
    blocks = [sorted(left(dp.Slice("t", fold=fold, folds=3), **columns)["t"]) for fold in range(3)]
    assert blocks == [part.tolist() for part in np.array_split(np.arange(100), 3)]


def test_random_folds_are_complete_and_stratified():
    labels = ["a"] * 91 + ["b"] * 9
    parts = [left(dp.Slice(fold=fold, stratify="y"), {"target": "y"}, y=labels) for fold in range(5)]
    assert sorted(row for part in parts for row in part["id"]) == list(range(100))
    assert all(len(part["y"]) == 20 and part["y"].count("b") in (1, 2) for part in parts)


@pytest.mark.parametrize("take", ["first", "last"])
def test_deduplicate_equals_pandas(take):
    frame = sample(500).select(["id", "few", "ties", "normal"]).to_pandas().dropna(subset="normal")
    result = dp.Pipeline(dp.Deduplicate(["few", "ties"], "normal", take)).fit_transform(frame).df()
    expected = frame.sort_values("normal").drop_duplicates(["few", "ties"], keep=take).sort_index()
    assert result["id"].tolist() == expected["id"].tolist()


def test_deduplicate_compares_whole_rows_exactly_unless_told_otherwise(con):
    con.sql("CREATE TABLE t (id INT, c VARCHAR COLLATE NOCASE, x DOUBLE, y INT)")
    rows = [(1, "a", 0.0, 0), (1, "a", -0.0, 0), (1, "A", 0.0, 0), (2, "a", 0.0, 0), (2, "a", 0.0, 1)]
    con.executemany("INSERT INTO t VALUES (?, ?, ?, ?)", rows[::-1])
    con.sql("INSERT INTO t VALUES (3, NULL, NULL, 0), (3, NULL, 'nan', 0)")

    def count(step):
        return dp.Pipeline(step, key="id", target="y").fit_transform("t", con=con).fetchall()

    assert len(count(dp.Deduplicate())) == 5
    assert len(count(dp.Deduplicate(dp.everything()))) == 3
    assert count(dp.Deduplicate("x"))[0] == (1, "A", 0, 0)
    assert count(dp.Deduplicate("id"))[:2] == [(2, "a", 0, 0), (1, "A", 0, 0)]


def test_row_steps_keep_the_order_of_a_large_table():
    with duckdb.connect(config={"threads": 4}) as con:
        con.sql("CREATE TABLE t AS SELECT i AS id, i % 7 AS x, i % 10 = 0 AS y FROM range(400000) r(i)")
        steps = [dp.Filter("x IN (1, 2, 3, 4, 5)"), dp.Balance(method="over"), dp.DropMissing()]
        result = dp.Pipeline(*steps, key="id", target="y").fit_transform("t", con=con).df()
    assert result["id"].is_monotonic_increasing and result["y"].mean() == 0.5


def test_scoring_the_fitted_source_needs_its_mode_said():
    table = pa.table({"x": [1, 2]})
    with pytest.raises(dp.ParameterError, match="would skip this step"):
        dp.Pipeline(dp.Filter("x > 1")).fit(table).transform(table)
    assert dp.Pipeline(dp.Filter("x > 1", scoring=True)).fit(table).transform(table).fetchall() == [(2,)]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: dp.Sample(), "either size or share"),
        (lambda: dp.Sample(0.1), "size must be a whole number"),
        (lambda: dp.Sample(share=20), "pass size="),
        (lambda: fit(dp.Sample(1, weights="w"), w=[1, -2]), "not negative, unlike '-2"),
        (lambda: fit(dp.Sample(1, weights="w"), w=[1, INF]), "must be finite"),
        (lambda: fit(dp.Sample(1, weights="w"), w=["a"]), "holds no weights"),
        (lambda: dp.Balance(max_ratio=2, strength=0.5), "without max_ratio"),
        (lambda: fit_y(dp.Balance(), x=[1, 2, 3], y=[0.5, 1.5, 2.5]), "needs classes"),
        (lambda: fit(dp.Balance("x"), x=range(2000)), "more than 1,000 classes"),
        (lambda: dp.Filter(), "needs where or values"),
        (lambda: dp.Filter("random() < 0.5"), "not a row-wise expression"),
        (lambda: fit(dp.Filter("x = 1"), x=["no"]), "step 'filter'.*'no'"),
        (lambda: fit(dp.Filter("x + 1"), x=[1]), "not true or false"),
        (lambda: fit(dp.Filter(values={"x": [1, "one"]}), x=[1]), "cannot hold 'one'"),
        (lambda: dp.Slice("t"), "one of rows, shares and fold"),
        (lambda: dp.Slice(rows=(0, 5)), "rows needs order_by"),
        (lambda: dp.Slice("t", shares=(0.8, 0.2)), "must rise"),
        (lambda: dp.Slice(fold=5), "from 0 to 4"),
        (lambda: dp.Deduplicate("x", take="last"), "take needs order_by"),
    ],
)
def test_mistakes(make, message):
    with pytest.raises(dp.DbprepError, match=message):
        make()
