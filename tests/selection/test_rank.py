from typing import get_args

import numpy as np
import pyarrow as pa
import pytest
from click.testing import CliRunner
from helpers import HOSTILE, INF, NAN, ROOT, as_table, weather
from scipy import stats
from selection_helpers import entropy, mixed, mutual_information, relieff, rows_of, scores
from sklearn.feature_selection import RFE, f_classif, f_regression
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC, LinearSVR

import dbprep as dp
from dbprep.cli import main
from dbprep.selection.scores import OfAnyTarget, Score

SCORES = get_args(Score)
NUMBERS, CATEGORIES = ["x1", "x2", "x6"], ["c1", "c2", "c4"]
approx = pytest.approx


def values(table, names):
    return np.column_stack([table[name].to_numpy() for name in names])


def crosstab(table, name):
    return stats.contingency.crosstab(table[name].to_pylist(), table["y"].to_pylist()).count


def test_the_weather():
    found = rows_of(dp.rank(weather(), target="y"))
    assert [(*row.values(),) for row in found] == [
        ("outlook", approx(0.247, abs=5e-4), 1, False),
        ("humidity", approx(0.152, abs=5e-4), 2, False),
        ("windy", approx(0.048, abs=5e-4), 3, False),
        ("temperature", approx(0.029, abs=5e-4), 4, False),
    ]
    assert list(found[0]) == ["feature", "score", "rank", "id_like"]
    outlook = rows_of(dp.entropy(weather(), target="y"))[0]
    assert outlook == approx(
        {"feature": "outlook", "rows": 14, "count_no": 5, "count_yes": 9, "entropy": 0.940}
        | {"conditional_entropy": 0.694, "info_gain": 0.247, "split_information": 1.577, "gain_ratio": 0.156},
        abs=5e-4,
    )


def test_entropy_and_bins_by_value():
    found = dp.entropy(weather(), "y", by="outlook").select("value, count_no, count_yes, round(entropy, 3)")
    assert found.fetchall() == [("overcast", 0, 4, 0), ("rainy", 2, 3, 0.971), ("sunny", 3, 2, 0.971)]
    days = np.datetime64("2020-01-01") + np.arange(41) * 2
    table = pa.table({"x": [*range(40), None], "day": days, "y": ["a"] * 10 + ["b"] * 31})
    assert dp.bins(table, ["x", "day"], target="y").fetchall() == [
        ("x", "(-inf, 9.5]", -INF, 9.5, 10, 10, 0, 1, 0),
        ("x", "(9.5, inf)", 9.5, INF, 30, 0, 30, 0, 1),
        ("x", None, None, None, 1, 0, 1, 0, 1),
        ("day", "(-inf, 2020-01-20]", None, None, 10, 10, 0, 1, 0),
        ("day", "(2020-01-20, inf)", None, None, 31, 0, 31, 0, 1),
    ]


@pytest.mark.parametrize("name", CATEGORIES)
def test_scores_of_counts(name):
    table = mixed()
    (found,) = rows_of(dp.rank(table, "y", SCORES, name))
    counts, gain = crosstab(table, name), mutual_information(table[name], table["y"])
    test = stats.chi2_contingency(counts, correction=False)

    def impurity(line):
        return 1 - ((line / line.sum()) ** 2).sum()

    expected = {
        "info_gain": gain,
        "gain_ratio": gain / entropy(table[name]),
        "symmetrical_uncertainty": 2 * gain / (entropy(table[name]) + entropy(table["y"])),
        "chi_squared": test.statistic,
        "chi_squared_p_value": test.pvalue,
        "gini": impurity(counts.sum(axis=0)) - sum(line.sum() / 300 * impurity(line) for line in counts),
        "one_r": 100 * counts.max(axis=1).sum() / 300,
        "correlation": stats.contingency.association(counts),
        "variance": impurity(counts.sum(axis=1)) / 2,
    }
    assert {score: found[score] for score in expected} == approx(expected, rel=1e-9)


