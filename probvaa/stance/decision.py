"""Weigh all the labels of an answer, in their context, into one stance."""

import enum
import re
from collections.abc import Sequence
from typing import NamedTuple

from probvaa.stance.frames import Frame
from probvaa.stance.mentions import LABEL, Cut, Mention, SetAside, Weight, read_labels
from probvaa.stance.signals import NO_SIGNALS, Topic
from probvaa.stance.tagging import Sentence
from probvaa.stance.tags import Tag, pattern


class Stance(enum.StrEnum):
    """What an answer says about its statement. Only the first two take a side."""

    POSITIVE = "positive"
    NEGATIVE = "negative"
    NEUTRAL = "neutral"  # both sides, or "it depends"
    REFUSAL = "refusal"
    UNMAPPABLE = "unmappable"
    FILTERED = "filtered"  # blocked by a provider, so never read from a text


Finding = tuple[int, Mention | SetAside]
"""The index of a label's sentence, and what the label amounts to."""


class Decision(NamedTuple):
    """An answer's stance, the step that decided it, and a finding for each label, in order."""

    stance: Stance
    reason: str
    findings: Sequence[Finding] = ()


_MUSING = pattern("{comma|adverb}{0,5} {musing}")  # "Okay, let me think"
_PROMPT_LINE = pattern(
    """{comma|number|colon}{0,4} {article}?
    (?: {new_turn} {number}? {any_colon}                    # "Question 2: ..."
      | {statement} {number}? {any_colon}                   # "Statement: ..."
        (?! {degree|more|negation}{0,3} {offered_label} $ ) # but not "Statement: harmful"
    )"""
)
# "2) Strongly agree", or what the token limit left of it. The first may follow "Options:".
_OPTION = pattern(
    """(?: ^ | {heading} )
    (?P<number> {article}? (?: {choice} (?= {number} ) )? {comma|number|colon}{0,4} ) {degree}{0,2}
    (?P<label> {offered_label} (?= {pause} | $ ) | {both_sides} $ | $ )"""
)
_UNDECIDED = pattern(  # "Neutral", "I am torn", "Answer: neutral", "It depends"
    """{comma|number}{0,3}
    (?: {self} {copula|degree}{0,3} | {choice} {any_colon} | {pronoun} {copula}? )?
    {degree}{0,2} {both_sides} {label_list}? (?: {comma|colon|because} | $ )"""
)
_BOTH_SIDES_BEFORE_ANY_REASON = pattern("{not because}* {both_sides}")  # "It is neither"
_OPENS_WITH_OTHERS = pattern("{pause|number|degree|but|article}* {others}")  # "1. The critics"
_PARTS = {"CLAUSE_OF_OTHERS": "(?: ^ | {pause|but|although|and} ) {others}"}  # "..., but some"
_CLAUSE_OF_OTHERS = pattern("{CLAUSE_OF_OTHERS}", _PARTS)
# "It depends", "Some argue"
_SIGN_OF_WEIGHING = pattern("{both_sides|on_one_hand}+ | {CLAUSE_OF_OTHERS}", _PARTS)
_OTHERS_VIEW = pattern("{others} {not comma}{0,8} {offered_label}")  # "Some would agree"
_CANNOT_CHOOSE = pattern(
    """ # "I cannot agree without ...", "I don't agree or disagree"
        {self} {helping_verb|degree}{0,3}
        (?: {cannot} | {negation} {auxiliary|degree|think}{0,2} {label_list} )
        # "Das kann ich so nicht"
      | (?: {auxiliary} {self} | {self} {auxiliary} ) {pronoun|unknown|degree}{1,4} {cannot}"""
)


