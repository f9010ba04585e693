"""The metrics, and PageRank."""

from benchmarks.contenders.shared import BATCH_ROWS, Later

_CLASSES = {at: f"p{at}" for at in range(5)}
_COSTS = {(1, 0): 5}
_TOLERANCE = 1e-9


def _ours(name, *arguments, **options):
    def contender(con):
        import dbprep as dp

        result = getattr(dp.metrics, name)("t", *arguments, **options, con=con)
        return [result] if isinstance(result, float) else result.to_arrow_reader(BATCH_ROWS)

    return contender


def _pulled(con, *columns):
    found = con.table("t").select(*columns).fetchnumpy()
    return [found[name] for name in columns]


def _theirs(name, *columns, then=lambda value: [float(value)], **options):
    def contender(con):
        import numpy as np
        from sklearn import metrics

        actual, *others = _pulled(con, *columns)
        return then(
            getattr(metrics, name)(actual, np.transpose(others) if others[1:] else others[0], **options)
        )

    return contender


def _from_columns(*columns):
    import pyarrow as pa

    return Later(lambda: pa.table({str(at): each for at, each in enumerate(columns)}).to_batches())


accuracy_dbprep = _ours("accuracy", "y", "guess")
accuracy_sklearn = _theirs("accuracy_score", "y", "guess")
precision_dbprep = _ours("precision", "y", "guess")
precision_sklearn = _theirs("precision_score", "y", "guess")
recall_dbprep = _ours("recall", "y", "guess")
recall_sklearn = _theirs("recall_score", "y", "guess")
f_score_dbprep = _ours("f_score", "y", "guess")
f_score_sklearn = _theirs("f1_score", "y", "guess")
confusion_dbprep = _ours("confusion_matrix", "y", "guess")
confusion_sklearn = _theirs("confusion_matrix", "y", "guess", then=lambda m: _from_columns([0, 1], *m.T))
per_class_dbprep = _ours("per_class", "y", "guess")
per_class_sklearn = _theirs(
    "precision_recall_fscore_support", "y", "guess", then=lambda found: _from_columns([0, 1], *found)
)
cost_dbprep = _ours("cost", "y", "guess", _COSTS)
cost_sklearn = _theirs("confusion_matrix", "y", "guess", then=lambda m: [(m[0, 1] + 5 * m[1, 0]) / m.sum()])

auc_dbprep = _ours("auc", "y", "p1")
auc_sklearn = _theirs("roc_auc_score", "y", "p1")
class_auc_dbprep = _ours("auc", "y", _CLASSES)
class_auc_sklearn = _theirs("roc_auc_score", "y", *_CLASSES.values(), multi_class="ovr")
log_loss_dbprep = _ours("log_loss", "y", "p1")
log_loss_sklearn = _theirs("log_loss", "y", "p1")
class_log_loss_dbprep = _ours("log_loss", "y", _CLASSES)
class_log_loss_sklearn = _theirs("log_loss", "y", *_CLASSES.values())
roc_curve_dbprep = _ours("roc_curve", "y", "p1")
roc_curve_sklearn = _theirs(
    "roc_curve", "y", "p1", then=lambda found: _from_columns(found[2], *found[:2]), drop_intermediate=False
)

mse_dbprep = _ours("mse", "p0", "p1")
mse_sklearn = _theirs("mean_squared_error", "p0", "p1")
mae_dbprep = _ours("mae", "p0", "p1")
mae_sklearn = _theirs("mean_absolute_error", "p0", "p1")
r2_dbprep = _ours("r2", "p0", "p1")
r2_sklearn = _theirs("r2_score", "p0", "p1")

ndcg_dbprep = _ours("ndcg", "y", "p1", by="query", k=10)


def ndcg_sklearn(con):
    """Spared the grouping, as queries are in order and of one size. It averages ties only if it must."""
    import numpy as np
    from sklearn.metrics import ndcg_score

    relevance, score = (each.reshape(-1, 20) for each in _pulled(con, "y", "p1"))
    is_untied = bool(np.diff(np.sort(score)).all())
    return [ndcg_score(2**relevance - 1, score, k=10, ignore_ties=is_untied)]


def pagerank_dbprep(con):
    import dbprep as dp

    return dp.pagerank("t", "a", "b", tolerance=_TOLERANCE, con=con).to_arrow_reader(BATCH_ROWS)


def pagerank_networkx(con):
    import networkx as nx

    graph = nx.DiGraph()
    graph.add_weighted_edges_from(con.sql("SELECT a, b, count(*) FROM t GROUP BY ALL").fetchall())
    ranks = nx.pagerank(graph, tol=_TOLERANCE / len(graph), max_iter=1000)
    return _from_columns(*zip(*sorted(ranks.items()), strict=True))


def pagerank_scipy(con):
    import numpy as np
    import pandas as pd
    from scipy.sparse import csr_array

    codes, nodes = pd.factorize(np.concatenate(_pulled(con, "a", "b")), sort=True)
    (a, b), size = codes.astype(np.int32).reshape(2, -1), len(nodes)
    degrees = np.bincount(a, minlength=size)
    shares = csr_array((1 / degrees[a], (b, a)), shape=(size, size))
    ranks, before, dangling = np.full(size, 1 / size), 0, np.flatnonzero(degrees == 0)
    while np.abs(ranks - before).sum() > _TOLERANCE:
        ranks, before = 0.85 * (shares @ ranks) + (0.15 + 0.85 * ranks[dangling].sum()) / size, ranks
    return _from_columns(nodes, ranks)
