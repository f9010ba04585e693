"""Data-mining preprocessing inside the database: fit on a table, get plain SQL back."""

from dbprep.errors import (
    ColumnError,
    DataError,
    DbprepError,
    DestinationError,
    FittedFileError,
    LimitError,
    ParameterError,
    SourceError,
)
from dbprep.fitted import FittedPipeline
from dbprep.pipeline import Pipeline, load
from dbprep.selectors import Selector, categorical, everything, matches, numeric, sparse, temporal, text
from dbprep.step import Step
from dbprep.steps import PCA, Discretize, Impute, MinMax, OneHot, Standardize

__version__ = "0.1.0"

__all__ = [
    "PCA",
    "ColumnError",
    "DataError",
    "DbprepError",
    "DestinationError",
    "Discretize",
    "FittedFileError",
    "FittedPipeline",
    "Impute",
    "LimitError",
    "MinMax",
    "OneHot",
    "ParameterError",
    "Pipeline",
    "Selector",
    "SourceError",
    "Standardize",
    "Step",
    "categorical",
    "everything",
    "load",
    "matches",
    "numeric",
    "sparse",
    "temporal",
    "text",
]
