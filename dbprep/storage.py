"""The fitted file: JSON that people can read and diff."""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec
import numpy as np

from dbprep.drift.baseline import Baseline
from dbprep.engines import Mark
from dbprep.errors import DbprepError, FittedFileError
from dbprep.methods import Matrix
from dbprep.schema import Schema

FORMAT = 1
_LINE = 100


@dataclass(frozen=True)
class SavedStep:
    name: str
    columns: list[str]
    state: Any

    def __post_init__(self) -> None:
        if len(set(self.columns)) < len(self.columns):
            raise ValueError("a step lists a column twice")

    def state_as(self, type: Any) -> Any:
        return msgspec.convert(self.state, type, dec_hook=_matrix)


@dataclass(frozen=True)
class Saved:
    recipe: dict[str, Any]  # with every default spelt out, so that a later default cannot change it
    input: Schema
    steps: list[SavedStep]
    output: list[str]
    fitted_on: Mark = field(default_factory=Mark)  # only if training rows are treated differently
    baseline: Baseline | None = None


def as_text(saved: Saved) -> str:
    return _formatted({"dbprep_format": FORMAT} | _plain(saved), "") + "\n"


def digest(saved: Saved) -> str:
    """Of all that decides the output."""
    content = _plain(replace(saved, fitted_on=Mark(), baseline=None))
    return hashlib.sha256(msgspec.json.encode(content)).hexdigest()[:12]


@contextmanager
def opened(name: str, read: Callable[[], str]) -> Iterator[Saved]:
    """A file's content. Whatever goes wrong in making sense of it, inside the block too, is its fault."""
    problem = f"cannot open {name!r}"
    try:
        content = msgspec.json.decode(read())
        version = content.get("dbprep_format") if isinstance(content, dict) else None
        if not isinstance(version, int) or version < 1:
            raise FittedFileError("it is not a fitted pipeline", "Pass a file that save() wrote.")
        if version > FORMAT:
            raise FittedFileError(
                f"it has format {version}, and this dbprep reads {FORMAT}", "Upgrade dbprep."
            )
        yield msgspec.convert(content, Saved)
    except OSError as error:
        raise FittedFileError(f"{problem}: {error.strerror}") from error
    except DbprepError as error:
        raise FittedFileError(f"{problem}: {error}") from error
    except (ValueError, LookupError, ArithmeticError, RecursionError, msgspec.MsgspecError) as error:
        remedy = "Pass a file as save() wrote it."
        raise FittedFileError(
            f"{problem}: it is damaged, or not a fitted pipeline ({error})", remedy
        ) from error


def _plain(saved: Saved) -> dict[str, Any]:
    content: dict[str, Any] = msgspec.to_builtins(saved, enc_hook=np.ndarray.tolist)
    return content


def _matrix(type: Any, rows: Any) -> Matrix:
    matrix = np.array(msgspec.convert(rows, list[list[float]]))
    if matrix.ndim != 2:
        raise ValueError("a matrix has no rows")
    return matrix


def _formatted(value: Any, margin: str) -> str:
    """JSON with each short list or mapping on one line, so that a diff shows one line per change."""
    inner = margin + "  "
    if _is_long_matrix(value):  # a line per row, since it may have millions of numbers
        return (
            f"[\n{inner}"
            + f",\n{inner}".join(msgspec.json.encode(row).decode() for row in value)
            + f"\n{margin}]"
        )
    is_nested = isinstance(value, dict | list | tuple) and bool(value)
    if not is_nested or _count(value, _LINE) < _LINE:
        flat = json.dumps(value, ensure_ascii=False, allow_nan=False)
        if not is_nested or len(margin + flat) <= _LINE:
            return flat
    if (
        not isinstance(value, dict)
        and len(value) >= _LINE
        and not {dict, list, tuple} & set(map(type, value))
    ):
        # A long list of plain values goes out in one call, since it may have millions.
        items = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(f",\n{inner}", ": "))
        lines, ends = [items[1:-1]], "[]"
    elif isinstance(value, dict):
        lines, ends = (
            [f"{_formatted(k, inner)}: {_formatted(item, inner)}" for k, item in value.items()],
            "{}",
        )
    else:
        lines, ends = [_formatted(item, inner) for item in value], "[]"
    return f"{ends[0]}\n{inner}" + f",\n{inner}".join(lines) + f"\n{margin}{ends[1]}"


def _count(value: Any, enough: int) -> int:
    """The values in it, counted no further than is enough."""
    found = 1
    for item in (
        value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()
    ):
        if (found := found + _count(item, enough - found)) >= enough:
            break
    return found


def _is_long_matrix(value: Any) -> bool:
    if not isinstance(value, list) or not value:
        return False
    return all(isinstance(row, list) and len(row) >= _LINE and type(row[0]) is float for row in value)