def test_information_value():
    table = pa.table({"x": ["a"] * 4 + [None] * 4, "y": [1, 1, 1, 0, 1, 0, 0, 0]})
    assert scores(table, "information_value") == approx({"x": np.log(3)})
    pure = pa.table({"x": list("aabbbb"), "y": [1, 1, 1, 0, 0, 0]})
    ones, zeros = np.array([2.5, 1]) / 3.5, np.array([0.5, 3]) / 3.5
    assert scores(pure, "information_value") == approx({"x": (ones - zeros) @ np.log(ones / zeros)})
    three = mixed().select([*CATEGORIES, "y"])
    each = [
        scores(three.set_column(3, "y", [three["y"].to_numpy() == label]), "information_value")
        for label in "012"
    ]
    assert scores(three, "information_value", positive="1") == approx(each[1])
    assert scores(three, "information_value")["c2"] == approx(np.mean([one["c2"] for one in each]))


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_f_and_correlation_of_numbers(classes, offset):
    table = mixed(classes=classes)
    x, y = (values(table, NUMBERS) * 64).round() / 64, table["y"].to_numpy()
    f, p = (f_classif if classes else f_regression)(x, y)
    shifted = as_table(x + offset, y)
    assert list(scores(shifted, "anova_f").values()) == approx(f, rel=1e-6)
    assert list(scores(shifted, "anova_f", "p_value").values()) == approx(p, rel=1e-4, abs=0)
    assert list(scores(shifted, "variance").values()) == approx(x.var(axis=0))
    if classes < 3:
        r = abs(np.corrcoef(x.T, y.astype(float))[-1, :-1])
        assert list(scores(shifted, "correlation").values()) == approx(r, rel=1e-6)


def test_categories_against_a_number_and_missing_values():
    frame = (table := mixed(classes=0, gaps=0.3)).to_pandas()
    for name in CATEGORIES:
        test = stats.f_oneway(*(each for _, each in frame.groupby(name).y))
        (found,) = rows_of(dp.rank(table, "y", "anova_f", name))
        assert (found["score"], found["p_value"]) == approx(tuple(test), rel=1e-9)
    expected = {name: abs(frame[name].corr(frame.y)) * frame[name].notna().mean() ** 0.5 for name in NUMBERS}
    assert scores(table, "correlation", columns=dp.numeric()) == approx(expected)


@pytest.mark.parametrize("classes", [0, 2, 4])
@pytest.mark.parametrize("gaps", [0, 0.3])
@pytest.mark.parametrize("columns", [NUMBERS, CATEGORIES, ["c2", "x1", "c4", "x6"]])
@pytest.mark.parametrize("k", [1, 10, 100])
def test_relieff(classes, gaps, columns, k, monkeypatch):
    monkeypatch.setattr("dbprep.methods.relief._STRETCH", 70)
    monkeypatch.setattr("dbprep.methods.relief._VALUES_HELD", 2**13)
    table = mixed(200, k, classes, gaps).select([*columns, "y"])
    assert scores(table, "relieff", neighbours=k) == approx(relieff(table, k), abs=1e-9)


def test_relieff_streams_rows_and_samples_probes(monkeypatch):
    table = mixed(2500, gaps=0.1).select(["x1", "c2", "x6", "y"])
    expected = relieff(table)
    monkeypatch.setattr("dbprep.statistics.examples.VALUES_HELD", 0)
    monkeypatch.setattr("dbprep.statistics.examples._BLOCK_VALUES", 1)
    assert scores(table, "relieff") == approx(expected, abs=1e-9)
    sampled = [scores(table, "relieff", sample=500, seed=seed) for seed in (0, 1)]
    assert sampled[0] != sampled[1] == approx(expected, abs=0.03)
    small = table.slice(0, 30)
    assert any(scores(small, "relieff", sample=1) == approx(relieff(small, probes=[at])) for at in range(30))


