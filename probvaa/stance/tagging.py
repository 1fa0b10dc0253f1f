"""Turns a sentence into the word classes of its phrases."""

import functools
import itertools
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from probvaa.stance.lexicon import CUES, WORD_CLASSES, Language, label_tags, languages
from probvaa.stance.patterns import pattern
from probvaa.stance.prose import HEADING, QUOTE, SET_OFF, Tokens, is_option_number
from probvaa.stance.signals import Signals, read_signals

# Rewrite the tags of a language's own constructions into those that the grammar reads.


_UNKNOWN_CHARACTERS = pattern("{unknown}{2,}")
# German: "kann ich leider nicht"
_CAN_AND_LATER_NOT = pattern("({can} {not pause|label|but|because|and|negation}{0,16}) {negation}")
# Japanese: "賛成しません". Any ending may negate, so an unknown one leaves the label in doubt.
_ENDING_AFTER_LABEL = pattern(
    "({label}) ((?: {implied_self} {copula|think|negation|cannot} | {degree} )+)"
)
_LABEL_WITH_UNKNOWN_ENDING = pattern("({label}) (?= {unknown|preposition|cue} )")
# Chinese: "这个提议不合理"
_MISSING_COPULA = pattern("({pronoun|statement}) (?= {degree|negation|auxiliary}{0,8} {label} )")
# English: "This is harmful to tenants", unlike "It is harmful to wait"
_TO_AS_PREPOSITION = pattern(
    """((?: {demonstrative} {pronoun} | {that} ) {auxiliary|would|copula|degree|negation}+ {label})
    {infinitive}"""
)


def in_common_form(tags: str, language: Language) -> str:
    """Return a sentence's tags and cues as the grammar expects them of any language."""
    if not language.spaces:
        tags = _UNKNOWN_CHARACTERS.sub("u", tags)
    if language.verb_second:
        tags = _CAN_AND_LATER_NOT.sub(r"\1" + WORD_CLASSES["cannot"], tags)
    if language.verb_last:
        tags = _ENDING_AFTER_LABEL.sub(r"\2\1", tags)
        tags = _LABEL_WITH_UNKNOWN_ENDING.sub(r"\1" + WORD_CLASSES["doubt"], tags)
    if language.implied_copula:
        tags = _MISSING_COPULA.sub(r"\1" + WORD_CLASSES["copula"], tags)
    if WORD_CLASSES["infinitive"] in tags:
        tags = _TO_AS_PREPOSITION.sub(r"\1" + WORD_CLASSES["preposition"], tags)
    return tags


# Turn a sentence into a string of tags, one letter a phrase (see `lexicon.WORD_CLASSES`).
#
# Beside the word classes: P and N are the labels, p and n their kin, "=" a list of labels,
# "#" an option number, "," any pause, ":" a colon or dash, ";" a colon that ends its line.


LATE_VERB = "\n"  # ends the tags of a sentence in which a negation may follow its verb

_MARKS = (
    dict.fromkeys(",;()[]", ",")
    | dict.fromkeys(":=|-\u2013—→", ":")
    | {HEADING: ";", QUOTE: QUOTE, SET_OFF: SET_OFF, "/": "o", "&": "&", "?": "?", "%": "u"}
)
_FURTHEST_PARTICLE = 20
_REMEMBERED_WORDS = 2**14
_CONSUMED = " "  # holds the place of a phrase's later words
_EITHER = "|"  # joins the tags of a phrase that may be a function word or a label, like "no"
_WITHOUT_CUES = str.maketrans("", "", "".join(CUES.values()))

_QUOTED_STATEMENT = re.compile(
    r'(?<=S)[,:;h]?"(?![IaWd!]{0,6}[PNpn],?")[^"]*(?:"|$)|^"[^"]{4,}"(?=[aWc])'
)
_ASIDE = re.compile(r",(?<=[IaWcx!],)[dbk]{1,3},|&(?<=[IaW]d&)d|b(?<=[IaW]db)d")
_TWO_LABELS = pattern("{label} {not label}* {label}")
_STUTTER = re.compile("P(?=P)|N(?=N)")
_SAME_SIDE_TWICE = pattern(r"({label}) {or} {degree}+ \1")  # "agree or strongly agree"
_IMPLIED_SUBJECT = re.compile(r"(^|[,:;bkrgi&h])([!edsfSw]{0,6})J")
_LIST = re.compile(
    r"[PNpn](?:(?:d{0,2}|[dw]{0,3}[,#o&][,#o&dmfwr]{0,6}|[dwfSs]{0,4}o[IaWcsd]{0,3})[PNpn])+"
)
_SUBJECT_AFTER_VERB = re.compile(r"(?<!I)([PNpntv])I")
_COPULA_AFTER_LABEL = re.compile(r"([!dm]{0,4}[PNpn])(W?c)(?=[,:;]|$)")
_CUES_OF_LABELS = pattern("{interjection|acknowledgement}")
_SET_OFF_LABEL = pattern("( {label} {degree|negation}* ) {set_off}")


class Sentence(NamedTuple):
    """A sentence's tags, and what its cues say that it does."""

    tags: str
    signals: Signals


class Tagger:
    """Tags sentences for one label pair, each in the language that its words suggest."""

    def __init__(self, positive: Tokens, negative: Tokens) -> None:
        self._labels = label_tags(positive, negative)
        # Most runs are in one language, so a table is made when it is first needed.
        self._table = functools.cache(self._make_table)

    def _make_table(self, index: int) -> "_Table":
        language = languages()[index]
        return _Table(language, self._labels[language.code])

    def tag(self, sentence: Tokens) -> Sequence[Sentence]:
        """Return the tagged sentence, or two if a label is set off from the words after it."""
        ballots, votes = _ballots()
        cast = "".join(map(votes.get, sentence, itertools.repeat("")))
        return self._table(ord(max(ballots, key=cast.count))).tag(sentence)


