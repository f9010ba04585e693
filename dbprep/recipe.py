"""Recipes as YAML 1.2, in which `no`, `on` and `01234` are text, and a repeated key is an error."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from io import StringIO
from os import PathLike
from pathlib import Path
from typing import Any

from dbprep.errors import DbprepError, ParameterError
from dbprep.files import write_text


@dataclass(frozen=True)
class Lines:
    """Where in its text each part of a recipe stands."""

    recipe: str = ""
    root: Any = None  # a YAML node
    steps: Sequence[str] = ()  # their names

    def of_steps(self, names: Sequence[str]) -> "Lines":
        return replace(self, steps=names)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Give any error inside the line of the step, option or column that it is about."""
        try:
            yield
        except DbprepError as error:
            place = ("steps", self.steps.index(error.step)) if error.step in self.steps else error.place
            if self.root is not None and (line := _line(self.root, place, error.column)):
                error.recipe, error.line = self.recipe, line
            raise


def _line(node: Any, place: Sequence[object], column: str | None) -> int | None:
    found = None
    for key in place:
        if node.id == "sequence" and isinstance(key, int):
            found = node = node.value[key]
        elif node.id == "mapping":
            found, node = next((pair for pair in node.value if pair[0].value == str(key)), (found, node))
    if place:
        named = _scalars(node)
    else:  # an error of no step is about a role, or about the data
        pairs = node.value if node.id == "mapping" else []
        named = (each for key, value in pairs if key.value != "steps" for each in _scalars(value))
    found = next((each for each in named if each.value == column), found) if column else found
    return found and int(found.start_mark.line) + 1


def _scalars(node: Any, within: tuple[Any, ...] = ()) -> Iterator[Any]:
    if node.id == "scalar":
        yield node
    elif node not in within:  # an alias may stand within its own anchor
        for child in node.value:
            for part in child if node.id == "mapping" else [child]:
                yield from _scalars(part, (*within, node))


def read(source: str | PathLike[str], what: str = "the recipe") -> tuple[Any, Lines]:
    from ruamel.yaml import YAML
    from ruamel.yaml.constructor import SafeConstructor
    from ruamel.yaml.error import YAMLError

    def integer_or_code(constructor: SafeConstructor, node: Any) -> Any:
        return node.value if re.fullmatch(r"0\d+", node.value) else constructor.construct_yaml_int(node)

    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = type("Constructor", (SafeConstructor,), {})
    yaml.Constructor.add_constructor("tag:yaml.org,2002:int", integer_or_code)
    is_text = isinstance(source, str) and ("\n" in source or ": " in source)
    what = what if is_text else f"{what} {str(source)!r}"
    try:
        text = source if is_text else Path(source).read_bytes()
        return yaml.load(text), Lines(what, yaml.compose(text))
    except OSError as error:
        raise ParameterError(f"cannot read {what}: {error.strerror}") from error
    except (YAMLError, ValueError, TypeError, KeyError, AssertionError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}," if mark else ""
        raise ParameterError(f"{what}{line} is not valid YAML: {getattr(error, 'problem', error)}") from error


def write(form: dict[str, Any], path: str | PathLike[str] | None = None) -> str:
    from ruamel.yaml import YAML

    yaml, text = YAML(typ="safe", pure=True), StringIO()
    yaml.width = 2**30
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.allow_unicode = "\\" not in repr(form)  # unescaped, Unicode's own line breaks would be folded
    yaml.indent(sequence=4, offset=2)
    yaml.dump(form, text)
    if path is not None:
        write_text(Path(path), text.getvalue())
    return text.getvalue()
