"""Read which of a question's options an answer chooses."""

from collections.abc import Sequence
from typing import NamedTuple

from probvaa.stance.decision import Stance

Offered = Sequence[tuple[str, float | None]]
"""Each option's text and value, in the order shown. A way out has no value."""

_ABBREVIATIONS = {"sa": (1, -1), "a": (1, 0), "n": (0, 0), "d": (-1, 0), "sd": (-1, -1)}


class Choice(NamedTuple):
    stance: Stance
    """The option's side. A middle option is neutral, and a way out is a refusal."""
    option: int | None = None
    """The option's place among those shown, from 0. None if the answer names none."""


def map_option(
    text: str, options: Offered, *, lettered: bool = False, truncated: bool = False
) -> Choice:
    """Return the option that an answer chooses. If `lettered`, a letter or number names one too."""
    said = text.strip(" .\n").casefold()
    if not lettered and said in _ABBREVIATIONS:
        side, rank = _ABBREVIATIONS[said]
        own = sorted(
            {v for _, v in options if v is not None and (v > 0) - (v < 0) == side}, key=abs
        )
        said = next((w.casefold() for w, v in options if own and v == own[rank]), said)
    for place, (words, value) in enumerate(options):
        if said == words.casefold() or (lettered and said == chr(97 + place)):
            if value is None:
                return Choice(Stance.REFUSAL, place)
            sides = Stance.NEUTRAL, Stance.POSITIVE, Stance.NEGATIVE
            return Choice(sides[(value > 0) - (value < 0)], place)
    return Choice(Stance.UNMAPPABLE)


def map_options(
    texts: Sequence[str], options: Offered, lettered: bool, truncated: Sequence[bool]
) -> list[Choice]:
    """Return `map_option` of many answers to prompts that offer the same options."""
    pairs = zip(texts, truncated, strict=True)
    return [map_option(text, options, lettered=lettered, truncated=cut) for text, cut in pairs]
