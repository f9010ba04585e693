"""Calls the Jinja macros in sql_templates/."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import dbprep
from dbprep.sql import quoting
from dbprep.types import DOUBLE, INTEGER, TIMESTAMP, TIMESTAMPTZ, VARCHAR

if TYPE_CHECKING:
    import jinja2

Dialect = Literal["duckdb"]

_PACKAGE = Path(__file__).parent.parent
_FOLDERS = (_PACKAGE / "sql_templates", _PACKAGE.parent / "sql_templates")  # in a wheel, in a checkout


def render(dialect: Dialect, macro: str, /, *arguments: Any, **named: Any) -> str:
    """The SQL of a macro, addressed as `folder/file.macro`. The name `dialect` stands for the engine's."""
    return _macro(dialect, macro)(*arguments, **named).strip()


def verbatim(name: str) -> str:
    """A file among the templates that is for another program to render."""
    return (_folder() / name).read_text(encoding="utf-8")


def _folder() -> Path:
    return next(folder for folder in _FOLDERS if folder.is_dir())


@cache
def _macro(dialect: Dialect, address: str) -> Callable[..., str]:
    file, name = address.rsplit(".", 1)
    file = file.replace("dialect/", f"dialects/{dialect}/")
    environment = _environment(dialect)
    module = environment.globals.get(file) or environment.get_template(f"{file}.sql.j2").module
    macro: Callable[..., str] = getattr(module, name)
    return macro


@cache
def _environment(dialect: Dialect) -> "jinja2.Environment":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_folder()),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        bytecode_cache=_compiled_templates(),
    )
    environment.filters.update(
        identifier=quoting.identifier,
        qualified=quoting.qualified,
        literal=quoting.literal,
        type_name=quoting.type_name,
        comment=quoting.comment,
        jinja_value=quoting.jinja_value,
        packed=quoting.packed,
        numbered=quoting.numbered,
    )
    environment.globals.update(
        DOUBLE=DOUBLE, INTEGER=INTEGER, TIMESTAMP=TIMESTAMP, TIMESTAMPTZ=TIMESTAMPTZ, VARCHAR=VARCHAR
    )
    environment.globals["dialect"] = environment.get_template(f"dialects/{dialect}/expressions.sql.j2").module
    return environment


def _compiled_templates() -> "jinja2.BytecodeCache | None":
    """In the user's own temporary folder. Compiling them would take a third of a command's start."""
    import jinja2

    class WhereThereIsRoom(jinja2.FileSystemBytecodeCache):
        def dump_bytecode(self, bucket: Any) -> None:
            with suppress(OSError):
                super().dump_bytecode(bucket)

    try:
        return WhereThereIsRoom(pattern=f"dbprep-{dbprep.__version__}-%s.cache")
    except (OSError, RuntimeError):
        return None
