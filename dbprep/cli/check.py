"""`dbprep check`."""

from typing import Any

import click

from dbprep.cli.command import CHECK_FAILED, Command, Job, records, tabulated
from dbprep.cli.options import Saved, fitted_argument, source_options

_LIMIT: dict[str, Any] = {"type": click.FloatRange(0), "metavar": "X"}


@click.command(cls=Command)
@fitted_argument
@click.option("--max-psi", **_LIMIT, help="The population stability index. Usually 0.25.")
@click.option("--max-missing", **_LIMIT, help="The change in a missing share. Usually 0.1.")
@click.option("--max-unseen", **_LIMIT, help="The share of unseen categories. Usually 0.05.")
@click.option("--max-out-of-range", **_LIMIT, help="The share outside the fitted range. Usually 0.05.")
@source_options
def check(job: Job, fitted: Saved, source: Any, **limits: Any) -> None:
    """Compare a source's features with those that FITTED learned from. Exits with 3 if any check fails.

    A limit that is not given is raised to what chance explains, so that a small batch passes.

    \b
    Examples:
      dbprep check churn.json --source today.csv
      dbprep check db:churn --db warehouse.duckdb --source today --max-psi 0.1 --max-unseen 0 --json
    """
    with job.connect(source, needs_db=fitted.is_in_db) as con:
        checks = records(fitted.load(con).check(source, con=con, **limits))
    failures = sum(not each["passed"] for each in checks)
    telling = [each for each in checks if each["check"] != "schema" or each["detail"]]
    lines = tabulated([each | {"passed": "yes" if each["passed"] else "NO"} for each in telling], digits=3)
    job.give({"passed": not failures, "checks": checks}, lines)
    job.tell(
        f"{failures} of {len(checks)} checks failed." if failures else f"All {len(checks)} checks passed."
    )
    if failures:
        click.get_current_context().exit(CHECK_FAILED)
