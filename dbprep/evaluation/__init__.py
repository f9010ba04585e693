"""Finding out whether a pipeline helps a learner."""

from dbprep.evaluation.comparison import compare
from dbprep.evaluation.validation import cross_validate

__all__ = ["compare", "cross_validate"]
