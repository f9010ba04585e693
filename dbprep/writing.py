"""Storing a fitted pipeline's output, or the query for it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from dbprep.engines import Catalog, Destination
from dbprep.engines.locations import File, locate
from dbprep.errors import DataError
from dbprep.plan import Plan, Run
from dbprep.progress import watched_queries
from dbprep.reading import Reader
from dbprep.scoring import check_columns, check_source


def write(run: Run, destination: Destination) -> int:
    outputs, rows, keys = run.outputs, run.table.rows, [column.name for column in run.table.keys]
    destination = destination.of_columns(list(outputs), keys, repeats_rows=bool(rows.copies))
    run.engine.check_destination(destination)
    checks = Reader(run.engine, rows=rows, lazy=True)
    with watched_queries("Writing", run.engine.progress, f"to {destination}"):
        # The query refuses a bad value itself. Looking first costs a pass, but spares an open transaction.
        if looks_first := destination.is_view or run.engine.is_in_transaction():
            check_source(checks, outputs.values())
        else:
            check_columns(run.engine, [*outputs.values(), *rows.complete.columns])
        try:
            with Reader(run.engine, outputs.values(), rows, lazy=destination.is_view) as reader:
                query = reader.select(outputs)
                return reader.engine.write(query, destination)
        except DataError:
            if not looks_first:
                check_source(checks, outputs.values())  # for an error that knows its step and column
            raise


def uncopied(source: Any) -> Any:
    """For SQL that outlives this process, and so cannot read a temporary copy of a file."""
    file = locate(source)
    return replace(file, may_be_copied=False) if isinstance(file, File) else source


def for_view(source: Any) -> Any:
    """A view is read from other working directories too."""
    file = uncopied(source)
    is_local = isinstance(file, File) and "://" not in file.path
    return replace(file, path=str(Path(file.path).absolute())) if is_local else file


def create_macro(plan: Plan, name: str, con: Any, replaces: bool, training: bool, with_target: bool) -> None:
    catalog = Catalog(con)
    source, history = map(catalog.macro_argument, ["source", "history"])
    queries = [
        plan.standalone(source, earlier, training, with_target, "duckdb").select()
        for earlier in ([None, history] if plan.series else [None])
    ]
    catalog.create_macro(name, replaces, *queries)
