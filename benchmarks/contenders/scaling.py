"""The scalers, and the imputation strategies."""

from benchmarks.contenders.shared import BATCH_ROWS, by_dbprep, by_polars, by_sklearn, from_matrix

min_max_dbprep = by_dbprep(lambda dp: dp.MinMax())
min_max_polars = by_polars(lambda pl, t: t.select(((x := pl.all()) - x.min()) / (x.max() - x.min())))
min_max_sklearn = by_sklearn(lambda sk: sk.MinMaxScaler(copy=False))

max_abs_dbprep = by_dbprep(lambda dp: dp.MaxAbs())
max_abs_polars = by_polars(lambda pl, t: t.select((x := pl.all()) / x.abs().max()))
max_abs_sklearn = by_sklearn(lambda sk: sk.MaxAbsScaler(copy=False))

robust_dbprep = by_dbprep(lambda dp: dp.RobustScale())
robust_sklearn = by_sklearn(lambda sk: sk.RobustScaler(copy=False))


def _quantiles(pl, frame, shares):
    return frame.select(pl.all().quantile(shares, "linear")).row(0, named=True).items()


@by_polars
def robust_polars(pl, t):
    return t.select(
        (pl.col(c) - mid) / (high - low) for c, (low, mid, high) in _quantiles(pl, t, [0.25, 0.5, 0.75])
    )


clip_dbprep = by_dbprep(lambda dp: dp.Clip(quantiles=(0.01, 0.99)))
clip_polars = by_polars(
    lambda pl, t: t.select(pl.col(c).clip(*ends) for c, ends in _quantiles(pl, t, [0.01, 0.99]))
)

quantile_dbprep = by_dbprep(lambda dp: dp.QuantileScale())
quantile_sklearn = by_sklearn(lambda sk: sk.QuantileTransformer(subsample=None, copy=False))


@by_polars
def quantile_polars(pl, t):
    knots = {name: pl.Series(each) for name, each in _quantiles(pl, t, [i / 999 for i in range(1000)])}
    places = t.select(
        pl.lit(each).search_sorted(pl.col(c)).clip(1, 999).alias(c) for c, each in knots.items()
    )

    def share(name):
        above, each = places[name], knots[name]
        return ((above - (each.gather(above) - t[name]) / each.diff().gather(above)) / 999).alias(name)

    return pl.DataFrame(list(map(share, knots)))


power_dbprep = by_dbprep(lambda dp: dp.PowerTransform())
power_sklearn = by_sklearn(lambda sk: sk.PowerTransformer(copy=False))


@by_polars
def power_polars(pl, t):
    from scipy.optimize import brent

    def transformed(column):
        logs = column.abs().log1p()
        up, down = logs.filter(column >= 0), logs.filter(column < 0)
        centre = (up.sum() - down.sum()) / len(logs)

        def misfit(p):
            values = pl.concat([((up * p).exp() - 1) / p, ((down * (2 - p)).exp() - 1) / (p - 2)])
            return pl.Series([values.var(ddof=0)]).log().item() / 2 - (p - 1) * centre

        p = brent(misfit, brack=(-1.1, 1.9))
        rate = (column < 0) * (2 - 2 * p) + p
        y = ((logs * rate).exp() - 1) / rate * column.sign()
        return (y - y.mean()) / y.std(ddof=0)

    return pl.DataFrame(list(map(transformed, t)))


rows_dbprep = by_dbprep(lambda dp: dp.NormalizeRows())
rows_sklearn = by_sklearn(lambda sk: sk.Normalizer(copy=False))


@by_polars
def rows_polars(pl, t):
    norm = t.select(pl.sum_horizontal(pl.all() * pl.all()).sqrt()).to_series()
    return t.select(pl.all() / norm)


def inverse_dbprep(con):
    import dbprep as dp

    return dp.Pipeline(dp.Standardize()).fit("t", con=con).inverse("t", con=con).to_arrow_reader(BATCH_ROWS)


inverse_polars = by_polars(lambda pl, t: t.select((x := pl.all()) * x.std(ddof=0) + x.mean()))


def inverse_sklearn(con):
    from sklearn.preprocessing import StandardScaler

    frame = con.table("t").df()
    return from_matrix(StandardScaler(copy=False).fit(frame).inverse_transform(frame))


draw_dbprep = by_dbprep(lambda dp: dp.Impute(strategy="draw"))


@by_polars
def draw_polars(pl, t):
    def filled(column):
        gaps = column.is_null().arg_true()
        return column.scatter(gaps, column.drop_nulls().sample(len(gaps), with_replacement=True, seed=0))

    return pl.DataFrame(list(map(filled, t.drop("id", "y"))))


by_class_dbprep = by_dbprep(lambda dp: dp.Impute(use_target=True))
by_class_polars = by_polars(
    lambda pl, t: t.select((x := pl.exclude("id", "y")).fill_null(x.mean().over("y")))
)

category_dbprep = by_dbprep(lambda dp: dp.Impute(strategy="category"))
category_polars = by_polars(lambda pl, t: t.fill_null("unknown"))
