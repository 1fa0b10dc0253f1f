import itertools
import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse, stats

from probvaa import InputError, text
from probvaa.positions.result import position_table
from probvaa.text import corpus
from probvaa.text.encoder import unit_rows, whitened
from probvaa.text.scaling import distances

seeds = st.integers(0, 10_000)


def coded(**codes):
    rows = [(actor, "A sentence.", code) for actor, own in codes.items() for code in own]
    return pd.DataFrame(rows, columns=["actor", "text", "code"])


@settings(max_examples=8)
@given(seeds, st.booleans())
def test_twin_matching_in_tiles_equals_its_definition(seed, as_sparse):
    random = np.random.default_rng(seed)
    vectors = unit_rows(random.random((23, 9)) * (random.random((23, 9)) < 0.6))
    actor = random.permutation(np.arange(23) % 3)
    cosines = vectors @ vectors.T - 9 * np.eye(23)
    best = {
        (a, b): cosines[actor == a][:, actor == b].max(axis=1).sum()
        for a, b in itertools.product(range(3), repeat=2)
    }
    expected = [1 - (best[a, b] + best[b, a]) / (best[a, a] + best[b, b]) for a, b in best]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(distances, "_TILE", 10)
        patch.setattr(distances, "_COMMON", 0.6)
        found = distances._twin_distances(
            sparse.csr_array(vectors) if as_sparse else vectors, actor
        )
    assert_allclose(found.ravel(), expected, atol=1e-6)


def test_whitening_gives_unit_covariance_and_drops_empty_directions():
    random = np.random.default_rng(0)
    flat = (random.normal(size=(200, 5)) @ random.normal(size=(5, 6)) + 3).astype(np.float32)
    assert_allclose(np.cov(whitened(flat).T), np.eye(5), atol=1e-4)


def test_whitening_leaves_a_few_sentences_their_differences():
    vectors = unit_rows(whitened(np.random.default_rng(0).normal(size=(20, 50))))
    assert (vectors @ vectors.T)[np.triu_indices(20, 1)].std() > 0.1


def test_identical_sentences_cannot_be_whitened(encoder):
    with pytest.raises(InputError, match="same embedding"):
        text.distances(coded(A=["504", "401"], B=["504", "401"]), encoder=encoder)


def test_the_pairwise_distance_is_the_mean_over_all_pairs_and_issues(manifestos, encoder):
    result = text.distances(manifestos, method="pairwise", encoder=encoder, whiten=False)
    table, vectors = manifestos.with_issues().table, unit_rows(encoder.encode(manifestos.texts))
    reds, greys = (
        vectors[(table["actor"] == actor) & (table["topic"] == "economy")]
        for actor in ("Reds", "Greys")
    )
    by_issue = {name: topic.distances["Reds"].get("Greys") for name, topic in result.topics.items()}
    assert by_issue["economy"] == pytest.approx(1 - (reds @ greys.T).mean(), abs=1e-6)
    assert result.distances["Reds"]["Greys"] == pytest.approx(np.mean([*by_issue.values()]))


def test_how_accents_are_stored_moves_no_party():
    said = "Wir müssen Bürger schützen. Bürger müssen wählen. " * 100
    texts = {"A": said, "B": unicodedata.normalize("NFD", said), "C": "Es muss. Es soll."}
    found = text.distances(text.keep_claims(texts), encoder="tfidf")
    assert found.distances["C"]["A"] == found.distances["C"]["B"]
    assert found.distances["A"]["B"] <= 0


def test_actors_without_a_common_topic_have_no_distance():
    with pytest.raises(InputError, match="share no topic"):
        text.distances(coded(A=["504"], B=["401"]), method="centroid", encoder="tfidf")


def test_a_sentence_is_encoded_once(encoder):
    first = encoder.encode(["Only here.", "And here.", "Only  here. "])
    assert encoder.computed == ["Only here.", "And here."]
    assert_allclose(encoder.encode(["Not yet seen.", "And here."])[1], first[1])
    assert encoder.computed == ["Not yet seen."]


def test_rile_counts_sub_codes_as_their_parent_unless_they_oppose_it():
    codes = ["605.1", "605.2", "202.2", "504.0", "per401", "4012", "0", "000", "H", ""]
    found = text.rile(coded(A=codes, B=[""])).positions
    assert found.loc["A", "estimate"] == pytest.approx(100 * (3 - 1) / 8)
    assert np.isnan(found.loc["B", "estimate"])


def test_the_rile_interval_covers_the_true_share():
    random = np.random.default_rng(0)
    draws = {
        f"p{n}": random.choice(["504", "401", "501"], 25, p=[0.5, 0.1, 0.4]) for n in range(300)
    }
    found = text.rile(coded(**draws), intervals="classical").positions
    assert 0.92 < ((found["low"] < -40) & (found["high"] > -40)).mean() < 0.99


