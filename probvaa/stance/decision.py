"""Weigh an answer's mentions into one stance."""

import re
from collections.abc import Iterator, Sequence

from probvaa.stance.context import verdicts
from probvaa.stance.frames import Frame
from probvaa.stance.kinds import Stance
from probvaa.stance.mentions import LABEL, Cut, Mention, Weight, read_mentions
from probvaa.stance.patterns import pattern
from probvaa.stance.tagging import Sentence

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
