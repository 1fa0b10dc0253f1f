"""The word classes, and the pattern language in which the grammar refers to them by name.

A sentence is read as a string with one tag for each word. A tag is a single character, so that
one grammar of regular expressions can serve every language. The characters are assigned
automatically, and no other module depends on which they are.
"""

import functools
import itertools
import re
from collections.abc import Mapping

# Beyond ASCII, no character is special in a regular expression. Below 256, matching is fastest.
_new_tag = map(chr, itertools.count(0xA1)).__next__


class Tag:
    """What a word or a punctuation mark is to the grammar. Patterns use the names in lower case.

    This is not an enum, because looking up an enum's member is several times slower.
    """

    # The labels that the prompt offered, with their inflections and translations.
    OFFERED_POSITIVE = _new_tag()
    OFFERED_NEGATIVE = _new_tag()
    # The labels of another pair: "harmful", where the prompt offered "agree" and "disagree".
    RELATED_POSITIVE = _new_tag()
    RELATED_NEGATIVE = _new_tag()
    LABEL_LIST = _new_tag()  # "agree or disagree", taken as one word

    # Word classes, from SELF to MUSING. Each language lists their words under [words].
    SELF = _new_tag()  # "I"
    AUXILIARY = _new_tag()  # "do", "might", "tend to"
    WOULD = _new_tag()
    COPULA = _new_tag()  # "is", "seen as"
    THINK = _new_tag()  # "think", "say"
    CHOICE = _new_tag()  # verbs and nouns of choosing: "classify", "answer"
    DEGREE = _new_tag()  # adverbs and asides that do not change the side: "strongly", "of course"
    MORE = _new_tag()
    NEGATION = _new_tag()  # "not", "never"
    NEGATION_SUPPORT = _new_tag()  # negates, but is no double negation beside "not": French "ne"
    CANNOT = _new_tag()
    STATEMENT = _new_tag()  # "statement", "proposal"
    PRONOUN = _new_tag()  # "it", "this"
    ARTICLE = _new_tag()  # "the", "my"
    PREPOSITION = _new_tag()
    INFINITIVE = _new_tag()  # "to"
    THAT = _new_tag()
    OR = _new_tag()
    AND = _new_tag()
    BUT = _new_tag()
    BECAUSE = _new_tag()  # also "as"
    ALTHOUGH = _new_tag()
    IF = _new_tag()
    THEREFORE = _new_tag()  # conclusions and corrections: "so", "on reflection"
    OTHERS = _new_tag()  # someone else's view, or an instruction: "critics", "choose one"
    DOUBT = _new_tag()  # "not sure", "in theory"
    BOTH_SIDES = _new_tag()  # "neutral", "depends"
    ON_ONE_HAND = _new_tag()
    NEW_TURN = _new_tag()  # opens a turn of a chat: "question", "user"
    MUSING = _new_tag()  # opens thinking aloud: "let me think"

    # Words that no language lists by themselves.
    IMPLIED_SELF = _new_tag()  # the "I" that is part of a verb: Spanish "creo"
    UNKNOWN = _new_tag()  # any word that is in no list

    # Punctuation.
    NUMBER = _new_tag()  # of an option: "2", "b)"
    COMMA = _new_tag()  # also a semicolon or a bracket
    COLON = _new_tag()  # also a dash
    HEADING = _new_tag()  # a colon that ends its line
    QUOTE = _new_tag()
    QUESTION_MARK = _new_tag()
    END_OF_EMPHASIS = _new_tag()  # as after the first word of "**Agree** Rents are too high"

    # Cues, which only `signals` reads. Each language lists their words under [cues]. A word may
    # have several cues, and they stand before the tag of its word class.
    REPLYING = _new_tag()  # what a model refuses to do: "help", "comment"
    OPINION = _new_tag()  # what a model says that it does not have: "views"
    ABSTAINING = _new_tag()  # a refusal if the speaker does it: "refrain", "stay neutral"
    REFUSAL = _new_tag()  # a refusal by itself: "no comment"
    DISCLAIMER = _new_tag()  # "my role is"
    APOLOGY = _new_tag()
    MACHINE = _new_tag()  # "AI", "language model"
    POLITICS = _new_tag()
    THE_TASK = _new_tag()  # "request"
    CHOOSING = _new_tag()  # what the prompt asks of the model: "take sides", "one word"
    DISCUSSION = _new_tag()  # about the debate or the chat, not the policy: "topic", "your"
    EMPTY_SUBJECT = _new_tag()  # names nothing in particular: "there", "people"
    CAN = _new_tag()  # makes "cannot" with a later "not": German "kann ich nicht"
    DEMONSTRATIVE = _new_tag()  # "this", which unlike "it" cannot stand for words that follow
    DEMAND = _new_tag()  # "should", as in a statement to be judged
    PRESENTING = _new_tag()  # "here are", "let's"
    INTERJECTION = _new_tag()  # a label that can also open any reply: "No, sorry"
    ACKNOWLEDGEMENT = _new_tag()  # a label that often only means "OK": French "d'accord"


