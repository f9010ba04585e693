"""What a pipeline expects of its source: each column's type, kind and role."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

from dbprep.errors import ColumnError
from dbprep.names import Index
from dbprep.parameters import Count, Declaration, Name, Names, as_tuple
from dbprep.types import DOUBLE, SPARSE, TIMESTAMP, VARCHAR, Family, SqlType, Value, sql_type

MARKERS = ("NA", "N/A", "n/a", "#N/A", "NULL", "null", "NaN", "nan", "?", " ")


class Kind(StrEnum):
    NUMERIC = "numeric"
    CATEGORICAL = "categorical"
    TEMPORAL = "temporal"
    TEXT = "text"
    SPARSE = "sparse"
    OTHER = "other"  # lists, structs, times of day and the like, which only pass through


class Role(StrEnum):
    FEATURE = "feature"
    TARGET = "target"
    KEY = "key"
    CARRY = "carry"


Thousands = Literal[".", ",", " ", "'", "\xa0", "\u202f"]
KindName = Literal["numeric", "categorical", "temporal", "text", "sparse"]


class Settings(Declaration):
    """A pipeline's parameters other than its steps."""

    target: Name | None = None
    key: Names | None = None
    carry: Names | None = None
    kinds: Mapping[Name, KindName] | None = None
    target_kind: Literal["class", "number"] | None = None
    positive: Value | None = None
    max_columns: Count = 10_000
    max_values: Count = 250_000
    max_loadings: Count = 50_000_000

    @property
    def labels(self) -> list[str]:
        """The columns whose values, by the user's word, are not quantities and must stay as written."""
        declared = [name for name, kind in (self.kinds or {}).items() if kind in ("categorical", "text")]
        return [*as_tuple(self.key), *as_tuple(self.carry), *declared]


@dataclass(frozen=True)
class Field:
    """One input column. Its type is the one that steps see, after any conversion that its kind needs."""

    name: str
    type: str
    kind: Kind
    role: Role
    converted: bool = False
    markers_seen: list[str] | None = None  # among its values at fit, if a step counted those


@dataclass(frozen=True)
class Notation:
    """How the user says that a CSV file spells its values."""

    decimal: Literal[".", ","] | None = None
    thousands: Thousands | None = None
    date_formats: list[str] = field(default_factory=list)
    missing: list[str] | None = None

    def otherwise(self, other: "Notation") -> "Notation":
        numbers = self if self.decimal or self.thousands else other
        missing = other.missing if self.missing is None else self.missing
        return Notation(numbers.decimal, numbers.thousands, self.date_formats or other.date_formats, missing)


@dataclass(frozen=True)
class Schema:
    fields: list[Field]
    # How the CSV file that was fitted spells a missing value, besides an empty cell.
    missing_markers: list[str]
    notation: Notation = field(default_factory=Notation)  # of that file, and by default of later ones

    def markers_of(self, field: Field) -> Sequence[str]:
        """What means missing in a CSV column. Among numbers NA must; among text it may be Namibia."""
        if sql_type(field.type).family is not Family.TEXT:
            return MARKERS
        if field.role in (Role.KEY, Role.CARRY):
            return ()
        if field.markers_seen is None:
            return self.missing_markers
        return [marker for marker in MARKERS if marker not in field.markers_seen]


def infer_fields(types: Mapping[str, SqlType], settings: Settings) -> list[Field]:
    index = Index(types)
    roles: dict[str, Role] = {}
    declared = {Role.TARGET: settings.target, Role.KEY: settings.key, Role.CARRY: settings.carry}
    for role, names in declared.items():
        for name in map(index.find, as_tuple(names)):
            if roles.setdefault(name, role) is not role:
                raise ColumnError(f"it is both {roles[name]} and {role}", "Give it one role.", column=name)
    kinds = {index.find(name): Kind(kind) for name, kind in (settings.kinds or {}).items()}
    fields = []
    for name, found in types.items():
        kind = kinds.get(name) or natural_kind(found)
        held = _type_for(name, found, kind) if name in kinds else found
        fields.append(Field(name, held.name, kind, roles.get(name, Role.FEATURE), held != found))
    return fields


def natural_kind(type: SqlType) -> Kind:
    if type.is_number:
        return Kind.NUMERIC
    if type.is_temporal:
        return Kind.TEMPORAL
    return {Family.SPARSE: Kind.SPARSE, Family.OTHER: Kind.OTHER}.get(type.family, Kind.CATEGORICAL)


def _type_for(name: str, type: SqlType, kind: Kind) -> SqlType:
    """The type in which a column is read once the user has declared its kind."""
    if kind is natural_kind(type) or (kind is Kind.CATEGORICAL and type.is_scalar):
        return type
    if kind is Kind.TEXT and type.is_scalar:
        return VARCHAR
    if kind is Kind.NUMERIC and type.family in (Family.TEXT, Family.BOOLEAN, Family.NULL):
        return DOUBLE
    if kind is Kind.TEMPORAL and type.family in (Family.TEXT, Family.NULL):
        return TIMESTAMP
    if kind is Kind.SPARSE and (type.has_fields or type.family in (Family.TEXT, Family.NULL)):
        return SPARSE
    raise ColumnError(
        f"a column of type {type} cannot be {kind}", "Convert it in the source query.", column=name
    )
