"""How contenders read the table and hand over their results."""

from collections.abc import Callable
from typing import NamedTuple

BATCH_ROWS = 122_880


class Later(NamedTuple):
    """A finished result, which only the check of the results pays to read as Arrow."""

    batches: Callable


class Series(NamedTuple):
    """A result whose rows and columns may come in any order."""

    result: object

    def in_order(self):
        import pyarrow as pa

        table = pa.Table.from_batches(
            self.result.batches() if isinstance(self.result, Later) else self.result
        )
        rows = table.sort_by([("entity", "ascending"), ("time", "ascending")])
        return rows.select(sorted(set(table.column_names) - {"entity", "time"})).to_batches()


def from_matrix(matrix):
    import pyarrow as pa

    return Later(lambda: pa.table({str(i): column for i, column in enumerate(matrix.T)}).to_batches())


def by_dbprep(step):
    """A contender from a function of the dbprep module. It gives the training rows' features."""

    def contender(con):
        import dbprep as dp

        has_target = "y" in con.table("t").columns
        pipeline = dp.Pipeline(step(dp), **({"key": "id", "target": "y"} if has_target else {}))
        result = pipeline.fit_transform("t", con=con)
        return (result.select("* EXCLUDE (id, y)") if has_target else result).to_arrow_reader(BATCH_ROWS)

    return contender


def by_polars(features):
    """A contender from a function of the polars module and the frame."""

    def contender(con):
        import polars as pl

        frame = features(pl, con.table("t").pl()).drop("id", "y", strict=False)
        return Later(lambda: frame.to_arrow().to_batches())

    return contender


def by_sklearn(transformer):
    """A contender from a function of sklearn.preprocessing."""

    def contender(con):
        from sklearn import preprocessing

        frame = con.table("t").df()
        target = frame.pop("y") if "y" in frame else None
        return from_matrix(
            transformer(preprocessing).fit_transform(frame.drop(columns="id", errors="ignore"), target)
        )

    return contender


def into_file(con, result):
    """Writes a fitted pipeline's output, or a matrix, to Parquet through DuckDB."""
    import pyarrow as pa

    path = con.sql("SELECT current_setting('temp_directory')").fetchall()[0][0] + "/result.parquet"
    if hasattr(result, "write"):
        result.write("t", path, con=con, mode="replace")
    else:
        con.from_arrow(pa.Table.from_batches(from_matrix(result).batches())).write_parquet(path)
    return Later(lambda: con.read_parquet(path).to_arrow_table().to_batches())
