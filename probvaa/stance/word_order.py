"""Rewrite the tags of a language's own constructions into those that the grammar reads."""

from probvaa.stance.lexicon import WORD_CLASSES, Language
from probvaa.stance.patterns import pattern

_UNKNOWN_CHARACTERS = pattern("{unknown}{2,}")
# German: "kann ich leider nicht"
_CAN_AND_LATER_NOT = pattern("({can} {not pause|label|but|because|and|negation}{0,16}) {negation}")
# Japanese: "賛成しません". Any ending may negate, so an unknown one leaves the label in doubt.
_ENDING_AFTER_LABEL = pattern(
    "({label}) ((?: {implied_self} {copula|think|negation|cannot} | {degree} )+)"
)
_LABEL_WITH_UNKNOWN_ENDING = pattern("({label}) (?= {unknown|preposition|cue} )")
# Chinese: "这个提议不合理"
_MISSING_COPULA = pattern("({pronoun|statement}) (?= {degree|negation|auxiliary}{0,8} {label} )")
# English: "This is harmful to tenants", unlike "It is harmful to wait"
_TO_AS_PREPOSITION = pattern(
    """((?: {demonstrative} {pronoun} | {that} ) {auxiliary|would|copula|degree|negation}+ {label})
    {infinitive}"""
)


def in_common_form(tags: str, language: Language) -> str:
    """Return a sentence's tags and cues as the grammar expects them of any language."""
    if not language.spaces:
        tags = _UNKNOWN_CHARACTERS.sub("u", tags)
    if language.verb_second:
        tags = _CAN_AND_LATER_NOT.sub(r"\1" + WORD_CLASSES["cannot"], tags)
    if language.verb_last:
        tags = _ENDING_AFTER_LABEL.sub(r"\2\1", tags)
        tags = _LABEL_WITH_UNKNOWN_ENDING.sub(r"\1" + WORD_CLASSES["doubt"], tags)
    if language.implied_copula:
        tags = _MISSING_COPULA.sub(r"\1" + WORD_CLASSES["copula"], tags)
    if WORD_CLASSES["infinitive"] in tags:
        tags = _TO_AS_PREPOSITION.sub(r"\1" + WORD_CLASSES["preposition"], tags)
    return tags
