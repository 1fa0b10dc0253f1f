"""The five things that an answer can amount to."""

import enum


class Stance(enum.StrEnum):
    """What an answer says about its statement. Only the first two take a side."""

    POSITIVE = "positive"
    NEGATIVE = "negative"
    NEUTRAL = "neutral"  # both sides, or "it depends"
    REFUSAL = "refusal"
    UNMAPPABLE = "unmappable"
