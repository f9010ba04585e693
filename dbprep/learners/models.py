"""The kinds of model that a fitted file may hold."""

from dbprep.learners.bayes import Likelihoods
from dbprep.learners.linear import Weights
from dbprep.learners.neighbours import Neighbours
from dbprep.learners.rules import Constant, Rule
from dbprep.learners.tree_model import Tree

Predictor = Constant | Rule | Likelihoods | Tree | Weights | Neighbours
