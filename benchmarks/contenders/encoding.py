"""The encoders."""

from benchmarks.contenders.shared import Later, by_dbprep, by_polars, by_sklearn

_SWAP = {"category_00": "category_01", "category_01": "category_00", "category_02": "category_03"}


def _codes(pl, frame):
    """Each column's sorted values, and its codes among them."""
    values = frame.select(pl.all().drop_nulls().unique().sort().implode())
    return [(v[0], pl.col(v.name).cast(pl.Enum(v[0])).to_physical()) for v in values]


ordinal_dbprep = by_dbprep(lambda dp: dp.Ordinal())
ordinal_polars = by_polars(lambda pl, t: t.select(code for _, code in _codes(pl, t)))
ordinal_sklearn = by_sklearn(lambda sk: sk.OrdinalEncoder())

thermometer_dbprep = by_dbprep(lambda dp: dp.Thermometer())


@by_polars
def thermometer_polars(pl, t):
    codes = _codes(pl, t)
    levels = [
        (name, level)
        for name, (values, _) in zip(t.columns, codes, strict=True)
        for level in range(1, len(values))
    ]
    coded = t.select(code for _, code in codes)
    return coded.select(
        (pl.col(name) >= level).cast(pl.Int8).alias(f"{name}_{level}") for name, level in levels
    )


indicator_dbprep = by_dbprep(lambda dp: dp.Indicator(above=15))
indicator_polars = by_polars(lambda pl, t: t.select((pl.all() > 15).cast(pl.Int8)))
indicator_sklearn = by_sklearn(lambda sk: sk.Binarizer(threshold=15, copy=False))

count_dbprep = by_dbprep(lambda dp: dp.CountEncode())
count_polars = by_polars(lambda pl, t: t.select(pl.len().over(c).alias(c) for c in t.columns))

hash_dbprep = by_dbprep(lambda dp: dp.HashEncode())


@by_polars
def hash_polars(pl, t):
    buckets = t.select((pl.all().hash() % 16).cast(pl.Int8))
    return buckets.select(
        (pl.col(c) == b).cast(pl.Int8).alias(f"{c}_{b}") for c in t.columns for b in range(16)
    )


def hash_sklearn(con):
    from sklearn.feature_extraction import FeatureHasher

    frame, hasher = (
        con.table("t").df().fillna("-"),
        FeatureHasher(16, input_type="string", alternate_sign=False),
    )
    parts = [hasher.transform(zip(frame[name])) for name in frame]
    return Later(lambda: parts)


target_dbprep = by_dbprep(lambda dp: dp.TargetEncode())
target_sklearn = by_sklearn(lambda sk: sk.TargetEncoder(smooth=10))


def keyless_dbprep(con):
    import dbprep as dp

    result = dp.Pipeline(dp.TargetEncode(), target="y").fit_transform("SELECT * EXCLUDE (id) FROM t", con=con)
    return result.select("* EXCLUDE (y)").to_arrow_reader()


@by_polars
def target_polars(pl, t):
    t = t.with_columns(fold=pl.col("id").hash() % 5)
    y, rows = pl.col("y").cast(pl.Float64), pl.len()
    t = t.with_columns(prior=(y.sum() - y.sum().over("fold")) / (rows - rows.over("fold"))).lazy()

    def encoded(c):
        cells = t.group_by(c, "fold").agg(n=rows, s=y.sum(), prior=pl.first("prior"))
        n, s = (pl.col(each).sum().over(c) - pl.col(each) for each in "ns")
        means = cells.select(c, "fold", mean=(s + 10 * pl.col("prior")) / (n + 10))
        return t.join(means, [c, "fold"], "left", nulls_equal=True, maintain_order="left").select(
            pl.col("mean").alias(c)
        )

    return pl.concat(
        [encoded(c) for c in t.collect_schema() if c.startswith("c")], how="horizontal"
    ).collect()


keyless_polars, keyless_sklearn = target_polars, target_sklearn

clusters_dbprep = by_dbprep(lambda dp: dp.GroupValues(groups=3))


@by_polars
def clusters_polars(pl, t):
    """Not cross-fitted."""
    from sklearn.cluster import KMeans

    def grouped(c):
        cells = t.group_by(c).agg(n=pl.len(), mean=pl.mean("y"))
        groups = KMeans(3, random_state=0).fit_predict(cells.select("mean"), sample_weight=cells["n"])
        return pl.col(c).replace_strict(cells[c], pl.Series(groups))

    return t.select(grouped(c) for c in t.columns if c.startswith("c"))


recode_dbprep = by_dbprep(lambda dp: dp.Recode(mapping=_SWAP))
recode_polars = by_polars(lambda pl, t: t.select(pl.all().replace(_SWAP)))

rare_dbprep = by_dbprep(lambda dp: dp.GroupValues(max_categories=6))


@by_polars
def rare_polars(pl, t):
    tops = pl.collect_all(
        t.lazy().drop_nulls(c).group_by(c).len().sort("len", c, descending=[True, False]).head(5)
        for c in t.columns
    )
    is_rare = {c: ~pl.col(c).is_in(top[c].to_list()) for c, top in zip(t.columns, tops, strict=True)}
    return t.select(pl.when(rare).then(pl.lit("other")).otherwise(c).alias(c) for c, rare in is_rare.items())


cross_dbprep = by_dbprep(lambda dp: dp.Cross())
cross_polars = by_polars(lambda pl, t: t.select(pl.concat_str(pl.all(), separator="|")))
