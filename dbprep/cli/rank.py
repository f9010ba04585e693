"""`dbprep rank`."""

import math
from pathlib import Path
from typing import Any, get_args

import click

from dbprep.cli.options import connected, database_option, reported, source_option, tabulated
from dbprep.methods.contingency import Missing
from dbprep.selection import ranking
from dbprep.selection.scores import Score

_BAR_WIDTH = 30


@click.command()
@source_option
@database_option
@click.option("--target", metavar="COLUMN", help="The column to predict.")
@click.option(
    "--score",
    "scores",
    multiple=True,
    default=["info_gain"],
    show_default=True,
    metavar="NAME",
    help=f"Repeat it for several, of which the first ranks: {', '.join(get_args(Score))}.",
)
@click.option("--column", "columns", multiple=True, metavar="COLUMN", help="Rank only these features.")
@click.option("--key", multiple=True, metavar="COLUMN", help="It identifies a row, and is no feature.")
@click.option("--carry", multiple=True, metavar="COLUMN", help="It is no feature.")
@click.option("--categorical", multiple=True, metavar="COLUMN", help="Its numbers are labels.")
@click.option("--target-kind", type=click.Choice(["class", "number"]), help="What an integer target holds.")
@click.option("--missing", type=click.Choice(get_args(Missing)), default="distribute", show_default=True)
@click.option("--folds", type=int, metavar="K", help="Show how stable each rank is across so many folds.")
@click.option(
    "--sample", type=int, metavar="N", help="The most rows that relieff starts from, or svm learns from."
)
@click.option("--seed", default=0, metavar="N", help="Varies the folds and the sample.")
@click.option("--top", type=click.IntRange(1), metavar="N", help="Show only the best so many.")
def rank(
    source: str,
    db: Path | None,
    scores: tuple[Score, ...],
    columns: tuple[str, ...],
    categorical: tuple[str, ...],
    top: int | None,
    **options: Any,
) -> None:
    """Rank the features by what they say about the target.

    \b
    Examples:
      dbprep rank --source train.csv --target churned
      dbprep rank --db warehouse.duckdb --source train --target churned --score relieff --sample 1000
    """
    with reported(), connected(db, source) as con:
        kinds = dict.fromkeys(categorical, "categorical")
        found = ranking.rank(
            source, score=list(scores), columns=columns or None, kinds=kinds, con=con, **options
        )
    rows = [dict(zip(found.columns, row, strict=True)) for row in found.fetchall()[:top]]
    values = [row[scores[0]] or 0.0 for row in rows]
    longest = max(filter(math.isfinite, [0.0, *values])) or 1.0
    shown = [name for name in found.columns if name not in ("rank", "id_like")]
    heading, *lines = tabulated(shown, [[row[name] for name in shown] for row in rows])
    click.echo(heading)
    for line, row, value in zip(lines, rows, values, strict=True):
        bar = "#" * round(_BAR_WIDTH * min(max(value / longest, 0), 1))
        click.echo(f"{line}  {bar}{'  id-like' * row['id_like']}".rstrip())
