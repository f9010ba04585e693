"""The options that several commands have."""

import os
import re
from collections.abc import Callable
from functools import reduce, wraps
from pathlib import Path
from typing import Any, NamedTuple, get_args

import click

from dbprep.engines import Destination, WriteMode
from dbprep.engines.locations import Csv, File, TableName, locate
from dbprep.files import check_writable
from dbprep.fitted import FittedPipeline
from dbprep.pipeline import load

Callback = Callable[..., None]
FILE = click.Path(dir_okay=False, path_type=Path)

_CSV = {
    "delimiter": click.option("--delimiter", metavar="TEXT", help="CSV: what stands between the cells."),
    "decimal": click.option("--decimal", metavar="MARK", help="CSV: the decimal mark."),
    "thousands": click.option("--thousands", metavar="MARK", help="CSV: what groups a number's digits."),
    "date_format": click.option(
        "--date-format", multiple=True, metavar="F", help="CSV: such as %d/%m/%Y. Repeat it for several."
    ),
    "missing_marker": click.option(
        "--missing-marker",
        multiple=True,
        metavar="TEXT",
        help="CSV: what means missing. Repeat it for several.",
    ),
    "encoding": click.option("--encoding", metavar="NAME", help="CSV: such as cp1252 or utf-16."),
    "skip_rows": click.option(
        "--skip-rows", type=int, metavar="N", help="CSV: the lines above the column names."
    ),
}


class Saved(NamedTuple):
    """Where a fitted pipeline is: a file, or `db:NAME` or `db:NAME@VERSION` in the database."""

    name: str
    is_in_db: bool
    version: int | None = None

    @classmethod
    def parse(cls, text: str) -> "Saved":
        found = re.fullmatch(r"db:(.*?)(?:@(\d{1,9}))?", text, re.DOTALL)
        return cls(found[1], True, None if found[2] is None else int(found[2])) if found else cls(text, False)

    def load(self, con: Any) -> FittedPipeline:
        return load(self.name, con=con if self.is_in_db else None, version=self.version)

    def check(self, replaces: bool, *others: object) -> None:
        """Before the work, so that a mistake costs neither time nor a file."""
        if self.is_in_db:
            from dbprep.warehouse import checked_name

            checked_name(self.name)
            if self.version is not None:
                raise click.UsageError("--save takes no version: the database gives the next one.")
            return
        if any(same_file(self.name, other) for other in others):
            raise click.UsageError("--save names a file that this command already reads or writes.")
        check_writable(Path(self.name), replace=replaces)


def same_file(one: str | Path, other: object) -> bool:
    file = locate(Path(other) if isinstance(other, str) else other)
    return isinstance(file, File) and os.path.realpath(file.path) == os.path.realpath(one)


def combined(*decorators: Callable[[Any], Any]) -> Callable[[Callback], Callback]:
    return lambda callback: reduce(lambda inner, each: each(inner), reversed(decorators), callback)


def _with_csv_options(callback: Callback) -> Callback:
    @wraps(callback)
    def with_source(**options: Any) -> None:
        given = {name: value for name in _CSV if (value := options.pop(name)) not in (None, ())}
        if given:
            file = locate(options["source"])
            if not isinstance(file, File) or file.format not in ("csv", None):
                raise click.UsageError(
                    f"--{next(iter(given)).replace('_', '-')} needs a CSV file as the source."
                )
            given = {name.removesuffix("_marker"): value for name, value in given.items()}
            options["source"] = Csv(options["source"], **given)
            if isinstance(history := locate(options.get("history")), File) and history.format == "csv":
                options["history"] = Csv(options["history"], **given)
        callback(**options)

    return with_source


def destination(to: str, db: Path | None, **options: Any) -> tuple[dict[str, Any], bool]:
    """The arguments of `write`, and whether they are of a table."""
    options |= {name: options[name] or None for name in ("on", "partition_by")}
    if db is not None and same_file(db, to):
        raise click.UsageError("--to names the database. Name a table in it.")
    return options, isinstance(Destination.of(to, **options).place, TableName)


def _source_options(*, required: bool) -> Callable[[Callback], Callback]:
    help = "A table, a SELECT, or a Parquet, CSV or JSON path."
    source = click.option("--source", required=required, metavar="S", help=help)
    return combined(source, *_CSV.values(), _with_csv_options)


fitted_argument = click.argument("fitted", type=Saved.parse)
source_options, optional_source_options = _source_options(required=True), _source_options(required=False)
destination_options = combined(
    click.option("--to", required=True, metavar="T", help="A table, or a .parquet or .csv path."),
    click.option(
        "--mode",
        type=click.Choice(get_args(WriteMode)),
        default="create",
        help="create, the default, refuses to overwrite. merge replaces the rows with a new row's key.",
    ),
    click.option(
        "--on", multiple=True, metavar="COLUMN", help="Merge by these columns, in place of the key."
    ),
    click.option(
        "--partition-by", multiple=True, metavar="COLUMN", help="Write T as a folder of Parquet files."
    ),
    click.option("--view", is_flag=True, help="Make T a view."),
)
rows_options = combined(
    click.option(
        "--training/--no-training", default=None, help="Treat the rows as those to train a model on."
    ),
    click.option("--include-target", is_flag=True, help="Add the target to the output."),
)
history_option = click.option("--history", metavar="S", help="Earlier rows, for time-series steps to see.")
