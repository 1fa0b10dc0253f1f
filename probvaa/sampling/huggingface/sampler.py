"""The tree sampler on a loaded transformers model."""

import gc
import logging
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import torch

from probvaa.collection import no_collection
from probvaa.errors import IncompleteRunError
from probvaa.sampling.backend import Decoding
from probvaa.sampling.huggingface.choosing import choose_engine
from probvaa.sampling.huggingface.engine import Budget
from probvaa.sampling.huggingface.nucleus import draw_tokens
from probvaa.sampling.tree import Branch, Forest, Leaf

log = logging.getLogger(__name__)


class TreeSampler:
    """Samples token sequences, of up to `longest` tokens with their prompts."""

    def __init__(self, model: Any, stop: Collection[int], longest: int) -> None:
        self.engine = choose_engine(model, longest)
        self.budget = Budget.for_device(model.device)
        # A chunk ends in small, slow steps; but resuming repeats up to one chunk's work.
        self.chunk_size = 2048 if model.device.type == "cuda" else 256
        self._stop = stop

    def sample(
        self, prompts: Sequence[list[int]], seeds: Sequence[int], decoding: Decoding
    ) -> Iterator[dict[int, list[Leaf]]]:
        """Yield the leaves of prompts, by index, as they finish."""
        unfinished = set(range(len(prompts)))
        while unfinished:
            try:
                for finished in self._grow(prompts, sorted(unfinished), seeds, decoding):
                    unfinished -= finished.keys()
                    yield finished
            except (RuntimeError, MemoryError) as error:
                if not _is_out_of_memory(error):
                    raise
                if self.budget.step_tokens == 1:
                    raise IncompleteRunError(
                        "Out of memory, even for one prompt at a time. The answers so far are "
                        "saved: free some memory and run the same command again."
                    ) from error
                self.budget = self.budget.halved()
                log.warning(
                    "Out of memory; going on with %d tokens a step.", self.budget.step_tokens
                )
            if unfinished:
                gc.collect()  # the failed step's tensors hang on the exception's frames

    def _grow(
        self,
        prompts: Sequence[list[int]],
        indices: list[int],
        seeds: Sequence[int],
        decoding: Decoding,
    ) -> Iterator[dict[int, list[Leaf]]]:
        forest = Forest(seeds, decoding, self._stop)

        def extend(branches: list[Branch], logits: torch.Tensor) -> list[list[Branch]]:
            drawn = draw_tokens(logits, list(map(forest.uniforms, branches)), decoding)
            return list(map(forest.advance, branches, drawn))

        roots = [forest.root(index) for index in indices]
        steps = self.engine.grow(prompts, roots, extend, self.budget)
        while True:
            with no_collection():
                if next(steps, "done"):  # a step yields nothing
                    return
            if finished := forest.harvest():
                yield finished


def _is_out_of_memory(error: Exception) -> bool:
    # Only CUDA has an exception class for it.
    phrases = ("out of memory", "can't allocate memory", "not enough memory")
    return isinstance(error, (torch.OutOfMemoryError, MemoryError)) or any(
        phrase in str(error) for phrase in phrases
    )
