import json

import numpy as np
import pyarrow as pa
import pytest
from helpers import HOSTILE, INF, NAN

import dbprep as dp


def fit(*steps, settings=None, **columns):
    return dp.Pipeline(*steps, **settings or {}).fit(pa.table(columns), baseline=True)


def check(fitted, limits=None, **columns):
    found = fitted.check(pa.table(columns), **limits or {}).to_arrow_table().to_pylist()
    return {(each["column"], each["check"]): each for each in found}


def failed(found):
    return [key for key, each in found.items() if not each["passed"]]


def index(old, new):
    p, q = np.divide(old, sum(old)), np.divide(new, sum(new))
    return float((q - p) @ np.log(q / p))


def test_numbers_against_numpy():
    rng = np.random.default_rng(0)
    old, new = rng.normal(size=5000), rng.normal(0.7, 1.2, 3000)
    cuts = np.quantile(old, np.arange(1, 10) / 10)
    found = check(fit(x=old), x=[*new, *[NAN] * 500, *[None] * 500])
    assert found["x", "psi"]["value"] == pytest.approx(
        index(*(np.bincount(np.searchsorted(cuts, v)) for v in (old, new)))
    )
    assert found["x", "out_of_range"]["value"] == pytest.approx(
        np.mean((new < old.min()) | (new > old.max()))
    )
    assert found["x", "missing"]["value"] == 0.25
    assert failed(found) == [("x", "missing"), ("x", "psi")]


def test_categories_by_arithmetic():
    fitted = fit(c=["a"] * 600 + ["b"] * 390 + ["rare"] * 10)
    found = check(fitted, c=["a"] * 30 + ["b"] * 50 + ["A"] * 15 + ["new"] * 5 + [None])
    assert (found["c", "unseen"]["value"], found["c", "unseen"]["detail"]) == (0.2, "'A', 'new'")
    assert found["c", "psi"]["value"] == pytest.approx(index([600, 390, 10], [30, 50, 20]))


def test_the_ends_are_in_range_and_infinity_is_not():
    assert check(fit(x=[1.0, 2, 3]), x=[1.0, 3, INF, 0.999])["x", "out_of_range"]["value"] == 0.5


@pytest.mark.parametrize("common", [0, 1])
def test_a_lopsided_flag(common):
    found = check(fit(x=[common] * 950 + [1 - common] * 50), x=[0, 1] * 500)
    assert found["x", "psi"]["value"] == pytest.approx(index([950, 50], [500, 500]))


def test_the_fitted_rows_pass_after_saving(tmp_path):
    n = len(HOSTILE)
    columns = {
        "c": HOSTILE,
        "x": [INF, NAN, *range(n - 2)],
        "k": [1.5] * n,
        "none": [None] * n,
        "b": [True] * n,
    }
    columns["list"] = [[1]] * n
    fit(**columns).save(tmp_path / "fit.json")
    found = check(dp.load(tmp_path / "fit.json"), **columns)
    assert not failed(found) and not any(each["value"] for key, each in found.items() if key[1] == "psi")


def test_small_batches_of_the_same_data_rarely_fail():
    rng = np.random.default_rng(1)

    def draw(n):
        return {
            "x": np.where(rng.random(n) < 0.2, NAN, rng.normal(size=n)),
            "c": rng.zipf(1.5, n).astype(str),
        }

    fitted = fit(**draw(5000))
    assert sum(bool(failed(check(fitted, **draw(30)))) for _ in range(40)) <= 2
    assert ("x", "psi") in failed(check(fitted, {"max_psi": 0.01}, **draw(30)))


def test_the_schema():
    fitted = fit(
        dp.Standardize(),
        settings={"key": "id", "target": "y"},
        id=[1, 2],
        a=[1, 2],
        b=[1, 2],
        c=[1, 2],
        y=[0, 1],
    )
    found = check(fitted, a=["1", "two"], b=[1.5, 2], extra=[0, 0], c=["1", "2"])
    assert failed(found) == [("id", "schema"), ("a", "schema")]
    assert (
        "'two'" in found["a", "schema"]["detail"] and found["b", "schema"]["detail"] == "DOUBLE, was BIGINT"
    )
    assert found["extra", "schema"]["passed"] and ("y", "schema") not in found


def test_an_empty_batch_fails():
    assert failed(check(fit(x=[1]), x=pa.array([], pa.int64()))) == [(None, "rows")]


def test_only_features_in_use_are_stored_and_time_may_go_on(con):
    query = """SELECT range + {0} AS t, DATE '2024-01-01' + range::INT + {0} AS day, range % 2 AS x,
        'secret' || range AS id, 'secret' AS name, 'secret' AS unused, 'secret' AS y FROM range(100)"""
    pipeline = dp.Pipeline(dp.Drop("unused"), dp.Lag("x", order_by="t"), key="id", carry="name", target="y")
    fitted = pipeline.fit(query.format(0), con=con, baseline=True)
    assert "secret" not in fitted.to_json()
    assert list(json.loads(fitted.to_json())["baseline"]["features"]) == ["t", "day", "x"]
    assert fitted.check(query.format(500), con=con).filter("NOT passed").fetchall() == []


def test_an_id_like_feature_is_not_stored_whole():
    fitted = fit(dp.HashEncode(), c=[f"secret{n}" for n in range(10_001)])
    assert "secret" not in fitted.to_json() and ("c", "unseen") not in check(fitted, c=["z"])


def test_a_csv_batch(tmp_path):
    (tmp_path / "b.csv").write_text("x,c\n1.5,a\nNA,z\n")
    found = (
        fit(dp.MinMax(), x=[1, 2], c=["a", "a"])
        .check(tmp_path / "b.csv")
        .filter("NOT passed AND \"check\" <> 'psi'")
    )
    assert found.select('"column", "check", value').fetchall() == [
        ("x", "missing", 0.5),
        ("c", "unseen", 0.5),
    ]


def test_strict_raises_and_limits_decide():
    fitted, batch = fit(c=["a"] * 100), pa.table({"c": ["a"] * 9 + ["z"]})
    with pytest.raises(dp.DriftError, match=r"column 'c'.*'unseen' is 0.1, above 0.05 \('z'\)"):
        fitted.check(batch, strict=True)
    fitted.check(batch, strict=True, max_unseen=0.1, max_psi=9)


def test_no_baseline_is_no_pass():
    with pytest.raises(dp.ParameterError, match="baseline=True"):
        dp.Pipeline().fit(table := pa.table({"x": [1]})).check(table)


def test_a_rare_category_that_takes_over():
    found = check(fit(c=[f"c{n % 100}" for n in range(5000)]), c=["c1"] * 500 + ["c2", "c3"])
    assert found["c", "psi"]["value"] == pytest.approx(index([50, 4950], [500, 2]))


def test_numbers_that_a_step_takes_for_categories():
    assert ("g", "unseen") in failed(
        check(fit(dp.Impute(), dp.OneHot("g"), g=[0, 10, 20] * 9), g=[1, 11] * 9)
    )


def test_what_scoring_would_refuse_fails():
    fitted = fit(dp.OneHot(unknown="error"), settings={"key": "id"}, id=range(100), c=["a"] * 100)
    assert failed(check(fitted, id=[0.5], c=["a"])) == [("id", "schema")]
    assert ("c", "schema") in failed(check(fitted, id=range(100), c=["a"] * 99 + ["z"]))
