"""`dbprep rank`."""

import math
from collections.abc import Iterator
from typing import Any, get_args

import click

from dbprep.cli.command import Command, Job, records, tabulated
from dbprep.cli.options import source_options
from dbprep.methods.contingency import Missing
from dbprep.selection import ranking
from dbprep.selection.scores import Score

_BAR_WIDTH = 30


@click.command(cls=Command)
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
@source_options
def rank(
    job: Job,
    source: Any,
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
    with job.connect(source) as con:
        kinds = dict.fromkeys(categorical, "categorical")
        found = ranking.rank(
            source, score=list(scores), columns=columns or None, kinds=kinds, con=con, **options
        )
    rows = records(found)[:top]
    job.give(rows, _lines(rows, scores[0]))


def _lines(rows: list[dict[str, Any]], score: str) -> Iterator[str]:
    values = [row[score] or 0.0 for row in rows]
    longest = max(filter(math.isfinite, [0.0, *values])) or 1.0
    table = tabulated([{name: row[name] for name in row if name not in ("rank", "id_like")} for row in rows])
    yield from table[:1]
    for line, row, value in zip(table[1:], rows, values, strict=True):
        bar = "#" * round(_BAR_WIDTH * min(max(value / longest, 0), 1))
        yield f"{line.ljust(len(table[0]))}  {bar}{'  id-like' * row['id_like']}".rstrip()
