"""What the commands share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from dbprep.engines import connect
from dbprep.engines.locations import TableName, locate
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


def connected(db: Path | None, source: str) -> Any:
    """For reading alone."""
    if db is None and isinstance(locate(source), TableName):
        raise no_database()
    return connect(db, read_only=True)


def tabulated(heading: Sequence[str], rows: Sequence[Sequence[object]]) -> list[str]:
    """Lines of a name and then figures."""
    cells = [heading, *(list(map(_cell, row)) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]) for name, *figures in cells
    ]


def _cell(value: object) -> str:
    if isinstance(value, str):  # a name must not steer the terminal
        return "".join(each if each.isprintable() else repr(each)[1:-1] for each in value)
    return "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)