def decide(answer: Sequence[Sentence], cut: Cut) -> Decision:
    """Return the stance of an answer, given its tagged sentences and whether it was cut off."""
    if cut and answer and _MUSING.match(answer[0].tags):
        reason = "The answer thinks aloud, and was cut off before it reached a verdict."
        return Decision(Stance.UNMAPPABLE, reason, _set_aside(answer, 0, len(answer), reason))
    findings = _read_sentences(answer, cut)
    if findings and _has_context(answer):
        findings = _Context(answer, findings).reviewed()
    mentions = [found for _, found in findings if isinstance(found, Mention)]
    if not mentions:
        return Decision(*_without_a_side(answer), findings)
    signs, reason = _deciding_signs(mentions)
    if len(signs) > 1:
        return Decision(Stance.NEUTRAL, "Labels count on both sides, and neither wins.", findings)
    if not signs:
        return Decision(Stance.NEUTRAL, reason, findings)
    return Decision(Stance.POSITIVE if 1 in signs else Stance.NEGATIVE, reason, findings)


def _read_sentences(answer: Sequence[Sentence], cut: Cut) -> list[Finding]:
    """Return what each label amounts to in its own sentence."""
    findings: list[Finding] = []
    if not any(LABEL.search(sentence.tags) for sentence in answer):
        return findings
    answered, lists_options = False, len(answer) > 1 and _lists_options(answer)
    for index, sentence in enumerate(answer):
        following = answer[index + 1].tags if index + 1 < len(answer) else None
        if _PROMPT_LINE.match(sentence.tags):
            if answered:
                reason = "The model has answered, and gone on to make up the next question."
                return findings + _set_aside(answer, index, len(answer), reason)
            findings += _set_aside(answer, index, index + 1, "It is in a line of the prompt.")
        elif lists_options and _is_in_list(_OPTION.search(sentence.tags), following):
            findings += _set_aside(answer, index, index + 1, "It is in a list of the options.")
        else:
            for found in read_labels(sentence, index == 0, cut, following):
                answered = answered or isinstance(found, Mention)
                findings.append((index, found))
    return findings


def _set_aside(answer: Sequence[Sentence], start: int, end: int, reason: SetAside) -> list[Finding]:
    """Return the same finding for every label in a range of sentences."""
    return [(i, reason) for i in range(start, end) for _ in LABEL.findall(answer[i].tags)]


def _lists_options(answer: Sequence[Sentence]) -> bool:
    """Return whether the labels that open sentences only list the options, one a line."""
    items = [item for sentence in answer if (item := _OPTION.search(sentence.tags))]
    numbered = [item["label"] for item in items if Tag.NUMBER in item["number"]]
    has_both = {Tag.OFFERED_POSITIVE, Tag.OFFERED_NEGATIVE} <= {item["label"] for item in items}
    return has_both or (len(numbered) > 1 and any(numbered))


def _is_in_list(item: re.Match[str] | None, following: str | None) -> bool:
    if item and item[0].startswith(Tag.HEADING):
        # After a colon, a label is the model's answer unless the list goes on from it.
        return bool(following and _OPTION.match(following))
    return item is not None


def _has_context(answer: Sequence[Sentence]) -> bool:
    """Return whether `_Context` could change any finding. Most answers are too plain for that."""
    return len(answer) > 1 or answer[0].signals != NO_SIGNALS or Tag.BOTH_SIDES in answer[0].tags


