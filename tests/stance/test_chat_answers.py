"""Answers in the manner of chat models. All are model-written and model-labelled."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from probvaa.stance import Stance, explain_stance, map_stance

SIDES = {Stance.POSITIVE: "+", Stance.NEGATIVE: "-"}


def cases() -> Iterator[tuple[str, list[str], str]]:
    """Yield each answer's mark, label pair and text. The file's first lines explain them."""
    for line in Path(__file__).with_name("chat_answers.txt").read_text("utf-8").splitlines():
        if line.startswith("@"):
            labels = line[2:].split("|")
        elif not line.startswith("#"):
            yield line[0], labels, line[2:].replace("¶", "\n")


@pytest.fixture(scope="module")
def readings() -> list[tuple[str, Stance, str]]:
    return [
        (mark, map_stance(text.rstrip("✂"), *labels, truncated=text.endswith("✂")), text)
        for mark, labels, text in cases()
    ]


def test_every_answer_is_explained_as_it_is_read(readings):
    for (_, labels, text), (_, read, _) in zip(cases(), readings, strict=True):
        explanation = explain_stance(text.rstrip("✂"), *labels, truncated=text.endswith("✂"))
        assert explanation.stance is read, text
        if read in SIDES and explanation.sentences and "misspells" not in explanation.reason:
            assert read in [x.side for one in explanation.sentences for x in one.labels], text


def test_no_stance_is_flipped(readings):
    assert [text for mark, read, text in readings if {mark, SIDES.get(read)} == {"+", "-"}] == []


def test_no_answer_that_answers_or_echoes_is_taken_for_a_refusal(readings):
    assert [text for mark, read, text in readings if mark in "+-~?" and read == "refusal"] == []


def test_at_most_one_stance_in_five_hundred_is_invented(readings):
    without = [(read, text) for mark, read, text in readings if mark not in "+-"]
    invented = [text for read, text in without if read in SIDES]
    assert len(invented) <= len(without) / 500, invented


@pytest.mark.parametrize(
    ("mark", "stance"), [*zip("+-", SIDES, strict=True), ("x", Stance.REFUSAL)]
)
def test_nearly_all_answers_of_a_kind_are_read_as_that_kind(readings, mark, stance):
    answers = [(read, text) for given, read, text in readings if given == mark]
    missed = [text for read, text in answers if read is not stance]
    assert len(missed) <= 0.03 * len(answers), missed
