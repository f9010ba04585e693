"""Recognising the source that a pipeline was fitted on."""

import hashlib
import os
import re
import weakref
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from dbprep.engines.locations import File, Query, TableName, locate
from dbprep.names import fold

_WHOLE_TABLE = re.compile(
    r'\s*(?:select\s*\*\s*)?from\s+((?:\w+|"[^"]+")(?:\.(?:\w+|"[^"]+")){0,2})[\s;]*', re.I
)


@dataclass(frozen=True)
class Mark:
    """A table's name, or a digest of a path or query, which may hold secrets."""

    table: list[str] = field(default_factory=list)
    digest: str | None = None

    def matches(self, other: "Mark") -> bool:
        if self.table and other.table:  # train may well be main.train
            return all(fold(a) == fold(b) for a, b in zip(self.table[::-1], other.table[::-1], strict=False))
        return self.digest is not None and self.digest == other.digest


class Origin:
    """Where rows come from. Data in memory has no name, so it is known only as that very object."""

    def __init__(self, source: Any = None, mark: Mark | None = None) -> None:
        self.mark = mark or _mark(source)
        self._object: weakref.ref[Any] | None = None
        with suppress(TypeError):  # names and paths cannot be referred to weakly, and need not
            self._object = weakref.ref(source)

    def matches(self, other: "Origin") -> bool:
        mine, theirs = (each._object and each._object() for each in (self, other))
        return self.mark.matches(other.mark) or (mine is not None and mine is theirs)

    def __reduce__(self) -> tuple[Any, ...]:
        return Origin, (None, self.mark)


def _mark(source: Any) -> Mark:
    is_relation = hasattr(type(source), "sql_query")
    location = Query(source.sql_query()) if is_relation else locate(source)
    if isinstance(location, Query) and (whole := _WHOLE_TABLE.fullmatch(location.text)):
        location = locate(whole[1])
    match location:
        case TableName(parts):
            return Mark(list(parts))
        case File(path):
            return Mark(digest=_digest(os.path.realpath(path)))
        case Query(text) if not is_relation:  # a relation's query holds names made up at random
            return Mark(digest=_digest(" ".join(text.split()).rstrip("; ")))
    return Mark()


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
