"""Each job as dbprep and as each peer does it. All start from the table `t`, and import only what they use.

A contender returns its result as Arrow batches, which it may produce lazily, or as a list of numbers.
"""

DECILES = [i / 10 for i in range(1, 10)]
BATCH_ROWS = 122_880


def _columns(con):
    names = con.table("t").columns
    return [n for n in names if n.startswith("x")], [n for n in names if n.startswith("c")]


def _batches(matrix):
    import pyarrow as pa

    return pa.table({str(i): column for i, column in enumerate(matrix.T)}).to_batches()


def _rows_of(con, table):
    """Lazy, so that only the check of the results reads the table back."""
    yield from con.table(table).to_arrow_reader(BATCH_ROWS)


# Impute, standardize and one-hot encode


def _prepare(con):
    import dbprep as dp

    steps = dp.Impute(dp.everything()), dp.Standardize(dp.numeric()), dp.OneHot(dp.categorical())
    return dp.Pipeline(*steps).fit("t", con=con)


def _prepare_polars(con):
    import polars as pl

    numbers, categories = _columns(con)
    frame = con.table("t").pl()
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
    numbers, categories = ([name for name in frame if name.startswith(letter)] for letter in "xc")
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
    return _batches(_prepare_sklearn(con))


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

    con.from_arrow(pa.Table.from_batches(stream_sklearn(con))).create("out.features")
    return _rows_of(con, "out.features")


def finish(con):
    """What `table_copy` copies."""
    _prepare(con).write("t", "finished.features", con=con)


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
    return _batches(_prepare_sklearn(con, binned=4))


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


def bins_sklearn(con):
    from sklearn.preprocessing import KBinsDiscretizer

    bins = KBinsDiscretizer(10, encode="ordinal", quantile_method="linear", subsample=None)
    return _batches(bins.fit_transform(con.table("t").df()))


# PCA, fit only


def pca_dbprep(con):
    import dbprep as dp

    learned = dp.Pipeline(dp.PCA(dp.numeric(), components=10)).fit("t", con=con).learned("pca")
    return [value for (value,) in learned.filter("\"column\" = 'x0'").select("explained_variance").fetchall()]


def pca_sklearn(con):
    import numpy as np
    from sklearn.decomposition import PCA

    matrix = np.stack(list(con.table("t").fetchnumpy().values())).T
    return PCA(10, svd_solver="covariance_eigh", copy=False).fit(matrix).explained_variance_.tolist()


# Starting Python


def _python(code):
    import os
    import subprocess
    import sys

    # An installed package has its bytecode compiled.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    subprocess.run([sys.executable, "-c", code], check=True, env=environment)
    return []


def import_dbprep(con):
    return _python("import dbprep")


def import_dependencies(con):
    return _python("import duckdb, numpy, pyarrow")
