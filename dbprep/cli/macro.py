"""`dbprep macro`."""

from typing import Any

import click

from dbprep.cli.command import Command, Job
from dbprep.cli.options import Saved, fitted_argument, rows_options


@click.command(cls=Command)
@fitted_argument
@click.option("--name", required=True, metavar="NAME", help="The macro's.")
@click.option(
    "--mode", type=click.Choice(["create", "replace"]), default="create", help="Only replace overwrites."
)
@rows_options
def macro(job: Job, fitted: Saved, name: str, training: bool | None, **options: Any) -> None:
    """Store FITTED as a table macro, which any DuckDB client can run.

    \b
    Example:
      dbprep macro churn.json --db warehouse.duckdb --name churn_features
      duckdb warehouse.duckdb "SELECT * FROM churn_features('new_customers')"
    """
    with job.connect(needs_db=True, writes=True) as con:
        pipeline = fitted.load(con)
        pipeline.create_macro(name, con=con, training=bool(training), **options)
    job.tell(f"Stored the macro {name}.")
    job.give({"fit_id": pipeline.fit_id, "macro": name})
