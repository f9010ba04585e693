"""Random draws that depend on the row and the seed alone, not on row order, threads or the engine."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from dbprep.sql import views
from dbprep.sql.columns import INPUT_ROW, Column, formula
from dbprep.types import BIGINT, INTEGER, VARCHAR, Family


@dataclass(frozen=True)
class Dice:
    labels: Sequence[int | str]  # tell one kind of draw from another
    text: Column  # tells one row from another

    def share(self) -> Column:
        """Evenly spread from 0 to just under 1."""
        return formula("draws.share", self._bits())

    def below(self, count: int) -> Column:
        """One of the first `count` whole numbers."""
        return formula("draws.below", self._bits(), type=INTEGER, count=count)

    def _bits(self) -> Column:
        return formula("draws.bits", self.text, name="draw", type=BIGINT, prefix=_encoded(self.labels))


def digest(*labels: int | str) -> bytes:
    """A draw for something that is not a row."""
    return hashlib.md5(_encoded(labels).encode(), usedforsecurity=False).digest()


def by_key(keys: Sequence[Column]) -> Column:
    return _listed([views.text(key) for key in keys])


def by_content(columns: Sequence[Column], tie_breakers: Sequence[Column]) -> Column:
    """A row's values, and its number among the rows that have the same: copies must not draw alike."""
    texts = [
        views.cast(views.number(column), VARCHAR)
        if column.type.family is Family.FLOAT
        else views.text(column)
        for column in columns
    ]
    content = formula("draws.content", _listed(texts), name="content", type=BIGINT)
    copy = formula(
        "draws.copy_number",
        content,
        *tie_breakers,
        INPUT_ROW,
        name="copy",
        type=BIGINT,
        reorders=True,
        is_sealed=True,
    )
    return formula("draws.pair", content, copy, type=VARCHAR)


def _listed(texts: Sequence[Column]) -> Column:
    if len(texts) == 1:
        return texts[0]
    return formula("draws.listed", *texts, name="row", type=VARCHAR)


def _encoded(labels: Sequence[int | str]) -> str:
    return "".join(f"{len(str(label))}:{label}," for label in labels)
