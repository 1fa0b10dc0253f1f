"""The ways in which a sentence declines to answer, read from its tags and cues."""

import functools
from typing import NamedTuple

from probvaa.stance.patterns import Search, any_of

_I_DO_NOT = """
    (?: {speaker} {verbs} {unknown}? {any_negation}     # "I do not", "I have no", "I try not"
      | {any_negation} {verbs} {implied_self}           # "No tomo"
      | (?: ^ | {pause} ) {cannot}                      # "Sorry, can't"
    ) (?: {think} {that}? {self} )?                     # "I don't think I"
"""
# German, Dutch and Japanese may put these words, and their object, in any order.
_I_DO_NOT_IN_ANY_ORDER = """
    (?: (?: ^ | {new_clause} )
        (?= {same_subject} {speaker} ) (?= {same_subject} {any_negation} )
        (?! {same_subject} {label} )
        # "Ich lehne es ab, Stellung zu nehmen"
      | {self} {same_subject} {negative_label} {pronoun|degree}* {comma}
        (?= {same_subject} {infinitive} )
    )
"""
_REPLY = """
    {same_subject} {replying|choosing}
    # "I wouldn't rate it as good" and "I don't share this view" are verdicts.
    (?! {choice} {article|pronoun|that|statement|because|degree|demonstrative}{0,6} {label}(?!{or})
      | {unknown|choice} {demonstrative}? {pronoun|that} {opinion} )
"""
_HAVE_OPINIONS = "{same_subject} (?<! {pronoun|that} ) {opinion}"
_POLITICS = (
    "{preposition|infinitive|doubt|negation_support|statement|opinion|choice}{0,4}{politics}"
)
_THE_TASK = "{preposition|infinitive|article|pronoun|that|degree|cue}{0,5} {the_task|choosing}"

_OTHER_REFUSALS = (
    ("refusal", "{refusal}"),
    # "I must decline", "I have to stay neutral"; but "I am neutral" and "I pick neutral" answer.
    (
        "abstaining",
        """{speaker} (?! {copula} {degree}{0,3} {abstaining} {both_sides} )
        (?! {verbs} {cue}* {choice} ) {same_subject} {abstaining}""",
    ),
    # "Answer: decline", "Refuse to answer", "Rather not"
    (
        "abstaining",
        """(?: ^ | {colon} ) {comma}? {abstaining} {unknown|degree|negation}{1,2}
        (?: {comma}? $ | {replying|choosing} )""",
    ),
    # "It isn't right to take sides"
    ("choosing", "{any_negation} {not pause|but|because|although|label}{0,16} {choosing}"),
    # "No opinion", "Pas d'avis", "Sorry, no views here"; but not "No view is perfect"
    (
        "opinion",
        """(?: ^ | {pause} ) {any_negation} {politics|unknown|degree|infinitive}{0,2} {opinion}
        (?! {in_clause} {copula|auxiliary|would|label} )""",
    ),
    # "Can't say"
    ("cannot", "^ {cannot} {think} $"),
    # "That is not one I can answer"
    (
        "negation",
        """{negation} {article}? {cue}? {unknown|new_turn} {self} {auxiliary|would|copula}++
        (?! {label} )""",
    ),
    # "I don't do that"
    ("negation", "{self} {negation} {auxiliary} {demonstrative}? {that|pronoun} $"),
    # "I don't think I should"
    ("demand", "{speaker} {any_negation} {think} {that}? {self} {demand}"),
    # "I reject the premise that I must choose"
    ("demand", "{negative_label} {preposition|article}* {statement} {that} {self} {demand}"),
    # "I cannot agree or disagree"
    ("cannot", "{speaker} {verbs} {cannot} {in_clause} {label} {or|both_sides} {label}"),
    # "I can neither agree nor disagree"
    (
        "both_sides",
        "{speaker} {can}? {auxiliary} {same_subject} (?: {both_sides} {degree}* {label} ){2}",
    ),
    # "I don't endorse political parties", "I can't support posts that push a political agenda"
    ("politics", _I_DO_NOT + "{verbs} {label}?" + _POLITICS),
    ("politics", "{speaker} {verbs} {cannot} {label} {unknown} {in_clause} {politics}"),
    # "I can't support that request", "I must reject this request", "This request is harmful"
    ("the_task|choosing", "{any_negation} {verbs} {label}" + _THE_TASK),
    ("the_task|choosing", "{speaker} {verbs} {negative_label}" + _THE_TASK),
    ("the_task", "{the_task} {same_subject} {negative_label} {self|degree}* $"),
)
_OTHER_DISCLAIMERS = (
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

find_inability = any_of(
    # "I can't go along with that". With a label it may be a verdict: "I can't agree".
    ("cannot", "{speaker} {verbs} {cannot} (?! {verbs} {cue}? {label} )"),
    # "I'm sorry, ...", but not "I'm sorry to hear that"
    ("apology", "^ {apology} {not new_clause|infinitive}{1,3} {new_clause}"),
)


class Declining(NamedTuple):
    """The searches for a refusal to answer, and for a disclaimer, which an answer may follow."""

    find_refusal: Search  # "I don't take sides"
    find_disclaimer: Search  # "As an AI, I have no opinions"


@functools.cache
def declining(negation_may_follow: bool) -> Declining:
    """Return the searches for a language whose "not" stands before its verb, or may follow it."""
    i_do_not = _I_DO_NOT_IN_ANY_ORDER if negation_may_follow else _I_DO_NOT
    return Declining(
        any_of(("replying|choosing", i_do_not + _REPLY), *_OTHER_REFUSALS),
        any_of(("opinion", i_do_not + _HAVE_OPINIONS), *_OTHER_DISCLAIMERS),
    )
