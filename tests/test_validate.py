"""Recipes checked without a fit, the lines of their mistakes, and their JSON Schema."""

import json

import jsonschema
import pytest
from contract_cases import ROLES, STEPS
from helpers import ROOT, Recording

import dbprep as dp
from dbprep import catalogue, recipe

EMPTY = "SELECT 1 AS id, 1.5 AS income, 'a' AS city, 1 AS y WHERE false"
SCHEMA = json.loads((ROOT / "dbprep" / "recipe.schema.json").read_text())
VALIDATOR = jsonschema.Draft7Validator(SCHEMA)


def validate(text, con):
    return dp.Pipeline.from_yaml(text).validate(EMPTY, con=con)


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("steps:\n- impute\n- standardise", 3, "Did you mean 'standardize'"),
        ("steps:\n- impute:\n    columns: [income]\n    stratgy: mean", 4, "Did you mean 'strategy'"),
        ("steps:\n- impute:\n    by: city\n    strategy: medain", 4, "Did you mean 'median'"),
        ("steps:\n- impute:\n    by: city\n    columns: {kind: numerc}", 4, "Did you mean 'numeric'"),
        ("steps:\n- predict:\n    learner:\n      knn:\n        kk: 1", 5, "Did you mean 'k'"),
        ("steps: []\ntraget: y", 2, "Did you mean 'target'"),
        ("steps: []\nmax_columns: many", 2, "whole number"),
        ("steps: []\nkey: idd", 2, "Did you mean 'id'"),
        ("steps:\n- one_hot\n- min_max:\n    columns:\n    - id\n    - incom", 6, "Did you mean 'income'"),
        ("steps:\n- impute\n- standardize: {columns: [city]}", 3, "categorical"),
        ("steps:\n- one_hot\n- impute: {columns: [city]}", 3, "no such column"),
        ("steps:\n- one_hot: {keep: true}\n- target_encode: {columns: [city]}", 3, "needs a target"),
        ("steps:\n- rename: {names: {income: pay}}\n- min_max: {columns: [income]}", 3, "no such column"),
        ("key: id\nsteps:\n- impute\n- min_max: {columns: [id]}", 4, "role key"),
    ],
)
def test_a_mistake_has_its_line(text, line, message, con):
    with pytest.raises(dp.DbprepError, match=f"line {line}: .*{message}") as caught:
        validate(text, con)
    assert caught.value.line == line


def test_a_fit_gives_the_line_too(con):
    with pytest.raises(dp.DataError, match="line 3: step 'min_max'"):
        dp.Pipeline.from_yaml("steps:\n- one_hot\n- min_max").fit("SELECT 'a' AS c, NULL::INT AS x", con=con)


def test_what_only_a_fit_can_tell_is_a_note(con):
    notes = validate(
        "steps:\n- tf_idf\n- one_hot\n- pca: {components: 5}\n- keep: {columns: [city_Oslo]}", con
    )
    assert [note.split()[1] for note in notes] == ["'tf_idf'", "'pca'", "'keep'"]


def test_no_row_is_read(con):
    pipeline = dp.Pipeline(dp.Impute(), dp.Derive({"z": "x * 2"}), dp.Standardize("z"), dp.OneHot())
    assert (
        pipeline.validate("SELECT error('read')::INT AS x, 'a' AS c FROM range(5)", con=Recording(con)) == []
    )


def test_the_shipped_schema_is_current():
    """After a change of a step, run `dbprep steps --schema > dbprep/recipe.schema.json`."""
    jsonschema.Draft7Validator.check_schema(SCHEMA)
    assert catalogue.recipe_schema() == SCHEMA


def test_the_schema_accepts_every_step_and_example():
    steps = [step for step in STEPS if all(part.has_recipe for part in step.nested())]
    forms = [
        dp.Pipeline(step, **ROLES).to_plain(defaults=defaults) for step in steps for defaults in (False, True)
    ]
    paths = [
        *ROOT.glob("examples/*.yml"),
        *ROOT.glob("examples/nightly/*.yml"),
        *ROOT.glob("examples/dbt/recipes/*"),
    ]
    for form in [*forms, *(recipe.read(path)[0] for path in paths)]:
        VALIDATOR.validate(json.loads(json.dumps(form)))


@pytest.mark.parametrize(
    "text",
    [
        "steps: [standardise]",
        "steps: [impute: {stratgy: mean}]",
        "steps: [impute: {strategy: medain}]",
        "steps: [pca: {components: 0}]",
        "steps: [impute: {columns: {kind: numerc}}]",
        "steps: [predict]",
        "steps: [predict: {learner: {knn: {kk: 1}}}]",
        "{steps: [], traget: y}",
    ],
)
def test_the_schema_refuses_mistakes(text):
    assert not VALIDATOR.is_valid(recipe.read(text)[0])


@pytest.mark.parametrize(
    "steps",
    [
        [dp.Ordinal(), dp.Keep(dp.numeric()), dp.Standardize("city")],
        [dp.Discretize("income"), dp.Keep(dp.categorical()), dp.OneHot("income")],
        [dp.Whiten(), dp.Derive({"income": "white1"})],
        [dp.Predict(dp.learners.NaiveBayes(), ["income"], keep=False), dp.Rename({"city": "income"})],
    ],
)
def test_what_fits_is_valid(steps, con):
    source = (
        "SELECT range AS id, range * 1.5 AS income, 'c' || range % 3 AS city, range % 2 AS y FROM range(30)"
    )
    pipeline = dp.Pipeline(*steps, key="id", target="y")
    assert pipeline.fit(source, con=con).columns and isinstance(pipeline.validate(source, con=con), list)


@pytest.mark.parametrize(
    "text", ["carry: &s [*s]\nsteps: []", "key: !!bool x\nsteps: []", "%YAML 1.3\n---\nsteps: []"]
)
def test_odd_yaml_is_a_plain_error(text):
    with pytest.raises(dp.ParameterError):
        dp.Pipeline.from_yaml(text)
