from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from probvaa import InputError, text
from probvaa.text.classifier import _character_ngrams, _hashed_ngrams
from probvaa.text.training import _multinomial_regression


def test_a_saved_vote_predicts_as_the_trained_one(speeches, prose, encoder, tmp_path):
    trained, new = text.train_classifier(speeches, encoder=encoder), {"a": prose(0), "b": prose(1)}
    trained.save(tmp_path / "model")
    loaded = text.load_classifier(tmp_path / "model", encoder=encoder)
    assert list(loaded.members) == ["words", "characters", "embeddings"]
    assert list(loaded.predict(new)) == ["0", "1"]
    assert_allclose(loaded.probabilities(new), trained.probabilities(new))
    encoder.fingerprint = "other"
    with pytest.raises(InputError, match="other weights"):
        text.load_classifier(tmp_path / "model", encoder=encoder)


def test_a_pickle_is_never_loaded(tmp_path):
    np.savez(tmp_path / "model.npz", description=np.array({"any": "object"}))
    with pytest.raises(InputError, match="not a saved classifier"):
        text.load_classifier(tmp_path / "model.npz")


@pytest.mark.parametrize("member", [b"no array", b"\x93NUMPY\x01\x00\x04\x00{'(("])
def test_a_damaged_classifier_is_refused(manifestos, tmp_path, member):
    text.train_classifier(manifestos.only("Reds"), "code", encoder="tfidf").save(tmp_path / "a.npz")
    with ZipFile(tmp_path / "a.npz") as whole, ZipFile(tmp_path / "b.npz", "w") as damaged:
        for name in whole.namelist():
            damaged.writestr(name, member if "bias" in name else whole.read(name))
    with pytest.raises(InputError, match="not a saved classifier"):
        text.load_classifier(tmp_path / "b.npz")


def test_validation_gives_no_credit_for_knowing_the_speaker():
    rows = [(f"mp{n}", f"Hello hello says own{n} own{n}.", f"c{n % 2}") for n in range(16)] * 3
    table = pd.DataFrame(rows, columns=["actor", "text", "claim"])
    found = text.cross_validate(table, "claim", encoder="tfidf", folds=3)
    assert found.predictions.groupby("actor")["fold"].nunique().eq(1).all()
    assert found.accuracy <= 0.5
    assert "always the commonest class" in found.chart().svg()
    seen = text.train_classifier(table, "claim", encoder="tfidf").predict(table)
    assert list(seen) == list(table["claim"])


def test_a_label_of_one_speaker_cannot_be_learnt(speeches):
    labels = (speeches.table["actor"] == "mp0").map({True: "rebel", False: "loyal"})
    with pytest.raises(InputError, match="Too few actors have the label 'rebel'"):
        text.train_classifier(speeches.assign(label=labels))


def test_character_counts_by_word_equal_those_of_the_whole_text():
    texts = ["The cat, the  CAT\nand a dog.", "Ünï çode a"]
    assert (_character_ngrams(texts) != _hashed_ngrams(texts, "char_wb", (2, 5))).nnz == 0


def test_predicted_codes_give_rile_to_uncoded_text_in_another_language(manifestos, prose, encoder):
    coder = text.train_classifier(manifestos, "code", encoder=encoder)
    foreign = {name: prose(share, 40).split(". ") for name, share in (("L", 0), ("R", 1))}
    uncoded = {name: "\n\n".join(line[::-1] for line in lines) for name, lines in foreign.items()}
    found = text.rile(text.label_sentences(uncoded, coder)).positions
    assert found.loc["L", "high"] < -50 < 50 < found.loc["R", "low"]
    assert list(found["sentences"]) == [40, 40]


def test_labelling_keeps_the_codes_that_are_there(manifestos):
    coder = text.train_classifier(manifestos, "code", encoder="tfidf")
    partly = pd.DataFrame({"actor": "A", "text": "Unions pay workers.", "code": ["401", "", "H"]})
    assert list(text.label_sentences(partly, coder).table["code"]) == ["401", "701"]


@pytest.mark.parametrize("shares", [[0.7, 0.3], [0.6, 0.3, 0.07, 0.03]])
def test_any_number_of_classes_gets_the_same_penalty(shares):
    random, c = np.random.default_rng(0), 0.01
    classes = random.choice(len(shares), 300, p=shares)
    features = (random.normal(size=(300, 6)) + np.eye(6)[classes]) @ random.normal(size=(6, 6))
    weights, bias = _multinomial_regression(features, classes, c)
    # At the optimum, the gradient of the log loss plus |weights|^2 / (2 c) is zero.
    errors = softmax(features @ weights + bias, axis=1) - np.eye(len(shares))[classes]
    assert_allclose(weights, -c * features.T @ errors, atol=2e-3)
    assert_allclose(errors.mean(axis=0), 0, atol=1e-4)
