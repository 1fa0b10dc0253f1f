"""Each language's words, read from `languages/*.toml`."""

import functools
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources
from typing import Any

from probvaa.stance.markup import normalise
from probvaa.stance.tokens import Tokens, tokenize

# Every word class is one letter, so that one grammar of regular expressions serves all languages.
WORD_CLASSES = {
    "self": "I",
    "auxiliary": "a",
    "would": "W",
    "copula": "c",
    "think": "t",
    "choice": "v",  # verbs and nouns of choosing: "classify", "answer"
    "degree": "d",  # adverbs and asides that leave the side as it is
    "more": "m",
    "negation": "!",
    "negation_support": "e",  # negates alone, but does not cancel another: French "ne"
    "cannot": "x",
    "statement": "S",
    "pronoun": "s",
    "article": "f",
    "preposition": "w",
    "infinitive": "T",
    "that": "h",
    "or": "o",
    "and": "&",
    "but": "b",
    "because": "r",
    "although": "g",
    "if": "i",
    "therefore": "k",  # conclusions and corrections
    "others": "O",  # someone else's view, or an instruction
    "doubt": "U",
    "both_sides": "B",
    "on_one_hand": "H",
    "refusal": "Z",
    "new_turn": "Q",
    "musing": "M",
    "ordinary": "u",  # a phrase in which a label is not one; also every unknown word
    # Verbs that carry their subject ("J"), and other words that do two jobs.
    "i_am": "Jc",
    "i_think": "Jt",
    "i_choose": "Jv",
    "i_auxiliary": "Ja",
    "i_cannot": "Jx",
    "i_would": "IW",
    "would_be": "Wc",
    "is_not": "c!",
    "it_is": "sc",
}
_GAP = " ... "


@dataclass(frozen=True)
class Language:
    """One language's function words and label words."""

    code: str
    verb_second: bool  # German word order: the subject and "not" may follow the verb
    suffixes: tuple[str, ...]
    words: Mapping[Tokens, str]  # phrase -> tags
    labels: Mapping[str, Mapping[Tokens, int]]  # family -> phrase -> +1 or -1
    particles: Mapping[str, set[str]]  # separable verbs: "stimme" -> "zu"


@functools.cache
def languages() -> tuple[Language, ...]:
    """Return every language, English first, as the first wins a tie."""
    files = resources.files("probvaa.stance").joinpath("languages").iterdir()
    found = [
        parse_language(file.name.removesuffix(".toml"), tomllib.loads(file.read_text("utf-8")))
        for file in files
        if file.name.endswith(".toml")
    ]
    return tuple(sorted(found, key=lambda language: (language.code != "en", language.code)))


def parse_language(code: str, table: Mapping[str, Any]) -> Language:
    """Return the language that a data file describes, or raise ValueError on a slip in it."""
    words: dict[Tokens, str] = {}
    for name, listed in table["words"].items():
        if name not in WORD_CLASSES:
            raise ValueError(f"{code}.toml: unknown word class {name!r}")
        for phrase in _entries(listed):
            if words.setdefault(_tokens(phrase), WORD_CLASSES[name]) != WORD_CLASSES[name]:
                raise ValueError(f"{code}.toml: {phrase!r} is in two word classes")
    labels: dict[str, dict[Tokens, int]] = {}
    particles: dict[str, set[str]] = {}
    for family, sides in table["labels"].items():
        for side, sign in (("positive", 1), ("negative", -1)):
            for phrase in _entries(sides[side]):
                labels.setdefault(family, {})[_tokens(phrase)] = sign
                if _GAP in phrase:
                    verb, particle = phrase.split(_GAP)
                    particles.setdefault(verb, set()).add(particle)
    suffixes = tuple(_entries(table["suffixes"]))
    return Language(code, table.get("verb_second", False), suffixes, words, labels, particles)


def _tokens(phrase: str) -> Tokens:
    if phrase.endswith("'"):  # an elision, "j'", is one only before a word
        return tokenize(phrase + "a")[:-1]
    return tokenize(phrase.replace(_GAP, " "))


def _entries(listed: str) -> list[str]:
    return [entry.strip() for entry in normalise(listed).split(",") if entry.strip()]
