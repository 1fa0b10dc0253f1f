"""Decides whether a candidate is the wording that it should be."""

import difflib
import functools
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, NamedTuple

from pydantic import BeforeValidator

from probvaa._util.errors import InputError
from probvaa._util.extras import prepare_extra
from probvaa._util.files import packaged, read_toml
from probvaa._util.frozen import Frozen, digest
from probvaa._util.progress import progress_bar
from probvaa.expansion.memory import Memory
from probvaa.expansion.writer import Task, words
from probvaa.questionnaire.language import possible_languages
from probvaa.questionnaire.statements import MAX_WORDING_CHARACTERS
from probvaa.sampling.backend import Facts, ModelOptions, in_chunks

if TYPE_CHECKING:
    from probvaa.sampling.huggingface.checkers import MaskedModel, NliModel


_Words = Annotated[frozenset[str], BeforeValidator(str.split)]
_CONTRACTED = re.compile(r"n['\N{RIGHT SINGLE QUOTATION MARK}]t\b|(?<=\bcan)not\b")
_WORD_OR_COMMA = re.compile(r"\w+(?:-\w+)*|,(?!\d)")  # "no-fault" is no negation


DEFAULT_CHECKER = "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"
# NLI models are strict: at 0.5, a fifth of good English paraphrases fail, and a third in German.
MIN_ENTAILMENT = 0.1
MIN_CONTRADICTION = 0.5

DEFAULT_GRAMMAR_CHECKER = "FacebookAI/xlm-roberta-base"
UNGRAMMATICAL = "it may not be grammatical"
# The mean over a candidate's tokens. A sound candidate that fails is only replaced by another, so
# this is strict.
MAX_SURPRISE = 0.9
# Copied tokens dilute that mean, so a near copy with one wrong article would pass. Only a
# paraphrase has this second limit, since a negation should be a near copy.
MAX_SURPRISE_PER_NEW_TOKEN = 2

Pair = tuple[str, str]
"""A premise and a hypothesis."""

_BATCH = 16


class Claim(NamedTuple):
    """That `text` is a paraphrase, the negation or the opposite of `original`."""

    original: str
    task: Task
    text: str
    language: str = "en"


def similarity(first: str, second: str) -> float:
    return difflib.SequenceMatcher(None, words(first), words(second), autojunk=False).ratio()


class Negations(NamedTuple):
    main: int
    """Those that negate the statement itself."""
    subordinate: int


class Negation(Frozen):
    """How one language negates, by the word lists in `prompts/negation.toml`."""

    negators: _Words
    subordinate: _Words
    modals: _Words
    prefixes: _Words
    concord: bool = False

    def count(self, text: str) -> Negations:
        main: list[str] = []
        subordinate: list[str] = []
        in_main_clause, words = True, _words(text)
        for word, following in zip(words, [*words[1:], ""], strict=False):
            if word in self.negators:
                is_main = in_main_clause or following in self.modals  # "no debe", "ne doit"
                (main if is_main else subordinate).append(word)
            elif word in self.modals or (word == "," and not in_main_clause):
                in_main_clause = True
            elif word in self.subordinate:
                in_main_clause = False
        return Negations(self._negations(main), self._negations(subordinate))

    def _negations(self, negators: list[str]) -> int:
        return max(map(negators.count, negators), default=0) if self.concord else len(negators)

    def adds_prefix(self, original: str, text: str) -> bool:
        """Return whether a text negates one of the original's words, as "unbanned" does."""
        before = set(_words(original))
        new = {word.replace("-", "") for word in set(_words(text)) - before}
        return any(prefix + word in new for prefix in self.prefixes for word in before if word[3:])


@functools.cache
def negation_in(language: str) -> Negation | None:
    table = read_toml(packaged("prompts", "negation.toml")).get(language)
    return Negation(**table) if table else None


def _words(text: str) -> list[str]:
    return _WORD_OR_COMMA.findall(_CONTRACTED.sub(" not", text.casefold()))


def fault_of_form(claim: Claim, others: Collection[str] = ()) -> str | None:
    """Return why a candidate fails before any model reads it. `others` are the other wordings."""
    ours, theirs = words(claim.text), words(claim.original)
    if ours == theirs or ours in map(words, others):
        return "it repeats another wording"
    if not len(theirs) / 3 <= len(ours) <= 2 * len(theirs) + 8:
        return "it is much shorter or longer than the original"
    if len(claim.text) > MAX_WORDING_CHARACTERS:
        return "it is too long"
    if set(possible_languages(claim.text)).isdisjoint(possible_languages(claim.original)):
        return "it is in another language"  # a multilingual checker would pass a translation
    return _fault_of_negation(claim)


