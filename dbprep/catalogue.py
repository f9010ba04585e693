"""The steps and their options, for people and, as a JSON Schema of recipes, for editors."""

import dataclasses
import inspect
import re
from collections.abc import Iterable, Mapping, Sequence
from types import NoneType, UnionType
from typing import Any, NamedTuple, Union, get_args, get_origin

import msgspec

from dbprep import learners, selection
from dbprep.parameters import Declaration, described, plain, snake_case
from dbprep.pipeline import Pipeline
from dbprep.schema import KindName, Settings
from dbprep.selectors import as_selector
from dbprep.step import STEP_TYPES

Json = dict[str, Any]

_FAMILIES = {
    learners.Learner: (learners, "learner"),
    selection.Evaluator: (selection, "evaluator"),
    selection.Search: (selection, "search"),
}
_SHARED = {
    "columns": "The columns to work on: names, or a selector such as {kind: numeric}.",
    "name": "The step's name in messages, in the SQL and for its learned values.",
    "keep": "Add the outputs beside the inputs, and not in their place.",
    "scoring": "Act on the rows to score too, and not only on those for training.",
}


class Option(NamedTuple):
    name: str
    takes: str
    is_required: bool
    default: Any
    help: str | None


def summary(cls: type) -> str:
    return (inspect.getdoc(cls) or "").partition("\n")[0]


def options(cls: type[Declaration]) -> list[Option]:
    helps = _SHARED | _documented(Pipeline if cls is Settings else cls)
    found = []
    for name, field in cls.parameters().items():
        is_required = field.default is dataclasses.MISSING
        default = None if is_required else plain(field.default)
        found.append(Option(name, _takes(field), is_required, default, helps.get(name)))
    return found


def recipe_schema() -> Json:
    selector = {"$ref": "#/definitions/columns"}
    selectors = {"type": "array", "items": selector}
    by_rule = {
        "kind": {"enum": list(get_args(KindName))},
        "matches": {"type": "string"},
        "positions": {"type": ["string", "integer"]},
        "everything": {"const": True},
        "any_of": selectors,
        "all_of": selectors,
        "except": selector,
    }
    definitions = {"columns": {"anyOf": [{"type": "string"}, selectors, _object(by_rule)]}}
    definitions["step"] = _one_of(STEP_TYPES.values())
    for base, (module, name) in _FAMILIES.items():
        members = (getattr(module, each) for each in module.__all__)
        definitions[name] = _one_of(
            c for c in members if issubclass(c, base) and c is not base and c.has_recipe
        )
    recipe = _of_declaration(Settings)
    recipe["properties"]["steps"] = {"type": "array", "items": {"$ref": "#/definitions/step"}}
    head = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "dbprep recipe"}
    return head | recipe | {"required": ["steps"], "definitions": definitions}


def _documented(cls: type) -> dict[str, str]:
    """By name, what the Args of its docstring, or else of a base's, say."""
    texts = (inspect.cleandoc(each.__doc__ or "").partition("Args:\n")[2] for each in reversed(cls.__mro__))
    entries = (entry for text in texts for entry in re.findall(r"^ {4}(\w+): (.*(?:\n {8}.*)*)", text, re.M))
    return {name: " ".join(help.split()) for name, help in entries}


def _takes(field: dataclasses.Field[Any]) -> str:
    if field.metadata.get("read") is as_selector:
        return "columns"
    for part in (field.type, *get_args(field.type)):
        if part in _FAMILIES:
            return f"{_FAMILIES[part][1]}, by its name or with its options"
    return "see the reference" if field.type is Any else described(_written(field.type))


def _written(annotation: Any) -> Any:
    """Without the functions that only Python can pass."""
    if get_origin(annotation) not in (Union, UnionType):
        return annotation
    parts = [each for each in get_args(annotation) if getattr(get_origin(each), "__name__", "") != "Callable"]
    return Union[*parts]


def _one_of(classes: Iterable[type[Declaration]]) -> Json:
    """Each by its name alone, or as the one key above its options."""
    schemas = {
        snake_case(cls.__name__): _of_declaration(cls) | {"description": summary(cls)} for cls in classes
    }
    bare = [name for name, schema in schemas.items() if "required" not in schema]
    schemas |= {name: schemas[name] | {"type": ["object", "null"]} for name in bare}
    return {"anyOf": [{"enum": bare}, _object(schemas) | {"minProperties": 1, "maxProperties": 1}]}


def _of_declaration(cls: type[Declaration]) -> Json:
    properties, fields = {}, cls.parameters()
    for each in options(cls):
        field = fields[each.name]
        if field.metadata.get("read") is as_selector:
            schema: Json = {
                "anyOf": [{"$ref": "#/definitions/columns"}, *[{"type": "null"}] * (field.default is None)]
            }
        else:
            schema = _of_type(_written(field.type))
        about = {"description": each.help, "default": each.default}
        properties[each.name] = schema | {key: value for key, value in about.items() if value is not None}
    required = [each.name for each in options(cls) if each.is_required]
    return _object(properties) | ({"required": required} if required else {})


def _of_type(annotation: Any) -> Json:
    origin, parts = get_origin(annotation), get_args(annotation)
    if annotation in _FAMILIES:
        return {"$ref": f"#/definitions/{_FAMILIES[annotation][1]}"}
    if origin in (Union, UnionType):
        return {"anyOf": list(map(_of_type, parts))}
    if origin is Sequence:
        return {"type": "array", "items": _of_type(parts[0])}
    if origin is tuple:
        return {"type": "array", "items": list(map(_of_type, parts)), "minItems": 2, "maxItems": 2}
    if origin is Mapping:
        return {"type": "object", "additionalProperties": _of_type(parts[1])}
    if annotation is NoneType:
        return {"type": "null"}
    # Patterns are Python's, which editors do not read.
    return {key: value for key, value in msgspec.json.schema(annotation).items() if key != "pattern"}


def _object(properties: Json) -> Json:
    return {"type": "object", "properties": properties, "additionalProperties": False}
