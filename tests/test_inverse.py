import numpy as np
import pyarrow as pa
import pytest
from contract_cases import ROLES, sample
from helpers import assert_same, fit, matrix
from sklearn.decomposition import PCA

import dbprep as dp


def round_trip(*steps, table=None, **options):
    table = sample(200, gaps=False) if table is None else table
    fitted = dp.Pipeline(*steps, **ROLES).fit(table)
    return fitted.inverse(
        fitted.transform(table, training=False, include_target=True), **options
    ).to_arrow_table()


def test_a_whole_pipeline_is_undone_in_reverse(tmp_path):
    table = sample(200)
    result = round_trip(
        dp.Impute(indicator=True),
        dp.Rename({"skewed": "wage"}),
        dp.Apply("wage", "log"),
        dp.Standardize(["wage", "normal"], by="few"),
        dp.PowerTransform("ties"),
        dp.PCA(["wage", "normal", "ties"], whiten=True, standardize=True),
        dp.Recode("few", {"a": "b", "b": "a"}),
        dp.OneHot(["few", "flag"], drop="first"),
        dp.Ordinal(["many", "y"]),
        dp.Derive({"extra": "pc1 * 2"}),
        dp.Discretize("extra"),
        table=table,
    )
    assert_same(result, table.cast(result.schema), 1e-9)


@pytest.mark.parametrize("whiten", [False, True])
def test_pca_reconstructs_like_scikit_learn(whiten):
    x = np.random.default_rng(0).normal(size=(100, 4)) * [1, 2, 3, 4] + 10
    table, peer = pa.table(list(x.T), list("abcd")), PCA(2, whiten=whiten).fit(x)
    fitted = dp.Pipeline(dp.PCA(components=2, whiten=whiten)).fit(table)
    np.testing.assert_allclose(
        matrix(fitted.inverse(fitted.transform(table))), peer.inverse_transform(peer.transform(x))
    )


@pytest.mark.parametrize(
    "step",
    [
        dp.Discretize("normal"),
        dp.Impute("normal"),
        dp.Clip("normal", 0),
        dp.Drop("normal"),
        dp.Apply("normal", "abs"),
        dp.OneHot("few", min_count=20),
        dp.Recode("few", {"a": "b"}),
        dp.TargetEncode("few"),
        dp.Ordinal("few", "target"),
        dp.Ordinal("few", unknown=0),
    ],
    ids=repr,
)
def test_a_step_that_loses_information_is_named(step):
    with pytest.raises(
        dp.ParameterError, match=rf"step '{step.type_name}', column.*skip=\['{step.type_name}'\]"
    ):
        round_trip(dp.MinMax("skewed"), step, dp.MaxAbs("ties"))


def test_a_skipped_step_stays_done():
    table = sample(200, gaps=False)
    steps = (
        dp.Standardize(),
        dp.Impute(),
        dp.Discretize("normal", cuts=[0]),
        dp.Drop("ties"),
        dp.OneHot("normal"),
    )
    result = round_trip(*steps, skip=["impute", "discretize", "drop"])
    assert result.column_names == [name for name in table.column_names if name != "ties"]
    np.testing.assert_allclose(result["skewed"], table["skewed"])
    assert (
        result["normal"].to_pylist()
        == (table["normal"].to_numpy() > table["normal"].to_numpy().mean()).tolist()
    )
    with pytest.raises(dp.ParameterError, match="Did you mean 'impute'"):
        round_trip(*steps, skip="imput")


def test_predictions_turn_back_into_labels_without_the_key():
    fitted = fit(
        dp.Ordinal(["c", "y"]), {"target": "y", "key": "id"}, id=[1, 2], c=["p", "q"], y=["no", "yes"]
    )
    assert fitted.inverse(pa.table({"y": [1.0, 7.0, -1.0], "c": [0, 1, 1]})).fetchall() == [
        ("p", "yes"),
        ("q", None),
        ("q", None),
    ]
    with pytest.raises(dp.ColumnError, match="'c': the pipeline needs it"):
        fitted.inverse(pa.table({"y": [1]}))


def test_a_total_recoding_is_undone():
    fitted = fit(dp.Recode("c", {"no": 0, "yes": 1}), c=["no"])
    assert fitted.inverse(pa.table({"c": [1, 0, None]})).fetchall() == [("yes",), ("no",), (None,)]


@pytest.mark.parametrize(
    "first",
    [
        dp.Impute("normal", indicator=True),
        dp.OneHot("few"),
        dp.OneHot("few", drop="first"),
        dp.Ordinal("many"),
        dp.Thermometer("few"),
        dp.Recode("ties", {1: 2, 2: 1}),
        dp.Recode("few", {"a": 0.1, "b": 0.2, "A": 0.3, "c d": 0.7}, "error"),
        dp.Recode("tenths", {0.1: 0.2, 0.2: 0.1}),
        dp.Standardize("normal", by="ties"),
        dp.Standardize("normal", by="tenths"),
    ],
    ids=repr,
)
@pytest.mark.parametrize("scaler", [dp.Standardize, dp.PowerTransform, dp.PCA])
def test_codes_survive_the_rounding_of_a_later_step(first, scaler):
    table = sample(300, gaps=False)
    table = table.append_column("tenths", pa.array(table["ties"].to_numpy() / 10))
    if isinstance(first, dp.Impute):
        table = table.set_column(1, "normal", sample(300)["normal"])
    result = round_trip(first, scaler(dp.numeric() | ["ties", "tenths"]), table=table)
    assert_same(result, table.cast(result.schema), 1e-9)


def test_a_loss_shows_through_a_new_name():
    with pytest.raises(dp.ParameterError, match="step 'discretize', column 'normal'"):
        round_trip(dp.Rename({"normal": "z"}), dp.Discretize("z"))


def test_groups_that_a_skipped_step_changed_cannot_be_used():
    with pytest.raises(dp.ParameterError, match="step 'standardize', column 'normal'"):
        round_trip(dp.Standardize("normal", by="few"), dp.Recode("few", {"a": "b"}), skip="recode")


def test_no_root_is_negative():
    assert fit(dp.Apply("x", "sqrt"), x=[4]).inverse(pa.table({"x": [-2, 2]})).fetchall() == [(None,), (4,)]
