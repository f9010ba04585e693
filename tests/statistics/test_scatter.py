import numpy as np
import pyarrow as pa
import pytest
from helpers import INF, statistics_of


def assert_scatter(found, rows):
    assert found.size == len(rows)
    shifted = rows - rows[0]
    np.testing.assert_allclose(found.mean, rows[0] + shifted.mean(axis=0), rtol=1e-12, atol=1e-12)
    np.testing.assert_allclose(found.matrix / len(rows), np.cov(shifted.T, ddof=0), rtol=1e-7, atol=1e-8)
    assert not found.matrix[2].any()


@pytest.mark.parametrize("group_count", [3, 400])
def test_equals_numpy_overall_and_per_group(group_count, con):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(150_000, 3)) * [1, 5, 0] + [1e9, 0, 0.1]
    rows[77, 1], group = INF, rng.integers(0, group_count, len(rows))
    con.from_arrow(pa.table({"a": rows[:, 0], "b": rows[:, 1], "k": rows[:, 2], "g": group})).create("t")
    data, columns = statistics_of("t", con)
    numbers, finite = [columns[name] for name in "abk"], np.isfinite(rows).all(axis=1)
    assert_scatter(data.scatter(numbers), rows[finite])
    per_group = data.scatter_by(numbers, data.groups([columns["g"]]))
    for at, found in zip(range(group_count), per_group, strict=True):
        assert_scatter(found, rows[finite & (group == at)])
