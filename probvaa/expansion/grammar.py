"""Decides whether a candidate reads like a sentence of its language."""

from functools import cached_property
from typing import TYPE_CHECKING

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

    def fault(self, original: str, text: str) -> str | None:
        """A name or a rare term that surprises the model in the original too does not count."""
        allowed = dict(sorted(self._surprises(original)))  # the largest for each token
        excess = [max(0, gap - allowed.get(token, 0)) for token, gap in self._surprises(text)]
        return UNGRAMMATICAL if sum(excess) > MAX_SURPRISE * len(excess) else None

    def _surprises(self, text: str) -> list[tuple[int, float]]:
        if (name := digest([self._identity, text])) not in self._memory.known:
            self._memory.add({name: [[t, round(gap, 3)] for t, gap in self._model.surprises(text)]})
        return [(token, gap) for token, gap in self._memory.known[name]]
