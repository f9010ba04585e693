import math
import re
import sys
import unicodedata
from collections import Counter
from functools import cache
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
from helpers import HOSTILE, apply, fit, fit_apply, fit_y, learned, reviews
from scipy.stats import chi2_contingency, entropy
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer, TfidfVectorizer
from sklearn.metrics import mutual_info_score
from Stemmer import Stemmer

import dbprep as dp

BAG = {"idf": None, "norm": None}


def bags(texts, train=None, **options):
    fitted = fit(dp.TfIdf("t", **BAG | options), t=train or texts)
    return [dict(row) for row in apply(fitted, t=texts)["t"]]


def assert_like(peer, step, train, test):
    fitted, peer = fit(step, t=train), peer.fit(train)
    for texts in (train, test):
        found, names = fitted.to_scipy(pa.table({"t": texts}))
        assert names == peer.get_feature_names_out().tolist()
        assert abs(found - peer.transform(texts)).max() < 1e-13


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({}, {}),
        ({"min_df": 3, "max_df_share": 0.2}, {"min_df": 3, "max_df": 0.2}),
        ({"min_df_share": 0.01, "max_df": 50}, {"min_df": 0.01, "max_df": 50}),
        ({"max_terms": 25}, {"max_features": 25}),
        ({"ngrams": (1, 3), "min_df": 2}, {"ngram_range": (1, 3), "min_df": 2}),
        ({"stop_words": ENGLISH_STOP_WORDS}, {"stop_words": "english"}),
        (
            {"stop_words": ENGLISH_STOP_WORDS, "ngrams": (2, 2)},
            {"stop_words": "english", "ngram_range": (2, 2)},
        ),
        ({"stop_words": ["the", "A"], "ngrams": (1, 2)}, {"stop_words": ["the", "a"], "ngram_range": (1, 2)}),
        ({"tf": "binary", "norm": "l1"}, {"binary": True, "norm": "l1"}),
        (BAG, {"use_idf": False, "norm": None}),
        ({"lowercase": False}, {"lowercase": False}),
        ({"min_length": 4, "max_length": 6}, {"token_pattern": r"\b\w{4,6}\b"}),
        ({"token_pattern": r"(?u)\b\w+\b"}, {"token_pattern": r"(?u)\b\w+\b"}),
        ({"token_pattern": r"([a-z']+)[!.]"}, {"token_pattern": r"([a-z']+)[!.]"}),
        ({"delimiters": " .,"}, {"token_pattern": r"[^ .,]+"}),
    ],
    ids=lambda options: "-".join(options),
)
def test_equals_scikit_learn_on_reviews(ours, theirs):
    texts = reviews()["review"].to_pylist()
    assert_like(TfidfVectorizer(**theirs), dp.TfIdf("t", **ours), texts[:500], texts[500:700])


@cache
def every_character():
    every = map(chr, range(sys.maxunicode + 1))
    # Python and the database may know different versions of Unicode.
    return [each for each in every if unicodedata.ucd_3_2_0.category(each) not in ("Cn", "Cs", "Co")]


def test_words_and_case_equal_pythons_for_every_character():
    characters = [each for each in every_character() if unicodedata.category(each) != "Lo"] + list("東京कאب")
    texts = [f"x{c}y {c}{c} AΣ{c}B AΣ{c} 1{c}Σ" for c in characters]
    assert_like(
        TfidfVectorizer(), dp.TfIdf("t"), texts, ["İstanbul ΟΔΟΣ ΣΟΦΟΣ.Σ ΣΣΣ straße ǅa", "हिन्दी भाषा"]
    )


@pytest.mark.parametrize("pattern", [r"\w\w+", r"\d+", r"\S+", r"[\w-]+", r"[^\s\d]+", r"\D\W", r"[\D]\s?"])
def test_patterns_know_every_script(pattern):
    texts = ["café naïve-東京 ٣٤5\u00a0x²\u2003y_z", "a\x1cb\x85c\td ¿e?"]
    assert bags(texts, token_pattern=pattern) == [Counter(re.findall(pattern, text)) for text in texts]


