"""Choosing columns by name, kind or pattern. A selector is resolved once, at fit."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import and_, or_
from typing import Any, TypeAlias

from dbprep.errors import ColumnError, ParameterError, suggest
from dbprep.names import Index
from dbprep.parameters import Names, as_tuple, checked, shown
from dbprep.schema import Kind, KindName

Columns: TypeAlias = "str | Sequence[str] | Selector"

_RANGE = r"\s*(?:first|last|\d{1,9})\s*(?:-\s*(?:first|last|\d{1,9})\s*)?"
_POSITIONS = re.compile(rf"{_RANGE}(?:,{_RANGE})*")


@dataclass(frozen=True)
class Candidates:
    """The columns that a selector may match, and the wider set that may be named."""

    kinds: Mapping[str, Kind]
    named: Index


class Selector(ABC):
    """Combine selectors, and column names, with `|`, `&`, `-` and `~`."""

    @abstractmethod
    def select(self, candidates: Candidates) -> list[str]: ...

    @abstractmethod
    def to_plain(self) -> Any: ...

    def __or__(self, other: Columns) -> "Selector":
        return _Combined(self, "|", as_selector(other))

    def __and__(self, other: Columns) -> "Selector":
        return _Combined(self, "&", as_selector(other))

    def __sub__(self, other: Columns) -> "Selector":
        return _Combined(self, "-", as_selector(other))

    def __ror__(self, other: Columns) -> "Selector":
        return as_selector(other) | self

    def __rand__(self, other: Columns) -> "Selector":
        return as_selector(other) & self

    def __rsub__(self, other: Columns) -> "Selector":
        return as_selector(other) - self

    def __invert__(self) -> "Selector":
        return everything() - self


@dataclass(frozen=True, repr=False)
class _Named(Selector):
    names: tuple[str, ...]

    def select(self, candidates: Candidates) -> list[str]:
        found = []
        for name in self.names:
            is_range = (
                candidates.named.get(name) is None and _POSITIONS.fullmatch(name) and set(name) & {"-", ","}
            )
            found += _Positions(name).select(candidates) if is_range else [candidates.named.find(name)]
        return list(dict.fromkeys(found))

    def to_plain(self) -> Any:
        return list(self.names)

    def __repr__(self) -> str:
        return repr(self.names[0] if len(self.names) == 1 else list(self.names))


@dataclass(frozen=True, repr=False)
class _OfKind(Selector):
    kind: Kind | None

    def select(self, candidates: Candidates) -> list[str]:
        return [name for name, kind in candidates.kinds.items() if self.kind in (kind, None)]

    def to_plain(self) -> Any:
        return {"kind": self.kind.value} if self.kind else {"everything": True}

    def __repr__(self) -> str:
        return f"{self.kind or 'everything'}()"


@dataclass(frozen=True, repr=False)
class _Matching(Selector):
    pattern: re.Pattern[str]

    def select(self, candidates: Candidates) -> list[str]:
        return [name for name in candidates.kinds if self.pattern.search(name)]

    def to_plain(self) -> Any:
        return {"matches": self.pattern.pattern}

    def __repr__(self) -> str:
        return f"matches({self.pattern.pattern!r})"


@dataclass(frozen=True, repr=False)
class _Positions(Selector):
    ranges: str

    def select(self, candidates: Candidates) -> list[str]:
        names, found = candidates.named.names, []
        words = {"first": 1, "last": len(names)}
        for part in self.ranges.split(","):
            ends = [words.get(end.strip()) or int(end) for end in part.split("-")]
            if not 1 <= ends[0] <= ends[-1] <= len(names):
                problem = (
                    f"the positions {part.strip()!r} do not rise within the table's {len(names)} columns"
                )
                raise ColumnError(problem, "Count the columns from 1, as the steps before have left them.")
            found += names[ends[0] - 1 : ends[-1]]
        return [name for name in dict.fromkeys(found) if name in candidates.kinds]

    def to_plain(self) -> Any:
        return {"positions": self.ranges}

    def __repr__(self) -> str:
        return f"positions({self.ranges!r})"


@dataclass(frozen=True, repr=False)
class _Combined(Selector):
    left: Selector
    sign: str
    right: Selector

    def select(self, candidates: Candidates) -> list[str]:
        left, right = self.left.select(candidates), self.right.select(candidates)
        if self.sign == "|":
            return list(dict.fromkeys(left + right))
        other = set(right)
        return [name for name in left if (name in other) == (self.sign == "&")]

    def to_plain(self) -> Any:
        left, right = self.left.to_plain(), self.right.to_plain()
        if self.sign == "-":
            simple = isinstance(left, dict) and "except" not in left
            return {**(left if simple else {"all_of": [left]}), "except": right}
        key = "any_of" if self.sign == "|" else "all_of"
        chained = isinstance(self.left, _Combined) and self.left.sign == self.sign
        return {key: [*(left[key] if chained else [left]), right]}

    def __repr__(self) -> str:
        is_plain = not isinstance(self.left, _Combined) or self.left.sign == self.sign
        left = repr(self.left) if is_plain else f"({self.left!r})"
        right = f"({self.right!r})" if isinstance(self.right, _Combined) else repr(self.right)
        return f"{left} {self.sign} {right}"


def everything() -> Selector:
    """Every feature."""
    return _OfKind(None)


def numeric() -> Selector:
    """Integers, decimals, floats and indicators."""
    return _OfKind(Kind.NUMERIC)


def categorical() -> Selector:
    """Text, ENUM and BOOLEAN columns, and bins."""
    return _OfKind(Kind.CATEGORICAL)


def temporal() -> Selector:
    """Dates and timestamps."""
    return _OfKind(Kind.TEMPORAL)


def text() -> Selector:
    """Columns declared as free text with `kinds=`."""
    return _OfKind(Kind.TEXT)


def sparse() -> Selector:
    """`MAP(VARCHAR, DOUBLE)` columns."""
    return _OfKind(Kind.SPARSE)


def matches(regex: str) -> Selector:
    """Features in whose name the regular expression is found."""
    try:
        return _Matching(re.compile(checked("matches", regex, str)))
    except re.error as error:
        raise ParameterError(f"{regex!r} is not a regular expression: {error}") from None


def positions(ranges: str | int) -> Selector:
    """Features by their place among all columns, counted from 1, as in "first-3,5,9-last"."""
    text = str(checked("positions", ranges, str | int))
    if not _POSITIONS.fullmatch(text):
        raise ParameterError(f"{ranges!r} is not a list of positions", 'Write it as "first-3,5,9-last".')
    return _Positions(text)


def as_selector(columns: Any) -> Selector:
    """A selector from itself, from names, or from its form in a recipe."""
    if isinstance(columns, Selector):
        return columns
    if isinstance(columns, Mapping):
        return _from_mapping(columns)
    if isinstance(columns, list | tuple) and any(isinstance(part, Selector | Mapping) for part in columns):
        return reduce(or_, map(as_selector, columns))
    if callable(columns):
        raise ParameterError("columns is a function", "Call the selector, as in dp.numeric().")
    return _Named(as_tuple(checked("columns", columns, Names)))


def _from_mapping(form: Mapping[str, Any]) -> Selector:
    parts: list[Selector] = []
    for key, value in form.items():
        match key, value:
            case "kind", _:
                parts.append(_OfKind(Kind(checked("kind", value, KindName))))
            case "matches", _:
                parts.append(matches(value))
            case "positions", _:
                parts.append(positions(value))
            case "everything", True:
                parts.append(everything())
            case "any_of" | "all_of", [_, *_]:
                parts.append(reduce(or_ if key == "any_of" else and_, map(as_selector, value)))
            case "except", _:
                pass
            case _:
                keys = ["kind", "matches", "positions", "everything", "any_of", "all_of", "except"]
                remedy = "" if key in keys else suggest(key, keys)
                raise ParameterError(f"{shown({key: value})} is not a selector", remedy)
    chosen: Selector = reduce(and_, parts) if parts else everything()
    return chosen - form["except"] if "except" in form else chosen