@given(st.text("0123456789.,_perH", max_size=7))
def test_a_code_has_one_spelling(cell):
    code = corpus.parse_code(cell)
    assert code is None or corpus.parse_code(code) == code


def test_a_code_that_is_not_marpors_is_refused():
    with pytest.raises(InputError, match="'welfare' is not a MARPOR code"):
        text.rile(coded(A=["504", "welfare"]))


def test_issues_join_like_categories_and_opposites(manifestos, encoder):
    codes = manifestos.table["code"].copy()
    codes[(codes == "401") & (codes.index % 2 == 0)] = "402"  # the same words under another code
    codes[codes == "414"] = "505"  # other words, but the opposite of 504
    codes[codes.index[codes == "501"][:2]] = "416.2"  # too rare to shape an issue
    found = text.cluster_issues(manifestos.assign(code=codes), 4, encoder=encoder)
    groups = pd.Series(list(found)).groupby(list(found.values())).agg(" ".join)
    assert sorted(groups) == ["401 402", "416.2 501", "504 505", "701"]
    assert set(found["701"].split(", ")) <= {
        "unions",
        "wages",
        "workers",
        "strikes",
        "shifts",
        "pay",
    }


def test_claims_are_found_by_their_words_unless_they_are_marked():
    prose = "Times are hard. We will cut taxes. Die Mieten steigen. Wir fordern mehr Lohn."
    assert text.keep_claims({"A": prose}).texts == ["We will cut taxes.", "Wir fordern mehr Lohn."]
    marked = text.Corpus({"A": prose}).sentences().assign(claim=["Yes", "no", "", ""])
    assert text.keep_claims(marked).texts == ["Times are hard.", "Wir fordern mehr Lohn."]
    with pytest.raises(InputError, match="no claim by 'B'"):
        text.keep_claims({"A": prose, "B": "Nothing here."})


@settings(max_examples=8)
@given(seeds)
def test_the_mantel_test_equals_its_definition(seed):
    random, pairs = np.random.default_rng(seed), np.triu_indices(4, 1)
    first, second = (pd.DataFrame(abs(x - x.T)) for x in random.normal(size=(2, 4, 1)))
    orders = itertools.permutations(range(4))
    ranks = stats.rankdata([first.to_numpy()[np.ix_(o, o)][pairs] for o in orders], axis=1)
    chance = np.corrcoef(stats.rankdata(second.to_numpy()[pairs]), ranks)[0, 1:]
    found = text.mantel(first, second.iloc[::-1])
    assert found[:2] == pytest.approx((chance[0], np.mean(abs(chance) >= abs(chance[0]) - 1e-9)))


def test_many_actors_get_a_sampled_mantel_test():
    x = np.arange(12.0)[:, None] ** 2
    assert text.mantel(*[pd.DataFrame(abs(x - x.T))] * 2) == pytest.approx((1, 1e-4, 12))


def test_only_an_axis_without_a_direction_is_turned_to_fit_the_experts():
    table, experts = position_table(["a", "b", "c", "d"], [3, 2, 2, 0]), {"A": 0, "B": 1, "C": 2}
    directed = text.evaluate(text.Positions("", table, ""), experts)
    either_way = text.evaluate(text.Positions("", table, "", mirror=0.0), experts)
    assert (directed.pairwise_accuracy, directed.turned) == (pytest.approx(0.5 / 3), False)
    assert (either_way.pairwise_accuracy, either_way.turned) == (pytest.approx(2.5 / 3), True)


def test_two_equally_good_axes_are_warned_of(manifestos, caplog):
    text.distances(manifestos, encoder="tfidf")
    assert not caplog.text
    square = {"A": "tax war", "B": "tax aid", "C": "cut aid", "D": "cut war"}
    table = pd.DataFrame(square.items(), columns=["actor", "text"]).assign(topic="all")
    text.distances(table, method="centroid", encoder="tfidf")
    assert "A second axis" in caplog.text


@pytest.mark.parametrize("left_and_right", ["ABCD", "ADCB"])
def test_named_ends_choose_between_two_equally_good_axes(left_and_right, caplog):
    square = {"A": "tax war", "B": "tax aid", "C": "cut aid", "D": "cut war"}
    table = pd.DataFrame(square.items(), columns=["actor", "text"]).assign(topic="all")
    left, right, beside_right, beside_left = left_and_right
    result = text.distances(table, method="centroid", encoder="tfidf", left=left, right=right)
    for places in (result.positions["estimate"], result.topics["all"].positions["estimate"]):
        assert places[left] == pytest.approx(places[beside_left])
        assert places[right] == pytest.approx(places[beside_right])
        assert places[left] < -0.1
    assert not caplog.text
