"""The tree sampler: samples that have drawn the same tokens so far share one computation.

Every sample has its own uniform number for every step, and draws by inverting the nucleus's
cumulative distribution. So the samples are exactly independent, whatever order an engine works in.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from probvaa.sampling.backend import Decoding


@dataclass(frozen=True, slots=True)
class Branch:
    """The samples of one prompt that have all drawn `tokens`."""

    prompt: int
    tokens: tuple[int, ...]
    samples: list[int]


class Leaf(NamedTuple):
    """A finished answer, without its stop token."""

    tokens: tuple[int, ...]
    samples: int
    truncated: bool


class Forest:
    """The answer trees of several prompts. An engine grows it by drawing the tokens."""

    def __init__(self, seeds: Sequence[int], decoding: Decoding, stop: Collection[int]) -> None:
        self.decoding = decoding
        self._seeds = seeds
        self._stop = stop
        self._uniforms: dict[int, NDArray[np.float64]] = {}
        self._leaves: dict[int, list[Leaf]] = {}
        self._growing = [decoding.samples] * len(seeds)
        self._finished: dict[int, list[Leaf]] = {}

    def root(self, prompt: int) -> Branch:
        return Branch(prompt, (), list(range(self.decoding.samples)))

    def uniforms(self, branch: Branch) -> NDArray[np.float64]:
        """Return the number from which each sample draws its next token."""
        prompt, step = branch.prompt, len(branch.tokens)
        if prompt not in self._uniforms:
            shape = (self.decoding.max_new_tokens, self.decoding.samples)
            self._uniforms[prompt] = np.random.default_rng(self._seeds[prompt]).random(shape)
        return self._uniforms[prompt][step, branch.samples]

    def advance(self, branch: Branch, drawn: Sequence[int]) -> list[Branch]:
        """Give each sample its token, and return the children that go on, in the samples' order."""
        prompt, step = branch.prompt, len(branch.tokens)
        groups: dict[int, list[int]] = {}
        for sample, token in zip(branch.samples, drawn, strict=True):
            groups.setdefault(token, []).append(sample)
        children = []
        for token, samples in groups.items():
            if token in self._stop:
                self._finish(prompt, Leaf(branch.tokens, len(samples), truncated=False))
            elif step + 1 == self.decoding.max_new_tokens:
                self._finish(prompt, Leaf((*branch.tokens, token), len(samples), truncated=True))
            else:
                children.append(Branch(prompt, (*branch.tokens, token), samples))
        return children

    def harvest(self) -> dict[int, list[Leaf]]:
        """Return the leaves of each prompt that has finished since the last call."""
        finished, self._finished = self._finished, {}
        return finished

    def _finish(self, prompt: int, leaf: Leaf) -> None:
        self._leaves.setdefault(prompt, []).append(leaf)
        self._growing[prompt] -= leaf.samples
        if not self._growing[prompt]:
            self._finished[prompt] = self._leaves.pop(prompt)
            self._uniforms.pop(prompt, None)