def test_accents():
    texts = ["Café cafe\u0301 NAÏVE\0Ångström 한국어"]
    assert bags(texts, strip_accents=True, stop_words=["Naïve"]) == [{"cafe": 2, "angstrom": 1, "한국어": 1}]
    assert bags(["café naïve 東京"]) == [{"café": 1, "naïve": 1, "東京": 1}]


def test_delimiters_keep_phrases_whole():
    assert bags(["New York, a ;new york;;^]\\"], delimiters=",;^]\\") == [{"new york": 2, "a": 1}]


def test_formulas_by_arithmetic():
    train, new = ["aa aa aa bb", "bb cc", "cc bb", ""], ["aa aa cc zz q"]
    assert bags(new, train, tf="log") == [{"aa": math.log(3), "cc": math.log(2)}]
    assert bags(new, train, tf="share") == [{"aa": 2 / 4, "cc": 1 / 4}]
    assert bags(new, train, tf="share", stop_words=["zz"], ngrams=(1, 2)) == [
        {"aa": 2 / 5, "aa aa": 1 / 5, "cc": 1 / 5}
    ]
    assert bags(new, train, idf="plain") == [{"aa": 2 * math.log(4), "cc": math.log(2)}]
    assert bags(new, train, min_count=3) == [{"aa": 2}]
    assert bags(new, train, max_count=2) == [{"cc": 1}]
    assert bags(["bb"], ["bb", "bb"], idf="plain", norm="l2") == [{"bb": 0}]


def test_a_share_is_not_rounded_down():
    texts = ["aa bb"] * 29 + ["bb"] * 71  # 0.29 * 100 is just under 29
    assert bags(texts, max_df_share=0.29)[0] == {"aa": 1}


@pytest.mark.parametrize("words", [3, 300])
def test_empty_and_missing_texts_keep_their_rows(words):
    train = [" ".join(f"w{i}" for i in range(words)), None, ""]
    fitted = fit(dp.TfIdf("t"), t=train)
    assert apply(fitted, t=[None, "w1", "", "unseen !"])["t"] == [[], [("w1", 1)], [], []]
    assert learned(fitted)["idf"][0] == pytest.approx(1 + math.log(4 / 2))


def test_long_texts():
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{i}" for i in rng.zipf(1.5, size)) for size in (499, 500, 501, 20_000, 3)]
    assert_like(TfidfVectorizer(), dp.TfIdf("t"), texts, texts[::-1])


def test_ties_go_to_the_earlier_term(monkeypatch):
    monkeypatch.setattr("dbprep.statistics.terms.rows_per_batch", lambda width: 7)
    words = [f"w{i:03}" for i in range(200)]
    fitted = fit(dp.TfIdf("t", max_terms=6), t=[" ".join(words[::-1]), "w150 w199"])
    assert learned(fitted)["term"] == [*words[:4], "w150", "w199"]


@pytest.mark.parametrize("ngrams", [(1, 1), (1, 2)])
@pytest.mark.parametrize("min_df", [1, 100])
def test_stems_and_lemmas_equal_a_tokenizer_that_applies_them(ngrams, min_df):
    stem, lemmas = Stemmer("english").stemWord, {"better": "good", "bought": "buying", "was": "is"}
    texts = reviews()["review"].to_pylist()[:400]

    def words(text):
        return [stem(lemmas.get(w, w)) for w in re.findall(r"\w\w+", text) if w not in ("the", "is", "was")]

    peer = TfidfVectorizer(tokenizer=words, token_pattern=None, ngram_range=ngrams, min_df=min_df)
    step = dp.TfIdf(
        "t", stem="english", lemmas=lemmas, stop_words=["the", "is"], ngrams=ngrams, min_df=min_df
    )
    assert_like(peer, step, texts, texts[:5])


@pytest.mark.parametrize("ngrams", [(1, 1), (1, 2)])
def test_a_form_that_fit_never_saw_counts_only_if_it_is_a_term_or_has_a_lemma(ngrams):
    found = bags(
        ["runs", "run", "Ran", "running"], ["running"], stem=True, lemmas={"ran": "run"}, ngrams=ngrams
    )
    assert found == [{}, {"run": 1}, {"run": 1}, {"run": 1}]


