"""Categories with so many values that they fit the training rows whether or not they predict anything."""

from dbprep.selection import correlation
from dbprep.selection.candidates import Candidates

_MANY_VALUES, _FEW_ROWS_EACH = 20, 100
_LEAST_F = 2  # below which chance alone accounts for most of what a feature explains


def screened(candidates: Candidates, *, by_target: bool = True) -> tuple[Candidates, dict[str, str]]:
    """The other features, and why each of those is left out. Without `by_target`, only ids are."""
    reasons = dict.fromkeys(candidates.id_like(candidates.categorical), "id-like")
    crowded = [
        column
        for column, (rows, values) in candidates.variety(candidates.categorical).items()
        if by_target and column not in reasons and values >= _MANY_VALUES and rows < _FEW_ROWS_EACH * values
    ]
    if crowded:
        found, _ = correlation.with_target(candidates.only(crowded)).test()
        is_weak = found < _LEAST_F * candidates.repetition
        reasons |= {column: "too many values" for column, weak in zip(crowded, is_weak, strict=True) if weak}
    others = candidates.only([column for column in candidates.columns if column not in reasons])
    return others, {column.name: reasons[column] for column in candidates.columns if column in reasons}
