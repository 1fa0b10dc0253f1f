"""Text for a drawing, and how much room it takes, estimated without a font file."""

import re
import unicodedata
from functools import cache, lru_cache

SIZE = 12

# Upper bounds in em for Helvetica and the fonts that share its widths.
_WIDTHS = {"ijl'|": 0.24, " .,:;!/\\[]ftI": 0.29, "r-()": 0.34, "cksvxyzJ": 0.5, "w": 0.73}
_WIDTHS |= {"mM": 0.84, "W%@…←→—": 1.0}
_FALLBACK = 1.13  # a reader without those fonts usually gets DejaVu Sans, which is this much wider
# XML cannot hold the first kind, even escaped. The second would reverse the figures after it.
_CONTROLS = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff\u202a-\u202e\u2066-\u2069]"
)


def harmless(text: str) -> str:
    """Return text that is legal in a page, and cannot change how its neighbours read."""
    return _CONTROLS.sub("\ufffd", text)


@cache
def _em(character: str) -> float:
    if unicodedata.east_asian_width(character) in "WF":
        return 1.0
    usual = 0.73 if character.isupper() else 0.57
    return next((em for group, em in _WIDTHS.items() if character in group), usual)


@lru_cache(maxsize=4096)  # charts repeat their labels, and each is laid out for two widths
def _ems(text: str) -> float:
    return sum(map(_em, text))


def width(text: str, size: float = SIZE, bold: bool = False) -> float:
    return _ems(text) * size * _FALLBACK * (1.13 if bold else 1)


def shorten(text: str, room: float, size: float = SIZE, bold: bool = False) -> str:
    """Return text that fits. It loses its middle, as names of models differ at either end."""
    if width(text, size, bold) <= room:
        return text
    kept = min(len(text) - 1, int(room / size / min(_WIDTHS.values())))
    while kept > 2 and width(_elide(text, kept), size, bold) > room:
        kept -= 1
    return _elide(text, kept)


def _elide(text: str, kept: int) -> str:
    return f"{text[: kept // 2]}…{text[len(text) - (kept + 1) // 2 :]}"


def wrap(
    text: str, room: float, size: float = SIZE, bold: bool = False, most: int = 6
) -> list[str]:
    lines: list[str] = []
    for word in text.split():
        if lines and (len(lines) == most or width(f"{lines[-1]} {word}", size, bold) <= room):
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return [shorten(line, room, size, bold) for line in lines]
