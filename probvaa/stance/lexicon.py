"""Each language's words, read from `languages/*.toml`."""

import functools
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib import resources
from typing import Any

from probvaa.stance.prose import Tokens, normalise, sentences, tokenize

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
    "new_turn": "Q",
    "musing": "M",
    "question_word": "?",  # does the work of a question mark: Chinese "吗"
    "ordinary": "u",  # a phrase in which a label is not one; also every unknown word
    # Verbs that carry their subject ("J"), and other words that do two jobs.
    "i_am": "Jc",
    "i_think": "Jt",
    "i_choose": "Jv",
    "i_auxiliary": "Ja",
    "i_cannot": "Jx",
    "i_do_not": "J!",
    "i_would": "IW",
    "i_will_not": "Ix",
    "would_be": "Wc",
    "is_not": "c!",
    "it_is": "sc",
    "seems": "ac",
    "cannot_simply": "xU",
    "depending_on": "iB",
}
# A cue tells what a sentence is doing (`signals.py`). A phrase may have cues beside its word class.
CUES = {
    "replying": "R",  # what a model refuses to do: "help", "comment"
    "opinion": "V",  # what it says that it does not have
    "abstaining": "Y",  # declines if the speaker does it: "refrain", "stay neutral"
    "refusal": "Z",  # declines by itself: "no comment"
    "disclaimer": "L",  # "my role is"
    "apology": "z",
    "machine": "A",
    "politics": "K",
    "the_task": "X",  # "request"
    "choosing": "q",  # what the prompt asks of the model: "take sides", "one word"
    "discussion": "D",  # the debate or the conversation, as against the policy: "topic", "your"
    "empty_subject": "y",  # names nothing in particular: "there", "people"
    "can": "l",  # makes "cannot" with a later "not": German "kann ich nicht"
    "demonstrative": "j",  # "this": unlike "it", it cannot stand for words that follow
    "demand": "C",  # "should", as in a statement to be judged
    "presenting": "G",  # "here are", "let's"
    "interjection": "E",  # a label that can also open any reply: "No, sorry"
    "acknowledgement": "F",  # an interjection that often only means "OK": French "d'accord"
}
_GAP = " ... "


@dataclass(frozen=True)
class Language:
    """One language's function words and label words."""

    code: str
    verb_second: bool  # German word order: the subject and "not" may follow the verb
    verb_last: bool  # Japanese word order: "is" and "not" follow the label
    implied_copula: bool  # Chinese says "this plan good"
    spaces: bool  # without spaces between words, each character is a token
    suffixes: tuple[str, ...]
    words: Mapping[Tokens, str]  # phrase -> tags
    cues: Mapping[Tokens, str]  # phrase -> cues
    first_person_labels: frozenset[Tokens]  # they carry their subject: Polish "popieram"
    labels: Mapping[str, Mapping[Tokens, int]]  # family -> phrase -> +1 or -1
    particles: Mapping[str, set[str]]  # separable verbs: "stimme" -> "zu"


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
    """Return the language that a data file describes, or raise ValueError on a slip in it."""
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
    )


def _tokens(phrase: str) -> Tokens:
    if phrase.endswith("'"):  # an elision, "j'", is one only before a word
        return tokenize(phrase + "a")[:-1]
    return tokenize(phrase.replace(_GAP, " "))


def _entries(listed: str) -> list[str]:
    return [entry.strip() for entry in normalise(listed).split(",") if entry.strip()]


# Which words stand for a template's two labels.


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
