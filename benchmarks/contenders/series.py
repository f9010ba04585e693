"""Time series. The SQL is as short as it can be: it looks for no tie and no NaN."""

from benchmarks.contenders.shared import BATCH_ROWS, Later, Series

ORDER = {"order_by": "time", "by": "entity"}
WINDOW = "WINDOW w AS (PARTITION BY entity ORDER BY time)"
LAG, DIFF = "lag({x}) OVER w AS {x}_lag1", "{x} - lag({x}) OVER w AS {x}_diff1"
MEAN = "avg({x}) OVER (w ROWS BETWEEN 7 PRECEDING AND 1 PRECEDING) AS {x}_mean7"


def numbers(con):
    return con.table("t").columns[2:]


def read(relation):
    return Series(relation.to_arrow_reader(BATCH_ROWS))


def ours(steps):
    def contender(con):
        import dbprep as dp

        return read(dp.Pipeline(*steps(dp, numbers(con))).fit_transform("t", con=con))

    return contender


def query(con, *items, source="t", kept="*"):
    listed = ", ".join(item.format(x=x) for item in items for x in numbers(con))
    return f"SELECT {kept}, {listed} FROM {source} {WINDOW}"


def by_sql(*items, **options):
    return lambda con: read(con.sql(query(con, *items, **options)))


def by_pandas(features):
    """From a function of the frame and its groups that gives frames by suffix."""

    def contender(con):
        import pandas as pd
        import pyarrow as pa

        frame, columns = con.table("t").df(), numbers(con)
        if not frame["time"].is_monotonic_increasing:
            frame = frame.sort_values("time", ignore_index=True)
        made = features(frame, frame.groupby("entity", sort=False)[columns])
        kept = frame[["entity", "time"]] if "" in made else frame
        result = pd.concat([kept, *(each.add_suffix(suffix) for suffix, each in made.items())], axis=1)
        return Series(Later(lambda: pa.Table.from_pandas(result).to_batches()))

    return contender


def in_polars(frame, columns, features, sort=("entity", "time")):
    import polars as pl

    if not frame["time"].is_sorted():
        frame = frame.sort(*sort)
    made = features(pl.col(columns))
    return frame.with_columns(each.over("entity").name.suffix(suffix) for suffix, each in made.items())


def by_polars(features):
    def contender(con):
        frame = in_polars(con.table("t").pl(), numbers(con), features)
        return Series(Later(lambda: frame.to_arrow().to_batches()))

    return contender


def ungrouped(result):
    return result.reset_index(level=0, drop=True)


lag_dbprep = ours(lambda dp, x: [dp.Lag(x, **ORDER)])
lag_sql = by_sql(LAG)
lag_pandas = by_pandas(lambda frame, groups: {"_lag1": groups.shift()})
lag_polars = by_polars(lambda x: {"_lag1": x.shift()})

diff_dbprep = ours(lambda dp, x: [dp.Diff(x, **ORDER)])
diff_sql = by_sql(DIFF)
diff_pandas = by_pandas(lambda frame, groups: {"_diff1": groups.diff()})
diff_polars = by_polars(lambda x: {"_diff1": x.diff()})


def _pandas_mean(groups):
    return ungrouped(groups.rolling(7, min_periods=1, closed="left").mean())


rolling_dbprep = ours(lambda dp, x: [dp.Rolling(x, 7, **ORDER)])
rolling_sql = by_sql(MEAN)
rolling_pandas = by_pandas(lambda frame, groups: {"_mean7": _pandas_mean(groups)})
rolling_polars = by_polars(lambda x: {"_mean7": x.shift().rolling_mean(7, min_samples=1)})

three_dbprep = ours(lambda dp, x: [dp.Lag(x, **ORDER), dp.Diff(x, **ORDER), dp.Rolling(x, 7, **ORDER)])
three_sql = by_sql(LAG, DIFF, MEAN)
three_pandas = by_pandas(
    lambda frame, groups: {"_lag1": groups.shift(), "_diff1": groups.diff(), "_mean7": _pandas_mean(groups)}
)
three_polars = by_polars(
    lambda x: {"_lag1": x.shift(), "_diff1": x.diff(), "_mean7": x.shift().rolling_mean(7, min_samples=1)}
)

expanding_dbprep = ours(lambda dp, x: [dp.Rolling(x, "expanding", "max", include_current=True, **ORDER)])
expanding_sql = by_sql("max({x}) OVER (w ROWS UNBOUNDED PRECEDING) AS {x}_max_expanding")
expanding_pandas = by_pandas(
    lambda frame, groups: {"_max_expanding": groups.cummax().groupby(frame["entity"], sort=False).ffill()}
)
expanding_polars = by_polars(lambda x: {"_max_expanding": x.cum_max().forward_fill()})

