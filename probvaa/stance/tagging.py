"""Turn a sentence into a string of tags, one letter a phrase (see `lexicon.WORD_CLASSES`).

Beside the word classes: P and N are the labels, p and n their kin, "=" a list of labels,
"#" an option number, "," any pause, ":" a colon or dash, ";" a colon that ends its line.
"""

import re
from collections import Counter
from collections.abc import Mapping

from probvaa.stance.labels import label_tags
from probvaa.stance.lexicon import Language, languages
from probvaa.stance.tokens import HEADING, QUOTE, Tokens, is_option_number

LATE_VERB = "\n"  # ends the tags of a sentence in which a negation may follow its verb

_MARKS = (
    dict.fromkeys(",;()[]", ",")
    | dict.fromkeys(":=|-\u2013—→", ":")
    | {HEADING: ";", QUOTE: QUOTE, "/": "o", "&": "&", "?": "?", "%": "u"}
)
_FURTHEST_PARTICLE = 20

_QUOTED_STATEMENT = re.compile(
    r'(?<=S)[,:;h]?"(?![IaWd!]{0,6}[PNpn],?")[^"]*(?:"|$)|^"[^"]{4,}"(?=[aWc])'
)
_ASIDE = re.compile(r"(?<=[IaWcx!]),[dbk]{1,3},|(?<=[IaW]d)[&b]d")
_STUTTER = re.compile(r"([PN])\1+")
_IMPLIED_SUBJECT = re.compile(r"(^|[,:;bkrgi&h])([!edsfSw]{0,6})J")
_LIST = re.compile(
    r"[PNpn](?:(?:d{0,2}|[dw]{0,3}[,#o&][,#o&dmfwr]{0,6}|[dwfSs]{0,4}o[IaWcsd]{0,3})[PNpn])+"
)
_SUBJECT_AFTER_VERB = re.compile(r"(?<!I)([PNpntv])I")
_COPULA_AFTER_LABEL = re.compile(r"([!dm]{0,4}[PNpn])(W?c)(?=[,:;]|$)")


class Tagger:
    """Tags sentences for one label pair, each in the language that its words suggest."""

    def __init__(self, positive: Tokens, negative: Tokens) -> None:
        labels = label_tags(positive, negative)
        self._tables = [_Table(language, labels[language.code]) for language in languages()]
        self._votes: dict[str, list[int]] = {}
        for index, table in enumerate(self._tables):
            for word, weight in table.vocabulary().items():
                self._votes.setdefault(word, []).extend([index] * weight)

    def tag(self, sentence: Tokens) -> str:
        """Return the sentence's tags."""
        votes = Counter(index for token in sentence for index in self._votes.get(token, ()))
        best = max(range(len(self._tables)), key=votes.__getitem__)
        return self._tables[best].tag(sentence)


class _Table:
    def __init__(self, language: Language, labels: Mapping[Tokens, str]) -> None:
        self._language = language
        self._labels = labels
        self._longest: dict[str, int] = {}
        for phrase in (*language.words, *labels):
            self._longest[phrase[0]] = max(len(phrase), self._longest.get(phrase[0], 0))

    def vocabulary(self) -> dict[str, int]:
        """Return how strongly each word points to this language; a label counts double."""
        labels = [phrase for family in self._language.labels.values() for phrase in family]
        weights = {word: 1 for phrase in (*self._language.words, *labels) for word in phrase}
        return weights | {phrase[0]: 2 for phrase in labels if len(phrase) == 1}

    def tag(self, sentence: Tokens) -> str:
        tokens = self._with_particles_joined(sentence)
        found: list[tuple[str, str]] = []
        index = 0
        while index < len(tokens):
            length, word, label = self._phrase_at(tokens, index)
            found.append((word, label))
            index += length
        tags = "".join(_choose(found, i) if x[1] else x[0] for i, x in enumerate(found))
        return _simplify(tags, verb_second=self._language.verb_second)

    def _phrase_at(self, tokens: Tokens, index: int) -> tuple[int, str, str]:
        """Return the longest known phrase's length, its word class and its tag as a label."""
        token = tokens[index]
        if is_option_number(token) and tokens[index + 1 : index + 2] in ((")",), ("]",)):
            return 1, "#", ""  # "a" and "e" are also words
        for length in range(min(self._longest.get(token, 0), len(tokens) - index), 0, -1):
            phrase = tokens[index : index + length]
            word, label = self._language.words.get(phrase, ""), self._labels.get(phrase, "")
            if word or label:
                return length, word, label
        if is_option_number(token):
            return 1, "#", ""
        return 1, "u" if token[0].isalnum() else _MARKS.get(token, ""), ""

    def _with_particles_joined(self, sentence: Tokens) -> Tokens:
        """Return "stimme dem nicht zu" as "stimme zu dem nicht"."""
        particles = self._language.particles
        if not particles:
            return sentence
        tokens = list(sentence)
        for start, verb in enumerate(sentence):
            if verb not in particles:
                continue
            for end in range(start + 1, min(start + _FURTHEST_PARTICLE, len(tokens))):
                if tokens[end] == ",":
                    break
                if tokens[end] in particles[verb] and self._ends_clause(tokens[end + 1 : end + 2]):
                    tokens[start + 1 : end + 1] = [tokens[end], *tokens[start + 1 : end]]
                    break
        return tuple(tokens)

    def _ends_clause(self, following: list[str]) -> bool:
        if not following or following[0] in _MARKS:
            return True
        return self._language.words.get(tuple(following)) in ("r", "h", "o", "&", "b")


def _choose(found: list[tuple[str, str]], index: int) -> str:
    """Return the tag of a label, which may also be a function word, like "no" and "for"."""
    word, label = found[index]
    if not word:
        return label
    following = found[index + 1][0] if index + 1 < len(found) else ","
    before = "".join(tags for tags, _ in found[max(index - 4, 0) : index]).rstrip("d!")
    if word == "e" and following == "s":  # "No it isn't"
        return label
    stands_alone = following in (",", ":", ";", QUOTE, "o", "&", "r", "I", "sc")
    return label if stands_alone or (word == "w" and before.endswith(("Ic", "Jc"))) else word


def _simplify(tags: str, *, verb_second: bool) -> str:
    if QUOTE in tags:
        tags = _QUOTED_STATEMENT.sub(lambda quote: "" if quote.start() else "S", tags)
        tags = tags.replace(QUOTE, "")
    tags = _STUTTER.sub(r"\1", _ASIDE.sub("d", tags))
    if "J" in tags:
        tags = _IMPLIED_SUBJECT.sub(r"\1I\2", tags).replace("J", "")
    if verb_second:
        tags = _COPULA_AFTER_LABEL.sub(r"\2\1", _SUBJECT_AFTER_VERB.sub(r"I\1", tags))
    return _LIST.sub(_list_tag, tags) + (LATE_VERB if verb_second else "")


def _list_tag(labels: re.Match[str]) -> str:
    """Return "=" for "agree or disagree", "B=" for "agree and disagree", else the tags as is."""
    tags = labels[0].upper()
    if not ("P" in tags and "N" in tags) and "#" not in tags:
        return labels[0]
    return "B=" if "&" in tags else "="
