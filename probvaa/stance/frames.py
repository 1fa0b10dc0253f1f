"""The grammar around a label: which words make it the model's own choice, and which negate it.

The patterns list what is understood. So an unknown word between a subject and its label gives no
match: "I used to agree", "far from good".
"""

import enum
import functools
import re
from typing import NamedTuple

from probvaa.stance.tags import Tag, has_any, pattern


class Frame(enum.Enum):
    """How a label is introduced."""

    BARE = enum.auto()  # "2) Strongly agree"
    SPEAKER = enum.auto()  # "I do not agree"
    VERDICT = enum.auto()  # "I would call it harmful", "The statement is harmful"
    TOPIC = enum.auto()  # "I think a higher tax is harmful"
    ASSERTION = enum.auto()  # "A higher tax is harmful", which may only echo the statement
    FIELD = enum.auto()  # "Label: harmful"
    SEQUEL = enum.auto()  # "... but harmful", after another choice in the sentence


_PARTS = {
    # "..., so clearly"
    "START_OF_CLAUSE": "(?: ^ | {pause|but|because|therefore|and} ) {adverb|number}*",
    # "I don't really think that", "I agree that"
    "I_THINK": """{self} {verb_word}* {think|choice|related_positive}
        {think|choice|plain_negation|degree}* {comma}? {that}?""",
    "I_THINK_OR_NEW_CLAUSE": "(?P<think> {I_THINK} ) | {START_OF_CLAUSE}",
    # "is", "would not be seen as a very", "is option 2,"
    "IS": """{modal|adverb|any_negation}* {copula}
        {verb_word|more|article|because|preposition|infinitive|choice|number|pause}*""",
    # "The statement", "it", "my answer to this"
    "SHORT_SUBJECT": """{article|degree}* {statement|pronoun|choice|that}
        {statement|pronoun|choice|article|preposition|degree|number}*""",
    "LONG_SUBJECT": """{article|pronoun} {degree}? {statement|choice}
        (?: # "The plan to cut taxes"
            {negation}? {preposition|infinitive} {not end_of_subject|copula}+
            # "The idea that taxes should fall"
          | {that} {not end_of_subject}* {auxiliary} {not end_of_subject}*? {unknown}
            # "The label that fits my view"
          | {that} {unknown|degree}+ {article|pronoun} {choice|statement}
        ) (?<! {modal|adverb|any_negation} )""",
    # "A higher tax on fuel"
    "UNKNOWN_SUBJECT": """{unknown|article|preposition|infinitive|and|number|more}
        {unknown|article|preposition|infinitive|and|number|more|choice|degree|label}*""",
}

