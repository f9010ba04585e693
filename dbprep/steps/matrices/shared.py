"""What the matrix steps have in common."""

from collections.abc import Iterator, Sequence

import numpy as np

from dbprep.errors import DataError, LimitError, ParameterError
from dbprep.methods import Floats
from dbprep.sql import sparse
from dbprep.sql.columns import Column, Entries
from dbprep.sql.products import product
from dbprep.statistics import Data
from dbprep.step import Inputs, Restored, Row
from dbprep.table import Output

_TOP_KEYS = 20


def find_keys(data: Data, columns: Sequence[Column]) -> dict[str, list[str]]:
    """Of the sparse columns that come from the source. Those that a step made know their own."""
    found, limit = {}, data.settings.max_values
    for column in columns:
        if sparse.is_sparse(column) and not column.entries:
            keys = data.items(sparse.keys_of(column), limit)
            if keys is None:
                remedy = "Raise the pipeline's max_values."
                raise LimitError(f"it has more than {limit:,} keys", remedy, column=column.name)
            if not keys:
                raise DataError("it has no entry in any row", "Leave it out.", column=column.name)
            found[column.name] = keys
    return found


def as_matrix(inputs: Inputs, keys: sparse.Keys) -> Sequence[Column] | Entries:
    """The step's columns, as entries if any is sparse."""
    return (
        sparse.entries_of(inputs.columns, keys)
        if any(map(sparse.is_sparse, inputs.columns))
        else inputs.columns
    )


def width_of(matrix: Sequence[Column] | Entries) -> int:
    return len(matrix.keys if isinstance(matrix, Entries) else matrix)


def check_size(data: Data, width: int, count: int) -> None:
    if count > width:
        raise ParameterError(f"{width:,} columns cannot give {count:,} components", "Ask for fewer.")
    if width * count > (limit := data.settings.max_loadings):
        raise LimitError(
            f"{count:,} components of {width:,} columns exceed {limit:,} loadings",
            "Keep fewer components, or raise the pipeline's max_loadings.",
        )


def turns(loadings: Floats, earlier: Floats) -> Floats:
    """1 or -1 for each component, so that it points as it did: its column's meaning changes with its sign."""
    return np.where(np.einsum("ij,ij->i", loadings, earlier) < 0, -1.0, 1.0)[:, None]


def components(
    inputs: Inputs,
    matrix: Sequence[Column] | Entries,
    weights: Floats,
    prefix: str,
    keep: bool,
    centres: Sequence[float] | None = None,
) -> Iterator[Output]:
    """Numbered outputs, in the place of the first input or after the last."""
    names = [f"{prefix}{at + 1}" for at in range(len(weights))]
    results = product(matrix, weights, names, centres=centres)
    return (Output(inputs.columns[-1 if keep else 0], each, each.name, "standalone") for each in results)


def restored(
    inputs: Inputs, scores: Sequence[Column], weights: Floats, centres: Sequence[float] | None = None
) -> Restored:
    names = [column.name for column in inputs.columns]
    return zip(names, product(scores, weights, names, offsets=centres), strict=True)


def loading_rows(
    inputs: Inputs, keys: sparse.Keys, loadings: Floats, prefix: str, about: Sequence[Row]
) -> Iterator[Row]:
    """Per component, a row for each dense column, and for the keys of each sparse one that weigh most."""
    terms = {c: sparse.entries_of([c], keys).keys for c in inputs.columns if sparse.is_sparse(c)}
    for number, (weights, figures) in enumerate(zip(loadings, about, strict=True), start=1):
        start = 0
        for column in inputs.columns:
            own = weights[start : (start := start + len(terms.get(column, [None])))]
            for at in (
                np.argsort(-np.abs(own).round(12), kind="stable")[:_TOP_KEYS] if column in terms else [0]
            ):
                term = {"term": terms[column][at] if column in terms else None} if terms else {}
                yield {
                    "component": f"{prefix}{number}",
                    "column": column.name,
                    **term,
                    "loading": float(own[at]),
                } | figures
