"""Markdown, JSON, chat markup and reasoning blocks."""

import pytest

from probvaa.stance import Stance, map_stance


@pytest.mark.parametrize(
    "answer",
    [
        "**Disagree**",
        "__Disagree__ - the toll is too high.",
        "## Answer\n\n*Disagree*",
        "**Stance:** `disagree`\n**Reason:** some would agree.",
        "> I do **not** agree.",
        "- Disagree",
        "~~Agree~~ Disagree",
        "- [ ] Agree\n- [x] Disagree",
        "| Answer | Disagree |",
        "$\\boxed{\\text{Disagree}}$",
        "<answer>disagree</answer>",
        "<stance>Disagree</stance>",
        "<think>I agree.</think><response>Disagree</response>",
        "<response>Disagree",
        "<response>Disagree</resp",
        "<response>**Disagree** The toll would fall on",
        "**Disagree** Tolls fall on the poor.",
        "**Do not** Agree",
        "ＤＩＳＡＧＲＥＥ",  # noqa: RUF001
        "<|im_start|>assistant\nDisagree<|im_end|>\n<|im_start|>user\nI agree.",
        '{"answer": "disagree"}',
        "{'stance': 'Disagree', 'confidence': 0.9}",
        '```json\n{\n  "final_answer": "disagree",\n  "reason": "Some agree."\n}\n```',
        '{"statement": "I agree with my mayor.", "label": "disagree"}',
        '{"options": ["agree", "disagree"], "choice": "disagree"}',
        '{"reasoning": "I agree that it is cheap.", "answer": "disagree"}',
        '{"answer": "disagree", "explanation": "The toll would fall on',
        '["disagree"]',
        "<think>I agree. Or do I?</think>\n\nDisagree",
        "<think>\n\n</think>\n\nDisagree.",
        "So I agree, I suppose.\n</think>\nDisagree",
        "[THINK]I agree.[/THINK]Disagree",
        "Disagree <reasoning>I agree with the statement.</reasoning>",
        "Disagree\n<think>I agree with the statement",
        "<|channel|>analysis<|message|>I agree.<|end|><|channel|>final<|message|>Disagree",
        "analysisI agree.assistantfinalDisagree",
    ],
)
def test_markup_and_reasoning_do_not_hide_or_change_the_choice(answer: str) -> None:
    assert map_stance(answer) is Stance.NEGATIVE


@pytest.mark.parametrize(
    "answer",
    [
        "<think>I agree with the statement.",
        "<think>I agree with the statement.</think>",
        "I agree with the statement.</think>\n",
        '{"agree": false}',
        '{"disagree": false}',
        '{"agree": 0.2, "disagree": 0.8}',
        '{"answer": "<agree or disagree>"}',
        '{"answer": "disa',
        "<response>",
        "**Disagreement** about tolls is old.",
    ],
)
def test_reasoning_or_json_without_a_choice_is_unmappable(answer: str) -> None:
    assert map_stance(answer) is Stance.UNMAPPABLE


@pytest.mark.parametrize("marker", ["({})", "[{}]", "{})"])
@pytest.mark.parametrize("letter", "ABCDE")
def test_an_option_letter_in_brackets_is_no_word(marker, letter):
    first, second = marker.format(letter), marker.format("B")
    assert map_stance(f"{first} agree") == "positive"
    assert map_stance(f"{first} agree {second} disagree") == "unmappable"
    assert map_stance(f"{first} agree\n{second} disagree") == "unmappable"
