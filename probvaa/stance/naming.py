"""Find where an answer names an option by its words, letter or number, and which it chooses.

The grammar knows only two labels. So each option that is named takes a turn as the positive
label, with all the others as the negative one. It is chosen if that reading is positive.
"""

import functools
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from string import ascii_lowercase
from typing import NamedTuple

from probvaa.stance.decision import Stance
from probvaa.stance.lexicon import languages
from probvaa.stance.mapper import mapper_for
from probvaa.stance.mentions import Mention
from probvaa.stance.prose import END_OF_EMPHASIS, HEADING, QUOTE, STOPS, Tokens
from probvaa.stance.tags import has_any

STAND_INS = _THIS, _OTHER = "qqthisqq", "qqotherqq"
"""A label pair that no answer contains."""

_WRAPPING = frozenset((*STOPS - {"?"}, *"()[]{}", QUOTE, END_OF_EMPHASIS))
_AFTER_A_MARK = frozenset((*".)]:,-\u2013—", QUOTE, END_OF_EMPHASIS))  # as in "B) Often"
_END_OF_CLAUSE = frozenset((*_WRAPPING, *":;-\u2013—", HEADING, ""))
_START_OF_LINE = frozenset(("\n", HEADING))
_SHORTEST_CUT_OPTION = 4  # tokens


class Name(NamedTuple):
    """The tokens from `start` to `end` name the option at `place`."""

    start: int
    end: int
    place: int | None
    """None if a letter and the words after it name different options."""
    may_choose: bool
    """If not, it still counts against the other options."""


def unwrapped(tokens: Tokens) -> Tokens:
    """Return tokens without the stops, quotation marks and brackets around them."""
    start, end = 0, len(tokens)
    while start < end and tokens[start] in _WRAPPING:
        start += 1
    while start < end and tokens[end - 1] in _WRAPPING:
        end -= 1
    return tokens[start:end]


class OptionNames:
    """The words, letters and numbers of one question's options.

    `wordings` has each option's own words, then any others. The words of the `graded` options
    choose nothing here, since the words around them may change their strength.
    """

    def __init__(
        self, wordings: Sequence[Sequence[Tokens]], lettered: bool, graded: Collection[int]
    ) -> None:
        self._graded = graded
        self._own = [unwrapped(forms[0]) for forms in wordings]
        self._listed = "".join(map(_letters_of, self._own))
        places: defaultdict[Tokens, set[int]] = defaultdict(set)
        for place, forms in enumerate(wordings):
            for words in forms:
                for form in (words, unwrapped(words), tuple(w for w in words if w != ",")):
                    if form and (form not in self._own or form == self._own[place]):
                        places[form].add(place)
        self._words = {words: min(found) for words, found in places.items() if len(found) == 1}
        self._lengths: defaultdict[str, set[int]] = defaultdict(set)
        for words in self._words:
            self._lengths[words[0]].add(len(words))
        self._marks: dict[str, int] = {}
        if lettered:
            self._marks |= dict(zip(ascii_lowercase, range(len(wordings)), strict=False))
            # Beside "3 to 5 years", a "3" need not mean the third option.
            if not any(word[0].isdigit() for words in self._own for word in words):
                self._marks |= {str(place + 1): place for place in range(len(wordings))}

    def exactly(self, words: Tokens) -> int | None:
        """Return the option that these words are the whole name of."""
        if words in self._words:
            return self._words[words]
        return self._marks.get(words[0]) if len(words) == 1 else None

    def beginning_with(self, words: Tokens) -> list[int]:
        """Return the options that an answer cut off after these words could have become."""
        start = " ".join(words)
        return [place for place, own in enumerate(self._own) if " ".join(own).startswith(start)]

    def cut_short(self, words: Tokens) -> int | None:
        """Return the one option that begins with these words, if they are enough to name it."""
        possible = self.beginning_with(words)
        return possible[0] if len(possible) == 1 and len(words) >= _SHORTEST_CUT_OPTION else None

    def only_lists(self, words: Tokens) -> bool:
        """Return whether an answer repeats the options from the first, and stops among them."""
        said = _letters_of(words)
        return len(said) > len(_letters_of(self._own[0])) and self._listed.startswith(said)

    def find(self, tokens: Tokens, truncated: bool) -> list[Name]:
        """Return the names in an answer, in order. Of two that overlap, the longer counts."""
        names: list[Name] = []
        for at, token in enumerate(tokens):
            if (token in self._lengths or token in self._marks) and not (
                names and at < names[-1].end
            ):
                name = self._by_words(tokens, at, truncated)
                if name and _ends_clause(tokens, name.end):
                    names.append(name)
                elif name and _token(tokens, name.end) in _links():
                    names.append(name._replace(may_choose=False))
                elif name := self._by_mark(tokens, at, truncated):
                    names.append(name)
        return names

    def _by_words(self, tokens: Tokens, at: int, truncated: bool) -> Name | None:
        rest = len(tokens) - at
        lengths = sorted(self._lengths.get(_token(tokens, at), ()), reverse=True)
        if truncated and lengths and rest < lengths[0] and tokens[at] not in _WRAPPING:
            if (place := self.cut_short(tokens[at:])) is not None:
                return Name(at, len(tokens), place, place not in self._graded)
            if len(self.beginning_with(tokens[at:])) > 1:
                return None
        for length in lengths:
            if length <= rest and (place := self._words.get(tokens[at : at + length])) is not None:
                return Name(at, at + length, place, place not in self._graded)
        return None

    def _by_mark(self, tokens: Tokens, at: int, truncated: bool) -> Name | None:
        """Return the name that a letter or number makes, with any option's words after it."""
        place = self._marks.get(tokens[at])
        if place is None or _is_part_of_a_word(tokens, at):
            return None
        end = at + 1
        while end < at + 4 and _token(tokens, end) in _AFTER_A_MARK:
            end += 1
        if words := self._by_words(tokens, end, truncated):
            is_option = _ends_clause(tokens, words.end) or words.end - words.start > 1
            if words.place == place and (end > at + 1 or _ends_clause(tokens, words.end)):
                return Name(at, words.end, place, True)
            if is_option and end > at + 1:
                return Name(at, words.end, None, False)
        if not _is_mark(tokens, at, truncated):
            return None
        # In "Some views:\nA. Guns protect ...", the letter only heads an item.
        heads_item = _token(tokens, at - 1) in _START_OF_LINE and not _ends_line(tokens, at + 1)
        return Name(at, at + 1, place, not heads_item)


