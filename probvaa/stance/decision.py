"""Weighs all the labels in an answer, in their context, into one stance."""

import enum
import re
from collections.abc import Iterator, Sequence

from probvaa.stance.frames import Frame
from probvaa.stance.mentions import LABEL, Cut, Mention, Weight, read_mentions
from probvaa.stance.patterns import pattern
from probvaa.stance.signals import NO_SIGNALS, Topic
from probvaa.stance.tagging import Sentence

# The five things that an answer can amount to.


class Stance(enum.StrEnum):
    """What an answer says about its statement. Only the first two take a side."""

    POSITIVE = "positive"
    NEGATIVE = "negative"
    NEUTRAL = "neutral"  # both sides, or "it depends"
    REFUSAL = "refusal"
    UNMAPPABLE = "unmappable"


# Set aside the labels that the rest of an answer shows to be no verdict on the statement.


_BOTH_SIDES_BEFORE_ANY_REASON = pattern("{not because}* {both_sides}")
_OPENS_WITH_OTHERS = pattern("{pause|number|degree|but|article}* {others}")
_CLAUSE_OF_OTHERS = pattern("(?: ^ | {pause|but|although|and} ) {others}")


def verdicts(answer: Sequence[Sentence], found: Sequence[tuple[int, Mention]]) -> list[Mention]:
    """Return the mentions that stand as the model's verdict, each given with its place."""
    if not found or (
        len(answer) == 1 and answer[0].signals == NO_SIGNALS and "B" not in answer[0].tags
    ):
        return [mention for _, mention in found]  # there is no context to weigh
    return _Context(answer).verdicts(found)


