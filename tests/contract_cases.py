"""The steps and data of the contract suite. A new step is found, and varied, without any change here."""

from contextlib import suppress
from dataclasses import fields
from typing import Literal, get_args, get_origin

import numpy as np
import pyarrow as pa

import dbprep as dp
from dbprep import learners, selection
from dbprep.step import STEP_TYPES, RowStep
from dbprep.steps.series.periods import TimeUnit

# The options without which a step has nothing to do.
SMALL_TREE = learners.DecisionTree(max_depth=2)
DENSE = dp.everything() - dp.sparse() - dp.matches("^many")
NEEDED = {
    dp.Predict: {"learner": learners.NaiveBayes(), "columns": dp.everything() - dp.sparse(), "folds": 2},
    dp.ImputeModel: {
        "columns": ["normal", "few"],
        "learner": SMALL_TREE,
        "features": dp.numeric() | dp.temporal(),
    },
    dp.DropMisclassified: {"learner": SMALL_TREE, "columns": DENSE, "folds": 2},
    dp.Cluster: {"learner": learners.KMeans(3, restarts=2)},
    dp.SelectBest: {"columns": DENSE, "k": 2},
    dp.SelectMRMR: {"columns": DENSE, "k": 2},
    dp.SelectSubset: {"columns": DENSE},
    dp.Apply: {"function": "asinh"},
    dp.Cast: {"columns": dp.numeric(), "to": "DOUBLE"},
    dp.Clip: {"quantiles": (0.1, 0.9)},
    **dict.fromkeys([dp.Diff, dp.FillForward, dp.Lag], {"order_by": "id"}),  # noqa: RUF024
    dp.Rolling: {"order_by": "id", "window": 3},
    dp.Filter: {"where": "ties > 1 OR few = 'a'"},
    dp.Sample: {"share": 0.6},
    dp.Slice: {"order_by": "id", "shares": (0, 0.7)},
    dp.Deduplicate: {"columns": dp.matches("^(few|ties|flag)")},
    dp.Obfuscate: {"columns": dp.everything() - dp.sparse()},
    dp.Derive: {"expressions": {"ratio": "normal / (1 + ties)", "next": "day + 1", "shout": "upper(few)"}},
    dp.Drop: {"columns": dp.numeric()},
    dp.DropUseless: {"missing": 0.1},
    dp.Keep: {"columns": dp.temporal() | dp.numeric()},
    dp.RandomProjection: {"components": 2},
    dp.Recode: {"columns": dp.matches("^(few|many)"), "mapping": {"a": "b", "b": "a"}},
    dp.Rename: {"names": {"ties": "skewed", "skewed": "ties", "few": "some"}},
    dp.TfIdf: {"columns": dp.matches("^(few|many)"), "min_length": 1},
    dp.Thermometer: {"columns": dp.categorical() - dp.matches("^many")},
}

