"""The steps that make, convert and drop columns."""

from benchmarks.contenders.shared import by_dbprep, by_polars, by_sklearn

derive_dbprep = by_dbprep(lambda dp: dp.Derive({"ratio": "x0 / x1", "gap": "abs(x2 - x3)"}))
derive_polars = by_polars(
    lambda pl, t: t.with_columns(ratio=pl.col("x0") / pl.col("x1"), gap=(pl.col("x2") - pl.col("x3")).abs())
)

apply_dbprep = by_dbprep(lambda dp: dp.Apply(function="log1p"))
apply_polars = by_polars(lambda pl, t: t.select(pl.all().log1p()))


@by_sklearn
def apply_sklearn(sk):
    import numpy as np

    return sk.FunctionTransformer(lambda frame: np.log1p(frame.to_numpy()))


cast_dbprep = by_dbprep(lambda dp: dp.Cast(to="FLOAT"))
cast_polars = by_polars(lambda pl, t: t.cast(pl.Float32))

keep_dbprep = by_dbprep(lambda dp: dp.Keep("first-3"))
keep_polars = by_polars(lambda pl, t: t.select(t.columns[:3]))
drop_dbprep = by_dbprep(lambda dp: dp.Drop("first-3"))
drop_polars = by_polars(lambda pl, t: t.drop(t.columns[:3]))
rename_dbprep = by_dbprep(lambda dp: dp.Rename({"x0": "z"}))
rename_polars = by_polars(lambda pl, t: t.rename({"x0": "z"}))

useless_dbprep = by_dbprep(lambda dp: dp.DropUseless())


@by_polars
def useless_polars(pl, t):
    def is_useful(name, type):
        x = pl.col(name)
        varies = (
            x.drop_nulls().n_unique().is_between(2, 0.99 * x.count())
            if type == pl.String
            else x.min() < x.max()
        )
        return varies & (x.null_count() < 0.95 * pl.len())

    useful = t.select(is_useful(*each) for each in t.schema.items()).row(0, named=True)
    return t.select(name for name in useful if useful[name])


polynomial_dbprep = by_dbprep(lambda dp: dp.Polynomial())
polynomial_sklearn = by_sklearn(lambda sk: sk.PolynomialFeatures(include_bias=False, order="F"))


@by_polars
def polynomial_polars(pl, t):
    from itertools import combinations_with_replacement

    return t.with_columns(
        (pl.col(a) * pl.col(b)).alias(a + b) for a, b in combinations_with_replacement(t.columns, 2)
    )


dates_dbprep = by_dbprep(lambda dp: dp.DateParts())


@by_polars
def dates_polars(pl, t):
    parts = ["year", "month", "day", "weekday", "hour"]
    return t.select(getattr(pl.col(c).dt, part)().alias(f"{c}_{part}") for c in t.columns for part in parts)
