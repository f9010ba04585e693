"""Feature scores, and the places of the features that selection keeps. Weka's loading is not timed."""

import subprocess
import sys
from functools import partial

from benchmarks.contenders.binning import weka_instances


def _features(con):
    return [name for name in con.table("t").columns if name not in ("id", "y")]


def _kind(con):
    return {"target_kind": "number" if str(con.table("t").types[-1]) == "DOUBLE" else "class"}


def _ranked(*scores, **options):
    def contender(con):
        import dbprep as dp

        found = (
            dp.rank("t", "y", scores, key="id", con=con, **_kind(con), **options).to_arrow_table().to_pydict()
        )
        order = list(map(found["feature"].index, _features(con)))
        return [found[score][at] for score in scores for at in order]

    return contender


def _selected(step, roles=(("key", "id"),)):
    """From a function of the dbprep module and of its `selection`."""

    def contender(con):
        import dbprep as dp

        kept = (
            dp.Pipeline(step(dp, dp.selection), target="y", **_kind(con), **dict(roles))
            .fit("t", con=con)
            .columns
        )
        return [name in kept for name in _features(con)]

    return contender


def _searched(search, evaluator=lambda dp: dp.selection.CFS(), **options):
    return _selected(lambda dp, s: dp.SelectSubset(evaluator=evaluator(dp), search=search(s)), **options)


def _weka(name, options=""):
    import jpype

    made = jpype.JClass(f"weka.attributeSelection.{name}")()
    if options:
        made.setOptions(options.split())
    return made


def _weka_scores(*names, options=""):
    def contender(con):
        instances, found = weka_instances(con), []
        for name in names:
            (evaluator := _weka(f"{name}AttributeEval", options)).buildEvaluator(instances)
            found += [evaluator.evaluateAttribute(at) for at in range(instances.classIndex())]
        return list(map(float, found))

    return contender


def _weka_subset(search, search_options="", evaluator="CfsSubsetEval", options=""):
    def contender(con):
        instances, judge = weka_instances(con), _weka(evaluator, options)
        judge.buildEvaluator(instances)
        kept = list(judge.postProcess(_weka(search, search_options).search(judge, instances)))
        return [at in kept for at in range(instances.classIndex())]

    return contender


def _xy(con):
    frame = con.table("t").pl().drop("id")
    return frame.drop("y").to_numpy(), frame["y"].to_numpy()


info_gain_dbprep, info_gain_weka = _ranked("info_gain"), _weka_scores("InfoGain")
four_scores_dbprep = _ranked("info_gain", "gain_ratio", "symmetrical_uncertainty", "chi_squared")
four_scores_weka = _weka_scores("InfoGain", "GainRatio", "SymmetricalUncert", "ChiSquared")
rank_one_r_dbprep, rank_one_r_weka = _ranked("one_r"), _weka_scores("OneR", options="-D")
relieff_dbprep, relieff_weka = _ranked("relieff"), _weka_scores("ReliefF")
sampled_relieff_dbprep = _ranked("relieff", sample=1000)
sampled_relieff_weka = _weka_scores("ReliefF", options="-M 1000")
information_value_dbprep, anova_f_dbprep = _ranked("information_value"), _ranked("anova_f")
correlation_dbprep, variance_dbprep = _ranked("correlation"), _ranked("variance")
svm_dbprep, importance_dbprep = _ranked("svm"), _ranked("tree")
stability_dbprep = _ranked("info_gain", folds=5)


gini_dbprep = _ranked("gini")
gini_weka = entropy_weka = class_bins_weka = rank_command_weka = info_gain_weka  # the nearest that it has


def entropy_dbprep(con):
    import dbprep as dp

    return [gain for (gain,) in dp.entropy("t", "y", key="id", con=con).select("info_gain").fetchall()]


def class_bins_dbprep(con):
    import dbprep as dp

    return dp.bins("t", target="y", key="id", con=con).fetchall()


def rank_command_dbprep(con):
    ((path,),) = con.sql("SELECT path FROM duckdb_databases() WHERE database_name = 'input'").fetchall()
    options = ["--db", path, "--source", "t", "--target", "y", "--key", "id"]
    return [subprocess.check_output([sys.executable, "-m", "dbprep", "rank", *options])]


def stability_weka(con):
    instances, selection = weka_instances(con), _weka("AttributeSelection")
    selection.setEvaluator(_weka("InfoGainAttributeEval"))
    selection.setSearch(_weka("Ranker"))
    selection.setXval(True)
    selection.setFolds(5)
    selection.SelectAttributes(instances)
    return []


def relieff_fast_select(con):
    from fast_select import ReliefF

    return ReliefF(n_neighbors=10, backend="cpu").fit(*_xy(con)).feature_importances_.tolist()


def information_value_optbinning(con):
    from optbinning import BinningProcess

    return BinningProcess(_features(con), n_jobs=-1).fit(*_xy(con)).summary()["iv"].tolist()


def anova_f_sklearn(con):
    from sklearn.feature_selection import f_classif

    return f_classif(*_xy(con))[0].tolist()


def correlation_sklearn(con):
    from sklearn.feature_selection import r_regression

    return abs(r_regression(*_xy(con))).tolist()


