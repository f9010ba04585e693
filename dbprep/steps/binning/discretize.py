"""The Discretize step: its options and outputs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field, replace
from itertools import pairwise
from typing import Annotated, Literal

import msgspec

from dbprep.errors import ParameterError
from dbprep.methods import cuts as cutting
from dbprep.parameters import Count, Name, Share, shown
from dbprep.schema import Kind
from dbprep.selectors import Columns, numeric
from dbprep.sql import views
from dbprep.sql.columns import Column, formula
from dbprep.sql.lookups import element
from dbprep.sql.search import cuts_below
from dbprep.statistics import Data, Labels
from dbprep.step import Inputs, Row, Transform, columns_or
from dbprep.steps.binning.bin_table import Binning, Bins, Evidence, described, table_rows
from dbprep.steps.binning.finding import SUPERVISED, find_cuts
from dbprep.steps.cross_fitting import CrossFit, FoldCount, class_outputs, evidence
from dbprep.table import Output
from dbprep.types import INTEGER, TINYINT, VARCHAR

BinCount = Annotated[int, msgspec.Meta(ge=2, le=10_000, description="a whole number from 2 to 10,000")]
Prebins = Annotated[int, msgspec.Meta(ge=4, le=4000, description="a whole number from 4 to 4,000")]
Digits = Annotated[int, msgspec.Meta(ge=-30, le=30, description="a whole number from -30 to 30")]
Level = Annotated[float, msgspec.Meta(gt=0, lt=1, description="a share between 0 and 1")]
Method = Literal["frequency", "width", "proportional", "kmeans", "distinct", "mdl", "chimerge", "optimal"]

# The methods that each option has an effect on.
_METHODS_OF = {
    "bins": ("frequency", "width", "kmeans", "optimal"),
    "max_bins": ("width", "proportional", "distinct", "mdl", "chimerge"),
    "prebins": ("kmeans", "chimerge", "optimal"),
    "candidates": ("mdl",),
    "significance": ("chimerge",),
    **dict.fromkeys(["criterion", "min_count", "min_share", "monotone"], ("optimal",)),
}


class Discretize(Transform[Binning]):
    """Replace a number with its bin. A value on a cut joins the lower bin, and the outer bins are open.

    Args:
        method: Without the target: equal "frequency", equal "width", "proportional" (√n bins of equal
            frequency), "kmeans", or a bin per "distinct" value. With it: "mdl", "chimerge" or "optimal".
        bins: How many, at most. For "width", "auto" takes the number with the best leave-one-out likelihood.
        cuts: Your own rising cuts, for all columns or by column name. Other columns learn theirs.
        output: The bin's "index" from 0, a "label" such as "(18, 35]", a 0/1 column per cut ("thresholds"),
            or the bin's weight of evidence ("woe").
        digits: Round the learned cuts to so many decimal places.
        max_bins: A cap, for the methods that choose the number of bins themselves.
        candidates: What "mdl" counts as the choices of a cut: an interval's "rows" or "distinct" values.
        significance: "chimerge" keeps neighbours apart if their classes differ at this level.
        criterion: What "optimal" minimises. "auto" is "entropy" for classes, and "mse" for a number.
        min_count: The fewest rows in an "optimal" bin.
        min_share: The same as a share of the rows that have a value and a target.
        monotone: The trend of the target's mean across "optimal" bins. "auto" takes the better one.
        prebins: A column with more values than this is first cut into so many parts, which are then joined.
        folds: How many folds cross-fit "woe" for training rows.
        seed: Varies those folds.
    """

    columns: Columns = columns_or(numeric())
    method: Method = "frequency"
    bins: BinCount | Literal["auto"] = 10
    cuts: Sequence[float] | Mapping[Name, Sequence[float]] | None = None
    output: Literal["index", "label", "thresholds", "woe"] = "index"
    digits: Digits | None = field(default=None, kw_only=True)
    max_bins: Count | None = field(default=None, kw_only=True)
    candidates: Literal["rows", "distinct"] = field(default="rows", kw_only=True)
    significance: Level = field(default=0.05, kw_only=True)
    criterion: Literal["auto", "entropy", "gini", "error", "mse"] = field(default="auto", kw_only=True)
    min_count: Count | None = field(default=None, kw_only=True)
    min_share: Share | None = field(default=None, kw_only=True)
    monotone: Literal["increasing", "decreasing", "auto"] | None = field(default=None, kw_only=True)
    prebins: Prebins = field(default=1000, kw_only=True)
    folds: FoldCount = field(default=5, kw_only=True)
    seed: int = field(default=0, kw_only=True)

    summary = "puts numbers into bins"
    accepts = (Kind.NUMERIC,)

    def validate(self) -> None:
        for cuts in self.cuts.values() if isinstance(self.cuts, Mapping) else [self.cuts or ()]:
            if any(left >= right for left, right in pairwise(cuts)):
                raise ParameterError(f"Discretize: cuts must rise strictly; got {shown(list(cuts))}")
        for option, methods in _METHODS_OF.items():
            instead = ", or else use max_bins" if option == "bins" else ""
            self.refuse_unless(
                self.method in methods, f"method={' or '.join(map(repr, methods))}{instead}", option
            )
        self.refuse_unless(self.method != "width" or self.bins == "auto", 'bins="auto"', "max_bins")
        self.refuse_unless(self.output == "woe", 'output="woe"', "folds", "seed")
        self.refuse_unless(
            self.cuts is None or isinstance(self.cuts, Mapping), "cuts to learn", "method", "digits"
        )
        self.refuse_unless(
            self.criterion != "mse" or self.output != "woe", 'an output other than "woe"', "criterion"
        )
        if self.bins == "auto" and self.method != "width":
            raise ParameterError('Discretize: bins="auto" needs method="width"')

    @property
    def differs_in_training(self) -> bool:
        return self.output == "woe"

    def fit(self, data: Data, inputs: Inputs) -> Binning:
        labels = self._labels(data)
        if isinstance(self.cuts, Mapping):
            given = inputs.per_column("cuts", self.cuts)
        else:
            given = {} if self.cuts is None else {column.name: self.cuts for column in inputs.columns}
        found = find_cuts(self, data, inputs.columns, given, labels)
        bins = [described(cuts, totals, labels.outcome) for cuts, totals in found]
        if self.output == "woe":
            bins = list(self._with_evidence(data, inputs, bins))
        return Binning(labels.classes, {c.name: each for c, each in zip(inputs.columns, bins, strict=True)})

    def refit(self, data: Data, inputs: Inputs, earlier: Binning) -> Binning:
        return self.fit(data, inputs) if self.output == "woe" else earlier  # bins are categories

    def outputs(self, state: Binning, inputs: Inputs) -> Iterator[Output]:
        cross_fit = CrossFit(inputs, self.folds, self.seed)
        for column in inputs.columns:
            bins = state.columns[column.name]
            if self.output == "thresholds":
                x = views.number(column)
                for cut, text in zip(bins.cuts, cutting.spelt(bins.cuts), strict=True):
                    flag = formula("steps/encoding.above", x, type=TINYINT, limit=cut)
                    yield Output(column, flag, f"gt_{text}", is_complete=column.is_complete, codes=(0, 1))
            elif bins.evidence:
                weights = cross_fit.look_up(_bin(column, bins), bins.evidence.bins, bins.evidence.weights)
                yield from class_outputs(column, weights, state.classes, "woe")
            else:
                binned = _bin(column, bins)
                if self.output == "label":
                    binned = element(binned, labels := cutting.labels(bins.cuts), VARCHAR, Kind.CATEGORICAL)
                    binned.levels = labels
                codes = range(len(bins.cuts) + 1) if self.output == "index" else ()
                yield Output(column, binned, "bin", "in_place", column.is_complete, codes)

    def learned(self, state: Binning, inputs: Inputs) -> Iterator[Row]:
        return table_rows(state)

    def _with_evidence(self, data: Data, inputs: Inputs, found: Sequence[Bins]) -> Iterator[Bins]:
        labels, pairs = data.target.classes(), list(zip(inputs.columns, found, strict=True))
        numbers = [
            formula("steps/encoding.unless_infinite", views.double(column), _bin(column, bins), type=INTEGER)
            for column, bins in pairs
        ]
        tallies = CrossFit(inputs, self.folds, self.seed).tallies(data, numbers, labels)
        for (column, bins), tally in zip(pairs, (each.without(-1) for each in tallies), strict=True):
            yield replace(bins, evidence=Evidence(tally.values, evidence(column, tally, labels.outcome, 0.5)))

    def _labels(self, data: Data) -> Labels:
        target = data.target
        if self.criterion == "mse":
            return target.amounts()
        if self.output == "woe" or self.method in ("mdl", "chimerge") or self.criterion != "auto":
            target.classes()
        if self.monotone:
            return target.ranking()
        return target.labels() if self.method in SUPERVISED or self.output == "woe" else target.description()


def _bin(column: Column, bins: Bins) -> Column:
    return cuts_below(views.double(column), bins.cuts)
