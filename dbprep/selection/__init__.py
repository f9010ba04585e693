"""How `SelectSubset` judges subsets of features, and how it searches among them."""

from dbprep.selection.evaluators.base import Evaluator
from dbprep.selection.evaluators.filters import CFS, Consistency
from dbprep.selection.evaluators.wrapper import Wrapper
from dbprep.selection.searches.base import Search
from dbprep.selection.searches.race import Race
from dbprep.selection.searches.scattered import Exhaustive, Genetic, Random, RankSearch
from dbprep.selection.searches.stepwise import Beam, BestFirst, Greedy

__all__ = [
    "CFS",
    "Beam",
    "BestFirst",
    "Consistency",
    "Evaluator",
    "Exhaustive",
    "Genetic",
    "Greedy",
    "Race",
    "Random",
    "RankSearch",
    "Search",
    "Wrapper",
]
