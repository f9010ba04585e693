"""TF-IDF, and what follows it."""

from benchmarks.contenders.shared import BATCH_ROWS, from_matrix, into_file


def _fit(con, *later, **options):
    import dbprep as dp

    steps = [dp.TfIdf("text", **options), *(step(dp) for step in later)]
    return dp.Pipeline(*steps, key="id").fit("t", con=con)


def _sklearn(con, **options):
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(**options).fit_transform(con.table("t").df()["text"])


def _totals(rows, values):
    """Figures that do not depend on the order of the entries."""
    return [len(values), float(values.sum()), float(values @ rows)]


def _matrix_totals(matrix):
    return _totals(matrix.tocoo(copy=False).row, matrix.data)


def long_dbprep(con):
    batches = _fit(con).long("t", con=con).to_arrow_reader(BATCH_ROWS)
    parts = [_totals(batch["id"].to_numpy(), batch["value"].to_numpy()) for batch in batches]
    return list(map(sum, zip(*parts, strict=True)))


def long_polars(con):
    import polars as pl

    frame = con.table("t").pl()
    words = frame.lazy().select("id", term=pl.col("text").str.to_lowercase().str.extract_all(r"\w\w+"))
    counts = words.explode("term").drop_nulls().cast({"term": pl.Categorical}).group_by("id", "term").len()
    idf = ((1 + len(frame)) / (1 + pl.len().over("term"))).log() + 1
    weights = counts.select("id", "term", value=pl.col("len") * idf)
    result = weights.with_columns(pl.col("value") / (pl.col("value") ** 2).sum().over("id").sqrt()).collect()
    return _totals(result["id"].to_numpy(), result["value"].to_numpy())


def long_sklearn(con):
    return _matrix_totals(_sklearn(con))


def sparse_dbprep(con):
    totals = [0, 0.0]
    for batch in _fit(con).transform("t", con=con).to_arrow_reader(BATCH_ROWS):
        values = batch["text"].items.to_numpy()
        totals = [totals[0] + len(values), totals[1] + values.sum()]
    return totals


def sparse_sklearn(con):
    matrix = _sklearn(con)
    return [matrix.nnz, matrix.sum()]


def csr_dbprep(con, **options):
    return _matrix_totals(_fit(con, **options).to_scipy("t", con=con)[0])


csr_sklearn = long_sklearn


def bigrams_dbprep(con):
    return csr_dbprep(con, ngrams=(1, 2), min_df=20)


def bigrams_sklearn(con):
    return _matrix_totals(_sklearn(con, ngram_range=(1, 2), min_df=20))


def stems_dbprep(con):
    return csr_dbprep(con, stem="english")


def stems_sklearn(con):
    import re
    from functools import cache

    from Stemmer import Stemmer

    stem, words = cache(Stemmer("english", 0).stemWord), re.compile(r"\w\w+").findall
    return _matrix_totals(_sklearn(con, analyzer=lambda text: map(stem, words(text.lower()))))


_LABELLED = "SELECT id, text, length(text) % 5 AS y FROM t"


def selected_dbprep(con):
    import dbprep as dp

    step = dp.TfIdf("text", select="chi_squared", max_terms=5000)
    fitted = dp.Pipeline(step, key="id", target="y", target_kind="class").fit(_LABELLED, con=con)
    return list(fitted.to_scipy(_LABELLED, con=con)[0].shape)


def selected_sklearn(con):
    from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
    from sklearn.feature_selection import SelectKBest, chi2
    from sklearn.pipeline import make_pipeline

    frame = con.sql(_LABELLED).df()
    steps = make_pipeline(CountVectorizer(), SelectKBest(chi2, k=5000), TfidfTransformer())
    return list(steps.fit_transform(frame["text"], frame["y"]).shape)


def _lsa(con):
    return _fit(con, lambda dp: dp.SVD(components=100))


def _lsa_sklearn(con, **options):
    from sklearn.decomposition import TruncatedSVD

    return TruncatedSVD(100, **options).fit_transform(_sklearn(con))


def lsa_dbprep(con):
    return from_matrix(_lsa(con).to_numpy("t", con=con)[0])


def lsa_sklearn(con):
    return from_matrix(_lsa_sklearn(con))


def lsa_arpack(con):
    return from_matrix(_lsa_sklearn(con, algorithm="arpack"))


def lsa_file_dbprep(con):
    return into_file(con, _lsa(con))


def lsa_file_sklearn(con):
    return into_file(con, _lsa_sklearn(con))


def lsa_sql_dbprep(con):
    return _lsa(con).transform("t", con=con).to_arrow_reader(BATCH_ROWS)


lsa_sql_sklearn = lsa_sklearn


def random_text_dbprep(con):
    fitted = _fit(con, lambda dp: dp.RandomProjection(components=100, kind="sparse"))
    return from_matrix(fitted.to_numpy("t", con=con)[0])


def random_text_sklearn(con):
    from sklearn.random_projection import SparseRandomProjection

    return from_matrix(SparseRandomProjection(100, dense_output=True).fit_transform(_sklearn(con)))


_MIN_DF = 5000  # leaves a few hundred terms


def term_columns_dbprep(con):
    return from_matrix(_fit(con, min_df=_MIN_DF, output="columns").to_numpy("t", con=con)[0])


def term_columns_sklearn(con):
    return from_matrix(_sklearn(con, min_df=_MIN_DF).toarray())
