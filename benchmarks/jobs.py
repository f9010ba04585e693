"""What is compared on which tables, and the ratios that dbprep aims for."""

from dataclasses import dataclass, field, replace

from benchmarks.tables import Edges, Panel, Predictions, Table, Texts


@dataclass(frozen=True)
class Job:
    name: str  # contenders are called <name>_<who>
    table: Table | Texts | Panel | Predictions | Edges
    peers: dict[str, float | None]  # the least that the peer's time divided by dbprep's should be
    suite: str = "main"
    memory_limit: str | None = None  # if set, dbprep also runs under it
    runs: int = 5  # per process, after one to warm up; fewer once they have taken ten seconds
    is_headline: bool = False  # whether it is measured as often as the main jobs
    tolerance: float = 1e-7  # of the check that the results agree
    unchecked: tuple[str, ...] = ()  # peers whose method differs, so that their results must
    memory_targets: dict[str, float] = field(
        default_factory=dict
    )  # likewise, for peak memory under the limit

    @property
    def rounds(self):
        """Processes per contender."""
        return 3 if self.suite == "main" or self.is_headline else 1


MIXED = Table(5_000_000, 12, 4)
NUMBERS = Table(5_000_000, 12, missing=0)  # scikit-learn cannot bin missing values
MATRIX = Table(2_000_000, 50, missing=0)
LIMITED = {"memory_limit": "100MB", "memory_targets": {"sklearn": 5}}

MAIN = [
    Job("stream", MIXED, {"polars": 2, "sklearn": 15}, **LIMITED),
    Job("table", MIXED, {"copy": 1 / 1.15, "polars": None, "sklearn": None}, runs=3, **LIMITED),
    Job("medians", NUMBERS, {"duckdb": 2.5, "polars": None, "sklearn": None}, **LIMITED),
    Job("cuts", NUMBERS, {"duckdb": 2.5, "polars": None}),
    Job("bins", NUMBERS, {"polars": 2, "qcut": 2, "sklearn": None}, **LIMITED),
    Job("pca", MATRIX, {"sklearn": 3}, **LIMITED),
    Job("four_steps", Table(1000, 16, 4), {"sklearn": 1}, runs=101),
    Job("import", Table(1000, 16, 4), {"dependencies": 1 / 1.5}, runs=21),
]

_PEERS = {"stream": ["polars"], "medians": ["duckdb", "polars"], "bins": ["polars"]}
SHAPES = [
    Job(name, table, dict.fromkeys(peers), "shapes")
    for name, peers in _PEERS.items()
    for base in [MIXED if name == "stream" else replace(NUMBERS, missing=0.05)]
    for table in [
        *(replace(base, shape=shape) for shape in ("skewed", "sorted", "tied integers")),
        *([replace(base, shape="NaN")] if name == "stream" else []),
        replace(base, rows=200_000),
        replace(base, rows=20_000_000, numbers=2, categories=min(base.categories, 1)),
    ]
]
SHAPES += [
    Job("pca", replace(MATRIX, rows=r, numbers=n), {"sklearn": None}, "shapes")
    for r, n in [(10_000_000, 10), (200_000, 500)]
]

OTHERS = [
    *(Job(name, MIXED, {"polars": None}, "others") for name in ("exported", "parquet", "pandas", "command")),
    Job("csv", replace(MIXED, rows=1_000_000), {"polars": None}, "others"),
    Job("stream", Table(1000, 16, 4), {"polars": None, "sklearn": None}, "others", runs=101),
    *(Job("grouped", Table(2_000_000, 12, 1, values=n), {"polars": None}, "others") for n in (10, 20_000)),
]

