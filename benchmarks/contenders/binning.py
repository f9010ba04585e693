"""The methods of Discretize other than deciles."""

import math
import os
from functools import cache

from benchmarks.contenders.shared import Later, by_dbprep, by_polars, by_sklearn, from_matrix

mdl_dbprep = by_dbprep(lambda dp: dp.Discretize(method="mdl"))


@cache
def weka_instances(con):
    """The table in Weka's memory. The warm-up run loads it, so only the filter is timed."""
    from tempfile import NamedTemporaryFile

    import jpype

    jpype.startJVM("-Xmx12g", classpath=[os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar")])
    frame = con.sql("SELECT * EXCLUDE (id, y), y FROM t").pl()
    nominal = {c.name: c.unique().drop_nulls().sort().cast(str) for c in frame if not c.name.startswith("x")}
    types = {name: "{" + ",".join(values) + "}" for name, values in nominal.items()}
    header = [f"@attribute {name} {types.get(name, 'numeric')}" for name in frame.columns]
    with NamedTemporaryFile("w") as file:
        file.write(
            "\n".join(
                ["@relation t", *header, "@data", frame.write_csv(include_header=False, null_value="?")]
            )
        )
        file.flush()
        reader = jpype.JClass("java.io.BufferedReader")(jpype.JClass("java.io.FileReader")(file.name))
        instances = jpype.JClass("weka.core.Instances")(reader)
    instances.setClassIndex(len(header) - 1)
    return instances


def mdl_weka(con):
    import jpype
    import numpy as np

    instances = weka_instances(con)
    discretize = jpype.JClass("weka.filters.supervised.attribute.Discretize")()
    discretize.setInputFormat(instances)
    binned = jpype.JClass("weka.filters.Filter").useFilter(instances, discretize)
    columns = (binned.attributeToDoubleArray(at) for at in range(binned.classIndex()))
    return Later(lambda: from_matrix(np.array(list(columns)).T).batches())


def _optbinning(con, metric="indices", **options):
    from optbinning import BinningProcess

    frame = con.table("t").df().drop(columns="id")
    target = frame.pop("y")
    process = BinningProcess(list(frame.columns), n_jobs=-1, **options)
    return from_matrix(process.fit_transform(frame, target, metric=metric).to_numpy())


mdl_optbinning = chimerge_optbinning = _optbinning

chimerge_dbprep = by_dbprep(lambda dp: dp.Discretize(method="chimerge", max_bins=10))

optimal_dbprep = by_dbprep(
    lambda dp: dp.Discretize(method="optimal", monotone="auto", min_share=0.05, output="woe")
)


def optimal_optbinning(con):
    return _optbinning(con, "woe", max_n_bins=10, min_bin_size=0.05)


kmeans_dbprep = by_dbprep(lambda dp: dp.Discretize(method="kmeans"))
# By default it learns from a sample of 200,000 rows.
kmeans_sklearn = by_sklearn(lambda sk: sk.KBinsDiscretizer(10, encode="ordinal", strategy="kmeans"))


def _binned(pl, frame, cuts):
    return frame.select(
        pl.lit(pl.Series(each)).search_sorted(pl.col(c), "left").alias(c) for c, each in cuts.items()
    )


proportional_dbprep = by_dbprep(lambda dp: dp.Discretize(method="proportional"))


@by_polars
def proportional_polars(pl, t):
    bins = math.isqrt(len(t))
    return _binned(
        pl, t, t.select(pl.all().quantile([i / bins for i in range(1, bins)], "linear")).row(0, named=True)
    )


distinct_dbprep = by_dbprep(lambda dp: dp.Discretize(method="distinct"))
distinct_polars = by_polars(lambda pl, t: _binned(pl, t, {c.name: c.unique().sort()[:-1] for c in t}))
distinct_sklearn = by_sklearn(lambda sk: sk.OrdinalEncoder())

auto_width_dbprep = by_dbprep(lambda dp: dp.Discretize(method="width", bins="auto"))


@by_polars
def auto_width_polars(pl, t):
    import numpy as np

    def best(ordered):
        values = ordered.to_numpy()

        def cuts(bins):
            return values[0] + (values[-1] - values[0]) / bins * np.arange(1, bins)

        def likelihood(bins):
            counts = np.diff(np.searchsorted(values, cuts(bins), "right"), prepend=0, append=len(values))
            return counts @ np.log(np.maximum(counts - 1, 1 / len(values)) * bins)

        return cuts(max(range(2, 101), key=likelihood))

    return _binned(pl, t, {column.name: best(column) for column in t.select(pl.all().sort())})
