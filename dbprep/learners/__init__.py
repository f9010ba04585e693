"""Models that train in bounded memory and predict in SQL, and the wrapper for scikit-learn's estimators."""

from dbprep.learners.base import Learner
from dbprep.learners.bayes import NaiveBayes
from dbprep.learners.estimator import Estimator
from dbprep.learners.k_means import KMeans
from dbprep.learners.linear import Linear, Logistic
from dbprep.learners.neighbours import KNN
from dbprep.learners.rules import Baseline, OneR
from dbprep.learners.tree import DecisionTree

__all__ = [
    "KNN",
    "Baseline",
    "DecisionTree",
    "Estimator",
    "KMeans",
    "Learner",
    "Linear",
    "Logistic",
    "NaiveBayes",
    "OneR",
]
