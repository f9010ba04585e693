"""The steps and data of the contract suite. A new step is found, and varied, without any change here."""

from contextlib import suppress
from dataclasses import fields
from typing import Literal, get_args, get_origin

import numpy as np
import pyarrow as pa

import dbprep as dp
from dbprep.step import STEP_TYPES

# Options that cannot be guessed from a step's declaration.
EXTRA = [
    dp.Impute(dp.numeric(), strategy="median", by="few"),
    dp.Impute(dp.numeric(), strategy="mode", by="many"),
    dp.Impute(dp.numeric(), strategy="constant", value=0.5),
    dp.MinMax(range=(-0.3, 0.1), clip=True),
    dp.Discretize(cuts=[-1, 0.5, 40]),
    dp.Discretize(bins=100),
    dp.OneHot(min_count=12),
    dp.OneHot(max_categories=3),
    dp.OneHot("many", max_categories=3),
    dp.PCA(components=2),
    dp.PCA(variance=0.8, standardize=True),
]

# The steps that fill or encode missing values. All others must leave them NULL.
TAKE_CARE_OF_MISSING = (dp.Impute, dp.OneHot)


def _choices(annotation):
    if annotation is bool:
        return [False, True]
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [c for part in get_args(annotation) if get_origin(part) is Literal for c in get_args(part)]


def _variants(step_type):
    """The defaults, then each flag, choice and grouping in turn."""
    yield step_type()
    for field in fields(step_type):
        values = ["few", ["few", "flag"], "many"] if field.name == "by" else _choices(field.type)
        for value in values:
            if value != field.default:
                with suppress(dp.ParameterError):  # it needs a second option, as in EXTRA
                    yield step_type(**{field.name: value})


def _on_suitable_columns(step):
    """A choice may suit only some of the columns that the step takes by default, as a median does."""
    try:
        dp.Pipeline(step, **ROLES).fit(sample(50, gaps=False))
    except dp.ColumnError:
        return type(step)(**step.options() | {"columns": dp.numeric() | dp.temporal()})
    return step


ROLES = {"target": "y", "key": "id", "carry": "note"}


def sample(rows, seed=0, gaps=True):
    """A table with every kind of column. `many` has enough values that lookups by it become joins."""
    rng = np.random.default_rng(seed)

    def holed(values):
        return pa.array(values, mask=(rng.random(rows) < 0.1) & gaps)

    return pa.table(
        {
            "id": np.arange(rows) + 2**60,
            "normal": holed(rng.normal(size=rows)),
            "few": holed(rng.choice(["b", "a", "A", "c d"], rows, p=[0.5, 0.3, 0.19, 0.01])),
            "ties": holed(rng.poisson(2, rows).astype(np.int32)),
            "skewed": holed(rng.lognormal(3, 1, rows)),
            "flag": holed(rng.random(rows) < 0.3),
            "many": holed(np.char.add("g", (rng.permutation(rows) % 300).astype(str))),
            "day": holed(np.datetime64("2020-01-01") + rng.integers(0, 900, rows)),
            "note": holed(np.char.add("n", np.arange(rows).astype(str))),
            "y": rng.integers(0, 2, rows),
        }
    )


STEP_CLASSES = [cls for cls in STEP_TYPES.values() if cls.__module__.startswith("dbprep.")]
STEPS = [_on_suitable_columns(step) for cls in STEP_CLASSES for step in _variants(cls)] + EXTRA
