"""`dbprep run`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from dbprep.cli.apply import written
from dbprep.cli.command import Command, Job
from dbprep.cli.fit import report
from dbprep.cli.options import FILE, Saved, destination, destination_options, source_options
from dbprep.engines import Destination, open_source
from dbprep.files import drafted_text
from dbprep.pipeline import Pipeline


@click.command(cls=Command)
@click.argument("recipe", type=FILE)
@destination_options
@click.option(
    "--save", type=Saved.parse, metavar="FITTED", help="Also save the fit: a JSON file, or db:NAME."
)
@click.option("--baseline", is_flag=True, help="Save what `check` needs with it.")
@source_options
def run(
    job: Job, recipe: Path, source: Any, to: str, save: Saved | None, baseline: bool, **options: Any
) -> None:
    """Fit RECIPE on a source, then write the training output.

    Only --mode replace overwrites the file FITTED.

    \b
    Examples:
      dbprep run churn.yml --db warehouse.duckdb --source train --to features
      dbprep run churn.yml --source train.csv --to features.parquet --save churn.json
    """
    pipeline, (options, is_table) = Pipeline.from_yaml(recipe), destination(to, job.db, **options)
    if save:
        save.check(options["mode"] == "replace", recipe, source, to, job.db)
    with job.connect(source, writes=is_table or bool(save and save.is_in_db)) as con, ExitStack() as drafts:
        engine = open_source(source, con)
        engine.check_destination(Destination.of(to, **options))
        fitted = pipeline.fit_opened(engine, baseline=baseline)
        if save and not save.is_in_db:
            drafts.enter_context(drafted_text(Path(save.name), fitted.to_json()))
        rows = fitted.write(source, to, con=con, training=True, **options)
        version = fitted.save(save.name, con=con) if save and save.is_in_db else None
    about = report(job, fitted, save, version)
    job.give(about | written(job, to, rows, options))
    if save:
        job.tell(f"Saved {about['saved']}.")
