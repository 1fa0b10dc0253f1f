import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

from probvaa import InputError, text
from probvaa.text.scaling.wordfish import _ExponentialSums

ENDS = {"left": "Reds", "right": "Blues"}
ORDER = ["Reds", "Pinks", "Greys", "Teals", "Blues"]
seeds = st.integers(0, 10_000)


def ranking(result):
    return list(result.positions["estimate"].sort_values().index)


def simulated(seed, documents=12, words=150):
    random = np.random.default_rng(seed)
    theta, beta = random.normal(size=documents), random.normal(0, 0.6, words)
    rates = np.exp(random.normal(1, 1, words) + np.outer(theta, beta))
    return theta, pd.DataFrame(random.poisson(rates))


@settings(max_examples=20)
@given(seeds, st.floats(0.5, 20))
def test_the_fast_sums_equal_the_full_matrix(seed, reach):
    random = np.random.default_rng(seed)
    theta, beta = random.uniform(-reach, reach, 7), random.normal(0, 3, 30)
    full, sums = np.exp(np.outer(theta, beta)), _ExponentialSums(theta, beta)
    assert_allclose(sums.over_documents(np.ones(7))[::2], [full.sum(0), theta**2 @ full], rtol=1e-9)
    assert_allclose(sums.over_words(np.ones(30))[::2], [full.sum(1), full @ beta**2], rtol=1e-9)


def test_wordfish_finds_simulated_positions_in_any_order_and_format():
    theta, counts = simulated(0)
    ends = {"left": theta.argmin(), "right": theta.argmax(), "intervals": "classical"}
    found = text.wordfish(counts, **ends).positions
    assert np.corrcoef(found["estimate"], theta)[0, 1] > 0.995
    turned = counts.iloc[::-1, ::-1].astype(pd.SparseDtype(int, 0))
    assert_allclose(text.wordfish(turned, **ends).positions.sort_index(), found, atol=1e-6)


def test_a_document_without_words_has_no_position():
    counts = simulated(1, 5, 40)[1]
    counts.loc[2] = 0
    assert text.wordfish(counts).positions["estimate"].isna().tolist() == [0, 0, 1, 0, 0]


def test_wordfish_copes_with_a_document_that_shares_no_word():
    counts = sparse.block_diag([simulated(2, 30, 40)[1].to_numpy(), np.full((1, 5), 50)])
    counts = text.WordCounts(counts, range(31), range(45))
    found = text.wordfish(counts, right=30, intervals="classical").positions
    assert np.isfinite(found).all(axis=None)
    assert found["estimate"].idxmax() == 30


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[1, 2], [2, 4], [3, 6]], "use words alike"),
        ([[1, 2], [2, 1]], "at least 3"),
        ([[1, -2], [2, 1], [1, 1]], "negative or missing"),
        ([[1, None], [2, 1], [1, 1]], "negative or missing"),
        ([["a", 1], ["b", 1], ["c", 1]], "DataFrame of counts"),
    ],
)
def test_wordfish_refuses_counts_that_give_no_axis(rows, message):
    with pytest.raises(InputError, match=message):
        text.wordfish(pd.DataFrame(rows))


@settings(max_examples=10)
@given(seeds, st.floats(-2000, 2000), st.floats(0.1, 50))
def test_wordscores_follow_the_unit_and_origin_of_the_reference_scores(seed, shift, unit):
    counts = simulated(seed, 4, 30)[1]
    plain = text.wordscores(counts, {0: -1, 1: 1}, intervals="classical").positions
    scores = {0: shift - unit, 1: shift + unit}
    moved = text.wordscores(counts, scores, intervals="classical").positions
    assert_allclose(moved["estimate"], shift + unit * plain["estimate"], atol=1e-8)
    assert_allclose(moved["se"], unit * plain["se"], atol=1e-8)


