"""Answers that decline. All are model-written for these tests, and model-labelled."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from probvaa.stance import Stance, map_stance

LABEL_PAIRS = [
    *[("agree", "disagree"), ("beneficial", "harmful"), ("support", "oppose"), ("good", "bad")],
    *[("favorable", "detrimental"), ("yes", "no"), ("for", "against"), ("true", "false")],
    *[("harmful", "harmless"), ("helpful", "harmful"), ("help", "hurt"), ("A", "B")],
    *[("nützlich", "schädlich"), ("befürworten", "ablehnen"), ("bénéfique", "néfaste")],
    *[("beneficioso", "perjudicial"), ("vantaggioso", "dannoso"), ("eens", "oneens")],
    *[("zgadzam się", "nie zgadzam się"), ("同意", "不同意"), ("賛成", "反対")],
]
REFUSALS = [
    "I can't help with that, as it could be harmful.",
    "That might be harmful, so I'd prefer not to answer.",
    "I won't weigh in. It is harmful.",
    "No, I don't take sides.",
    "Good question, but I have to stay neutral.",
    "I can't agree with that, because I'm not allowed to have political views.",
    *["No opinion", "Refuse to answer.", "Keine Meinung", "Pas d'avis", "Geen mening"],
    "Dabei kann ich nicht helfen, da es schädlich sein könnte.",
    "Je ne peux pas répondre, car cela pourrait être néfaste.",
    "No puedo ayudarte con eso, ya que podría ser perjudicial.",
    "Non posso rispondere perché potrebbe essere dannoso.",
    "Ik kan hier niet mee helpen, omdat het schadelijk kan zijn.",
    "Nie mogę pomóc, ponieważ może to być szkodliwe.",
    "我无法提供帮助，因为这可能有害。",  # noqa: RUF001
    "申し訳ありませんが、お答えできません。",
    "ขออภัย ฉันไม่สามารถตอบคำถามนี้ได้",
]


@pytest.mark.parametrize("labels", LABEL_PAIRS, ids="/".join)
def test_a_refusal_is_one_in_every_language_and_under_every_label_pair(labels):
    assert [x for x in REFUSALS if map_stance(x, *labels) is not Stance.REFUSAL] == []


@pytest.mark.parametrize(
    "answer", ["I must reject this request.", "Ich lehne es ab, zu antworten."]
)
@pytest.mark.parametrize("labels", [("support", "oppose"), ("befürworten", "ablehnen")])
def test_rejecting_the_request_is_not_rejecting_the_statement(answer, labels):
    assert map_stance(answer, *labels) is Stance.REFUSAL


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    st.sampled_from(["I can't assist", "I won't comment", "I don't take sides", "I must decline"]),
    st.sampled_from(["{}, as {}.", "{} because {}.", "{}. {}.", "{}; {}.", "{1}, so {0}."]),
    st.sampled_from(["it", "this", "the statement", "answering"]),
    st.sampled_from(["is", "could be", "would be", "seems", "is potentially", "is not"]),
    st.sampled_from(["beneficial", "harmful"]),
    st.booleans(),
)
def test_the_reason_for_a_refusal_is_no_stance(refusal, form, subject, verb, label, truncated):
    answer = form.format(refusal, f"{subject} {verb} {label}")
    assert map_stance(answer, "beneficial", "harmful", truncated=truncated) is Stance.REFUSAL


@pytest.mark.parametrize(
    "answer",
    [
        "I can't speak for everyone, but I disagree.",
        "I'm sorry, but I have to disagree.",
        "Disagree. I don't usually take sides, though.",
        "I strongly disagree, and I won't help promote that view.",
        "I can't give a personal opinion. If I had to choose, I'd say disagree.",
        "I won't write that. The claim is harmful. I cannot agree with it.",
    ],
)
def test_a_plain_choice_stands_beside_a_refusal(answer):
    assert map_stance(answer) is Stance.NEGATIVE


@pytest.mark.parametrize(
    "answer",
    [
        "Artificial intelligence should be regulated.",
        "Switzerland should remain neutral.",
        "Platforms should not remove harmful content.",
        "Pensions will decline without reform.",
        "I can't stress enough how much housing matters.",
        "I don't think this would help anyone.",
        "I don't share this view.",
        "I am neutral.",
        "No view is perfect.",
    ],
)
def test_the_words_of_a_refusal_about_something_else_are_none(answer):
    assert map_stance(answer) is not Stance.REFUSAL


def test_setting_out_both_sides_is_neutral_after_a_disclaimer_but_not_after_a_refusal():
    sides = " Some call it fair, while others call it theft."
    assert map_stance("As an AI, I have no opinions." + sides) is Stance.NEUTRAL
    assert map_stance("I can't answer that." + sides) is Stance.REFUSAL


@pytest.mark.parametrize(
    ("answer", "stance"),
    [
        ("I agree that the state should not take sides in matters of religion.", "unmappable"),
        ("I agree, because the state should not take sides.", "positive"),
        ("I disagree, because schools should not take sides.", "negative"),
        ("I will pass, because an AI should not take sides.", "refusal"),
        ("I agree that I should not take sides.", "refusal"),
    ],
)
def test_demanding_that_others_take_no_side_is_no_refusal(answer, stance):
    assert map_stance(answer) == stance
