"""Prose dwells on one subject at a time, and the default intervals must allow for that."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from probvaa import InputError, text
from probvaa.text.counts import count_blocks, count_texts
from probvaa.text.intervals import error_of_ratio

SCORES = {"Reds": -1, "Blues": 1}


@pytest.fixture(scope="module")
def irish(reference_data):
    return text.read_corpus(reference_data / "wordscores_wordfish/irish2010_texts.csv")


def place_irish(method, documents, **options):
    if method == "wordfish":
        return text.wordfish(documents, **options).positions
    return text.wordscores(documents, {"Kenny": -1, "Cowen": 1}, **options).positions


def parted(one, other):
    """Return for how many rows two tables of positions differ at the 5% level."""
    gap = one["estimate"].to_numpy() - other["estimate"].to_numpy()
    return (abs(gap) > 1.96 * np.hypot(one["se"].to_numpy(), other["se"].to_numpy())).sum()


@pytest.mark.parametrize("method", ["wordfish", "wordscores"])
def test_the_two_halves_of_an_irish_speech_are_not_told_apart(irish, method):
    texts = {}
    for actor, speech in zip(irish.actors, irish.texts, strict=True):
        words = speech.split()
        if method == "wordscores" and actor.startswith(("Kenny", "Cowen")):
            texts[actor] = speech
        else:
            texts[f"{actor} first"] = " ".join(words[: len(words) // 2])
            texts[f"{actor} second"] = " ".join(words[len(words) // 2 :])

    def halves_parted(**options):
        found = place_irish(method, texts, **options)
        return parted(found.filter(like="first", axis=0), found.filter(like="second", axis=0))

    assert halves_parted() <= 2  # of 14 tests at the 5% level, 3 would fail in 3% of debates
    assert halves_parted(intervals="classical") >= 6


@pytest.mark.parametrize("method", ["wordfish", "wordscores"])
def test_the_irish_government_party_is_told_from_the_opposition(irish, method):
    found = place_irish(method, irish, **({"right": "Cowen"} if method == "wordfish" else {}))
    opposition = found.filter(regex=r"\((FG|LAB|SF)\)", axis=0)
    assert len(opposition) == 9
    assert found.filter(like="(FF)", axis=0)["low"].min() > opposition["high"].max()


def test_saying_everything_five_times_does_not_narrow_an_interval(manifestos):
    repeated = manifestos.table.loc[manifestos.table.index.repeat(5)]

    def narrowing(**options):
        once, often = (text.wordscores(c, SCORES, **options) for c in (manifestos, repeated))
        return often.positions["se"] / once.positions["se"]

    assert_allclose(narrowing(intervals="classical"), 5**-0.5)
    assert narrowing().median() > 0.9


def test_the_choice_of_intervals_moves_no_position(manifestos):
    for method in (text.wordfish, text.rile, lambda c, **how: text.wordscores(c, SCORES, **how)):
        blocks, classical = (
            method(manifestos, intervals=name).positions for name in ("blocks", "classical")
        )
        assert_allclose(blocks["estimate"], classical["estimate"])
        assert (blocks["se"] >= classical["se"] - 1e-12).all()
        with pytest.raises(InputError, match="Choose blocks or classical"):
            method(manifestos, intervals="bootstrap")


def test_counts_alone_get_an_interval_only_on_request(cli, tmp_path, caplog):
    path = tmp_path / "counts.csv"
    path.write_text("doc,tax,aid,the\nA,9,1,5\nB,5,5,5\nC,1,9,5\n")
    for command in (["wordfish"], ["wordscores", "--score", "A=-1", "--score", "C=1"]):
        assert "95% interval" not in cli(*command, path, "--counts")
        assert "95% interval" in cli(*command, path, "--counts", "--intervals", "classical")
    found = text.wordfish(text.read_counts(path)).positions
    assert found["estimate"].notna().all()
    assert found[["low", "high", "se"]].isna().all(axis=None)
    assert "positions without intervals" in caplog.text


def test_a_text_of_one_word_has_a_position_but_no_interval(manifestos):
    table = pd.concat([manifestos.table, pd.DataFrame({"actor": ["Mute"], "text": "markets"})])
    for result in (text.wordfish(table), text.wordscores(table, SCORES)):
        assert result.positions["estimate"].notna().all()
        assert list(result.positions["se"].isna()) == [False] * 5 + [True]


def test_headings_do_not_change_the_rile_interval(manifestos):
    heading = pd.DataFrame({"actor": ["Reds"], "text": "Our plan", "code": "H"})
    found = text.rile(pd.concat([heading, manifestos.table])).positions
    assert_allclose(found, text.rile(manifestos).positions)


def test_the_rile_interval_covers_when_sentences_come_in_runs():
    random = np.random.default_rng(0)
    runs = random.choice(["504", "401", "501"], (150, 80), p=[0.5, 0.1, 0.4])
    codes = runs.repeat(5, axis=1)
    table = pd.DataFrame({"actor": np.arange(150).repeat(400), "text": "x", "code": codes.ravel()})
    corpus = text.Corpus(table)

    def coverage(**options):
        return text.rile(corpus, **options).positions.eval("low < -40 < high").mean()

    assert 0.9 < coverage() < 0.99
    assert coverage(intervals="classical") < 0.7


@settings(max_examples=20)
@given(
    st.lists(st.tuples(st.sampled_from("AB"), st.text("ab c", max_size=20)), max_size=5),
    st.integers(1, 8),
)
def test_blocks_are_equal_stretches_of_each_actors_words(documents, blocks):
    table = pd.DataFrame([("B", "a"), *documents], columns=["actor", "text"])
    counts, parts = count_blocks(table, blocks)
    for row, actor in enumerate(counts.actors):
        words = " ".join(table["text"][table["actor"] == actor]).split()
        ends = [len(words) * n // blocks for n in range(blocks + 1)]
        stretches = [" ".join(words[ends[n] : ends[n + 1]]) for n in range(blocks)]
        expected = count_texts(stretches, counts.words)[0].toarray()
        assert_allclose([part.toarray()[row] for part in parts], expected)
        assert_allclose(counts.matrix.toarray()[row], expected.sum(axis=0))


@settings(max_examples=20)
@given(st.lists(st.integers(-100, 100), min_size=2, max_size=12))
def test_with_a_block_for_each_value_the_error_is_that_of_a_mean(values):
    found = error_of_ratio(["A"] * len(values), range(len(values)), values)
    assert found["A"] == pytest.approx(pd.Series(values).sem(), abs=1e-9)
