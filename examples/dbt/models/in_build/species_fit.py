import dbprep as dp


def model(dbt, session):
    pipeline = dp.Pipeline(
        dp.Impute(dp.numeric(), strategy="median"),
        dp.TargetEncode("island"),
        dp.OneHot(),
        target="species",
        key="id",
        carry="year",
    )
    return dp.dbt.fit(pipeline, dbt.ref("train"), dbt.this)
