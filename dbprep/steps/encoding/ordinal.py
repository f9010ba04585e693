"""Categories that have an order."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

import numpy as np

from dbprep.errors import ColumnError, DataError, LimitError, ParameterError
from dbprep.methods.encodings import ranks_by_mean
from dbprep.methods.totals import Outcome
from dbprep.parameters import Name, shown
from dbprep.schema import Kind
from dbprep.selectors import Columns, as_selector, categorical
from dbprep.sql import draws, views
from dbprep.sql.columns import Column, formula
from dbprep.sql.lookups import element
from dbprep.statistics import Data, Tally
from dbprep.step import Inputs, Made, Restored, Row, Transform, columns_or, no_values
from dbprep.steps.cross_fitting import Codes, CrossFit, FoldCount, cross_fitted
from dbprep.steps.values import as_category, misfit, spelt
from dbprep.table import Output, Table
from dbprep.types import INTEGER, TINYINT, Value, as_text

_MOST_LEVELS = 1000  # of a thermometer whose order is not given


@dataclass(frozen=True)
class Ranking:
    values: list[Value]  # in order
    counts: list[int]
    folds: list[list[int]]  # each value's rank without a fold's rows, if the order is the target's


Rankings = dict[str, Ranking]


class _Ordering(Transform[Rankings]):
    columns: Columns = columns_or(categorical())
    order: (
        Literal["sorted", "frequency", "random", "target"] | Sequence[Value] | Mapping[Name, Sequence[Value]]
    ) = "sorted"
    unknown: Literal["missing", "error"] | int = "missing"
    folds: FoldCount = field(default=5, kw_only=True)
    seed: int = field(default=0, kw_only=True)

    accepts = (Kind.CATEGORICAL, Kind.NUMERIC, Kind.TEMPORAL)
    learns_its_outputs = True
    reads_categories = True

    def validate(self) -> None:
        self.refuse_unless(self.order == "target", 'order="target"', "folds")
        self.refuse_unless(self.order in ("target", "random"), 'order="random" or "target"', "seed")
        if isinstance(self.unknown, int) and abs(self.unknown) >= 2**31:
            raise ParameterError(f"{type(self).__name__}: unknown must fit an INTEGER; got {self.unknown}")

    @property
    def differs_in_training(self) -> bool:
        return self.order == "target"

    def fit(self, data: Data, inputs: Inputs) -> Rankings:
        if self.order == "target":
            labels = data.target.ranking()
            outcome, tallies = (
                labels.outcome,
                CrossFit(inputs, self.folds, self.seed).tallies(data, inputs.columns, labels),
            )
        else:
            outcome, tallies = Outcome(), data.tallies(inputs.columns)
        given = inputs.per_column("an order", self.order) if isinstance(self.order, Mapping) else {}
        rankings = {}
        for column, tally in zip(inputs.columns, tallies, strict=True):
            order = given.get(column.name, "sorted") if isinstance(self.order, Mapping) else self.order
            rankings[column.name] = self._ranking(inputs, column, order, tally.without(None), outcome)
        return rankings

    def learned(self, state: Rankings, inputs: Inputs) -> Iterator[Row]:
        for name, ranking in state.items():
            for code, (value, count) in enumerate(zip(ranking.values, ranking.counts, strict=True)):
                yield {"column": name, "value": value, "code": code, "count": count}

    def _ranking(
        self,
        inputs: Inputs,
        column: Column,
        order: str | Sequence[Value],
        tally: Tally,
        outcome: Outcome,
    ) -> Ranking:
        values = [value for value in tally.values if value is not None]
        counts, folds = outcome.rows(tally.totals).astype(int), []
        if not isinstance(order, str):
            return self._given(column, order, dict(zip(values, counts.tolist(), strict=True)))
        if not values:
            raise no_values(column)
        if order == "target":
            (codes,) = cross_fitted(tally, partial(ranks_by_mean, outcome))
            ranks, folds = np.array(codes.scoring[:-1]), [each[:-1] for each in codes.folds]
        elif order == "random":
            ranks = np.array(
                [draws.digest(self.seed, "order", inputs.step, column.name, as_text(v)) for v in values]
            )
        elif order == "sorted" and column.levels:
            declared = {level: at for at, level in enumerate(column.levels)}
            ranks = np.array([declared.get(spelt(value), len(declared)) for value in values])
        else:
            ranks = -counts if order == "frequency" else np.arange(len(values))
        places = np.argsort(ranks, kind="stable")
        by_fold = [np.array(each)[places].tolist() for each in folds]
        return Ranking([values[at] for at in places.tolist()], counts[places].tolist(), by_fold)

    def _given(self, column: Column, order: Sequence[Value], counts: Mapping[Value, int]) -> Ranking:
        held = [as_category(column, value) for value in order]
        values = [value for value in held if value is not None]
        if len(values) < len(held):
            raise misfit(column, (value for value, each in zip(order, held, strict=True) if each is None))
        if len(set(values)) < len(values) or not values:
            raise ParameterError(
                f"the order must list values, each once; got {shown(list(order))}", column=column.name
            )
        if (unlisted := counts.keys() - values) and isinstance(self.unknown, str):
            problem = f"the order does not list its values {shown([v for v in counts if v in unlisted])}"
            raise DataError(problem, "Add them, or give their code with unknown=.", column=column.name)
        return Ranking(values, [counts.get(value, 0) for value in values], [])

    def _codes(self, state: Rankings, inputs: Inputs) -> Iterator[tuple[Column, Column]]:
        cross_fit = CrossFit(inputs, self.folds, self.seed)
        unknown = self.unknown if isinstance(self.unknown, int) else None
        for column in inputs.columns:
            ranking = state[column.name]
            codes = Codes(
                [*range(len(ranking.values)), unknown], [[*each, unknown] for each in ranking.folds]
            )
            (code,) = cross_fit.look_up(column, ranking.values, [codes], INTEGER)
            if self.unknown == "error":
                remedy = "Refit, or pass another unknown=."
                code = views.required(views.category(column), code, "fit never saw the value", remedy)
            yield column, code if unknown is None else views.where_present(views.category(column), code)


class Ordinal(_Ordering):
    """Replace a category with its place in an order, counted from 0. Name the target to encode that too.

    Args:
        order: "sorted"; by "frequency", the commonest first; "random"; by the "target"'s mean, rising; or
            your own list, for all columns or by column name.
        unknown: What a value that fit never saw gives: "missing", an "error", or this number.
        folds: How many folds cross-fit the target's order for training rows.
        seed: Varies the random order, or the folds.
    """

    summary = "numbers the categories in order"

    def choose(self, table: Table, grouping: Sequence[str]) -> list[Column]:
        columns = table.match(as_selector(self.columns), grouping)
        table.refuse_roles(column for column in columns if column is not table.target)
        if (target := table.target) and target in columns and (self.keep or self.order == "target"):
            problem = f"the target cannot be encoded with {'keep=True' if self.keep else 'its own mean'}"
            raise ColumnError(problem, "Give it a step of its own.", column=target.name)
        return columns

    def outputs(self, state: Rankings, inputs: Inputs) -> Iterator[Output]:
        for column, code in self._codes(state, inputs):
            kind = Kind.CATEGORICAL if column is inputs.table.target else Kind.NUMERIC
            yield Output(column, views.of_kind(code, kind), "code", "in_place")

    def inverse(self, state: Rankings, inputs: Inputs, made: Made) -> Restored:
        for column in inputs.columns:
            if self.order != "target" and self.unknown not in range(len(state[column.name].values)):
                code = views.nearest_in_type(made[column.name][0], INTEGER)
                yield column.name, _decoded(column, state, code)


class Thermometer(_Ordering):
    """Replace k ordered categories with k - 1 columns, each 1 from its own category upwards.

    Args:
        order: As in `Ordinal`.
        unknown: What a value that fit never saw gives: "missing", an "error", or the category of this number.
        folds: How many folds cross-fit the target's order for training rows.
        seed: Varies the random order, or the folds.
    """

    summary = "makes an indicator per level reached"
    leaves = "nothing"

    def fit(self, data: Data, inputs: Inputs) -> Rankings:
        rankings = super().fit(data, inputs)
        for name, ranking in rankings.items():
            if len(ranking.values) > _MOST_LEVELS and isinstance(self.order, str):
                remedy = "Use Ordinal, merge values with GroupValues first, or list the order."
                raise LimitError(f"it has more than {_MOST_LEVELS:,} categories", remedy, column=name)
        return rankings

    def outputs(self, state: Rankings, inputs: Inputs) -> Iterator[Output]:
        for column, code in self._codes(state, inputs):
            for below, value in enumerate(state[column.name].values[1:]):
                flag = formula("steps/encoding.above", code, type=TINYINT, limit=below)
                yield Output(column, flag, f"ge_{spelt(value)}", codes=(0, 1))

    def inverse(self, state: Rankings, inputs: Inputs, made: Made) -> Restored:
        for column in inputs.columns:
            flags = [formula("steps/encoding.above", flag, limit=0.5) for flag in made[column.name]]
            if flags and self.order != "target" and isinstance(self.unknown, str):
                code = formula("math.total", *(views.cast(flag, INTEGER) for flag in flags), type=INTEGER)
                yield column.name, _decoded(column, state, code)


def _decoded(column: Column, state: Rankings, code: Column) -> Column:
    return element(code, state[column.name].values, views.category_type(column), column.kind)
