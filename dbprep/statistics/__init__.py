"""What steps may ask of data. Each statistic is exact, takes many columns at once, and can be per group."""

from dbprep.statistics.counts import ClassCounts, Counts
from dbprep.statistics.data import Data
from dbprep.statistics.groups import Groups
from dbprep.statistics.moments import Moments
from dbprep.statistics.scatter import Scatter

__all__ = ["ClassCounts", "Counts", "Data", "Groups", "Moments", "Scatter"]
