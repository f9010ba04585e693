import hashlib
import math
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import HOSTILE, NAN, apply, fit, fit_apply, fit_y, learned, train
from sklearn.preprocessing import Binarizer, OrdinalEncoder

import dbprep as dp

SIZES = ["M", "S", "L", "S", "M", "S", None]


@pytest.mark.parametrize("count", [5, 500])
def test_ordinal_equals_scikit_learn(count):
    seen, new = np.char.add(
        "v", np.random.default_rng(0).integers(0, [[count], [2 * count]], (2, 900)).astype(str)
    )
    peer = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1).fit(seen[:, None])
    assert (
        apply(fit(dp.Ordinal(unknown=-1), c=seen), c=new)["c"] == peer.transform(new[:, None])[:, 0].tolist()
    )


@pytest.mark.parametrize(
    ("order", "expected"),
    [
        ("sorted", ["L", "M", "S"]),
        ("frequency", ["S", "M", "L"]),
        ("target", ["M", "L", "S"]),
        (["XS", "S", "M", "L"], ["XS", "S", "M", "L"]),
        ({"C": ["L", "S", "M"]}, ["L", "S", "M"]),
    ],
)
def test_orders(order, expected):
    fitted = fit_y(dp.Ordinal("c", order), c=SIZES, y=[1.0, 9.0, 5.0, 8.0, 2.0, 7.0, 0.0])
    assert apply(fitted, c=[*expected, "XL", None])["c"] == [*range(len(expected)), None, None]
    assert learned(fitted)["count"] == [SIZES.count(each) for each in expected]


def test_ties_go_to_the_smaller_value():
    for order in ("frequency", "target"):
        fitted = fit_y(dp.Ordinal("c", order), c=list("bbaa"), y=[0.1, 0.5, 0.2, 0.4])
        assert learned(fitted)["value"] == ["a", "b"]


def test_a_random_order_depends_on_the_seed_alone():
    def order(values, seed):
        return learned(fit(dp.Ordinal("c", "random", seed=seed), c=list(values)))["value"]

    by_hash = sorted(
        "abcdefgh", key=lambda v: hashlib.md5(f"1:0,5:order,7:ordinal,1:c,1:{v},".encode()).digest()
    )
    assert order("abcdefgh", 0) == order("hhgfedcba", 0) == by_hash != order("abcdefgh", 1)


@pytest.mark.parametrize("form", ["ENUM", "pandas", "polars", "arrow"])
@pytest.mark.parametrize(
    "before",
    [
        [],
        [dp.Impute(), dp.Rename({"c": "d"})],
        [dp.Recode(mapping={"low": "small"}), dp.GroupValues(), dp.Cast(to="categorical")],
    ],
)
def test_a_declared_order_is_kept(form, before, con):
    levels, values = ["low", "mid", "high"], ["high", "low", "mid"]
    frame = pd.DataFrame({"c": pd.Categorical(values, levels, ordered=True)})
    sources = {
        "ENUM": f"SELECT unnest({values})::ENUM{tuple(levels)} AS c",
        "pandas": frame,
        "polars": pl.LazyFrame({"c": values}, {"c": pl.Enum(levels)}),
        "arrow": pa.table(frame),
    }
    assert dp.Pipeline(*before, dp.Ordinal()).fit_transform(sources[form], con=con).fetchall() == [
        (2,),
        (0,),
        (1,),
    ]


def test_bin_labels_are_in_the_order_of_their_bins():
    pipeline = dp.Pipeline(dp.Discretize(cuts=[2, 5, 10, 100], output="label"), dp.Ordinal())
    assert apply(pipeline.fit(pa.table({"x": [1, 3, 6, 11, 120]})), x=[1, 3, 6, 11, 120])["x"] == [
        0,
        1,
        2,
        3,
        4,
    ]


def test_zero_has_one_spelling_and_types_do_not_depend_on_the_values():
    assert fit_apply(dp.Cross("x"), x=[0.0, -0.0, -0.5])["x"] == ["0", "0", "-0.5"]
    assert dp.Pipeline(dp.CountEncode()).fit_transform(pa.table({"c": list("abb")})).types == ["BIGINT"]


