"""Fitting again, so that as little as possible changes."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import msgspec
import numpy as np

from dbprep.errors import ColumnError, ParameterError
from dbprep.fitted import FittedPipeline
from dbprep.fitted_step import FittedStep
from dbprep.plan import Plan
from dbprep.schema import Field, Kind, Settings
from dbprep.statistics import Data
from dbprep.step import Inputs, Step

# Rounding errors: of any number, and of one that is small beside the spread of its column.
_OF_ITSELF, _OF_THE_SPREAD = 1e-12, 1e-10


class Earlier(NamedTuple):
    """The fit to stay close to, if any. Unless it `keeps_columns`, it only lends values that agree."""

    fitted: FittedPipeline | None
    keeps_columns: bool = True

    def fields(self, settings: Settings) -> Sequence[Field]:
        if not (self.fitted and self.keeps_columns):
            return ()
        for name in ("target", "key", "carry", "kinds"):
            if getattr(settings, name) != getattr(self.fitted.pipeline.settings, name):
                raise ParameterError(
                    f"the earlier fit has another {name}", "Change it back, or leave like= out."
                )
        return self.fitted.plan.schema.fields

    def steps(self, steps: Mapping[str, Step[Any]]) -> Iterator[FittedStep | None]:
        """Each step as it was fitted. After one that has changed, what was learned is of other columns."""
        for (name, step), before in zip(
            steps.items(), self.fitted.plan.steps if self.fitted else (), strict=False
        ):
            if (name, step) != (before.name, before.step):
                break
            yield before
        yield from repeat(None)

    def refuse_other_columns(self, plan: Plan) -> None:
        now = list(plan.last.output(with_target=False))
        if self.fitted and self.keeps_columns and now != (before := self.fitted.columns):
            lost, new = (
                [name for name in before if name not in now],
                [name for name in now if name not in before],
            )
            raise ColumnError(
                f"the refit would {'lose it' if lost else 'add it' if new else 'reorder the columns'}",
                "The steps or the target's classes have changed. Leave like= out to get the new columns.",
                column=next(iter(lost + new), None),
            )


FIRST_FIT = Earlier(None)


def settled(new: Any, old: Any, data: Data, inputs: Inputs) -> Any:
    """A new state, with the old one's numbers wherever the two agree within rounding."""
    if new is old:
        return new
    numbers = [column for column in inputs.columns if column.kind is Kind.NUMERIC]
    pairs = zip(numbers, data.bounds(numbers), strict=True)
    spreads = {column.name: each.high - each.low for column, each in pairs if each and each.high > each.low}
    return _settled(new, old, min(spreads.values(), default=1.0), spreads)


def _settled(new: Any, old: Any, spread: float, spreads: Mapping[str, float]) -> Any:
    if isinstance(new, float) and isinstance(old, float):
        return old if _agree(new, old, spread) else new
    if isinstance(new, np.ndarray) and isinstance(old, np.ndarray) and new.shape == old.shape:
        # A row is a direction, whose small parts carry the errors of its large ones.
        noise = _OF_THE_SPREAD * np.abs(old).max(axis=-1, keepdims=True)
        return np.where((np.abs(new - old) <= noise).all(axis=-1, keepdims=True), old, new)
    if isinstance(new, dict) and isinstance(old, dict):
        return {k: _settled(each, old.get(k), spreads.get(k, spread), spreads) for k, each in new.items()}
    if isinstance(new, list | tuple) and isinstance(old, list | tuple) and len(new) == len(old):
        items = [_settled(*pair, spread, spreads) for pair in zip(new, old, strict=True)]
        return items if isinstance(new, list) else getattr(new, "_make", tuple)(items)
    if type(new) is type(old) and (names := _parts(new)):
        return type(new)(**{n: _settled(getattr(new, n), getattr(old, n), spread, spreads) for n in names})
    return new


def _parts(state: Any) -> Sequence[str]:
    if isinstance(state, msgspec.Struct):
        return state.__struct_fields__
    return [field.name for field in dataclasses.fields(state)] if dataclasses.is_dataclass(state) else ()


def _agree(new: float, old: float, spread: float) -> bool:
    # The mean of a centred column is nothing but rounding error, so 0 gets a margin too.
    margin = _OF_ITSELF * max(abs(old), min(spread, 1.0) ** 2) + _OF_THE_SPREAD * min(abs(old), spread)
    return abs(new - old) <= margin
