import pandas as pd
import pyarrow as pa
import pytest
from contract_cases import sample
from helpers import statistics_of

import dbprep as dp
from dbprep.statistics import Folds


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


@pytest.mark.parametrize("name", ["ties", "many", "day"])
def test_tallies_equal_a_crosstab(name):
    table = sample(1000)
    frame = table.to_pandas().fillna({"few": "none"})
    data, columns = statistics_of(table, target="few")
    labels = data.target.classes()
    (tally,) = data.tallies([columns[name]], labels, Folds(columns["y"], 2))
    assert labels.classes == ["A", "a", "b", "c d"]
    for fold in (0, 1):
        expected = pd.crosstab(frame[name], frame.few, frame.y == fold, aggfunc="sum", dropna=False).fillna(0)
        assert tally.per_fold[fold].tolist() == expected.to_numpy().tolist()
    assert tally.values == [*(str(v) if name == "day" else v for v in expected.index[:-1]), None]


def test_tallies_of_a_numeric_target():
    table = pa.table({"c": list("aaabb"), "y": [1e9 + 1, 1e9 + 2, None, 1e9 + 6, float("inf")]})
    data, columns = statistics_of(table, target="y")
    labels = data.target.labels()
    totals, outcome = data.tallies([columns["c"]], labels)[0].totals, labels.outcome
    assert (outcome.sizes(totals).tolist(), outcome.rows(totals).tolist()) == ([2, 1], [3, 2])
    assert outcome.in_units(outcome.means(totals)).tolist() == [[1e9 + 1.5], [1e9 + 6]]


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
    assert statistics_of(pa.table({"y": values}), target="y", **settings)[0].target.kind == kind


def test_positive_class():
    table = pa.table({"y": ["no", "yes", None]})
    assert statistics_of(table, target="y")[0].target.classes().outcome.positive == 1
    assert statistics_of(table, target="y", positive="no")[0].target.classes().outcome.positive == 0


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
        statistics_of(pa.table({"y": values}), **settings)[0].target.classes()