@functools.cache
def _ballots() -> tuple[str, dict[str, str]]:
    """Return a character for each language, and those that each word casts; a label casts two."""
    votes: dict[str, str] = {}
    for index, language in enumerate(languages()):
        labels = [phrase for family in language.labels.values() for phrase in family]
        phrases = (*language.words, *language.cues, *labels)
        weights = {word: 1 for phrase in phrases for word in phrase}
        for word, weight in (weights | {p[0]: 2 for p in labels if len(p) == 1}).items():
            votes[word] = votes.get(word, "") + chr(index) * weight
    return "".join(map(chr, range(len(languages())))), votes


class _Table:
    def __init__(self, language: Language, labels: Mapping[Tokens, str]) -> None:
        self._language = language
        self._phrases = _phrase_tags(language, labels)
        self._is_ambiguous = not labels.keys().isdisjoint(language.words)
        self._longest = {p[:2]: len(p) for p in sorted(self._phrases, key=len) if len(p) > 1}
        # "a" and "e" are words, but "a)" numbers an option.
        numbers = [phrase[0] for phrase in self._phrases if is_option_number(phrase[0])]
        self._longest |= dict.fromkeys(itertools.product(numbers, ")]"), 0)
        self._alone = functools.lru_cache(_REMEMBERED_WORDS)(self._tag_alone)
        self._sentences = functools.lru_cache(_REMEMBERED_WORDS)(self._read_sentences)

    def tag(self, sentence: Tokens) -> Sequence[Sentence]:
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
            found = _chosen([tags for tags in found if tags not in ("", _CONSUMED)])
        return self._sentences("".join(found).replace(_CONSUMED, ""))

    def _read_sentences(self, tags: str) -> Sequence[Sentence]:
        language = self._language
        tags = in_common_form(tags, language)
        parts = [tags]
        if SET_OFF in tags:
            parts = _SET_OFF_LABEL.sub(r"\1.", tags).replace(SET_OFF, "").split(".")
        negation_may_follow = language.verb_second or language.verb_last
        return [
            Sentence(
                _simplify(part.translate(_WITHOUT_CUES), language.verb_second),
                read_signals(part.replace(QUOTE, ""), negation_may_follow=negation_may_follow),
            )
            for part in parts
            if part.strip(QUOTE)
        ]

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


def _phrase_tags(language: Language, labels: Mapping[Tokens, str]) -> dict[Tokens, str]:
    """Return each phrase's cues, followed by its word class or its label's tag."""
    tags = dict(language.words)
    for phrase, cues in language.cues.items():
        if cues := _CUES_OF_LABELS.sub("", cues):
            word = language.words.get(phrase) or _word_by_word(phrase, language)
            subject = "J" if word.startswith("J") else ""
            tags[phrase] = subject + cues + word.removeprefix(subject)
    for phrase, tag in labels.items():
        if phrase in language.first_person_labels:
            tag = "J" + tag
        elif cue := _CUES_OF_LABELS.search(language.cues.get(phrase, "")):
            tag = cue[0] + tag
        elif CUES["replying"] in language.cues.get(phrase, ""):
            tag = CUES["replying"] + tag  # "I can't help" refuses even where "help" is a label
        tags[phrase] = tags[phrase] + _EITHER + tag if phrase in language.words else tag
    return tags


def _word_by_word(phrase: Tokens, language: Language) -> str:
    """Return the tags of a cue's own words, so that the grammar still sees its "not" or "to"."""
    if not language.spaces:
        return "u"
    return "".join(language.words.get((token,), "u") for token in phrase)


def _chosen(found: list[str]) -> list[str]:
    """Return one tag for each phrase that may be a label or a function word."""
    choices = [tags.split(_EITHER) for tags in found]
    words = [choice[0].translate(_WITHOUT_CUES) for choice in choices]

    def is_label(index: int) -> bool:
        word, following = words[index], words[index + 1] if index + 1 < len(words) else ","
        before = "".join(words[max(index - 4, 0) : index]).rstrip("d!")
        return (
            following in (",", ":", ";", QUOTE, SET_OFF, "o", "&", "r", "I", "sc")
            or (word == "e" and following == "s")  # "No it isn't"
            or (word == "w" and before.endswith(("Ic", "Jc")))
        )

    return [
        choice[1] if len(choice) > 1 and is_label(index) else choice[0]
        for index, choice in enumerate(choices)
    ]


def _simplify(tags: str, verb_second: bool) -> str:
    if QUOTE in tags:
        tags = _QUOTED_STATEMENT.sub(lambda quote: "" if quote.start() else "S", tags)
        tags = tags.replace(QUOTE, "")
    tags = _ASIDE.sub("d", tags)
    if "J" in tags:
        tags = _IMPLIED_SUBJECT.sub(r"\1I\2", tags).replace("J", "")
    if verb_second:
        tags = _COPULA_AFTER_LABEL.sub(r"\2\1", _SUBJECT_AFTER_VERB.sub(r"I\1", tags))
    if _TWO_LABELS.search(tags):
        tags = _LIST.sub(_list_tag, _SAME_SIDE_TWICE.sub(r"\1", _STUTTER.sub("", tags)))
    return tags + (LATE_VERB if verb_second else "")


def _list_tag(labels: re.Match[str]) -> str:
    """Return "=" for "agree or disagree", "B=" for "agree and disagree", else the tags as is."""
    tags = labels[0].upper()
    if not ("P" in tags and "N" in tags) and "#" not in tags:
        return labels[0]
    return "B=" if "&" in tags else "="
