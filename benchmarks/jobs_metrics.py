"""The jobs of the metrics and of PageRank, and their tables."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from benchmarks.jobs import Job
from benchmarks.tables import _Stored


@dataclass(frozen=True)
class Predictions(_Stored):
    """The class `y`, a `guess` of it and probabilities `p0`, `p1` and so on. A `query` has 20 rows."""

    rows: int
    scores: str = "continuous"  # or "tied", at two digits
    classes: int = 2

    def __str__(self):
        return f"{self.rows:,} predictions, {self.scores}, {self.classes} classes"

    def _batch(self, start, rows):
        rng = np.random.default_rng(start)
        y = rng.integers(0, self.classes, rows)
        odds = np.exp(rng.normal(size=(rows, self.classes)) + np.eye(self.classes)[y])
        p = odds / odds.sum(axis=1, keepdims=True)
        p = p.round(2) if self.scores == "tied" else p
        columns = {"query": (start + np.arange(rows)) // 20, "y": y, "guess": p.argmax(axis=1)}
        return pa.table(columns | {f"p{at}": p[:, at] for at in range(self.classes)})


@dataclass(frozen=True)
class Edges(_Stored):
    """From `a` to `b`. A few nodes get many edges, and a tenth are dangling."""

    rows: int
    nodes: int
    name: str = "edges"

    def __str__(self):
        return f"{self.rows:,} edges, {self.nodes:,} nodes"

    def _batch(self, start, rows):
        rng = np.random.default_rng(start)
        ends = {"a": 0.9 * rng.random(rows), "b": rng.random(rows) ** 2}
        return pa.table({name: (self.nodes * x).astype(np.int64) * 7919 % 10**9 for name, x in ends.items()})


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
