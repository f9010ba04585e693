"""A pipeline after it is fitted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any

from dbprep import storage
from dbprep.engines import Engine, Layout, WriteMode, open_source, relation_of, standalone_layout
from dbprep.errors import FittedFileError, ParameterError, in_step, suggest
from dbprep.parameters import checked
from dbprep.schema import Schema
from dbprep.scoring import check_source
from dbprep.sql import composer
from dbprep.sql.columns import Column, Label
from dbprep.sql.templates import Dialect
from dbprep.step import Inputs, Step
from dbprep.table import Table

if TYPE_CHECKING:
    from dbprep.pipeline import Pipeline

_ANY_SOURCE = Layout("")


@dataclass(frozen=True)
class FittedStep:
    name: str
    step: Step[Any]
    columns: list[str]
    state: Any  # None if there are no columns

    def inputs(self, table: Table) -> Inputs:
        return self.step.inputs(table, table.named(self.columns))

    def apply(self, table: Table, max_columns: int) -> Table:
        if not self.columns:
            return table
        with in_step(self.name):
            inputs = self.inputs(table)
            outputs = self.step.outputs(self.state, inputs)
            label = Label(self.name, self.step.summary)
            return table.after(label, inputs.columns, outputs, keep=self.step.keep, limit=max_columns)


class FittedPipeline:
    """What a pipeline learned, ready to apply. It never changes, and holds no connection and no rows.

    The methods that give output leave the target out, unless `training` or `include_target` is true.
    """

    def __init__(
        self,
        pipeline: "Pipeline",
        schema: Schema,
        steps: Sequence[FittedStep],
        built: tuple[Layout, Table] | None = None,
    ) -> None:
        self._pipeline = pipeline
        self._schema = schema
        self._steps = tuple(steps)
        # The last table built. The next source usually has the same columns.
        self._built = built or (_ANY_SOURCE, self._tables(_ANY_SOURCE)[-1])

    @property
    def pipeline(self) -> "Pipeline":
        return self._pipeline

    @property
    def columns(self) -> list[str]:
        """The names of the output columns, in order, without the target."""
        return list(self._built[1].output(with_target=False))

    def transform(
        self, source: Any, *, con: Any = None, training: bool | None = None, include_target: bool = False
    ) -> Any:
        """The output for a source, as a lazy DuckDB relation."""
        engine = open_source(source, con)
        return engine.relation(self.query(engine, with_target=_wants_target(training, include_target)))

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
        engine.write(
            self.query(engine, with_target=_wants_target(training, include_target)), destination, mode
        )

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
        layout, with_target = standalone_layout(source), _wants_target(training, include_target)
        dialect = checked("dialect", dialect, Dialect)
        if con is not None:
            return self.query(open_source(source, con), with_target=with_target)
        return composer.select(layout.sql, self._outputs(layout, with_target), dialect)

    def query(self, engine: Engine, *, with_target: bool) -> str:
        """The SELECT for a source that is opened already, once the source has passed its checks."""
        outputs = self._outputs(engine.layout, with_target)
        check_source(engine, outputs.values())
        return composer.select(engine.layout.sql, outputs, engine.dialect)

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
        for each, before in zip(self._steps, tables, strict=False):
            if each.name == name:
                rows = each.step.learned(each.state, each.inputs(before)) if each.columns else ()
                return relation_of(list(rows), empty="column")
        raise ParameterError(f"there is no step called {name!r}", suggest(name, self._pipeline.steps))

    def save(self, path: str | PathLike[str]) -> None:
        """Write a JSON file for `dbprep.load`, in place of any file at that path."""
        storage.write(self._saved(), path)

    @classmethod
    def restored(cls, pipeline: "Pipeline", saved: storage.Saved) -> "FittedPipeline":
        steps = [
            FittedStep(name, step, each.columns, each.state_as(step.state_type()))
            for (name, step), each in zip(pipeline.steps.items(), saved.steps, strict=True)
        ]
        fitted = cls(pipeline, saved.input, steps)
        if fitted.columns != saved.output:
            raise FittedFileError("its steps do not give the output columns that it lists")
        fitted.sql("t")  # a state that cannot become SQL is refused now, not at its first use
        return fitted

    def __reduce__(self) -> tuple[Any, ...]:
        """Lets it go to worker processes."""
        return FittedPipeline, (self._pipeline, self._schema, self._steps)

    def __repr__(self) -> str:
        lines = [
            f"FittedPipeline: {len(self._schema.fields)} input columns, {len(self.columns)} output columns"
        ]
        lines += [f"  {each.name}: {each.step!r} on {_listed(each.columns)}" for each in self._steps]
        return "\n".join([*lines, f"  output: {_listed(self.columns)}"])

    def _saved(self) -> storage.Saved:
        steps = [storage.SavedStep(each.name, each.columns, each.state) for each in self._steps]
        return storage.Saved(self._pipeline.to_plain(defaults=True), self._schema, steps, self.columns)

    def _tables(self, layout: Layout) -> list[Table]:
        """The table before the first step, and after each."""
        tables = [Table.read(self._schema, layout)]
        for step in self._steps:
            tables.append(step.apply(tables[-1], self._pipeline.settings.max_columns))
        return tables

    def _outputs(self, layout: Layout, with_target: bool) -> Mapping[str, Column]:
        last, table = self._built
        if (layout.types, layout.is_text) != (last.types, last.is_text):
            table = self._tables(layout)[-1]
            self._built = (layout, table)
        return table.output(with_target=with_target)


def _wants_target(training: bool | None, include_target: bool) -> bool:
    return bool(checked("training", training, bool | None)) | bool(
        checked("include_target", include_target, bool)
    )


def _listed(names: Sequence[str], most: int = 8) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more if names else "no columns"
