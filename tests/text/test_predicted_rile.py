"""RILE from a classifier's codes is corrected for the errors that it is known to make."""

import json
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from probvaa import text
from probvaa.text.scaling.rile import fit_correction

STORED = Path(__file__).parent / "stored"
TELLING = {"504": "welfare for all", "501": "forests for all", "401": "markets for all"}


def manifestos_with_vague_sentences(right_shares, sentences, seed):
    """Two sentences in five are vague. The commonest code is left, so they are all given that."""
    draw, rows = random.Random(seed), []
    for actor, right in right_shares.items():
        for code in draw.choices(list(TELLING), [0.8 - right, 0.2, right], k=sentences):
            rows.append((actor, "our plan for all" if draw.random() < 0.4 else TELLING[code], code))
    return text.Corpus(pd.DataFrame(rows, columns=["actor", "text", "code"]))


@pytest.fixture(scope="module")
def coder():
    coded = manifestos_with_vague_sentences({"A": 0.1, "B": 0.2, "C": 0.3}, 800, seed=0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("probvaa.text.classifier._HASH_SIZE", 2**16)  # as in every test
        return text.train_classifier(coded, "code", encoder="tfidf")


@pytest.fixture(scope="module")
def unseen():
    return manifestos_with_vague_sentences({"Left": 0.15, "Right": 0.6}, 1500, seed=1)


def test_predicted_rile_is_corrected_to_the_coders(coder, unseen):
    truth = text.rile(unseen).positions
    labelled = text.label_sentences(unseen.without_codes(), coder)
    plain, found = text.rile(labelled, correct=False), text.rile(labelled)
    assert (plain.positions["estimate"] < truth["estimate"] - 15).all()
    assert plain.positions["low"].isna().all()
    assert_allclose(found.positions["estimate"], truth["estimate"], atol=6)
    assert truth["estimate"].between(found.positions["low"], found.positions["high"]).all()
    assert (found.positions["se"] > truth["se"]).all()
    assert "not corrected" in plain.method
    assert "not corrected" not in found.method


def test_the_correction_survives_saving_the_classifier_and_its_codes(cli, coder, unseen, tmp_path):
    model, uncoded, coded = (tmp_path / name for name in ("codes.npz", "new.csv", "coded.csv"))
    coder.save(model)
    text.save_corpus(unseen.without_codes(), uncoded)
    cli("predict", model, uncoded, "--out", coded)
    direct = cli("rile", uncoded, "--classifier", model)
    assert "predicted codes, corrected" in direct
    assert cli("rile", coded) == direct
    assert pd.read_csv(coded)["rile_value"].min() < 0  # numbers for any other program too
    assert "not corrected" in cli("rile", coded, "--no-correct")


def test_a_code_that_a_person_changed_counts_as_it_is(coder, unseen):
    labelled = text.label_sentences(unseen.without_codes(), coder)
    found = text.rile(labelled.assign(code="601"))
    assert (found.method, list(found.positions["estimate"])) == ("RILE", [100, 100])


def test_a_topic_is_not_corrected_by_the_errors_of_whole_texts(coder, unseen):
    result = text.by_topic(text.rile, text.label_sentences(unseen.without_codes(), coder))
    welfare = result.topics["welfare and quality of life"].positions
    assert welfare["estimate"].between(-95, -60).all()
    assert welfare["low"].isna().all()
    assert result.positions["low"].notna().all()


@settings(max_examples=15)
@given(st.integers(0, 10_000), st.floats(0.5, 1))
def test_the_correction_undoes_any_pattern_of_errors(seed, accuracy):
    random = np.random.default_rng(seed)
    sides = random.integers(-1, 2, 3000)
    wrong = random.choice([-1, 0, 1], 3000, p=random.dirichlet([1, 1, 1]))
    predicted = np.where(random.random(3000) < accuracy, sides, wrong)
    values, _ = fit_correction(pd.Series(np.arange(3000) // 1000), sides, lambda fold: predicted)
    counted = pd.Series(values[predicted + 1]).groupby(sides).mean()
    assert_allclose(counted, [-100, 0, 100], atol=10)


def test_errors_that_differ_from_party_to_party_widen_the_interval():
    random = np.random.default_rng(0)
    actors, sides = pd.Series(np.arange(6000) // 1000), random.integers(-1, 2, 6000)

    def error(share_wrong, wrong):
        predicted = np.where(random.random(6000) < share_wrong, wrong, sides)
        return fit_correction(actors, sides, lambda fold: predicted)[1]

    assert error(0, 0) == pytest.approx(0, abs=1e-9)
    assert error(0.2, random.choice([-1, 1], 6000)) < 3
    assert error(0.2, actors % 2 * 2 - 1) == pytest.approx(25, abs=3)


def test_too_few_sentences_give_a_classifier_without_a_correction(caplog):
    table = pd.DataFrame({"actor": "A", "text": "for all", "code": ["504", "401"]})
    assert text.train_classifier(table, "code", encoder="tfidf").rile_correction is None
    assert "too few coded sentences" in caplog.text


@pytest.fixture
def _real_hashing(monkeypatch):
    monkeypatch.setattr("probvaa.text.classifier._HASH_SIZE", 2**22)


@pytest.mark.usefixtures("_real_hashing")
@pytest.mark.parametrize("name", ["codes", "labels"])
def test_a_classifier_stored_by_0_3_0_predicts_as_it_did(name, encoder, tmp_path):
    then = json.loads((STORED / "probabilities-0.3.0.json").read_text("utf-8"))
    stored = text.load_classifier(STORED / f"{name}-0.3.0.npz", encoder=encoder)
    stored.save(tmp_path / "again.npz")
    for classifier in (stored, text.load_classifier(tmp_path / "again.npz", encoder=encoder)):
        found = classifier.probabilities(dict(enumerate(then["texts"])))
        assert_allclose(found, pd.DataFrame(then[name]), atol=1e-5)


@pytest.mark.usefixtures("_real_hashing")
def test_its_rile_says_that_it_is_not_corrected_and_claims_no_interval(prose, caplog):
    stored = text.load_classifier(STORED / "codes-0.3.0.npz")
    found = text.rile(text.label_sentences({"L": prose(0, 20), "R": prose(1, 20)}, stored))
    assert found.positions["estimate"]["L"] < -50 < 50 < found.positions["estimate"]["R"]
    assert found.positions[["low", "high", "se"]].isna().all(axis=None)
    assert "not corrected" in found.method
    assert "Train the classifier again" in caplog.text
