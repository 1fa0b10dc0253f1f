"""The mapper's entry points."""

import re
from collections.abc import Iterable

from probvaa.stance.kinds import Stance

MAPPER_VERSION = 1


def map_stance(
    text: str, positive: str = "agree", negative: str = "disagree", *, truncated: bool = False
) -> Stance:
    """Return the stance that an answer takes, given the label pair that its prompt offered."""
    found = [
        stance
        for label, stance in ((positive, Stance.POSITIVE), (negative, Stance.NEGATIVE))
        if re.search(rf"(?<!\w){re.escape(label)}(?!\w)", text, re.IGNORECASE)
    ]
    if len(found) == 1 and not re.search(r"not\b|n't\b", text, re.IGNORECASE):
        return found[0]
    return Stance.UNMAPPABLE


def map_stances(
    texts: Iterable[str], positive: str, negative: str, truncated: Iterable[bool] | None = None
) -> list[Stance]:
    """Return one stance an answer, in order, mapping each distinct answer once."""
    answers = list(texts)
    flags = [False] * len(answers) if truncated is None else truncated
    keys = list(zip(answers, flags, strict=True))
    known = {key: map_stance(key[0], positive, negative, truncated=key[1]) for key in set(keys)}
    return [known[key] for key in keys]
