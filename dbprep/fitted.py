"""A pipeline after it is fitted."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple

from dbprep import handoff, storage
from dbprep.engines import Engine, Layout, Origin, WriteMode, open_source, relation_of, standalone_layout
from dbprep.errors import FittedFileError, ParameterError, suggest
from dbprep.fitted_step import FittedStep
from dbprep.history import History, batch_alone, with_history
from dbprep.inverse import restored_columns
from dbprep.names import Index
from dbprep.parameters import Count, Names, as_tuple, checked
from dbprep.reading import Reader
from dbprep.schema import Role, Schema
from dbprep.scoring import check_source
from dbprep.sql import composer
from dbprep.sql.columns import Column
from dbprep.sql.rows import ALL_ROWS, Rows
from dbprep.sql.templates import Dialect
from dbprep.step import RowStep
from dbprep.table import Table

if TYPE_CHECKING:
    from dbprep.pipeline import Pipeline

_ANY_SOURCE = Layout("")


class Run(NamedTuple):
    """An opened source, and its table after the last step."""

    engine: Engine
    table: Table
    with_target: bool

    @property
    def outputs(self) -> Mapping[str, Column]:
        return self.table.output(with_target=self.with_target)


class FittedPipeline:
    """What a pipeline learned, ready to apply. It never changes, and holds no connection and no rows.

    The methods that give output leave the target out, unless `training` or `include_target` is true.
    With `training`, the rows are treated as those that the pipeline learned from, and are cross-fitted.
    A `history` is a source of earlier rows, which time-series steps see but the output leaves out.
    """

    def __init__(
        self,
        pipeline: "Pipeline",
        schema: Schema,
        steps: Sequence[FittedStep],
        origin: Origin,
        built: tuple[Layout, Table] | None = None,
    ) -> None:
        self._pipeline = pipeline
        self._schema = schema
        self._steps = tuple(steps)
        self._differing = [each for each in steps if each.differs_in_training]
        self._series = [each for each in steps if not each.is_idle and each.step.reads_neighbours]
        self._origin = origin if self._differing else Origin()
        # The last table built. The next source usually has the same columns.
        self._built = built or (_ANY_SOURCE, self._tables(_ANY_SOURCE)[-1])

    @property
    def pipeline(self) -> "Pipeline":
        return self._pipeline

    @property
    def columns(self) -> list[str]:
        """The names of the output columns, in order, without the target."""
        return list(self._built[1].output(with_target=False))

    @property
    def idle_steps(self) -> list[str]:
        """The names of the steps that do nothing, because their selector matched no column."""
        return [each.name for each in self._steps if each.is_idle]

    @property
    def feature_names(self) -> list[str]:
        """The names of the columns of X, as `to_numpy`, `batches` and `to_scipy` give it."""
        return handoff.Features(self._built[1]).names

    def transform(
        self,
        source: Any,
        *,
        con: Any = None,
        training: bool | None = None,
        include_target: bool = False,
        history: Any = None,
    ) -> Any:
        """The output for a source, as a lazy DuckDB relation."""
        run = self._open(source, con, training, include_target, history)
        return run.engine.relation(_checked_query(run.engine, run.outputs, run.table.rows))

    def write(
        self,
        source: Any,
        destination: str | PathLike[str],
        *,
        con: Any = None,
        mode: WriteMode = "create",
        training: bool | None = None,
        include_target: bool = False,
        history: Any = None,
    ) -> None:
        """Write the output to a table, or to a .parquet or .csv file. Only `mode="replace"` overwrites."""
        run = self._open(source, con, training, include_target, history)
        run.engine.check_destination(destination, checked("mode", mode, WriteMode))
        with Reader(run.engine, (outputs := run.outputs).values(), run.table.rows) as reader:
            check_source(reader, outputs.values())
            query = reader.select(outputs)
            reader.engine.write(query, destination, mode)

    def long(
        self,
        source: Any,
        *,
        con: Any = None,
        training: bool | None = None,
        include_target: bool = False,
        history: Any = None,
    ) -> Any:
        """A lazy relation of the key, `feature` and `value` for each value that is not 0, in no set order."""
        run = self._open(source, con, training, include_target, history)
        return run.engine.relation(handoff.long_query(run.engine, run.table, run.with_target))

    def to_numpy(
        self,
        source: Any,
        *,
        con: Any = None,
        training: bool | None = None,
        keys: bool = False,
        history: Any = None,
    ) -> tuple[Any, ...]:
        """`(X, y)` in the source's order, and with `keys` `(X, y, keys)`.

        X is a SciPy CSR array if a feature is sparse. y is None if the source has no target.
        """
        return _hand_off(self._open(source, con, training, None, history), keys).whole()

    def batches(
        self,
        source: Any,
        *,
        size: int = 65_536,
        con: Any = None,
        training: bool | None = None,
        keys: bool = False,
        history: Any = None,
    ) -> Iterator[tuple[Any, ...]]:
        """What `to_numpy` gives, `size` rows at a time. The connection is busy until the last one."""
        run = self._open(source, con, training, None, history)
        return _hand_off(run, keys).in_batches(checked("size", size, Count))

    def to_scipy(
        self, source: Any, *, con: Any = None, training: bool | None = None, history: Any = None
    ) -> tuple[Any, list[str]]:
        """The features as a SciPy CSR array in the source's order, and the names of its columns."""
        run = self._open(source, con, training, False, history)
        features = handoff.Features(run.table, as_sparse=True)
        return handoff.HandOff(run.engine, run.table.rows, features).whole()[0], features.names

    def sql(
        self,
        source: str | PathLike[str],
        *,
        dialect: Dialect = "duckdb",
        con: Any = None,
        training: bool | None = None,
        include_target: bool = False,
        history: str | PathLike[str] | None = None,
    ) -> str:
        """One standalone SELECT of the output. With `con`, the source is checked first, as in `transform`."""
        layout, dialect = standalone_layout(source), checked("dialect", dialect, Dialect)
        earlier = None if history is None else standalone_layout(history)
        if con is not None:
            run = self._open(source, con, training, include_target, history)
            return _checked_query(run.engine, run.outputs, run.table.rows)
        is_training, with_target = self._mode(Origin(source), training, include_target)
        if earlier:
            layout = self._history(is_training, with_target).standalone(layout, earlier, dialect)
        table = self._table(layout, is_training, has_history=bool(earlier))
        outputs = table.output(with_target=with_target)
        return composer.select(layout.sql, outputs, dialect, rows=table.rows.complete)

    def training_query(self, engine: Engine) -> str:
        """The SELECT of the training output, for the source that fit has just checked."""
        table = self._table(engine.layout, True)
        return Reader(engine, rows=table.rows, lazy=True).select(table.output(with_target=True))

    def scoring_run(self, engine: Engine, history: Engine) -> Run:
        """Opened rows to score, with their target. Time-series steps see the history too."""
        if self._series:
            engine = self._history(False, True).opened(engine, history)
        return Run(engine, self._table(engine.layout, False, has_history=bool(self._series)), True)

    def inverse(self, source: Any, *, con: Any = None, skip: str | Sequence[str] = ()) -> Any:
        """The input columns behind a source that holds output columns, as a lazy DuckDB relation.

        A step that cannot be undone is an error, unless it is named in `skip`.
        """
        skipped = [self._step(name).name for name in as_tuple(checked("skip", skip, Names))]
        engine = open_source(source, con)
        columns = restored_columns(self._steps, self._tables(_ANY_SOURCE), engine.layout, skipped)
        return engine.relation(_checked_query(engine, columns))

    def learned(self, name: str | None = None) -> Any:
        """What the named step learned, as a DuckDB relation. Without a name, an overview of the steps."""
        tables = self._tables(_ANY_SOURCE)
        if name is None:
            overview = [
                {
                    "step": each.name,
                    "type": each.step.type_name,
                    "inputs": each.columns,
                    "outputs": [
                        new for new, column in after.columns.items() if column is not before.columns.get(new)
                    ],
                }
                for each, before, after in zip(self._steps, tables, tables[1:], strict=False)
            ]
            return relation_of(overview, empty="step")
        each = self._step(name)
        before = tables[self._steps.index(each)]
        rows = () if each.is_idle else each.step.learned(each.state, each.inputs(before))
        return relation_of(list(rows), empty="column")

    def save(self, path: str | PathLike[str]) -> None:
        """Write a JSON file for `dbprep.load`, in place of any file at that path."""
        storage.write(self._saved(), path)

    @classmethod
    def restored(cls, pipeline: "Pipeline", saved: storage.Saved) -> "FittedPipeline":
        steps = []
        for (name, step), stored in zip(pipeline.steps.items(), saved.steps, strict=True):
            each = FittedStep(name, step, stored.columns, None)
            steps.append(each if each.is_idle else replace(each, state=stored.state_as(step.state_type())))
        fitted = cls(pipeline, saved.input, steps, Origin(mark=saved.fitted_on))
        if fitted.columns != saved.output:
            raise FittedFileError("its steps do not give the output columns that it lists")
        for training in (True, False):  # a state that cannot become SQL is refused now, not at its first use
            fitted.sql("t", training=training)
        return fitted

    def __reduce__(self) -> tuple[Any, ...]:
        """Lets it go to worker processes."""
        return FittedPipeline, (self._pipeline, self._schema, self._steps, self._origin)

    def __repr__(self) -> str:
        lines = [
            f"FittedPipeline: {len(self._schema.fields)} input columns, {len(self.columns)} output columns"
        ]
        lines += [f"  {each.name}: {each.step!r} on {_listed(each.columns)}" for each in self._steps]
        return "\n".join([*lines, f"  output: {_listed(self.columns)}"])

    def __str__(self) -> str:
        """With the trees and rules that steps have learned."""
        pairs = zip(self._steps, self._tables(_ANY_SOURCE), strict=False)
        texts = (
            "\n".join(each.step.described(each.state, each.inputs(table)))
            for each, table in pairs
            if not each.is_idle
        )
        return "\n\n".join([repr(self), *filter(None, texts)])

    def _saved(self) -> storage.Saved:
        steps = [storage.SavedStep(each.name, each.columns, each.state) for each in self._steps]
        return storage.Saved(
            self._pipeline.to_plain(defaults=True), self._schema, steps, self.columns, self._origin.mark
        )

    def _step(self, name: str) -> FittedStep:
        for each in self._steps:
            if each.name == name:
                return each
        raise ParameterError(f"there is no step called {name!r}", suggest(name, self._pipeline.steps))

    def _tables(self, layout: Layout, training: bool = False, has_history: bool = False) -> list[Table]:
        """The table before the first step, and after each."""
        first = Table.read(self._schema, layout, training=training)
        if first.target and any(first.target.name in each.columns for each in self._series):
            first = replace(first, lags_target=True)
        tables = [with_history(first) if has_history else first]
        for step in self._steps:
            table = step.apply(tables[-1], self._pipeline.settings.max_columns)
            tables.append(batch_alone(table) if has_history and step is self._series[-1] else table)
        return tables

    def _table(self, layout: Layout, training: bool, *, has_history: bool = False) -> Table:
        """After the last step."""
        if has_history:
            return self._tables(layout, training, has_history)[-1]
        last, table = self._built
        suits_mode = table.training == training or (table.is_row_wise and not self._differing)
        if not suits_mode or replace(layout, sql="", levels={}) != replace(last, sql="", levels={}):
            table = self._tables(layout, training)[-1]
            self._built = (layout, table)
        return table

    def _open(
        self, source: Any, con: Any, training: bool | None, include_target: bool | None, history: Any
    ) -> Run:
        """An `include_target` of None includes it if the source has it."""
        engine = open_source(source, con)
        if include_target is None:
            include_target = _has_target(self._schema, engine.layout)
        is_training, with_target = self._mode(engine.origin, training, include_target)
        if history is not None:
            engine = self._history(is_training, with_target).opened(engine, engine.beside(history, con))
        return Run(
            engine, self._table(engine.layout, is_training, has_history=history is not None), with_target
        )

    def _mode(self, origin: Origin, training: bool | None, include_target: bool) -> tuple[bool, bool]:
        """Whether the rows are for training, and whether the output has the target."""
        if checked("training", training, bool | None) is None and self._origin.matches(origin):
            first = self._differing[0]
            raise ParameterError(
                "this is the source that was fitted, and scoring it would "
                + (
                    "skip this step"
                    if isinstance(first.step, RowStep)
                    else "leak its target into the features"
                ),
                "Pass training=True for rows to train a model on, or training=False to score them anyway.",
                step=first.name,
            )
        return bool(training), checked("include_target", include_target, bool) or bool(training)

    def _history(self, training: bool, with_target: bool) -> History:
        if not self._series:
            raise ParameterError("history needs a time-series step, such as Lag", "Leave it out.")
        return History(self._schema, self._table(_ANY_SOURCE, training, has_history=True), with_target)


def _hand_off(run: Run, keys: bool) -> handoff.HandOff:
    table = run.table
    if checked("keys", keys, bool) and not table.keys:
        raise ParameterError("keys=True needs a key", "Name one with the pipeline's key=.")
    target = table.target if run.with_target else None
    return handoff.HandOff(
        run.engine, table.rows, handoff.Features(table), target, table.keys if keys else ()
    )


def _has_target(schema: Schema, layout: Layout) -> bool:
    present = Index(layout.types or ())
    return any(each.role is Role.TARGET and present.get(each.name) for each in schema.fields)


def _checked_query(engine: Engine, outputs: Mapping[str, Column], rows: Rows = ALL_ROWS) -> str:
    check_source(reader := Reader(engine, rows=rows, lazy=True), outputs.values())
    return reader.select(outputs)


def _listed(names: Sequence[str], most: int = 8) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more if names else "no columns"
