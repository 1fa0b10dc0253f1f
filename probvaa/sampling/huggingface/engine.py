"""What an engine is: a way to get next-token logits for the branches of a forest."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from probvaa.sampling.tree import Branch

Extend = Callable[[list[Branch], torch.Tensor], list[list[Branch]]]
"""Takes branches with a row of logits each, and returns each one's children."""


@contextlib.contextmanager
def computing() -> Iterator[None]:
    """Without gradients, or cuDNN's attention, which plans anew for every shape that it meets."""
    kernels = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    with torch.inference_mode(), sdpa_kernel(kernels):
        yield


@dataclass(frozen=True)
class Budget:
    """How much an engine may hold at once. It never depends on what memory happens to be free."""

    step_tokens: int
    cache_bytes: int
    logits: int

    @classmethod
    def for_device(cls, device: torch.device) -> Self:
        if device.type == "cuda":
            total = torch.cuda.get_device_properties(device).total_memory
            return cls(step_tokens=4096, cache_bytes=total // 16, logits=2**27)
        return cls(step_tokens=384, cache_bytes=768 * 2**20, logits=2**25)

    def halved(self) -> Self:
        return type(self)(self.step_tokens // 2, self.cache_bytes // 2, self.logits // 2)


class Engine(Protocol):
    name: str
    tokens_computed: int

    def grow(
        self, prompts: Sequence[list[int]], roots: list[Branch], extend: Extend, budget: Budget
    ) -> Iterator[None]:
        """Extend the roots until no branch is left, yielding after each forward pass."""
