"""Cross-validation of a whole pipeline with a learner."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from dbprep.engines import open_source, relation_of
from dbprep.errors import DbprepError, ParameterError
from dbprep.evaluation import scores
from dbprep.evaluation.folding import Folding, Part, parts
from dbprep.evaluation.scores import Metric, Predictions
from dbprep.learners.base import Learner
from dbprep.learners.estimator import as_learner
from dbprep.learners.task import Task
from dbprep.parameters import shown
from dbprep.pipeline import Pipeline
from dbprep.reading import Reader
from dbprep.schema import Kind
from dbprep.scoring import check_source
from dbprep.sql import views
from dbprep.sql.columns import formula
from dbprep.step import Inputs
from dbprep.steps.learned import per_class_columns
from dbprep.types import BOOLEAN

Names = str | Sequence[str] | None


class Result(NamedTuple):
    score: float
    train_rows: int
    test_rows: int


def cross_validate(
    pipeline: Pipeline,
    learner: Any,
    source: Any,
    folds: int = 5,
    metric: Metric = None,
    *,
    stratify: bool | str | Sequence[str] = True,
    group: Names = None,
    order_by: Names = None,
    seed: int = 0,
    con: Any = None,
) -> Any:
    """A relation of `fold`, `score`, `train_rows` and `test_rows`. Each fold fits everything anew.

    Args:
        learner: One of `dp.learners`, or a scikit-learn estimator.
        metric: A name, or a function of a fold's predictions. By default "accuracy" or "rmse".
        stratify: Keep the target's classes or quantiles in proportion, or those of other columns.
        group: Keep the rows with one value of this column in one fold.
        order_by: Test on rows later than those that train. Time-series steps make it the default.
        seed: Another gives other folds.
    """
    learner, folding = as_learner(learner), Folding(folds, stratify, group, order_by, seed)
    scores.check(metric)
    with parts(open_source(source, con), [checked_pipeline(pipeline)], folding) as found:
        rows = [
            {"fold": at} | each._asdict() for at, each in enumerate(results(pipeline, learner, found, metric))
        ]
    return relation_of(rows, empty="fold")


def checked_pipeline(given: Any) -> Pipeline:
    if not isinstance(given, Pipeline):
        remedy = "Pass dp.Pipeline(..., target=...), or a fitted pipeline's .pipeline."
        raise ParameterError(f"{shown(given)} is not a pipeline that is still to be fitted", remedy)
    return given


def results(pipeline: Pipeline, learner: Learner, found: Sequence[Part], metric: Metric) -> list[Result]:
    done: list[Result] = []
    try:
        done.extend(_result(pipeline, learner, part, metric) for part in found)
    except DbprepError as error:
        error.problem = f"in fold {len(done)}, {error.problem}"
        raise
    return done


def _result(pipeline: Pipeline, learner: Learner, part: Part, metric: Metric) -> Result:
    settings: dict[str, Any] = pipeline.settings.options() | {"target_kind": part.target_kind}
    pipeline = Pipeline(*pipeline.steps.values(), **settings)
    with pipeline.fitting(part.train) as (fitted, table, data):
        task = Task.of_target(data, Inputs(table.features, (), table, "learner"))
        classes, score = task.labels.classes, scores.scorer(metric, of_classes=bool(task.classes))
        engine, table, _ = fitted.plan.scoring_run(part.test, part.train)
        assert table.target
        target = views.finite(table.target) if table.target.kind is Kind.NUMERIC else table.target
        actual = views.category(target) if classes else views.double(target)
        rows = table.rows.kept(formula("rows.is_present", actual, type=BOOLEAN))
        with Reader(engine, table.columns.values(), rows) as reader:
            check_source(reader, table.features)
            with learner.scored(task, reader, table, [actual]) as (scored, (actual,), prediction):
                prefix = "probability" if prediction.probabilities else "score"
                per_class = prediction.probabilities or prediction.scores
                names = (
                    dict(zip(classes or (), per_class_columns(prefix, classes or ()), strict=True))
                    if per_class
                    else {}
                )
                columns = {"actual": actual, "predicted": prediction.in_type_of(target, classes)}
                if callable(metric) or metric in ("auc", "log_loss"):
                    columns |= dict(zip(names.values(), per_class, strict=True))
                query = scored.select(columns, order="any")
                with scored.engine.staged(query) as stored:
                    positive = (
                        classes[task.labels.outcome.positive] if classes and part.has_positive else None
                    )
                    relation = stored.relation(Reader(stored).summarize("statistics/rows.everything"))
                    found = Predictions(relation, positive, names if prediction.probabilities else {}, names)
                    ((size,),) = Reader(stored).fetch("statistics/rows.count")
                    return Result(score(found), learner.rows_seen(task), size)
