"""`dbprep validate`."""

from pathlib import Path
from typing import Any

import click

from dbprep.cli.command import Command, Job
from dbprep.cli.options import FILE, optional_source_options
from dbprep.pipeline import Pipeline


@click.command(cls=Command)
@click.argument("recipe", type=FILE)
@optional_source_options
def validate(job: Job, recipe: Path, source: Any) -> None:
    """Check the steps and options of RECIPE and, with a source, its columns and their kinds.

    Nothing is fitted, so an empty table will do.

    \b
    Examples:
      dbprep validate churn.yml
      dbprep validate churn.yml --db warehouse.duckdb --source train
    """
    pipeline, notes = Pipeline.from_yaml(recipe), ["no --source was given, so no column was checked."]
    if source is not None:
        with job.connect(source) as con:
            notes = pipeline.validate(source, con=con)
    for note in notes:
        job.tell(f"Note: {note}")
    job.give({"valid": True, "notes": notes}, [f"{recipe} is valid."])
