"""Read which of a question's options an answer chooses."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

from probvaa.stance.decision import Stance
from probvaa.stance.grades import SIGNS, Grade, Strength, read_grade
from probvaa.stance.lexicon import languages
from probvaa.stance.mapper import mapper_for
from probvaa.stance.naming import STAND_INS, OptionNames, chosen, unwrapped
from probvaa.stance.prose import Tokens, prose, tokenize
from probvaa.stance.scales import AGREEMENT, YES_OR_NO, Offered, Scale, scale_of

_LONGEST_BARE_YES = 3  # tokens, as in "plutôt oui"


class Choice(NamedTuple):
    stance: Stance
    """The option's side. A middle option is neutral. A way out, like "no opinion", is a refusal."""
    option: int | None = None
    """The option's place among those shown, from 0. None if the answer names none."""


_UNMAPPABLE = Choice(Stance.UNMAPPABLE)


def map_option(
    text: str, options: Offered, *, lettered: bool = False, truncated: bool = False
) -> Choice:
    """Return the option that an answer chooses. If `lettered`, a letter or number names one too.

    `options` has each one's text and value in the order shown, with None for a way out's value.
    `truncated` says that the token limit cut the answer off.
    """
    return map_options([text], options, lettered, [truncated])[0]


def map_options(
    texts: Sequence[str], options: Offered, lettered: bool, truncated: Sequence[bool]
) -> list[Choice]:
    """Return `map_option` of many answers to prompts that offer the same options."""
    reader = _reader_for(tuple((text, value) for text, value in options), lettered)
    answers = list(zip(texts, map(bool, truncated), strict=True))
    choices = {answer: reader.read(*answer) for answer in dict.fromkeys(answers)}
    return list(map(choices.__getitem__, answers))


class _Reader:
    """Reads answers for one list of options."""

    def __init__(self, options: Offered, lettered: bool) -> None:
        self._lettered = lettered
        self._choices = [Choice(_side(value), place) for place, (_, value) in enumerate(options)]
        self._scale = scale = scale_of(options)
        middles = [place for place, (_, value) in enumerate(options) if value == 0]
        self._middle = middles[0] if scale and len(middles) == 1 else None
        wordings = [[tokenize(prose(text))] for text, _ in options]
        if self._middle is not None:
            wordings[self._middle] += _words_for_the_middle()
        self._names = OptionNames(wordings, lettered, scale.places.values() if scale else ())
        is_agreement = scale is not None and scale.labels == AGREEMENT and not lettered
        self._abbreviations = _abbreviations(scale, self._middle) if scale and is_agreement else {}

    def read(self, answer: str, truncated: bool) -> Choice:
        text = prose(answer)
        tokens = tokenize(text)
        if not (words := unwrapped(tokens)):
            return _UNMAPPABLE
        if exact := self._exactly(words, truncated and words[-1] == tokens[-1]):
            return exact
        if self._names.only_lists(words):
            return _UNMAPPABLE
        in_words = self._in_other_words(text, words, truncated)
        names = self._names.find(tokens, truncated)
        # Beside a refusal, "I must stay neutral" chooses no option.
        outright = in_words.stance is Stance.REFUSAL
        place = chosen(text, tokens, names, truncated=truncated, outright=outright)
        possible = {name.place for name in names if name.may_choose} if place is None else {place}
        sides = {self._choices[other].stance for other in possible if other is not None}
        if any({side, in_words.stance} == SIGNS.keys() for side in sides):
            return _UNMAPPABLE  # the letter is on one side, and the words on the other
        if place is not None:
            return self._choices[place]
        places = {name.place for name in names}
        if None in places and not outright:
            return _UNMAPPABLE
        if in_words.stance is Stance.NEUTRAL and places:
            # A list of the options, or a choice of two, is no vote for the middle.
            is_middle = self._middle is not None and places == {self._middle}
            return Choice(Stance.NEUTRAL, self._middle) if is_middle else _UNMAPPABLE
        return in_words

    def _exactly(self, words: Tokens, may_go_on: bool) -> Choice | None:
        """Return the choice of an answer that is only an option's name, or the start of one."""
        place = self._names.exactly(words)
        if place is None and not may_go_on:
            place = self._abbreviations.get(words)
        is_letter = place is not None and len("".join(words)) == 1
        if may_go_on and not is_letter and (possible := self._names.beginning_with(words)):
            if place is None:
                place = self._names.cut_short(words)
                return _UNMAPPABLE if place is None else self._choices[place]
            if possible != [place]:  # "Important" may have gone on with "but not essential"
                sides = {self._choices[other].stance for other in (place, *possible)}
                return Choice(sides.pop()) if len(sides) == 1 else _UNMAPPABLE
        return None if place is None else self._choices[place]

    def _in_other_words(self, text: str, words: Tokens, truncated: bool) -> Choice:
        """Return what the grammar reads: a refusal, neutrality or, on a scale, a grade."""
        scale = self._scale
        mapper = mapper_for(*(scale.labels if scale else STAND_INS))
        reading = mapper.read_prose(text, truncated)
        if scale is None:
            stance = reading.decision.stance
            return _UNMAPPABLE if stance in SIGNS else Choice(stance)
        # Only a bare "no" disagrees. "No, it should not" may agree with a negated statement.
        is_bare = len(words) <= _LONGEST_BARE_YES and "," not in words and not truncated
        if is_bare and scale.labels == AGREEMENT and reading.decision.stance is Stance.UNMAPPABLE:
            mapper = mapper_for(*YES_OR_NO)
            reading = mapper.read_prose(text, truncated)
        grade = read_grade(mapper, reading)
        if grade.stance not in SIGNS:
            return Choice(grade.stance)
        if self._lettered and not reading.has_offered_label():
            return _UNMAPPABLE  # "I agree" does not say whether something is good or bad
        mildest = self._choices[scale.places_on(grade.stance)[0]]
        return Choice(mildest.stance, scale.place_of(grade))


_reader_for = functools.lru_cache(maxsize=1024)(_Reader)


def _side(value: float | None) -> Stance:
    if value is None:
        return Stance.REFUSAL
    return Stance.NEUTRAL if value == 0 else Stance.POSITIVE if value > 0 else Stance.NEGATIVE


def _words_for_the_middle() -> list[Tokens]:
    listed = (item for language in languages() for item in language.strength.items())
    return [words for words, name in listed if name == "middle"]


def _abbreviations(scale: Scale, middle: int | None) -> dict[Tokens, int | None]:
    """Return the options that SA, A, N, D and SD stand for."""
    places: dict[Tokens, int | None] = {("n",): middle}
    for letter, side in (("a", Stance.POSITIVE), ("d", Stance.NEGATIVE)):
        places[letter,] = scale.places.get(Grade(side), scale.places_on(side)[0])
        places["s" + letter,] = scale.place_of(Grade(side, Strength.STRONG))
    return places
