"""Several categories as one."""

from collections.abc import Iterator
from dataclasses import field
from typing import Annotated

import msgspec

from dbprep.parameters import Name
from dbprep.schema import Kind
from dbprep.selectors import Columns, categorical
from dbprep.sql import views
from dbprep.sql.columns import formula
from dbprep.step import Inputs, Stateless, Transform, columns_or
from dbprep.table import Output
from dbprep.types import VARCHAR

Separator = Annotated[
    str, msgspec.Meta(pattern=r"\A[^\\]\Z", description="one character other than a backslash")
]


class Cross(Stateless, Transform[None]):
    """Join the columns' values into one category, which is missing if any of them is.

    Args:
        into: The output's name. By default, the inputs' names joined by `_x_`.
        separator: Goes between the values. Inside one it gets a backslash, so no two combinations read alike.
    """

    columns: Columns = columns_or(categorical())
    into: Name | None = field(default=None, kw_only=True)
    separator: Separator = field(default="|", kw_only=True)

    summary = "joins categories into one"
    accepts = (Kind.CATEGORICAL, Kind.NUMERIC, Kind.TEMPORAL)

    def outputs(self, state: None, inputs: Inputs) -> Iterator[Output]:
        texts = map(views.text, inputs.columns)
        joined = formula(
            "steps/encoding.cross", *texts, type=VARCHAR, kind=Kind.CATEGORICAL, separator=self.separator
        )
        if self.into:
            inputs.table.refuse_taken([self.into], self.replaced(state, inputs))
        name = self.into or "_x_".join(column.name for column in inputs.columns)
        yield Output(inputs.columns[-1 if self.keep else 0], joined, name, "standalone")
