import statistics

import numpy as np
import pyarrow as pa
import pytest
from helpers import INF, NAN, statistics_of

SHAPES = {
    "normal": lambda z: z,
    "1e9 + noise": lambda z: 1e9 + z,
    "tiny noise": lambda z: 1e9 + z * 1e-5,
    "outlier first": lambda z: np.r_[1e15, z[1:]],
    "level changes after the start": lambda z: z + 1e9 * (np.arange(len(z)) < 2500),
    "constant at the start": lambda z: np.where(np.arange(len(z)) < 2500, 0.1, z),
    "constant": lambda z: np.full(len(z), 0.1),
    "zeros": lambda z: z * 0,
    "huge": lambda z: z * 1e200,
    "minute": lambda z: z * 1e-200,
    "late NaN and infinities": lambda z: np.r_[1e9 + z[3:], NAN, INF, -INF],
    "early NaN": lambda z: np.r_[NAN, 1e9 + z[1:]],
}


@pytest.mark.parametrize("rows", [3000, 130_000])
@pytest.mark.parametrize("shape", SHAPES)
def test_equals_exact_arithmetic(shape, rows):
    values = SHAPES[shape](np.random.default_rng(0).normal(size=rows))
    data, columns = statistics_of(pa.table({"x": [*values, None]}))
    finite = values[np.isfinite(values)].tolist()
    (found,) = data.moments([columns["x"]])
    mean, deviation = statistics.mean(finite), statistics.pstdev(finite)
    assert (found.size, found.missing) == (len(finite), 1 + np.isnan(values).sum())
    assert found.mean == pytest.approx(mean, rel=1e-15, abs=1e-11 * deviation)
    assert found.deviation == pytest.approx(deviation, rel=1e-10, abs=0)
    assert data.bounds([columns["x"]]) == [(min(finite), max(finite))]


def test_per_group():
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(2, 120_000))
    parts = {"a": 1e9 + noise[0], "b": np.full(1000, 0.1), None: noise[0, :10] * 1e-6}
    parts |= {"d": np.sort(1.7e12 + noise[1]), "e": noise[1, :9] * 1e200, "f": noise[1, :9] * 1e-200}
    keys = [key for key, part in parts.items() for _ in part]
    table = pa.table({"g": [*keys, "a", "c"], "x": [*np.concatenate(list(parts.values())), INF, NAN]})
    data, columns = statistics_of(table)
    groups = data.groups([columns["g"]])
    found = dict(zip(groups.keys, *data.moments_by([columns["x"]], groups), strict=True))
    assert list(found) == [(key,) for key in [*"abcdef", None]]
    assert found["c",][:2] == (0, 1)
    for key, part in parts.items():
        assert found[key,][:2] == (len(part), 0)
        assert found[key,].mean == pytest.approx(statistics.mean(part), rel=1e-14, abs=0)
        assert found[key,].deviation == pytest.approx(statistics.pstdev(part), rel=1e-10, abs=0)


def test_more_columns_than_one_query_takes():
    values = np.random.default_rng(0).normal(size=(450, 20))
    data, columns = statistics_of(pa.table({f"x{i}": row for i, row in enumerate(values)}))
    np.testing.assert_allclose([m.mean for m in data.moments(list(columns.values()))], values.mean(axis=1))
    assert [b.high for b in data.bounds(list(columns.values()))] == values.max(axis=1).tolist()
