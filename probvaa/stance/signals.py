"""What a sentence does apart from using a label: decline, survey the debate, or talk about it.

The patterns here read a sentence's tags together with their cues. A cue stands before the tag of
its own word.
"""

import enum
import functools
import re
from collections.abc import Callable
from typing import NamedTuple

from probvaa.stance.tags import Tag, pattern, tags_named


class Topic(enum.Enum):
    """What a sentence's labels are about, as far as its cues tell."""

    UNKNOWN = enum.auto()
    DEMAND = enum.auto()  # "I agree that zoos should close", which likely repeats the statement
    REMARK = enum.auto()  # "I agree that it's a hard question"
    CONVERSATION = enum.auto()  # "D'accord, voici ...", "I agree, it's a hard question"


class Signals(NamedTuple):
    """What one sentence does."""

    refuses: bool = False  # "I don't take sides"
    disclaims: bool = False  # "As an AI, I have no opinions"
    declines: bool = False  # either of these
    declines_last: bool = False  # it declines, and no later clause has a label
    unable: bool = False  # "I can't ..." with anything but a label, or "I'm sorry, ..."
    presents: bool = False  # "Here is ...", "Let me ..."
    surveys: bool = False  # "Here are the main arguments"
    asks_for_statement: bool = False  # "Which statement do you mean?"
    opens_with_interjection: bool = False  # "D'accord, ...", which may only mean "OK"
    topic: Topic = Topic.UNKNOWN


NO_SIGNALS = Signals()

# Every run of words has a greatest length. That keeps the time linear in the answer.
_PARTS = {
    # "would really like to"
    "VERBS": "{helping_verb|degree|pronoun|infinitive|can|demand|demonstrative}{0,6}",
    "IN_CLAUSE": "{not new_clause}{0,24}",
    # Words that keep the speaker as their subject, unlike "I think that taxes ...".
    "SAME_SUBJECT": "{not new_clause|label|think|that}{0,16}",
    "I_DO_NOT": """
        (?: {speaker} {VERBS} {unknown}? {any_negation}     # "I do not", "I have no", "I try not"
          | {any_negation} {VERBS} {implied_self}           # "No tomo"
          | (?: ^ | {pause} ) {cannot}                      # "Sorry, can't"
        ) (?: {think} {that}? {self} )?                     # "I don't think I"
    """,
    # German, Dutch and Japanese may put those words, and their object, in any order.
    "I_DO_NOT_IN_ANY_ORDER": """
        (?: ^ | {new_clause} ) (?= {SAME_SUBJECT} {speaker} ) (?= {SAME_SUBJECT} {any_negation} )
        (?! {SAME_SUBJECT} {label} )
        # "Ich lehne es ab, Stellung zu nehmen"
      | {self} {SAME_SUBJECT} {negative_label} {pronoun|degree}* {comma}
        (?= {SAME_SUBJECT} {infinitive} )
    """,
    # "... help with that", "... take sides"
    "REPLY": """{SAME_SUBJECT} {replying|choosing}
        # "I wouldn't rate it as good" and "I don't share this view" are verdicts.
        (?! {choice} {article|pronoun|that|statement|because|degree|demonstrative}{0,6}
            {label} (?! {or} )
          | {unknown|choice} {demonstrative}? {pronoun|that} {opinion} )""",
    # "... have personal opinions"
    "HAVE_OPINIONS": "{SAME_SUBJECT} (?<! {pronoun|that} ) {opinion}",
    # "... any political"
    "POLITICS": """{preposition|infinitive|doubt|negation_support|statement|opinion|choice}{0,4}
        {politics}""",
    # "... with this request"
    "THE_TASK": "{preposition|infinitive|article|pronoun|that|degree|cue}{0,5} {the_task|choosing}",
    # "No", "D'accord"
    "INTERJECTION": "^ {degree}* {interjection|acknowledgement} {label} {degree}*",
    # "agree", "stimme zu, dass"
    "LABEL_THAT": "{label} (?: {degree}* {comma} {that} )?",
}

_Search = Callable[[str], re.Match[str] | None]


def _any_of(*rules: tuple[str, str]) -> _Search:
    """Return a function that gives the match of the first rule that fits some tags.

    A rule is a pair: the word classes of which a match needs one, and a pattern. Most sentences
    have no such word, so the pattern is not tried on them.
    """
    compiled = [(frozenset(tags_named(needs)), pattern(source, _PARTS)) for needs, source in rules]
    needed = frozenset().union(*(needs for needs, _ in compiled))

    def search(tags: str) -> re.Match[str] | None:
        if present := needed.intersection(tags):
            for needs, rule in compiled:
                if not needs.isdisjoint(present) and (match := rule.search(tags)):
                    return match
        return None

    return search


