"""`dbprep run`."""

from pathlib import Path
from typing import get_args

import click

from dbprep.cli.options import FILE, database_option, no_database, reported, source_option
from dbprep.engines import WriteMode, connect, open_source
from dbprep.engines.locations import File, TableName, locate
from dbprep.files import check_writable
from dbprep.pipeline import Pipeline


@click.command()
@click.argument("recipe", type=FILE)
@source_option
@click.option("--to", "destination", required=True, metavar="T", help="A table, or a .parquet or .csv path.")
@database_option
@click.option("--save", type=FILE, metavar="FITTED", help="Also save the fitted pipeline, as JSON.")
@click.option(
    "--mode",
    type=click.Choice(get_args(WriteMode)),
    default="create",
    show_default=True,
    help="Only replace overwrites T and FITTED.",
)
def run(
    recipe: Path, source: str, destination: str, db: Path | None, save: Path | None, mode: WriteMode
) -> None:
    """Fit RECIPE on a source, then write the training output.

    \b
    Examples:
      dbprep run churn.yml --db warehouse.duckdb --source train --to features
      dbprep run churn.yml --source train.csv --to features.parquet --save churn.json
    """
    with reported():
        pipeline = Pipeline.from_yaml(recipe)
        reads_table, writes_table = (not isinstance(locate(each), File) for each in (source, destination))
        if db is None and (writes_table or isinstance(locate(source), TableName)):
            raise no_database()
        if db is not None and not db.exists() and (reads_table or not writes_table):
            raise click.UsageError(f"the database {str(db)!r} does not exist.")
        if db is not None and db.resolve() == Path(destination).resolve():
            raise click.UsageError("--to names the database. Name a table in it.")
        if save is not None:
            _check_save(save, mode, [recipe, Path(source), Path(destination), db])
        with connect(db, read_only=not writes_table) as con:
            engine = open_source(source, con)
            engine.check_destination(destination, mode)
            fitted = pipeline.fit_opened(engine)
            for name in fitted.idle_steps:
                click.echo(f"The step {name!r} selected no column.", err=True)
            fitted.write(source, destination, con=con, mode=mode, training=True)
        if save is not None:
            fitted.save(save)
    click.echo(f"Wrote {destination}" + (f" and {save}." if save else "."), err=True)


def _check_save(save: Path, mode: WriteMode, others: list[Path | None]) -> None:
    """Before the work, so that a mistake costs neither time nor a file."""
    if any(other and other.resolve() == save.resolve() for other in others):
        raise click.UsageError("--save names a file that this command already reads or writes.")
    check_writable(save, replace=mode == "replace")