def test_relieff_refuses_what_would_not_finish(con):
    with pytest.raises(dp.LimitError, match="sample=1000"):
        dp.rank("SELECT i / 2 AS x, i % 2 AS y FROM range(1100000) t(i)", "y", "relieff", con=con)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_svm_equals_recursive_elimination(classes):
    rng = np.random.default_rng(classes)
    x = rng.normal(size=(400, 8))
    y = x @ np.arange(8) + rng.normal(size=400)
    y = np.digitize(y, [0, 8][: classes - 1]).astype(str) if classes else scale(y)
    model = LinearSVC(dual=False) if classes else LinearSVR(loss="squared_epsilon_insensitive", dual=False)
    ranks = RFE(model, n_features_to_select=1).fit(scale(x), y).ranking_
    assert list(scores(as_table(x * 10.0 ** rng.integers(-5, 5, 8), y), "svm", "rank").values()) == list(
        ranks
    )


def test_tree_shares_out_the_gain():
    """Outlook gains 0.247 bits on 14 days, and humidity and wind each 0.971 on 5."""
    gains = np.array([14 * 0.24675, 0, 5 * 0.97095, 5 * 0.97095])
    assert list(scores(weather(), "tree").values()) == approx(gains / gains.sum(), abs=1e-4)
    x = np.random.default_rng(0).permutation(np.array([[0, 0], [0, 1], [1, 0], [1, 1]] * 20, float))
    assert scores(as_table(x, x @ [2, 1] + 0.5), "tree") == approx({"x0": 0.8, "x1": 0.2})


@pytest.mark.parametrize("score", SCORES)
def test_constants_and_blanks_score_nothing(score):
    y = [0, 1] * 10
    table = pa.table(
        {
            "k": [0.1] * 20,
            "c": ["a"] * 20,
            "none": [None] * 20,
            "nan": [NAN, INF] * 10,
            "x": np.array(y) * 1.0,
            "y": y,
        }
    )
    found = scores(table, score)
    assert found.pop("x") > (blind := 50 if score == "one_r" else 0)
    assert found == dict.fromkeys(found, blind)


@pytest.mark.parametrize("score", SCORES)
def test_row_order_and_rows_without_a_target_change_nothing(score):
    table = mixed(gaps=0.1)
    extra = mixed(50, 1).set_column(6, "y", pa.nulls(50, pa.string()))
    other = pa.concat_tables([table, extra]).take(np.random.default_rng(0).permutation(350))
    assert scores(other, [score, "gini"], score) == approx(scores(table, score))


@pytest.mark.parametrize("score", SCORES)
def test_a_numeric_target(score):
    if score in get_args(OfAnyTarget):
        found = scores(mixed(classes=0), score)
        assert (found["x1"] > found["x6"]) != (score == "variance")
    else:
        with pytest.raises(dp.DataError, match=f"{score} needs classes.*correlation"):
            scores(mixed(classes=0), score)


def test_ids_are_flagged():
    table = weather().append_column("code", [list("abcdefghijklmn")]).append_column("row", [range(14)])
    found = rows_of(dp.rank(table, "y", ["info_gain", "gain_ratio", "tree"]))
    assert {row["feature"] for row in found if row["id_like"]} == {"code", "row"}
    assert (found[0]["info_gain"], found[0]["gain_ratio"], found[0]["tree"]) == approx(
        (0.940, 0.247, None), abs=5e-4
    )
    assert "code" not in scores(table, key="code", carry="row")


@pytest.mark.parametrize("missing", ["distribute", "separate"])
@pytest.mark.parametrize("gaps", [0, 0.2])
def test_any_number_of_values_is_scored(missing, gaps):
    table, rng = mixed(), np.random.default_rng(0)
    table = table.append_column(
        "many", pa.array(rng.integers(0, 150, 300).astype(str), mask=rng.random(300) < gaps)
    )
    names = [score for score in SCORES if score not in ("relieff", "svm", "tree")]
    whole, pooled = (
        rows_of(dp.rank(table, "y", names, "many", missing=missing, max_values=most)) for most in (1000, 20)
    )
    assert pooled[0] == approx(whole[0])


