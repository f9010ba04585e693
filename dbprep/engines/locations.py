"""Tells the names, queries and paths that users pass apart."""

import glob
import os
import re
from dataclasses import dataclass
from typing import Any

from dbprep.errors import ParameterError

_FORMATS = {"parquet": "parquet", "pq": "parquet", "csv": "csv", "tsv": "csv"}
_FORMATS |= dict.fromkeys(["json", "jsonl", "ndjson"], "json")
_EXTENSION = re.compile(rf"\.({'|'.join(_FORMATS)})(\.gz|\.zst)?\Z", re.IGNORECASE)
_QUERY = re.compile(
    r"(?:\s|\(|--[^\n]*+|/\*.*?\*/)*+"
    r"(?:select|with|from|values|pivot|unpivot|insert|update|delete|create|drop|alter)(?:[\s(*\"']|/\*)",
    re.IGNORECASE | re.DOTALL,
)
_PART = r'"(?:[^"]|"")+"|[^".;]+'


@dataclass(frozen=True)
class Query:
    text: str


@dataclass(frozen=True)
class File:
    path: str
    format: str | None

    @property
    def pattern(self) -> str:
        """The path as a glob. A file that is really called d[1].csv must not find d1.csv."""
        return glob.escape(self.path) if os.path.isfile(self.path) else self.path  # noqa: PTH113 - never raises


@dataclass(frozen=True)
class TableName:
    parts: tuple[str, ...]

    def __str__(self) -> str:
        return ".".join(self.parts)


def locate(where: Any) -> Query | File | TableName | None:
    """What a string or path points to, or None for any other object."""
    if isinstance(where, os.PathLike):
        return _file(os.fsdecode(where))
    if not isinstance(where, str):
        return None
    if _QUERY.match(where):
        return Query(where)
    if not where.endswith('"') and ("/" in where or "\\" in where or _EXTENSION.search(where)):
        return _file(where)
    if not re.fullmatch(rf"(?:{_PART})(?:\.(?:{_PART})){{0,2}}", where.strip()):
        raise ParameterError(
            f"{where!r} is not a table name, a SELECT or a path",
            "Put a name that holds a dot, slash, semicolon or quote in double quotes.",
        )
    parts = re.findall(_PART, where.strip())
    return TableName(tuple(p[1:-1].replace('""', '"') if p.startswith('"') else p for p in parts))


def _file(path: str) -> File:
    extension = _EXTENSION.search(path)
    return File(os.path.expanduser(path), extension and _FORMATS[extension[1].lower()])  # noqa: PTH111 - Path would mangle URLs
