"""Read how strongly an answer takes its side, for scales whose options are degrees of a label."""

import enum
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from probvaa.stance.decision import Stance
from probvaa.stance.lexicon import Language
from probvaa.stance.mapper import Mapper, Reading
from probvaa.stance.mentions import Mention, Weight
from probvaa.stance.prose import Tokens
from probvaa.stance.tags import Tag, has_any

SIGNS = {Stance.POSITIVE: 1, Stance.NEGATIVE: -1}

Phrase = tuple[Tokens, str]  # with its tags
_WINDOW = 12  # phrases on each side of a label
_BEFORE_A_LABEL = "speaker|verb_word|pronoun|article|preposition|infinitive"
_END_OF_CLAUSE = "new_clause|and|or|that|helping_verb|label|end_of_emphasis"


class Strength(enum.Enum):
    MILD = enum.auto()  # "somewhat agree"
    PLAIN = enum.auto()  # "agree"
    STRONG = enum.auto()  # "strongly agree"
    UNCLEAR = enum.auto()  # "agree or strongly agree"
    DENIED = enum.auto()  # "I don't strongly agree", which leaves both sides open


class Grade(NamedTuple):
    stance: Stance
    strength: Strength = Strength.PLAIN


def read_grade(mapper: Mapper, reading: Reading) -> Grade:
    """Return the stance of an answer that `mapper` has read, and the strength of its side."""
    stance = reading.decision.stance
    graded = list(_graded_mentions(mapper, reading))
    sign = SIGNS.get(stance)
    deciding = [(m, found) for m, found in graded if m.sign == sign and found != Strength.DENIED]
    if not deciding:
        is_denied = any(found is Strength.DENIED for _, found in graded)
        return Grade(Stance.UNMAPPABLE if is_denied and stance != Stance.REFUSAL else stance)
    # What is given as the answer outranks its explanation, and a correction outranks both.
    if answers := [(m, found) for m, found in deciding if m.given_as_answer]:
        if answers[-1][0].weight is Weight.FINAL:
            return Grade(stance, answers[-1][1])
        deciding = answers
    # The "yes" of "Yes, strongly agree" does not weaken it.
    marked: set[Strength] = {found for _, found in deciding if found is not Strength.PLAIN}
    return Grade(stance, _combined(marked) if marked else Strength.PLAIN)


def _combined(strengths: set[Strength]) -> Strength:
    """Return the strength that all agree on, or else UNCLEAR. DENIED overrides the others."""
    if Strength.DENIED in strengths:
        return Strength.DENIED
    return next(iter(strengths)) if len(strengths) == 1 else Strength.UNCLEAR


def _graded_mentions(mapper: Mapper, reading: Reading) -> Iterator[tuple[Mention, Strength]]:
    """Yield each label that counts, with the strength of the words around it."""
    for sentence, own in zip(reading.sentences, reading.findings_by_sentence(), strict=True):
        if not any(isinstance(found, Mention) for found in own):
            continue
        tagger = mapper.tagger.for_sentence(sentence)
        phrases = [phrase for phrase in tagger.phrases(sentence) if phrase[1].strip(Tag.QUOTE)]
        labels = [at for at, (_, tags) in enumerate(phrases) if has_any(tags, "label")]
        around = [_words_around(phrases, at, tagger.language) for at in labels]
        # If the grammar has merged some labels, a finding may belong to any of them.
        any_of_them = set(around)
        for number, found in enumerate(own):
            if isinstance(found, Mention):
                possible = {around[number]} if len(own) == len(labels) else any_of_them
                yield found, _combined({_strength(words, found) for words in possible})


def _words_around(phrases: Sequence[Phrase], at: int, language: Language) -> tuple[str, ...]:
    """Return the class of each word of strength that qualifies a label, and each "negation"."""
    before = reversed(phrases[max(at - _WINDOW, 0) : at])
    words = [*itertools.takewhile(lambda phrase: has_any(phrase[1], _BEFORE_A_LABEL), before)][::-1]
    after = phrases[at + 1 : at + 1 + _WINDOW]
    until_repeated = [*itertools.takewhile(lambda phrase: phrase[1] != phrases[at][1], after)]
    if all(has_any(tags, "degree|pause") for _, tags in until_repeated):
        words += until_repeated  # "Agree (strongly)", "I think yes: rather yes"
    else:
        clause = [*itertools.takewhile(lambda x: not has_any(x[1], _END_OF_CLAUSE), after)]
        # The "very" of "agree with this very costly plan" qualifies another word.
        pairs = itertools.pairwise([*clause, ((), "")])
        words += [word for word, (_, tags) in pairs if not has_any(tags, "unknown|statement")]
    classes = (
        language.strength.get(tokens) or ("negation" if has_any(tags, "negation|cannot") else "")
        for tokens, tags in words
    )
    return tuple(filter(None, classes))


def _strength(words: tuple[str, ...], mention: Mention) -> Strength:
    if mention.cannot and not mention.negated:  # "I couldn't agree more"
        return Strength.STRONG
    # "Absolutely not" is a strong no, but "not absolutely" is none.
    if mention.negated and "strong" in words and "negation" not in words[words.index("strong") :]:
        return Strength.DENIED
    if "strong" in words or "at_all" in words:
        return Strength.UNCLEAR if "mild" in words else Strength.STRONG
    return Strength.MILD if "mild" in words else Strength.PLAIN
