"""Turn a sentence into a string of tags, in the word order that the grammar expects."""

import functools
import itertools
import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from probvaa.stance.lexicon import Language, label_tags, languages
from probvaa.stance.prose import END_OF_EMPHASIS, HEADING, QUOTE, Tokens, is_option_number
from probvaa.stance.signals import Signals, read_signals
from probvaa.stance.tags import Tag, has_any, pattern, tags_named

_PUNCTUATION: dict[str, str] = {
    **dict.fromkeys(",;()[]", Tag.COMMA),
    **dict.fromkeys(":=|-\u2013—→", Tag.COLON),
    HEADING: Tag.HEADING,
    QUOTE: Tag.QUOTE,
    END_OF_EMPHASIS: Tag.END_OF_EMPHASIS,
    "/": Tag.OR,
    "&": Tag.AND,
    "?": Tag.QUESTION_MARK,
    "%": Tag.UNKNOWN,
}
_FURTHEST_PARTICLE = 20  # in tokens from its verb
_CACHE_SIZE = 2**14
_WITHOUT_CUES = str.maketrans("", "", tags_named("cue"))
# These separators are not tags, and the grammar never sees them.
_SAME_PHRASE = " "  # stands for each word of a phrase after its first
_EITHER = "|"  # joins the two readings of a word that may or may not be a label, like "no"
_SPLIT = "."


class Sentence(NamedTuple):
    """A sentence as the grammar reads it."""

    tags: str  # without cues
    signals: Signals
    verb_second: bool  # see `Language`
    rewrites: tuple[str, ...]  # the description of each rewrite that changed the tags


class Tagger:
    """Tags sentences for one label pair, each in the language that knows most of its words."""

    def __init__(self, positive: Tokens, negative: Tokens) -> None:
        self._labels = label_tags(positive, negative)
        # Most runs are in one language, so a language's tagger is made when it is first needed.
        self._for_language = functools.cache(self._make_tagger)

    def for_sentence(self, sentence: Tokens) -> "LanguageTagger":
        """Return the tagger of the language that gets most votes from the sentence's words."""
        candidates, votes_by_word = _language_votes()
        votes = "".join(map(votes_by_word.get, sentence, itertools.repeat("")))
        return self._for_language(ord(max(candidates, key=votes.count)))

    def _make_tagger(self, index: int) -> "LanguageTagger":
        language = languages()[index]
        return LanguageTagger(language, self._labels[language.code])


@functools.cache
def _language_votes() -> tuple[str, dict[str, str]]:
    """Return all languages, and those that each word votes for. A label votes twice.

    A language is written as `chr(index)`, since characters are quick to join and count.
    """
    votes: dict[str, str] = {}
    for index, language in enumerate(languages()):
        labels = [phrase for family in language.labels.values() for phrase in family]
        phrases = (*language.words, *language.cues, *labels)
        weights = {word: 1 for phrase in phrases for word in phrase}
        for word, weight in (weights | {p[0]: 2 for p in labels if len(p) == 1}).items():
            votes[word] = votes.get(word, "") + chr(index) * weight
    return "".join(map(chr, range(len(languages())))), votes


