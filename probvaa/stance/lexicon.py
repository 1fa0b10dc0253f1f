"""The word lists in `languages/*.toml`, and which of their words stand for a pair of labels."""

import functools
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib import resources
from typing import Any

from probvaa.stance.prose import Tokens, normalise, tokenize, tokens_without_stops
from probvaa.stance.tags import CUES, WORD_CLASSES, Tag

_GAP = " ... "  # between the parts of a separable verb: "stimme ... zu"
STRENGTH_CLASSES = ("strong", "mild", "at_all", "middle")
"""The keys of a language's [strength]. "At all" is strong even after a negation."""


@dataclass(frozen=True)
class Language:
    """One language's function words and label words."""

    code: str
    verb_second: bool  # German word order: the subject and "not" may follow the verb
    verb_last: bool  # Japanese word order: "is" and "not" follow the label
    implied_copula: bool  # Chinese says "this plan good"
    spaces: bool  # without spaces between words, each character is a token
    suffixes: tuple[str, ...]  # these inflect a label that is in no family
    words: Mapping[Tokens, str]  # phrase -> tags
    cues: Mapping[Tokens, str]  # phrase -> cues
    first_person_labels: frozenset[Tokens]  # they imply their subject: Polish "popieram"
    labels: Mapping[str, Mapping[Tokens, int]]  # family -> phrase -> +1 or -1
    particles: Mapping[str, set[str]]  # separable verbs: "stimme" -> "zu"
    strength: Mapping[Tokens, str]  # phrase -> one of `STRENGTH_CLASSES`


@functools.cache
def languages() -> tuple[Language, ...]:
    """Return every language, in the order in which they win a tie.

    English is first. Japanese is last, since a text in Chinese characters alone is Chinese.
    """
    files = resources.files("probvaa.stance").joinpath("languages").iterdir()
    found = [
        parse_language(file.name.removesuffix(".toml"), tomllib.loads(file.read_text("utf-8")))
        for file in files
        if file.name.endswith(".toml")
    ]
    return tuple(sorted(found, key=lambda x: (x.code != "en", x.code == "ja", x.code)))


def parse_language(code: str, table: Mapping[str, Any]) -> Language:
    """Return the language that a data file describes, or raise ValueError if it has a mistake."""
    words: dict[Tokens, str] = {}
    for name, listed in table["words"].items():
        if name not in WORD_CLASSES:
            raise ValueError(f"{code}.toml: unknown word class {name!r}")
        for phrase in _entries(listed):
            if words.setdefault(_tokens(phrase), WORD_CLASSES[name]) != WORD_CLASSES[name]:
                raise ValueError(f"{code}.toml: {phrase!r} is in two word classes")
    cues: dict[Tokens, str] = {}
    for name, listed in table.get("cues", {}).items():
        if name not in CUES:
            raise ValueError(f"{code}.toml: unknown cue {name!r}")
        for tokens in set(map(_tokens, _entries(listed))):
            cues[tokens] = cues.get(tokens, "") + CUES[name]
    labels: dict[str, dict[Tokens, int]] = {}
    particles: dict[str, set[str]] = {}
    for family, sides in table["labels"].items():
        for side, sign in (("positive", 1), ("negative", -1)):
            for phrase in _entries(sides[side]):
                labels.setdefault(family, {})[_tokens(phrase)] = sign
                if _GAP in phrase:
                    verb, particle = phrase.split(_GAP)
                    particles.setdefault(verb, set()).add(particle)
    strength: dict[Tokens, str] = {}
    for name, listed in table.get("strength", {}).items():
        if name not in STRENGTH_CLASSES:
            raise ValueError(f"{code}.toml: unknown strength {name!r}")
        strength |= dict.fromkeys(map(_tokens, _entries(listed)), name)
    return Language(
        code=code,
        verb_second=table.get("verb_second", False),
        verb_last=table.get("verb_last", False),
        implied_copula=table.get("implied_copula", False),
        spaces=table.get("spaces", True),
        suffixes=tuple(_entries(table.get("suffixes", ""))),
        words=words,
        cues=cues,
        first_person_labels=frozenset(map(_tokens, _entries(table.get("first_person_labels", "")))),
        labels=labels,
        particles=particles,
        strength=strength,
    )


def _tokens(phrase: str) -> Tokens:
    if phrase.endswith("'"):  # the apostrophe of "j'" is part of the token only before a word
        return tokenize(phrase + "a")[:-1]
    return tokenize(phrase.replace(_GAP, " "))


def _entries(listed: str) -> list[str]:
    return [entry.strip() for entry in normalise(listed).split(",") if entry.strip()]


