"""What every step must keep to for refits, validation, macros, the warehouse and dbt."""

import pyarrow as pa
import pytest
from contract_cases import ROLES, STEPS
from helpers import assert_same
from jinja2 import Template
from test_contract import scoring, training

import dbprep as dp
from dbprep.dbt.export import Model, model_files


@pytest.mark.parametrize("step", STEPS, ids=repr)
def test_in_production(step, con):
    pipeline, table = dp.Pipeline(step, **ROLES), training(step)
    fitted = pipeline.fit(table, baseline=True)

    again = pipeline.fit(table.take(pa.array(range(len(table) - 1, -1, -1))), like=fitted)
    assert again.to_json() == fitted.to_json()
    if isinstance(step, dp.Thermometer) and step.order == "target":  # its columns are the order, which moves
        with pytest.raises(dp.ColumnError, match="refit would lose"):
            pipeline.fit(table.slice(100), like=fitted)
    else:
        assert pipeline.fit(table.slice(100), like=fitted).columns == fitted.columns

    features = [name for name in fitted.columns if name not in fitted.plan.last.roles]
    dp.Pipeline(step, dp.Keep(features, name="last"), **ROLES).validate(table.slice(0, 0))

    con.from_arrow(scoring(step)).create("t")
    expected = con.sql(fitted.sql("t")).order("id").to_arrow_table()
    fitted.create_macro("m", con=con)
    assert_same(con.sql("FROM m('t') ORDER BY id").to_arrow_table(), expected, 1e-12)
    model = Template(model_files(fitted, Model("f", ["t"])).models["f.sql"]).render(
        ref=str, config=lambda **_: ""
    )
    assert_same(con.sql(model).order("id").to_arrow_table(), expected, 1e-12)

    for name, column in fitted.plan.last.columns.items():
        if name in expected.column_names and (column.is_complete or column.codes):
            values = expected[name].to_pylist()
            assert not column.is_complete or all(value is not None and value == value for value in values)
            assert not column.codes or set(values) <= {None, *column.codes}

    fitted.save("p", con=con)
    rows = len(fitted.learned(next(iter(pipeline.steps))))
    assert con.sql("SELECT count(value) FROM dbprep_learned").fetchall() == [(rows,)]
