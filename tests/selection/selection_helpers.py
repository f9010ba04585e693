"""Planted problems, and slow, plain versions of the scores."""

import json
from collections import Counter
from math import log2

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from helpers import WEKA

import dbprep as dp

WEKA_SETS = ["weather_nominal", "weather_numeric", "iris", "diabetes", "vote", "labor", "credit_g"]


def weka_set(name):
    """With the target as y, and Weka's answers."""
    answers = json.loads((WEKA / f"{name}.json").read_text())
    return pq.read_table(WEKA / f"{name}.parquet").rename_columns({answers["target"]: "y"}), answers


def rows_of(relation):
    return relation.to_arrow_table().to_pylist()


def scores(table, score="info_gain", figure="score", **options):
    """In the table's order."""
    found = {row["feature"]: row[figure] for row in rows_of(dp.rank(table, "y", score, **options))}
    return {name: found[name] for name in table.column_names if name in found}


def selected(step, table, **settings):
    """The kept columns, and what the step learned of each column."""
    fitted = dp.Pipeline(step, target="y", **settings).fit(table)
    return fitted.columns, {row["column"]: row for row in rows_of(fitted.learned(step.type_name))}


def entropy(*columns):
    counts = Counter(zip(*(each.to_pylist() for each in columns), strict=True)).values()
    return -sum(count / sum(counts) * log2(count / sum(counts)) for count in counts)


def mutual_information(one, other):
    return entropy(one) + entropy(other) - entropy(one, other)


def mixed(rows=300, seed=0, classes=3, gaps=0.0):
    """Numbers and categories that say more or less about y, which is a number if there are no classes."""
    rng = np.random.default_rng(seed)
    signal = rng.normal(size=rows)
    columns = {f"x{at}": signal + at * rng.normal(size=rows) for at in (1, 2, 6)}
    for at in (1, 2, 4):
        columns[f"c{at}"] = np.digitize(signal + at * rng.normal(size=rows), np.arange(at) - 0.5).astype(str)
    y = signal + 0.3 * rng.normal(size=rows)
    if classes:
        y = np.digitize(y, np.linspace(-0.5, 0.7, classes - 1)).astype(str)
    return pa.table(
        {name: pa.array(x, mask=rng.random(rows) < gaps) for name, x in columns.items()} | {"y": y}
    )


def relieff(table, k=10, ties="shared", probes=None):
    """Row by row. With `ties="slots"`, a later row takes the first farthest slot only if it is nearer."""
    y, rows = table["y"].to_numpy(), len(table)
    names = [name for name in table.column_names if name != "y"]
    gaps = np.array([_gaps(table[name]) for name in names])
    distances = sum(gaps)
    is_number = y.dtype == float
    labels = np.zeros(rows) if is_number else y
    shares = {label: np.mean(labels == label) for label in set(labels)}
    weights = np.zeros((rows, rows))
    for row in probes or range(rows):
        for label, share in shares.items():
            others = [at for at in np.flatnonzero(labels == label) if at != row]
            if others:
                near = (_in_slots if ties == "slots" else _sharing)(distances[row, others], k)
                sign = 1 if is_number else -1 if label == y[row] else share / (1 - shares[y[row]])
                weights[row, others] = sign * near / near.sum() / len(probes or y)
    found = (gaps * weights).sum(axis=(1, 2))
    if is_number:
        apart = _gaps(table["y"]) * weights
        together = (gaps * apart).sum(axis=(1, 2))
        found = together / apart.sum() - (found - together) / (1 - apart.sum())
    return dict(zip(names, found, strict=True))


def _gaps(column):
    values, is_missing = column.to_numpy(), column.is_null().to_numpy()
    if values.dtype == object:
        differs = (values[:, None] != values).astype(float)
        return np.where(is_missing[:, None] | is_missing, 1 - 1 / len(set(values[~is_missing])), differs)
    span = np.nanmax(values) - np.nanmin(values)
    x = (values - np.nanmin(values)) / span
    far = np.nan_to_num(np.maximum(x, 1 - x), nan=1)
    return np.where(is_missing[:, None], far, np.where(is_missing, far[:, None], abs(x[:, None] - x)))


def _sharing(distances, k):
    last = np.sort(distances)[:k][-1]
    is_tied, is_nearer = abs(distances - last) < 1e-12, distances < last - 1e-12
    return is_nearer + is_tied * min(1, (k - is_nearer.sum()) / is_tied.sum())


def _in_slots(distances, k):
    slots = list(range(min(k, len(distances))))
    for at in range(k, len(distances)):
        if distances[at] < distances[slots].max():
            slots[distances[slots].argmax()] = at
    return np.isin(np.arange(len(distances)), slots) * 1.0