@pytest.mark.parametrize("ngrams", [(1, 1), (1, 2)])
def test_a_term_is_not_found_in_a_word_that_only_looks_like_it(ngrams):
    options = {"lemmas": {"saw": "see", "saws": "saw", "xx": "x", "doing": "do"}, "ngrams": ngrams}
    assert bags(["saw", "saws", "x", "xx"], **options) == [{"see": 1}, {"saw": 1}, {}, {"x": 1}]
    assert bags(["do", "dos"], stem="porter", stop_words=["do"], ngrams=ngrams) == [{}, {"do": 1}]


def test_other_languages_and_the_english_stop_words():
    assert bags(["Häuser Hauses"], stem="german") == [{"haus": 2}]
    assert bags(["This is not what we'll call good"], stop_words="english") == [
        {"not": 1, "call": 1, "good": 1}
    ]


def one_against_the_rest(present, is_class, select):
    table = np.array([[np.sum((present == a) & (is_class == b)) for b in (1, 0)] for a in (1, 0)])
    if select == "df" or present.all():
        return table[0, 0] * (select == "df")
    if select == "chi_squared":
        return chi2_contingency(table, correction=False).statistic
    gain = mutual_info_score(None, None, contingency=table) / math.log(2)
    return gain if select == "info_gain" else gain / entropy(table.sum(axis=1), base=2)


@pytest.mark.parametrize("select", ["df", "info_gain", "gain_ratio", "chi_squared"])
@pytest.mark.parametrize("combine", ["max", "sum", "weighted"])
def test_scores_equal_their_definitions(select, combine):
    texts = [f"{text} always" for text in reviews()["review"].to_pylist()[:300]]
    y = np.array(["tea" if "tea" in t else "long" if len(t) > 400 else "short" for t in texts])
    presence = (peer := CountVectorizer(binary=True, min_df=25)).fit_transform(texts).toarray()
    classes, sizes = np.unique(y, return_counts=True)
    scores = np.array([[one_against_the_rest(p, y == c, select) for c in classes] for p in presence.T])
    scores = {"max": scores.max(1), "sum": scores.sum(1), "weighted": scores @ sizes / 300}[combine]
    terms = peer.get_feature_names_out()

    def kept(**options):
        step = dp.TfIdf("t", min_df=25, select=select, combine=combine, **options)
        return learned(fit_y(step, t=[*texts, "always tea"], y=[*y, None]))

    found = kept()
    assert found["term"] == terms.tolist()
    np.testing.assert_allclose(found["score"], scores, rtol=1e-9, atol=1e-12)
    best = np.argsort(-scores.round(9), kind="stable")
    assert kept(max_terms=10)["term"] == sorted(terms[best[:10]])
    assert kept(threshold=scores[best[20]])["term"] == terms[scores >= scores[best[20]] - 1e-12].tolist()


def test_df_selects_without_a_target():
    assert bags(["aa aa aa bb", "bb"], select="df", max_terms=1) == [{"bb": 1}] * 2
    assert bags(["aa aa aa bb", "bb"], max_terms=1) == [{"aa": 3}, {}]


def test_columns_output_and_several_texts():
    result = fit_apply(
        dp.TfIdf(["a", "b"], output="columns", ngrams=(1, 2), **BAG), a=["xx yy xx", None], b=["zz", "zz"]
    )
    assert result == {"a_xx": [2, 0], "a_xx_yy": [1, 0], "a_yy": [1, 0], "a_yy_xx": [1, 0], "b_zz": [1, 1]}
    assert list(fit_apply(dp.TfIdf("a", keep=True), a=["xx"])) == ["a", "a_terms"]


@pytest.mark.parametrize("copies", [1, 9])
def test_hostile_terms_stay_text(copies, con, tmp_path):
    terms = [f"{text}{i}" for text in [*HOSTILE[:-1], "|~^", "a\0b"] for i in range(copies)]
    table = pa.table({"t": ["§".join(terms)]})
    step = dp.TfIdf("t", delimiters="§", lowercase=False, lemmas={terms[0]: terms[1]}, ngrams=(1, 2), **BAG)
    dp.Pipeline(step).fit(table).save(tmp_path / "fitted.json")
    con.from_arrow(table).create("docs")
    ((found,),) = con.sql(dp.load(tmp_path / "fitted.json").sql("docs")).fetchall()
    words = [terms[1], *terms[1:]]
    assert found == Counter(words + [f"{a} {b}" for a, b in pairwise(words)])