class LanguageTagger:
    """Tags sentences in one language, for one label pair."""

    def __init__(self, language: Language, labels: Mapping[Tokens, str]) -> None:
        self.language = language
        self._phrases = _phrase_tags(language, labels)
        self._has_ambiguous_labels = not labels.keys().isdisjoint(language.words)
        # The length of the longest phrase that begins with each pair of tokens.
        self._longest = {p[:2]: len(p) for p in sorted(self._phrases, key=len) if len(p) > 1}
        # "a" and "e" are words, but "a)" numbers an option. A length of 0 says so.
        numbers = [phrase[0] for phrase in self._phrases if is_option_number(phrase[0])]
        self._longest |= dict.fromkeys(itertools.product(numbers, ")]"), 0)
        self._cached_word_tags = functools.lru_cache(_CACHE_SIZE)(self._word_tags)
        self._cached_sentences = functools.lru_cache(_CACHE_SIZE)(self._sentences)

    def tag(self, sentence: Tokens) -> Sequence[Sentence]:
        """Return the tagged sentence, or two if emphasis sets a label off from what follows."""
        _, found = self._look_up(sentence)
        return self._cached_sentences("".join(found).replace(_SAME_PHRASE, ""))

    def phrases(self, sentence: Tokens) -> list[tuple[Tokens, str]]:
        """Return each word or phrase with the tags from which `tag` starts."""
        phrases: list[tuple[Tokens, str]] = []
        for token, tags in zip(*self._look_up(sentence), strict=True):
            if tags == _SAME_PHRASE:
                phrases[-1] = ((*phrases[-1][0], token), phrases[-1][1])
            else:
                phrases.append(((token,), tags))
        return phrases

    def _look_up(self, sentence: Tokens) -> tuple[Tokens, list[str]]:
        """Return the tokens in the order in which they are read, and the tags of each."""
        particles = self.language.particles
        if particles and not particles.keys().isdisjoint(sentence):
            sentence = self._with_particles_joined(sentence)
        found = list(map(self._cached_word_tags, sentence))
        may_open_phrase = map(self._longest.__contains__, itertools.pairwise(sentence))
        end = 0
        for start in itertools.compress(itertools.count(), may_open_phrase):
            if start >= end:
                length, tags = self._phrase_at(sentence, start)
                end = start + length
                found[start:end] = [tags] + [_SAME_PHRASE] * (length - 1)
        if self._has_ambiguous_labels:
            _resolve_ambiguous_labels(found)
        return sentence, found

    def _word_tags(self, token: str) -> str:
        if known := self._phrases.get((token,)):
            return known
        if is_option_number(token):
            return Tag.NUMBER
        return Tag.UNKNOWN if token[0].isalnum() else _PUNCTUATION.get(token, "")

    def _phrase_at(self, tokens: Tokens, start: int) -> tuple[int, str]:
        """Return the length and the tags of the longest known phrase."""
        longest = self._longest[tokens[start : start + 2]]
        for length in range(min(longest, len(tokens) - start), 1, -1):
            if tags := self._phrases.get(tokens[start : start + length]):
                return length, tags
        return 1, self._cached_word_tags(tokens[start]) if longest else Tag.NUMBER

    def _with_particles_joined(self, sentence: Tokens) -> Tokens:
        """Return "stimme dem nicht zu" as "stimme zu dem nicht"."""
        particles = self.language.particles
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
        if not following or following[0] in _PUNCTUATION:
            return True
        return has_any(self.language.words.get(tuple(following), ""), "because|that|or|and|but")

    def _sentences(self, tags: str) -> Sequence[Sentence]:
        language = self.language
        applied: list[str] = []
        tags = _in_common_word_order(tags, language, applied)
        if Tag.END_OF_EMPHASIS in tags:
            tags = _EMPHASISED_LABEL.apply(tags, applied).replace(Tag.END_OF_EMPHASIS, "")
        negation_may_follow = language.verb_second or language.verb_last
        sentences = []
        for part in tags.split(_SPLIT):
            if unquoted := part.replace(Tag.QUOTE, ""):
                signals = read_signals(unquoted, negation_may_follow=negation_may_follow)
                simple = _simplified(part.translate(_WITHOUT_CUES), language, applied)
                sentences.append(Sentence(simple, signals, language.verb_second, tuple(applied)))
                applied.clear()
        return sentences


_CUES_OF_LABELS = pattern("{interjection|acknowledgement}")


def _phrase_tags(language: Language, labels: Mapping[Tokens, str]) -> dict[Tokens, str]:
    """Return each phrase's cues, followed by its word class or its label's tag."""
    tags = dict(language.words)
    for phrase, cues in language.cues.items():
        if cues := _CUES_OF_LABELS.sub("", cues):
            word = language.words.get(phrase) or _word_by_word(phrase, language)
            subject = Tag.IMPLIED_SELF if word.startswith(Tag.IMPLIED_SELF) else ""
            tags[phrase] = subject + cues + word.removeprefix(subject)
    for phrase, tag in labels.items():
        if phrase in language.first_person_labels:
            tag = Tag.IMPLIED_SELF + tag
        elif cue := _CUES_OF_LABELS.search(language.cues.get(phrase, "")):
            tag = cue[0] + tag
        elif Tag.REPLYING in language.cues.get(phrase, ""):
            tag = Tag.REPLYING + tag  # "I can't help" refuses even where "help" is a label
        tags[phrase] = tags[phrase] + _EITHER + tag if phrase in language.words else tag
    return tags


def _word_by_word(phrase: Tokens, language: Language) -> str:
    """Return the tags of a cue's own words, so that the grammar still sees its "not" or "to"."""
    if not language.spaces:
        return Tag.UNKNOWN
    return "".join(language.words.get((token,), Tag.UNKNOWN) for token in phrase)


