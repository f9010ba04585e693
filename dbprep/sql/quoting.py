"""The only ways in which names and values enter SQL. None of them lets a NUL character through."""

import math
import re
from collections.abc import Iterable, Sequence
from itertools import chain, count
from types import NoneType
from typing import cast

import msgspec

from dbprep.errors import ColumnError
from dbprep.types import Family, SqlType, Value, as_text

# Written as chr(n), so that a query survives being saved with other line endings.
_CONTROL = re.compile(r"([\x00-\x1f])")
_BARE_TYPES = {"VARCHAR", "BOOLEAN", "DOUBLE", "TINYINT", "SMALLINT", "INTEGER", "BIGINT"}


def identifier(name: str) -> str:
    if not name or "\0" in name:
        raise ColumnError("SQL does not allow this name", "Rename it.", column=name)
    return '"' + name.replace('"', '""') + '"'


def qualified(parts: Iterable[str]) -> str:
    return ".".join(map(identifier, parts))


def literal(value: Value | None, type: SqlType | None = None) -> str:
    """A constant. Without a type it has the one that the Python value suggests."""
    if value is None:
        return "NULL"
    if type is not None and (
        type.name not in _BARE_TYPES or isinstance(value, str) != (type.family is Family.TEXT)
    ):
        return f"CAST({literal(as_text(value))} AS {type_name(type)})"
    if isinstance(value, str):
        return _string(value)
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, int):
        return str(value)
    text = repr(float(value))
    if not math.isfinite(value):
        return f"CAST('{text}' AS DOUBLE)"
    # Without an exponent a literal is a DECIMAL, which rounds and overflows.
    return text if "e" in text else text.removesuffix(".0") + "e0"


def type_name(type: SqlType) -> str:
    if not type.is_castable:
        raise ColumnError(f"nothing can be converted to {type}")
    return type.name


def comment(text: str) -> str:
    return "-- " + "".join(character if character.isprintable() else " " for character in text)


def jinja_text(text: str) -> str:
    """Text that Jinja, as dbt runs it, gives back as it is."""
    return text.replace("{", '{{ "{" }}')


def jinja_value(value: str | Sequence[str] | None) -> str:
    return "none" if value is None else repr(value if isinstance(value, str) else list(value))


def packed(values: Sequence[Value | None]) -> tuple[str, str, str]:
    """Many values as one literal, which plans far faster than a list: the text, its separator, its NULL."""
    types = set(map(type, values)) - {NoneType}
    if types <= {bool, int, float}:
        return f"'{msgspec.json.encode(list(values))[1:-1].decode()}'", _string(","), _string("null")
    texts = (
        cast(Sequence[str | None], values)
        if types == {str}
        else [v if v is None else as_text(v) for v in values]
    )
    used = "".join(filter(None, texts))
    unused = (mark for mark in chain("|~^", map(chr, count(0xE000))) if mark not in used)
    separator, null = next(unused), next(unused)
    joined = separator.join([null if text is None else text for text in texts])
    return _string(joined), _string(separator), _string(null)


def numbered(values: Sequence[Value | None]) -> tuple[list[Value | None], list[int]]:
    """Values that repeat a lot as a short list, and each one's place in it from 1. Otherwise nothing."""
    places = {value: place for place, value in enumerate(dict.fromkeys(values), start=1)}
    return (
        (list(places), list(map(places.__getitem__, values))) if 10 * len(places) < len(values) else ([], [])
    )


def _string(text: str) -> str:
    parts = [text] if text.isprintable() else _CONTROL.split(text)
    pieces = [
        f"chr({ord(part)})" if position % 2 else "'" + part.replace("'", "''") + "'"
        for position, part in enumerate(parts)
    ]
    return pieces[0] if len(pieces) == 1 else f"concat({', '.join(p for p in pieces if p != repr(''))})"