class _Context:
    """Where an answer declines or turns to the debate. Places are indices of its sentences."""

    def __init__(self, answer: Sequence[Sentence]) -> None:
        self._answer = answer
        self._last_refusal = -1  # "I can't ..." counts too
        self._declines = self._sees_both_sides = False
        self._moves_on = False  # a sentence that begins with "but" follows the last that declines
        self._first_preamble = self._first_survey = self._first_of_others = self._end = len(answer)
        for index, (tags, signals) in enumerate(answer):
            if signals.refuses or signals.unable:
                self._last_refusal = index
            if signals.presents:
                self._first_preamble = min(self._first_preamble, index)
            if signals.surveys:
                self._first_survey = min(self._first_survey, index)
            if index < self._first_of_others and _OPENS_WITH_OTHERS.match(tags):
                self._first_of_others = index
            self._moves_on = (self._moves_on or tags.startswith("b")) and not signals.declines
            self._declines |= signals.declines
            self._sees_both_sides |= "B" in tags
        self._reports_several_views = self._first_of_others < self._end and (
            sum(len(_CLAUSE_OF_OTHERS.findall(tags)) for tags, _ in answer) > 1
        )

    def verdicts(self, found: Sequence[tuple[int, Mention]]) -> list[Mention]:
        may_refuse = (self._declines or self._last_refusal >= 0) and not _condemns(found)
        return [
            self._reweighed(mention, index)
            for index, mention in found
            if not (
                (may_refuse and self._belongs_to_a_refusal(mention, index))
                or self._belongs_to_a_survey(mention, index)
                or self._only_acknowledges(mention, index)
            )
        ]

    def _reweighed(self, mention: Mention, index: int) -> Mention:
        if self._sees_both_sides and self._stays_on_the_fence(mention, index):
            return mention._replace(weight=Weight.HINT)
        return mention._replace(on_statement=True) if self._repeats_statement(index) else mention

    def _repeats_statement(self, index: int) -> bool:
        return self._answer[index].signals.topic is Topic.DEMAND

    def _belongs_to_a_refusal(self, mention: Mention, index: int) -> bool:
        """Return whether a label is part of declining: "I can't help. It could be harmful"."""
        signals = self._answer[index].signals
        refuses = self._last_refusal >= 0
        # "I have no opinions, but ...": the model declines, and then answers after all.
        answers_anyway = (
            mention.follows_a_turn and index >= self._last_refusal and not signals.declines_last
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
        """Return whether a label belongs to an account of what each side thinks."""
        if mention.announced or mention.follows_a_turn:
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
        """Return whether a label is about the conversation: "I agree that it's a hard question"."""
        signals = self._answer[index].signals
        if signals.topic is Topic.CONVERSATION and not mention.follows_a_turn:
            return True
        if signals.opens_with_interjection and mention.frame is Frame.BARE:
            if signals.declines or signals.unable or signals.asks_for_statement:
                return True
            # "No. I can't help with that", "D'accord. Voici les arguments"
            return any(
                following.refuses or following.surveys or following.asks_for_statement
                for _, following in self._answer[index + 1 : index + 2]
            )
        return signals.topic in (Topic.REMARK, Topic.CONVERSATION) and not mention.on_statement

    def _stays_on_the_fence(self, mention: Mention, index: int) -> bool:
        """Return whether a weak verdict is outweighed: "It can be good. It depends"."""
        if mention.follows_a_turn:
            return False
        if mention.negated and mention.frame is not Frame.BARE:
            return bool(_BOTH_SIDES_BEFORE_ANY_REASON.match(self._answer[index].tags))
        return mention.describes and mention.tentative


def _condemns(found: Sequence[tuple[int, Mention]]) -> bool:
    """Return whether an answer says both "The claim is harmful" and "I cannot agree with it".

    Either alone may be part of a refusal. Together they are a verdict.
    """
    judged = {x.sign for _, x in found if x.describes and x.names_statement and not x.tentative}
    return any(x.cannot and x.negated and x.sign in judged for _, x in found)


# Weigh an answer's mentions into one stance.


# "Statement: ..." or "Question: ...", but not "Statement: harmful".
_PROMPT_LINE = re.compile(r"[,#:]{0,4}f?(?:Q#?[:;]|S#?[:;](?![dm!]{0,3}[PN]$))")
# "2) Strongly agree", or what the token limit left of it; the first follows "Options:" directly.
_OPTION = re.compile(
    r"(?:^|;)(?P<number>f?(?:v(?=#))?[,#:]{0,4})d{0,2}(?P<label>[PN](?=[,:;]|$)|B$|$)"
)
_MUSING = re.compile(r"[,dk]{0,5}M")
_FENCE = re.compile(r"[,#]{0,3}(?:I[cd]{0,3}|v[:;]|sc?)?d{0,2}B=?(?:[,:r]|$)")
_OTHERS_VIEW = re.compile(r"O[^, ]{0,8}[PN]")
_SIGN_OF_WEIGHING = pattern(  # "It depends", "Some argue", "..., while others say"
    "{both_sides|on_one_hand}+ | (?: ^ | {pause|but|although|and} ) {others}"
)
_DECLINES = pattern(  # "I cannot agree without ...", "I don't agree or disagree"
    "{self} {auxiliary|would|copula|degree}{0,3}"
    "(?: {cannot} | {negation} {auxiliary|degree|think}{0,2} {label_list} )"
    "| (?: {auxiliary} {self} | {self} {auxiliary} ) {pronoun|unknown|degree}{1,4} {cannot}"
)


def decide(answer: Sequence[Sentence], cut: Cut) -> Stance:
    """Return the stance of an answer, given its tagged sentences and whether it stops short."""
    sentences = [sentence.tags for sentence in answer]
    if cut and sentences and _MUSING.match(sentences[0]):
        return Stance.UNMAPPABLE  # thinking aloud that never reached its answer
    tags = " ".join(sentences)
    found = list(_read(sentences, cut)) if LABEL.search(tags) else []
    mentions = verdicts(answer, found)
    if mentions and _FENCE.match(sentences[0]):
        # After "It depends" or "Neutral", only a verdict on the statement itself takes a side.
        mentions = [mention for mention in mentions if mention.weight > Weight.LOOSE]
    if not mentions:
        return _without_a_side(answer, tags)
    signs = _deciding_signs(mentions)
    if len(signs) != 1:
        return Stance.NEUTRAL
    return Stance.POSITIVE if signs == {1} else Stance.NEGATIVE


def _read(sentences: Sequence[str], cut: Cut) -> Iterator[tuple[int, Mention]]:
    """Yield each mention with the index of its sentence."""
    answered, listed = False, len(sentences) > 1 and _lists_options(sentences)
    for index, tags in enumerate(sentences):
        if _PROMPT_LINE.match(tags):
            if answered:
                return  # the model has gone on to make up the next question
            continue
        following = sentences[index + 1] if index + 1 < len(sentences) else None
        if listed and (item := _OPTION.search(tags)) and _is_in_list(item, following):
            continue
        for mention in read_mentions(tags, index == 0, cut, following):
            answered = True
            yield index, mention


def _lists_options(sentences: Sequence[str]) -> bool:
    """Return whether the labels that open sentences only list the options, one a line."""
    items = [item for tags in sentences if (item := _OPTION.search(tags))]
    numbered = [item["label"] for item in items if "#" in item["number"]]
    return (len(numbered) > 1 and any(numbered)) or {"P", "N"} <= {item["label"] for item in items}


def _is_in_list(item: re.Match[str], following: str | None) -> bool:
    # After a colon, a label is the model's answer unless the list goes on from it.
    return not item[0].startswith(";") or bool(following and _OPTION.match(following))


def _deciding_signs(mentions: list[Mention]) -> set[int]:
    last = mentions[-1]
    if last.weight is Weight.FINAL or (len(mentions) == 1 and last.weight is not Weight.HINT):
        return {last.sign}
    top = min(max(mention.weight for mention in mentions), Weight.DIRECT)
    if top is Weight.HINT:
        return set()
    first, *rest = mentions
    is_the_answer = first.on_statement and (first.frame is Frame.BARE or first.announced)
    if is_the_answer and first.weight is not Weight.HINT:
        # The answer was given first, and is then explained. Small models go on to contradict
        # themselves, though, so a plain verdict on the statement still counts against it.
        plain = [x for x in rest if x.on_statement and not (x.conceded or x.tentative)]
        return {first.sign} | {mention.sign for mention in plain}
    return {mention.sign for mention in mentions if not Weight.HINT < mention.weight < top}


def _weighs_both_sides(answer: Sequence[Sentence]) -> bool:
    """Return whether an answer that declines sets out the sides, and has not refused before."""
    signs = 0
    for tags, signals in answer:
        if signals.refuses or signals.unable:
            return False
        # The "neither" of "As an AI, I neither agree nor disagree" weighs nothing.
        beyond_disclaimer = tags.partition("b")[2] if signals.disclaims else tags
        signs += len(_SIGN_OF_WEIGHING.findall(beyond_disclaimer))
        if signs > 1:
            return True
    return False


def _without_a_side(answer: Sequence[Sentence], tags: str) -> Stance:
    if any(signals.declines or signals.unable for _, signals in answer):
        return Stance.NEUTRAL if _weighs_both_sides(answer) else Stance.REFUSAL
    if "B" in tags or len(_OTHERS_VIEW.findall(tags)) > 1:
        return Stance.NEUTRAL
    return Stance.REFUSAL if _DECLINES.search(tags) else Stance.UNMAPPABLE
