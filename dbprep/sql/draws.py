"""Random draws that depend on the row and the seed alone, not on row order, threads or the engine."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from dbprep.sql import views
from dbprep.sql.columns import INPUT_ROW, Column, formula
from dbprep.sql.rows import Rows
from dbprep.sql.windows import Window
from dbprep.types import BIGINT, INTEGER, UBIGINT, VARCHAR, Family


@dataclass(frozen=True)
class Dice:
    labels: Sequence[int | str]  # tell one kind of draw from another
    text: Column  # tells one row from another

    def share(self) -> Column:
        """Evenly spread from 0 to just under 1."""
        return formula("draws.share", self.bits())

    def below(self, count: int) -> Column:
        """One of the first `count` whole numbers."""
        return formula("draws.below", self.bits(), type=INTEGER, count=count)

    def bits(self) -> Column:
        return formula("draws.bits", self.text, name="draw", type=BIGINT, prefix=encoded(self.labels))


def digest(*labels: int | str) -> bytes:
    """A draw for something that is not a row."""
    return hashlib.md5(encoded(labels).encode(), usedforsecurity=False).digest()


def by_key(keys: Sequence[Column]) -> Column:
    return _listed([views.text(key) for key in keys])


def by_content(columns: Sequence[Column], tie_breakers: Sequence[Column], rows: Rows) -> Column:
    texts = [
        views.cast(views.number(column), VARCHAR)
        if column.type.family is Family.FLOAT
        else views.text(column)
        for column in columns
    ]
    return numbered(formula("draws.content", _listed(texts), name="content", type=BIGINT), tie_breakers, rows)


def numbered(content: Column, tie_breakers: Sequence[Column], rows: Rows) -> Column:
    """A row's content, and its number among the rows that have the same: copies must not draw alike."""
    return paired(
        content, Window(rows, [content], [*tie_breakers, INPUT_ROW]).call("row_number", name="copy")
    )


def paired(identity: Column, number: Column) -> Column:
    return formula("draws.pair", identity, number, type=VARCHAR)


def fingerprint(columns: Sequence[Column]) -> Column:
    """A number that differs if the values do, but holds for one version of one engine alone."""
    values = [views.category(column) if column.type.is_scalar else column for column in columns]
    return formula("dialect.fingerprint", *values, name="content", type=UBIGINT)


def _listed(texts: Sequence[Column]) -> Column:
    if len(texts) == 1:
        return texts[0]
    return formula("draws.listed", *texts, name="row", type=VARCHAR)


def encoded(labels: Sequence[int | str]) -> str:
    return "".join(f"{len(str(label))}:{label}," for label in labels)
