"""A pipeline after it is fitted."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import TYPE_CHECKING, Any

from dbprep import handoff, storage
from dbprep.engines import Engine, Layout, Origin, WriteMode, open_source, relation_of, standalone_layout
from dbprep.errors import FittedFileError, ParameterError, in_step, suggest
from dbprep.inverse import restored_columns
from dbprep.names import Index
from dbprep.parameters import Count, Names, as_tuple, checked
from dbprep.reading import Reader
from dbprep.schema import Role, Schema
from dbprep.scoring import check_source
from dbprep.sql import composer
from dbprep.sql.columns import Column, Label
from dbprep.sql.templates import Dialect
from dbprep.step import Inputs, Step
from dbprep.table import Table

if TYPE_CHECKING:
    from dbprep.pipeline import Pipeline

_ANY_SOURCE = Layout("")


@dataclass(frozen=True, eq=False)
class FittedStep:
    name: str
    step: Step[Any]
    columns: list[str]
    state: Any

    @property
    def is_idle(self) -> bool:
        return self.step.needs_columns and not self.columns

    def inputs(self, table: Table) -> Inputs:
        return self.step.inputs(table, table.named(self.columns), self.name)

    def apply(self, table: Table, max_columns: int) -> Table:
        if self.is_idle:
            return table
        with in_step(self.name):
            step, inputs = self.step, self.inputs(table)
            leaving, outputs = step.replaced(self.state, inputs), step.outputs(self.state, inputs)
            return table.after(Label(self.name, step.summary), leaving, outputs, max_columns)


class FittedPipeline:
    """What a pipeline learned, ready to apply. It never changes, and holds no connection and no rows.

    The methods that give output leave the target out, unless `training` or `include_target` is true.
    With `training`, the rows are treated as those that the pipeline learned from, and are cross-fitted.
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
        self._differing = [each.name for each in steps if not each.is_idle and each.step.differs_in_training]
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
        self, source: Any, *, con: Any = None, training: bool | None = None, include_target: bool = False
    ) -> Any:
        """The output for a source, as a lazy DuckDB relation."""
        engine = open_source(source, con)
        return engine.relation(self._query(engine, training, include_target))

    def write(
        self,
        source: Any,
        destination: str | PathLike[str],
        *,
        con: Any = None,
        mode: WriteMode = "create",
        training: bool | None = None,
        include_target: bool = False,
    ) -> None:
        """Write the output to a table, or to a .parquet or .csv file. Only `mode="replace"` overwrites."""
        engine = open_source(source, con)
        engine.check_destination(destination, checked("mode", mode, WriteMode))
        outputs = self._outputs(engine.layout, engine.origin, training, include_target)
        with Reader(engine, outputs.values()) as reader:
            check_source(reader, outputs.values())
            query = reader.select(outputs)
            reader.engine.write(query, destination, mode)

    def long(
        self, source: Any, *, con: Any = None, training: bool | None = None, include_target: bool = False
    ) -> Any:
        """A lazy relation of the key, `feature` and `value` for each value that is not 0, in no set order."""
        engine = open_source(source, con)
        table = self._table(engine.layout, engine.origin, training)
        return engine.relation(handoff.long_query(engine, table, _with_target(training, include_target)))

    def to_numpy(
        self, source: Any, *, con: Any = None, training: bool | None = None, keys: bool = False
    ) -> tuple[Any, ...]:
        """`(X, y)` in the source's order, and with `keys` `(X, y, keys)`.

        X is a SciPy CSR array if a feature is sparse. y is None if the source has no target.
        """
        return self._hand_off(source, con, training, keys).whole()

    def batches(
        self,
        source: Any,
        *,
        size: int = 65_536,
        con: Any = None,
        training: bool | None = None,
        keys: bool = False,
    ) -> Iterator[tuple[Any, ...]]:
        """What `to_numpy` gives, `size` rows at a time. The connection is busy until the last one."""
        return self._hand_off(source, con, training, keys).in_batches(checked("size", size, Count))

    def to_scipy(
        self, source: Any, *, con: Any = None, training: bool | None = None
    ) -> tuple[Any, list[str]]:
        """The features as a SciPy CSR array in the source's order, and the names of its columns."""
        engine = open_source(source, con)
        features = handoff.Features(self._table(engine.layout, engine.origin, training), as_sparse=True)
        return handoff.HandOff(engine, features).whole()[0], features.names

    def sql(
        self,
        source: str | PathLike[str],
        *,
        dialect: Dialect = "duckdb",
        con: Any = None,
        training: bool | None = None,
        include_target: bool = False,
    ) -> str:
        """One standalone SELECT of the output. With `con`, the source is checked first, as in `transform`."""
        layout, dialect = standalone_layout(source), checked("dialect", dialect, Dialect)
        if con is not None:
            return self._query(open_source(source, con), training, include_target)
        outputs = self._outputs(layout, Origin(source), training, include_target)
        return composer.select(layout.sql, outputs, dialect)

    def training_query(self, engine: Engine) -> str:
        """The SELECT of the training output, for the source that fit has just checked."""
        outputs = self._outputs(engine.layout, engine.origin, True, True)
        return composer.select(engine.layout.sql, outputs, engine.dialect)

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

    def _tables(self, layout: Layout, training: bool = False) -> list[Table]:
        """The table before the first step, and after each."""
        tables = [Table.read(self._schema, layout, training=training)]
        for step in self._steps:
            tables.append(step.apply(tables[-1], self._pipeline.settings.max_columns))
        return tables

    def _query(self, engine: Engine, training: bool | None, include_target: bool) -> str:
        return _checked_query(engine, self._outputs(engine.layout, engine.origin, training, include_target))

    def _hand_off(self, source: Any, con: Any, training: bool | None, keys: bool) -> handoff.HandOff:
        engine = open_source(source, con)
        table = self._table(engine.layout, engine.origin, training)
        target = table.target if training or _has_target(self._schema, engine.layout) else None
        if checked("keys", keys, bool) and not table.keys:
            raise ParameterError("keys=True needs a key", "Name one with the pipeline's key=.")
        return handoff.HandOff(engine, handoff.Features(table), target, table.keys if keys else ())

    def _outputs(
        self, layout: Layout, origin: Origin, training: bool | None, include_target: bool
    ) -> Mapping[str, Column]:
        return self._table(layout, origin, training).output(
            with_target=_with_target(training, include_target)
        )

    def _table(self, layout: Layout, origin: Origin, training: bool | None) -> Table:
        """After the last step."""
        if checked("training", training, bool | None) is None and self._origin.matches(origin):
            raise ParameterError(
                "this is the source that was fitted, and scoring it would leak its target into the features",
                "Pass training=True for rows to train a model on, or training=False to score them anyway.",
                step=self._differing[0],
            )
        last, table = self._built
        suits_mode = table.training == bool(training) or not (self._differing or table.has_draws)
        if not suits_mode or (layout.types, layout.is_text) != (last.types, last.is_text):
            table = self._tables(layout, bool(training))[-1]
            self._built = (layout, table)
        return table


def _with_target(training: bool | None, include_target: bool) -> bool:
    return checked("include_target", include_target, bool) or bool(training)


def _has_target(schema: Schema, layout: Layout) -> bool:
    present = Index(layout.types or ())
    return any(each.role is Role.TARGET and present.get(each.name) for each in schema.fields)


def _checked_query(engine: Engine, outputs: Mapping[str, Column]) -> str:
    check_source(Reader(engine, lazy=True), outputs.values())
    return composer.select(engine.layout.sql, outputs, engine.dialect)


def _listed(names: Sequence[str], most: int = 8) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more if names else "no columns"
