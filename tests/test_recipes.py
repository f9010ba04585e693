from datetime import date

import numpy as np
import pytest
from helpers import HOSTILE

import dbprep as dp


def test_a_recipe_is_the_python_pipeline(tmp_path):
    text = """
    target: churned
    key: [shop, customer]
    kinds: {zip: categorical}
    steps:
      - impute: {columns: {kind: numeric, except: [no, on]}, strategy: median}
      - impute: {columns: born, strategy: constant, value: 1970-01-01}
      - discretize: {columns: [age], cuts: [1e1, 20]}
      - standardize
      - one_hot: {min_count: 20, name: dummies}
    """
    expected = dp.Pipeline(
        dp.Impute(dp.numeric() - ["no", "on"], strategy="median"),
        dp.Impute("born", "constant", date(1970, 1, 1)),
        dp.Discretize("age", cuts=np.array([10, 20])),
        dp.Standardize(),
        dp.OneHot(min_count=np.int64(20), name="dummies"),
        target="churned",
        key=("shop", "customer"),
        kinds={"zip": "categorical"},
    )
    assert dp.Pipeline.from_yaml(text) == expected != dp.Pipeline()
    assert list(expected.steps) == ["impute", "impute_2", "discretize", "standardize", "dummies"]
    expected.to_yaml(tmp_path / "recipe.yml")
    assert (
        dp.Pipeline.from_yaml(tmp_path / "recipe.yml")
        == dp.Pipeline.from_yaml(str(tmp_path / "recipe.yml"))
        == expected
    )


@pytest.mark.parametrize(
    "text", [*HOSTILE, "1e3", "null", "true", "no", "007", "2020-01-01", "a: b", "!!x", "*a", "\x85"]
)
def test_text_stays_text(text):
    pipeline = dp.Pipeline(dp.Impute(text, "constant", text, name=text), kinds={text: "categorical"})
    assert dp.Pipeline.from_yaml(pipeline.to_yaml()) == pipeline


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("steps: [standardise]", "mean 'standardize'"),
        ("steps: [{impute: {stratgy: mean}}]", "mean 'strategy'"),
        ("steps: [{impute: {strategy: meen}}]", "one of 'auto', .*got 'meen'.*mean 'mean'"),
        ("steps: [{impute: {columns: {kind: numerical}}}]", "mean 'numeric'"),
        ("steps: [{impute: {columns: {knd: numeric}}}]", "mean 'kind'"),
        ("steps: [{impute: {columns: {matches: '('}}}]", "regular expression"),
        ("steps: [{impute: {columns: [2020]}}]", "a name"),
        ("steps: [{impute: [age]}]", "must be a mapping"),
        ("steps:\n- impute:\n  columns: [age]", "indented"),
        ("taget: y\nsteps: []", "mean 'target'"),
        ("target: y\n", "steps"),
        ("step: []\n", "steps"),
        ("key: a\nkey: b\nsteps: []", "line 2.*duplicate"),
        ("steps: [\n", "not valid YAML"),
        ("steps: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("absent.yml", "absent.yml.*No such file"),
    ],
)
def test_mistakes_in_a_recipe(text, message):
    with pytest.raises(dp.ParameterError, match=message):
        dp.Pipeline.from_yaml(text)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: dp.Discretize(bins=1), "bins must be a whole number from 2 to 10,000, or 'auto'; got 1"),
        (lambda: dp.Discretize(bins=2.5), "got 2.5"),
        (lambda: dp.Discretize(cuts=[2, 1]), "rise"),
        (lambda: dp.Discretize(cuts=[float("nan")]), "cuts must be"),
        (lambda: dp.MinMax(range=(1, 1)), "rise"),
        (lambda: dp.MinMax(clip="yes"), "True or False"),
        (lambda: dp.PCA(components=0.9), "whole number"),
        (lambda: dp.PCA(variance=95), "share"),
        (lambda: dp.PCA(components=1, variance=0.5), "only one"),
        (lambda: dp.OneHot(min_count=True), "whole number"),
        (lambda: dp.Impute(strategy="constant"), "needs a value"),
        (lambda: dp.Impute(dp.numeric), r"dp\.numeric\(\)"),
        (lambda: dp.Impute(stratgy="mean"), "mean 'strategy'"),
        (lambda: dp.Pipeline([dp.Impute()]), "not a step"),
        (lambda: dp.Pipeline(dp.Impute), "not a step"),
        (lambda: dp.Pipeline(dp.Impute(name="a"), dp.PCA(name="a")), "two steps"),
        (lambda: dp.Pipeline(kinds={"zip": "category"}), "'categorical'"),
    ],
)
def test_mistakes_in_python(make, message):
    with pytest.raises(dp.ParameterError, match=message):
        make()


def test_a_step_does_not_change_with_the_list_it_was_given():
    cuts = [1, 2]
    step = dp.Discretize("x", cuts={"x": cuts})
    cuts.append(3)
    assert repr(step) == "Discretize('x', cuts={'x': [1.0, 2.0]})"
