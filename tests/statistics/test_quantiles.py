from fractions import Fraction

import numpy as np
import pyarrow as pa
import pytest
from helpers import INF, NAN, Recording, statistics_of

import dbprep as dp
from dbprep.methods.order_statistics import RankSearch, is_well_mixed

SHAPES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "skewed": lambda rng, n: rng.lognormal(0, 20, n) * rng.choice([-1, 1], n),
    "sorted": lambda rng, n: np.sort(rng.normal(size=n)),
    "few values": lambda rng, n: rng.integers(-2, 3, n) * 1.0,
    "mostly zero": lambda rng, n: rng.normal(size=n) * (rng.random(n) < 0.2),
    "alternating": lambda rng, n: np.arange(n) % 2 * 1e6 + rng.random(n),
    "constant": lambda rng, n: np.full(n, 0.1),
    "mostly missing": lambda rng, n: np.where(rng.random(n) < 0.001, rng.normal(size=n), NAN),
    "infinities": lambda rng, n: np.where(
        rng.random(n) < 0.3, rng.choice([INF, -INF], n), rng.normal(size=n)
    ),
}


def shares(count):
    return [Fraction(i, count) for i in range(count + 1)]


def assert_exact(found, values, count):
    finite = np.sort(values[np.isfinite(values)])
    assert [q.floor for q in found] == [finite[i * (len(finite) - 1) // count] for i in range(count + 1)]
    np.testing.assert_allclose(
        [q.value for q in found], np.quantile(finite, np.arange(count + 1) / count), rtol=1e-7
    )


@pytest.mark.parametrize("count", [2, 10, 200])
@pytest.mark.parametrize("rows", [5000, 300_000])
def test_equals_numpy(rows, count, con):
    values = {name: make(np.random.default_rng(0), rows) for name, make in SHAPES.items()}
    con.from_arrow(pa.table(values)).create("t")
    data, columns = statistics_of("t", con)
    for name, found in zip(values, data.quantiles(list(columns.values()), shares(count)), strict=True):
        assert_exact(found, values[name], count)


@pytest.mark.parametrize("sample", [[], [1e30, 2e30, 3e30], [0.0] * 100], ids=["none", "far off", "tied"])
@pytest.mark.parametrize("count", [2, 100])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_small_budget_or_a_bad_sample_costs_only_passes(shape, count, sample):
    values = SHAPES[shape](np.random.default_rng(1), 100_000)
    search = RankSearch(shares(count), budget=1)
    search.aim(np.array(sample))
    for _ in range(12):
        sieve = search.sieve
        tally = sieve.sift(values[:0])
        for batch in np.array_split(values, 37):
            tally = sieve.merge(tally, sieve.sift(batch))
            assert sum(map(len, tally.kept)) <= 256 * (count + 1)
        search.advance(tally)
        if search.is_done:
            break
    assert_exact(search.result(), values, count)


def test_ordered_samples_are_told_from_mixed_ones():
    values = np.random.default_rng(0).normal(size=80_000)
    assert is_well_mixed(values)
    assert not is_well_mixed(values + np.linspace(0, 1, 80_000))


@pytest.mark.parametrize(("limit", "method"), [("1GB", "quantile_cont"), ("40MB", "row_number")])
def test_per_group_equals_numpy(limit, method, con):
    rng = np.random.default_rng(0)
    group, values = rng.integers(0, 5, 700_000), SHAPES["infinities"](rng, 700_000)
    values[group == 4] = NAN
    con.from_arrow(pa.table({"g": group, "x": values})).create("t")
    con.sql(f"SET threads = 1; SET memory_limit = '{limit}'")
    data, columns = statistics_of("t", recording := Recording(con))
    (found,) = data.quantiles_by([columns["x"]], shares(3), data.groups([columns["g"]]))
    expected = [np.quantile(values[(group == g) & np.isfinite(values)], np.arange(4) / 3) for g in range(4)]
    np.testing.assert_allclose(found[:4], expected, rtol=1e-9)
    assert found[4] is None
    assert method in recording.queries[-1]


def test_a_source_that_changes_between_reads_is_an_error(con):
    with pytest.raises(dp.DataError, match="different rows on two reads"):
        dp.Pipeline(dp.Impute("x", by="g")).fit("SELECT range AS x, random() AS g FROM range(9)", con=con)