# Options that cannot be guessed from a step's declaration.
EXTRA = [
    dp.Impute(dp.numeric(), strategy="median", by="few"),
    dp.Impute(dp.numeric(), strategy="mode", by="many"),
    dp.Impute(dp.numeric(), strategy="constant", value=0.5),
    dp.Impute(strategy="draw", by="few", sample=50),
    dp.Impute(strategy="draw", use_target=True),
    dp.Impute(by="few", use_target=True),
    dp.MinMax(range=(-0.3, 0.1), clip=True),
    dp.Discretize(cuts=[-1, 0.5, 40]),
    dp.Discretize(bins=100),
    dp.Discretize(bins=300, output="label"),
    dp.Discretize(method="width", bins="auto"),
    dp.Discretize("ties", method="distinct"),
    dp.Discretize(method="mdl", candidates="distinct", max_bins=3, digits=2),
    dp.Discretize(method="optimal", bins=4, monotone="auto", min_share=0.05, prebins=100),
    dp.Discretize(method="optimal", criterion="mse", prebins=100),
    dp.Discretize(method="optimal", criterion="error", prebins=100, output="woe"),
    dp.OneHot(min_count=12),
    dp.OneHot(max_categories=3),
    dp.OneHot("many", max_categories=3),
    dp.Ordinal("flag", order=[True, False], unknown=-1),
    dp.TargetEncode(smoothing=0, folds=2),
    dp.Indicator(above=0.5),
    dp.Indicator(["few", "flag"], values=["a", True]),
    dp.GroupValues(groups=3),
    dp.GroupValues(max_categories=100),
    dp.Recode("ties", {0: 0.5, (1, 2): 3}),
    dp.PowerTransform("skewed", "box-cox"),
    dp.Clip(lower=0, upper=10),
    dp.Clip(iqr=1.5),
    dp.Clip(zscore=2),
    dp.Apply("skewed", "log"),
    dp.Apply(dp.numeric(), "x * x - 1"),
    dp.Cast(["ties", "flag", "day"], "categorical"),
    dp.Cast("ties", "VARCHAR"),
    dp.DateParts(since="2020-06-01", holidays=["2020-12-25"]),
    dp.Derive({"listed": "ties IN (1, 2, 3, 5, 8, 13)"}),
    dp.Lag(dp.everything(), [2, -1, "3 units"], order_by="id", by="flag"),
    dp.Lag("normal", order_by=["id", "note"], keep=False),
    dp.Diff(dp.numeric() | dp.temporal(), ["2 units", -1], order_by="id"),
    dp.Diff("skewed", relative=True, order_by="id"),
    dp.Diff("day", unit="week", order_by="id"),
    dp.Diff(order=2, per="unit", order_by="id", by="few"),
    dp.Rolling(window=["9 units", "expanding"], statistic=["max", "sum"], min_count=2, order_by="id"),
    dp.FillForward(limit=1, order_by="id"),
    dp.FillForward(limit="4 units", order_by="id", by="few"),
    dp.Sample(50, stratify="y"),
    dp.Sample(50, weights="skewed"),
    dp.Sample(700, replace=True, weights="ties", stratify=["flag", "y"]),
    dp.Balance("few", "over", max_ratio=2),
    dp.Balance(strength=0.5),
    dp.Filter(values={"flag": [True, None]}),
    dp.Filter("ties IN (0, 1, 2, 3, 5, 8)"),
    dp.DropMissing(max_missing=1),
    dp.Deduplicate(),
    dp.Deduplicate("many", order_by="day", take="last"),
    dp.Slice("ties", rows=(0, 20), by="flag"),
    dp.Slice("day", fold=0, folds=3),
    dp.Slice(fold=0, stratify="y"),
    dp.DropOutliers(share=0.1),
    dp.FlagOutliers(method="mad", by="few", threshold=2),
    dp.AddNoise("normal", deviation=2),
    dp.Predict(learners.DecisionTree(max_depth=3), DENSE, "probability", folds=2),
    dp.Predict(learners.DecisionTree(max_depth=3, window=100, prune=False), DENSE, use_target=True),
    dp.Predict(learners.OneR(), DENSE, folds=2),
    dp.Predict(learners.Logistic(), DENSE, "probability", folds=2),
    dp.Predict(learners.KNN(sample=20), ["normal", "flag"], "probability", folds=2),
    dp.Predict(learners.Baseline(), output="probability"),
    dp.ImputeModel("normal", learners.Linear(), DENSE),
    dp.ImputeModel("ties", learners.Linear("trimmed", sample=200), DENSE),
    dp.DropMisclassified([learners.NaiveBayes(), learners.OneR()], DENSE, folds=None, repeat=2, vote="all"),
    dp.Cluster(["normal", "few"], learners.KMeans(2), "membership"),
    dp.SelectBest(DENSE, "relieff", share=0.5, sample=20),
    dp.SelectBest(DENSE, "gain_ratio", above_average=True, significance=0.01),
    dp.DropCorrelated(dp.numeric() | dp.temporal(), 0.01),
    dp.SelectSubset(DENSE, selection.Consistency(), selection.Greedy(ranking=True), folds=2),
    dp.SelectSubset(DENSE, selection.Wrapper(learners.NaiveBayes(), 3), selection.Race()),
    dp.PCA(components=2),
    dp.PCA(variance=0.8, standardize=True),
    dp.LDA(shrinkage=0.3),
    dp.SVD(dp.numeric()),
    dp.SVD("bag", components=2),
    dp.RandomProjection("bag", components=2, kind="sparse"),
    dp.ToSparse(dp.numeric()),
    dp.TfIdf("many", select="info_gain", max_terms=70, idf="plain"),
    dp.TfIdf(
        ["few", "many"], ngrams=(1, 2), min_length=1, stem=True, stop_words=["d"], tf="share", norm=None
    ),
]
# Choices that the sample's values rule out; EXTRA has them on the columns that they suit.
UNSUITABLE = [
    dp.Discretize(method="distinct"),
    dp.PowerTransform(method="box-cox"),
    dp.SelectBest(DENSE, "relieff", 2),
    *(dp.Diff(order_by="id", per=unit) for unit in get_args(TimeUnit)),
    *(dp.Diff(order_by="id", unit=unit) for unit in get_args(TimeUnit)),
    dp.Diff(order_by="id", relative=True),
    *(dp.Recode(**NEEDED[dp.Recode], others=others) for others in ("error", "missing")),
]

