"""The tree sampler for an engine that only returns its likeliest tokens' log-probabilities.

Each branch is one request, and the engine draws the tokens of its first sample, the leader. The
others draw from the returned probabilities, and follow for as long as they draw what the leader
did. Those that leave become a new request. So requests number the distinct answers.
"""

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from probvaa.frozen import digest
from probvaa.sampling.backend import Decoding
from probvaa.sampling.tree import Branch, Forest, Leaf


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
