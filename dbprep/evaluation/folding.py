"""One copy of a source in folds, which several pipelines may share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from dbprep.engines import Engine
from dbprep.errors import ParameterError
from dbprep.learning import learning
from dbprep.names import Namer, fold
from dbprep.parameters import Declaration, Names, as_tuple
from dbprep.pipeline import Pipeline
from dbprep.schema import Settings
from dbprep.splitting.parts import Parting
from dbprep.splitting.plan import Split
from dbprep.sql.templates import render
from dbprep.steps.cross_fitting import FoldCount


class Folding(Declaration):
    folds: FoldCount
    stratify: bool | Names
    group: Names | None
    order_by: Names | None
    seed: int


class Part(NamedTuple):
    train: Engine
    test: Engine


@contextmanager
def parts(engine: Engine, pipelines: Sequence[Pipeline], folding: Folding) -> Iterator[list[Part]]:
    settings, order_by = _settings(engine, pipelines), _time_order(pipelines, folding)
    with learning(engine, settings) as (_, _, table, data):
        stratify = None if isinstance(folding.stratify, bool) else folding.stratify
        by_target = folding.stratify is True and not order_by
        plan = Split(
            None,
            folding.folds + bool(order_by),  # the earliest rows only train
            settings.target if by_target else stratify,
            folding.group,
            order_by,
            settings.key,
            folding.seed,
            data.target.kind if by_target else None,
            None,
        )
        name, part = Namer(table.columns).claim("fold"), Parting.learn(plan, data, table).part(table)
        with data.reader.engine.staged(data.reader.select({**table.columns, name: part})) as stored:
            types = {column: type for column, type in (stored.layout.types or {}).items() if column != name}
            layout = replace(
                stored.layout, types=types, levels={**stored.layout.levels, **engine.layout.levels}
            )

            def rows(test: str, number: int) -> Engine:
                source = render(
                    engine.dialect, "splits.rows_where", stored.layout.sql, list(types), name, test, number
                )
                return stored.reading(replace(layout, sql=source))

            numbers = range(bool(order_by), folding.folds + bool(order_by))
            yield [Part(rows("<" if order_by else "<>", each), rows("=", each)) for each in numbers]


def _settings(engine: Engine, pipelines: Sequence[Pipeline]) -> Settings:
    """They leave the source's columns as they are, but for a text file's, which must be read somehow."""
    first = pipelines[0].settings
    if not first.target:
        raise ParameterError("the pipeline has no target to predict", "Name one with its target=.")
    if len({(fold(each.settings.target or ""), each.settings.target_kind) for each in pipelines}) > 1:
        raise ParameterError("the pipelines differ in their target or target_kind", "Give all the same.")
    kinds = {name: kind for each in pipelines for name, kind in (each.settings.kinds or {}).items()}
    if not engine.layout.is_text:
        kinds = {name: kind for name, kind in kinds.items() if fold(name) == fold(first.target)}
    key = next((each.settings.key for each in pipelines if each.settings.key), None)
    carry = [name for name in as_tuple(first.carry) if fold(name) not in map(fold, as_tuple(key))]
    return Settings(first.target, key, carry, kinds, first.target_kind)


def _time_order(pipelines: Sequence[Pipeline], folding: Folding) -> Names | None:
    series = [step for each in pipelines for step in each.steps.values() if step.reads_neighbours]
    if folding.order_by or not series:
        return folding.order_by
    groups = set(map(fold, as_tuple(folding.group)))
    if groups and all(groups <= set(map(fold, step.group_names)) for step in series):
        return None  # each series stays whole
    if groups or not isinstance(folding.stratify, bool) or folding.seed:
        problem = "random folds would tear the time series apart, and train on their future"
        raise ParameterError(problem, "Leave out group, stratify and seed, or group by the series' own by=.")
    if len({fold(step.order_names[0]) for step in series}) > 1:
        raise ParameterError(
            "the time-series steps differ in their order", "Say which the folds follow, with order_by=."
        )
    return series[0].order_names[0]
