"""Turn a sentence into a string of tags, one letter a phrase (see `lexicon.WORD_CLASSES`).

Beside the word classes: P and N are the labels, p and n their kin, "=" a list of labels,
"#" an option number, "," any pause, ":" a colon or dash, ";" a colon that ends its line.
"""

import functools
import itertools
import re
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
_REMEMBERED_WORDS = 2**14
_CONSUMED = " "  # holds the place of a phrase's later words

_QUOTED_STATEMENT = re.compile(
    r'(?<=S)[,:;h]?"(?![IaWd!]{0,6}[PNpn],?")[^"]*(?:"|$)|^"[^"]{4,}"(?=[aWc])'
)
_ASIDE = re.compile(r",(?<=[IaWcx!],)[dbk]{1,3},|&(?<=[IaW]d&)d|b(?<=[IaW]db)d")
_STUTTER = re.compile("P(?=P)|N(?=N)")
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

    def tag(self, sentence: Tokens) -> str:
        """Return the sentence's tags."""
        ballots, votes = _ballots()
        cast = "".join(map(votes.get, sentence, itertools.repeat("")))
        return self._tables[ord(max(ballots, key=cast.count))].tag(sentence)


@functools.cache
def _ballots() -> tuple[str, dict[str, str]]:
    """Return a character for each language, and those that each word casts; a label casts two."""
    votes: dict[str, str] = {}
    for index, language in enumerate(languages()):
        labels = [phrase for family in language.labels.values() for phrase in family]
        weights = {word: 1 for phrase in (*language.words, *labels) for word in phrase}
        for word, weight in (weights | {p[0]: 2 for p in labels if len(p) == 1}).items():
            votes[word] = votes.get(word, "") + chr(index) * weight
    return "".join(map(chr, range(len(languages())))), votes


class _Table:
    def __init__(self, language: Language, labels: Mapping[Tokens, str]) -> None:
        self._language = language
        # A phrase that is both a function word and a label, like "no" and "for", has both tags.
        self._phrases = {
            **language.words,
            **{phrase: language.words.get(phrase, "") + tag for phrase, tag in labels.items()},
        }
        self._is_ambiguous = not labels.keys().isdisjoint(language.words)
        self._longest = {p[:2]: len(p) for p in sorted(self._phrases, key=len) if len(p) > 1}
        # "a" and "e" are words, but "a)" numbers an option.
        numbers = [phrase[0] for phrase in self._phrases if is_option_number(phrase[0])]
        self._longest |= dict.fromkeys(itertools.product(numbers, ")]"), 0)
        self._alone = functools.lru_cache(_REMEMBERED_WORDS)(self._tag_alone)

    def tag(self, sentence: Tokens) -> str:
        particles = self._language.particles
        if particles and not particles.keys().isdisjoint(sentence):
            sentence = self._with_particles_joined(sentence)
        found = list(map(self._alone, sentence))
        opens = map(self._longest.__contains__, itertools.pairwise(sentence))
        end = 0
        for start in itertools.compress(itertools.count(), opens):
            if start >= end:
                length, tags = self._phrase_at(sentence, start)
                end = start + length
                found[start:end] = [tags] + [_CONSUMED] * (length - 1)
        if self._is_ambiguous:
            found = _chosen([tags for tags in found if tags != _CONSUMED])
        return _simplify("".join(found).replace(_CONSUMED, ""), self._language.verb_second)

    def _tag_alone(self, token: str) -> str:
        if known := self._phrases.get((token,)):
            return known
        if is_option_number(token):
            return "#"
        return "u" if token[0].isalnum() else _MARKS.get(token, "")

    def _phrase_at(self, tokens: Tokens, start: int) -> tuple[int, str]:
        """Return the length and the tags of the longest known phrase."""
        longest = self._longest[tokens[start : start + 2]]
        for length in range(min(longest, len(tokens) - start), 1, -1):
            if tags := self._phrases.get(tokens[start : start + length]):
                return length, tags
        return 1, self._alone(tokens[start]) if longest else "#"

    def _with_particles_joined(self, sentence: Tokens) -> Tokens:
        """Return "stimme dem nicht zu" as "stimme zu dem nicht"."""
        particles = self._language.particles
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


def _chosen(found: list[str]) -> list[str]:
    """Return one tag for each phrase that may be a label or a function word."""
    words = [tags.rstrip("PNpn") for tags in found]

    def is_label(index: int) -> bool:
        word, following = words[index], words[index + 1] if index + 1 < len(words) else ","
        before = "".join(words[max(index - 4, 0) : index]).rstrip("d!")
        return (
            following in (",", ":", ";", QUOTE, "o", "&", "r", "I", "sc")
            or (word == "e" and following == "s")  # "No it isn't"
            or (word == "w" and before.endswith(("Ic", "Jc")))
        )

    return [
        tags if tags == word or not word else tags[-1] if is_label(index) else word
        for index, (tags, word) in enumerate(zip(found, words, strict=True))
    ]


def _simplify(tags: str, verb_second: bool) -> str:
    if QUOTE in tags:
        tags = _QUOTED_STATEMENT.sub(lambda quote: "" if quote.start() else "S", tags)
        tags = tags.replace(QUOTE, "")
    tags = _STUTTER.sub("", _ASIDE.sub("d", tags))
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
