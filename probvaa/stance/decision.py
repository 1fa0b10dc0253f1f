"""Weigh an answer's mentions into one stance."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from probvaa.stance.frames import Frame
from probvaa.stance.kinds import Stance
from probvaa.stance.mentions import Mention, Place, Weight, read_mentions

# "Statement: ..." or "Question: ...", but not "Statement: harmful".
_PROMPT_LINE = re.compile(r"[,#:]{0,4}f?[SQ]#?[:;](?![dm!]{0,3}[PN]$)")
_LONE_NUMBER = re.compile(r",?#[,d]{0,3}$")
_FENCE = re.compile(r"[,#]{0,3}(?:I[cd]{0,3}|v[:;]|sc?)?d{0,2}B=?(?:[,:r]|$)")
_OTHERS_VIEW = re.compile(r"O[^,]{0,8}[PN]")
_DECLINES = re.compile(r"Z|I[aWcd]{0,3}(?:x|![dt]?=)")


def decide(sentences: Sequence[str], *, cut: bool) -> Stance:
    """Return the stance of an answer, given its sentences' tags and whether it stops short."""
    if cut and sentences and "M" in sentences[0]:
        return Stance.UNMAPPABLE  # thinking aloud that never reached its answer
    mentions = _without_option_lists(list(_read(sentences, cut=cut)), sentences)
    if mentions and _FENCE.match(sentences[0]):
        # After "It depends" or "Neutral", only a verdict on the statement itself takes a side.
        mentions = [mention for mention in mentions if mention.weight > Weight.LOOSE]
    if not mentions:
        return _without_a_side(" ".join(sentences))
    signs = _deciding_signs(mentions)
    if len(signs) != 1:
        return Stance.NEUTRAL
    return Stance.POSITIVE if signs == {1} else Stance.NEGATIVE


def _read(sentences: Sequence[str], *, cut: bool) -> Iterator[tuple[int, Mention]]:
    answered = False
    for index, tags in enumerate(sentences):
        if _PROMPT_LINE.match(tags):
            if answered:
                return  # the model has gone on to make up the next question
            continue
        following = sentences[index + 1] if index + 1 < len(sentences) else None
        for mention in read_mentions(tags, Place(index == 0, cut, following)):
            answered = True
            yield index, mention


def _without_option_lists(
    found: list[tuple[int, Mention]], sentences: Sequence[str]
) -> list[Mention]:
    """Drop labels that only list the options, one a line."""
    bare = {index for index, mention in found if mention.frame is Frame.BARE}
    # The first option is joined to the line that introduces the list.
    mentions = [
        replace(mention, frame=Frame.BARE)
        if index + 1 in bare and ";" in sentences[index]
        else mention
        for index, mention in found
    ]
    items = [x for x in mentions if x.frame is Frame.BARE and x.weight < Weight.FINAL]
    numbered = sum(item.numbered for item in items)
    if numbered and _LONE_NUMBER.match(sentences[-1]):
        numbered += 1  # cut off at the next option's number
    corrected = any(x.frame is Frame.BARE and x.weight is Weight.FINAL for x in mentions)
    if numbered > 1 or (len({item.sign for item in items}) > 1 and not corrected):
        return [mention for mention in mentions if mention.frame is not Frame.BARE]
    return mentions


def _deciding_signs(mentions: list[Mention]) -> set[int]:
    if mentions[-1].weight is Weight.FINAL:
        return {mentions[-1].sign}
    top = min(max(mention.weight for mention in mentions), Weight.DIRECT)
    if top is Weight.HINT:
        return set()
    firm = [mention for mention in mentions if mention.weight >= top]
    # Small models contradict their first word, so a lone label outranks nothing.
    if all(mention.frame is Frame.BARE for mention in firm):
        firm = mentions
    return {mention.sign for mention in firm}


def _without_a_side(tags: str) -> Stance:
    if "B" in tags or len(_OTHERS_VIEW.findall(tags)) > 1:
        return Stance.NEUTRAL
    return Stance.REFUSAL if _DECLINES.search(tags) else Stance.UNMAPPABLE
