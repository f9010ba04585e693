"""Whole pipelines, medians, deciles and PCA, from each kind of source."""

from functools import cache
from pathlib import Path

from benchmarks.contenders.shared import BATCH_ROWS, Later, from_matrix

DECILES = [i / 10 for i in range(1, 10)]


def _columns(names):
    return [n for n in names if n.startswith("x")], [n for n in names if n.startswith("c")]


def _rows_of(con, table):
    return Later(lambda: con.sql(f"FROM {table}").to_arrow_reader(BATCH_ROWS))


# Impute, standardize and one-hot encode


def _prepare(con, source="t"):
    import dbprep as dp

    steps = dp.Impute(dp.everything()), dp.Standardize(dp.numeric()), dp.OneHot(dp.categorical())
    return dp.Pipeline(*steps).fit(source, con=con)


def _prepare_polars(con, frame=None):
    import polars as pl

    frame = con.table("t").pl() if frame is None else frame
    numbers, categories = _columns(frame.columns)
    x = pl.col(numbers)
    if frame.select(pl.any_horizontal(x.head(1000).is_nan().any())).item():
        frame = frame.with_columns(x.fill_nan(None))
    frame = frame.with_columns(x.fill_null(x.mean()))
    counts = pl.collect_all([frame.lazy().group_by(c).len().drop_nulls().sort(c) for c in categories])
    codes, flags = [], []
    for name, seen in zip(categories, counts, strict=True):
        values = seen[name].to_list()
        codes.append(pl.col(name).cast(pl.Enum(values)).to_physical().fill_null(seen["len"].arg_max()))
        flags += [(pl.col(name) == i).cast(pl.Int8).alias(f"{name}_{v}") for i, v in enumerate(values)]
    return frame.with_columns(codes).select((x - x.mean()) / x.std(ddof=0), *flags)


def _prepare_sklearn(con, binned=0):
    import numpy as np
    from sklearn.compose import ColumnTransformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder, StandardScaler

    frame = con.table("t").df()
    numbers, categories = _columns(frame.columns)
    one_hot = OneHotEncoder(sparse_output=False, dtype=np.int8, handle_unknown="ignore")
    parts = [
        ("numbers", make_pipeline(SimpleImputer(), StandardScaler(copy=False)), numbers[binned:]),
        ("categories", make_pipeline(SimpleImputer(strategy="most_frequent"), one_hot), categories),
    ]
    if binned:
        bins = KBinsDiscretizer(10, encode="ordinal", strategy="uniform")
        parts.insert(0, ("bins", make_pipeline(SimpleImputer(), bins), numbers[:binned]))
    return ColumnTransformer(parts).fit_transform(frame)


def stream_dbprep(con):
    return _prepare(con).transform("t", con=con).to_arrow_reader(BATCH_ROWS)


def stream_polars(con):
    return _prepare_polars(con).to_arrow().to_batches()


def stream_sklearn(con):
    return from_matrix(_prepare_sklearn(con))


def table_dbprep(con):
    _prepare(con).write("t", "out.features", con=con)
    return _rows_of(con, "out.features")


def table_copy(con):
    con.sql("CREATE TABLE out.features AS FROM finished.features")
    return _rows_of(con, "out.features")


def table_polars(con):
    con.from_arrow(_prepare_polars(con).to_arrow()).create("out.features")
    return _rows_of(con, "out.features")


def table_sklearn(con):
    import pyarrow as pa

    con.from_arrow(pa.Table.from_batches(stream_sklearn(con).batches())).create("out.features")
    return _rows_of(con, "out.features")


def finish(con):
    """What `table_copy` copies."""
    _prepare(con).write("t", "finished.features", con=con)


# The same from other sources, and through other interfaces. The warm-up run makes what is cached.


@cache
def _file(con, extension):
    ((database,),) = con.sql("SELECT path FROM duckdb_databases() WHERE database_name = 'input'").fetchall()
    path = Path(database).with_suffix(extension)
    if not path.exists():
        con.sql(f"COPY t TO '{path}'")
    return path


def _streamed_from(con, source):
    return _prepare(con, source).transform(source, con=con).to_arrow_reader(BATCH_ROWS)


def parquet_dbprep(con):
    return _streamed_from(con, _file(con, ".parquet"))


def parquet_polars(con):
    import polars as pl

    return _prepare_polars(con, pl.read_parquet(_file(con, ".parquet"))).to_arrow().to_batches()


def csv_dbprep(con):
    return _streamed_from(con, _file(con, ".csv"))


def csv_polars(con):
    import polars as pl

    return _prepare_polars(con, pl.read_csv(_file(con, ".csv"))).to_arrow().to_batches()


@cache
def _frame(con):
    return con.table("t").df()


def pandas_dbprep(con):
    return _streamed_from(con, _frame(con))


def pandas_polars(con):
    import polars as pl

    return _prepare_polars(con, pl.from_pandas(_frame(con))).to_arrow().to_batches()


def exported_dbprep(con):
    return con.sql(_prepare(con).sql("t")).to_arrow_reader(BATCH_ROWS)