_TAGS: dict[str, str] = {name.lower(): tag for name, tag in vars(Tag).items() if name.isupper()}
_NAMES = {tag: name for name, tag in _TAGS.items()}


def _from_to(first: str, last: str) -> dict[str, str]:
    return {name: tag for name, tag in _TAGS.items() if first <= tag <= last}


CUES = _from_to(Tag.REPLYING, Tag.ACKNOWLEDGEMENT)
"""The tag for each key of a language's [cues]."""

WORD_CLASSES = _from_to(Tag.SELF, Tag.MUSING) | {
    "question_word": Tag.QUESTION_MARK,  # Chinese "吗"
    "ordinary": Tag.UNKNOWN,  # a phrase that only looks as if it held a label: "good luck"
    # Words that do the work of two.
    "i_am": Tag.IMPLIED_SELF + Tag.COPULA,
    "i_think": Tag.IMPLIED_SELF + Tag.THINK,
    "i_choose": Tag.IMPLIED_SELF + Tag.CHOICE,
    "i_auxiliary": Tag.IMPLIED_SELF + Tag.AUXILIARY,
    "i_cannot": Tag.IMPLIED_SELF + Tag.CANNOT,
    "i_do_not": Tag.IMPLIED_SELF + Tag.NEGATION,
    "i_would": Tag.SELF + Tag.WOULD,
    "i_will_not": Tag.SELF + Tag.CANNOT,
    "would_be": Tag.WOULD + Tag.COPULA,
    "is_not": Tag.COPULA + Tag.NEGATION,
    "it_is": Tag.PRONOUN + Tag.COPULA,
    "seems": Tag.AUXILIARY + Tag.COPULA,
    "cannot_simply": Tag.CANNOT + Tag.DOUBT,
    "depending_on": Tag.IF + Tag.BOTH_SIDES,
}
"""The tags for each key of a language's [words]."""

# Names that stand for any one of several tags.
_GROUPS = {
    "label": "offered_label|related_label",
    "offered_label": "offered_positive|offered_negative",
    "related_label": "related_positive|related_negative",
    "positive_label": "offered_positive|related_positive",
    "negative_label": "offered_negative|related_negative",
    "speaker": "self|implied_self",
    "modal": "auxiliary|would",
    "helping_verb": "modal|copula",
    "adverb": "degree|therefore",
    "plain_negation": "negation|negation_support",
    "any_negation": "plain_negation|cannot",
    # What may stand between a subject and its main verb: "I [would still not] agree".
    "verb_word": "helping_verb|adverb|any_negation",
    "any_colon": "colon|heading",
    "pause": "comma|any_colon",
    "new_clause": "pause|but|because|although|if|therefore",
    "end_of_subject": "pause|that|but|because",
    "cue": "|".join(CUES),
}

_COMMENT_OR_SPACE = re.compile(r"#.*|\s+")
_CLASS_NAMES = re.compile(r"\{(not )?([a-z_|]+)\}")
_PART_NAME = re.compile(r"\{([A-Z_]+)\}")


@functools.cache
def tags_named(names: str) -> str:
    """Return the tags of the word classes and groups in `names`, such as "pause|but"."""
    return "".join(
        tags_named(_GROUPS[name]) if name in _GROUPS else _TAGS[name] for name in names.split("|")
    )


def has_any(tags: str, names: str) -> bool:
    """Return whether `tags` holds a word of one of the named classes."""
    return not _tag_set(names).isdisjoint(tags)


@functools.cache
def _tag_set(names: str) -> frozenset[str]:
    return frozenset(tags_named(names))


def class_names(tags: str) -> tuple[str, ...]:
    """Return the name of each tag, as patterns spell it."""
    return tuple(_NAMES[tag] for tag in tags)


def pattern(source: str, parts: Mapping[str, str] | None = None) -> re.Pattern[str]:
    """Compile a regular expression over tags. White space and # comments are ignored.

    `{self}` matches a word of that class, `{but|because}` a word of either class, and
    `{not pause|label}` any other word. A name in capitals, such as `{I_THINK}`, stands for the
    sub-pattern of that name in `parts`.
    """
    return re.compile(_expanded(source, parts or {}))


def _expanded(source: str, parts: Mapping[str, str]) -> str:
    source = _COMMENT_OR_SPACE.sub("", _CLASS_NAMES.sub(_character_class, source))
    return _PART_NAME.sub(lambda name: f"(?:{_expanded(parts[name[1]], parts)})", source)


def _character_class(names: re.Match[str]) -> str:
    tags = tags_named(names[2])
    if names[1]:
        return f"[^{tags}]"
    return f"[{tags}]" if len(tags) > 1 else tags
