"""Actual classes, each with the column that scores it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from dbprep.errors import DataError, ParameterError
from dbprep.metrics.classes import (
    MOST_CLASSES,
    class_named,
    class_of,
    in_order,
    positive_class,
    refuse_many,
    refuse_misspelt,
)
from dbprep.metrics.predictions import check_counts, known_rows, names
from dbprep.opening import as_category, as_number, open_columns
from dbprep.parameters import Name, checked
from dbprep.reading import Reader
from dbprep.sql.columns import Column, formula
from dbprep.sql.lookups import constant
from dbprep.types import BOOLEAN, DOUBLE, FLOAT, Value

Scores = str | Mapping[Any, str]

# From this many rows to a score, counting the rows of each is faster than ranking all rows.
_ROWS_WORTH_GROUPING = 5


@dataclass(frozen=True)
class Scored:
    reader: Reader
    actual: Column
    rows: dict[Value, int]  # of each actual class
    texts: dict[Value, str]  # the classes as the column spells them
    scores: dict[Value, Column]
    is_tied: bool  # whether the first column has few different scores
    is_binary: bool  # whether one class stands against the rest
    is_single_precision: bool

    @classmethod
    def read(cls, source: Any, actual: str, label: str, score: Scores, positive: Any, con: Any) -> "Scored":
        given = list(score.values()) if isinstance(score, Mapping) else [score]
        if not given:
            raise ParameterError(f"{label} is empty", "Pass a column, or {class: column}.")
        wanted = [*names(actual=actual), *(checked(label, name, Name) for name in given)]
        engine, (first, *others) = open_columns(source, con, wanted)
        truth, columns = as_category(first), list(map(as_number, others))
        reader = known_rows(engine, truth)
        found = reader.fetch("metrics.classes", [truth], columns, type=truth.type, limit=MOST_CLASSES + 1)
        refuse_many(truth, found)
        total, *counts = (sum(row[at] for row in found) for at in range(2, 3 + len(columns)))
        check_counts(truth, total, columns, counts)
        by_class = {class_of(truth, row[0]): row for row in found}
        classes = in_order(truth, by_class)
        is_binary = positive is not None or not isinstance(score, Mapping)
        chosen = [positive_class(truth, classes, positive)] if is_binary else []
        keys = chosen
        if isinstance(score, Mapping):
            keys = [class_named(truth, f"a class in {label}", each) for each in score]
            refuse_misspelt(truth, keys, classes)
        scores = dict(zip(keys, columns, strict=True))
        return cls(
            reader,
            truth,
            {each: by_class[each][2] for each in classes},
            {each: by_class[each][0] for each in classes},
            {each: scores.get(each) or constant("score", 0.0, DOUBLE) for each in chosen} or scores,
            total >= _ROWS_WORTH_GROUPING * sum(row[1] for row in found),
            is_binary,
            all(each.type == FLOAT for each in others),
        )

    @property
    def total(self) -> int:
        return sum(self.rows.values())

    def is_class(self, each: Value) -> Column:
        if each not in self.texts:
            return constant("is_class", False, BOOLEAN)
        value = constant("class", self.actual.type.parse(self.texts[each]), self.actual.type)
        return formula("rows.equal", self.actual, value, type=BOOLEAN)

    def refuse_one_class(self, remedy: str = "Pass rows of at least two classes.") -> None:
        if len(self.rows) == 1:
            raise DataError(
                f"every row has the class {next(iter(self.rows))!r}", remedy, column=self.actual.name
            )