def test_codes_with_leading_zeros_in_a_recipe_stay_text():
    pipeline = dp.Pipeline.from_yaml("steps:\n- recode: {mapping: {01234: A, 10001: B}}")
    assert pipeline.fit_transform(pa.table({"zip": ["01234", "10001"]})).fetchall() == [("A",), ("B",)]


def test_unknown_values():
    assert apply(fit(dp.Ordinal(unknown=9), c=["a"]), c=["b", None])["c"] == [9, None]
    strict = fit(dp.Ordinal(unknown="error"), c=["a"])
    assert apply(strict, c=["a", None])["c"] == [0, None]
    with pytest.raises(dp.DataError, match="step 'ordinal', column 'c': fit never saw the value 'b'"):
        apply(strict, c=["b"])


@pytest.mark.parametrize(
    ("order", "values", "message"),
    [
        (["S", "M"], SIZES, r"does not list its values \['L'\]"),
        ([1, 1.0], [1], "each once"),
        (["S"], [1], "cannot hold 'S'"),
    ],
)
def test_a_wrong_order_is_an_error(order, values, message):
    with pytest.raises(dp.DbprepError, match=message):
        fit(dp.Ordinal("c", order), c=values)


def test_the_target_is_encoded_when_named_and_later_steps_follow():
    table = pa.table({"c": list("aabb"), "y": ["yes", "yes", "no", "yes"]})
    steps = dp.Ordinal("y", ["yes", "no"]), dp.TargetEncode(smoothing=0)
    fitted = dp.Pipeline(*steps, target="y").fit(table)
    assert fitted.columns == ["c"]
    result = fitted.transform(table, training=False, include_target=True)
    assert result.fetchall() == [(0, 0), (0, 0), (0.5, 1), (0.5, 0)]
    assert apply(dp.Pipeline(*steps, target="y", positive="yes").fit(table), c=["a"]) == {"c": [1]}
    for step in (dp.Ordinal("y", keep=True), dp.Ordinal("y", "target")):
        with pytest.raises(dp.ColumnError, match="the target cannot be encoded"):
            dp.Pipeline(step, target="y").fit(table)


def test_thermometer():
    result = fit_apply(dp.Thermometer("c", ["S", "M", "L"]), c=["S", "M", "L", None])
    assert result == {"c_ge_M": [0, 1, 1, None], "c_ge_L": [0, 0, 1, None]}
    fitted = fit_y(dp.Thermometer(order="target"), c=list("abc"), y=[3.5, 1.5, 2.5])
    assert apply(fitted, c=list("abc")) == {"c_ge_c": [1, 0, 1], "c_ge_a": [1, 0, 0]}
    with pytest.raises(dp.LimitError, match="more than 1,000 categories"):
        fit(dp.Thermometer("c"), c=range(1001))


def test_indicator():
    x = np.random.default_rng(0).normal(size=50).round(1)
    assert fit_apply(dp.Indicator(above=0.3), x=x)["x"] == Binarizer(threshold=0.3).transform([x])[0].tolist()
    assert fit_apply(dp.Indicator(), x=[-2, 0, -0.0, NAN, None])["x"] == [1, 0, 0, None, None]
    assert fit_apply(dp.Indicator("b"), b=[True, False, None])["b"] == [1, 0, None]
    assert fit_apply(dp.Indicator("c", {"S", "L"}), c=SIZES)["c"] == [0, 1, 1, 1, 0, 1, None]
    assert fit_apply(dp.Indicator("d", date(2020, 1, 2)), d=[date(2020, 1, 1), date(2020, 1, 2)])["d"] == [
        0,
        1,
    ]
    assert fit_apply(dp.Indicator("f", [0.1]), f=np.float32([0.1, 0.2]))["f"] == [1, 0]
    assert fit_apply(dp.Indicator("c", HOSTILE), c=[*HOSTILE, "x"])["c"] == [1] * len(HOSTILE) + [0]
    for step, message in [(dp.Indicator("c"), "Pass values="), (dp.Indicator("x", ["a"]), "cannot hold 'a'")]:
        with pytest.raises(dp.ColumnError, match=message):
            fit(step, c=["a"], x=[1])


