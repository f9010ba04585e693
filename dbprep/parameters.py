"""Frozen declarations of parameters: one class body gives the signature, validation, repr and plain form."""

import dataclasses
import math
import re
import reprlib
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta
from decimal import Decimal
from types import MappingProxyType, NoneType, UnionType
from typing import (
    Annotated,
    Any,
    ClassVar,
    Literal,
    Self,
    TypeVar,
    Union,
    dataclass_transform,
    get_args,
    get_origin,
)

import msgspec

from dbprep.errors import ParameterError, at_place, suggest

T = TypeVar("T")

Count = Annotated[int, msgspec.Meta(ge=1, description="a whole number of at least 1")]
Share = Annotated[float, msgspec.Meta(gt=0, le=1, description="a share above 0 and at most 1")]
ProperShare = Annotated[float, msgspec.Meta(gt=0, lt=1, description="a share above 0 and below 1")]
Name = Annotated[str, msgspec.Meta(pattern=r"\A[^\x00]+\Z", description="a name")]
Names = Name | Sequence[Name]
Positive = Annotated[float, msgspec.Meta(gt=0, description="a number above 0")]
Amount = Annotated[float, msgspec.Meta(ge=0, le=1e15, description="a number of at least 0")]
Probability = Annotated[float, msgspec.Meta(ge=0, le=1, description="a share from 0 to 1")]

_WORDS = {
    bool: "True or False",
    int: "a whole number",
    float: "a finite number",
    str: "text",
    NoneType: "None",
}
_SHOWN = reprlib.Repr()
_SHOWN.maxlevel, _SHOWN.maxstring, _SHOWN.maxother = 2, 60, 60
shown = _SHOWN.repr


@dataclass_transform(frozen_default=True, field_specifiers=(dataclasses.field,))
class Declaration:
    """Subclasses are frozen dataclasses whose fields are checked against their annotations.

    A field's metadata may give its own `read` function, and say that it `leads`: it is always shown, unnamed.
    """

    __dataclass_fields__: ClassVar[dict[str, dataclasses.Field[Any]]]
    _fields: ClassVar[dict[str, dataclasses.Field[Any]]]  # in the signature's order
    has_recipe: ClassVar[bool] = True  # whether its plain form holds all of it

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        dataclasses.dataclass(frozen=True, repr=False, eq=False)(cls)
        cls._fields = {f.name: f for f in sorted(dataclasses.fields(cls), key=lambda f: f.kw_only is True)}

    def __new__(cls, /, *arguments: Any, **options: Any) -> Self:
        for option in options.keys() - cls._fields.keys():
            with at_place(option):
                raise ParameterError(f"{cls.__name__} has no option {option!r}", suggest(option, cls._fields))
        if len(arguments) > sum(not field.kw_only for field in cls._fields.values()):
            remedy = "Put several columns in one list, and give other options by name."
            raise ParameterError(f"{cls.__name__} cannot take {len(arguments)} arguments by position", remedy)
        for name, field in list(cls._fields.items())[len(arguments) :]:
            if field.default is dataclasses.MISSING and name not in options:
                raise ParameterError(f"{cls.__name__} needs {name}")
        return super().__new__(cls)

    def __post_init__(self) -> None:
        for name, field in self._fields.items():
            value = getattr(self, name)
            if value is not field.default:
                read = field.metadata.get("read")
                label = f"{type(self).__name__}: {name}"
                with at_place(name):
                    object.__setattr__(self, name, read(value) if read else checked(label, value, field.type))
        self.validate()

    @classmethod
    def parameters(cls) -> Mapping[str, dataclasses.Field[Any]]:
        return cls._fields

    def validate(self) -> None:
        """Refuse parameters that are valid one by one but not together."""

    def refuse_unless(self, applies: bool, condition: str, *options: str) -> None:
        """An option that would have no effect is a mistake."""
        for option in options:
            if not applies and getattr(self, option) != self._fields[option].default:
                with at_place(option):
                    raise ParameterError(f"{type(self).__name__}: {option} needs {condition}")

    def options(self) -> dict[str, Any]:
        """The parameters that differ from their defaults."""
        values = ((field, getattr(self, name)) for name, field in self._fields.items())
        return {f.name: value for f, value in values if f.metadata.get("leads") or value != f.default}

    def to_plain(self, *, defaults: bool = False) -> dict[str, Any]:
        """The parameters as YAML and JSON hold them."""
        names = self._fields if defaults else self.options()
        return {name: plain(getattr(self, name), defaults) for name in names}

    def nested(self) -> Iterator["Declaration"]:
        """The declarations among its parameters, such as a step's learners."""
        for part in (part for value in self.options().values() for part in _declarations(value)):
            yield from (part, *part.nested())

    def arguments(self) -> list[str]:
        """The parameters as Python source."""
        return [
            ("" if self._fields[name].metadata.get("leads") else f"{name}=") + _source(value)
            for name, value in self.options().items()
        ]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(self.arguments())})"

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and other.to_plain() == self.to_plain()

    def __hash__(self) -> int:
        return hash((type(self), *self.options()))

    def __reduce__(self) -> tuple[Any, ...]:
        options = {
            name: each if _declarations(each) else plain(each) for name, each in self.options().items()
        }
        return _rebuild, (type(self), options)