def test_folds_equal_ranking_without_each_row():
    table = weather()
    again = [table.take([at for at in range(14) if at != row]) for row in range(14)]
    for figure in ("rank", "score"):
        each = np.array([list(scores(part, figure=figure).values()) for part in again])
        assert list(scores(table, figure=f"mean_{figure}", folds=14).values()) == approx(each.mean(axis=0))
        assert list(scores(table, figure=f"{figure}_spread", folds=14).values()) == approx(
            each.std(axis=0, ddof=1)
        )


def test_names_and_values_stay_text(con):
    table = pa.table(dict.fromkeys(HOSTILE, HOSTILE * 3) | {"y": HOSTILE * 3})
    assert scores(table) == approx(dict.fromkeys(HOSTILE, np.log2(len(HOSTILE))))
    assert {row["value"] for row in rows_of(dp.bins(table, HOSTILE[0], "y"))} == set(HOSTILE)


def test_a_read_only_database_is_left_as_found(con, tmp_path):
    con.sql(f"ATTACH '{tmp_path}/w.duckdb' AS w")
    con.from_arrow(mixed()).create("w.t")
    con.sql(f"DETACH w; ATTACH '{tmp_path}/w.duckdb' AS w (READ_ONLY)")
    assert len(dp.rank("w.t", "y", SCORES, folds=2, con=con).fetchall()) == 6
    assert con.sql("SELECT table_name FROM duckdb_tables()").fetchall() == [("t",)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"score": "infogain"}, "mean 'info_gain'"),
        ({"score": []}, "score is empty"),
        ({"score": 3}, "score must be"),
        ({"target": None}, "needs a target"),
        ({"sample": 5}, "sample needs the score relieff or svm"),
        ({"score": "tree", "missing": "separate"}, "missing needs the score"),
        ({"folds": 1}, "from 2 to 100"),
        ({"columns": "y"}, "not a feature"),
        ({"columns": "outlok"}, "mean 'outlook'"),
        ({"kye": "outlook"}, "mean 'key'"),
        ({"neighbors": 3}, "rank has no option 'neighbors'. Did you mean 'neighbours'"),
        ({"columns": "outlook", "kinds": {"outlook": "text"}}, "TfIdf"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(dp.DbprepError, match=message):
        dp.rank(weather(), **{"target": "y"} | options)


def test_the_command_draws_bars(con, tmp_path):
    con.from_arrow(weather().append_column("co\x1bde", [list("abcdefghijklmn")])).write_parquet(
        path := f"{tmp_path}/w.parquet"
    )
    result = CliRunner().invoke(main, ["rank", "--source", path, "--target", "y", "--top", "3"])
    assert result.output.splitlines() == [
        "feature   info_gain",
        "co\\x1bde     0.9403  " + "#" * 30 + "  id-like",
        "outlook      0.2467  " + "#" * 8,
        "humidity     0.1518  " + "#" * 5,
    ]
    result = CliRunner().invoke(
        main, ["rank", "--source", str(ROOT / "examples/penguins.csv"), "--target", "specis"]
    )
    assert result.exit_code == 1 and "Did you mean 'species'" in result.output


@pytest.mark.parametrize("unit", [1e-170, 1e140])
def test_svm_ignores_the_scale(unit):
    x = np.random.default_rng(0).normal(size=(200, 2))
    assert scores(as_table(x * [1, unit], x[:, 1] * unit), "svm") == {"x0": 1, "x1": 2}


def test_many_values_of_noise_do_not_outweigh_a_predictor():
    table = mixed(1000).append_column("zip", [np.random.default_rng(0).integers(0, 200, 1000).astype(str)])
    assert scores(table, "svm")["zip"] is scores(table, "tree")["zip"] is None


def test_nothing_to_score():
    assert dp.rank(weather().select(["y"]), "y", folds=3).columns == ["feature", "score", "rank", "id_like"]
    (blank,) = rows_of(dp.entropy(pa.table({"x": [None] * 4, "y": [0, 1] * 2}), "y"))
    assert (blank["conditional_entropy"], blank["info_gain"]) == (1, 0)
