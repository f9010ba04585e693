"""What steps may ask of data. Each statistic is exact, and takes many columns at once."""

from dbprep.statistics.counts import Counts
from dbprep.statistics.data import Data
from dbprep.statistics.groups import Groups
from dbprep.statistics.lines import Line
from dbprep.statistics.moments import Moments
from dbprep.statistics.scatter import Scatter
from dbprep.statistics.tallies import Folds, Tally
from dbprep.statistics.target import Labels
from dbprep.statistics.terms import TermRule, Terms

__all__ = [
    "Counts",
    "Data",
    "Folds",
    "Groups",
    "Labels",
    "Line",
    "Moments",
    "Scatter",
    "Tally",
    "TermRule",
    "Terms",
]
