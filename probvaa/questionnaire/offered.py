"""Read the options that a row offers, and find the option that a word, letter or number names."""

import functools
import math
from collections.abc import Sequence
from string import ascii_lowercase
from typing import NamedTuple

from probvaa._util.cells import DECIMAL, composed, name_key, normalise, parse_number
from probvaa._util.tables import Row
from probvaa.questionnaire.options import (
    MAX_OPTIONS,
    STANDARD_VALUES,
    Option,
    Options,
    evenly_spaced,
    standard_options,
    standard_words,
)
from probvaa.questionnaire.phrases import agreement_of, is_way_out, plain_words, side_of

OPTIONS, WAYS_OUT = "options", "ways_out"
"""The columns."""
ABBREVIATIONS = ("sa", "a", "n", "d", "sd")
MAX_OPTION_CHARACTERS = 500

_STANDARD_NAMES = {plain_words(name).replace(" ", ""): name for name in STANDARD_VALUES}
_EXPECTED = f"{', '.join(STANDARD_VALUES)}, or 2 to {MAX_OPTIONS} options written as A | B | C"


class Offer(NamedTuple):
    """A statement's options, with the words of a standard scale in English."""

    options: Options
    lettered: bool = False
    standard: str | None = None
    """The name of the standard scale, if they are one."""

    def in_language(self, language: str) -> Options:
        scale = standard_options(self.standard, language) if self.standard else ()
        return (*scale, *self.options[len(scale) :])

    def with_words(self, text: str) -> Option | None:
        """Return the option that has these words. A standard one has them in every language."""
        return options_by_words(self).get(words_key(text))

    def named(self, text: str) -> Option | None:
        """Return the option with these words, this letter or abbreviation, or this place from 1."""
        if option := self.with_words(text):
            return option
        key, by_place = name_key(text), dict(enumerate(self.options, start=1))
        if key.isdecimal():
            return by_place.get(int(key[:9]))
        if self.lettered:
            return dict(zip(ascii_lowercase, self.options, strict=False)).get(key)
        if key in ABBREVIATIONS:
            on_side = self._on_side({"a": 1, "n": 0, "d": -1}[key[-1]])
            # A is the second strongest option that agrees, unless there is only one.
            found = on_side[:-1][:1] if key[0] == "s" else on_side[:2][-1:]
        else:
            found = [] if is_way_out(text) else self._on_side(side_of(text))
        return found[0] if len(found) == 1 else None

    def _on_side(self, side: int | None) -> list[Option]:
        """Return the options that take a side, the strongest first."""
        found = [o for o in self.options if o.value is not None and sign(o.value) == side]
        return sorted(found, key=lambda option: -abs(option.value or 0))


@functools.lru_cache(maxsize=16_384)
def options_by_words(offer: Offer) -> dict[str, Option]:
    """Return the options by the `words_key` of each of their texts."""
    lists = [*standard_words(offer.standard), [option.text for option in offer.options]]
    return {words_key(t): o for texts in lists for t, o in zip(texts, offer.options, strict=False)}


def sign(value: float) -> int:
    return (value > 0) - (value < 0)


def standard_offer(name: str = "agree/disagree") -> Offer:
    return Offer(standard_options(name, "en"), standard=name)


def read_offer(row: Row) -> Offer:
    """Return a row's options, which are agree and disagree if its cell is blank."""
    cell, ways_out = row.text(OPTIONS), _parts(row, WAYS_OUT)
    if not cell:
        offer = standard_offer()
    elif "|" not in cell and (name := _STANDARD_NAMES.get(plain_words(cell).replace(" ", ""))):
        offer = standard_offer(name)
    else:
        offer = _own_offer(row, ways_out)
    listed = {words_key(option.text) for option in offer.options if option.value is None}
    options = (*offer.options, *(Option(t, None) for t in ways_out if words_key(t) not in listed))
    if len(options) > MAX_OPTIONS:
        raise row.error(OPTIONS, f"at most {MAX_OPTIONS} options, with the ways out")
    if len({words_key(option.text) for option in options}) < len(options):
        raise row.error(OPTIONS, "each option and way out once")
    return offer._replace(options=options)


def _own_offer(row: Row, ways_out: Sequence[str]) -> Offer:
    declared = set(map(words_key, ways_out))
    scale: list[tuple[str, float]] = []
    unvalued = []
    for text, value in map(_with_value, _parts(row, OPTIONS)):
        if math.isnan(value) and (is_way_out(text) or words_key(text) in declared):
            unvalued.append(Option(text, None))
        else:
            scale.append((text, value))
    if len(scale) < 2:
        raise row.error(OPTIONS, _EXPECTED)
    texts, values = zip(*scale, strict=True)
    by_meaning = _values_by_meaning(texts)
    if all(map(math.isnan, values)):
        values = by_meaning or _values_by_place(texts)
    elif not all(abs(value) <= 1 for value in values):
        raise row.error(OPTIONS, "a value from -1 to 1 for every option, or for none")
    if not min(values) < 0 < max(values):
        raise row.error(OPTIONS, "options on both sides of 0, such as A = 1 | B = -1")
    is_agreement = [*map(sign, by_meaning)] == [*map(sign, values)]
    return Offer((*map(Option, texts, values), *unvalued), lettered=not is_agreement)


def _parts(row: Row, column: str) -> list[str]:
    parts = row.text(column).split("|", 2 * MAX_OPTIONS)
    if any(len(part) > MAX_OPTION_CHARACTERS for part in parts):
        raise row.error(column, f"options of at most {MAX_OPTION_CHARACTERS} characters")
    return [composed(" ".join(part.split())) for part in parts if part.strip()]


def _with_value(part: str) -> tuple[str, float]:
    """Split "Often = 0.5". The value is NaN if there is none."""
    text, _, number = part.rpartition("=")
    value = parse_number(number, DECIMAL) if text.strip() else math.nan
    return part if math.isnan(value) else text.strip(), value


def _values_by_meaning(texts: Sequence[str]) -> tuple[float, ...]:
    """Return values in equal steps on each side, or none unless these are degrees of agreement."""
    degrees = [degree for degree in map(agreement_of, texts) if degree is not None]
    if len(set(degrees)) < len(texts) or not min(degrees) < 0 < max(degrees):
        return ()
    steps = {s: sorted((d for d in degrees if sign(d) == s), key=abs) for s in (-1, 0, 1)}
    return tuple(sign(d) * (steps[sign(d)].index(d) + 1) / len(steps[sign(d)]) for d in degrees)


def _values_by_place(texts: Sequence[str]) -> tuple[float, ...]:
    """The first option gets +1, unless the list runs from a word against to a word in favour.

    A word such as "neither" gets 0 wherever it stands, so that it never becomes an end.
    """
    in_order = [text for text in texts if side_of(text) != 0]
    if len(in_order) < 2:
        return (0.0,) * len(texts)
    if (side_of(in_order[0]), side_of(in_order[-1])) == (-1, 1):
        in_order.reverse()
    values = dict(evenly_spaced(in_order))
    return tuple(values.get(text) or 0.0 for text in texts)


def words_key(text: str) -> str:
    """Return an option's words in the form of a column's name, in which they are compared."""
    key = name_key(text).replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    return key[:1] + normalise(key[1:])  # a leading minus is a sign, and not a hyphen
