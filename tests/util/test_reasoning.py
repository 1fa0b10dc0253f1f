import pytest
from hypothesis import given
from hypothesis import strategies as st

from probvaa._util.reasoning import (
    asks_for_reasoning,
    ends_in_reasoning,
    final_opening_tag,
    starts_with_reasoning,
    without_reasoning,
)

MARKERS = [
    ("<think>", "</think>"),
    ("[THINK]", "[/THINK]"),
    ("<seed:think>", "</seed:think>"),
    ("<think:6124c78e>", "</think:6124c78e>"),
    ("◁think▷", "◁/think▷"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<|channel|>analysis", "<|channel|>final"),
    ("<|channel>thought", "<channel|>"),
    ("<|inner_prefix|>", "<|inner_suffix|>"),
    ("<|open|>think<|sep|>", "<|close|>think<|sep|>"),
    ("<|content_thinking|>", "<|content_text|>"),
    ("to=self<|message|>", "to=user<|message|>"),
]
PROSE = st.text("Agreedis no.,\n", max_size=40)


@pytest.mark.parametrize(("opening", "closing"), MARKERS)
def test_every_part_knows_the_same_tags(opening, closing):
    assert without_reasoning(f"{opening} No. {closing} Yes.").strip() == "Yes."
    assert without_reasoning(f"No. {closing} Yes.").strip() == "Yes."
    assert without_reasoning(f"{opening} No").strip() == ""
    assert starts_with_reasoning(f"\n{opening} No")
    assert not starts_with_reasoning(f"Yes {opening}")
    assert ends_in_reasoning(f"{opening} No")
    assert not ends_in_reasoning(f"{opening} No {closing}")
    assert final_opening_tag(f"assistant\n{opening}\n") == f"{opening}\n"
    assert final_opening_tag(f"assistant\n{opening}\n\n{closing}\n") == ""
    assert asks_for_reasoning(f"Reply like this: {opening}your thoughts{closing}your answer.")
    assert not asks_for_reasoning(f"assistant\n{opening}\n\n{closing}\n")


@given(st.sampled_from(MARKERS), PROSE, PROSE, st.data())
def test_no_thought_is_left_wherever_the_text_is_cut(markers, thought, answer, data):
    opening, closing = markers
    assert without_reasoning(opening + thought + closing + answer).strip() == answer.strip()
    unfinished = thought + closing[:-1]
    cut = opening + unfinished[: data.draw(st.integers(0, len(unfinished)))]
    assert without_reasoning(cut).strip() == ""
    assert ends_in_reasoning(cut)


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        (
            "<|channel|>analysis<|message|>No?<|end|><|start|>assistant<|channel|>final<|message|>Yes",
            "Yes",
        ),
        ("<|channel|>final <|constrain|>json<|message|>Yes", "Yes"),
        ("<|channel|>commentary<|message|>No", ""),
        ("<|channel|>", ""),
        ("analysisWe could say no.assistantfinalYes", "Yes"),
        ("analysisWe could say no", ""),
        ("Here is my thought process:\nNo.\n\nHere is my response:\nYes", "Yes"),
        ("Here is my thought process:\nNo", ""),
        ("<think>No?</think><response>Yes</response>", "Yes"),
        ("<response>Yes", "Yes"),
        ("<|START_THINKING|>No<|END_THINKING|><|START_RESPONSE|>Yes<|END_RESPONSE|>", "Yes"),
    ],
)
def test_only_what_a_model_addresses_to_its_reader_is_left(text, answer):
    assert without_reasoning(text).strip() == answer
    assert without_reasoning(text.casefold()).strip() == answer.casefold()


@pytest.mark.parametrize(
    "text",
    [
        "Analysis: I agree.",
        "Analysis shows that it works.",
        "Agree. The analysis is sound [1], and 2 < 3.",
        "I agree.\nHere is my response: taxes [see above] should rise.",
    ],
)
def test_ordinary_prose_is_left_whole(text):
    assert without_reasoning(text) == text
