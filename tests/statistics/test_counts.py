import pandas as pd
import pyarrow as pa
import pytest
from contract_cases import sample
from helpers import statistics_of

import dbprep as dp


@pytest.mark.parametrize("unranked", [50_000, 5], ids=["whole", "ranked in SQL"])
def test_counts_equal_pandas(unranked, monkeypatch):
    monkeypatch.setattr("dbprep.statistics.counts._UNRANKED_ROWS", unranked)
    table, names = sample(2000), ["ties", "many", "flag"]
    frame = table.to_pandas(types_mapper=pd.ArrowDtype)

    def check(found, series):
        expected = sorted(series.value_counts().items(), key=lambda item: (-item[1], item[0]))
        assert list(found.values.items())[:3] == expected[:3]
        assert found.missing == series.isna().sum()
        assert not found.is_complete or len(found.values) == len(expected)

    data, columns = statistics_of(table)
    groups, chosen = data.groups([columns["few"]]), [columns[name] for name in names]
    for name, overall, grouped in zip(
        names, data.counts(chosen, 3), data.counts_by(chosen, 3, groups), strict=True
    ):
        check(overall, frame[name])
        for found, (_, part) in zip(grouped, frame.groupby("few", dropna=False), strict=True):
            check(found, part[name])


def test_more_columns_than_one_query_takes():
    data, columns = statistics_of(pa.table({f"c{i}": [i, i, None] for i in range(70)}))
    assert [counts.values for counts in data.counts(list(columns.values()), 1)] == [{i: 2} for i in range(70)]


def test_class_counts_equal_a_crosstab():
    table = sample(1000)
    frame = table.to_pandas().dropna(subset="few")
    data, columns = statistics_of(table, target="few")
    ((overall,),) = data.class_counts([columns["ties"]])
    expected = pd.crosstab(frame.ties.fillna(99), frame.few)
    assert (overall.values, overall.classes) == ([*expected.index[:-1], None], list(expected.columns))
    assert overall.table.tolist() == expected.to_numpy().tolist()
    (per_group,) = data.class_counts([columns["ties"]], data.groups([columns["y"]]))
    for found, (_, part) in zip(per_group, frame.groupby("y"), strict=True):
        expected = pd.crosstab(part.ties.fillna(99), part.few).reindex(columns=overall.classes, fill_value=0)
        assert found.table.tolist() == expected.to_numpy().tolist()


@pytest.mark.parametrize(
    ("values", "settings", "kind"),
    [
        (["a", "b", "c"], {}, "class"),
        ([True, False], {}, "class"),
        ([0.5, 2.5, 0.5], {}, "class"),
        ([3, 7, None], {}, "class"),
        ([0.5, 1.0, 2.0], {}, "number"),
        ([1, 2, 3], {"target_kind": "class"}, "class"),
        ([1, 2, 3], {"target_kind": "number"}, "number"),
    ],
)
def test_target_kind(values, settings, kind):
    assert statistics_of(pa.table({"y": values}), target="y", **settings)[0].target_kind() == kind


def test_positive_class():
    table = pa.table({"y": ["no", "yes", None]})
    assert statistics_of(table, target="y")[0].classes() == (["no", "yes"], "yes")
    assert statistics_of(table, target="y", positive="no")[0].classes().positive == "no"


@pytest.mark.parametrize(
    ("values", "settings", "message"),
    [
        ([1, 2, 3], {"target": "y"}, "target_kind="),
        ([0.5, 1.0, 2.0], {"target": "y"}, "needs classes"),
        (["no", "yes"], {"target": "y", "positive": "yess"}, "mean 'yes'"),
        ([None], {"target": "y"}, "missing in every row"),
        ([1], {}, "needs a target"),
    ],
)
def test_unclear_classes_are_an_error(values, settings, message):
    with pytest.raises(dp.DbprepError, match=message):
        statistics_of(pa.table({"y": values}), **settings)[0].classes()
