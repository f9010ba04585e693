"""How much a term's presence says about each class, against all the others."""

from typing import Literal

import numpy as np

from dbprep.methods import Floats, rounded, x_log_x

Score = Literal["df", "info_gain", "gain_ratio", "chi_squared"]
Combine = Literal["max", "sum", "weighted"]


def term_scores(holding: Floats, sizes: Floats, score: Score, combine: Combine) -> Floats:
    """From the rows of each class that hold each term, and those of each class in all."""
    per_class = holding if score == "df" else _against_the_rest(holding, sizes, score)
    if combine == "weighted":
        per_class = per_class * (sizes / sizes.sum())
    combined = per_class.max(axis=1) if combine == "max" else per_class.sum(axis=1)
    return combined if score == "df" and combine != "weighted" else rounded(combined)


def _against_the_rest(holding: Floats, sizes: Floats, score: Score) -> Floats:
    rows, present = sizes.sum(), holding.sum(axis=1, keepdims=True)
    absent, others = rows - present, rows - sizes
    excess = holding * rows - present * sizes  # 0 where the term and the class are independent
    if score == "chi_squared":
        return np.asarray(rows * excess**2 / np.maximum(present * absent * sizes * others, 1))
    cells = [
        (holding, present * sizes),
        (present - holding, present * others),
        (sizes - holding, absent * sizes),
        (absent - sizes + holding, absent * others),
    ]
    scores = sum(n * np.log2(np.maximum(n * rows, 1) / np.maximum(margins, 1)) for n, margins in cells) / rows
    if score == "gain_ratio":
        split = (x_log_x(rows) - (x_log_x(present) + x_log_x(absent))) / (rows * np.log(2))
        scores = scores / np.where(split > 0, split, np.inf)
    return np.asarray(scores).clip(0)
