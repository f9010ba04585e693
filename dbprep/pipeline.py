"""A pipeline before it is fitted."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from os import PathLike
from typing import Any, Literal

from dbprep import recipe, storage
from dbprep.drift.baseline import measure
from dbprep.engines import Engine, open_source
from dbprep.errors import ColumnError, ParameterError, at_place, in_step, suggest
from dbprep.files import as_path
from dbprep.fitted import FittedPipeline
from dbprep.fitted_step import FittedStep
from dbprep.learning import Learning, learning
from dbprep.names import Namer
from dbprep.parameters import checked, shown
from dbprep.plan import Plan
from dbprep.progress import watched
from dbprep.refitting import FIRST_FIT, Earlier
from dbprep.schema import MARKERS, Field, KindName, Settings
from dbprep.sequence import grouping, refuse_misplaced, refuse_no_rows
from dbprep.statistics import Data
from dbprep.step import RowStep, Step, step_from_plain
from dbprep.table import Table
from dbprep.types import Family, Value, sql_type


class Pipeline:
    """Steps to fit in order, and the roles of the columns that are not features.

    Args:
        target: The column to predict. It is in the output only on request.
        key: The column or columns that identify a row. They pass through untouched.
        carry: Other columns that pass through untouched.
        kinds: Kinds for columns whose type suggests another, such as `{"zip": "categorical"}`.
        target_kind: Whether an integer target holds classes or amounts.
        positive: The positive class. By default, the larger value.
        max_columns: The most columns that a step may widen the table to.
        max_values: The most groups, categories or terms that a step may remember.
        max_loadings: The most numbers in the matrix of a step such as PCA.
    """

    def __init__(
        self,
        *steps: Step[Any],
        target: str | None = None,
        key: str | Sequence[str] | None = None,
        carry: str | Sequence[str] | None = None,
        kinds: Mapping[str, KindName] | None = None,
        target_kind: Literal["class", "number"] | None = None,
        positive: Value | None = None,
        max_columns: int = Settings.max_columns,
        max_values: int = Settings.max_values,
        max_loadings: int = Settings.max_loadings,
    ) -> None:
        self._lines = recipe.Lines()
        self._steps = _by_name(steps)
        self._settings = Settings(
            target, key, carry, kinds, target_kind, positive, max_columns, max_values, max_loadings
        )

    @property
    def steps(self) -> dict[str, Step[Any]]:
        """The steps by name, in order."""
        return dict(self._steps)

    @property
    def settings(self) -> Settings:
        return self._settings

    def fit(
        self,
        source: Any,
        *,
        con: Any = None,
        like: FittedPipeline | None = None,
        baseline: bool | None = None,
    ) -> FittedPipeline:
        """Learn from a table, view, SELECT, file, relation or data frame. Names and queries need `con`.

        Args:
            like: An earlier fit whose output columns and categories to keep, and its values where the new
                ones agree within rounding.
            baseline: Also store the features' distributions, for `check`. By default, as `like` does.
        """
        if not isinstance(like, FittedPipeline | None):
            raise ParameterError(f"like is {shown(like)}", "Pass a fitted pipeline, such as dp.load(path).")
        if checked("baseline", baseline, bool | None) is None:
            baseline = bool(like and like.has_baseline)
        earlier = Earlier(like)
        return self.fit_opened(open_source(earlier.source(source), con), earlier, baseline=bool(baseline))

    def fit_transform(self, source: Any, *, con: Any = None) -> Any:
        """Fit, and return the source's training output as a lazy relation."""
        engine = open_source(source, con)
        return engine.relation(self.fit_opened(engine).plan.training_query(engine))

    def validate(self, source: Any, *, con: Any = None) -> list[str]:
        """Check the steps against a source's columns and types, without fitting. A mistake is an error.

        Gives what only a fit can settle, such as the name of a column that depends on the data.
        """
        from dbprep.validation import validate

        with self._lines.blamed():
            return validate(self._steps, self._settings, open_source(source, con))

    def fit_opened(
        self, engine: Engine, earlier: Earlier = FIRST_FIT, *, baseline: bool = False
    ) -> FittedPipeline:
        """`fit`, for a caller that has opened the source already."""
        with self.fitting(engine, earlier, baseline=baseline) as (fitted, _, _):
            return fitted

    @contextmanager
    def fitting(
        self, engine: Engine, earlier: Earlier = FIRST_FIT, *, baseline: bool = False
    ) -> Iterator[tuple[FittedPipeline, Table, Data]]:
        """The same, with the training output left open to learn from."""
        fitted: list[FittedStep] = []
        names = [*self._steps, "finishing"]
        with ExitStack() as stack:
            with (
                self._lines.blamed(),
                watched("Fitting", "steps", lambda: (len(fitted), len(self._steps), names[len(fitted)])),
            ):
                start = stack.enter_context(learning(engine, self._settings, earlier.fields(self._settings)))
                table, data = self._fit_steps(start, earlier, fitted)
                fields = [
                    _with_markers(field, start.data.known_values(table.source[field.name]))
                    for field in start.schema.fields
                ]
                schema, built = replace(start.schema, fields=fields), (start.engine.layout, table)
                plan = Plan(schema, fitted, engine.origin, self._settings.max_columns, built)
                earlier.refuse_other_columns(plan)
                measured = measure(start.engine, plan, self._settings) if baseline else None
            yield FittedPipeline(self, plan, measured), table, data

    def _fit_steps(self, start: Learning, earlier: Earlier, fitted: list[FittedStep]) -> tuple[Table, Data]:
        """Adds each step to `fitted`."""
        table, data = start.table, start.data
        for (name, step), before in zip(self._steps.items(), earlier.steps(self._steps), strict=False):
            with in_step(name):
                kept = before if earlier.keeps_columns else None
                chosen = (
                    table.named(kept.columns) if kept else step.choose(table, grouping(self._steps.values()))
                )
                inputs = step.inputs(table, chosen, name)
                each = FittedStep(name, step, [column.name for column in inputs.columns], None)
                if not each.is_idle:
                    refuse_misplaced(step, inputs, fitted)
                    refuse_no_rows(step, data, fitted)
                    each = replace(each, state=earlier.state(step, data, inputs, before, fitted))
                table = each.apply(table, self._settings.max_columns)
                data = data.following(table, is_row_step=isinstance(step, RowStep))
                fitted.append(each)
        if not table.output(with_target=False):
            raise ColumnError(
                "the output would have no columns",
                "The source has no features, or the steps leave none of them.",
            )
        return table, data

    @classmethod
    def from_yaml(cls, source: str | PathLike[str]) -> "Pipeline":
        """A pipeline from a recipe: the path of a YAML file, or the YAML itself."""
        form, lines = recipe.read(source)
        with lines.blamed():
            pipeline = cls.from_plain(form)
        pipeline._lines = lines.of_steps(list(pipeline.steps))
        return pipeline

    def to_yaml(self, path: str | PathLike[str] | None = None) -> str:
        """The recipe as YAML, which is also written to `path` if there is one."""
        for name, step in self._steps.items():
            if not all(part.has_recipe for part in step.nested()):
                problem = "a recipe cannot hold a scikit-learn estimator or a function"
                raise ParameterError(problem, "Use dbprep's own, or keep this pipeline in Python.", step=name)
        return recipe.write(self.to_plain(), path)

    @classmethod
    def from_plain(cls, form: Any) -> "Pipeline":
        """A pipeline from a recipe that is already parsed into dicts and lists."""
        if not isinstance(form, Mapping) or not isinstance(form.get("steps"), list):
            raise ParameterError(
                "a recipe needs a list called steps", "Start one with `steps:` on its own line."
            )
        options = {name: value for name, value in form.items() if name != "steps"}
        for name in options.keys() - Settings.__dataclass_fields__.keys():
            with at_place(name):
                remedy = suggest(name, ["steps", *Settings.__dataclass_fields__])
                raise ParameterError(f"a recipe has no option {name!r}", remedy)
        steps = []
        for position, step in enumerate(form["steps"]):
            with at_place("steps", position):
                steps.append(step_from_plain(step))
        return cls(*steps, **options)

    def to_plain(self, *, defaults: bool = False) -> dict[str, Any]:
        steps = [{step.type_name: step.to_plain(defaults=defaults)} for step in self._steps.values()]
        return self._settings.to_plain(defaults=defaults) | {"steps": steps}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pipeline) and self.to_plain() == other.to_plain()

    def __hash__(self) -> int:
        return hash((*self._steps.values(), self._settings))

    def __repr__(self) -> str:
        lines = [*map(repr, self._steps.values()), *self._settings.arguments()]
        return "Pipeline(" + "".join(f"\n    {line}," for line in lines) + ("\n)" if lines else ")")


