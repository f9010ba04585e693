"""What the commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from dbprep.errors import DbprepError

FILE = click.Path(dir_okay=False, path_type=Path)

source_option = click.option(
    "--source", required=True, metavar="S", help="A table, a SELECT, or a Parquet, CSV or JSON path."
)
database_option = click.option("--db", type=FILE, help="The DuckDB file that holds the tables.")


def no_database() -> click.UsageError:
    return click.UsageError("a table needs --db, the DuckDB file that holds it.")


@contextmanager
def reported() -> Iterator[None]:
    """A message in place of a traceback."""
    try:
        yield
    except DbprepError as error:
        raise click.ClickException(str(error)) from error
