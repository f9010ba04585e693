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


@pytest.mark.parametrize("classes", [3, 400])
def test_equals_numpy_overall_and_per_class(classes, con):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(150_000, 3)) * [1, 5, 0] + [1e9, 0, 0.1]
    rows[77, 1], y = INF, np.sort(rng.integers(0, classes, len(rows)))
    rows[:, 1] += y
    known = rng.random(len(rows)) < 0.9
    table = pa.table({"a": rows[:, 0], "b": rows[:, 1], "k": rows[:, 2], "y": pa.array(y, mask=~known)})
    con.from_arrow(table).create("t")
    data, columns = statistics_of("t", con, target="y", target_kind="class")
    numbers, finite = [columns[name] for name in "abk"], np.isfinite(rows).all(axis=1)
    assert_scatter(data.scatter(numbers), rows[finite])
    found, rows, y = data.scatter(numbers, data.target.classes()), rows[finite & known], y[finite & known]
    assert_scatter(found, rows)
    assert found.class_sizes.tolist() == np.bincount(y).tolist()
    centred = rows - rows[0] - (rows - rows[0]).mean(axis=0)
    sums = np.column_stack([np.bincount(y, column) for column in centred.T])
    np.testing.assert_allclose(found.class_sums, sums, rtol=1e-9, atol=1e-7)
