"""Dense matrix steps, and the hand-off to NumPy."""

import numpy as np

from benchmarks.contenders.shared import BATCH_ROWS, from_matrix, into_file


def _fit(con, step, **roles):
    import dbprep as dp

    return dp.Pipeline(*([step(dp)] if step else []), **roles).fit("t", con=con)


def _matrix(con, columns="*"):
    return np.stack(list(con.table("t").select(columns).fetchnumpy().values())).T


def _figures(fitted, step, figure):
    return [value for (value,) in fitted.learned(step).filter("\"column\" = 'x0'").select(figure).fetchall()]


def lda_dbprep(con):
    fitted = _fit(con, lambda dp: dp.LDA(), key="id", target="y", target_kind="class")
    return _figures(fitted, "lda", "explained_share")


def lda_sklearn(con):
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    labels = con.table("t").select("y").fetchnumpy()["y"]
    model = LinearDiscriminantAnalysis(solver="eigen").fit(_matrix(con, "* EXCLUDE (id, y)"), labels)
    return model.explained_variance_ratio_.tolist()


def svd_dbprep(con):
    return _figures(_fit(con, lambda dp: dp.SVD(components=10)), "svd", "singular_value")


def svd_sklearn(con):
    from sklearn.decomposition import TruncatedSVD

    return TruncatedSVD(10, algorithm="arpack").fit(_matrix(con)).singular_values_.tolist()


def _whiten_sklearn(matrix):
    from sklearn.decomposition import PCA

    return PCA(whiten=True, svd_solver="covariance_eigh").fit(matrix)


def whiten_dbprep(con):
    return _figures(_fit(con, lambda dp: dp.Whiten()), "whiten", "loading")


def whiten_sklearn(con):
    model = _whiten_sklearn(_matrix(con))
    return (model.components_[:, 0] / np.sqrt(model.explained_variance_)).tolist()


def whiten_numpy_dbprep(con):
    return from_matrix(_fit(con, lambda dp: dp.Whiten()).to_numpy("t", con=con)[0])


def whiten_numpy_sklearn(con):
    return from_matrix(_whiten_sklearn(matrix := _matrix(con)).transform(matrix))


def _pca(con, count=10):
    return _fit(con, lambda dp: dp.PCA(components=count))


def pca_dbprep(con):
    return _figures(_pca(con), "pca", "explained_variance")


def pca_sklearn(con):
    from sklearn.decomposition import PCA

    return PCA(10, svd_solver="covariance_eigh").fit(_matrix(con)).explained_variance_.tolist()


def _projected_by_sklearn(con, count=10, solver="covariance_eigh"):
    from sklearn.decomposition import PCA

    return PCA(count, svd_solver=solver).fit_transform(_matrix(con))


def project_dbprep(con):
    return _pca(con).transform("t", con=con).to_arrow_reader(BATCH_ROWS)


def project_numpy_dbprep(con):
    return from_matrix(_pca(con).to_numpy("t", con=con)[0])


def project_sklearn(con):
    return from_matrix(_projected_by_sklearn(con))


project_numpy_sklearn = project_sklearn


def project_file_dbprep(con):
    return into_file(con, _pca(con))


def project_file_sklearn(con):
    return into_file(con, _projected_by_sklearn(con))


def wide_pca_dbprep(con):
    return from_matrix(_pca(con, 20).to_numpy("t", con=con)[0])


def wide_sql_dbprep(con):
    return _pca(con, 20).transform("t", con=con).to_arrow_reader(BATCH_ROWS)


def wide_pca_sklearn(con):
    return from_matrix(_projected_by_sklearn(con, 20, "randomized"))


wide_sql_sklearn = wide_pca_sklearn


def random_dbprep(con):
    count = len(con.table("t").columns) // 5
    return from_matrix(_fit(con, lambda dp: dp.RandomProjection(components=count)).to_numpy("t", con=con)[0])


def random_sklearn(con):
    from sklearn.random_projection import GaussianRandomProjection

    return from_matrix(GaussianRandomProjection(len(con.table("t").columns) // 5).fit_transform(_matrix(con)))


def hand_off_dbprep(con):
    return from_matrix(_fit(con, None).to_numpy("t", con=con)[0])


def hand_off_duckdb(con):
    return from_matrix(_matrix(con))


def batches_dbprep(con):
    return [float(sum(x.sum() for x, _ in _fit(con, None).batches("t", con=con)))]


def batches_duckdb(con):
    batches = con.table("t").to_arrow_reader(65_536)
    return [float(sum(np.stack([column.to_numpy() for column in batch]).sum() for batch in batches))]


_MOSTLY_ZEROS = "SELECT CASE WHEN hash(COLUMNS(*)) % 10 = 0 THEN COLUMNS(*) ELSE 0 END FROM t"


def to_sparse_dbprep(con):
    import dbprep as dp

    matrix, _ = dp.Pipeline(dp.ToSparse()).fit(_MOSTLY_ZEROS, con=con).to_scipy(_MOSTLY_ZEROS, con=con)
    return [matrix.nnz, matrix.sum()]


def to_sparse_scipy(con):
    from scipy.sparse import csr_array

    matrix = csr_array(np.stack(list(con.sql(_MOSTLY_ZEROS).fetchnumpy().values())).T)
    return [matrix.nnz, matrix.sum()]
