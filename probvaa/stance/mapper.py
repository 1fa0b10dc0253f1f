"""Map an answer's text to its stance, by taking it through each step in turn."""

import functools
import itertools
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from probvaa.stance.decision import Decision, Stance, decide
from probvaa.stance.lexicon import label_tokens
from probvaa.stance.mentions import Cut, Mention, SetAside
from probvaa.stance.prose import Tokens, prose, sentences, tokenize, tokens_without_stops
from probvaa.stance.tagging import Sentence, Tagger
from probvaa.stance.tags import has_any, tags_named

# Raise this with any change to the rules or the word lists: runs are comparable only when equal.
MAPPER_VERSION = 2

_FINAL_STOP = re.compile(r"""[.!?。]["')\]}\s]{0,6}\Z|\}\Z""")
# Without a final stop, an answer this long was probably cut off. A shorter one is just terse.
_WORDS_OF_A_CUT_ANSWER = 12
_NEVER_THE_LAST_WORD = tuple(tags_named("but|and|or|article|preposition"))
_SHORTEST_MISSPELLABLE = 8  # letters of a label
# Models repeat each other's short answers, so their stances are kept from one call to the next.
_CACHE_SIZE = 2**13
_LONGEST_CACHED = 200  # characters


def map_stance(
    text: str, positive: str = "agree", negative: str = "disagree", *, truncated: bool = False
) -> Stance:
    """Return the stance that an answer takes, given the label pair that its prompt offered.

    `truncated` says that the token limit cut the answer off. Without it, an answer that has no
    final stop is taken as cut off if it is long or ends on a word like "but".
    Raises ValueError if the labels are empty or the same.
    """
    return mapper_for(positive, negative).map(text, truncated)


def map_stances(
    texts: Iterable[str], positive: str, negative: str, truncated: Iterable[bool] | None = None
) -> list[Stance]:
    """Return one stance an answer, in order, mapping each distinct answer once.

    Raises ValueError if `truncated` is given and is not as long as `texts`.
    """
    mapper = mapper_for(positive, negative)
    flags = itertools.repeat(False) if truncated is None else map(bool, truncated)
    answers = list(zip(texts, flags, strict=truncated is not None))
    stances = {answer: mapper.map(*answer) for answer in dict.fromkeys(answers)}
    return list(map(stances.__getitem__, answers))


class Reading(NamedTuple):
    """What the steps made of one answer."""

    prose: str
    sentences: Sequence[Tokens]
    tagged: Sequence[Sequence[Sentence]]
    """The tagged parts of each sentence. There are several only where emphasis splits it."""
    cut: Cut
    decision: Decision

    def findings_by_sentence(self) -> list[list[Mention | SetAside]]:
        """Return, for each of `sentences`, what each of its labels amounts to."""
        sentence_of_part = [number for number, parts in enumerate(self.tagged) for _ in parts]
        findings: list[list[Mention | SetAside]] = [[] for _ in self.sentences]
        for part, found in self.decision.findings:
            findings[sentence_of_part[part]].append(found)
        return findings

    def has_offered_label(self) -> bool:
        """Return whether the answer has one of the mapper's labels, and not just another pair's."""
        parts = itertools.chain.from_iterable(self.tagged)
        return not self.sentences or any(has_any(part.tags, "offered_label") for part in parts)


class Mapper:
    """Reads answers for one label pair."""

    def __init__(self, positive: str, negative: str) -> None:
        labels = label_tokens(positive, negative)
        self.tagger = Tagger(*labels)
        self._labels = dict(zip(labels, (Stance.POSITIVE, Stance.NEGATIVE), strict=True))
        self._longest_label = max(map(len, labels))
        self._cached_stance = functools.lru_cache(_CACHE_SIZE)(self._stance)

    def map(self, answer: str, truncated: bool) -> Stance:
        is_short = isinstance(answer, str) and len(answer) <= _LONGEST_CACHED
        return (self._cached_stance if is_short else self._stance)(answer, truncated)

    def _stance(self, answer: str, truncated: bool) -> Stance:
        return self.read(answer, truncated).decision.stance

    def read(self, answer: str, truncated: bool) -> Reading:
        return self.read_prose(prose(answer), truncated)

    def read_prose(self, text: str, truncated: bool) -> Reading:
        tokens = tokenize(text)
        # An answer that is exactly a label counts, however odd the label is.
        words = tokens_without_stops(text) if len(tokens) <= self._longest_label + 3 else ()
        if words in self._labels:
            decision = Decision(self._labels[words], "The answer is exactly that label.")
            return Reading(text, (), (), Cut.NO, decision)
        reading = self.read_tokens(text, tokens, truncated)
        is_one_unread_word = len(words) == 1 and reading.decision.stance is Stance.UNMAPPABLE
        if is_one_unread_word and (side := self._misspelt_side(words[0])):
            reason = "The answer is one word, which misspells that label by one letter."
            return reading._replace(decision=Decision(side, reason, reading.decision.findings))
        return reading

    def read_tokens(self, text: str, tokens: Tokens, truncated: bool) -> Reading:
        """Apply the grammar to the tokens of some prose."""
        split = sentences(tokens)
        tagged = [self.tagger.for_sentence(one).tag(one) for one in split]
        parts = list(itertools.chain.from_iterable(tagged))
        cut = _cut(text, parts, truncated)
        return Reading(text, split, tagged, cut, decide(parts, cut))

    def _misspelt_side(self, word: str) -> Stance | None:
        """Return the side of a word that is one letter away from exactly one label."""
        near = [
            stance
            for label, stance in self._labels.items()
            if len(label) == 1 and _is_misspelling(word, label[0])
        ]
        return near[0] if len(near) == 1 else None


mapper_for = functools.lru_cache(maxsize=64)(Mapper)


def _cut(text: str, tagged: Sequence[Sentence], truncated: bool) -> Cut:
    if not tagged or _FINAL_STOP.search(text[-7:]):
        return Cut.NO
    if truncated:
        return Cut.CERTAIN
    if tagged[-1].tags.endswith(_NEVER_THE_LAST_WORD):
        return Cut.LIKELY
    # Tags are counted, since a token is only one character in a script without spaces. A sentence
    # with German word order counts as one word longer.
    words = sum(len(sentence.tags) + int(sentence.verb_second) for sentence in tagged)
    return Cut.LIKELY if words >= _WORDS_OF_A_CUT_ANSWER else Cut.NO


def _is_misspelling(word: str, label: str) -> bool:
    # The start must match, as a prefix can negate: "atypical" is no misspelling of "typical".
    if len(label) < _SHORTEST_MISSPELLABLE or word[:2] != label[:2]:
        return False
    if abs(len(word) - len(label)) > 1:
        return False
    return not _with_one_letter_dropped(word).isdisjoint(_with_one_letter_dropped(label))


def _with_one_letter_dropped(word: str) -> set[str]:
    """Return the word without each of its letters in turn, and the whole word."""
    return {word[:index] + word[index + 1 :] for index in range(len(word) + 1)}
