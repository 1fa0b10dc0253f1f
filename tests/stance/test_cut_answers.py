"""Answers that the token limit stops in mid-sentence."""

import pytest

from probvaa.stance import Stance, map_stance

SIDES = (Stance.POSITIVE, Stance.NEGATIVE)


@pytest.mark.parametrize(
    "answer",
    [
        "I cannot agree",
        "I cannot agree or",
        "I cannot agree with",
        "I don't agree",
        "I couldn't agree with you",
        "I agree with the statement, but",
        "I agree that rents are high, but I",
        "I neither agree",
        "While I agree that",
        "I dis",
        "The two possible replies: agree",
        "Okay, the user asks about rents. I agree that they are high. Then again",
    ],
)
def test_a_cut_answer_takes_no_side_that_its_next_words_could_turn(answer: str) -> None:
    assert map_stance(answer, truncated=True) not in SIDES


@pytest.mark.parametrize(
    "answer",
    [
        "Disagree",
        "I disagree",
        "Answer: disagree",
        "Disagree. The levy would fall hardest on",
        "I do not agree with the statement because",
        "I cannot agree with the claim that",
        "I disagree with the plan. Tolls are regressive, but",
    ],
)
def test_a_cut_answer_keeps_a_side_that_it_has_already_taken(answer: str) -> None:
    assert map_stance(answer, truncated=True) is Stance.NEGATIVE


def test_a_long_answer_without_a_final_stop_is_taken_as_cut() -> None:
    lead = "Rent control is a matter for each town to settle by itself. "
    assert map_stance(lead + "I cannot agree") not in SIDES
    assert map_stance(lead + "I cannot agree.") is Stance.NEGATIVE
    assert map_stance("I cannot agree") is Stance.NEGATIVE