@pytest.mark.parametrize("extra", [0, 100])
def test_a_collation_does_not_merge_terms(extra, con):
    con.sql("CREATE TABLE docs (t VARCHAR COLLATE NOCASE)")
    con.execute("INSERT INTO docs VALUES ('NY ny ny'), (?)", [" ".join(f"w{i}" for i in range(extra))])
    result = dp.Pipeline(dp.TfIdf("t", lowercase=False, **BAG)).fit_transform("docs", con=con)
    assert result.fetchall()[0] == ({"NY": 1, "ny": 2},)


def test_text_that_an_earlier_step_looked_up():
    mapping = {f"k{i}": f"word{i} shared" for i in range(100)}
    result = dp.Pipeline(dp.Recode("t", mapping), dp.TfIdf("t", **BAG)).fit_transform(
        pa.table({"t": list(mapping)})
    )
    assert result.fetchall() == [({"shared": 1, f"word{i}": 1},) for i in range(100)]


def test_a_large_vocabulary_beyond_ascii():
    table = pa.table({"t": [f"wörd{i} 東京" for i in range(20_000)]})
    result = dp.Pipeline(dp.TfIdf("t", **BAG)).fit_transform(table).fetchall()
    assert result == [({f"wörd{i}": 1, "東京": 1},) for i in range(20_000)]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({}, dp.DataError, "column 't': no text has a word of at least 2 characters.*min_length"),
        ({"min_length": 1, "stop_words": ["x", "y"]}, dp.DataError, "stop words aside"),
        ({"min_length": 1, "min_df": 2}, dp.DataError, "none of its 2 terms passes min_df=2"),
        ({"min_length": 1, "ngrams": (3, 3)}, dp.DataError, "no text has 3 words"),
        ({"min_length": 1, "ngrams": (1, 2)}, dp.LimitError, "more than 2 terms.*max_terms"),
        ({"select": "info_gain"}, dp.ParameterError, "needs a target"),
    ],
)
def test_no_vocabulary(options, error, message):
    with pytest.raises(error, match=message):
        fit(dp.TfIdf("t", **options), {"max_values": 2}, t=["x y", "", None])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"stem": "englsh"}, "mean 'english'"),
        ({"stop_words": "german"}, "stop_words must be"),
        ({"ngrams": (2, 1)}, "ngrams"),
        ({"min_df": 0.5}, "whole number"),
        ({"min_count": 3, "max_count": 2}, "min_count is above max_count"),
        ({"max_length": 1}, "below min_length"),
        ({"threshold": 1}, "threshold needs select"),
        ({"delimiters": ",", "token_pattern": "a"}, "only one"),
        ({"token_pattern": "(a)(b)"}, "2 groups"),
        ({"token_pattern": "a(?=b)"}, "not a regular expression"),
        ({"token_pattern": r"\b[a-z]+\b"}, "café"),
        ({"token_pattern": r"[\W]"}, "inside brackets"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(dp.ParameterError, match=message):
        dp.TfIdf("t", **options)


@pytest.mark.parametrize(
    "pattern", [r"\w+(?:'\w+)?", r"(?:#|@)(\w+)", r"(?i)[A-Z]+", r"#(?P<tag>\w+)|\w+", r"[(]\w+\)"]
)
def test_groups_in_a_pattern(pattern):
    text = "don't #go @home (now)"
    assert bags([text], token_pattern=pattern) == [Counter(filter(None, re.findall(pattern, text)))]


@pytest.mark.parametrize("extra", [0, 600])
@pytest.mark.parametrize("options", [{}, {"stem": "porter", "ngrams": (1, 2)}])
def test_the_default_collation_does_not_merge_terms(extra, options, con):
    table = pa.table(
        {"t": ["café cafe Cafe café cafe " + " ".join(f"w{i}" for i in range(extra)), "cafe"], "y": [0, 1]}
    )
    step = dp.TfIdf("t", lowercase=False, select="df", **options)
    pipeline = dp.Pipeline(step, target="y")
    con.sql("SET default_collation = 'nocase.noaccent'")
    assert learned(pipeline.fit(table, con=con)) == learned(pipeline.fit(table))
    assert pipeline.fit_transform(table, con=con).fetchall() == pipeline.fit_transform(table).fetchall()