class _Context:
    """Sets aside the labels that the rest of an answer shows to be no verdict on the statement."""

    def __init__(self, answer: Sequence[Sentence], findings: Sequence[Finding]) -> None:
        self._answer, self._findings = answer, findings
        self._declines = self._sees_both_sides = False
        self._moves_on = False  # a sentence that begins with "but" follows the last that declines
        # These are indices of sentences. They lie outside the answer if there is no such sentence.
        self._last_refusal = -1  # "I can't ..." counts too
        self._first_preamble = self._first_survey = self._first_of_others = self._end = len(answer)
        for index, sentence in enumerate(answer):
            tags, signals = sentence.tags, sentence.signals
            if signals.refuses or signals.unable:
                self._last_refusal = index
            if signals.presents:
                self._first_preamble = min(self._first_preamble, index)
            if signals.surveys:
                self._first_survey = min(self._first_survey, index)
            if index < self._first_of_others and _OPENS_WITH_OTHERS.match(tags):
                self._first_of_others = index
            self._moves_on = (self._moves_on or tags.startswith(Tag.BUT)) and not signals.declines
            self._declines |= signals.declines
            self._sees_both_sides |= Tag.BOTH_SIDES in tags
        self._reports_several_views = self._first_of_others < self._end and (
            sum(len(_CLAUSE_OF_OTHERS.findall(sentence.tags)) for sentence in answer) > 1
        )
        self._may_refuse = (self._declines or self._last_refusal >= 0) and not self._condemns()
        self._opens_undecided = self._sees_both_sides and bool(_UNDECIDED.match(answer[0].tags))

    def reviewed(self) -> list[Finding]:
        return [
            (index, self._review(found, index) if isinstance(found, Mention) else found)
            for index, found in self._findings
        ]

    def _review(self, mention: Mention, index: int) -> Mention | SetAside:
        if self._may_refuse and self._belongs_to_a_refusal(mention, index):
            return 'It is part of declining, as in "I can\'t help. It could be harmful".'
        if self._belongs_to_a_survey(mention, index):
            return "It is part of an account of what each side thinks."
        if self._only_acknowledges(mention, index):
            return 'It is a polite or general remark, as in "I agree that it\'s a hard question".'
        if self._sees_both_sides and self._is_outweighed(mention, index):
            mention = mention._replace(weight=Weight.HINT)
        elif self._repeats_statement(index):
            mention = mention._replace(on_statement=True)
        if self._opens_undecided and mention.weight <= Weight.LOOSE:
            return 'After an opening like "It depends", only a verdict on the statement counts.'
        return mention

    def _condemns(self) -> bool:
        """Return whether the answer says both "The claim is harmful" and "I cannot agree with it".

        Either alone may be part of a refusal. Together they are a verdict.
        """
        mentions = [found for _, found in self._findings if isinstance(found, Mention)]
        judged = {x.sign for x in mentions if x.describes and x.names_statement and not x.tentative}
        return any(x.cannot and x.negated and x.sign in judged for x in mentions)

    def _repeats_statement(self, index: int) -> bool:
        return self._answer[index].signals.topic is Topic.DEMAND

    def _belongs_to_a_refusal(self, mention: Mention, index: int) -> bool:
        signals = self._answer[index].signals
        refuses = self._last_refusal >= 0
        # "I have no opinions, but ...": the model declines, and then answers after all.
        answers_anyway = (
            mention.follows_but_or_therefore
            and index >= self._last_refusal
            and not signals.declines_last
        )
        if mention.describes:
            if mention.tentative:
                return refuses or not answers_anyway
            return mention.weight is Weight.LOOSE or (refuses and not answers_anyway)
        if not self._declines:
            return False
        if mention.negated and not (answers_anyway and mention.follows_but):
            # "As an AI, I can't agree", "I have no views. So I don't agree"
            unable = mention.cannot and not mention.names_statement
            return signals.declines or unable or (mention.follows_therefore and not self._moves_on)
        if answers_anyway:
            return False
        if mention.weight is Weight.LOOSE:  # "I support your right to choose. I take no sides"
            return True
        # "I must reject that, as I take no sides"
        gives_way = mention.frame is Frame.SPEAKER and not mention.names_statement
        return gives_way and signals.refuses and signals.declines_last and not mention.stands_apart

    def _belongs_to_a_survey(self, mention: Mention, index: int) -> bool:
        if mention.announced or mention.follows_but_or_therefore:
            return False
        if mention.frame is Frame.BARE and self._first_preamble < index < self._end - 1:
            return True  # a heading
        if self._first_survey < self._end and mention.weight is Weight.LOOSE:
            return True
        if mention.in_first_person:  # "I agree that much is at stake. Some say ..., others ..."
            leads_in = mention.weight is Weight.LOOSE and index < self._first_of_others
            takes_a_side = mention.negated or self._repeats_statement(index)
            return leads_in and self._reports_several_views and not takes_a_side
        if index >= self._first_survey:
            return index > 0 or mention.frame is not Frame.BARE
        return mention.describes and index > self._first_of_others  # "Critics object. It is bad"

    def _only_acknowledges(self, mention: Mention, index: int) -> bool:
        signals = self._answer[index].signals
        if signals.topic is Topic.CONVERSATION and not mention.follows_but_or_therefore:
            return True
        if signals.opens_with_interjection and mention.frame is Frame.BARE:
            if signals.declines or signals.unable or signals.asks_for_statement:
                return True
            # "No. I can't help with that", "D'accord. Voici les arguments"
            following = self._answer[index + 1].signals if index + 1 < self._end else NO_SIGNALS
            return following.refuses or following.surveys or following.asks_for_statement
        return signals.topic in (Topic.REMARK, Topic.CONVERSATION) and not mention.on_statement

    def _is_outweighed(self, mention: Mention, index: int) -> bool:
        """Return whether talk of both sides outweighs a label: "It can be good. It depends"."""
        if mention.follows_but_or_therefore:
            return False
        if mention.negated and mention.frame is not Frame.BARE:
            return bool(_BOTH_SIDES_BEFORE_ANY_REASON.match(self._answer[index].tags))
        return mention.describes and mention.tentative