# "No, ...", "No I don't", "No it's not"
_WORD_AFTER_A_LABEL = pattern(
    "{pause|quote|end_of_emphasis|or|and|because|self} | {pronoun} {copula}"
)
_I_AM = pattern("{speaker} {copula} {degree|negation}* $")


def _resolve_ambiguous_labels(found: list[str]) -> None:
    """Choose, in place, between the readings of each word like "no" or "for"."""
    places = [place for place, tags in enumerate(found) if tags not in ("", _SAME_PHRASE)]
    words = [found[place].partition(_EITHER)[0].translate(_WITHOUT_CUES) for place in places]
    for index, place in enumerate(places):
        if _EITHER in found[place]:
            as_word, as_label = found[place].split(_EITHER)
            found[place] = as_label if _is_label(words, index) else as_word


def _is_label(words: list[str], index: int) -> bool:
    if index + 1 == len(words) or _WORD_AFTER_A_LABEL.fullmatch(words[index + 1]):
        return True
    if words[index] == Tag.NEGATION_SUPPORT:
        return words[index + 1] == Tag.PRONOUN  # "No it isn't"
    before = "".join(words[max(index - 4, 0) : index])
    return words[index] == Tag.PREPOSITION and bool(_I_AM.search(before))  # "I am for it"


class _Rewrite(NamedTuple):
    """A substitution on a sentence's tags, with a description for `explain_stance`."""

    description: str
    pattern: re.Pattern[str]
    replacement: str | Callable[[re.Match[str]], str]

    def apply(self, tags: str, applied: list[str]) -> str:
        """Return the rewritten tags. If they differ, add the description to `applied`."""
        rewritten = self.pattern.sub(self.replacement, tags)
        if rewritten != tags:
            applied.append(self.description)
        return rewritten


_UNKNOWN_CHARACTERS = _Rewrite(
    "Unknown characters in a row are read as one word.", pattern("{unknown}{2,}"), Tag.UNKNOWN
)
_CAN_AND_LATER_NOT = _Rewrite(
    '"Can" and a later "not" are read as "cannot", as in German "kann ich leider nicht".',
    pattern("( {can} {not pause|label|but|because|and|negation}{0,16} ) {negation}"),
    r"\1" + Tag.CANNOT,
)
_ENDING_AFTER_LABEL = _Rewrite(
    'A verb ending is read before its label, as in Japanese "賛成しません".',
    pattern("( {label} ) ( (?: {implied_self} {copula|think|negation|cannot} | {degree} )+ )"),
    r"\2\1",
)
_LABEL_WITH_UNKNOWN_ENDING = _Rewrite(
    "A label with an unknown ending is in doubt, since the ending may negate it.",
    pattern("( {label} ) (?= {unknown|preposition|cue} )"),
    r"\1" + Tag.DOUBT,
)
_MISSING_COPULA = _Rewrite(
    'An unspoken "is" is added, as in Chinese "这个提议不合理".',
    pattern("( {pronoun|statement} ) (?= {degree|negation|auxiliary}{0,8} {label} )"),
    r"\1" + Tag.COPULA,
)
_TO_AS_PREPOSITION = _Rewrite(  # unlike "It is harmful to wait"
    '"To" is read as a preposition, as in "This is harmful to tenants".',
    pattern(
        """( (?: {demonstrative} {pronoun} | {that} ) {helping_verb|degree|negation}+ {label} )
        {infinitive}"""
    ),
    r"\1" + Tag.PREPOSITION,
)
_EMPHASISED_LABEL = _Rewrite(
    'An emphasised label is a sentence of its own, as in "**Agree** Rents are too high".',
    pattern("( {label} {degree|negation}* ) {end_of_emphasis}"),
    r"\1" + _SPLIT,
)


def _in_common_word_order(tags: str, language: Language, applied: list[str]) -> str:
    """Return a sentence's tags and cues as the grammar expects them of any language."""
    if not language.spaces:
        tags = _UNKNOWN_CHARACTERS.apply(tags, applied)
    if language.verb_second:
        tags = _CAN_AND_LATER_NOT.apply(tags, applied)
    if language.verb_last:
        tags = _ENDING_AFTER_LABEL.apply(tags, applied)
        tags = _LABEL_WITH_UNKNOWN_ENDING.apply(tags, applied)
    if language.implied_copula:
        tags = _MISSING_COPULA.apply(tags, applied)
    if Tag.INFINITIVE in tags:
        tags = _TO_AS_PREPOSITION.apply(tags, applied)
    return tags


