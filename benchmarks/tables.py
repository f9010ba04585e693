"""The tables. Each is the table `t` in a DuckDB file of its own, made on first use."""

import gzip
from dataclasses import astuple, dataclass
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa

FOLDER = Path(__file__).parent / "data"
_DICTIONARY = "/usr/share/dictd/gcide.dict.dz"
_BATCH = 1_000_000


class _Stored:
    def path(self):
        path = FOLDER / f"{'-'.join(str(part) for part in astuple(self) if part is not None)}.duckdb"
        if not path.exists():
            FOLDER.mkdir(exist_ok=True)
            draft = path.with_name("draft.duckdb")
            draft.unlink(missing_ok=True)
            with duckdb.connect(draft) as con:
                for start in range(0, self.rows, _BATCH):
                    batch = con.from_arrow(self._batch(start, min(_BATCH, self.rows - start)))
                    batch.insert_into("t") if start else batch.create("t")
            draft.rename(path)
        return path


@dataclass(frozen=True)
class Table(_Stored):
    rows: int
    numbers: int
    categories: int = 0
    shape: str = "mixed"
    missing: float = 0.05
    values: int | None = None  # per categorical column; by default 4, 8, 10 and 12 in turn
    target: bool = False  # adds the key id, and the classes y, which all columns say something about
    classes: int = 2  # with 0, y is a number

    def __str__(self):
        shape = "" if self.shape == "mixed" else f", {self.shape}"
        shape += f", {self.values:,} values" if self.values else ""
        shape += (
            f", {self.classes} classes" if self.classes > 2 else "" if self.classes else ", numeric target"
        )
        return f"{self.rows:,} × {self.numbers + self.categories:,}{shape}"

    def _batch(self, start, rows):
        rng = np.random.default_rng(start)
        shared = rng.normal(size=rows)
        columns = {}
        for i in range(self.numbers):
            values = _SHAPES[self.shape](rng, i, shared, start)
            gaps = rng.random(rows) < self.missing
            columns[f"x{i}"] = (
                np.where(gaps, np.nan, values) if self.shape == "NaN" else pa.array(values, mask=gaps)
            )
        for i in range(self.categories):
            count = self.values or (4, 8, 10, 12)[i % 4]
            codes = pa.array(rng.integers(0, count, rows), mask=rng.random(rows) < self.missing)
            columns[f"c{i}"] = pa.array([f"category_{j:02}" for j in range(count)]).take(codes)
        if self.target:
            signal = shared + np.sin(codes.fill_null(0)) if self.categories else shared
            y = signal + rng.normal(size=rows)
            if self.classes:
                cuts = [0.5] if self.classes == 2 else np.linspace(-2, 2, self.classes - 1)
                y = np.digitize(y, cuts).astype(np.int8)
            columns |= {"id": start + np.arange(rows), "y": y}
        return pa.table(columns)


@dataclass(frozen=True)
class Texts(_Stored):
    """The key id, and a text of 80 words."""

    rows: int
    source: str  # "synthetic": 50,000 words by Zipf's law; "natural": passages of Debian's dict-gcide

    def __str__(self):
        return f"{self.rows:,} {self.source} texts"

    def _batch(self, start, rows):
        rng = np.random.default_rng(start)
        if self.source == "natural":
            with gzip.open(_DICTIONARY, "rt", errors="replace") as file:
                words = file.read().split()
            texts = [" ".join(words[at : at + 80]) for at in rng.integers(0, len(words) - 80, rows)]
        else:
            letters = np.random.default_rng(0).choice(list("abcdefghijklmnopqrstuvwxyz"), (50_000, 10))
            words = np.array(
                ["".join(w[: 2 + i % 3 if i < 100 else 4 + i % 7]) for i, w in enumerate(letters)], object
            )
            weights = 1 / np.arange(1, 50_001)
            drawn = words[rng.choice(50_000, (rows, 80), p=weights / weights.sum())]
            texts = [" ".join(each).capitalize() + "." for each in drawn]
        return pa.table({"id": start + np.arange(rows), "text": texts})


