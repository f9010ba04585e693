"""Fitted pipelines in a database, by name and version."""

import json
import re
from typing import Any

import pyarrow as pa

from dbprep.engines import Catalog
from dbprep.errors import FittedFileError, ParameterError, suggest
from dbprep.fitted import FittedPipeline
from dbprep.parameters import Count, checked

_LEARNED = pa.list_(pa.struct(dict.fromkeys(["step", "column", "value"], pa.string())))


def record(fitted: FittedPipeline) -> pa.Table:
    """One row that holds all of a fit, so that a single statement stores it whole."""
    learned = [
        (step.name, row.get("column"), json.dumps(row, ensure_ascii=False, default=str))
        for step, table in zip(fitted.plan.steps, fitted.plan.tables(), strict=False)
        for row in step.learned(table)
    ]
    return pa.table(
        {"fit_id": [fitted.fit_id], "content": [fitted.to_json()], "learned": pa.array([learned], _LEARNED)}
    )


def save(fitted: FittedPipeline, name: Any, con: Any) -> int:
    """Saving what the latest version holds already adds none, so that a job can be run again."""
    catalog, name = Catalog(con), checked_name(name)
    latest = max((version for each, version in catalog.versions() if each == name), default=0)
    if latest and catalog.content(name, latest) == fitted.to_json():
        return latest
    catalog.store(name, latest + 1, record(fitted))
    return latest + 1


def content(name: Any, con: Any, version: int | None) -> str:
    catalog, name = Catalog(con), checked_name(name)
    stored = catalog.versions()
    versions = [number for each, number in stored if each == name]
    if not versions:
        remedy = suggest(name, dict(stored)) or "It holds none."
        raise FittedFileError(f"the database has no fitted pipeline called {name!r}", remedy)
    if (version := checked("version", version, Count | None) or versions[-1]) not in versions:
        raise FittedFileError(f"{name!r} has no version {version}", f"Its latest is {versions[-1]}.")
    return catalog.content(name, version)


def checked_name(name: Any) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"[\w-]+", name):
        raise ParameterError(
            f"{str(name)!r} is not a name for a pipeline in a database",
            "Use letters, digits, underscores and dashes. For a file, leave con= out.",
        )
    return name
