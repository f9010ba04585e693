"""The features to choose among, with the summaries that scores and evaluators share."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from inspect import signature
from typing import Any

from dbprep.engines import open_source
from dbprep.errors import DataError, ParameterError, suggest
from dbprep.learners.base import DENSE, refuse_kinds
from dbprep.learners.task import Task
from dbprep.learning import learning
from dbprep.methods.contingency import Crosstab
from dbprep.schema import Kind, Settings
from dbprep.selection.binning import Bins, find_bins
from dbprep.selectors import as_selector
from dbprep.sql.columns import Column
from dbprep.statistics import Data, Labels
from dbprep.statistics.target import NO_LABELS
from dbprep.step import Inputs
from dbprep.steps.columns.useless import distinct_shares
from dbprep.types import Family

_FEWEST_FOR_AN_ID, _ID_SHARE = 10, 0.9
_MOST_COUNTS_FETCHED = 100_000  # of one column, for scores that need no more than their pattern


@dataclass(frozen=True)
class Candidates:
    task: Task
    _bins: dict[Column, Bins] = field(default_factory=dict)
    _tables: dict[Column, Crosstab] = field(default_factory=dict)
    _variety: dict[Column, tuple[int, int]] = field(default_factory=dict)

    @classmethod
    def of(cls, data: Data, inputs: Inputs, *, is_supervised: bool = True) -> "Candidates":
        return cls(Task.of_target(data, inputs) if is_supervised else Task(data, data, inputs))

    @property
    def columns(self) -> Sequence[Column]:
        return self.task.columns

    @cached_property
    def categorical(self) -> list[Column]:
        return [column for column in self.columns if column.kind is Kind.CATEGORICAL]

    @cached_property
    def numbers(self) -> list[Column]:
        """Times too."""
        return [column for column in self.columns if column.kind is not Kind.CATEGORICAL]

    @cached_property
    def repetition(self) -> float:
        """How many copies a step such as Balance has made of a row, on average."""
        table, data = self.task.inputs.table, self.task.data
        return data.rows / data.distinct([table.row_identity])[0] if table.rows.copies else 1.0

    def only(self, columns: Sequence[Column]) -> "Candidates":
        return replace(self, task=self.task.of_columns(columns))

    def variety(self, columns: Sequence[Column]) -> dict[Column, tuple[int, int]]:
        """Of those that could be ids, how many rows have a value and how many values differ."""
        data = self.task.data
        new = [
            c
            for c in columns
            if c not in self._variety
            if c.kind is Kind.CATEGORICAL or c.type.family is Family.INTEGER
        ]
        counts = {column: count for column, (count, _) in zip(new, data.presence(new), strict=True)}
        shares = distinct_shares(data, {column: count for column, count in counts.items() if count})
        self._variety.update((c, (count, round(count * shares.get(c, 0)))) for c, count in counts.items())
        return {column: self._variety[column] for column in columns if column in self._variety}

    def id_like(self, columns: Sequence[Column]) -> set[Column]:
        return {
            column
            for column, (rows, values) in self.variety(columns).items()
            if values >= _FEWEST_FOR_AN_ID and values * self.repetition >= _ID_SHARE * rows
        }

    def need_classes(self, who: str, remedy: str) -> None:
        if not self.task.classes:
            raise DataError(
                f"the target is a number, and {who} needs classes", remedy, column=self.task.target
            )

    def bins(self, columns: Sequence[Column]) -> list[Bins]:
        new = [column for column in columns if column not in self._bins]
        self._bins.update(find_bins(self.task.data, new, self._classes))
        return [self._bins[column] for column in columns]

    def tables(self, columns: Sequence[Column]) -> list[Crosstab]:
        """Of each one's bins or categories by the classes."""
        new = [column for column in columns if column not in self._tables]
        most = min(_MOST_COUNTS_FETCHED // self._classes.outcome.width, self.task.data.settings.max_values)
        for column, (_, values) in self.variety([c for c in new if c.kind is Kind.CATEGORICAL]).items():
            if values >= most and column not in self._bins:
                self._tables[column] = self.task.data.pooled_table(column, self._classes)
        others = [column for column in new if column not in self._tables]
        self._tables.update(zip(others, (Crosstab(each.totals) for each in self.bins(others)), strict=True))
        return [self._tables[column] for column in columns]

    @property
    def _classes(self) -> Labels:
        return self.task.labels if self.task.classes else NO_LABELS


def settings_of(function: Callable[..., Any], target: str | None, given: Mapping[str, Any]) -> Settings:
    known = [*signature(function).parameters, *Settings.__dataclass_fields__]
    for option in given.keys() - Settings.__dataclass_fields__.keys():
        raise ParameterError(f"{function.__name__} has no option {option!r}", suggest(option, known))
    return Settings(target, **given)


@contextmanager
def opened(
    source: Any, con: Any, columns: Any, settings: Settings, who: str, *, is_supervised: bool = True
) -> Iterator[Candidates]:
    """Of a source's features. Without `columns`, all that are numbers, categories or times."""
    selector = None if columns is None else as_selector(columns)
    if is_supervised and not settings.target:
        raise ParameterError(f"{who} needs a target", "Name one with target=.")
    with learning(open_source(source, con), settings) as (_, _, table, data):
        chosen = table.select(selector, ()) if selector else [c for c in table.features if c.kind in DENSE]
        refuse_kinds(chosen, DENSE, who)
        yield Candidates.of(data, Inputs(chosen, (), table, who), is_supervised=is_supervised)
