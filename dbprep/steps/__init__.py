"""The steps, one module per family."""

from dbprep.steps.discretize import Discretize
from dbprep.steps.impute import Impute
from dbprep.steps.one_hot import OneHot
from dbprep.steps.pca import PCA
from dbprep.steps.scale import MinMax, Standardize

__all__ = ["PCA", "Discretize", "Impute", "MinMax", "OneHot", "Standardize"]
