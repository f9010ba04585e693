"""How often the items of lists occur: in all, in how many rows, and in how many of each class."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dbprep.arrays import csr, floats
from dbprep.methods import Array, Floats
from dbprep.reading import rows_per_batch
from dbprep.sql.columns import Column
from dbprep.sql.lists import listed
from dbprep.statistics.scan import Scan
from dbprep.statistics.target import Labels


class Terms(NamedTuple):
    texts: Array
    occurrences: Floats
    holding: Floats  # rows
    scores: Floats
    seen: int = 0  # before any was cut for its counts or its score

    def at(self, chosen: Array) -> "Terms":
        texts, occurrences, holding, scores = (part[chosen] for part in self[:4])
        return Terms(texts, occurrences, holding, scores, self.seen)


@dataclass(frozen=True)
class TermRule:
    """Which terms to keep, decided a batch at a time, so that memory holds only the best."""

    is_term: Callable[[str], bool] | None  # None if every item is one
    # From occurrences, rows and rows per class. NaN leaves a term out.
    score: Callable[[Floats, Floats, Floats], Floats]
    most: int
    too_many: Exception | None  # if more than `most` are an error, rather than cut


@dataclass(frozen=True)
class _Choosing:
    rule: TermRule
    classes: int

    def partial(self, batch: pa.RecordBatch) -> Terms:
        texts, occurrences, holding = batch.column(0).to_pylist(), *map(floats, batch.columns[1:3])
        per_class = (
            csr(batch.columns[3:], self.classes + 1).toarray()[:, :-1] if self.classes else holding[:, None]
        )
        is_term = np.fromiter(map(self.rule.is_term or bool, texts), bool, len(texts))
        scores = self.rule.score(occurrences, holding, per_class)
        found = Terms(np.array(texts, object), occurrences, holding, scores, int(is_term.sum()))
        return found.at(is_term & ~np.isnan(scores))

    def merge(self, left: Terms, right: Terms) -> Terms:
        texts, occurrences, holding, scores = map(np.concatenate, zip(left[:4], right[:4], strict=True))
        both = Terms(texts, occurrences, holding, scores, left.seen + right.seen)
        return self.best(both) if self.rule.too_many or len(texts) > 3 * self.rule.most else both

    def best(self, terms: Terms) -> Terms:
        most = self.rule.most
        if len(terms.texts) <= most:
            return terms
        if self.rule.too_many:
            raise self.rule.too_many
        last = np.partition(terms.scores, -most)[-most]
        better, tied = np.flatnonzero(terms.scores > last), np.flatnonzero(terms.scores == last)
        return terms.at(np.concatenate([better, tied[_order(terms.texts[tied])[: most - len(better)]]]))


def best_terms(scan: Scan, lists: Column, rule: TermRule, labels: Labels) -> Terms:
    """In the order of their texts. Ties in the score go to the earlier text."""
    choosing = _Choosing(rule, labels.outcome.classes)
    found = scan.fold_summary(
        choosing,
        rows_per_batch(16 * labels.outcome.width),
        "statistics/terms.counts",
        [listed("for_firsts", lists)],
        [labels.column] if labels.column else [],
    )
    found = choosing.best(found or Terms(*np.zeros((4, 0))))
    return found.at(_order(found.texts))


def items(scan: Scan, lists: Column, limit: int) -> list[str] | None:
    rows = scan.fetch("statistics/terms.items", [lists], limit=limit + 1)
    return sorted(item for (item,) in rows) if len(rows) <= limit else None


def _order(texts: Array) -> Array:
    return np.array(sorted(range(len(texts)), key=texts.tolist().__getitem__), dtype=int)
