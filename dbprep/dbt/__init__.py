"""Pipelines in a dbt project: exported as SQL, or fitted by a Python model."""

from dbprep.dbt.state import fit, load

__all__ = ["fit", "load"]