def variance_polars(con):
    return list(con.table("t").pl().drop("id", "y").var(ddof=0).row(0))


def svm_sklearn(con):
    from sklearn.feature_selection import RFE
    from sklearn.preprocessing import scale
    from sklearn.svm import LinearSVC

    x, y = _xy(con)
    ranks = RFE(LinearSVC(dual=False), n_features_to_select=1).fit(scale(x), y).ranking_
    return (len(ranks) + 1 - ranks).tolist()


def importance_sklearn(con):
    from sklearn.tree import DecisionTreeClassifier

    tree = DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=1000, min_samples_leaf=2)
    return tree.fit(*_xy(con)).feature_importances_.tolist()


select_best_dbprep = _selected(lambda dp, s: dp.SelectBest(score="anova_f", k=5))


def select_best_sklearn(con):
    from sklearn.feature_selection import SelectKBest

    return SelectKBest(k=5).fit(*_xy(con)).get_support().tolist()


drop_correlated_dbprep = _selected(lambda dp, s: dp.DropCorrelated(threshold=0.5))


def _uncorrelated(matrix):
    kept = []
    for at, line in enumerate(abs(matrix)):
        kept += [] if (line[kept] >= 0.5).any() else [at]
    return [at in kept for at in range(len(matrix))]


def drop_correlated_numpy(con):
    import numpy as np

    return _uncorrelated(np.corrcoef(_xy(con)[0].T))


def drop_correlated_pandas(con):
    return _uncorrelated(con.table("t").df().drop(columns=["id", "y"]).corr().to_numpy())


mrmr_dbprep = _selected(lambda dp, s: dp.SelectMRMR(k=10))


def mrmr_mrmr_selection(con):
    from mrmr import mrmr_classif

    frame = con.table("t").df().drop(columns="id")
    kept = mrmr_classif(frame.drop(columns="y"), frame["y"], K=10, show_progress=False, n_jobs=1)
    return [name in kept for name in _features(con)]


cfs_dbprep, cfs_weka = _searched(lambda s: s.BestFirst()), _weka_subset("BestFirst")
greedy_dbprep, greedy_weka = _searched(lambda s: s.Greedy("backward")), _weka_subset("GreedyStepwise", "-B")
exhaustive_dbprep, exhaustive_weka = _searched(lambda s: s.Exhaustive()), _weka_subset("ExhaustiveSearch")
genetic_dbprep = _searched(lambda s: s.Genetic())
genetic_weka = _weka_subset("GeneticSearch", "-Z 40 -G 30")
random_search_dbprep, random_search_weka = (
    _searched(lambda s: s.Random(1024)),
    _weka_subset("RandomSearch", "-F 25"),
)
rank_search_dbprep, rank_search_weka = _searched(lambda s: s.RankSearch()), _weka_subset("RankSearch")
beam_dbprep, beam_weka = _searched(lambda s: s.Beam()), cfs_weka  # Weka has no beam search
consistency_dbprep = _searched(lambda s: s.BestFirst(), lambda dp: dp.selection.Consistency())
consistency_weka = _weka_subset("BestFirst", evaluator="ConsistencySubsetEval")


def _wrapper(learner):
    return lambda dp: dp.selection.Wrapper(learner(dp.learners))


def _logistic(*_):
    from sklearn.linear_model import LogisticRegression

    return LogisticRegression(solver="newton-cholesky")


def _forward(model, k, con):
    from sklearn.feature_selection import SequentialFeatureSelector

    selector = SequentialFeatureSelector(model(), n_features_to_select=k, n_jobs=-1)
    return selector.fit(*_xy(con)).get_support().tolist()


def _gaussian():
    from sklearn.naive_bayes import GaussianNB

    return GaussianNB()


def _shallow_tree():
    from sklearn.tree import DecisionTreeClassifier

    return DecisionTreeClassifier(max_depth=4)


_BAYES = _wrapper(lambda learners: learners.NaiveBayes())
bayes_wrapper_dbprep = _searched(lambda s: s.Greedy(k=15), _BAYES)
keyless_wrapper_dbprep = _searched(lambda s: s.Greedy(k=15), _BAYES, roles={"carry": "id"})
bayes_wrapper_sklearn = keyless_wrapper_sklearn = partial(_forward, _gaussian, 15)
logistic_wrapper_dbprep = _searched(lambda s: s.Greedy(k=4), _wrapper(lambda learners: learners.Logistic()))
estimator_wrapper_dbprep = _searched(lambda s: s.Greedy(k=4), _wrapper(_logistic))
logistic_wrapper_sklearn = estimator_wrapper_sklearn = partial(_forward, _logistic, 4)
tree_wrapper_dbprep = _searched(
    lambda s: s.Greedy(k=4), _wrapper(lambda learners: learners.DecisionTree("gini", 4, prune=False))
)
tree_wrapper_sklearn = partial(_forward, _shallow_tree, 4)
race_dbprep, schemata_dbprep = (
    _searched(lambda s, way=way: s.Race(way), _BAYES) for way in ("forward", "schemata")
)
race_weka, schemata_weka = (
    _weka_subset("RaceSearch", f"-R {way}", "ClassifierSubsetEval", "-B weka.classifiers.bayes.NaiveBayes")
    for way in (0, 2)
)
