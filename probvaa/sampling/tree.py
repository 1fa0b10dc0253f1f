"""The tree sampler: samples that have drawn the same tokens so far share one computation.

Every sample has its own uniform number for every step, and draws by inverting the nucleus's
cumulative distribution. So the samples are exactly independent, whatever order an engine works in.
"""

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from probvaa._util.frozen import digest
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


# The tree sampler for an engine that only returns its likeliest tokens' log-probabilities.
#
# Each branch is one request, and the engine draws the tokens of its first sample, the leader. The
# others draw from the returned probabilities, and follow for as long as they draw what the leader
# did. Those that leave become a new request. So requests number the distinct answers.


class Job(NamedTuple):
    """A request for one completion."""

    id: int
    tokens: list[int]
    max_tokens: int
    seed: int
    logprobs: bool


class Step(NamedTuple):
    """A token that the engine drew."""

    job: int
    token: int
    logprobs: Mapping[int, float]
    """Of the likeliest tokens, after temperature and top-p: -inf outside the nucleus."""


class Stream(Protocol):
    def submit(self, job: Job, decoding: Decoding) -> None: ...

    def step(self) -> list[Step]:
        """Compute a little, and return the new tokens, each job's in order."""

    def reset(self) -> None:
        """Drop all jobs, and forget whatever could make later ones round differently."""


class FollowingSampler:
    def __init__(self, stream: Stream, stop: Collection[int]) -> None:
        self._stream = stream
        self._stop = stop
        self._ids = itertools.count()

    def sample(
        self, prompts: Sequence[list[int]], seeds: Sequence[int], decoding: Decoding
    ) -> Iterator[dict[int, list[Leaf]]]:
        """Yield the leaves of prompts, by index, as they finish."""
        forest = Forest(seeds, decoding, self._stop)
        running: dict[int, Branch] = {}

        def submit(branch: Branch) -> None:
            # A sample leads one request at most, so no seed is used twice.
            seed = int(digest([seeds[branch.prompt], branch.samples[0]])[:15], 16)
            tokens = [*prompts[branch.prompt], *branch.tokens]
            left = decoding.max_new_tokens - len(branch.tokens)
            job = Job(next(self._ids), tokens, left, seed, logprobs=len(branch.samples) > 1)
            running[job.id] = branch
            self._stream.submit(job, decoding)

        self._stream.reset()
        for index in range(len(prompts)):
            submit(forest.root(index))
        while running:
            for step in self._stream.step():
                branch = running.pop(step.job)
                for child in _children(forest, branch, step):
                    if child.samples[0] == branch.samples[0]:
                        running[step.job] = child
                    else:
                        submit(child)
            if finished := forest.harvest():
                yield finished


def _children(forest: Forest, branch: Branch, step: Step) -> list[Branch]:
    if len(branch.samples) > 1 and -np.inf in step.logprobs.values():
        tokens = sorted(token for token, logprob in step.logprobs.items() if logprob > -np.inf)
        cumulative = np.exp([step.logprobs[token] for token in tokens]).cumsum()
        places = cumulative[:-1].searchsorted(forest.uniforms(branch) * cumulative[-1], "right")
        return forest.advance(branch, [step.token, *(tokens[place] for place in places[1:])])
    # The nucleus may be wider than what was returned, so the engine must draw for each sample.
    leader, *others = (Branch(branch.prompt, branch.tokens, [sample]) for sample in branch.samples)
    return forest.advance(leader, [step.token]) + others
