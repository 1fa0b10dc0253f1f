"""Which words stand for a template's two labels."""

from collections.abc import Iterator
from dataclasses import dataclass

from probvaa.stance.lexicon import Language, languages
from probvaa.stance.markup import normalise
from probvaa.stance.tokens import Tokens, sentences, tokenize

_OWN = {1: "P", -1: "N"}
_KIN = {1: "p", -1: "n"}  # a word of another pair, such as "harmful" where "disagree" was offered
# A bare "yes" does not answer an either-or question, so these words are kin to no other pair.
_REPLIES = "yes"
_NEGATORS = ("!", "e", "J!")
_AROUND_A_LABEL = ("I", "Jc", "a", "c", "d", *_NEGATORS)


@dataclass(frozen=True)
class _Label:
    """A label without its "I", "strongly" or "not"; `sign` is the side that `core` stands for."""

    core: Tokens
    sign: int


def label_tokens(positive: str, negative: str) -> tuple[Tokens, Tokens]:
    """Return both labels as tokens, or raise ValueError if no answer could tell them apart."""
    first, second = (plain_tokens(normalise(label)) for label in (positive, negative))
    if not first or not second or first == second:
        raise ValueError(f"need two different, non-empty labels, got {positive!r} and {negative!r}")
    return first, second


def plain_tokens(text: str) -> Tokens:
    """Return the tokens of normalised text, without the stops between its sentences."""
    return tuple(token for sentence in sentences(tokenize(text)) for token in sentence)


def label_tags(positive: Tokens, negative: Tokens) -> dict[str, dict[Tokens, str]]:
    """Return, by language code, each phrase that names a side: P or N, or p or n for kin."""
    labels = [_core(positive, 1), _core(negative, -1)]
    if labels[0].core == labels[1].core and labels[0].sign != labels[1].sign:
        labels = [_Label(positive, 1), _Label(negative, -1)]  # "strongly agree" against "agree"
    families = _families(labels)
    return {language.code: _phrases(language, labels, families) for language in languages()}


def _core(label: Tokens, sign: int) -> _Label:
    best = _Label(label, sign)
    if any(_memberships(label)):
        return best
    for language in languages():
        words = list(_words(label, language))
        core = tuple(token for word, tag in words if tag not in _AROUND_A_LABEL for token in word)
        negated = any(tag in _NEGATORS for _, tag in words)
        # An unknown label stays whole, unless it only puts "not" in front: "not useful".
        first, first_tag = words[0]
        if any(_memberships(core)) or (core and first_tag in _NEGATORS and first + core == label):
            best = _Label(core, -sign if negated else sign)
    return best


def _words(label: Tokens, language: Language) -> Iterator[tuple[Tokens, str | None]]:
    """Yield a label's words with their tags. Without spaces, a word may be several tokens."""
    while label:
        lengths = () if language.spaces else range(len(label), 1, -1)
        length = next((n for n in lengths if label[:n] in language.words), 1)
        yield label[:length], language.words.get(label[:length])
        label = label[length:]


def _memberships(phrase: Tokens) -> Iterator[tuple[str, int]]:
    for language in languages():
        for family, signs in language.labels.items():
            if phrase in signs:
                yield family, signs[phrase]


def _families(labels: list[_Label]) -> dict[str, int]:
    """Return the families that the labels belong to: +1 as listed, -1 with the sides swapped."""
    found = {(name, side * x.sign) for x in labels for name, side in _memberships(x.core)}
    return {name: turn for name, turn in sorted(found) if (name, -turn) not in found}


def _phrases(
    language: Language, labels: list[_Label], families: dict[str, int]
) -> dict[Tokens, str]:
    tags: dict[Tokens, str] = {}
    # Kin words only help where positive means assent, and both labels are known to be such words.
    if set(families.values()) == {1} and all(any(_memberships(x.core)) for x in labels):
        for family, signs in language.labels.items():
            if family != _REPLIES:
                tags |= {phrase: _KIN[sign] for phrase, sign in signs.items()}
        tags = {phrase: tag for phrase, tag in tags.items() if phrase not in language.words}
    for label in labels:
        if not any(_memberships(label.core)):
            tags |= dict.fromkeys(_inflections(label.core, language), _OWN[label.sign])
    for family, turn in families.items():
        signs = language.labels.get(family, {})
        tags |= {phrase: _OWN[sign * turn] for phrase, sign in signs.items()}
    return tags | {label.core: _OWN[label.sign] for label in labels}


def _inflections(label: Tokens, language: Language) -> list[Tokens]:
    if len(label) > 1 or len(label[0]) < 4:
        return []
    stems = {label[0], label[0].rstrip("aeo")}
    return [(stem + suffix,) for stem in stems for suffix in language.suffixes]
