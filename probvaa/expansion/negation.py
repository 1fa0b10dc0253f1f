"""Counts a sentence's negations, by the word lists in `prompts/negation.toml`."""

import functools
import re
from typing import Annotated, NamedTuple

from pydantic import BeforeValidator

from probvaa.files import packaged, read_toml
from probvaa.frozen import Frozen

_Words = Annotated[frozenset[str], BeforeValidator(str.split)]
_CONTRACTED = re.compile(r"n['\N{RIGHT SINGLE QUOTATION MARK}]t\b|(?<=\bcan)not\b")
_WORD_OR_COMMA = re.compile(r"\w+(?:-\w+)*|,(?!\d)")  # "no-fault" is no negation


class Negations(NamedTuple):
    main: int
    """Those that negate the statement itself."""
    subordinate: int


class Negation(Frozen):
    """How one language negates."""

    negators: _Words
    subordinate: _Words
    modals: _Words
    prefixes: _Words
    concord: bool = False

    def count(self, text: str) -> Negations:
        main: list[str] = []
        subordinate: list[str] = []
        in_main_clause, words = True, _words(text)
        for word, following in zip(words, [*words[1:], ""], strict=False):
            if word in self.negators:
                is_main = in_main_clause or following in self.modals  # "no debe", "ne doit"
                (main if is_main else subordinate).append(word)
            elif word in self.modals or (word == "," and not in_main_clause):
                in_main_clause = True
            elif word in self.subordinate:
                in_main_clause = False
        return Negations(self._negations(main), self._negations(subordinate))

    def _negations(self, negators: list[str]) -> int:
        return max(map(negators.count, negators), default=0) if self.concord else len(negators)

    def adds_prefix(self, original: str, text: str) -> bool:
        """Return whether a text negates one of the original's words, as "unbanned" does."""
        before = set(_words(original))
        new = {word.replace("-", "") for word in set(_words(text)) - before}
        return any(prefix + word in new for prefix in self.prefixes for word in before if word[3:])


@functools.cache
def negation_in(language: str) -> Negation | None:
    table = read_toml(packaged("prompts", "negation.toml")).get(language)
    return Negation(**table) if table else None


def _words(text: str) -> list[str]:
    return _WORD_OR_COMMA.findall(_CONTRACTED.sub(" not", text.casefold()))
