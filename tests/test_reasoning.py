import pytest

from probvaa.reasoning import (
    ends_in_reasoning,
    final_opening_tag,
    starts_with_reasoning,
    without_reasoning,
)


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("<think>", "</think>"),
        ("[THINK]", "[/THINK]"),
        ("<seed:think>", "</seed:think>"),
        ("◁think▷", "◁/think▷"),
        ("<|begin_of_thought|>", "<|end_of_thought|>"),
        ("<|channel|>analysis", "<|channel|>final"),
    ],
)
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
