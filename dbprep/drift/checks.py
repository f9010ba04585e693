"""The checks of a source against a baseline."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from dbprep.drift.baseline import Baseline, Feature, Frequencies, Histogram, columns_read
from dbprep.engines import Engine
from dbprep.errors import ColumnError, DataError, DriftError
from dbprep.methods.stability import chance_of_psi, chance_of_share, psi
from dbprep.names import Index
from dbprep.parameters import Declaration
from dbprep.plan import Plan
from dbprep.progress import watched_queries
from dbprep.reading import Reader
from dbprep.schema import Schema, Settings
from dbprep.scoring import check_source
from dbprep.sql import composer, views
from dbprep.sql.columns import Column, formula
from dbprep.sql.lookups import Values, look_up_one, only_if
from dbprep.statistics import Data
from dbprep.statistics.target import NO_LABELS
from dbprep.table import Table
from dbprep.types import BOOLEAN, INTEGER

Limit = Annotated[float, msgspec.Meta(ge=0, description="a number of at least 0")]

_USUAL = {"psi": 0.25, "missing": 0.1, "unseen": 0.05, "out_of_range": 0.05}
_LEAST_SHARE, _LEAST_ROWS = 0.02, 10  # of a category that has a bin of its own


class Limits(Declaration):
    max_psi: Limit | None = None
    max_missing: Limit | None = None
    max_unseen: Limit | None = None
    max_out_of_range: Limit | None = None


class Finding(NamedTuple):
    column: str | None
    check: str
    passed: bool
    value: float | None = None
    limit: float | None = None
    detail: str | None = None


class _Measure(NamedTuple):
    check: str
    value: float
    chance: float  # what it may reach although nothing has changed
    detail: str | None = None


def compare(engine: Engine, plan: Plan, baseline: Baseline, limits: Limits) -> list[Finding]:
    """The failures first, and otherwise in the order of the columns."""
    with watched_queries("Checking", engine.progress, "of this pass"), ExitStack() as stack:
        found = list(_schema_findings(engine, plan))
        unfit = {each.column for each in found if not each.passed}
        fields = [each for each in plan.schema.fields if each.name in baseline.features.keys() - unfit]
        schema = replace(plan.schema, fields=fields)
        if engine.is_costly and fields:
            typed = {
                name: _as_read(column) if not baseline.features[name].categories else column
                for name, column in Table.read(schema, engine.layout).columns.items()
            }
            engine = stack.enter_context(
                engine.staged(composer.select(engine.layout.sql, typed, engine.dialect))
            )
        data = _data(engine)
        found.insert(
            0, Finding(None, "rows", data.rows > 0, float(data.rows), None, f"{baseline.rows:,} at fit")
        )
        for name, measure in _measures(data, schema, baseline) if data.rows else ():
            limit = getattr(limits, f"max_{measure.check}")
            limit = max(_USUAL[measure.check], measure.chance) if limit is None else limit
            found.append(
                Finding(name, measure.check, measure.value <= limit, measure.value, limit, measure.detail)
            )
    places = {None: -1} | {each.name: at for at, each in enumerate(plan.schema.fields)}
    return sorted(found, key=lambda each: (each.passed, places.get(each.column, len(places))))


def refuse_failures(findings: Sequence[Finding]) -> None:
    if failed := [each for each in findings if not each.passed]:
        first = failed[0]
        figures = f" is {first.value:.3g}, above {first.limit:.3g}" if first.limit is not None else " fails"
        problem = f"the check {first.check!r}{figures}" + (f" ({first.detail})" if first.detail else "")
        more = f", and {len(failed) - 1} more fail" if failed[1:] else ""
        raise DriftError(problem + more, "Correct the data, refit, or raise the limit.", column=first.column)


def _data(engine: Engine) -> Data:
    return Data(Reader(engine, lazy=True), Settings(), None)


def _schema_findings(engine: Engine, plan: Plan) -> Iterator[Finding]:
    types, fields = engine.layout.types or {}, {each.name: each for each in plan.schema.fields}
    present, needed = Index(types), columns_read(plan)
    faults = {name: "absent" for name in needed if not present.get(name)}
    if faults or (faults := _refused(engine, plan)):
        columns = Table.read(plan.schema, engine.layout).columns
        faults |= _unreadable(engine, [_as_read(columns[name]) for name in needed if name not in faults])
    yield from (Finding(name, "schema", False, detail=fault) for name, fault in faults.items())
    for name in (name for name in needed if name not in faults):
        was, now = fields[name].type, types[present.find(name)]
        is_same = engine.layout.is_text or now.name == was or fields[name].converted
        yield Finding(name, "schema", True, detail=None if is_same else f"{now}, was {was}")
    is_known = Index(fields).get
    new = (name for name in types if not is_known(name))
    yield from (Finding(name, "schema", True, detail="new, and left out") for name in new)


def _refused(engine: Engine, plan: Plan) -> dict[str, str]:
    """The first value that scoring would refuse."""
    table = plan.table(engine.layout, False)
    try:
        check_source(Reader(engine, rows=table.rows, lazy=True), table.output(with_target=False).values())
    except DataError as error:
        return {Index(table.source).get(error.column or "") or error.column or "": error.problem}
    except ColumnError:  # a target that is lagged may come with a history
        return _unreadable(engine, [_as_read(table.source[name]) for name in columns_read(plan)])
    return {}


def _as_read(column: Column) -> Column:
    """Steps compute with DOUBLE, so fractions where there were integers do no harm."""
    return replace(views.double(column), name=column.name) if column.kind == "numeric" else column


def _unreadable(engine: Engine, columns: Sequence[Column]) -> dict[str, str]:
    """One query tells that all is well. Each fault costs another."""
    try:
        _data(engine).verify(columns)
    except DataError as error:
        name = Index(column.name for column in columns).find(error.column or "")
        return {name: error.problem} | _unreadable(engine, [each for each in columns if each.name != name])
    return {}


def _measures(data: Data, schema: Schema, baseline: Baseline) -> Iterator[tuple[str, _Measure]]:
    table = Table.read(schema, data.reader.engine.layout)
    features = {column: baseline.features[name] for name, column in table.columns.items()}
    numbers = {column: each.numbers for column, each in features.items() if each.numbers}
    categories = {column: each.categories for column, each in features.items() if each.categories}
    others = [column for column in features if column not in numbers and column not in categories]
    missing, found = dict(zip(others, data.missing(others), strict=True)), dict[Column, list[_Measure]]()

    cuts = [_with_ends(each) for each in numbers.values()]
    for column, edges, totals in zip(
        numbers, cuts, data.bin_totals(list(numbers), cuts, NO_LABELS), strict=True
    ):
        *counts, missing[column] = totals[:, 0].astype(int).tolist()
        present = data.rows - missing[column]
        found[column] = list(_of_numbers(features[column], baseline.rows, edges, counts, present))

    codes = [_code(column, each) for column, each in categories.items()]
    most = max((len(each.values) + 2 for each in categories.values()), default=0)
    for column, code, tally in zip(categories, codes, data.counts(codes, most), strict=True):
        missing[column], before = tally.values.get(-1, 0), baseline.rows - features[column].missing
        counts = [tally.values.get(at, 0) for at in range(len(categories[column].values) + 1)]
        examples = (
            _unseen_values(data, column, code) if counts[0] and categories[column].is_complete else None
        )
        found[column] = list(_of_categories(categories[column], before, counts, examples))

    for column, feature in features.items():
        was, now = feature.missing / baseline.rows, missing[column] / data.rows
        chance = chance_of_share(was, baseline.rows, data.rows)
        yield column.name, _Measure("missing", abs(now - was), chance, f"{now:.1%}, was {was:.1%}")
        yield from ((column.name, each) for each in found.get(column, ()))


def _with_ends(numbers: Histogram) -> list[float]:
    return sorted(filter(math.isfinite, {math.nextafter(numbers.min, -math.inf), *numbers.cuts, numbers.max}))


def _of_numbers(
    feature: Feature, rows: int, edges: list[float], counts: list[int], present: int
) -> Iterator[_Measure]:
    if not (present and (numbers := feature.numbers)):
        return
    uppers, sizes, before = np.array([*edges, math.inf]), np.array(counts), rows - feature.missing
    inside = int(sizes[(uppers >= numbers.min) & (uppers <= numbers.max)].sum())
    usual = (before - sum(numbers.counts)) / before + 2 / (before + 1)  # infinities, and new extremes
    chance = usual + chance_of_share(min(usual, 1), before, present)
    yield _Measure(
        "out_of_range", 1 - inside / present, chance, f"was {numbers.min:.6g} to {numbers.max:.6g}"
    )
    if sizes.sum():
        bins = np.bincount(np.searchsorted(numbers.cuts, uppers), sizes, len(numbers.counts))
        yield _stability(numbers.counts, bins.tolist())


def _code(column: Column, categories: Frequencies) -> Column:
    """A known category's place from 1, 0 for any other, and -1 if it is missing."""
    places = Values("code", INTEGER, [*range(1, len(categories.values) + 1), -1], 0)
    return look_up_one(column, [*categories.values, None], places)