@pytest.mark.parametrize("count", [5, 500])
def test_count_encode_equals_pandas(count):
    values = pd.Series(np.random.default_rng(0).integers(0, count, 900)).astype(str).where(lambda s: s != "3")
    expected = values.map(values.value_counts(dropna=False))
    assert apply(fit(dp.CountEncode(), c=values), c=pd.Series([*values, "new"]))["c"] == [
        *expected,
        0,
    ]
    assert fit_apply(dp.CountEncode(share=True), c=values)["c"] == (expected / 900).tolist()


def test_too_many_values_are_refused():
    with pytest.raises(dp.LimitError, match=r"'c': it has more than 10 different values.*key or carry"):
        fit(dp.CountEncode("c"), {"max_values": 10}, c=range(11))
    assert fit(dp.CountEncode("c"), {"max_values": 10}, c=[*range(10), None]).columns == ["c"]


def test_hash_encode_equals_md5():
    def bucket(text):
        return (int.from_bytes(hashlib.md5(f"1:7,6:bucket,{text}".encode()).digest(), "little") >> 75) % 5

    values = [*HOSTILE, "", "-", None]
    expected = [bucket("-" if value is None else f":{value}") for value in values]
    assert apply(fit(dp.HashEncode("c", 5, "index", seed=7), c=["x"]), c=values)["c"] == expected
    flags = fit_apply(dp.HashEncode("c", 5, seed=7), c=values)
    assert (list(flags), list(flags.values())) == (
        [f"c_hash{i}" for i in range(5)],
        np.eye(5)[expected].T.tolist(),
    )
    assert fit_apply(dp.HashEncode(["i", "f"], 5, "index", 7), i=[7], f=[7.0]) == {
        c: [bucket(":7")] for c in "if"
    }
    with pytest.raises(dp.LimitError):
        fit(dp.HashEncode(buckets=10**9), c=["a"])


@pytest.mark.parametrize(
    ("mapping", "others", "values", "expected"),
    [
        ({"a": "b", "b": "a"}, "keep", ["a", "b", "c", None], ["b", "a", "c", None]),
        ({("a", "b"): "ab", None: "?"}, "keep", ["a", "b", "c", None], ["ab", "ab", "c", "?"]),
        ({"a": "x"}, "missing", ["a", "b"], ["x", None]),
        ({"yes": 1, "no": 0}, "keep", ["yes", "no", None], [1, 0, None]),
        ({"yes": True, "?": None}, "error", ["yes", "?"], [True, None]),
        ({-999: None}, "keep", [-999, 2**60 + 1], [None, 2**60 + 1]),
        ({1: 0.5, None: 0}, "keep", [1.0, 2.0, NAN], [0.5, 2, 0]),
        ({1: 0.5}, "keep", [1, 2], [0.5, 2]),
        ({1: NAN}, "keep", [1, 2], [None, 2]),
        ({0.1: 0.2}, "keep", np.float32([0.1, 0.2]), np.float32([0.2, 0.2]).tolist()),
        ({1: "one"}, "keep", [1.0, 2.0], ["one", "2"]),
        ({True: "on"}, "keep", [True, False], ["on", "false"]),
        ({date(1900, 1, 1): None}, "keep", [date(1900, 1, 1), date(2000, 1, 1)], [None, date(2000, 1, 1)]),
        (dict(zip(HOSTILE, HOSTILE[::-1], strict=True)), "error", HOSTILE, HOSTILE[::-1]),
        ({i: i * i if i else None for i in range(500)}, "keep", [0, 499, 500], [None, 499**2, 500]),
    ],
)
def test_recode(mapping, others, values, expected, tmp_path):
    fitted = fit(dp.Recode("c", mapping, others), c=values)
    fitted.save(tmp_path / "f.json")
    assert apply(dp.load(tmp_path / "f.json"), c=values)["c"] == expected
    assert dp.Pipeline.from_yaml(fitted.pipeline.to_yaml()) == fitted.pipeline


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (dp.Recode("c", {"a": 1}), "does not list the value 'b'"),
        (dp.Recode("c", {"a": "x"}, "error"), "does not list the value 'b'"),
        (dp.Recode("c", {"a": "x", ("a", "b"): "y"}), "lists 'a' twice"),
        (dp.Recode("n", {"a": "x"}), "cannot hold 'a'"),
    ],
)
def test_a_mapping_that_does_not_suit_is_an_error(step, message):
    with pytest.raises(dp.DbprepError, match=message):
        fit(step, c=["a", "b"], n=[1, 2])


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"min_count": 2}, "SM"),
        ({"min_share": 0.3}, "S"),
        ({"max_categories": 3}, "SM"),
        ({"max_categories": 1}, ""),
        ({}, "SML"),
    ],
)
def test_rare_values_merge(options, kept):
    result = apply(fit(dp.GroupValues(**options), c=SIZES), c=[*"SML", "XL", None])["c"]
    assert result == [*(each if each in kept else "other" for each in "SML"), "other", None]