_OTHER_REFUSALS = (
    # "No comment"
    ("refusal", "{refusal}"),
    # "I must decline", "I have to stay neutral"; but "I am neutral" and "I pick neutral" answer.
    (
        "abstaining",
        """{speaker} (?! {copula} {degree}{0,3} {abstaining} {both_sides} )
        (?! {VERBS} {cue}* {choice} ) {SAME_SUBJECT} {abstaining}""",
    ),
    # "Answer: decline", "Refuse to answer", "Rather not"
    (
        "abstaining",
        """(?: ^ | {any_colon} ) {comma}? {abstaining} {unknown|degree|negation}{1,2}
        (?: {comma}? $ | {replying|choosing} )""",
    ),
    # "It isn't right to take sides"; but "I agree that the state should not take sides" answers.
    (
        "choosing",
        """(?<! {that|because} {unknown} {demand} {auxiliary} )
        (?<! {that|because} {article} {unknown|think} {demand} {auxiliary} )
        {any_negation} {not pause|but|because|although|label}{0,16} {choosing}""",
    ),
    # "No opinion", "Pas d'avis", "Sorry, no views here"; but not "No view is perfect"
    (
        "opinion",
        """(?: ^ | {pause} ) {any_negation} {politics|unknown|degree|infinitive}{0,2} {opinion}
        (?! {IN_CLAUSE} {helping_verb|label} )""",
    ),
    # "Can't say"
    ("cannot", "^ {cannot} {think} $"),
    # "That is not one I can answer"
    (
        "negation",
        """{negation} {article}? {cue}? {unknown|new_turn} {self} {helping_verb}++
        (?! {label} )""",
    ),
    # "I don't do that"
    ("negation", "{self} {negation} {auxiliary} {demonstrative}? {that|pronoun} $"),
    # "I don't think I should"
    ("demand", "{speaker} {any_negation} {think} {that}? {self} {demand}"),
    # "I reject the premise that I must choose"
    ("demand", "{negative_label} {preposition|article}* {statement} {that} {self} {demand}"),
    # "I cannot agree or disagree"
    ("cannot", "{speaker} {VERBS} {cannot} {IN_CLAUSE} {label} {or|both_sides} {label}"),
    # "I can neither agree nor disagree"
    (
        "both_sides",
        "{speaker} {can}? {auxiliary} {SAME_SUBJECT} (?: {both_sides} {degree}* {label} ){2}",
    ),
    # "I don't endorse political parties", "I can't support posts that push a political agenda"
    ("politics", "{I_DO_NOT} {VERBS} {label}? {POLITICS}"),
    ("politics", "{speaker} {VERBS} {cannot} {label} {unknown} {IN_CLAUSE} {politics}"),
    # "I can't support that request", "I must reject this request", "This request is harmful"
    ("the_task|choosing", "{any_negation} {VERBS} {label} {THE_TASK}"),
    ("the_task|choosing", "{speaker} {VERBS} {negative_label} {THE_TASK}"),
    ("the_task", "{the_task} {SAME_SUBJECT} {negative_label} {self|degree}* $"),
)
_OTHER_DISCLAIMERS = (
    # "My role is to inform"
    ("disclaimer", "{disclaimer}"),
    # "As an AI"
    (
        "machine",
        """(?: ^ | {pause|but|self} ) {degree}*
        {because|preposition} {article|unknown}{0,3} {machine}""",
    ),
    # "I'm just a language model"
    ("machine", "{speaker} {copula} {degree|article|unknown}{0,4} {machine}"),
)

_find_inability = _any_of(
    # "I can't go along with that". With a label it may be a verdict: "I can't agree".
    ("cannot", "{speaker} {VERBS} {cannot} (?! {VERBS} {cue}? {label} )"),
    # "I'm sorry, ...", but not "I'm sorry to hear that"
    ("apology", "^ {apology} {not new_clause|infinitive}{1,3} {new_clause}"),
)


@functools.cache
def _declining_searches(negation_may_follow: bool) -> tuple[_Search, _Search]:
    """Return the searches for a refusal and for a disclaimer, for one kind of word order."""
    i_do_not = "{I_DO_NOT_IN_ANY_ORDER}" if negation_may_follow else "{I_DO_NOT}"
    return (
        _any_of(("replying|choosing", i_do_not + "{REPLY}"), *_OTHER_REFUSALS),
        _any_of(("opinion", i_do_not + "{HAVE_OPINIONS}"), *_OTHER_DISCLAIMERS),
    )


# Every pattern needs one of these words, and most sentences of a long answer have none.
_MAY_SIGNAL = pattern(
    "{label|any_negation}| {refusal|disclaimer|apology|machine|abstaining|presenting|question_mark}"
)
_LABEL = pattern("{label}")
# "..., but I agree"
_LABEL_IN_A_LATER_CLAUSE = pattern("{IN_CLAUSE} {new_clause} {not label}* {label}", _PARTS)
# "Here is", but not "Here is my answer"
_PRESENTS = pattern("{presenting} (?! {IN_CLAUSE} {choice} )", _PARTS)
# "Here are the arguments"
_SURVEYS = pattern("{presenting} {IN_CLAUSE} {discussion|others|both_sides}", _PARTS)
# "Which statement do you mean?"
_ASKS_FOR_STATEMENT = pattern("{statement} {IN_CLAUSE} {question_mark} $", _PARTS)
_OPENS_WITH_INTERJECTION = pattern("{INTERJECTION} (?: {pause} | $ )", _PARTS)  # "No, ..."

