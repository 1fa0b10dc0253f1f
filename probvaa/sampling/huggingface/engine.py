"""What an engine is: a way to get next-token logits for the branches of a forest."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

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


# Groups prompts by the start that they share.


class Family(NamedTuple):
    shared: int
    """How many tokens all the members start with. Each has at least one more."""
    members: list[int]


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    return sum(1 for _ in itertools.takewhile(bool, map(int.__eq__, first, second)))


def families(prompts: Sequence[list[int]], indices: Sequence[int], cost: int) -> list[Family]:
    """Return families of the prompts. One splits off where that saves more than `cost` tokens."""
    # A prompt's last token is always computed, because its logits are needed.
    starts = {index: prompts[index][:-1] for index in indices}

    def split(members: list[int]) -> list[Family]:
        shared = shared_length(starts[members[0]], starts[members[-1]])
        if starts[members[0]] == starts[members[-1]]:
            return [Family(shared, members)]
        apart, rest = [], []
        for _, group in itertools.groupby(members, lambda i: starts[i][shared : shared + 1]):
            for family in split(list(group)):
                if (len(family.members) - 1) * (family.shared - shared) > cost:
                    apart.append(family)
                else:
                    rest += family.members
        return [*apart, Family(shared, rest)] if rest else apart

    return split(sorted(indices, key=starts.__getitem__))
