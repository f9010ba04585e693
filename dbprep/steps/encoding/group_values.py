"""Many categories merged into few."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Annotated

import msgspec

from dbprep.methods.encodings import clusterer
from dbprep.names import Namer
from dbprep.parameters import Count, Share
from dbprep.schema import Kind
from dbprep.selectors import Columns, categorical
from dbprep.sql import views
from dbprep.sql.columns import Column, formula
from dbprep.sql.lookups import Values, look_up_one
from dbprep.statistics import Data
from dbprep.statistics.tallies import too_many_values
from dbprep.step import Inputs, Row, Transform, columns_or
from dbprep.steps.cross_fitting import Codes, CrossFit, FoldCount, cross_fitted
from dbprep.steps.learned import rows_per_value
from dbprep.table import Output
from dbprep.types import INTEGER, VARCHAR, Value

GroupCount = Annotated[int, msgspec.Meta(ge=2, le=1000, description="a whole number from 2 to 1,000")]
_MIN_SHARE = 0.01  # if no option says what is rare


@dataclass(frozen=True)
class Grouping:
    values: list[Value | None]  # the common ones or, for clusters, all
    counts: list[int]  # of each, and then of the rest
    group: str | Codes  # the label of the rest, or each value's cluster


Groupings = dict[str, Grouping]


class GroupValues(Transform[Groupings]):
    """Merge rare categories into one or, with `groups`, cluster all of them by the target.

    Args:
        min_count: Categories with fewer training rows are rare.
        min_share: Those with a smaller share of them are. Without any option, it is 0.01.
        max_categories: The most categories that are left, the merged one included. The commonest stay.
        other: The merged category, which unseen values join. By default "other", numbered if that is taken.
        groups: Instead, make at most so many clusters of categories whose classes or mean target are alike.
        folds: How many folds cross-fit the clusters for training rows.
        seed: Varies those folds.
    """

    columns: Columns = columns_or(categorical())
    min_count: Count | None = None
    min_share: Share | None = None
    max_categories: Count | None = None
    other: str | None = None
    groups: GroupCount | None = None
    folds: FoldCount = field(default=5, kw_only=True)
    seed: int = field(default=0, kw_only=True)

    summary = "merges categories"
    accepts = (Kind.CATEGORICAL, Kind.NUMERIC, Kind.TEMPORAL)
    learns_its_outputs = True
    reads_categories = True

    def validate(self) -> None:
        self.refuse_unless(
            not self.groups, "a step without groups", "min_count", "min_share", "max_categories", "other"
        )
        self.refuse_unless(bool(self.groups), "groups", "folds", "seed")

    @property
    def differs_in_training(self) -> bool:
        return bool(self.groups)

    def fit(self, data: Data, inputs: Inputs) -> Groupings:
        found = self._clusters(data, inputs, self.groups) if self.groups else self._common(data, inputs)
        return {column.name: each for column, each in zip(inputs.columns, found, strict=True)}

    def outputs(self, state: Groupings, inputs: Inputs) -> Iterator[Output]:
        cross_fit = CrossFit(inputs, self.folds, self.seed)
        for column in inputs.columns:
            grouping = state[column.name]
            if isinstance(grouping.group, Codes):
                (group,) = cross_fit.look_up(column, grouping.values, [grouping.group], INTEGER)
            else:
                group = _merged(column, grouping.values, grouping.group)
                group.levels = column.levels
            yield Output(column, views.of_kind(group, Kind.CATEGORICAL), "group", "in_place")

    def learned(self, state: Groupings, inputs: Inputs) -> Iterator[Row]:
        for name, each in state.items():
            groups = each.group.scoring if isinstance(each.group, Codes) else [*each.values, each.group]
            rest = "unseen" if self.groups else "other"
            yield from rows_per_value(name, each.values, {"count": each.counts, "group": groups}, rest)

    def _common(self, data: Data, inputs: Inputs) -> Iterator[Grouping]:
        share = self.min_share or (0 if self.min_count or self.max_categories else _MIN_SHARE)
        fewest = max(self.min_count or 1, math.ceil(Fraction(str(share)) * data.rows))
        limit = data.settings.max_values
        most = min(data.rows // fewest, (self.max_categories or math.inf) - 1, limit + 1)
        for column, counts in zip(inputs.columns, data.counts(inputs.columns, int(most) + 1), strict=True):
            common = [value for value, count in counts.values.items() if count >= fewest][: int(most)]
            if len(common) > limit:
                raise too_many_values(column, limit)
            common.sort(key=views.category_type(column).sort_key)
            sizes = [counts.values[value] for value in common]
            label = Namer(map(str, common)).claim("other") if self.other is None else self.other
            yield Grouping([*common], [*sizes, data.rows - counts.missing - sum(sizes)], label)

    def _clusters(self, data: Data, inputs: Inputs, count: int) -> Iterator[Grouping]:
        labels = data.target.labels()
        for tally in CrossFit(inputs, self.folds, self.seed).tallies(data, inputs.columns, labels):
            (codes,) = cross_fitted(tally, clusterer(labels.outcome, tally.totals, count))
            yield Grouping(tally.values, [*labels.outcome.sizes(tally.totals).astype(int).tolist(), 0], codes)


def _merged(column: Column, common: list[Value | None], other: str) -> Column:
    place = look_up_one(
        column, [*common, None], Values(f"{column.name}_place", INTEGER, range(1, len(common) + 2), None)
    )
    return formula(
        "steps/encoding.or_other", place, views.text(column), name=column.name, type=VARCHAR, other=other
    )