def test_the_merged_category_is_not_mistaken_for_a_real_one():
    values = ["other", "other", "x"]
    assert fit_apply(dp.GroupValues(min_count=2), c=values)["c"] == ["other", "other", "other_2"]
    assert fit_apply(dp.GroupValues(min_count=2, other="other"), c=values)["c"] == ["other"] * 3
    assert fit_apply(dp.GroupValues("n", min_count=2), n=[7.0, 7.0, 8.0, NAN])["n"] == [
        "7",
        "7",
        "other",
        None,
    ]


def test_clusters_of_two_classes_equal_brute_force():
    rng = np.random.default_rng(0)
    c = rng.choice(7, 300, p=rng.dirichlet([2] * 7))
    y = (rng.random(300) < rng.random(7)[c]).astype(int)

    def impurity(groups):
        return sum(y[groups[c] == g].var() * (groups[c] == g).sum() for g in set(groups[c]))

    found = np.array(apply(fit_y(dp.GroupValues("c", groups=3), c=c, y=y), c=range(7))["c"])
    assert impurity(found) == pytest.approx(min(map(impurity, np.indices([3] * 7).reshape(7, -1).T)))
    assert np.all(np.diff([y[found[c] == group].mean() for group in range(3)]) > 0)


def test_clusters_find_planted_class_distributions_in_every_fold():
    rng = np.random.default_rng(0)
    c = rng.integers(0, 40, 20_000)
    y = np.array(list("abcd"))[np.where(rng.random(20_000) < 0.6, c % 4, rng.integers(0, 4, 20_000))]
    fitted = fit_y(dp.GroupValues("c", groups=4), c=c, y=y)
    scored = apply(fitted, c=c)["c"]
    assert len(set(zip(scored, c % 4, strict=True))) == len(set(scored)) == 4
    assert train(fitted, c=c, y=y)["c"] == scored


def test_cross():
    result = fit_apply(dp.Cross(["a", "n"]), a=["x", "y", None], k=[0, 0, 0], n=[1.0, 2.5, 3.0])
    assert result == {"a_x_n": ["x|1", "y|2.5", None], "k": [0, 0, 0]}
    joined = fit_apply(
        dp.Cross(into="ab", separator="-"), a=["p-", "p", "p\\", "p"], b=["q", "-q", "-q", "\\-q"]
    )
    assert len(set(joined["ab"])) == 4
    with pytest.raises(dp.ColumnError, match="'k': another column has this name"):
        fit(dp.Cross(into="k"), a=["x"], k=[0])


@pytest.mark.parametrize(
    "step",
    [
        dp.Ordinal(),
        dp.CountEncode(),
        dp.TargetEncode(),
        dp.GroupValues(min_count=2),
        dp.GroupValues(groups=5),
    ],
    ids=repr,
)
def test_a_hundred_thousand_categories_are_joined_not_searched(step, con):
    con.sql(
        "CREATE TABLE t AS SELECT i AS id, 'c' || i % 100000 AS c, i % 3 = 0 AS y FROM range(300000) r(i)"
    )
    fitted = dp.Pipeline(step, key="id", target="y").fit("t", con=con)
    result = fitted.transform("t", con=con, training=True).fetchnumpy()
    assert np.array_equal(result["id"], np.arange(300_000)) and not np.ma.is_masked(result["c"])
    sql = fitted.sql("t", training=False)
    assert "LEFT JOIN" in sql and math.isclose(sql.count("|"), 100_000, rel_tol=0.01)
