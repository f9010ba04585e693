"""Fitting again, so that as little as possible changes."""

import dataclasses
import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import msgspec
import numpy as np

from dbprep.engines.locations import File, locate
from dbprep.errors import ColumnError, ParameterError
from dbprep.fitted import FittedPipeline
from dbprep.fitted_step import FittedStep
from dbprep.plan import Plan
from dbprep.schema import Field, Kind, Settings
from dbprep.sql.columns import lineage
from dbprep.statistics import Data
from dbprep.step import Inputs, Step

# Rounding errors: of any number, and of one that is small beside the spread of its column.
_OF_ITSELF, _OF_THE_SPREAD, _MOST_OF_THE_SPREAD = 1e-12, 1e-10, 1e-6
_EXACT = ("values", "groups", "classes", "counts", "rare")  # the parts of states that rows are looked up in


class Earlier(NamedTuple):
    """The fit to stay close to, if any. Unless it `keeps_columns`, it only lends values that agree."""

    fitted: FittedPipeline | None
    keeps_columns: bool = True

    def source(self, source: Any) -> Any:
        """A CSV file is spelt as the fitted one was, unless it says otherwise."""
        file = locate(source)
        if not (self.fitted and isinstance(file, File) and file.format == "csv"):
            return source
        spelt = file.csv.notation.otherwise(self.fitted.plan.schema.notation)
        options: dict[str, Any] = {
            "decimal": spelt.decimal,
            "thousands": spelt.thousands,
            "missing": spelt.missing,
        }
        return dataclasses.replace(
            file.csv, path=file.path, date_format=spelt.date_formats or None, **options
        )

    def state(
        self,
        step: Step[Any],
        data: Data,
        inputs: Inputs,
        before: FittedStep | None,
        taken: Sequence[FittedStep],
    ) -> Any:
        """The step's new state. `before` is the same step in the earlier fit."""
        if before is None:
            return step.fit(data, inputs)
        is_refit = self.keeps_columns and not (step.reads_categories and _have_moved(inputs, taken))
        state = step.refit(data, inputs, before.state) if is_refit else step.fit(data, inputs)
        return state if state is before.state else _settled(state, before.state, *_scales(data, inputs))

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
                "A step, the target's classes or order, or numbers that serve as categories have changed. "
                "Leave like= out to get the new columns.",
                column=next(iter(lost + new), None),
            )


FIRST_FIT = Earlier(None)


def _have_moved(inputs: Inputs, taken: Sequence[FittedStep]) -> bool:
    """Whether any are numbers that an earlier step has learned anew, and which thus match no old category."""
    numbers = lineage(column for column in inputs.columns if column.kind is Kind.NUMERIC)
    makers = {column.label.name for column in numbers if column.label}
    return any(
        each.name in makers
        and not (each.state is None or each.step.keeps_units or each.step.learns_its_outputs)
        for each in taken
    )


class _Scale(NamedTuple):
    """Of the values of one column, or of several."""

    low: float
    high: float
    spread: float

    def agree(self, new: float, old: float) -> bool:
        # The mean of a centred column is nothing but rounding error, so 0 gets a margin too.
        margin = _OF_ITSELF * max(abs(old), min(self.spread, 1.0) ** 2) + _OF_THE_SPREAD * min(
            abs(old), self.spread
        )
        if self.low <= old <= self.high:  # a centre that lies far from 0
            margin = min(margin, max(_MOST_OF_THE_SPREAD * self.spread, 4 * math.ulp(old)))
        return abs(new - old) <= margin


def _scales(data: Data, inputs: Inputs) -> tuple[_Scale, dict[str, _Scale]]:
    numbers = [column for column in inputs.columns if column.kind is Kind.NUMERIC]
    pairs = zip(numbers, data.bounds(numbers), strict=True)
    own = {column.name: _Scale(*each, each.high - each.low or 1.0) for column, each in pairs if each}
    lows, highs, spreads = zip(*own.values() or [(0.0, 0.0, 1.0)], strict=True)
    return _Scale(min(lows), max(highs), min(spreads)), own


def _settled(new: Any, old: Any, scale: _Scale, scales: Mapping[str, _Scale]) -> Any:
    """A new state, with the old one's numbers wherever the two agree within rounding."""
    if isinstance(new, float) and isinstance(old, float):
        return old if scale.agree(new, old) else new
    if isinstance(new, np.ndarray) and isinstance(old, np.ndarray) and new.shape == old.shape:
        # A row is a direction, whose small parts carry the errors of its large ones.
        noise = _OF_THE_SPREAD * np.abs(old).max(axis=-1, keepdims=True)
        return np.where((np.abs(new - old) <= noise).all(axis=-1, keepdims=True), old, new)
    if isinstance(new, dict) and isinstance(old, dict):
        return {k: _settled(each, old.get(k), scales.get(k, scale), scales) for k, each in new.items()}
    if isinstance(new, list | tuple) and isinstance(old, list | tuple) and len(new) == len(old):
        items = [_settled(*pair, scale, scales) for pair in zip(new, old, strict=True)]
        return items if isinstance(new, list) else getattr(new, "_make", tuple)(items)
    if type(new) is type(old) and (names := _parts(new)):
        olds = {name: None if name in _EXACT else getattr(old, name) for name in names}
        return type(new)(**{name: _settled(getattr(new, name), olds[name], scale, scales) for name in names})
    return new


def _parts(state: Any) -> Sequence[str]:
    if isinstance(state, msgspec.Struct):
        return state.__struct_fields__
    return [field.name for field in dataclasses.fields(state)] if dataclasses.is_dataclass(state) else ()
