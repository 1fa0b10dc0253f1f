import random
import zlib

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from probvaa import text
from probvaa.cli import main

# A made-up politics: the words of each MARPOR code, and words that everybody uses.
WORDS = {
    "504": "welfare pensions hospitals care benefits nurses",
    "701": "unions wages workers strikes shifts pay",
    "401": "markets enterprise competition profit owners trade",
    "414": "deficit debt savings prudence budget thrift",
    "501": "forests rivers climate wildlife soil bees",
}
FILLER = "the people our country new plan for and all future today more"
RIGHT_SHARES = {"Reds": 0.05, "Pinks": 0.3, "Greys": 0.5, "Teals": 0.7, "Blues": 0.95}


def sentence(code, draw):
    words = draw.choices(WORDS[code].split(), k=4) + draw.choices(FILLER.split(), k=4)
    draw.shuffle(words)
    return f"{' '.join(words).capitalize()}."


def code_for(right_share, draw):
    if draw.random() < 0.15:
        return "501"
    return draw.choice(["401", "414"] if draw.random() < right_share else ["504", "701"])


@pytest.fixture(scope="session")
def prose():
    """Returns a maker of running text, of which a given share of the sentences is on the right."""

    def make(right_share, sentences=3, seed=0):
        draw = random.Random(seed)
        return " ".join(sentence(code_for(right_share, draw), draw) for _ in range(sentences))

    return make


@pytest.fixture(scope="session")
def manifestos():
    """Coded sentences of five made-up parties, which go from left to right."""
    draw = random.Random(0)
    coded = [(a, code_for(share, draw)) for a, share in RIGHT_SHARES.items() for _ in range(80)]
    rows = [(actor, sentence(code, draw), code) for actor, code in coded]
    return text.Corpus(pd.DataFrame(rows, columns=["actor", "text", "code"]))


@pytest.fixture(scope="session")
def manifesto_file(manifestos, tmp_path_factory):
    path = tmp_path_factory.mktemp("corpus") / "manifestos.csv"
    text.save_corpus(manifestos, path)
    return path


@pytest.fixture(scope="session")
def speeches(prose):
    rows = [(f"s{n}", f"mp{n // 2}", prose(0.1 + 0.8 * (n // 2 % 2), 4, n)) for n in range(40)]
    table = pd.DataFrame(rows, columns=["id", "actor", "text"])
    return text.Corpus(table.assign(label=table.index // 2 % 2))


class WordEncoder(text.Encoder):
    """Stands in for the network: a sentence is the sum of a random vector for each word.

    A word spelled backwards has the same vector, which makes a second language.
    """

    fingerprint = "words"

    def _compute(self, texts):
        self.computed = list(texts)
        table = np.random.default_rng(0).normal(size=(997, 24)).astype(np.float32)

        def vector(sentence):
            words = (min(w, w[::-1]) for w in sentence.lower().replace(".", "").split())
            return table[[zlib.crc32(word.encode()) % len(table) for word in words]].sum(axis=0)

        yield {sentence: bytes(vector(sentence)) for sentence in texts}


@pytest.fixture(autouse=True)
def _small(monkeypatch):
    """Sizes that suit a made-up vocabulary of forty words."""
    monkeypatch.setattr("probvaa.text.classifier._HASH_SIZE", 2**16)
    monkeypatch.setattr("probvaa.text.training._CALIBRATION_FOLDS", 2)
    monkeypatch.setattr("probvaa.text.scaling.embeddings._WORDS_TO_SEE", 60_000)
    monkeypatch.setattr("probvaa.text.placing._RESAMPLES", 200)


@pytest.fixture
def encoder():
    return WordEncoder("words", progress=False)


@pytest.fixture
def cli():
    """Returns a function that runs `probvaa text`, and checks its exit code."""

    def run(*arguments, code=0):
        done = CliRunner().invoke(main, ["text", *map(str, arguments)], catch_exceptions=False)
        assert done.exit_code == code, done.output
        return done.output

    return run
