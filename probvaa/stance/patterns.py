"""Regular expressions over a sentence's tags, written with the names of the word classes."""

import re
from collections.abc import Callable

from probvaa.stance.lexicon import CUES, WORD_CLASSES
from probvaa.stance.prose import SET_OFF

_TAGS = {
    **{name: tag for name, tag in (WORD_CLASSES | CUES).items() if len(tag) == 1},
    "label": "PNpn",
    "positive_label": "Pp",
    "negative_label": "Nn",
    "label_list": "=",
    "implied_self": "J",  # the subject that a verb carries: Spanish "creo"
    "speaker": "IJ",
    "any_negation": "!ex",
    "unknown": "u",
    "number": "#",
    "comma": ",",
    "colon": ":;",
    "heading": ";",  # a colon that ends its line
    "pause": ",:;",
    "new_clause": ",:;brgik",  # a pause, "but", "because", "although", "if" or "therefore"
    "set_off": SET_OFF,
    "cue": "".join(CUES.values()),
}
# Runs of words. Each has a greatest length, which keeps the time linear in the answer's.
_SEQUENCES = {
    "verbs": "{auxiliary|would|copula|degree|pronoun|infinitive|can|demand|demonstrative}{0,6}",
    "in_clause": "{not new_clause}{0,24}",
    # Words that keep the speaker as their subject, unlike "I think that taxes ...".
    "same_subject": "{not new_clause|label|think|that}{0,16}",
}
_NAMES = re.compile(r"\{(not )?([a-z_|]+)\}")

Search = Callable[[str], re.Match[str] | None]


def pattern(source: str) -> re.Pattern[str]:
    """Compile a regular expression in which braces name tags, and white space is ignored.

    `{self}` matches a word of that class, `{but|because}` a word of either class, and
    `{not pause|label}` anything else. `{in_clause}` is one of the runs of words named above.
    """
    return re.compile(expanded(source), re.VERBOSE)


def any_of(*rules: tuple[str, str]) -> Search:
    """Return a function that gives the match of the first rule that fits some tags.

    A rule is the class of word that it needs, and a pattern. Most sentences lack that word, and
    are spared the search.
    """
    compiled = [(frozenset(_tags_named(needs)), pattern(source)) for needs, source in rules]
    needed = frozenset().union(*(needs for needs, _ in compiled))

    def search(tags: str) -> re.Match[str] | None:
        if present := needed.intersection(tags):
            for needs, rule in compiled:
                if not needs.isdisjoint(present) and (match := rule.search(tags)):
                    return match
        return None

    return search


def expanded(source: str) -> str:
    """Return a regular expression with tags in place of the names in its braces."""

    def replacement(names: re.Match[str]) -> str:
        if names[2] in _SEQUENCES:
            return expanded(_SEQUENCES[names[2]])
        return f"[{'^' if names[1] else ''}{re.escape(_tags_named(names[2]))}]"

    return _NAMES.sub(replacement, source)


def _tags_named(names: str) -> str:
    return "".join(_TAGS[name] for name in names.split("|"))