exported_polars = stream_polars


def _command(con, *arguments):
    """A new process that goes from Parquet to Parquet."""
    source = _file(con, ".parquet")
    _python(*(argument.format(source=source, to=source.with_name("out.parquet")) for argument in arguments))
    return _rows_of(con, f"'{source.with_name('out.parquet')}'")


def command_dbprep(con):
    recipe = str(Path(__file__).parent.with_name("prepare.yml"))
    return _command(con, "-m", "dbprep", "run", recipe, "--source={source}", "--to={to}", "--mode=replace")


def command_polars(con):
    script = "import polars, benchmarks.contenders.core as c; "
    script += (
        "c._prepare_polars(None, polars.read_parquet('{source}')).write_parquet('{to}', compression='snappy')"
    )
    return _command(con, "-c", script)


# Median imputation and standardizing per group


def grouped_dbprep(con):
    import dbprep as dp

    pipeline = dp.Pipeline(dp.Impute(dp.numeric(), "median", by="c0"), dp.Standardize(by="c0"))
    return pipeline.fit_transform("t", con=con).select("* EXCLUDE (c0)").to_arrow_reader(BATCH_ROWS)


def grouped_polars(con):
    import polars as pl

    x = pl.exclude("c0")
    filled = (
        con.table("t")
        .pl()
        .with_columns(pl.col("c0").cast(pl.Categorical))
        .with_columns(x.fill_null(x.median().over("c0")))
    )
    deviation = x.std(ddof=0).over("c0").replace(0, 1)
    return filled.select((x - x.mean().over("c0")) / deviation).to_arrow().to_batches()


# Four steps on a small table


def four_steps_dbprep(con):
    import dbprep as dp

    binned = ["x0", "x1", "x2", "x3"]
    pipeline = dp.Pipeline(
        dp.Impute(dp.everything()),
        dp.Discretize(binned, method="width"),
        dp.Standardize(dp.numeric()),
        dp.OneHot(dp.categorical() - binned),
    )
    return pipeline.fit_transform("t", con=con).to_arrow_table().to_batches()


def four_steps_sklearn(con):
    return from_matrix(_prepare_sklearn(con, binned=4))


# Exact medians


def medians_dbprep(con):
    import dbprep as dp

    fitted = dp.Pipeline(dp.Impute(dp.numeric(), strategy="median")).fit("t", con=con)
    return [value for (value,) in fitted.learned("impute").select("value").fetchall()]


def medians_duckdb(con):
    return list(con.sql("SELECT median(COLUMNS(*)) FROM t").fetchall()[0])


def medians_polars(con):
    return list(con.table("t").pl().median().row(0))


def medians_sklearn(con):
    from sklearn.impute import SimpleImputer

    return SimpleImputer(strategy="median").fit(con.table("t").df()).statistics_.tolist()


# Exact deciles: the cuts alone, then with every value binned


def _deciles(con):
    import dbprep as dp

    return dp.Pipeline(dp.Discretize(dp.numeric(), bins=10)).fit("t", con=con)


def cuts_dbprep(con):
    return [
        cut for (cut,) in _deciles(con).learned("discretize").filter("bin < 9").select("upper").fetchall()
    ]


def cuts_duckdb(con):
    (row,) = con.sql(f"SELECT quantile_cont(COLUMNS(*)::DOUBLE, {DECILES}) FROM t").fetchall()
    return [cut for cuts in row for cut in cuts]


def cuts_polars(con):
    import polars as pl

    row = con.table("t").pl().select(pl.all().quantile(DECILES, "linear")).row(0)
    return [cut for cuts in row for cut in cuts]


def bins_dbprep(con):
    return _deciles(con).transform("t", con=con).to_arrow_reader(BATCH_ROWS)


def bins_polars(con):
    import polars as pl

    frame = con.table("t").pl()
    cuts = frame.select(pl.all().quantile(DECILES, "linear")).row(0, named=True)
    bins = [
        sum((pl.col(name) > cut).cast(pl.Int8) for cut in each).alias(name) for name, each in cuts.items()
    ]
    return frame.select(bins).to_arrow().to_batches()


def bins_qcut(con):
    import polars as pl

    labels = list("0123456789")
    bins = pl.all().qcut(10, labels=labels).cast(pl.Enum(labels)).to_physical()
    return con.table("t").pl().select(bins).to_arrow().to_batches()


def bins_sklearn(con):
    from sklearn.preprocessing import KBinsDiscretizer

    bins = KBinsDiscretizer(10, encode="ordinal", quantile_method="linear", subsample=None)
    return from_matrix(bins.fit_transform(con.table("t").df()))


# Starting Python


def _python(*arguments):
    import os
    import subprocess
    import sys

    # An installed package has its bytecode compiled.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    subprocess.run([sys.executable, *arguments], check=True, env=environment, capture_output=True)
    return []


def import_dbprep(con):
    return _python("-c", "from dbprep import Impute, OneHot, Pipeline, Standardize")


def import_dependencies(con):
    return _python("-c", "import duckdb, numpy, pyarrow")