def _source(value: Any) -> str:
    return repr(value if hasattr(value, "to_plain") else _declarations(value) or plain(value))


def _declarations(value: Any) -> list[Declaration]:
    return [
        each for each in (value if isinstance(value, tuple) else [value]) if isinstance(each, Declaration)
    ]


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z\d])(?=[A-Z])", "_", name).lower()


def from_plain(form: Any, types: Mapping[str, type[T]], noun: str, example: str) -> T:
    """A declaration from its form in a recipe: `{type: {option: value}}`, or the type alone."""
    if isinstance(form, str):
        form = {form: None}
    if not isinstance(form, Mapping) or len(form) != 1:
        raise ParameterError(f"{shown(form)} is not a {noun}", f"Write it as {example}.")
    ((type_name, options),) = form.items()
    if type_name not in types:
        raise ParameterError(f"there is no {noun} {type_name!r}", suggest(type_name, types))
    if not isinstance(options, Mapping | None):
        problem = f"the options of {type_name} must be a mapping; got {shown(options)}"
        raise ParameterError(problem, f"Write it as {example}.")
    with at_place(type_name):
        return types[type_name](**{str(option): value for option, value in (options or {}).items()})


def _rebuild(cls: type[Declaration], options: dict[str, Any]) -> Declaration:
    return cls(**options)


def plain(value: Any, defaults: bool = False) -> Any:
    """A value made of dicts, lists, text, numbers, booleans and None alone."""
    if isinstance(value, Declaration):
        return {snake_case(type(value).__name__): value.to_plain(defaults=defaults)}
    if hasattr(value, "to_plain"):
        return value.to_plain()
    if hasattr(value, "tolist"):  # NumPy and pandas
        return plain(value.tolist())
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(plain, value), key=repr)
    if isinstance(value, list | tuple | range):
        return [plain(item, defaults) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(value)
    if isinstance(value, timedelta):
        units = ("days", "hours", "minutes", "seconds", "microseconds")
        whole = (
            f"{value // timedelta(**{unit: 1})} {unit}"
            for unit in units
            if not value % timedelta(**{unit: 1})
        )
        return next(whole, str(value))
    return str(value) if isinstance(value, date | Decimal | str) else value


def checked(label: str, value: Any, annotation: Any) -> Any:
    """The value, frozen, if it is what the annotation allows."""
    try:
        return _frozen(msgspec.convert(plain(value), annotation))
    except (ValueError, TypeError, RecursionError, msgspec.ValidationError):
        choices = _choices(annotation)
        remedy = suggest(value, choices) if choices and isinstance(value, str) else ""
        problem = f"{label} must be {described(annotation)}; got {shown(value)}"
        raise ParameterError(problem, remedy if remedy.endswith("?") else "") from None


def as_tuple(names: Names | None) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names or ())


def _frozen(value: Any) -> Any:
    if isinstance(value, dict):
        return MappingProxyType({key: _frozen(item) for key, item in value.items()})
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _choices(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for part in get_args(annotation) for choice in _choices(part)]


def described(annotation: Any) -> str:
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return str(parts[1].description)
    if origin is Literal:
        return f"{'one of ' if parts[1:] else ''}{', '.join(map(repr, parts))}"
    if origin in (Union, UnionType):
        return ", or ".join(map(described, parts))
    if origin is Mapping:
        return f"a mapping from {described(parts[0])} to {described(parts[1])}"
    if origin in (Sequence, tuple):
        return f"a {'pair' if origin is tuple else 'list'} (each {described(parts[0])})"
    return _WORDS[annotation]