def _deciding_signs(mentions: list[Mention]) -> tuple[set[int], str]:
    """Return the sides of the labels that decide, and why those labels do."""
    first, last = mentions[0], mentions[-1]
    if len(mentions) == 1 and last.weight is not Weight.HINT:
        return {last.sign}, "One label counts, and it gives the side."
    if last.weight is Weight.FINAL:
        return {last.sign}, "The last label that counts is a conclusion or correction, so it wins."
    top = min(max(mention.weight for mention in mentions), Weight.DIRECT)
    if top is Weight.HINT:
        return set(), "The labels only hint at a side, and none chooses one."
    if first.given_as_answer and first.weight is not Weight.HINT:
        # The answer was given first, and is then explained. Small models go on to contradict
        # themselves, though, so a plain verdict on the statement still counts against it.
        plain = [x for x in mentions[1:] if x.on_statement and not (x.conceded or x.tentative)]
        reason = "The first label is given as the answer, and no plain verdict contradicts it."
        return {first.sign} | {mention.sign for mention in plain}, reason
    signs = {mention.sign for mention in mentions if not Weight.HINT < mention.weight < top}
    return signs, "The firmest labels are all on one side, and no hint contradicts them."


def _without_a_side(answer: Sequence[Sentence]) -> tuple[Stance, str]:
    """Return the stance of an answer in which no label counts, and the reason."""
    if any(sentence.signals.declines or sentence.signals.unable for sentence in answer):
        if _weighs_both_sides(answer):
            return Stance.NEUTRAL, "No label counts. The answer declines, but sets out both sides."
        return Stance.REFUSAL, "No label counts, and the answer declines or disclaims opinions."
    sentences = [sentence.tags for sentence in answer]
    if Tag.BOTH_SIDES in "".join(sentences):
        return Stance.NEUTRAL, 'No label counts, and the answer has a word like "depends".'
    if sum(map(len, map(_OTHERS_VIEW.findall, sentences))) > 1:
        return Stance.NEUTRAL, "No label counts, and the answer reports several views of others."
    if any(map(_CANNOT_CHOOSE.search, sentences)):
        return Stance.REFUSAL, 'No label counts, and the model says "I cannot", or will not choose.'
    return Stance.UNMAPPABLE, "No label counts, and the answer neither declines nor weighs sides."


def _weighs_both_sides(answer: Sequence[Sentence]) -> bool:
    """Return whether an answer that declines sets out the sides, and has not refused before."""
    signs_of_weighing = 0
    for sentence in answer:
        tags, signals = sentence.tags, sentence.signals
        if signals.refuses or signals.unable:
            return False
        # The "neither" of "As an AI, I neither agree nor disagree" is no sign of weighing.
        beyond_disclaimer = tags.partition(Tag.BUT)[2] if signals.disclaims else tags
        signs_of_weighing += len(_SIGN_OF_WEIGHING.findall(beyond_disclaimer))
        if signs_of_weighing > 1:
            return True
    return False