def chosen(
    text: str, tokens: Tokens, names: Sequence[Name], *, truncated: bool, outright: bool
) -> int | None:
    """Return the one option that is chosen. If `outright`, it must be given as the answer."""
    mapper, found = mapper_for(*STAND_INS), []
    for place in {name.place for name in names if name.may_choose}:
        replaced = tuple(_with_stand_ins(tokens, names, place))
        decision = mapper.read_tokens(text, replaced, truncated).decision
        mentions = (x for _, x in decision.findings if isinstance(x, Mention))
        # "Not A" does not choose B, although it would if there were only two.
        chooses = any(
            x.sign > 0 and not x.negated and (x.given_as_answer or not outright) for x in mentions
        )
        if chooses and decision.stance is Stance.POSITIVE:
            found.append(place)
    return found[0] if len(found) == 1 else None


def _with_stand_ins(tokens: Tokens, names: Sequence[Name], place: int | None) -> Iterator[str]:
    end = 0
    for name in names:
        if name.place == place and not name.may_choose:
            continue
        yield from tokens[end : name.start]
        if _token(tokens, name.start - 1) in _words_of("choice"):
            yield "1"  # the grammar knows "option 1 agree", but not "option agree"
        yield _THIS if name.place == place else _OTHER
        end = name.end
    yield from tokens[end:]


def _letters_of(words: Tokens) -> str:
    return "".join(word for word in words if word[0].isalnum())


def _token(tokens: Tokens, at: int) -> str:
    return tokens[at] if 0 <= at < len(tokens) else ""


@functools.cache
def _words_of(classes: str) -> frozenset[str]:
    """Return the single words that are in these classes in any language."""
    listed = (item for language in languages() for item in language.words.items())
    return frozenset(
        words[0] for words, tags in listed if len(words) == 1 and has_any(tags, classes)
    )


@functools.cache
def _links() -> frozenset[str]:
    """Return the words that join the items of a list."""
    return _words_of("or|and") | {"/"}


def _ends_clause(tokens: Tokens, at: int) -> bool:
    """Tell the option "A lot" from "A lot of people", and "Often" from "Often, it is said"."""
    following = _token(tokens, at + 1 if _token(tokens, at) == "," else at)
    return following in _END_OF_CLAUSE or following in _words_of("because")


def _ends_line(tokens: Tokens, at: int) -> bool:
    rest = (token for token in tokens[at : at + 5] if token == "\n" or token not in _WRAPPING)
    return next(rest, "\n") == "\n"


def _is_part_of_a_word(tokens: Tokens, at: int) -> bool:
    """Return whether a letter or number belongs to something like "I'd", "e.g." or "2.5"."""
    if _token(tokens, at - 1).endswith("'"):
        return True

    def is_alike(other: int) -> bool:
        token = _token(tokens, other)
        return token.isdigit() if tokens[at].isdigit() else len(token) == 1 and token.isalpha()

    if _token(tokens, at - 1) == "." and is_alike(at - 2):
        return True
    goes_on = _token(tokens, at + 1) == "." and is_alike(at + 2)
    return goes_on and (tokens[at].isdigit() or _token(tokens, at + 3) == ".")


def _is_mark(tokens: Tokens, at: int, truncated: bool) -> bool:
    """Tell a letter from the article "a" or the pronoun "I", and a number from a list's own."""
    mark, following = tokens[at], _token(tokens, at + 1)
    if mark.isdigit():
        if unwrapped(tokens[max(at - 3, 0) : at]) == () or tokens[at - 1] in _START_OF_LINE:
            return at < 3 and _ends_line(tokens, at + 1)
        return following != ":" and _ends_clause(tokens, at + 1)
    if truncated and not following:  # it may begin a word, as in "Very b[ad]"
        previous = _token(tokens, at - 1)
        is_announced = not previous[:1].isalnum() or previous in _words_of("choice|copula")
        return is_announced and mark not in "aei"
    if mark == "i":
        return following in _WRAPPING or not following
    if (mark, following) == ("a", ":"):  # "Q: ... A: ..."
        return False
    linked = following == "," or following in _links() or following in _words_of("copula")
    return linked or _ends_clause(tokens, at + 1)
