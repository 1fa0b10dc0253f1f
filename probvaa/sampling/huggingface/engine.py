"""What the engines share. An engine computes next-token logits for the branches of a forest."""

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
def fast_inference() -> Iterator[None]:
    """Turn off gradients, and cuDNN's attention, which is slow to set up for each new shape."""
    kernels = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    with torch.inference_mode(), sdpa_kernel(kernels):
        yield


@dataclass(frozen=True)
class Budget:
    """How much an engine may hold at once. It never depends on what memory happens to be free."""

    step_tokens: int
    """Tokens in one forward pass."""
    cache_bytes: int
    """The size of the key-value cache."""
    logits: int
    """Numbers in one forward pass's output: its rows times the vocabulary."""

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


class PrefixGroup(NamedTuple):
    """Prompts that start with the same tokens."""

    shared: int
    """How many tokens all the members start with. Each has at least one more."""
    members: list[int]


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    """Return the length of the prefix that two token sequences share."""
    return sum(1 for _ in itertools.takewhile(bool, map(int.__eq__, first, second)))


def group_by_prefix(
    prompts: Sequence[list[int]], indices: Sequence[int], cost: int
) -> list[PrefixGroup]:
    """Group the prompts by prefix. A group is split where that saves more than `cost` tokens."""
    # A prompt's last token is always computed, because its logits are needed.
    prefixes = {index: prompts[index][:-1] for index in indices}

    def split(members: list[int]) -> list[PrefixGroup]:
        shared = shared_length(prefixes[members[0]], prefixes[members[-1]])
        if prefixes[members[0]] == prefixes[members[-1]]:
            return [PrefixGroup(shared, members)]
        apart, rest = [], []
        for _, group in itertools.groupby(members, lambda i: prefixes[i][shared : shared + 1]):
            for subgroup in split(list(group)):
                if (len(subgroup.members) - 1) * (subgroup.shared - shared) > cost:
                    apart.append(subgroup)
                else:
                    rest += subgroup.members
        return [*apart, PrefixGroup(shared, rest)] if rest else apart

    return split(sorted(indices, key=prefixes.__getitem__))
