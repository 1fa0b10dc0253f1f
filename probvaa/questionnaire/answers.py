"""The ways in which a party's answer is written, on scales of two to five points."""

import functools
import re
import unicodedata
from typing import Literal

from probvaa.tables import FLAGS

Side = Literal[-1, 0, 1]

_DEGREES = re.compile(
    r"\b(?:strongly|completely|totally|fully|entirely|rather|somewhat|slightly|mostly|tend to|i"
    r"|voll und ganz|ganz und gar|voll|vollig|ganz|eher|uberhaupt|gar|ich"
    r"|tout a fait|du tout|plutot|totalement|muy|totalmente|completamente|bastante|mas bien|algo"
    r"|molto|del tutto|abbastanza|piuttosto)\b"
)
_PHRASES: dict[Side, str] = {
    1: "agree, yes, for, support, in favour, in favor, stimme zu, ja, dafür, zustimmung, d'accord, "
    "oui, pour, de acuerdo, sí, a favor, d'accordo, favorevole",
    -1: "disagree, do not agree, no, against, oppose, stimme nicht zu, lehne ab, nein, dagegen, "
    "ablehnung, pas d'accord, en désaccord, non, contre, en desacuerdo, nada de acuerdo, "
    "en contra, in disaccordo, non d'accordo, per niente d'accordo, contrario",
    0: "neutral, neither, neither agree nor disagree, no opinion, undecided, abstain, don't know, "
    "weder noch, teils teils, enthaltung, keine meinung, neutre, sans opinion, "
    "ni d'accord ni pas d'accord, ni d'accord ni en désaccord, ni de acuerdo ni en desacuerdo, "
    "neutrale, né d'accordo né in disaccordo",
}


def _bare(text: str) -> str:
    """Return a phrase without its letter case, accents, punctuation and adverbs of degree."""
    letters = (
        c for c in unicodedata.normalize("NFD", text.casefold()) if not unicodedata.combining(c)
    )
    return " ".join(_DEGREES.sub("", " ".join(re.findall(r"[^\W_]+", "".join(letters)))).split())


_SIDES = {_bare(phrase): side for side, listed in _PHRASES.items() for phrase in listed.split(",")}
_SIDES |= {word: 1 if flag else -1 for word, flag in FLAGS.items() if word.isalpha()}
_LONGEST = 100


@functools.lru_cache(maxsize=1024)
def side_of(answer: str) -> Side | None:
    """Return the side that an answer in words takes, or nothing if it is unknown."""
    return _SIDES.get(_bare(answer)) if len(answer) <= _LONGEST else None