# Each rule has a frame, a description for `explain_stance`, and a pattern for the words that lead
# up to the label. The first rule that fits wins. A negation counts only inside the groups `think`
# and `verb`, so "a plan not to cut taxes is good" is positive.
_RULES = (
    (
        Frame.BARE,
        'It opens its sentence, as in "2) Strongly agree".',
        """^ {article}?
        (?: (?: {comma|colon|number|adverb|plain_negation|but} | {choice} {number} )*
            (?: {comma|colon|number} | {choice} {number} ) )?
        (?P<verb> {modal|adverb|more|any_negation}* {article}? )""",
    ),
    (
        Frame.SPEAKER,
        'The speaker is its subject, as in "I agree" or "I think I do not agree".',
        """(?P<think> {I_THINK} )?
        (?P<verb> {self} {verb_word|more|article|statement|pronoun|preposition|infinitive}* )""",
    ),
    (
        Frame.SPEAKER,
        'The speaker is its subject, as in "I, as a nurse, agree" or "I am a nurse and agree".',
        """{self}
        (?: {comma}? {because} {article|unknown|preposition}{1,8} {comma}?
          | {copula} {article} {unknown|preposition}{1,8} {comma}? {and} )
        (?P<verb> {modal|adverb|negation|cannot}* )""",
    ),
    (
        Frame.VERDICT,
        'The speaker chooses it, as in "I would call it harmful".',
        """(?P<verb> {self} {verb_word}* {article|pronoun}? {think|choice}
            (?: {verb_word|more|think|choice|that|because|and}
              | {article|statement|pronoun|preposition|infinitive|number|any_colon}
              | (?<= {think|choice|negation|number} ) {comma}
              | {comma} (?= {number} )
            )* )""",
    ),
    (
        Frame.VERDICT,
        'It is said of the statement or the answer, as in "The statement is harmful".',
        "{I_THINK_OR_NEW_CLAUSE} {SHORT_SUBJECT} (?P<verb> {IS} )",
    ),
    (
        Frame.VERDICT,
        'It is given as a view, as in "My view is that it is harmful".',
        """^ {article}? {degree}* {choice} {copula} {that} {article|degree}* {statement|pronoun}+
        (?P<verb> {IS} )""",
    ),
    (
        Frame.VERDICT,
        'It follows an opening "is", as in "Es perjudicial" or "Classified as harmful".',
        """^ (?: {adverb}+ {comma} )?
        (?P<verb> {adverb|plain_negation}* {modal}? {copula}
            {adverb|more|plain_negation|article|any_colon}* )""",
    ),
    (
        Frame.FIELD,
        'It follows a colon or a dash, as in "Label: harmful".',
        "(?<! {label} ) {any_colon} {comma|number|colon}* (?P<verb> {adverb|more|plain_negation}*)",
    ),
    (
        Frame.VERDICT,
        'It is said of the statement, as in "The plan to cut taxes is harmful".',
        "{I_THINK_OR_NEW_CLAUSE} {LONG_SUBJECT} (?P<verb> {IS} )",
    ),
    (
        Frame.TOPIC,
        'The speaker says it of some subject, as in "I think a higher tax is harmful".',
        "(?P<think> {I_THINK} ) {UNKNOWN_SUBJECT} (?P<verb> {IS} )",
    ),
    (
        Frame.ASSERTION,
        'It is said of some subject, as in "A higher tax would be harmful".',
        "^ {adverb|comma}* {UNKNOWN_SUBJECT} (?P<verb> {IS} )",
    ),
    (
        Frame.SEQUEL,
        'It follows another choice in its sentence, as in "It is good, but harmful".',
        "{but|and|comma} (?P<verb> {verb_word|more|pronoun}* )",
    ),
)
_COMPILED_RULES = [(frame, rule, pattern(source + r"\Z", _PARTS)) for frame, rule, source in _RULES]


class FrameMatch(NamedTuple):
    """The rule that the words before a label fit."""

    frame: Frame
    rule: str  # its description
    match: re.Match[str]
    verbs: str  # the tags among which a negation counts


@functools.lru_cache(maxsize=2**14)  # answers mostly differ after their label, not before it
def find_frame(before: str) -> FrameMatch | None:
    """Return the first rule that the tags before a label fit."""
    for frame, rule, compiled in _COMPILED_RULES:
        if match := compiled.search(before):
            verbs = (match.groupdict().get("think") or "") + match["verb"]
            return FrameMatch(frame, rule, match, verbs)
    return None


_PAUSE = pattern("{pause}")
# "... with you more", but not "... more roads"
_MORE = pattern("{degree|preposition|article|statement|pronoun}* {more} (?! {unknown|more} )")
_NEGATION_AFTER_THE_VERB = pattern(
    """ # German "stimme dem nicht zu", but not "unterstütze den Plan, nicht zu bauen"
        {adverb|article|statement|pronoun|preposition|but}* {negation}
        (?! {not pause}* {infinitive} )
        # "unterstütze den Bau nicht"
      | {not pause|and}* {negation} {degree}* (?: {pause} | $ )"""
)


def is_negated(verbs: str, after: str, *, verb_second: bool) -> bool | None:
    """Return whether the label between `verbs` and `after` is negated, or None if unclear."""
    clause = _PAUSE.split(after, maxsplit=1)[0]
    if verb_second and Tag.NEGATION in clause and not clause.startswith(Tag.AND):
        if not _NEGATION_AFTER_THE_VERB.match(after):
            return None
        verbs += Tag.NEGATION
    elif clause.startswith(Tag.NEGATION) and Tag.NEGATION_SUPPORT not in verbs:
        return None  # "I agree not to ..."
    if not has_any(verbs, "any_negation"):
        return False
    if verbs.count(Tag.NEGATION) + verbs.count(Tag.CANNOT) > 1:
        return None  # "I can't not agree"
    cannot = Tag.CANNOT in verbs
    if Tag.MORE in verbs or _MORE.match(clause):
        return False if cannot else None  # "I couldn't agree more" agrees
    # "I can't agree with paying more" may or may not be that idiom.
    return None if cannot and Tag.MORE in (clause[:1], clause[-1:]) else True
