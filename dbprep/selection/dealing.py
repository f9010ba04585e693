"""A stored copy of a task's rows, dealt out to folds so that each gets its share of every class."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

from dbprep.errors import DataError
from dbprep.learners.task import Task
from dbprep.selection.candidates import Candidates
from dbprep.sql.columns import Column, formula
from dbprep.sql.lookups import constant
from dbprep.sql.rows import ALL_ROWS, Rows
from dbprep.sql.windows import Window
from dbprep.table import Table
from dbprep.types import BOOLEAN, DOUBLE

Part = tuple[Task, Task]  # to train on, and to test on


@dataclass(frozen=True)
class Deck:
    task: Task
    turn: Column  # from 1, class by class in a random order. Rows with one key, and so copies, share a turn.

    def folds(self, count: int) -> list[Part]:
        """Fewer, if there are too few rows."""
        tests = (
            formula("selection.is_in_fold", self.turn, type=BOOLEAN, folds=count, fold=fold)
            for fold in range(count)
        )
        return [part for part in map(self._parted, tests) if part[0].data.rows and part[1].data.rows]

    def held_out(self, share: float) -> list[Part]:
        part = self._parted(formula("selection.is_held_out", self.turn, type=BOOLEAN, share=share))
        return [part] if part[0].data.rows and part[1].data.rows else []

    def _parted(self, is_tested: Column) -> Part:
        return self.task.where(formula("rows.is_not_true", is_tested, type=BOOLEAN)), self.task.where(
            is_tested
        )


@contextmanager
def dealt(task: Task, seed: int, purpose: str, sample: int | None = None) -> Iterator[Deck]:
    """Of all rows, or of about so many."""
    inputs, labels = task.inputs, task.labels
    draw = inputs.dice(seed, purpose).share()
    if sample and task.data.rows > sample:
        share = constant("share", sample / task.data.rows, DOUBLE)
        task = task.where(formula("rows.at_most", draw, share, type=BOOLEAN))
    with ExitStack() as stack:
        first = [*task.columns, labels.column or task.label, inputs.table.row_identity, draw]
        data, (*columns, label, identity, draw) = stack.enter_context(task.data.only(first))
        turn = Window(ALL_ROWS, order=[label, draw] if task.classes else [draw]).call(
            "dense_rank", name="turn"
        )
        data, (*columns, label, identity, turn) = stack.enter_context(
            data.only([*columns, label, identity, turn])
        )
        named = {
            old.name: replace(new, name=old.name) for old, new in zip(task.columns, columns, strict=True)
        }
        table = Table(named, {}, named, rows=Rows(identity=identity))
        inputs = inputs._replace(columns=list(named.values()), table=table)
        labels = replace(labels, column=label) if labels.column else labels
        yield Deck(Task(data, data, inputs, labels, task.target), turn)


@contextmanager
def training_parts(candidates: Candidates, folds: int, seed: int) -> Iterator[Iterator[Candidates]]:
    """The same features without each fold in turn."""
    with dealt(candidates.task, seed, "stability") as deck:
        yield (Candidates(train) for train, _ in at_least_one(deck.folds(folds)))


def at_least_one(parts: list[Part]) -> list[Part]:
    if not parts:
        raise DataError("there are too few rows to leave any out", "Use more rows, with different keys.")
    return parts
