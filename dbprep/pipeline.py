"""A pipeline before it is fitted."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from typing import Any, Literal

from dbprep import recipe, storage
from dbprep.engines import Engine, open_source
from dbprep.errors import ColumnError, ParameterError, in_step, suggest
from dbprep.fitted import FittedPipeline
from dbprep.fitted_step import FittedStep
from dbprep.learning import learning
from dbprep.names import Namer
from dbprep.parameters import shown
from dbprep.schema import MARKERS, Field, KindName, Settings
from dbprep.sequence import refuse_misplaced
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

    def fit(self, source: Any, *, con: Any = None) -> FittedPipeline:
        """Learn from a table, view, SELECT, file, relation or data frame. Names and queries need `con`."""
        return self.fit_opened(open_source(source, con))

    def fit_transform(self, source: Any, *, con: Any = None) -> Any:
        """Fit, and return the source's training output as a lazy relation."""
        engine = open_source(source, con)
        return engine.relation(self.fit_opened(engine).training_query(engine))

    def fit_opened(self, engine: Engine) -> FittedPipeline:
        """`fit`, for a caller that has opened the source already."""
        with self.fitting(engine) as (fitted, _, _):
            return fitted

    @contextmanager
    def fitting(self, engine: Engine) -> Iterator[tuple[FittedPipeline, Table, Data]]:
        """The same, with the training output left open to learn from."""
        with learning(engine, self._settings) as (schema, layout, table, whole):
            steps, data = self._steps.values(), whole
            grouping = [name for step in steps for name in (*step.group_names, *step.order_names)]
            fitted: list[FittedStep] = []
            for name, step in self._steps.items():
                with in_step(name):
                    inputs = step.inputs(table, step.choose(table, grouping), name)
                    each = FittedStep(name, step, [column.name for column in inputs.columns], None)
                    if not each.is_idle:
                        refuse_misplaced(step, inputs, data, fitted)
                        each = replace(each, state=step.fit(data, inputs))
                    fitted.append(each)
                    table = each.apply(table, self._settings.max_columns)
                    data = data.following(table, is_row_step=isinstance(step, RowStep))
            if not table.output(with_target=False):
                raise ColumnError(
                    "the output would have no columns",
                    "The source has no features, or the steps leave none of them.",
                )
            fields = [
                _with_markers(field, whole.known_values(table.source[field.name])) for field in schema.fields
            ]
            schema = replace(schema, fields=fields)
            yield FittedPipeline(self, schema, fitted, engine.origin, built=(layout, table)), table, data

    @classmethod
    def from_yaml(cls, source: str | PathLike[str]) -> "Pipeline":
        """A pipeline from a recipe: the path of a YAML file, or the YAML itself."""
        return cls.from_plain(recipe.read(source))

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
            raise ParameterError(
                f"a recipe has no option {name!r}", suggest(name, Settings.__dataclass_fields__)
            )
        return cls(*map(step_from_plain, form["steps"]), **options)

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


def load(path: str | PathLike[str]) -> FittedPipeline:
    """Open a fitted pipeline that `save` wrote."""
    with storage.opened(path) as saved:
        return FittedPipeline.restored(Pipeline.from_plain(saved.recipe), saved)


def _with_markers(field: Field, values: Collection[Value | None] | None) -> Field:
    if values is None or sql_type(field.type).family is not Family.TEXT:
        return field
    return replace(field, markers_seen=sorted(set(MARKERS).intersection(values), key=MARKERS.index))


def _by_name(steps: Sequence[Step[Any]]) -> dict[str, Step[Any]]:
    namer = Namer()
    for step in steps:
        if not isinstance(step, Step):
            raise ParameterError(f"{shown(step)} is not a step", "Write Pipeline(Impute(), Standardize()).")
        if step.name and not namer.claim_if_free(step.name):
            raise ParameterError(f"two steps are called {step.name!r}", "Give each its own name.")
    return {step.name or namer.claim(step.type_name): step for step in steps}
