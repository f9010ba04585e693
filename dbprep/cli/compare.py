"""`dbprep compare`."""

from pathlib import Path
from typing import Any

import click

from dbprep import evaluation, recipe
from dbprep.cli.command import Command, Job, records, tabulated
from dbprep.cli.options import FILE, source_options
from dbprep.pipeline import Pipeline


@click.command(cls=Command)
@click.argument("recipes", nargs=-1, required=True, type=FILE)
@click.option(
    "--learner",
    default="decision_tree",
    show_default=True,
    metavar="L",
    help="A learner's name, or its YAML.",
)
@click.option("--folds", default=5, show_default=True, metavar="K")
@click.option("--metric", metavar="M", help="By default accuracy for classes, and rmse for a number.")
@click.option("--group", multiple=True, metavar="COLUMN", help="Keep the rows with one value in one fold.")
@click.option("--order-by", multiple=True, metavar="COLUMN", help="Test on rows later than those that train.")
@click.option("--seed", default=0, metavar="N", help="Another gives other folds.")
@source_options
def compare(
    job: Job,
    recipes: tuple[Path, ...],
    source: Any,
    learner: str,
    folds: int,
    metric: str | None,
    group: tuple[str, ...],
    order_by: tuple[str, ...],
    seed: int,
) -> None:
    """Cross-validate RECIPES on the same folds, and compare each with the first.

    \b
    Examples:
      dbprep compare plain.yml binned.yml --db warehouse.duckdb --source train
      dbprep compare a.yml b.yml --source train.csv --learner "knn: {k: 3}" --metric auc
    """
    names = [path.stem for path in recipes]
    if len(set(names)) < len(names):
        names = list(map(str, recipes))
    pipelines = {name: Pipeline.from_yaml(path) for name, path in zip(names, recipes, strict=True)}
    form, _ = recipe.read(f"{learner}\n", "the learner")
    folding: dict[str, Any] = {"group": group or None, "order_by": order_by or None, "seed": seed}
    with job.connect(source) as con:
        rows = records(evaluation.compare(pipelines, form, source, folds, metric, con=con, **folding))
    job.give(rows, tabulated(rows))
