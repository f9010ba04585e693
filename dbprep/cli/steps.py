"""`dbprep steps`."""

import json
from collections.abc import Iterator

import click

from dbprep import catalogue
from dbprep.cli.command import Command, Job, tabulated
from dbprep.errors import ParameterError, suggest
from dbprep.parameters import snake_case
from dbprep.step import STEP_TYPES


@click.command(cls=Command)
@click.argument("name", required=False)
@click.option("--schema", is_flag=True, help="Print the JSON Schema of recipes, for an editor.")
def steps(job: Job, name: str | None, schema: bool) -> None:
    """List the steps, or the options of the step NAME.

    \b
    Examples:
      dbprep steps
      dbprep steps one_hot
      dbprep steps --schema > recipe.schema.json
    """
    if schema:
        click.echo(json.dumps(catalogue.recipe_schema(), separators=(",", ":")))
    elif name is None:
        listed = [{"step": each, "summary": catalogue.summary(cls)} for each, cls in STEP_TYPES.items()]
        job.give([_described(each) for each in STEP_TYPES], tabulated(listed))
    elif (name := snake_case(name)) in STEP_TYPES:
        job.give(_described(name), _lines(name))
    else:
        raise ParameterError(f"there is no step {name!r}", suggest(name, STEP_TYPES))


def _described(name: str) -> dict[str, object]:
    options = [each._asdict() for each in catalogue.options(STEP_TYPES[name])]
    return {"step": name, "summary": catalogue.summary(STEP_TYPES[name]), "options": options}


def _lines(name: str) -> Iterator[str]:
    yield f"{name}: {catalogue.summary(STEP_TYPES[name])}"
    for each in catalogue.options(STEP_TYPES[name]):
        default = "required" if each.is_required else f"default: {json.dumps(each.default)}"
        yield f"\n  {each.name} ({default})"
        for text in filter(None, [each.help, f"Takes {each.takes}."]):
            yield click.wrap_text(text, 100, "      ", "      ")
