"""Decides whether a candidate reads like a sentence of its language."""

from functools import cached_property
from typing import TYPE_CHECKING

from probvaa.expansion.checker import Claim
from probvaa.expansion.memory import Memory
from probvaa.extras import require
from probvaa.frozen import digest
from probvaa.sampling.options import ModelOptions

if TYPE_CHECKING:
    from probvaa.expansion.masked_model import MaskedModel

DEFAULT_GRAMMAR_CHECKER = "FacebookAI/xlm-roberta-base"
UNGRAMMATICAL = "it may not be grammatical"
# The mean over a candidate's tokens. A sound candidate that fails is only replaced by another, so
# this is strict.
MAX_SURPRISE = 0.9
# Copied tokens dilute that mean, so a near copy with one wrong article would pass. Only a
# paraphrase has this second limit, since a negation should be a near copy.
MAX_SURPRISE_PER_NEW_TOKEN = 2


class GrammarChecker:
    """Loads its masked language model only when the memory lacks a sentence."""

    def __init__(self, model: str, memory: Memory) -> None:
        require("transformers", "Checking wordings")
        from probvaa.sampling.huggingface.checkpoint import find_checkpoint

        self._name, self._memory = model, memory
        self._checkpoint = find_checkpoint(model, ModelOptions())
        self._identity = digest(["grammar", self._checkpoint.fingerprints()])
        if self._identity not in memory.known:
            _ = self._model  # a wrong model must fail before the writer has spent any time
            memory.add({self._identity: model})

    @cached_property
    def _model(self) -> "MaskedModel":
        from probvaa.expansion.masked_model import MaskedModel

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
        if (name := digest([self._identity, text])) not in self._memory.known:
            self._memory.add({name: [[t, round(gap, 3)] for t, gap in self._model.surprises(text)]})
        return [(token, gap) for token, gap in self._memory.known[name]]
