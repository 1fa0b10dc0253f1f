"""The values that other implementations give on real data."""

import functools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from probvaa import text
from probvaa.positions.result import position_table
from probvaa.text import encoder as vectors
from probvaa.text.scaling.embeddings import propagate

LBG_SCORES = {"R1": -1.5, "R2": -0.75, "R3": 0, "R4": 0.75, "R5": 1.5}


@pytest.fixture(scope="module")
def read(reference_data):
    def table(name, folder="wordscores_wordfish"):
        path = reference_data / folder / f"{name}.csv"
        return pd.read_csv(path, index_col=0, keep_default_na=False)

    return table


@pytest.fixture(scope="module")
def german(reference_data):
    """The given distances take the AfD's umlauts as the file has them: as two characters each.

    That cuts its words apart, which probvaa otherwise mends. The methods share one TF-IDF.
    """
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("probvaa.text.corpus.composed", str)
        corpus = text.read_corpus(reference_data / "manifestos/de_2021_sentences.csv")
        fit, tfidf = functools.cache(vectors.tfidf), "probvaa.text.encoder.tfidf"
        patch.setattr(tfidf, lambda texts, dtype: fit(tuple(texts), dtype))
        yield corpus


@pytest.fixture(scope="module")
def golds(reference_data):
    names = ("wahlomat_2021", "gold_marpor_euclidean")
    return [text.read_distances(reference_data / f"manifestos/{name}.csv") for name in names]


def test_wordscores_equals_the_published_example(read):
    def virgin(rescale):
        found = text.wordscores(read("lbg_dfm"), LBG_SCORES, rescale=rescale, intervals="classical")
        return found.positions.loc["V1"]

    assert_allclose(virgin("none")[["estimate", "se"]], [-0.4480591, 0.0118977], atol=1e-7)
    figures = virgin("lbg")[["estimate", "low", "high"]]
    assert_allclose(figures, [-0.5296715, -0.5580875, -0.5012555], atol=1e-7)
    assert virgin("mv")["estimate"] == pytest.approx(-0.5099572, abs=1e-7)


def test_wordscores_equals_quanteda_on_the_irish_debate(read):
    counts, expected = read("irish2010_counts").T, read("irish2010_wordscores_docs")
    columns = {"none": "raw", "lbg": "lbg", "lbg-virgin": "lbg_virgin_only", "mv": "mv"}
    for rescale, column in columns.items():
        result = text.wordscores(counts, {"Cowen": 1, "Kenny": -1}, rescale=rescale)
        given = pd.to_numeric(expected[column], errors="coerce").dropna()
        assert_allclose(result.positions["estimate"][given.index], given, atol=1e-9)
    assert len(result.words) == 2146


@pytest.mark.parametrize(
    ("counts", "fitted", "left", "right"),
    [("lbg_dfm", "lbg", "R1", "R5"), ("irish2010_counts", "irish2010", "Kenny", "Cowen")],
)
def test_wordfish_equals_quanteda(read, counts, fitted, left, right):
    table = read(counts) if counts == "lbg_dfm" else read(counts).T
    result = text.wordfish(table, left=left, right=right, intervals="classical")
    documents, words = read(f"{fitted}_wordfish_docs"), read(f"{fitted}_wordfish_words")
    assert_allclose(result.positions[["estimate", "se", "alpha"]], documents, atol=1e-4)
    assert_allclose(result.words[["score", "psi"]], words[["beta", "psi"]], atol=1e-3)


def test_wordfish_agrees_with_quanteda_from_the_raw_speeches(read, reference_data):
    corpus = text.read_corpus(reference_data / "wordscores_wordfish/irish2010_texts.csv")
    ours = text.wordfish(corpus, left="Kenny", right="Cowen").positions["estimate"]
    assert ours.corr(read("irish2010_nopunct_wordfish_docs")["theta"]) > 0.9999


@pytest.mark.parametrize(
    ("method", "gold", "expected"),
    [
        ("semscale_tfidf", "eu_position_2002", (0.667, 0.712, 0.429)),
        ("semscale_tfidf", "lrgen_2002", (0.571, 0.301, 0.179)),
        ("wordfish_theta", "eu_position_2002", (0.762, 0.493, 0.643)),
        ("wordfish_theta", "lrgen_2002", (0.571, 0.076, 0.179)),
    ],
)
def test_agreement_with_experts_is_as_given(read, reference_data, method, gold, expected):
    given = read("expected_scores", "semscale")[method].rename(index=str)
    result = text.Positions("", position_table(given.index, given.to_numpy()), "", mirror=0.0)
    experts = text.read_scores(reference_data / "semscale/gold_ches.csv", list(given.index), gold)
    assert_allclose(text.evaluate(result, experts)[:3], expected, atol=5e-4)


def test_semscale_equals_the_authors_propagation(read):
    ours = propagate(read("tfidf_cosine", "semscale").to_numpy())
    assert_allclose(ours, read("expected_scores", "semscale")["semscale_tfidf"], atol=1e-6)


def test_rile_equals_manifestor(read, reference_data, german):
    expected = read("expected_rile", "manifestos")
    for source, rows in expected.groupby(expected.index.str.split("/").str[0]):
        path = reference_data / "manifestos" / source
        result = text.rile(text.read_corpus(path) if path.is_dir() else german)
        ours = result.positions.loc[rows["party"], ["sentences", "estimate"]]
        assert_allclose(ours, rows[["n_coded", "rile"]], atol=1e-4)


@pytest.mark.parametrize(
    ("method", "column", "tests"),
    [
        ("twin", "twin", [(0.4222, 0.0208), (0.7571, 0.0125)]),
        ("centroid", "domain7_centroid", [(0.2880, 0.1472), (0.6286, 0.0722)]),
        ("pairwise", "domain13_pairwise", [(0.3274, 0.0958), (0.7357, 0.0236)]),
    ],
)
def test_tfidf_distances_are_as_given(read, reference_data, german, golds, method, column, tests):
    if method == "pairwise":
        german = german.with_issues(
            text.read_issues(reference_data / "manifestos/policy_domains_13.csv")
        )
    result = text.distances(german, method=method, encoder="tfidf")
    expected = read("expected_tfidf_distances", "manifestos").set_index("party2", append=True)
    assert_allclose(result.distances.stack()[expected.index], expected[column], atol=2e-6)
    assert_allclose([text.mantel(result, gold)[:2] for gold in golds], tests, atol=1e-4)


def test_the_wahl_o_mat_answers_give_the_authors_distances(read, golds):
    hamming = read("gold_wahlomat_hamming", "manifestos")
    assert_allclose(np.sort(golds[0], axis=None), np.sort(hamming, axis=None))
    assert text.mantel(hamming, golds[0]).r == pytest.approx(1)
    assert_allclose(text.mantel(golds[1], golds[0])[:2], [0.7066, 0.0056], atol=1e-4)


def test_both_editions_of_the_touche_files_are_read(reference_data):
    commons = text.read_corpus(reference_data / "touche/orientation-gb-handeset.tsv")
    # Of the 493 names, two are one speaker's.
    assert (len(commons.actors), *commons.table["label"].value_counts()) == (492, 547, 473)
    austria = text.read_corpus(reference_data / "touche/at-train.tsv", label="orientation")
    assert (len(austria), austria.table["label"].ne("").sum()) == (100, 97)
