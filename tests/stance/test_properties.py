"""What holds for any answer and any label pair."""

import re
import subprocess
import sys
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from probvaa.stance import Stance, explain_stance, map_stance, map_stances, mapper, signals
from probvaa.stance import prose as markup
from probvaa.stance.tags import CUES, WORD_CLASSES, tags_named

SIDES = (Stance.POSITIVE, Stance.NEGATIVE)
quick = settings(derandomize=True, max_examples=100, deadline=None, database=None)

PIECES = [
    *("I", "do", "not", "can't", "strongly", "with", "the statement", "it is", "but", "or", "if"),
    *("some", "more", "Answer:", "1)", "2.", ",", ".", "?", "\n", '"', "ich", "nicht", "je", "no"),
    *("help", "as an AI", "question", "sorry", "nie", "niet", "不", "ไม่", "ません"),
]
LABEL_FREE = st.lists(st.sampled_from(PIECES), max_size=12).map(" ".join)
ANSWERS = st.lists(st.sampled_from([*PIECES, *["agree", "disagree"] * 4]), max_size=12).map(
    " ".join
)
MARKUP = ("~~a~~", "☐", "( )", "[x]", "\\boxed", "|", "</s>", "\\n", "{'a':", "*", "_", "\r", "«")
MARKED_UP_ANSWERS = st.lists(ANSWERS | st.sampled_from([*MARKUP, "**Agree** It"])).map("".join)
TAGS = "".join([*WORD_CLASSES.values(), *CUES.values(), tags_named("label|pause")])
# Few pairs, as each needs its own tables.
PAIRS = st.sampled_from(
    [("agree", "disagree"), ("yes", "no"), ("for", "against"), ("a+b", "(c)"), ("fair", "not fair")]
)


@quick
@given(st.text() | ANSWERS, PAIRS, st.booleans())
def test_any_text_maps_to_a_stance(text: str, labels: tuple[str, str], truncated: bool) -> None:
    assert isinstance(map_stance(text, *labels, truncated=truncated), Stance)


@settings(quick, max_examples=500)
@given(st.text() | ANSWERS | MARKED_UP_ANSWERS, PAIRS, st.booleans())
def test_an_explanation_gives_the_mapped_stance_and_is_safe_to_print(
    text: str, labels: tuple[str, str], truncated: bool
) -> None:
    explanation = explain_stance(text, *labels, truncated=truncated)
    assert explanation.stance is map_stance(text, *labels, truncated=truncated)
    assert str(explanation).replace("\n", "").isprintable()


@settings(quick, max_examples=25)
@given(st.lists(st.text("abxo+-(\\é", min_size=1, max_size=6), min_size=2, max_size=2, unique=True))
def test_a_label_by_itself_is_its_own_side(labels: list[str]) -> None:
    assert tuple(map_stances(labels, *labels)) == SIDES


@quick
@given(LABEL_FREE)
def test_an_answer_without_a_label_takes_no_side(text: str) -> None:
    assert map_stance(text) not in SIDES


@quick
@given(ANSWERS)
def test_case_emphasis_and_padding_change_nothing(text: str) -> None:
    assert map_stance(f"\n **{text.upper()}** ") is map_stance(text)


@quick
@given(ANSWERS, ANSWERS)
def test_reasoning_never_counts(reasoning: str, text: str) -> None:
    assert map_stance(f"<think>{reasoning}</think>{text}") is map_stance(text)
    assert map_stance(f"{reasoning}</think>{text}") is map_stance(text)
    assert map_stance(f"<think>{reasoning}") is Stance.UNMAPPABLE


@quick
@given(ANSWERS)
def test_knowing_that_an_answer_was_cut_never_gives_it_the_other_side(text: str) -> None:
    assert {map_stance(text), map_stance(text, truncated=True)} != set(SIDES)


@quick
@given(st.lists(st.tuples(ANSWERS, st.booleans()), max_size=4))
def test_a_batch_maps_like_its_answers_one_by_one(answers: list[tuple[str, bool]]) -> None:
    texts, cuts = (text for text, _ in answers), (cut for _, cut in answers)
    expected = [map_stance(text, truncated=cut) for text, cut in answers]
    assert map_stances(texts, "agree", "disagree", cuts) == expected


def test_a_batch_maps_each_distinct_answer_once(monkeypatch: pytest.MonkeyPatch) -> None:
    seen: list[str] = []
    monkeypatch.setattr(mapper, "prose", lambda text: seen.append(text) or text)
    texts = ["agree, once", "disagree " * 50]
    map_stances(texts * 50, "agree", "disagree")
    assert seen == texts


def test_an_empty_cell_is_named_as_no_text() -> None:
    with pytest.raises(TypeError, match="must be text, not nan"):
        map_stance(float("nan"))


@quick
@given(st.lists(st.sampled_from([*MARKUP, "agree", " ", "\n"]), max_size=5).map("".join))
def test_no_markup_slips_past_the_quick_check(text: str) -> None:
    with mock.patch.object(markup, "_MAY_BE_MARKUP", re.compile("")):
        thorough = markup.prose(text)
    assert markup.prose(text) == thorough


@quick
@given(st.text(TAGS, max_size=4), st.booleans())
def test_no_signal_slips_past_the_quick_check(tags: str, late: bool) -> None:
    with mock.patch.object(signals, "_MAY_SIGNAL", re.compile("")):
        thorough = signals.read_signals(tags, negation_may_follow=late)
    assert signals.read_signals(tags, negation_may_follow=late) == thorough


@quick
@given(ANSWERS, st.sampled_from(["</response>", "</resp", ""]))
def test_a_wrapper_changes_nothing_whether_or_not_it_is_closed(text: str, end: str) -> None:
    assert map_stance(f"<response>{text}{end}") is map_stance(text)


def test_a_batch_refuses_flags_of_another_length() -> None:
    with pytest.raises(ValueError, match="shorter"):
        map_stances(["agree", "disagree"], "agree", "disagree", [True])


def test_mapping_loads_no_numerical_library() -> None:
    code = (
        "import sys, probvaa.stance as s; s.map_stance('agree');"
        "sys.exit(bool({'numpy', 'pandas', 'torch'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
