"""Recipes as YAML 1.2, in which `no`, `on` and `01234` are text, and a repeated key is an error."""

import re
from io import StringIO
from os import PathLike
from pathlib import Path
from typing import Any

from dbprep.errors import ParameterError
from dbprep.files import draft_of


def read(source: str | PathLike[str], what: str = "the recipe") -> Any:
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
        return yaml.load(source if is_text else Path(source))
    except OSError as error:
        raise ParameterError(f"cannot read {what}: {error.strerror}") from error
    except (YAMLError, ValueError, TypeError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}," if mark else ""
        raise ParameterError(f"{what}{line} is not valid YAML: {getattr(error, 'problem', error)}") from error


def write(form: dict[str, Any], path: str | PathLike[str] | None) -> str:
    from ruamel.yaml import YAML

    yaml, text = YAML(typ="safe", pure=True), StringIO()
    yaml.width = 2**30
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.allow_unicode = "\\" not in repr(form)  # unescaped, Unicode's own line breaks would be folded
    yaml.indent(sequence=4, offset=2)
    yaml.dump(form, text)
    if path is not None:
        with draft_of(Path(path), replace=True) as draft:
            draft.write_text(text.getvalue(), encoding="utf-8")
    return text.getvalue()
