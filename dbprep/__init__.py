"""Data-mining preprocessing inside the database: fit on a table, get plain SQL back."""

from dbprep import learners, metrics, selection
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
from dbprep.evaluation import compare, cross_validate
from dbprep.fitted import FittedPipeline
from dbprep.graphs import pagerank
from dbprep.learners.steps.cluster import Cluster
from dbprep.learners.steps.impute import ImputeModel
from dbprep.learners.steps.misclassified import DropMisclassified
from dbprep.learners.steps.predict import Predict
from dbprep.pipeline import Pipeline, load
from dbprep.selection.explaining import bins, entropy
from dbprep.selection.ranking import rank
from dbprep.selection.steps.best import SelectBest
from dbprep.selection.steps.redundant import DropCorrelated, SelectMRMR
from dbprep.selection.steps.subset import SelectSubset
from dbprep.selectors import (
    Selector,
    categorical,
    everything,
    matches,
    numeric,
    positions,
    sparse,
    temporal,
    text,
)
from dbprep.splitting import folds, split
from dbprep.step import Step
from dbprep.steps.binning.discretize import Discretize
from dbprep.steps.columns.arranging import Drop, Keep, Rename
from dbprep.steps.columns.cast import Cast
from dbprep.steps.columns.date_parts import DateParts
from dbprep.steps.columns.expressions import Apply, Derive
from dbprep.steps.columns.polynomial import Polynomial
from dbprep.steps.columns.useless import DropUseless
from dbprep.steps.encoding.count import CountEncode
from dbprep.steps.encoding.cross import Cross
from dbprep.steps.encoding.group_values import GroupValues
from dbprep.steps.encoding.hashing import HashEncode
from dbprep.steps.encoding.indicator import Indicator
from dbprep.steps.encoding.obfuscate import Obfuscate
from dbprep.steps.encoding.one_hot import OneHot
from dbprep.steps.encoding.ordinal import Ordinal, Thermometer
from dbprep.steps.encoding.recode import Recode
from dbprep.steps.encoding.target import TargetEncode
from dbprep.steps.imputation.impute import Impute
from dbprep.steps.matrices.lda import LDA
from dbprep.steps.matrices.pca import PCA
from dbprep.steps.matrices.random_projection import RandomProjection
from dbprep.steps.matrices.sparse import ToDense, ToSparse
from dbprep.steps.matrices.svd import SVD
from dbprep.steps.matrices.whiten import Whiten
from dbprep.steps.rows.balance import Balance
from dbprep.steps.rows.filters import DropMissing, Filter
from dbprep.steps.rows.noise import AddNoise
from dbprep.steps.rows.outliers import DropOutliers, FlagOutliers
from dbprep.steps.rows.places import Deduplicate, Slice
from dbprep.steps.rows.sampling import Sample, Shuffle
from dbprep.steps.scaling.centring import RobustScale, Standardize
from dbprep.steps.scaling.clip import Clip
from dbprep.steps.scaling.power import PowerTransform
from dbprep.steps.scaling.quantile import QuantileScale
from dbprep.steps.scaling.ranges import MaxAbs, MinMax
from dbprep.steps.scaling.rows import NormalizeRows
from dbprep.steps.series.differences import Diff, DiffAcross
from dbprep.steps.series.rolling import Rolling
from dbprep.steps.series.shifts import FillForward, Lag
from dbprep.steps.text.tf_idf import TfIdf

__version__ = "0.1.0"

__all__ = [
    "LDA",
    "PCA",
    "SVD",
    "AddNoise",
    "Apply",
    "Balance",
    "Cast",
    "Clip",
    "Cluster",
    "ColumnError",
    "CountEncode",
    "Cross",
    "DataError",
    "DateParts",
    "DbprepError",
    "Deduplicate",
    "Derive",
    "DestinationError",
    "Diff",
    "DiffAcross",
    "Discretize",
    "Drop",
    "DropCorrelated",
    "DropMisclassified",
    "DropMissing",
    "DropOutliers",
    "DropUseless",
    "FillForward",
    "Filter",
    "FittedFileError",
    "FittedPipeline",
    "FlagOutliers",
    "GroupValues",
    "HashEncode",
    "Impute",
    "ImputeModel",
    "Indicator",
    "Keep",
    "Lag",
    "LimitError",
    "MaxAbs",
    "MinMax",
    "NormalizeRows",
    "Obfuscate",
    "OneHot",
    "Ordinal",
    "ParameterError",
    "Pipeline",
    "Polynomial",
    "PowerTransform",
    "Predict",
    "QuantileScale",
    "RandomProjection",
    "Recode",
    "Rename",
    "RobustScale",
    "Rolling",
    "Sample",
    "SelectBest",
    "SelectMRMR",
    "SelectSubset",
    "Selector",
    "Shuffle",
    "Slice",
    "SourceError",
    "Standardize",
    "Step",
    "TargetEncode",
    "TfIdf",
    "Thermometer",
    "ToDense",
    "ToSparse",
    "Whiten",
    "bins",
    "categorical",
    "compare",
    "cross_validate",
    "entropy",
    "everything",
    "folds",
    "learners",
    "load",
    "matches",
    "metrics",
    "numeric",
    "pagerank",
    "positions",
    "rank",
    "selection",
    "sparse",
    "split",
    "temporal",
    "text",
]