@dataclass(frozen=True)
class Panel(_Stored):
    """Daily series with gaps: `entity`, `time` and numbers, of which 5% are missing."""

    rows: int
    entities: int
    order: str  # "shuffled" or "in time order"
    numbers: int = 2
    names: bool = False  # whether entities are text, and times are dates

    def __str__(self):
        names = ", named" if self.names else ""
        return f"{self.rows:,} × {self.numbers}, {self.entities:,} entities{names}, {self.order}"

    def _batch(self, start, rows):
        rng, places = np.random.default_rng(start), start + np.arange(rows)
        if self.order == "shuffled":
            places = np.random.default_rng(0).permutation(self.rows)[places]
        steps, entities = divmod(places, self.entities)
        times = np.datetime64("1990-01-01") + steps + steps // 11
        return pa.table(
            {
                "entity": np.char.add("store_", entities.astype(str))
                if self.names
                else entities.astype(np.int32),
                "time": times if self.names else times.astype("M8[us]"),
            }
            | {
                f"x{i}": pa.array(rng.normal(50, 10, rows), mask=rng.random(rows) < 0.05)
                for i in range(self.numbers)
            }
        )


@dataclass(frozen=True)
class Predictions(_Stored):
    """The class `y`, a `guess` of it and probabilities `p0`, `p1` and so on. A `query` has 20 rows."""

    rows: int
    scores: str = "continuous"  # or "tied", at two digits
    classes: int = 2

    def __str__(self):
        return f"{self.rows:,} predictions, {self.scores}, {self.classes} classes"

    def _batch(self, start, rows):
        rng = np.random.default_rng(start)
        y = rng.integers(0, self.classes, rows)
        odds = np.exp(rng.normal(size=(rows, self.classes)) + np.eye(self.classes)[y])
        p = odds / odds.sum(axis=1, keepdims=True)
        p = p.round(2) if self.scores == "tied" else p
        columns = {"query": (start + np.arange(rows)) // 20, "y": y, "guess": p.argmax(axis=1)}
        return pa.table(columns | {f"p{at}": p[:, at] for at in range(self.classes)})


@dataclass(frozen=True)
class Edges(_Stored):
    """From `a` to `b`. A few nodes get many edges, and a tenth are dangling."""

    rows: int
    nodes: int
    name: str = "edges"

    def __str__(self):
        return f"{self.rows:,} edges, {self.nodes:,} nodes"

    def _batch(self, start, rows):
        rng = np.random.default_rng(start)
        ends = {"a": 0.9 * rng.random(rows), "b": rng.random(rows) ** 2}
        return pa.table({name: (self.nodes * x).astype(np.int64) * 7919 % 10**9 for name, x in ends.items()})


def _mixed(rng, i, shared, start):
    z = rng.normal(size=len(shared)) * (1 + i / 50) + shared / 2
    return (50 + 10 * z, np.exp(3 + z / 2), 20 * np.tanh(z))[i % 3]


_SHAPES = {
    "mixed": _mixed,
    "NaN": _mixed,  # missing values are NaN instead of NULL
    "factors": lambda rng, i, shared, start: (
        rng.normal(size=len(shared)) + sum(np.roll(shared, lag) * rng.normal() / lag for lag in range(1, 31))
    ),
    "clusters": lambda rng, i, shared, start: (
        rng.normal(size=len(shared))
        + np.random.default_rng(i).normal(size=8)[np.digitize(shared, np.linspace(-1.5, 1.5, 7))]
    ),
    "skewed": lambda rng, i, shared, start: rng.lognormal(0, 3, len(shared)),
    "sorted": lambda rng, i, shared, start: (
        1e6 * i + start + np.arange(len(shared)) + rng.random(len(shared))
    ),
    "timestamps": lambda rng, i, shared, start: rng.integers(10**15, 2 * 10**15, len(shared)).astype(
        "M8[us]"
    ),
    "tied integers": lambda rng, i, shared, start: rng.poisson(20 * (i + 1), len(shared)).astype(np.int32),
}
