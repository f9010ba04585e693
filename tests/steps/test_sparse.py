import pyarrow as pa
import pytest
from helpers import NAN, apply, fit, fit_apply

import dbprep as dp


def maps(*rows):
    return pa.array(rows, pa.map_(pa.string(), pa.float64()))


def test_zeros_go_and_missing_values_stay():
    numbers = {"a": [0, 2, None], "b": [1.5, -0.0, NAN]}
    assert fit_apply(dp.ToSparse(), **numbers) == {
        "features": [[("b", 1.5)], [("a", 2)], [("a", None), ("b", None)]]
    }
    there_and_back = dp.Pipeline(dp.ToSparse(into="m"), dp.ToDense()).fit(pa.table(numbers))
    assert apply(there_and_back, **numbers) == {"m_a": [0, 2, None], "m_b": [1.5, 0, None]}


@pytest.mark.parametrize("extra", [0, 100])
def test_the_keys_are_fixed_at_fit(extra):
    train = maps({"b": 1, "A": 2}, {"a": 3} | {f"z{i}": 1 for i in range(extra)})
    new = maps({"new": 9, "b": 4, "A": NAN}, None, {})
    found = apply(fit(dp.ToDense(), m=train), m=new)
    assert list(found.items())[:3] == [("m_A", [None, 0, 0]), ("m_a_2", [0, 0, 0]), ("m_b", [4, 0, 0])]
    assert apply(fit(dp.ToSparse(), m=train), m=new) == {"features": [[("A", None), ("b", 4)], [], []]}


def test_among_several_columns_a_key_has_its_columns_name():
    found = fit_apply(dp.ToSparse(dp.everything()), m=maps({"x": 1}), x=[2], n=maps({"x": 3}))
    assert found == {"features": [[("m:x", 1), ("x", 2), ("n:x", 3)]]}
    with pytest.raises(dp.ColumnError, match="two of the keys would be called 'm:x'"):
        fit(dp.ToSparse(), m=maps({"x": 1}), **{"m:x": [2]})


def test_a_histogram_is_sparse(con):
    con.sql("CREATE TABLE t AS SELECT histogram(i % 2) AS h FROM range(5) r(i)")
    fitted = dp.Pipeline(dp.ToDense()).fit("t", con=con)
    assert fitted.columns == ["h_0", "h_1"]
    assert fitted.transform("t", con=con).fetchall() == con.sql(fitted.sql("t")).fetchall() == [(3, 2)]
    assert fitted.transform("SELECT MAP {'1': 0.5::DOUBLE} AS h", con=con).fetchall() == [(0, 0.5)]


def test_limits():
    wide = maps({f"k{i}": 1 for i in range(20)})
    with pytest.raises(dp.LimitError, match="max_columns"):
        fit(dp.ToDense(), {"max_columns": 10}, m=wide)
    with pytest.raises(dp.LimitError, match="more than 10 keys"):
        fit(dp.ToDense(), {"max_values": 10}, m=wide)
    with pytest.raises(dp.ColumnError, match="another column has this name"):
        fit(dp.ToSparse("x"), x=[1], features=["a"])


@pytest.mark.parametrize("form", ["pandas", "json", "csv", "parquet"])
def test_a_sparse_output_reads_back(form, con, tmp_path):
    output = con.from_arrow(pa.table({"id": [1, 2], "m": maps({"a b": 0.1, "c,=": 2}, {"d": 1 / 3})}))
    source = output.df() if form == "pandas" else tmp_path / f"out.{form}"
    if form != "pandas":
        con.execute(f"COPY (FROM output) TO '{source}'")
    step = dp.Pipeline(dp.ToDense(), key="id", kinds={"m": "sparse"})
    for fitted in (step.fit(output), step.fit(source)):
        assert fitted.transform(source).fetchall() == [(1, 0.1, 2, 0), (2, 0, 0, 1 / 3)]