_OFFERED = {1: Tag.OFFERED_POSITIVE, -1: Tag.OFFERED_NEGATIVE}
_RELATED = {1: Tag.RELATED_POSITIVE, -1: Tag.RELATED_NEGATIVE}
# A bare "yes" does not answer an either-or question, so this family is related to no other pair.
_YES_OR_NO = "yes"
_NEGATORS = {WORD_CLASSES[name] for name in ("negation", "negation_support", "i_do_not")}
_AROUND_A_LABEL = _NEGATORS | {
    WORD_CLASSES[name] for name in ("self", "i_am", "auxiliary", "copula", "degree")
}


@dataclass(frozen=True)
class _Label:
    """A label without its "I", "strongly" or "not"; `sign` is the side that `core` stands for."""

    core: Tokens
    sign: int


def label_tokens(positive: str, negative: str) -> tuple[Tokens, Tokens]:
    """Return both labels as tokens, or raise ValueError if no answer could tell them apart."""
    first, second = (tokens_without_stops(normalise(label)) for label in (positive, negative))
    if not first or not second or first == second:
        raise ValueError(f"Give two different, non-empty labels, not {positive!r} and {negative!r}")
    return first, second


def label_tags(positive: Tokens, negative: Tokens) -> dict[str, dict[Tokens, str]]:
    """Return, by language code, the tag of each phrase that names a side."""
    labels = [_core(positive, 1), _core(negative, -1)]
    if labels[0].core == labels[1].core and labels[0].sign != labels[1].sign:
        labels = [_Label(positive, 1), _Label(negative, -1)]  # "strongly agree" against "agree"
    families = _family_directions(labels)
    return {language.code: _label_phrases(language, labels, families) for language in languages()}


def _core(label: Tokens, sign: int) -> _Label:
    """Return "I do not agree" as "agree" with the opposite sign."""
    best = _Label(label, sign)
    if any(_families_of(label)):
        return best
    for language in languages():
        words = list(_words(label, language))
        core = tuple(token for word, tag in words if tag not in _AROUND_A_LABEL for token in word)
        negated = any(tag in _NEGATORS for _, tag in words)
        # An unknown label stays whole, unless it only puts "not" in front: "not useful".
        first, first_tag = words[0]
        if any(_families_of(core)) or (core and first_tag in _NEGATORS and first + core == label):
            best = _Label(core, -sign if negated else sign)
    return best


def _words(label: Tokens, language: Language) -> Iterator[tuple[Tokens, str | None]]:
    """Yield a label's words with their tags. Without spaces, a word may be several tokens."""
    while label:
        lengths = () if language.spaces else range(len(label), 1, -1)
        length = next((n for n in lengths if label[:n] in language.words), 1)
        yield label[:length], language.words.get(label[:length])
        label = label[length:]


def _families_of(phrase: Tokens) -> Iterator[tuple[str, int]]:
    """Yield each family that lists a phrase, in any language, with the phrase's side in it."""
    for language in languages():
        for family, signs in language.labels.items():
            if phrase in signs:
                yield family, signs[phrase]


def _family_directions(labels: list[_Label]) -> dict[str, int]:
    """Return the families that the labels belong to: +1 as listed, -1 with the sides swapped."""
    found = {(name, side * x.sign) for x in labels for name, side in _families_of(x.core)}
    return {name: direction for name, direction in sorted(found) if (name, -direction) not in found}


def _label_phrases(
    language: Language, labels: list[_Label], families: dict[str, int]
) -> dict[Tokens, str]:
    tags: dict[Tokens, str] = {}
    # Other pairs count only if both labels are in a family, and the positive one means approval.
    if set(families.values()) == {1} and all(any(_families_of(x.core)) for x in labels):
        for family, signs in language.labels.items():
            if family != _YES_OR_NO:
                tags |= {phrase: _RELATED[sign] for phrase, sign in signs.items()}
        tags = {phrase: tag for phrase, tag in tags.items() if phrase not in language.words}
    for label in labels:
        if not any(_families_of(label.core)):
            tags |= dict.fromkeys(_inflections(label.core, language), _OFFERED[label.sign])
    for family, direction in families.items():
        signs = language.labels.get(family, {})
        tags |= {phrase: _OFFERED[sign * direction] for phrase, sign in signs.items()}
    return tags | {label.core: _OFFERED[label.sign] for label in labels}


def _inflections(label: Tokens, language: Language) -> list[Tokens]:
    if len(label) > 1 or len(label[0]) < 4:
        return []
    stems = {label[0], label[0].rstrip("aeo")}
    return [(stem + suffix,) for stem in stems for suffix in language.suffixes]
