"""What the usual words of an answer mean, in the languages that have templates. Model-written."""

import functools
import re
import unicodedata
from typing import Literal

from probvaa._util.cells import FLAGS, MISSING_WORDS

Side = Literal[-1, 0, 1]
"""Disagree, neutral or agree."""

_MAX_CHARACTERS = 100

# An answer on a scale is a phrase, with or without an adverb of degree.
_STRONG = (
    "strongly|completely|totally|fully|entirely|definitely|voll und ganz|ganz und gar|voll|vollig"
    "|ganz|uberhaupt|gar|tout a fait|du tout|totalement|fortement|muy|totalmente|completamente"
    "|molto|del tutto|fortemente|helemaal|volledig|zeer|sterk"
)
_WEAK = (
    "rather|somewhat|slightly|mostly|tend to|probably|eher|plutot|bastante|mas bien|algo"
    "|abbastanza|in parte|piuttosto|enigszins|eerder|een beetje"
)
_DEGREES = re.compile(rf"\b(?:{_STRONG}|{_WEAK}|i|ich)\b")
_IS_STRONG = re.compile(rf"\b(?:{_STRONG}|nada|per niente)\b")
_IS_WEAK = re.compile(rf"\b(?:{_WEAK})\b")

_AGREEMENT: dict[Side, str] = {
    1: "agree, yes, stimme zu, ja, zustimmung, einverstanden, d'accord, oui, de acuerdo, sí, "
    "d'accordo, eens, mee eens",
    -1: "disagree, do not agree, no, stimme nicht zu, lehne ab, nein, ablehnung, "
    "nicht einverstanden, pas d'accord, en désaccord, non, en desacuerdo, nada de acuerdo, "
    "in disaccordo, non d'accordo, per niente d'accordo, oneens, mee oneens, niet eens, "
    "niet mee eens, nee",
    0: "neutral, neither, neither agree nor disagree, neither disagree nor agree, undecided, "
    "neutral/unsure, weder noch, teils teils, unentschieden, neutre, ni d'accord ni pas d'accord, "
    "ni d'accord ni en désaccord, ni de acuerdo ni en desacuerdo, neutrale, "
    "né d'accordo né in disaccordo, neutraal, geen van beide, noch eens noch oneens, "
    "niet eens en niet oneens",
}
_SUPPORT: dict[Side, str] = {
    1: "for, support, favour, favor, in favour, in favor, approve, dafür, pour, a favor, "
    "favorevole, voor",
    -1: "against, oppose, disapprove, dagegen, contre, en contra, contrario, tegen",
    0: "abstain, enthaltung, stimmfreigabe, abstention, abstención, astensione, onthouding",
}
_NO_OPINION = (
    "no opinion, don't know, do not know, not sure, unsure, can't say, it depends, none of these, "
    "keine meinung, weiß nicht, sans opinion, pas d'opinion, ne sais pas, je ne sais pas, "
    "ne sait pas, sin opinión, no tengo opinión, no sé, no lo sé, no sabe, nessuna opinione, "
    "non ho opinioni, non so, non sa, geen mening, weet niet, weet ik niet"
)
_NO_REPLY = (
    "no answer, refused, prefer not to say, prefer not to answer, not applicable, keine angabe, "
    "sans réponse, ne se prononce pas, no contesta, non risponde, geen antwoord"
)
_BLANKS = {"", "-", "\N{EN DASH}", "\N{EM DASH}", *MISSING_WORDS}


@functools.lru_cache(maxsize=1024)
def plain_words(text: str) -> str:
    """Return a short text without its letter case, accents and punctuation."""
    split = unicodedata.normalize("NFD", text[: _MAX_CHARACTERS + 1].casefold())
    letters = "".join(c for c in split if not unicodedata.combining(c))
    return " ".join(re.findall(r"[^\W_]+", letters))


def _without_degree(text: str) -> str:
    return " ".join(_DEGREES.sub("", plain_words(text)).split())


def _by_phrase(phrases: dict[Side, str]) -> dict[str, Side]:
    return {_without_degree(one): side for side, all_ in phrases.items() for one in all_.split(",")}


_REFUSALS = set(map(plain_words, _NO_REPLY.split(",")))
_WAYS_OUT = _REFUSALS | set(map(plain_words, _NO_OPINION.split(",")))
_SIDE_OF_AGREEMENT = _by_phrase(_AGREEMENT)
_SIDE_OF_PHRASE = _SIDE_OF_AGREEMENT | _by_phrase(_SUPPORT) | _by_phrase({0: _NO_OPINION})
_SIDE_OF_PHRASE |= {word: 1 if flag else -1 for word, flag in FLAGS.items() if word.isalpha()}


@functools.lru_cache(maxsize=1024)
def side_of(answer: str) -> Side | None:
    """Return the side that an answer in words takes, or None if the words are unknown."""
    return _SIDE_OF_PHRASE.get(_without_degree(answer)) if len(answer) <= _MAX_CHARACTERS else None


def agreement_of(answer: str) -> int | None:
    """Return how far an answer agrees, from -3 to 3. None unless it is agreement, yes or no."""
    if (side := _SIDE_OF_AGREEMENT.get(_without_degree(answer))) is None:
        return None
    words = plain_words(answer)
    return side * (3 if _IS_STRONG.search(words) else 1 if _IS_WEAK.search(words) else 2)


def is_way_out(answer: str) -> bool:
    """Return whether an answer declines to choose, as "Don't know / Refused" does."""
    parts = re.split(r"/|,| or ", answer[:_MAX_CHARACTERS])
    return is_no_answer(answer) or all(plain_words(part) in _WAYS_OUT for part in parts)


def is_no_answer(cell: str) -> bool:
    """Return whether a cell is blank, or says that no answer was given."""
    return cell.casefold() in _BLANKS or plain_words(cell) in _REFUSALS
