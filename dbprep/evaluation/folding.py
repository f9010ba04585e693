"""One copy of a source in folds, which several pipelines may share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Literal, NamedTuple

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
    # Of the whole source, since a fold may lack some of the target's values.
    target_kind: Literal["class", "number"]
    has_positive: bool  # whether one class stands against the rest


@contextmanager
def parts(engine: Engine, pipelines: Sequence[Pipeline], folding: Folding) -> Iterator[list[Part]]:
    settings, order_by = _settings(engine, pipelines), _time_order(pipelines, folding)
    with learning(engine, settings) as (_, _, table, data):
        kind = data.target.kind
        has_positive = kind == "class" and (
            pipelines[0].settings.positive is not None or data.target.classes().outcome.classes == 2
        )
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
            kind if by_target else None,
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
            yield [
                Part(rows("<" if order_by else "<>", each), rows("=", each), kind, has_positive)
                for each in numbers
            ]


def _settings(engine: Engine, pipelines: Sequence[Pipeline]) -> Settings:
    """They leave the source's columns as they are, but for a text file's, which must be read somehow."""
    first = pipelines[0].settings
    if not first.target:
        raise ParameterError("the pipeline has no target to predict", "Name one with its target=.")
    all_settings = [each.settings for each in pipelines]
    if len({(fold(each.target or ""), each.target_kind, each.positive) for each in all_settings}) > 1:
        raise ParameterError(
            "the pipelines differ in their target, target_kind or positive", "Give all the same."
        )
    kinds = {name: kind for each in all_settings for name, kind in (each.kinds or {}).items()}
    if not engine.layout.is_text:
        kinds = {name: kind for name, kind in kinds.items() if fold(name) == fold(first.target)}
    key = next((each.key for each in all_settings if each.key), None)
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