fill_dbprep = ours(lambda dp, x: [dp.FillForward(x, 3, **ORDER)])
fill_sql = by_sql("last_value({x} IGNORE NULLS) OVER (w ROWS 3 PRECEDING) AS {x}", kept="entity, time")
fill_pandas = by_pandas(lambda frame, groups: {"": groups.ffill(limit=3)})
fill_polars = by_polars(lambda x: {"": x.forward_fill(3)})

rolling_days_dbprep = ours(lambda dp, x: [dp.Rolling(x, "7 days", **ORDER)])
rolling_days_sql = by_sql("avg({x}) OVER (w RANGE INTERVAL 7 DAY PRECEDING EXCLUDE GROUP) AS {x}_mean7days")
rolling_days_polars = by_polars(lambda x: {"_mean7days": x.rolling_mean_by("time", "7d", closed="left")})


def rolling_days_pandas(con):
    import pyarrow as pa

    frame = con.table("t").df().sort_values(["entity", "time"], ignore_index=True)
    means = frame.groupby("entity").rolling("7D", on="time", closed="left")[numbers(con)].mean()
    frame[[f"{x}_mean7days" for x in numbers(con)]] = means[numbers(con)].to_numpy()
    return Series(Later(lambda: pa.Table.from_pandas(frame).to_batches()))


lag_days_dbprep = ours(lambda dp, x: [dp.Lag(x, "7 days", **ORDER)])


def lag_days_sql(con):
    lags = ", ".join(f"old.{x} AS {x}_lag7days" for x in numbers(con))
    on = "old.entity = t.entity AND old.time = t.time - INTERVAL 7 DAY"
    return read(con.sql(f"SELECT t.*, {lags} FROM t LEFT JOIN t AS old ON {on}"))


def lag_days_pandas(con):
    import pandas as pd
    import pyarrow as pa

    frame = con.table("t").df()
    old = frame.assign(time=frame["time"] + pd.Timedelta(days=7))
    frame = frame.merge(old, "left", ["entity", "time"], suffixes=("", "_lag7days"))
    return Series(Later(lambda: pa.Table.from_pandas(frame).to_batches()))


def lag_days_polars(con):
    import polars as pl

    frame = con.table("t").pl()
    old = frame.with_columns(pl.col("time") + pl.duration(days=7))
    frame = frame.join(old, ["entity", "time"], "left", suffix="_lag7days")
    return Series(Later(lambda: frame.to_arrow().to_batches()))


def _fitted(con):
    import dbprep as dp

    return dp.Pipeline(dp.Lag(numbers(con), **ORDER)).fit("t", con=con)


def _file(con):
    path = con.sql("SELECT current_setting('temp_directory')").fetchall()[0][0] + "/result.parquet"
    return path, Series(Later(lambda: con.read_parquet(path).to_arrow_table().to_batches()))


def lag_file_dbprep(con):
    path, result = _file(con)
    _fitted(con).write("t", path, con=con, mode="replace")
    return result


def lag_file_sql(con):
    path, result = _file(con)
    con.execute(f"COPY ({query(con, LAG)}) TO '{path}'")
    return result


def lag_exported_dbprep(con):
    return read(con.sql(_fitted(con).sql("t")))


lag_exported_sql = lag_sql

# The last day, with the month before it as its history.
LAST_DAY = "(SELECT max(time) FROM t)"
BATCH = f"SELECT * FROM t WHERE time = {LAST_DAY}"
MONTH = f"SELECT * FROM t WHERE time < {LAST_DAY} AND time >= {LAST_DAY} - INTERVAL 30 DAY"


def history_dbprep(con, fitted={}):  # noqa: B006 - a nightly job does not refit
    return read(
        (fitted.get(con) or fitted.setdefault(con, _fitted(con))).transform(BATCH, con=con, history=MONTH)
    )


def history_sql(con):
    return read(
        con.sql(f"{query(con, LAG, source=f'({MONTH} UNION ALL {BATCH})')} QUALIFY time = {LAST_DAY}")
    )


def history_polars(con):
    import polars as pl

    frame = in_polars(
        con.sql(f"{MONTH} UNION ALL {BATCH}").pl(), numbers(con), lambda x: {"_lag1": x.shift()}
    )
    frame = frame.filter(pl.col("time") == pl.col("time").max())
    return Series(Later(lambda: frame.to_arrow().to_batches()))


scaled_lag_dbprep = ours(lambda dp, x: [dp.Lag(x, **ORDER), dp.Standardize(dp.matches("_lag1"))])


def scaled_lag_polars(con):
    import polars as pl

    lags = pl.col("^.*_lag1$")
    frame = in_polars(con.table("t").pl(), numbers(con), lambda x: {"_lag1": x.shift()})
    frame = frame.with_columns((lags - lags.mean()) / lags.std(0))
    return Series(Later(lambda: frame.to_arrow().to_batches()))
