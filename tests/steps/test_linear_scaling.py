import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from contract_cases import sample
from helpers import NAN, apply, fit, fit_apply, matrix
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import dbprep as dp

NUMBERS = ["normal", "ties", "skewed"]


@pytest.mark.parametrize(
    ("steps", "peer"),
    [
        ([dp.Standardize()], StandardScaler()),
        ([dp.Standardize(center=False)], StandardScaler(with_mean=False)),
        ([dp.Standardize(scale=False)], StandardScaler(with_std=False)),
        ([dp.Standardize(center=False, scale=False)], StandardScaler(with_mean=False, with_std=False)),
        ([dp.MinMax()], MinMaxScaler()),
        ([dp.MinMax(range=(-2, 3), clip=True)], MinMaxScaler((-2, 3), clip=True)),
        # These take their statistics from those before the filling.
        ([dp.Impute(), dp.Standardize()], make_pipeline(SimpleImputer(), StandardScaler())),
        *(
            (
                [dp.Impute(strategy="constant", value=-50), dp.Standardize(keep=keep), dp.MinMax(NUMBERS)],
                make_pipeline(SimpleImputer(strategy="constant", fill_value=-50), MinMaxScaler()),
            )
            for keep in (False, True)
        ),
        (
            [dp.Impute(strategy="constant", value=-50), dp.Standardize()],
            make_pipeline(SimpleImputer(strategy="constant", fill_value=-50), StandardScaler()),
        ),
    ],
    ids=repr,
)
def test_equals_scikit_learn(steps, peer):
    train, new = sample(200).select(NUMBERS), sample(1000, seed=1).select(NUMBERS)
    expected = peer.fit(train.to_pandas()).transform(new.to_pandas())
    result = dp.Pipeline(*steps).fit(train).transform(new).select(*NUMBERS)
    np.testing.assert_allclose(matrix(result), expected, rtol=1e-11, atol=1e-12)


@pytest.mark.parametrize("by", ["few", "many"])
@pytest.mark.parametrize("ddof", [0, 1])
def test_groups_equal_pandas(by, ddof):
    frame = sample(6000).select([*NUMBERS, by]).to_pandas()
    groups = frame.groupby(by, dropna=False)[NUMBERS]
    expected = (frame[NUMBERS] - groups.transform("mean")) / groups.transform("std", ddof=ddof)
    result = dp.Pipeline(dp.Standardize(by=by, ddof=ddof)).fit_transform(frame).df()
    pd.testing.assert_frame_equal(result[NUMBERS], expected, atol=1e-12)


def test_constant_unseen_and_empty_groups():
    fitted = fit(dp.Standardize("x", by="g"), g=["a", "b", "c"], x=[2, 6, None])
    assert apply(fitted, g=["a", "c", "new"], x=[5, 8, 8])["x"] == [3, 2, 2]


def test_nan_is_missing():
    fitted = fit(dp.Standardize("x"), x=[2, 6, NAN, None])
    assert fitted.learned("standardize").fetchall() == [("x", 4, 2)]
    assert apply(fitted, x=[2, NAN, None]) == {"x": [-1, None, None]}


@pytest.mark.parametrize("step", [dp.Standardize("x"), dp.Standardize("x", ddof=1), dp.MinMax("x")], ids=repr)
def test_a_constant_column_has_a_spread_of_one(step):
    assert apply(fit(step, x=[0.1] * 3), x=[0.1, 1.1]) == {"x": [0, 1]}


def test_a_nearly_constant_column_is_not_constant():
    assert fit_apply(dp.Standardize("x"), x=[1, 1 + 2**-51]) == {"x": [-1, 1]}


def test_integer_range_does_not_overflow():
    assert fit_apply(dp.MinMax("x"), x=pa.array([-2_000_000_000, 2_000_000_000], pa.int32())) == {"x": [0, 1]}


def test_clipping_keeps_null():
    fitted = fit(dp.MinMax("x", range=(0, 10), clip=True), x=[0, 1])
    assert apply(fitted, x=[-5, None, NAN, 5]) == {"x": [0, None, None, 10]}


def test_the_extremes_land_exactly_on_the_range():
    assert fit_apply(dp.MinMax("x", range=(-0.3, 0.1)), x=[3, 52]) == {"x": [-0.3, 0.1]}


@pytest.mark.parametrize("step", [dp.Standardize("x"), dp.MinMax("x")], ids=repr)
def test_errors_name_the_column(step):
    with pytest.raises(dp.DataError, match=r"column 'x'.*no values"):
        fit(step, x=[NAN, None])
    with pytest.raises(dp.ColumnError, match=r"column 'x'.*categorical \(VARCHAR\), not numeric"):
        fit(step, x=["a"])


@pytest.mark.parametrize("type", ["FLOAT", "DECIMAL(38, 18)"])
@pytest.mark.parametrize("scaler", [dp.Standardize(), dp.MinMax()], ids=repr)
def test_a_constant_column_filled_with_its_mode_stays_constant(type, scaler, con):
    source = f"SELECT unnest(['1234.5678', '1234.5678', NULL])::{type} AS x"
    assert (
        dp.Pipeline(dp.Impute(strategy="mode"), scaler).fit_transform(source, con=con).fetchall()
        == [(0,)] * 3
    )
