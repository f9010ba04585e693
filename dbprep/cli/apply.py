"""`dbprep apply`."""

from typing import Any

import click

from dbprep.cli.command import Command, Job
from dbprep.cli.options import (
    Saved,
    destination,
    destination_options,
    fitted_argument,
    history_option,
    rows_options,
    source_options,
)


@click.command(cls=Command)
@fitted_argument
@destination_options
@rows_options
@history_option
@source_options
def apply(job: Job, fitted: Saved, source: Any, to: str, history: Any, **options: Any) -> None:
    """Write the output of FITTED for a source: all of it, or nothing.

    FITTED is a file, or db:NAME or db:NAME@VERSION in the database.

    \b
    Examples:
      dbprep apply churn.json --source today.csv --to features.parquet
      dbprep apply churn.json --db warehouse.duckdb --source today --to features --mode merge
      dbprep apply db:churn --db warehouse.duckdb --source today --to lake/ --partition-by day --mode append
    """
    rows_wanted = {name: options.pop(name) for name in ("training", "include_target")}
    options, is_table = destination(to, job.db, **options)
    pipeline = None if fitted.is_in_db else fitted.load(None)  # a bad file must not start a database
    with job.connect(source, history, needs_db=fitted.is_in_db, writes=is_table) as con:
        pipeline = pipeline or fitted.load(con)
        rows = pipeline.write(source, to, con=con, history=history, **options, **rows_wanted)
    job.give(written(job, to, rows, options) | ({"fit_id": pipeline.fit_id} if job.as_json else {}))


def written(job: Job, to: str, rows: int, options: dict[str, Any]) -> dict[str, Any]:
    job.tell(
        f"Wrote the view {to}." if options["view"] else f"Wrote {rows:,} row{'s' * (rows != 1)} to {to}."
    )
    return {"destination": to, "mode": options["mode"], "rows": None if options["view"] else rows}