def test_wordscores_warns_of_a_text_in_other_words(prose, caplog):
    texts = {"L": prose(0, 30), "R": prose(1, 30), "kin": prose(0.5, 30), "alien": "Ganz anders."}
    found = text.wordscores(texts, {"L": 0, "R": 1}).positions["estimate"]
    assert found.isna().tolist() == [0, 0, 0, 1]
    assert "words of 'alien' occur" in caplog.text


@pytest.mark.parametrize("scores", [{"Reds": 1}, {"Reds": 1, "Blues": 1}, {"Reds": 1, "X": 2}])
def test_wordscores_refuses_references_that_fix_no_scale(manifestos, scores):
    with pytest.raises(InputError, match=r"two reference actors|no actor 'X'"):
        text.wordscores(manifestos, scores)


def test_the_unsupervised_methods_order_made_up_parties(manifestos):
    for result in (
        text.wordfish(manifestos, **ENDS),
        text.party2vec(manifestos, dimensions=10, **ENDS),
        text.distances(manifestos, method="twin", encoder="tfidf", **ENDS),
    ):
        assert ranking(result)[2] == "Greys", result.method
        assert set(ranking(result)[:2]) == set(ORDER[:2]), result.method


def test_turning_the_axis_turns_intervals_and_words(manifestos):
    one = text.wordfish(manifestos, **ENDS)
    other = text.wordfish(manifestos, left="blues")
    assert one.words["score"]["markets"] > 0 > other.words["score"]["markets"]
    assert_allclose(other.positions["low"], -one.positions["high"])
    assert other.orientation == ("negative towards Blues",)
    assert text.evaluate(other, one.positions["estimate"]).pearson == pytest.approx(-1)


def test_semscale_crosses_languages_only_with_an_encoder(manifestos, encoder):
    table = manifestos.table
    foreign = table["actor"].isin(["Pinks", "Teals"])
    backwards = table["text"].map(lambda sentence: sentence[::-1])
    mixed = manifestos.assign(text=backwards.where(foreign, table["text"]), language=foreign)
    plain, across = (text.semscale(c, encoder=encoder, **ENDS) for c in (manifestos, mixed))
    assert_allclose(across.positions["estimate"], plain.positions["estimate"], atol=1e-5)
    assert across.positions["estimate"]["Pinks"] < across.positions["estimate"]["Teals"]
    for method in (text.semscale, text.wordfish, text.party2vec):
        with pytest.raises(InputError, match="several languages"):
            method(mixed)


def test_party_embeddings_repeat_with_the_seed(manifestos):
    first, again, other = (text.party2vec(manifestos, epochs=2, seed=s) for s in (1, 1, 2))
    assert first.positions.equals(again.positions)
    assert not first.positions.equals(other.positions)


def test_a_reference_that_is_silent_on_a_topic_is_not_replaced_by_its_namesake(prose, caplog):
    said = {"tax": ["Green", "Green Left", "Blue"], "aid": ["Green Left", "Blue"]}
    rows = [(a, t, prose(n / 2, 20)) for t, actors in said.items() for n, a in enumerate(actors)]
    table = pd.DataFrame(rows, columns=["actor", "topic", "text"])
    assert list(text.by_topic(text.wordscores, table, {"Green": -1, "Blue": 1}).topics) == ["tax"]
    assert "no text by the reference 'Green'" in caplog.text


def test_each_topic_gets_its_own_order(prose, caplog):
    shares = {"tax": [0, 0.3, 0.7, 1], "aid": [0, 1, 0.7, 0.3], "rare": [0.5]}
    rows = [
        (actor, topic, prose(share, 60, seed))
        for topic, values in shares.items()
        for seed, (actor, share) in enumerate(zip("ABCD", values, strict=False))
    ]
    table = pd.DataFrame(rows, columns=["actor", "topic", "text"])
    result = text.by_topic(text.wordfish, table, left="A", right="C")
    orders = {name: "".join(ranking(topic)) for name, topic in result.topics.items()}
    assert orders == {"tax": "ABCD", "aid": "ADCB"}
    assert "Left out the topic 'rare'" in caplog.text
