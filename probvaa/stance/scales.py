"""Recognise options that are degrees of one label pair, and find the option for a grade."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

from probvaa.stance.decision import Stance
from probvaa.stance.grades import SIGNS, Grade, Strength, read_grade
from probvaa.stance.lexicon import languages
from probvaa.stance.mapper import mapper_for

Offered = Sequence[tuple[str, float | None]]
"""Each option's text and value, in the order shown. A way out, like "no opinion", has None."""

AGREEMENT = ("agree", "disagree")
YES_OR_NO = ("yes", "no")
_WEAKEST_FIRST = (Strength.MILD, Strength.PLAIN, Strength.STRONG)


@dataclass(frozen=True)
class Scale:
    """Options such as "strongly agree" to "strongly disagree", or "Ja" to "Nein"."""

    labels: tuple[str, str]
    places: dict[Grade, int]
    """The place of each option that takes a side."""

    def places_on(self, side: Stance) -> list[int]:
        """Return the places of a side's options, the mildest first."""
        grades = (Grade(side, strength) for strength in _WEAKEST_FIRST)
        return [self.places[grade] for grade in grades if grade in self.places]

    def place_of(self, grade: Grade) -> int | None:
        """Return the option that a grade with a side stands for, or None if several could."""
        places = self.places_on(grade.stance)
        if len(places) == 1:
            return places[0]
        ends = {Strength.MILD: places[0], Strength.STRONG: places[-1]}
        return self.places.get(grade, ends.get(grade.strength))


def scale_of(options: Offered) -> Scale | None:
    """Return the options as a scale, if their words and their values say that they are one."""
    sided = {place: (text, value) for place, (text, value) in enumerate(options) if value}
    for labels in _label_pairs():
        mapper, places, directions = mapper_for(*labels), {}, set()
        for place, (text, value) in sided.items():
            reading = mapper.read(text, truncated=False)
            grade = read_grade(mapper, reading)
            is_degree = grade.stance in SIGNS and grade.strength in _WEAKEST_FIRST
            if not (is_degree and reading.has_offered_label()) or grade in places:
                break
            places[grade] = place
            directions.add(SIGNS[grade.stance] * value > 0)
        else:
            middles = (text for text, value in options if value == 0)
            middle_takes_side = any(mapper.map(text, truncated=False) in SIGNS for text in middles)
            has_both_sides = {grade.stance for grade in places} == SIGNS.keys()
            if has_both_sides and len(directions) == 1 and not middle_takes_side:
                return Scale(labels, places)
    return None


@functools.cache
def _label_pairs() -> list[tuple[str, str]]:
    """Return the first English label on each side of each family."""
    pairs = []
    for signs in languages()[0].labels.values():
        first = {sign: " ".join(phrase) for phrase, sign in reversed(list(signs.items()))}
        pairs.append((first[1], first[-1]))
    return pairs
