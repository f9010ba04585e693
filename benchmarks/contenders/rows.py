"""Splits, of which both parts are read, and row steps."""

from itertools import chain

from benchmarks.contenders.shared import BATCH_ROWS, by_dbprep, by_polars, from_matrix

GROUPED = "SELECT *, id % 10000 AS customer FROM t"
KEYLESS = "SELECT * EXCLUDE (id) FROM t"


def _split(source="t", **options):
    def contender(con):
        import dbprep as dp

        parts = dp.split(source, con=con, **options)
        return chain.from_iterable(part.to_arrow_reader(BATCH_ROWS) for part in parts)

    return contender


def _train_test_split(strata, source="FROM t"):
    def contender(con):
        from sklearn.model_selection import train_test_split

        frame = con.sql(source).df()
        return list(map(len, train_test_split(frame, test_size=0.2, stratify=strata(frame), random_state=0)))

    return contender


def _deciles(frame):
    import pandas as pd

    return pd.qcut(frame["x0"], 10, labels=False)


stratified_dbprep = _split(stratify="y", key="id")
stratified_sklearn = _train_test_split(lambda frame: frame["y"])
keyless_split_dbprep = _split(KEYLESS, stratify="y")
keyless_split_sklearn = _train_test_split(lambda frame: frame["y"], KEYLESS)
by_quantiles_dbprep = _split(stratify="x0", key="id")
by_quantiles_sklearn = _train_test_split(_deciles)
keyed_split_dbprep = _split(key="id")
keyed_split_sklearn = _train_test_split(lambda frame: None)
grouped_split_dbprep = _split(GROUPED, group="customer")
time_split_dbprep = _split(order_by="time")


def grouped_split_sklearn(con):
    from sklearn.model_selection import GroupShuffleSplit

    frame = con.sql(GROUPED).df()
    (parts,) = GroupShuffleSplit(1, test_size=0.2, random_state=0).split(frame, groups=frame["customer"])
    return [len(frame.iloc[rows]) for rows in parts]


def time_split_polars(con):
    frame = con.table("t").pl()
    is_late = frame["time"] > frame["time"].quantile(0.8, "lower")
    return [len(frame.filter(~is_late)), len(frame.filter(is_late))]


def stratified_folds_dbprep(con):
    import dbprep as dp

    return dp.folds("t", stratify="y", key="id", con=con).to_arrow_reader(BATCH_ROWS)


def stratified_folds_sklearn(con):
    import numpy as np
    from sklearn.model_selection import StratifiedKFold

    frame = con.table("t").df()
    folds = np.empty(len(frame), np.int32)
    for fold, (_, rows) in enumerate(StratifiedKFold(shuffle=True, random_state=0).split(frame, frame["y"])):
        folds[rows] = fold
    return [len(frame.assign(fold=folds))]


def _numbers(pl):
    return pl.col("^x.*$")