def load(where: str | PathLike[str], *, con: Any = None, version: int | None = None) -> FittedPipeline:
    """Open a fitted pipeline that `save` wrote: a file or, with `con`, a name's latest or given version."""
    if con is None:
        if version is not None:
            raise ParameterError("a file has no versions", "Pass con= to load from a database.")
        return from_json(str(where), lambda: as_path(where).read_text(encoding="utf-8-sig"))
    from dbprep import warehouse

    content = warehouse.content(where, con, version)
    return from_json(str(where), lambda: content)


def from_json(name: str, read: Callable[[], str]) -> FittedPipeline:
    with storage.opened(name, read) as saved:
        return FittedPipeline.restored(Pipeline.from_plain(saved.recipe), saved)


def _with_markers(field: Field, values: Collection[Value | None] | None) -> Field:
    if values is None or sql_type(field.type).family is not Family.TEXT:
        return field
    return replace(field, markers_seen=sorted(set(MARKERS).intersection(values), key=MARKERS.index))


def _by_name(steps: Sequence[Step[Any]]) -> dict[str, Step[Any]]:
    namer = Namer()
    for position, step in enumerate(steps):
        if not isinstance(step, Step):
            raise ParameterError(f"{shown(step)} is not a step", "Write Pipeline(Impute(), Standardize()).")
        if step.name and not namer.claim_if_free(step.name):
            with at_place("steps", position):
                raise ParameterError(f"two steps are called {step.name!r}", "Give each its own name.")
    return {step.name or namer.claim(step.type_name): step for step in steps}