def _unseen_values(data: Data, column: Column, code: Column) -> str:
    is_unseen = formula("statistics/counts.is_zero", code, type=BOOLEAN)
    (counts,) = data.counts([only_if(is_unseen, views.category(column))], 4)
    values = list(counts.values)
    return ", ".join(map(repr, values[:3])) + (", …" if values[3:] else "")


def _of_categories(
    known: Frequencies, before: int, counts: list[int], examples: str | None
) -> Iterator[_Measure]:
    if not (present := sum(counts)):
        return
    if known.is_complete:
        usual = known.counts.count(1) / before if before else 0.0  # Good and Turing's share of new values
        yield _Measure(
            "unseen", counts[0] / present, usual + chance_of_share(usual, before or 1, present), examples
        )
    if before:
        least = max(_LEAST_SHARE * present, _LEAST_ROWS)
        pairs = zip(known.counts, counts[1:], strict=True)
        common = [(old, new) for old, new in pairs if old >= _LEAST_SHARE * before or new >= least]
        was, now = [old for old, _ in common], [new for _, new in common]
        yield _stability([*was, before - sum(was)], [*now, present - sum(now)])


def _stability(was: Sequence[float], now: Sequence[float]) -> _Measure:
    return _Measure("psi", psi(was, now), chance_of_psi(was, now))
