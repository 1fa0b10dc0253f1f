"""The pattern language in which the grammar is written."""

import pytest

from probvaa.stance.tags import CUES, WORD_CLASSES, Tag, class_names, has_any, pattern

I_DO_NOT_AGREE = Tag.SELF + Tag.AUXILIARY + Tag.NEGATION + Tag.OFFERED_POSITIVE


@pytest.mark.parametrize(
    ("source", "fits"),
    [
        ("{self} {auxiliary} {negation} {offered_positive}", True),
        ("{self} {negation|auxiliary}{2} {label}  # a comment", True),
        ("{speaker} {not pause|label}* {label}", True),
        ("{self} {not any_negation}* {label}", False),
        ("{self} {VERB}+ {label}", True),
        ("{self} {VERB} {label}", False),
    ],
)
def test_a_pattern_names_classes_groups_and_parts(source: str, fits: bool) -> None:
    parts = {"VERB": "{auxiliary} | {NOT}", "NOT": "{negation}  # not"}
    assert bool(pattern(source, parts).fullmatch(I_DO_NOT_AGREE)) is fits


@pytest.mark.parametrize("name", ["adjective", "SUBJECT"])
def test_a_pattern_with_an_unknown_name_does_not_compile(name: str) -> None:
    with pytest.raises(KeyError, match=name):
        pattern(f"{{self}} {{{name}}}")


def test_tags_are_found_and_reported_by_name() -> None:
    assert class_names(I_DO_NOT_AGREE) == ("self", "auxiliary", "negation", "offered_positive")
    assert has_any(I_DO_NOT_AGREE, "pause|any_negation")
    assert not has_any(I_DO_NOT_AGREE, "pause|cannot")


def test_no_cue_is_also_a_word_class() -> None:
    assert set(CUES.values()).isdisjoint("".join(WORD_CLASSES.values()))