def _weighted(pl, frame):
    import numpy as np

    waits = np.random.default_rng(0).exponential(size=len(frame)) / frame["x1"].to_numpy()
    return frame[np.argpartition(waits, len(frame) // 5)[: len(frame) // 5]]


def _balanced(choose, **options):
    def features(pl, frame):
        classes = frame.partition_by("y")
        size = choose(map(len, classes))
        return pl.concat(
            each if len(each) == size else each.sample(size, seed=0, **options) for each in classes
        )

    return by_polars(features)


def _noisy(pl, frame):
    import numpy as np

    rng, columns = np.random.default_rng(0), frame.select(_numbers(pl))
    return frame.with_columns(x + rng.normal(0, 0.1 * x.std(), len(frame)) for x in columns)


def _beyond_iqr(pl):
    x = _numbers(pl)
    low, high = x.quantile(0.25, "linear"), x.quantile(0.75, "linear")
    return pl.any_horizontal((x < low - 1.5 * (high - low)) | (x > high + 1.5 * (high - low)))


def _within_mad(pl, frame):
    gaps = frame.select((_numbers(pl) - _numbers(pl).median()).abs())
    return frame.filter(
        gaps.select(pl.all_horizontal(pl.all() <= pl.all().median() * 3.5 / 0.6744897501960817)).to_series()
    )


def _obfuscated(pl, frame):
    return frame.select(
        x.replace_strict({value: f"v{at}" for at, value in enumerate(x.drop_nulls().unique())}).alias(
            f"x{number}"
        )
        for number, x in enumerate(frame)
    )


sample_dbprep = keyless_sample_dbprep = by_dbprep(lambda dp: dp.Sample(share=0.2))
sample_polars = keyless_sample_polars = by_polars(lambda pl, frame: frame.sample(fraction=0.2, seed=0))
small_sample_dbprep = by_dbprep(lambda dp: dp.Sample(1000))
small_sample_polars = by_polars(lambda pl, frame: frame.sample(1000, seed=0))
weighted_dbprep = by_dbprep(lambda dp: dp.Sample(share=0.2, weights="x1"))
weighted_polars = by_polars(_weighted)
bootstrap_dbprep = by_dbprep(lambda dp: dp.Sample(share=1, replace=True))
bootstrap_polars = by_polars(lambda pl, frame: frame.sample(fraction=1, with_replacement=True, seed=0))
under_dbprep, under_polars = by_dbprep(lambda dp: dp.Balance()), _balanced(min)
over_dbprep, over_polars = (
    by_dbprep(lambda dp: dp.Balance(method="over")),
    _balanced(max, with_replacement=True),
)
shuffle_dbprep = by_dbprep(lambda dp: dp.Shuffle())
shuffle_polars = by_polars(lambda pl, frame: frame.sample(fraction=1, shuffle=True, seed=0))
noise_dbprep, noise_polars = by_dbprep(lambda dp: dp.AddNoise()), by_polars(_noisy)
obfuscate_dbprep, obfuscate_polars = by_dbprep(lambda dp: dp.Obfuscate()), by_polars(_obfuscated)
slice_dbprep = by_dbprep(lambda dp: dp.Slice("x0", shares=(0, 0.8)))
slice_polars = by_polars(lambda pl, frame: frame.filter(pl.col("x0") <= pl.col("x0").quantile(0.8, "lower")))
filter_dbprep = by_dbprep(lambda dp: dp.Filter("x0 > 50 AND x1 < 30"))
filter_polars = by_polars(lambda pl, frame: frame.filter(pl.col("x0") > 50, pl.col("x1") < 30))
drop_missing_dbprep = by_dbprep(lambda dp: dp.DropMissing())
drop_missing_polars = by_polars(lambda pl, frame: frame.drop_nulls())
deduplicate_dbprep = by_dbprep(lambda dp: dp.Deduplicate())
deduplicate_polars = by_polars(lambda pl, frame: frame.unique(keep="first", maintain_order=True))
iqr_dbprep = by_dbprep(lambda dp: dp.DropOutliers())
iqr_polars = by_polars(lambda pl, frame: frame.filter(~_beyond_iqr(pl)))
mad_dbprep, mad_polars = by_dbprep(lambda dp: dp.DropOutliers(method="mad")), by_polars(_within_mad)
flag_dbprep = by_dbprep(lambda dp: dp.FlagOutliers(method="zscore"))
flag_polars = by_polars(
    lambda pl, frame: frame.with_columns(
        outlier=pl.any_horizontal((_numbers(pl) - _numbers(pl).mean()).abs() > 3 * _numbers(pl).std(0)).cast(
            pl.Int8
        )
    )
)
across_dbprep = by_dbprep(lambda dp: dp.DiffAcross())
across_polars = by_polars(
    lambda pl, frame: frame.select(pl.col(f"x{i + 1}") - pl.col(f"x{i}") for i in range(11))
)
mahalanobis_dbprep = by_dbprep(lambda dp: dp.DropOutliers(method="mahalanobis", threshold=5))


def mahalanobis_sklearn(con):
    from sklearn.covariance import EmpiricalCovariance

    x = con.table("t").df().drop(columns=["id", "y"]).to_numpy()
    squares = EmpiricalCovariance().fit(x).mahalanobis(x) * (1 - 1 / len(x))
    return from_matrix(x[squares <= 25])
