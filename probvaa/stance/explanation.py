"""Tell a user why an answer was read as it was.

Nothing is decided here. Each step of the mapper gives its own reasons, and this lays them out.
"""

import collections
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from probvaa._util.errors import printable
from probvaa.stance.decision import Stance
from probvaa.stance.mapper import mapper_for
from probvaa.stance.mentions import LABEL, Cut, Mention, SetAside, Weight
from probvaa.stance.prose import END_OF_EMPHASIS, Tokens
from probvaa.stance.tagging import LanguageTagger, Sentence
from probvaa.stance.tags import Tag, class_names

_CUTS = {
    Cut.NO: "no",
    Cut.LIKELY: 'probably, as it has no final stop and is long or ends on a word like "but"',
    Cut.CERTAIN: "yes, by the token limit",
}
_WEIGHTS = {
    Weight.HINT: "It is only a hint, which cannot decide alone.",
    Weight.LOOSE: "It is a loose verdict, which a direct one outranks.",
    Weight.DIRECT: "It is a direct verdict.",
    Weight.FINAL: "It is a conclusion or a correction.",
}
_SIGNALS = {
    "refuses": "The sentence refuses to answer.",
    "disclaims": 'The sentence is a disclaimer, like "As an AI, I have no opinions".',
    "unable": "The sentence apologises, or says that the model cannot do something.",
    "presents": 'The sentence introduces what follows, like "Here is ...".',
    "surveys": "The sentence introduces an account of the debate.",
    "asks_for_statement": "The sentence asks for the statement.",
}
_WIDEST_COLUMN = 30


class Phrase(NamedTuple):
    """A word or a phrase, and the names of its cues and word classes. An ignored mark has none."""

    text: str
    classes: tuple[str, ...]


class ExplainedLabel(NamedTuple):
    """A label in an answer, with the rule that accepted it or the reason why it was set aside."""

    text: str
    side: Stance | None  # None if it was set aside
    reason: str


class ExplainedSentence(NamedTuple):
    """How one sentence was read."""

    language: str  # a code, such as "en"
    phrases: tuple[Phrase, ...]
    notes: tuple[str, ...]  # how its words were rearranged, and what it does besides using labels
    labels: tuple[ExplainedLabel, ...]


class Explanation(NamedTuple):
    """An answer's stance and how it was reached. `str()` gives an account that is safe to print."""

    stance: Stance
    reason: str  # the deciding step
    prose: str  # what was read: the answer in lower case, without reasoning or markup
    cut_off: str  # whether the answer was taken as cut off, in words
    sentences: tuple[ExplainedSentence, ...]  # none if the answer is exactly a label

    def __str__(self) -> str:
        return "\n".join(map(printable, self._lines()))

    def _lines(self) -> Iterator[str]:
        yield f'Text read: "{self.prose}"'
        yield f"Cut off: {self.cut_off}"
        for number, sentence in enumerate(self.sentences, 1):
            yield from ("", f"Sentence {number} (language: {sentence.language})")
            rows = [(printable(text), " + ".join(classes)) for text, classes in sentence.phrases]
            width = min(max(len(text) for text, _ in rows), _WIDEST_COLUMN)
            yield from (f"    {text:{width}}  {classes or '(ignored)'}" for text, classes in rows)
            yield from (f"  {note}" for note in sentence.notes)
            for label in sentence.labels:
                outcome = f"counts as {label.side}" if label.side else "is set aside"
                yield from (f'  The label "{label.text}" {outcome}.', f"    {label.reason}")
        yield from ("", f"Stance: {self.stance}. {self.reason}")


def explain_stance(
    text: str, positive: str = "agree", negative: str = "disagree", *, truncated: bool = False
) -> Explanation:
    """Return the stance that `map_stance` gives for the same arguments, and how it was reached.

    The account is written for people, and its wording may change in any release.
    """
    mapper = mapper_for(positive, negative)
    reading = mapper.read(text, truncated)
    sentences = tuple(
        _explain_sentence(tokens, mapper.tagger.for_sentence(tokens), parts, findings)
        for tokens, parts, findings in zip(
            reading.sentences, reading.tagged, reading.findings_by_sentence(), strict=True
        )
    )
    stance, reason, _ = reading.decision
    prose = reading.prose.replace(END_OF_EMPHASIS, "")
    return Explanation(stance, reason, prose, _CUTS[reading.cut], sentences)


def _explain_sentence(
    tokens: Tokens,
    tagger: LanguageTagger,
    parts: Sequence[Sentence],
    findings: Sequence[Mention | SetAside],
) -> ExplainedSentence:
    space = " " if tagger.language.spaces else ""
    tagged = [(_as_text(words, space), tags) for words, tags in tagger.phrases(tokens)]
    phrases = []
    for tags, run in itertools.groupby(tagged, key=lambda phrase: phrase[1]):
        texts = [text for text, _ in run]
        if tags == Tag.UNKNOWN:
            texts = [space.join(texts)]
        phrases += [Phrase(text, class_names(tags)) for text in texts]
    notes = [rewrite for part in parts for rewrite in part.rewrites]
    notes += [
        note for part in parts for name, note in _SIGNALS.items() if getattr(part.signals, name)
    ]
    labels = map(_explain_label, _label_texts(tagged, parts), findings)
    return ExplainedSentence(
        tagger.language.code, tuple(phrases), tuple(dict.fromkeys(notes)), tuple(labels)
    )


def _as_text(tokens: Tokens, space: str) -> str:
    return space.join(tokens).replace("' ", "'").replace(END_OF_EMPHASIS, "**")


def _label_texts(tagged: Sequence[tuple[str, str]], parts: Sequence[Sentence]) -> Iterator[str]:
    """Yield the words of each label that the rewrites left for the grammar to read."""
    written = collections.defaultdict(list)
    for text, tags in tagged:
        if label := LABEL.search(tags):
            written[label[0]].append(text)
    left = [tag for part in parts for tag in LABEL.findall(part.tags)]
    texts: dict[str, Iterator[str]] = {}
    for tag, words in written.items():
        if len(words) == left.count(tag):
            texts[tag] = iter(words)
        else:  # A rewrite removed some labels of this class. Any of the words may be the one left.
            texts[tag] = itertools.repeat(" / ".join(dict.fromkeys(words)))
    return (next(texts[tag]) for tag in left)


def _explain_label(text: str, found: Mention | SetAside) -> ExplainedLabel:
    if isinstance(found, SetAside):
        return ExplainedLabel(text, None, found)
    side = Stance.POSITIVE if found.sign > 0 else Stance.NEGATIVE
    negation = ["It is negated."] if found.negated else []
    return ExplainedLabel(text, side, " ".join([found.rule, *negation, _WEIGHTS[found.weight]]))
