"""Which steps may come after which."""

from collections.abc import Iterable, Sequence
from typing import Any

from dbprep.errors import DataError, ParameterError
from dbprep.fitted_step import FittedStep
from dbprep.names import fold
from dbprep.sql.columns import Column, lineage
from dbprep.statistics import Data
from dbprep.step import Inputs, RowStep, Stateless, Step


def grouping(steps: Iterable[Step[Any]]) -> list[str]:
    """The columns by which any step groups or orders, and which selectors therefore skip."""
    return [name for step in steps for name in (*step.group_names, *step.order_names)]


def refuse_misplaced(step: Step[Any], inputs: Inputs, earlier: Sequence[FittedStep]) -> None:
    if step.reads_neighbours:
        acting = [each for each in earlier if not each.is_idle]
        _refuse_changed_series(inputs, acting)
        _refuse_leak(step, inputs, acting)


def refuse_no_rows(step: Step[Any], data: Data, earlier: Sequence[FittedStep]) -> None:
    changing = [each.name for each in earlier if not each.is_idle and isinstance(each.step, RowStep)]
    if changing and not isinstance(step, Stateless) and not data.rows:
        problem = f"no rows are left to learn from after the step {changing[-1]!r}"
        raise DataError(problem, "Let it, and any row step before it, keep more.")


def _refuse_changed_series(inputs: Inputs, earlier: Sequence[FittedStep]) -> None:
    read = _makers([*inputs.columns, *inputs.by, *inputs.order])
    for each in earlier:
        is_row_step = isinstance(each.step, RowStep)
        if each.differs_in_training and (is_row_step or each.name in read):
            raise ParameterError(
                f"the step {each.name!r} before it treats training rows differently, "
                "which would change the series",
                "Move that step after this one" + (", or pass it scoring=True." if is_row_step else "."),
            )


def _refuse_leak(step: Step[Any], inputs: Inputs, earlier: Sequence[FittedStep]) -> None:
    """A lag of the target holds a row's own target in a later row."""
    target, order = inputs.table.target, list(map(fold, step.order_names))
    for each in earlier:
        if not (target and each.step.reads_neighbours and target.name in each.columns):
            continue
        stays_in_the_past = not step.looks_ahead and order == list(map(fold, each.step.order_names))
        for column in [*inputs.by, *inputs.order, *(() if stays_in_the_past else inputs.columns)]:
            if each.name in _makers([column]):
                raise ParameterError(
                    "it holds the target's past, so reading it in later rows would leak a row's own target",
                    f"Leave it out, or only look back at it along the order_by of the step {each.name!r}.",
                    column=column.name,
                )


def _makers(columns: Iterable[Column]) -> set[str]:
    """The names of the steps that had a part in them."""
    return {column.label.name for column in lineage(columns) if column.label}
