"""Numbers learned from the target. A training row gets those that the other folds gave."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import msgspec
import numpy as np

from dbprep.errors import DataError
from dbprep.methods import Floats
from dbprep.methods.encodings import Encoder, weights_of_evidence
from dbprep.methods.totals import Outcome
from dbprep.sql.columns import Column, formula
from dbprep.sql.lookups import Values, constant, look_up_values
from dbprep.statistics import Data, Folds, Labels, Tally
from dbprep.step import Inputs
from dbprep.table import Output
from dbprep.types import BOOLEAN, DOUBLE, INTEGER, SqlType, Value, as_text

FoldCount = Annotated[int, msgspec.Meta(ge=2, le=100, description="a whole number from 2 to 100")]


@dataclass(frozen=True)
class Codes:
    """One output. Each list has a number per category, and a last one for unseen values."""

    scoring: Sequence[int | float | None]
    folds: Sequence[Sequence[int | float | None]]


@dataclass(frozen=True)
class CrossFit:
    inputs: Inputs
    folds: int
    seed: int

    @cached_property
    def fold(self) -> Column:
        fold = self.inputs.dice(self.seed, "fold").below(self.folds)
        fold.name = "fold"
        return fold

    def tallies(self, data: Data, columns: Sequence[Column], labels: Labels) -> list[Tally]:
        return data.tallies(columns, labels, Folds(self.fold, self.folds))

    def look_up(
        self, column: Column, values: Sequence[Value | None], outputs: Sequence[Codes], type: SqlType = DOUBLE
    ) -> list[Column]:
        is_crossed = self.inputs.table.training and bool(outputs[0].folds)
        tables = [table for each in outputs for table in (each.folds if is_crossed else [each.scoring])]
        if is_crossed and len(tables) != self.folds * len(outputs):
            raise ValueError("the codes do not match the folds")
        wanted = [Values(f"{column.name}_code", type, table[:-1], table[-1]) for table in tables]
        found = look_up_values(column, values, *wanted)
        if not is_crossed:
            return found
        return [
            self.of_own_fold(found[at : at + self.folds], column.name)
            for at in range(0, len(found), self.folds)
        ]

    def is_in(self, fold: int) -> Column:
        return formula("rows.equal", self.fold, constant("fold", fold, INTEGER), type=BOOLEAN)

    def of_own_fold(self, per_fold: Sequence[Column], name: str) -> Column:
        if len(per_fold) != self.folds:
            raise ValueError("what was learned does not match the folds")
        return formula("steps/encoding.of_fold", self.fold, *per_fold, name=name, type=per_fold[0].type)


def cross_fitted(tally: Tally, encode: Encoder) -> list[Codes]:
    per_fold = np.pad(tally.per_fold, [(0, 0), (0, 1), (0, 0)])  # an unseen value has no rows
    others = [np.delete(per_fold, fold, axis=0).sum(axis=0) for fold in range(len(per_fold))]
    tables = np.array([encode(totals) for totals in [per_fold.sum(axis=0), *others]])
    return [Codes(scoring, folds) for scoring, *folds in tables.transpose(2, 0, 1).tolist()]


def evidence(column: Column, tally: Tally, outcome: Outcome, smoothing: float) -> list[Codes]:
    def finite_weights(totals: Floats) -> Floats:
        weights = weights_of_evidence(outcome, totals, smoothing)
        if not np.isfinite(weights).all():
            problem = "a category lacks a class, in all rows or without one fold, so its weight is infinite"
            raise DataError(problem, "Pass a smoothing above 0.", column=column.name)
        return weights

    return cross_fitted(tally, finite_weights)


def per_class(classes: Sequence[Value] | None) -> list[str]:
    """What tells the outputs of a column apart, if there are several."""
    return [as_text(each) for each in classes] if classes and len(classes) > 2 else []


def class_outputs(
    column: Column, made: Sequence[Column], classes: Sequence[Value] | None, suffix: str
) -> list[Output]:
    if names := per_class(classes):
        return [Output(column, each, f"{suffix}_{name}") for each, name in zip(made, names, strict=True)]
    return [Output(column, made[0], suffix, "in_place")]
