"""`dbprep fit`."""

from pathlib import Path
from typing import Any

import click

from dbprep.cli.command import Command, Job
from dbprep.cli.options import FILE, Saved, same_file, source_options
from dbprep.fitted import FittedPipeline
from dbprep.pipeline import Pipeline


@click.command(cls=Command)
@click.argument("recipe", type=FILE)
@click.option(
    "--save",
    required=True,
    type=Saved.parse,
    metavar="FITTED",
    help="A JSON file, or db:NAME for the database.",
)
@click.option("--like", type=Saved.parse, metavar="FITTED", help="Keep this fit's columns and categories.")
@click.option("--baseline/--no-baseline", default=True, help="Store what `check` needs; the default.")
@click.option(
    "--mode",
    type=click.Choice(["create", "replace"]),
    default="create",
    help="Only replace overwrites a file, unless --like names it.",
)
@source_options
def fit(
    job: Job, recipe: Path, source: Any, save: Saved, like: Saved | None, baseline: bool, mode: str
) -> None:
    """Learn RECIPE from a source, and save the fitted pipeline.

    \b
    Examples:
      dbprep fit churn.yml --source train.csv --save churn.json
      dbprep fit churn.yml --db warehouse.duckdb --source train --save db:churn
      dbprep fit churn.yml --source train.parquet --like churn.json --save churn.json
    """
    pipeline = Pipeline.from_yaml(recipe)
    is_refit = like is not None and not like.is_in_db and same_file(like.name, save.name)
    save.check(mode == "replace" or is_refit, recipe, source, job.db)
    with job.connect(source, needs_db=bool(like and like.is_in_db), writes=save.is_in_db) as con:
        fitted = pipeline.fit(source, con=con, like=like.load(con) if like else None, baseline=baseline)
        version = fitted.save(save.name, con=con if save.is_in_db else None)
    about = report(job, fitted, save, version)
    job.tell(f"Saved {about['saved']}: fit {fitted.fit_id}, with {len(fitted.columns):,} output columns.")
    job.give(about)


def report(job: Job, fitted: FittedPipeline, save: Saved | None, version: int | None) -> dict[str, Any]:
    for name in fitted.idle_steps:
        job.tell(f"The step {name!r} selected no column.")
    saved = save and (f"db:{save.name}@{version}" if save.is_in_db else save.name)
    return {
        "fit_id": fitted.fit_id,
        "saved": saved,
        "columns": fitted.columns,
        "idle_steps": fitted.idle_steps,
    }