def _fault_of_negation(claim: Claim) -> str | None:
    """An NLI model passes double negatives, and cannot tell a negation from an opposite."""
    if not (negation := negation_in(claim.language)):
        if claim.task == "paraphrase":
            return None
        return f"negation cannot be checked in the language {claim.language!r}"
    before, after = negation.count(claim.original), negation.count(claim.text)
    prefixed = negation.adds_prefix(claim.original, claim.text)
    nested = after.subordinate > before.subordinate and after.main + before.main
    if nested or after.main + prefixed > max(before.main, 1):
        return "it is a double negative"
    if claim.task == "paraphrase":
        return None
    if before.main:
        removed = after.main + prefixed < before.main
        return None if removed else "it does not remove the original's negation"
    if claim.task == "negation":
        return None if after.main else "it does not negate the main clause"
    new_words = set(words(claim.text)) - set(words(claim.original)) - negation.negators
    # One new word is allowed for, as in "must not" for "should".
    return "it is only a negation" if after.main and len(new_words) <= 1 else None


class _ModelCheck(ABC):
    """A check by a small model, which is loaded only when the memory lacks a result."""

    def __init__(self, model: str, memory: Memory) -> None:
        prepare_extra("transformers", "Checking wordings")
        from probvaa.sampling.huggingface.checkpoint import find_checkpoint

        self._name, self._memory = model, memory
        self._checkpoint = find_checkpoint(model, ModelOptions())
        self._identity = self._hash_of(self._checkpoint.fingerprints())
        if self._identity not in memory:
            _ = self._model  # a wrong model must fail before the writer has spent any time
            memory[self._identity] = model

    def _hash_of(self, fingerprints: Facts) -> str:
        return digest(fingerprints)

    @cached_property
    @abstractmethod
    def _model(self) -> object: ...


class Checker(_ModelCheck):
    """Checks the meaning, with an NLI model."""

    @cached_property
    def _model(self) -> "NliModel":
        from probvaa.sampling.huggingface.checkers import NliModel, is_nli_model

        if not is_nli_model(self._checkpoint):
            raise InputError(
                f"{self._name} is not an NLI model. Give --checker one whose labels are "
                "entailment, neutral and contradiction."
            )
        return NliModel(self._checkpoint)

    def faults(self, claims: Sequence[Claim], progress: bool = False) -> list[str | None]:
        """Return, for each claim, why it fails, or None if it holds."""
        forward = self._infer([(c.original, c.text) for c in claims], progress)
        found: dict[Claim, str | None] = {}
        for claim, (entailment, _, contradiction) in zip(claims, forward, strict=True):
            if claim.task != "paraphrase":
                passes = contradiction >= MIN_CONTRADICTION
                found[claim] = None if passes else "it does not contradict the original"
            elif entailment < max(MIN_ENTAILMENT, contradiction):
                found[claim] = "it does not follow from the original"
        open_ = [claim for claim in claims if claim not in found]
        backward = self._infer([(c.text, c.original) for c in open_], progress)
        for claim, (entailment, _, contradiction) in zip(open_, backward, strict=True):
            passes = entailment >= max(MIN_ENTAILMENT, contradiction)
            found[claim] = None if passes else "the original does not follow from it"
        return [found[claim] for claim in claims]

    def _infer(self, pairs: Sequence[Pair], progress: bool) -> Iterable[Sequence[float]]:
        names = {pair: digest([self._identity, pair]) for pair in pairs}
        # Batches of similar length waste little work on padding.
        new = sorted((p for p in names if names[p] not in self._memory), key=_length)
        batches = in_chunks(new, _BATCH)
        for batch in progress_bar("Checking", batches, shown=progress, delay=5):
            found = self._model.infer(batch)
            self._memory.add((names[p], list(x)) for p, x in zip(batch, found, strict=True))
        return [self._memory[names[pair]] for pair in pairs]


def _length(pair: Pair) -> int:
    return len(pair[0]) + len(pair[1])


class GrammarChecker(_ModelCheck):
    """Checks the grammar, with a masked language model."""

    def _hash_of(self, fingerprints: Facts) -> str:
        return digest(["grammar", fingerprints])

    @cached_property
    def _model(self) -> "MaskedModel":
        from probvaa.sampling.huggingface.checkers import MaskedModel

        return MaskedModel(self._name, self._checkpoint)

    def fault(self, claim: Claim) -> str | None:
        """A name or a rare term that surprises the model in the original too does not count."""
        allowed = dict(sorted(self._surprises(claim.original)))  # the largest for each token
        surprises = self._surprises(claim.text)
        excess = sum(max(0, gap - allowed.get(token, 0)) for token, gap in surprises)
        limit = MAX_SURPRISE * len(surprises)
        if claim.task == "paraphrase":
            new_tokens = sum(token not in allowed for token, _ in surprises)
            limit = min(limit, MAX_SURPRISE_PER_NEW_TOKEN * max(new_tokens, 1))
        return UNGRAMMATICAL if excess > limit else None

    def _surprises(self, text: str) -> list[tuple[int, float]]:
        if (name := digest([self._identity, text])) not in self._memory:
            self._memory[name] = [[t, round(gap, 3)] for t, gap in self._model.surprises(text)]
        return [(token, gap) for token, gap in self._memory[name]]
