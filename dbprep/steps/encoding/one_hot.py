"""An indicator column per category."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from dbprep.errors import LimitError
from dbprep.parameters import Count
from dbprep.schema import Kind
from dbprep.selectors import Columns, categorical
from dbprep.sql import views
from dbprep.sql.columns import Check, Column, formula
from dbprep.sql.lookups import Values, element, look_up
from dbprep.statistics import Counts, Data
from dbprep.step import Inputs, Made, Restored, Row, Transform, columns_or
from dbprep.steps.values import spelt
from dbprep.table import Output
from dbprep.types import BOOLEAN, INTEGER, TINYINT, Value

_MOST_CATEGORIES = 1000  # unless the user gives max_categories


@dataclass(frozen=True)
class Categories:
    counts: list[tuple[Value, int]]  # of those with a column of their own, sorted
    other: int  # rows with a rare value
    missing: int
    rare: list[Value]  # kept only where they must be told from unseen values


@dataclass(frozen=True)
class _Indicator:
    suffix: str
    holds: Literal["category", "other", "missing"]
    value: Value | None
    count: int


class OneHot(Transform[dict[str, Categories]]):
    """Replace a column with 0/1 columns: its categories in sorted order, then "other", then "missing".

    Args:
        min_count: Categories with fewer training rows share the "other" column.
        max_categories: The most columns, "other" included and "missing" not. The commonest categories get
            their own. Without it, a column with more than 1,000 categories is refused.
        drop: Leave out the "first" column, or do so only "if_binary".
        unknown: What a value that fit never saw gives: all "zeros", a 1 under "other", or an "error".
    """

    columns: Columns = columns_or(categorical())
    min_count: Count | None = None
    max_categories: Count | None = None
    drop: Literal["first", "if_binary"] | None = None
    unknown: Literal["zeros", "other", "error"] = "zeros"

    summary = "makes an indicator per category"
    accepts = (Kind.CATEGORICAL, Kind.NUMERIC, Kind.TEMPORAL)
    learns_its_outputs = True
    leaves = "nothing"
    reads_categories = True

    def fit(self, data: Data, inputs: Inputs) -> dict[str, Categories]:
        counts = data.counts(inputs.columns, (self.max_categories or _MOST_CATEGORIES) + 1)
        return {
            c.name: self._categories(data, c, each) for c, each in zip(inputs.columns, counts, strict=True)
        }

    def outputs(self, state: dict[str, Categories], inputs: Inputs) -> Iterator[Output]:
        for column in inputs.columns:
            indicators = self._indicators(state[column.name])
            code = self._code(column, state[column.name], indicators)
            for number, indicator in enumerate(indicators, start=1):
                if not self._is_dropped(number, indicators):
                    flag = formula("steps/encoding.indicator", code, type=TINYINT, number=number)
                    yield Output(column, flag, indicator.suffix, is_complete=True, codes=(0, 1))

    def inverse(self, state: dict[str, Categories], inputs: Inputs, made: Made) -> Restored:
        for column in inputs.columns:
            values = [each.value for each in self._indicators(state[column.name])]
            if (flags := made[column.name]) and not state[column.name].other:
                # With no flag set, the row holds the category that was dropped, if any was.
                values = [*values[1:], values[0]] if len(flags) < len(values) else values
                largest = formula("math.largest", *flags, name=f"{column.name}_largest")
                number = formula("steps/encoding.set_flag", largest, *flags, type=INTEGER)
                yield column.name, element(number, values, views.category_type(column), column.kind)

    def learned(self, state: dict[str, Categories], inputs: Inputs) -> Iterator[Row]:
        for name, categories in state.items():
            indicators = self._indicators(categories)
            for number, each in enumerate(indicators, start=1):
                dropped = self._is_dropped(number, indicators)
                yield {
                    "column": name,
                    "holds": each.holds,
                    "value": each.value,
                    "count": each.count,
                    "dropped": dropped,
                }

    def _categories(self, data: Data, column: Column, counts: Counts) -> Categories:
        common = [value for value, count in counts.values.items() if count >= (self.min_count or 1)]
        if self.max_categories:
            needs_other = self.unknown == "other" or len(counts.values) > min(
                len(common), self.max_categories
            )
            common = common[: self.max_categories - needs_other]
        elif len(common) > _MOST_CATEGORIES:
            raise LimitError(
                f"it has more than {_MOST_CATEGORIES:,} categories",
                "If it is an id, make it the pipeline's key or carry. Or set min_count or max_categories.",
                column=column.name,
            )
        order = views.category_type(column).sort_key
        own = [(value, counts.values[value]) for value in sorted(common, key=order)]
        other = data.rows - counts.missing - sum(count for _, count in own)
        rare = self._all_values(data, column) - set(common) if other and self.unknown != "other" else set()
        return Categories(own, other, counts.missing, sorted(rare, key=order))

    def _all_values(self, data: Data, column: Column) -> set[Value]:
        limit = data.settings.max_values
        (counts,) = data.counts([column], limit + 1)
        if len(counts.values) > limit:
            raise LimitError(
                f"telling its rare values from unseen ones would mean remembering more than {limit:,}",
                'Pass unknown="other", or raise the pipeline\'s max_values.',
                column=column.name,
            )
        return set(counts.values)

    def _indicators(self, categories: Categories) -> list[_Indicator]:
        found = [_Indicator(spelt(value), "category", value, count) for value, count in categories.counts]
        if categories.other or self.unknown == "other":
            found.append(_Indicator("other", "other", None, categories.other))
        if categories.missing:
            found.append(_Indicator("missing", "missing", None, categories.missing))
        return found

    def _is_dropped(self, number: int, indicators: list[_Indicator]) -> bool:
        return number == 1 and (self.drop == "first" or (self.drop == "if_binary" and len(indicators) == 2))

    def _code(self, column: Column, categories: Categories, indicators: list[_Indicator]) -> Column:
        """The number of a row's indicator, or 0. Finding it once is cheaper than comparing text for each."""
        other = len(categories.counts) + 1
        unknown = other if self.unknown == "other" else 0
        codes = {each.value: number for number, each in enumerate(indicators, 1) if each.holds != "other"}
        codes.update(dict.fromkeys(categories.rare, other))
        read = column
        if column.filled and views.same_categories(column.filled[0], column):
            # Looking NULL up as its fill spares the filling, and lets the engine work on its dictionary.
            read, fill = column.filled
            codes[None] = codes.get(fill, unknown)
        numbers = Values(f"{column.name}_code", INTEGER, list(codes.values()), unknown)
        # With so many outputs, a search adds little to a row's cost, and sorting them after a join much.
        (code,) = look_up([read], [(value,) for value in codes], [numbers], search_limit=4 * len(indicators))
        if self.unknown != "error":
            return code
        is_known = formula("steps/encoding.is_known", code, type=BOOLEAN)
        remedy = 'Refit, or pass unknown="zeros" or "other".'
        return views.guarded(code, Check(is_known, read, column.name, "fit never saw the value", remedy))
