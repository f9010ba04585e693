"""Whether adding new rows to an earlier output gives what a full build would."""

from dbprep.plan import Plan
from dbprep.sql.columns import Label, is_bound_to_rows, lineage
from dbprep.sql.rows import how
from dbprep.step import RowStep


def why_not_incremental(plan: Plan, training: bool) -> str | None:
    table = plan.tables(training=training)[-1]
    if not table.keys:
        return "the pipeline has no key to tell the new rows by"
    for each in plan.series:
        if each.step.looks_ahead:
            return f"the step {each.name!r} reads later rows, which may not have come yet"
    row_steps = {each.name for each in plan.steps if isinstance(each.step, RowStep)}
    for change in table.rows.changes:
        if change.label and (name := change.label.name) in row_steps:
            own = (each for each in lineage(change.origin.inputs) if each.label == Label(name, None))
            if how(change) != "keep" or any(map(is_bound_to_rows, own)):
                return f"what the step {name!r} keeps of a row depends on the other rows"
    return None
