"""`dbprep show`."""

import click

from dbprep.cli.command import Command, Job, printable, records, tabulated
from dbprep.cli.options import Saved, fitted_argument


@click.command(cls=Command)
@fitted_argument
@click.option("--step", metavar="NAME", help="Show what this step learned.")
def show(job: Job, fitted: Saved, step: str | None) -> None:
    """Show the columns and steps of FITTED, or what one step learned.

    \b
    Examples:
      dbprep show churn.json
      dbprep show db:churn@2 --db warehouse.duckdb --step standardize --json
    """
    with job.connect(needs_db=fitted.is_in_db) as con:
        pipeline = fitted.load(con)
    learned = records(pipeline.learned(step))
    if step is not None:
        job.give(learned, tabulated(learned, digits=10))
        return
    inputs = [
        {"column": each.name, "type": each.type, "kind": each.kind.value, "role": each.role.value}
        for each in pipeline.plan.schema.fields
    ]
    about = {"fit_id": pipeline.fit_id, "has_baseline": pipeline.has_baseline}
    heading = f"Fit {pipeline.fit_id}, with{'' if pipeline.has_baseline else 'out'} a baseline."
    job.give(
        about
        | {
            "recipe": pipeline.pipeline.to_plain(),
            "inputs": inputs,
            "steps": learned,
            "columns": pipeline.columns,
        },
        [heading, "", *tabulated(inputs), "", *map(printable, str(pipeline).split("\n"))],
    )
