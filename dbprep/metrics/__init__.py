"""How good predictions are, computed in SQL over any source.

Rows whose actual value is missing are left out. A missing prediction on any other row is an error.
"""

from dbprep.metrics.classification import (
    accuracy,
    confusion_matrix,
    cost,
    f_score,
    per_class,
    precision,
    recall,
)
from dbprep.metrics.ranking import ndcg
from dbprep.metrics.regression import mae, mse, r2, rmse
from dbprep.metrics.scores import auc, log_loss, roc_curve

__all__ = [
    "accuracy",
    "auc",
    "confusion_matrix",
    "cost",
    "f_score",
    "log_loss",
    "mae",
    "mse",
    "ndcg",
    "per_class",
    "precision",
    "r2",
    "recall",
    "rmse",
    "roc_curve",
]