# The steps that take names rather than a selector.
NAMING = (dp.Derive, dp.Rename)
# The steps that make no column.
CHOOSING = (dp.DropCorrelated, dp.SelectBest, dp.SelectMRMR, dp.SelectSubset)
DROPPING = (dp.Drop, dp.DropUseless, dp.Keep, *CHOOSING)
# The steps that read features as learners do, for which an infinity is a missing value.
LEARNING = (dp.Cluster, dp.DropMisclassified, dp.ImputeModel, dp.Predict, *CHOOSING)
# The row steps that have no selector.
WHOLE_ROW = (dp.Balance, dp.Filter, dp.Sample, dp.Shuffle, dp.Slice)


def changes_rows(step):
    """Whether a step leaves other rows, or another order, and every column as it was."""
    return isinstance(step, RowStep) and not isinstance(step, dp.AddNoise)


def takes_care_of_missing(step):
    """Whether a step fills or encodes missing values. All others must leave them NULL."""
    encoders = (
        dp.Impute,
        dp.ImputeModel,
        dp.Predict,
        dp.Cluster,
        dp.OneHot,
        dp.CountEncode,
        dp.HashEncode,
        dp.TargetEncode,
        dp.TfIdf,
        dp.ToSparse,
        dp.ToDense,
    )
    return (
        isinstance(step, encoders)
        or getattr(step, "output", None) == "woe"
        or getattr(step, "statistic", None) == "count"
        or bool(getattr(step, "groups", None))
        or step.options().get("columns") == dp.SVD("bag").columns  # no entries are zeros
    )


def basic(cls, **options):
    return cls(**NEEDED.get(cls, {}) | options)


def changed(step, **options):
    return type(step)(**step.options() | options)


def _choices(annotation):
    if annotation is bool:
        return [False, True]
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [c for part in get_args(annotation) if get_origin(part) is Literal for c in get_args(part)]


def _variants(step_type):
    """The defaults, then each flag, choice and grouping in turn."""
    yield basic(step_type)
    for field in fields(step_type):
        values = ["few", ["few", "flag"], "many"] if field.name == "by" else _choices(field.type)
        for value in values:
            if value != field.default and field.name != "scoring":  # test_contract_rows.py sees to that
                with suppress(dp.ParameterError):  # it needs a second option, as in EXTRA
                    yield basic(step_type, **{field.name: value})


def _on_suitable_columns(step):
    """A choice may suit only some of the columns that the step takes by default, as a median does."""
    for columns in [None, dp.numeric() | dp.temporal(), dp.categorical()]:
        with suppress(dp.ColumnError):
            narrowed = changed(step, columns=columns) if columns else step
            dp.Pipeline(narrowed, **ROLES).fit(sample(50, gaps=False))
            return narrowed
    return step


ROLES = {"target": "y", "key": "id", "carry": "note"}


def sample(rows, seed=0, gaps=True):
    """A table with every kind of column. `many` has enough values that lookups by it become joins."""
    rng = np.random.default_rng(seed)

    def holed(values):
        return pa.array(values, mask=(rng.random(rows) < 0.1) & gaps)

    normal = rng.normal(size=rows)
    return pa.table(
        {
            "id": np.arange(rows) + 2**60,
            "normal": holed(normal),
            "few": holed(rng.choice(["b", "a", "A", "c d"], rows, p=[0.5, 0.3, 0.19, 0.01])),
            "ties": holed(rng.poisson(2, rows).astype(np.int32)),
            "skewed": holed(rng.lognormal(3, 1, rows)),
            "flag": holed(rng.random(rows) < 0.3),
            "many": holed(np.char.add("g", (rng.permutation(rows) % 300).astype(str))),
            "day": holed(np.datetime64("2020-01-01") + rng.integers(0, 900, rows)),
            "bag": _bags(rng, rows),
            "note": holed(np.char.add("n", np.arange(rows).astype(str))),
            "y": (normal + rng.normal(size=rows) > 0).astype(int),
        }
    )


def _bags(rng, rows):
    """Two of a hundred keys in each row, in either order."""
    rng = rng.spawn(1)[0]
    first = rng.integers(0, 100, rows)
    keys = np.char.add("k", np.column_stack([first, (first + rng.integers(1, 100, rows)) % 100]).astype(str))
    offsets = np.arange(rows + 1, dtype=np.int32) * 2
    return pa.MapArray.from_arrays(offsets, keys.ravel(), rng.normal(size=2 * rows))


STEP_CLASSES = [cls for cls in STEP_TYPES.values() if cls.__module__.startswith("dbprep.")]
VARIANTS = [step for cls in STEP_CLASSES for step in _variants(cls) if step not in UNSUITABLE]
STEPS = [*map(_on_suitable_columns, VARIANTS), *EXTRA]