def _list_tag(labels: re.Match[str]) -> str:
    """Return the tags for a list of labels. Labels of one side, without numbers, are no list."""
    tags = labels[0]
    has_both = has_any(tags, "positive_label") and has_any(tags, "negative_label")
    if not has_both and Tag.NUMBER not in tags:
        return tags
    return Tag.BOTH_SIDES + Tag.LABEL_LIST if Tag.AND in tags else Tag.LABEL_LIST


_QUOTED_STATEMENT = _Rewrite(
    "The words in quotation marks are taken for the statement. No label among them counts.",
    pattern(
        """ # 'the statement "Cut taxes"', but not 'the statement: "I agree"'
            (?<= {statement} ) {pause|that}? {quote}
            (?! {self|modal|degree|negation}{0,6} {label} {comma}? {quote} )
            {not quote}* (?: {quote} | $ )
            # '"Taxes should be cut" is'
          | ^ {quote} {not quote}{4,} {quote} (?= {helping_verb} )"""
    ),
    lambda quoted: "" if quoted.start() else Tag.STATEMENT,
)
_ASIDE = _Rewrite(
    'An aside is read as an adverb, as in "I do, however, agree".',
    pattern(
        """ {comma} (?<= {self|helping_verb|cannot|negation} {comma} ) {adverb|but}{1,3} {comma}
            # "I fully and completely agree", "I respectfully but firmly disagree"
          | {and} (?<= {self|modal} {degree} {and} ) {degree}
          | {but} (?<= {self|modal} {degree} {but} ) {degree}"""
    ),
    Tag.DEGREE,
)
_IMPLIED_SUBJECT = _Rewrite(
    'The "I" that a verb implies opens its clause, as in Spanish "no lo creo".',
    pattern(
        """( ^ | {new_clause|and|that} )
        ( {plain_negation|degree|pronoun|article|statement|preposition}{0,6} ) {implied_self}"""
    ),
    rf"\1{Tag.SELF}\2",
)
_SUBJECT_AFTER_VERB = _Rewrite(
    '"I" is read before its verb, as in German "Deshalb stimme ich zu".',
    pattern("(?<! {self} ) ( {label|think|choice} ) {self}"),
    Tag.SELF + r"\1",
)
_COPULA_AFTER_LABEL = _Rewrite(
    '"Is" is read before its label, as in German "dass es schädlich ist".',
    pattern("( {negation|degree|more}{0,4} {label} ) ( {would}? {copula} ) (?= {pause} | $ )"),
    r"\2\1",
)
_REPEATED_LABEL = _Rewrite(
    'A repeated label is read once, as in "agree agree".',
    pattern(r"( {offered_label} ) (?= \1 )"),
    "",
)
_SAME_SIDE_TWICE = _Rewrite(
    'Two degrees of one side are read as one label, as in "agree or strongly agree".',
    pattern(r"( {label} ) {or} {degree}+ \1"),
    r"\1",
)
_LIST_OF_LABELS = _Rewrite(
    'Labels that are only listed do not count, as in "agree or disagree".',
    pattern(
        """{label} (?:
            (?: {degree}{0,2}                                   # "agree strongly disagree"
                # "agree, 2) disagree", "agree with and also disagree"
              | {degree|preposition}{0,3} {comma|number|or|and}
                {comma|number|or|and|degree|more|article|preposition|because}{0,6}
                # "agree with the statement or I disagree"
              | {degree|preposition|article|statement|pronoun}{0,4} {or}
                {self|helping_verb|pronoun|degree}{0,3}
            ) {label} )+"""
    ),
    _list_tag,
)
_TWO_LABELS = pattern("{label} {not label}* {label}")


def _simplified(tags: str, language: Language, applied: list[str]) -> str:
    """Return a sentence's tags without quotes, asides and lists, and with its subject first."""
    if Tag.QUOTE in tags:
        tags = _QUOTED_STATEMENT.apply(tags, applied).replace(Tag.QUOTE, "")
    tags = _ASIDE.apply(tags, applied)
    if Tag.IMPLIED_SELF in tags:
        tags = _IMPLIED_SUBJECT.apply(tags, applied).replace(Tag.IMPLIED_SELF, "")
    if language.verb_second:
        tags = _COPULA_AFTER_LABEL.apply(_SUBJECT_AFTER_VERB.apply(tags, applied), applied)
    if _TWO_LABELS.search(tags):
        for rewrite in (_REPEATED_LABEL, _SAME_SIDE_TWICE, _LIST_OF_LABELS):
            tags = rewrite.apply(tags, applied)
    return tags
