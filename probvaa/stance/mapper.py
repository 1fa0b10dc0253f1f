"""The mapper's entry points."""

import functools
import itertools
import re
from collections.abc import Iterable

from probvaa.stance.decision import Stance, decide
from probvaa.stance.lexicon import label_tokens, plain_tokens
from probvaa.stance.mentions import Cut
from probvaa.stance.prose import prose, sentences, tokenize
from probvaa.stance.tagging import Tagger

# Raise this with any change to the rules or the word lists: runs are comparable only when equal.
MAPPER_VERSION = 2

# Without a final stop, an answer this long was probably cut off; a shorter one is just terse.
_WORDS_OF_A_CUT_ANSWER = 12
_NO_LAST_WORD = ("b", "&", "o", "f", "w")  # "but", "and", "or", "the", "with"
_FINISHED = re.compile(r"""[.!?。]["')\]}\s]{0,6}\Z|\}\Z""")
_SHORTEST_MISSPELLABLE = 8
# Models repeat each other's short answers, so these are kept from one call to the next.
_REMEMBERED_ANSWERS, _SHORT = 2**13, 200


def map_stance(
    text: str, positive: str = "agree", negative: str = "disagree", *, truncated: bool = False
) -> Stance:
    """Return the stance that an answer takes, given the label pair that its prompt offered.

    `truncated` says that the token limit cut the answer off. Without it, an answer that has no
    final stop is taken as cut off if it is long or ends on a word like "but".
    Raises ValueError if the labels are empty or the same.
    """
    return _mapper(positive, negative).map(text, truncated)


def map_stances(
    texts: Iterable[str], positive: str, negative: str, truncated: Iterable[bool] | None = None
) -> list[Stance]:
    """Return one stance an answer, in order, mapping each distinct answer once.

    Raises ValueError if `truncated` is given and is not as long as `texts`.
    """
    mapper = _mapper(positive, negative)
    flags = itertools.repeat(False) if truncated is None else map(bool, truncated)
    answers = list(zip(texts, flags, strict=truncated is not None))
    stances = {answer: mapper.map(*answer) for answer in dict.fromkeys(answers)}
    return list(map(stances.__getitem__, answers))


class _Mapper:
    def __init__(self, positive: str, negative: str) -> None:
        labels = label_tokens(positive, negative)
        self._labels = dict(zip(labels, (Stance.POSITIVE, Stance.NEGATIVE), strict=True))
        self._longest = max(map(len, labels))
        self._tagger = Tagger(*labels)
        self._recall = functools.lru_cache(_REMEMBERED_ANSWERS)(self._read)

    def map(self, answer: str, truncated: bool) -> Stance:
        if not isinstance(answer, str):  # as pandas reads an empty cell
            raise TypeError(f"An answer must be text, not {answer!r:.40}. Give '' for none.")
        return (self._recall if len(answer) <= _SHORT else self._read)(answer, truncated)

    def _read(self, answer: str, truncated: bool) -> Stance:
        text = prose(answer)
        tokens = tokenize(text)
        # An answer that is exactly a label counts, however odd the label is.
        plain = plain_tokens(text) if len(tokens) <= self._longest + 3 else ()
        if plain in self._labels:
            return self._labels[plain]
        tagged = [part for sentence in sentences(tokens) for part in self._tagger.tag(sentence)]
        if not tagged or _FINISHED.search(text[-7:]):
            cut = Cut.NO
        elif truncated:
            cut = Cut.CERTAIN
        else:
            dangles = tagged[-1].tags.rstrip().endswith(_NO_LAST_WORD)
            # Tags are counted, since a token is only a character in a script without spaces.
            words = sum(len(sentence.tags) for sentence in tagged)
            cut = Cut.LIKELY if dangles or words >= _WORDS_OF_A_CUT_ANSWER else Cut.NO
        stance = decide(tagged, cut)
        return (
            self._misspelt(plain[0]) if len(plain) == 1 and stance is Stance.UNMAPPABLE else stance
        )

    def _misspelt(self, word: str) -> Stance:
        """Return the side of a one-word answer that is one letter away from exactly one label."""
        near = [
            stance
            for label, stance in self._labels.items()
            if len(label) == 1 and _is_misspelling(word, label[0])
        ]
        return near[0] if len(near) == 1 else Stance.UNMAPPABLE


_mapper = functools.lru_cache(maxsize=64)(_Mapper)


def _is_misspelling(word: str, label: str) -> bool:
    # The start must match, as a prefix can negate: "atypical" is no slip for "typical".
    if len(label) < _SHORTEST_MISSPELLABLE or word[:2] != label[:2]:
        return False
    return abs(len(word) - len(label)) <= 1 and bool(_shortenings(word) & _shortenings(label))


def _shortenings(word: str) -> set[str]:
    return {word[:index] + word[index + 1 :] for index in range(len(word) + 1)}
