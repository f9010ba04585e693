"""The `dbprep` command."""

import click

import dbprep
from dbprep.cli.compare import compare
from dbprep.cli.rank import rank
from dbprep.cli.run import run


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(dbprep.__version__, prog_name="dbprep")
def main() -> None:
    """Data-mining preprocessing inside the database."""


main.add_command(run)
main.add_command(compare)
main.add_command(rank)