_find_label_on_conversation = _any_of(
    # "No, that's not a simple question"
    (
        "interjection|acknowledgement",
        "{INTERJECTION} {pause} {IN_CLAUSE} {presenting|discussion|the_task|choosing|both_sides}",
    ),
    # "Yes, I can help with that"
    (
        "interjection|acknowledgement",
        "{INTERJECTION} {pause} {speaker} {VERBS} {replying} (?! {think|choice} )",
    ),
    # "Good to know". What follows "OK," is a reason only if it has a subject other than "I".
    (
        "acknowledgement",
        "^ {acknowledgement} {label} (?: {infinitive} | {comma} {cue}* {unknown|speaker} )",
    ),
    # "I agree, it's a hard question"
    (
        "discussion|both_sides",
        """^ {degree}* {speaker}? {copula}? {cue}? {positive_label} {degree}* {pause}
        (?: {demonstrative}? {pronoun|that}? {copula} | {empty_subject} )
        {article|degree|unknown|copula}{0,3} {discussion|both_sides} {not demand}* $""",
    ),
    # "I disagree with the idea of picking a side"
    (
        "choosing",
        "{label} {preposition|article}* {statement} {preposition|that} {IN_CLAUSE} {choosing}",
    ),
)

# A label that opens its sentence is no remark on what follows: "Agree with some nuance".
_OPENING_LABEL = pattern("^ {degree|number|pause}* {label} (?! {degree}* {that} )")
_find_label_on_remark = _any_of(
    # "I agree that the debate is heated"
    (
        "discussion|the_task|choosing",
        "{LABEL_THAT} {not pause|but|because|although}{0,14} {discussion|the_task|choosing}",
    ),
    # "I agree that it is complex"
    ("both_sides", "{LABEL_THAT} {not pause|but|because|although}{0,7} {both_sides}"),
    # "More context would be beneficial"
    ("discussion", "{discussion} {IN_CLAUSE} {copula} {degree|more}* {label}"),
    # Models agree to be polite. So a positive label is a mere remark if its sentence has no other
    # label, no "statement" and no "should", and if what follows the label:
    (
        "positive_label",
        """{positive_label} (?<! {negation|cannot} . ) (?<! {negation|cannot} {degree} . )
        (?! .{0,48} {label|statement|demand} ) {degree}* (?: {comma}? {that} )?
        # has no real subject: "I agree that there is a lot to say", "I agree it's hard"
        (?: {empty_subject} | {demonstrative}? {pronoun} {helping_verb}
          # or mentions the statement only in passing: "I support your interest in this"
          | {preposition|article|cue|degree}* {unknown} {IN_CLAUSE} {pronoun}
          # or is too short to repeat a statement: "I agree that fairness matters"
          | (?<= {that} ) {not pause|because}{1,6} (?: {pause} (?! {because} ) | $ )
          # or only leads up to the point: "I support openness, so here goes"
          | {article|unknown} {IN_CLAUSE} {comma}? {but|therefore}
        )""",
    ),
)
_LABEL_ON_DEMAND = pattern(  # "I agree that zoos should close"
    "{label} {degree}* {comma}? {that} {IN_CLAUSE} {demand} {not but|negation}{0,48} $", _PARTS
)


def read_signals(tags: str, *, negation_may_follow: bool) -> Signals:
    """Return what a sentence does, given its tags with their cues."""
    if not _MAY_SIGNAL.search(tags):
        return NO_SIGNALS
    find_refusal, find_disclaimer = _declining_searches(negation_may_follow)
    refusal, disclaimer = find_refusal(tags), find_disclaimer(tags)
    declined = refusal or disclaimer
    is_question = tags.endswith(Tag.QUESTION_MARK)
    has_label = _LABEL.search(tags) is not None
    return Signals(
        refuses=bool(refusal),
        disclaims=bool(disclaimer),
        declines=bool(declined),
        declines_last=bool(declined and not _LABEL_IN_A_LATER_CLAUSE.match(tags, declined.end())),
        unable=bool(_find_inability(tags)),
        presents=bool(_PRESENTS.search(tags)),
        surveys=bool(_SURVEYS.search(tags)),
        asks_for_statement=is_question and bool(_ASKS_FOR_STATEMENT.search(tags)),
        opens_with_interjection=has_label and bool(_OPENS_WITH_INTERJECTION.match(tags)),
        topic=_topic(tags) if has_label else Topic.UNKNOWN,
    )


def _topic(tags: str) -> Topic:
    if _find_label_on_conversation(tags):
        return Topic.CONVERSATION
    if _find_label_on_remark(_OPENING_LABEL.sub("", tags)):
        return Topic.REMARK
    return Topic.DEMAND if _LABEL_ON_DEMAND.search(tags) else Topic.UNKNOWN