# Time should be linear in the width.
WIDE = [
    Job(
        "stream",
        Table(10_000, width * 19 // 20, width // 20),
        {"polars": None, "sklearn": None},
        "wide",
        runs=3,
    )
    for width in (500, 1000, 2000)
]

# Ten times the rows must finish under a limit.
LARGE = [
    Job(name, replace(table, rows=10 * table.rows), {}, "large", "1GB", runs=1)
    for name, table in [
        ("stream", MIXED),
        ("table", MIXED),
        ("medians", NUMBERS),
        ("bins", NUMBERS),
        ("pca", MATRIX),
    ]
]


def _steps(rows, suite):
    """Each step alone, at fit and transform."""
    numbers, words = Table(rows, 12, missing=0), Table(rows, 0, 4)
    labelled, labelled_words = replace(numbers, target=True), replace(words, target=True)
    polars, both = {"polars": 2}, {"polars": 2, "sklearn": 2}
    jobs = [
        Job("mdl", labelled, {"weka": 10, "optbinning": 10}, unchecked=("optbinning",), memory_limit="100MB"),
        Job("chimerge", labelled, {"optbinning": 2}, unchecked=("optbinning",)),
        Job("optimal", labelled, {"optbinning": 2}, unchecked=("optbinning",)),
        Job("kmeans", numbers, {"sklearn": 2}, unchecked=("sklearn",)),
        *(Job(name, numbers, polars) for name in ("proportional", "auto_width")),
        Job("distinct", replace(numbers, shape="tied integers"), both),
        *(
            Job(name, numbers, both)
            for name in ("min_max", "max_abs", "robust", "quantile", "rows", "inverse")
        ),
        Job("power", numbers, both, tolerance=1e-4),
        Job("clip", numbers, polars),
        Job("draw", replace(labelled, missing=0.05), polars, unchecked=("polars",)),
        Job("by_class", replace(labelled, missing=0.05), polars),
        Job("indicator", numbers, both),
        *(Job(name, words, polars) for name in ("category", "thermometer", "recode", "cross")),
        Job("hash", words, both, unchecked=tuple(both)),
        Job("keyless", labelled_words, both, tolerance=0.01),  # the folds differ
        Job("apply", replace(numbers, shape="skewed"), both),
        Job("polynomial", replace(numbers, numbers=6), both),
        *(Job(name, numbers, polars) for name in ("derive", "cast", "keep", "drop", "rename")),
        Job("useless", Table(rows, 12, 4), polars),
        Job("dates", Table(rows, 4, shape="timestamps"), polars),
    ]
    for values in (None, 100_000):
        jobs += [
            Job("ordinal", replace(words, values=values), both),
            *(Job(name, replace(words, values=values), polars) for name in ("count", "rare")),
            Job("target", replace(labelled_words, values=values), both, tolerance=0.01),
            Job("clusters", replace(labelled_words, values=values), polars, unchecked=("polars",)),
        ]
    return [replace(job, suite=suite) for job in jobs]


STEPS = _steps(1_000_000, "steps") + _steps(5_000_000, "steps_5m")
LARGE.append(Job("mdl", Table(50_000_000, 2, missing=0, target=True), {}, "large", "1GB", runs=1))

_APPROXIMATE = {"unchecked": ("sklearn",), "tolerance": 1e-5}  # scikit-learn's randomized solver
TEXT = [
    job
    for texts in (Texts(200_000, "synthetic"), Texts(200_000, "natural"))
    for job in [
        Job("long", texts, {"polars": 2, "sklearn": 4}, "text"),
        *(
            Job(name, texts, {"sklearn": 2}, "text")
            for name in ("sparse", "csr", "bigrams", "stems", "selected", "term_columns")
        ),
        Job("lsa", texts, {"sklearn": 2, "arpack": 2}, "text", **_APPROXIMATE),
        *(Job(name, texts, {"sklearn": 2}, "text", **_APPROXIMATE) for name in ("lsa_file", "lsa_sql")),
        Job("random_text", texts, {"sklearn": 1}, "text", **_APPROXIMATE),
    ]
]
TEXT.append(Job("csr", Texts(1000, "natural"), {"sklearn": None}, "text", runs=21))
LARGE += [Job(name, Texts(2_000_000, "natural"), {}, "large", "1GB", runs=1) for name in ("long", "sparse")]
LARGE.append(Job("lsa_file", Texts(2_000_000, "natural"), {}, "large", "1GB", runs=1))

_WIDE_MATRIX = Table(20_000, 3000, shape="factors", missing=0)
MATRICES = [
    Job("lda", replace(MATRIX, target=True, classes=10), {"sklearn": 3}, "matrices", tolerance=1e-4),
    *(Job(name, MATRIX, {"sklearn": 3}, "matrices") for name in ("svd", "whiten")),
    *(Job(name, MATRIX, {"sklearn": 1}, "matrices") for name in ("project", "project_numpy", "project_file")),
    Job("whiten_numpy", MATRIX, {"sklearn": 1}, "matrices"),
    *(
        Job("random", table, {"sklearn": 1}, "matrices", unchecked=("sklearn",))
        for table in (MATRIX, Table(200_000, 500, missing=0))
    ),
    *(
        Job(name, _WIDE_MATRIX, {"sklearn": 1}, "matrices", **_APPROXIMATE)
        for name in ("wide_pca", "wide_sql")
    ),
    Job("project_numpy", Table(1000, 50, missing=0), {"sklearn": None}, "matrices", runs=101),
    *(Job(name, MATRIX, {"duckdb": 2}, "matrices") for name in ("hand_off", "batches")),
    Job("to_sparse", MATRIX, {"scipy": 2}, "matrices"),
]

_SHUFFLED, _TIMED = (Panel(5_000_000, 10_000, order) for order in ("shuffled", "in time order"))
_OTHER_PANELS = [
    replace(_SHUFFLED, names=True),
    replace(_SHUFFLED, numbers=10),
    replace(_SHUFFLED, entities=500_000),
    replace(_SHUFFLED, entities=100),
    Panel(1000, 10, "shuffled"),
]


def _series(name, table, ratio=1 / 1.1):
    frames = 1 if table.order == "shuffled" else None
    return Job(name, table, {"sql": ratio, "pandas": frames, "polars": frames}, "series", runs=7)


SERIES = [
    *(
        replace(_series(name, table), is_headline=True)
        for name in ("lag", "diff", "rolling")
        for table in (_SHUFFLED, _TIMED)
    ),
    *(_series(name, _SHUFFLED) for name in ("lag_days", "rolling_days", "expanding", "fill", "three")),
    *(_series("lag", table) for table in _OTHER_PANELS),
    *(Job(name, _SHUFFLED, {"sql": 1 / 1.1}, "series") for name in ("lag_file", "lag_exported")),
    Job("history", _TIMED, {"sql": 1 / 1.1, "polars": None}, "series"),
    Job("scaled_lag", _SHUFFLED, {"polars": 1}, "series"),
]

_LABELLED = Table(5_000_000, 12, missing=0, target=True)
_RANDOM = {"unchecked": ("polars", "sklearn")}  # their draws differ
SPLITS = [
    *(
        Job("stratified", table, {"sklearn": 2}, "splits", is_headline=table is _LABELLED, **_RANDOM)
        for table in [
            _LABELLED,
            replace(_LABELLED, numbers=2),
            replace(_LABELLED, numbers=8, categories=4, classes=100),
            replace(_LABELLED, rows=1000),
        ]
    ),
    *(
        Job(name, _LABELLED, {"sklearn": 2}, "splits", **_RANDOM)
        for name in ("keyless_split", "by_quantiles", "keyed_split", "grouped_split", "stratified_folds")
    ),
    Job("time_split", _SHUFFLED, {"polars": 2}, "splits", **_RANDOM),
]

_ROWS = replace(_LABELLED, rows=1_000_000)
ROWS = [
    *(
        Job(name, _ROWS, {"polars": 2}, "rows", **_RANDOM)
        for name in ("sample", "small_sample", "weighted", "bootstrap", "under", "over", "shuffle", "noise")
    ),
    Job("keyless_sample", replace(_ROWS, target=False), {"polars": 2}, "rows", **_RANDOM),
    Job("obfuscate", Table(1_000_000, 0, 4), {"polars": 2}, "rows", **_RANDOM),
    *(
        Job(name, _ROWS, {"polars": 2}, "rows")
        for name in ("slice", "filter", "iqr", "mad", "flag", "across")
    ),
    Job("mahalanobis", _ROWS, {"sklearn": 2}, "rows"),
    Job("drop_missing", replace(_ROWS, missing=0.05), {"polars": 2}, "rows"),
    Job("deduplicate", Table(1_000_000, 3, 2, "tied integers"), {"polars": 2}, "rows"),
]
LARGE += [
    *(
        Job(name, replace(_SHUFFLED, rows=50_000_000), {}, "large", "1GB", runs=1)
        for name in ("lag", "diff", "rolling", "lag_days", "rolling_days", "fill", "scaled_lag", "time_split")
    ),
    *(
        Job(name, replace(_LABELLED, rows=50_000_000, numbers=2), {}, "large", "1GB", runs=1)
        for name in (
            *("stratified", "keyless_split", "grouped_split", "stratified_folds"),
            *("sample", "bootstrap", "over", "shuffle", "slice", "iqr", "deduplicate"),
        )
    ),
]

_LEARN = Table(2_000_000, 20, missing=0, target=True)
_AMOUNTS, _BLOBS = replace(_LEARN, classes=0), Table(2_000_000, 20, shape="clusters", missing=0)
_CATEGORIES = Table(2_000_000, 0, 20, missing=0, target=True)
_SOME = replace(_LEARN, rows=200_000)
_ROUGH = {"tolerance": 2e-3}  # the peer stops sooner, or searches at random
LEARNERS = [
    replace(job, suite="learners")
    for job in [
        Job("bayes", _LEARN, {"sklearn": 2}, is_headline=True, memory_limit="100MB"),
        Job("bayes", replace(_LEARN, classes=10), {"sklearn": 2}),
        Job("bayes_categories", _CATEGORIES, {"sklearn": 2}),
        Job("bayes_text", Texts(200_000, "natural"), {"sklearn": 2}),
        Job("tree", _LEARN, {"sklearn": 2}, memory_limit="100MB", tolerance=1e-4),
        Job("tree", _AMOUNTS, {"sklearn": 2}, tolerance=1e-4),
        Job("tree", replace(_LEARN, shape="tied integers"), {"sklearn": 2}, **_ROUGH),
        Job("tree", replace(_SOME, classes=10), {"sklearn": 2}, tolerance=1e-4),
        Job("c45", _LEARN, {"sklearn": 2}, unchecked=("sklearn",)),
        Job(
            "c45",
            replace(_SOME, numbers=16, categories=4, missing=0.05),
            {"sklearn": 2},
            unchecked=("sklearn",),
        ),
        Job("linear", _AMOUNTS, {"sklearn": 1}, is_headline=True, memory_limit="100MB"),
        Job("logistic", _LEARN, {"sklearn": 1, "lbfgs": 1}, is_headline=True, memory_limit="100MB", **_ROUGH),
        Job("logistic", replace(_LEARN, classes=5), {"sklearn": 1, "lbfgs": 1}, **_ROUGH),
        Job(
            "k_means", _BLOBS, {"sklearn": 1}, is_headline=True, memory_limit="100MB", unchecked=("sklearn",)
        ),
        Job("k_means", replace(_BLOBS, shape="factors"), {"sklearn": 1}, unchecked=("sklearn",)),
        Job("baseline", _LEARN, {"sklearn": None}),
        Job("one_r", _SOME, {"weka": None}, unchecked=("weka",)),
        Job("absolute", replace(_AMOUNTS, rows=10_000), {"sklearn": None}, tolerance=1e-3),
        *(
            Job(name, replace(_AMOUNTS, rows=200_000), {"ransac": None}, unchecked=("ransac",))
            for name in ("trimmed", "median")
        ),
        *(Job(f"predict_{name}", _LEARN, {"sklearn": None}, **_ROUGH) for name in ("bayes", "logistic")),
        *(
            Job(f"predict_{name}", _SOME, {"sklearn": None}, unchecked=("sklearn",))
            for name in ("tree", "knn", "folds")
        ),
        Job("cluster", _BLOBS, {"sklearn": None}, unchecked=("sklearn",)),
        Job(
            "impute_model",
            replace(_SOME, numbers=10, missing=0.05),
            {"sklearn": None},
            unchecked=("sklearn",),
        ),
        Job("misclassified", _SOME, {"sklearn": None}, unchecked=("sklearn",)),
        *(Job(name, _LEARN, {"sklearn": None}, **_ROUGH) for name in ("validate", "compare")),
        Job("validate_estimator", _SOME, {"sklearn": None}, **_ROUGH),
        *(
            Job(name, replace(_LEARN, rows=1000), {"sklearn": None}, runs=21, unchecked=("sklearn",))
            for name in ("bayes", "tree", "logistic", "validate")
        ),
    ]
]
LARGE += [
    Job(name, replace(table, rows=20_000_000), {}, "large", "1GB", runs=1)
    for table, names in [
        (_LEARN, ["bayes", "tree", "logistic", "validate"]),
        (_AMOUNTS, ["linear"]),
        (_BLOBS, ["k_means"]),
    ]
    for name in names
]

_SMALL, _LARGE, _TIED = Predictions(1000), Predictions(10_000_000), Predictions(10_000_000, "tied")
_OF_CLASSES = ("accuracy", "confusion", "per_class", "precision", "recall", "f_score", "cost")
_OF_SCORES = ("auc", "roc_curve", "log_loss")
_OTHERS = ("mse", "mae", "r2")

METRICS = [
    *(
        Job(name, _SMALL, {"sklearn": None}, "metrics", runs=51)
        for name in (*_OF_CLASSES, *_OF_SCORES, *_OTHERS, "ndcg")
    ),
    *(Job("auc", table, {"sklearn": 2}, "metrics", "200MB", runs=3) for table in (_LARGE, _TIED)),
    *(
        Job(name, _LARGE, {"sklearn": None}, "metrics", runs=3)
        for name in (*_OF_CLASSES, *_OF_SCORES[1:], *_OTHERS)
    ),
    Job("roc_curve", _TIED, {"sklearn": None}, "metrics", runs=3),
    *(
        Job(name, Predictions(rows, classes=5), {"sklearn": None}, "metrics", runs=3)
        for name in ("class_auc", "class_log_loss")
        for rows in (1000, 2_000_000)
    ),
    *(
        Job("ndcg", Predictions(2_000_000, scores), {"sklearn": None}, "metrics", runs=3)
        for scores in ("continuous", "tied")
    ),
    *(
        Job("pagerank", table, {"networkx": None, "scipy": None}, "metrics", runs=3, tolerance=1e-6)
        for table in (Edges(5000, 1000), Edges(1_000_000, 100_000))
    ),
    Job("pagerank", Edges(10_000_000, 1_000_000), {"scipy": None}, "metrics", "200MB", 1, tolerance=1e-6),
    *(
        Job(name, Predictions(50_000_000), {}, "large", "1GB", runs=1)
        for name in ("auc", "roc_curve", "ndcg")
    ),
    Job("pagerank", Edges(50_000_000, 5_000_000), {}, "large", "1GB", runs=1),
]

_TALL, _BROAD = Table(1_000_000, 12, target=True), Table(100_000, 200, target=True)
_FEW, _MEDIUM = Table(1000, 8, 4, target=True), Table(100_000, 8, 4, target=True)
_NEAR, _WRAPPED = Table(20_000, 12, missing=0, target=True), Table(100_000, 30, missing=0, target=True)


def _unlike(name, table, peer, target=None):
    """Against a peer whose folds, draws or method differ."""
    return Job(name, table, {peer: target}, unchecked=(peer,))


SELECTION = [
    replace(job, suite="selection", runs=21 if job.table.rows <= 1000 else 3)
    for job in [
        *(Job(name, table, {"weka": 10}) for name in ("info_gain", "cfs") for table in (_TALL, _BROAD)),
        *(_unlike(name, _WRAPPED, "sklearn", 10) for name in ("bayes_wrapper", "keyless_wrapper")),
        Job("relieff", _NEAR, {"weka": 5, "fast_select": 1 / 1.5}, unchecked=("fast_select",)),
        *(
            Job(name, table, {"weka": None})
            for name in ("info_gain", "cfs")
            for table in (_FEW, replace(_TALL, numbers=0, categories=12), replace(_MEDIUM, classes=10))
        ),
        _unlike("relieff", replace(_MEDIUM, rows=10_000), "weka"),
        _unlike("sampled_relieff", _MEDIUM, "weka"),
        *(
            Job(name, _MEDIUM, {"weka": None})
            for name in ("four_scores", "entropy", "consistency", "rank_search")
        ),
        *(Job("exhaustive", table, {"weka": None}) for table in (_MEDIUM, replace(_FEW, numbers=14))),
        *(
            _unlike(name, _MEDIUM, "weka")
            for name in ("rank_one_r", "stability", "greedy", "beam", "genetic", "random_search")
        ),
        *(_unlike(name, replace(_MEDIUM, rows=2000), "weka") for name in ("race", "schemata")),
        *(_unlike(name, _MEDIUM, "weka") for name in ("gini", "class_bins", "rank_command")),
        _unlike("information_value", _TALL, "optbinning"),
        *(Job(name, _LEARN, {"sklearn": None}) for name in ("anova_f", "select_best")),
        Job("correlation", _AMOUNTS, {"sklearn": None}),
        Job("variance", _LEARN, {"polars": None}),
        Job("svm", _NEAR, {"sklearn": None}),
        _unlike("importance", _SOME, "sklearn"),
        Job("drop_correlated", replace(_BROAD, shape="factors", missing=0), {"numpy": None}),
        Job("drop_correlated", replace(_BROAD, shape="factors"), {"pandas": None}),
        _unlike("mrmr", replace(_BROAD, missing=0), "mrmr_selection"),
        _unlike("bayes_wrapper", replace(_WRAPPED, rows=1000), "sklearn"),
        *(
            _unlike(f"{name}_wrapper", replace(_NEAR, rows=rows), "sklearn")
            for name in ("logistic", "tree", "estimator")
            for rows in (1000, 100_000)
        ),
    ]
]
LARGE += [
    Job(name, Table(20_000_000, 40, 10, target=True), {}, "large", "1GB", runs=1)
    for name in ("info_gain", "cfs")
]

_SMALL = replace(MIXED, rows=1000)
PRODUCTION = [
    Job("help", _SMALL, {"duckdb": 1 / 3}, "production", runs=21),
    *(
        Job(name, MIXED, {"sql": 1 / 1.1}, "production", runs=3, is_headline=True)
        for name in ("apply_table", "apply_parquet", "dbt_model")
    ),
    Job("apply_table", _SMALL, {"sql": None}, "production"),
    *(
        Job("dbt_run", table, {"sql": None, "pasted": 1 / 1.1}, "production", runs=3, unchecked=("pasted",))
        # With a key, the model is incremental and has seeds.
        for table in (MIXED, replace(MIXED, target=True, values=1000))
    ),
    *(
        Job(name, replace(table, target="merge" in name), dict.fromkeys(peers), "production", runs=3)
        for name, peers in {
            "macro": ["sql"],
            "merge_table": ["merge_into", "delete_insert"],
            "merge_parquet": ["polars"],
            "refit": ["fit"],
            "drift": ["polars"],
        }.items()
        for table in (MIXED, _SMALL)
    ),
]

JOBS = (
    MAIN
    + PRODUCTION
    + SELECTION
    + LEARNERS
    + METRICS
    + STEPS
    + TEXT
    + MATRICES
    + SERIES
    + SPLITS
    + ROWS
    + SHAPES
    + OTHERS
    + WIDE
    + LARGE
)
