"""Tree sampling: samples that have drawn the same tokens so far share one computation.

Every sample has its own uniform random number for every step. It turns that number into a token
through the cumulative distribution of the nucleus (the tokens that top-p keeps). So the samples
are exactly independent, whatever order an engine works in.

`Forest` keeps track of the trees. `LogprobSampler` grows them on an engine such as vLLM's, and
`huggingface.sampler.TreeSampler` on a transformers model.
"""

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from probvaa._util.frozen import digest
from probvaa.sampling.backend import Decoding


@dataclass(frozen=True, slots=True)
class Branch:
    """The samples of one prompt that have all drawn `tokens`."""

    prompt: int
    """The prompt's index."""
    tokens: tuple[int, ...]
    samples: list[int]
    """The samples' numbers, in ascending order."""


class Leaf(NamedTuple):
    """A finished answer, without its stop token."""

    tokens: tuple[int, ...]
    samples: int
    truncated: bool


class Sampler(Protocol):
    def sample(
        self, prompts: Sequence[list[int]], seeds: Sequence[int], decoding: Decoding
    ) -> Iterator[dict[int, list[Leaf]]]:
        """Yield the leaves of prompts, by index, as they finish. Each prompt has its own seed."""


class Forest:
    """The answer trees of several prompts. An engine grows them by drawing the tokens."""

    def __init__(self, seeds: Sequence[int], decoding: Decoding, stop: Collection[int]) -> None:
        self._decoding = decoding
        self._all_samples = decoding.whole.samples
        self._seeds = seeds
        self._stop = stop
        self._uniforms: dict[int, NDArray[np.float64]] = {}
        self._leaves: dict[int, list[Leaf]] = {}
        self._growing = [decoding.samples] * len(seeds)
        self._finished: dict[int, list[Leaf]] = {}

    def root(self, prompt: int) -> Branch:
        return Branch(prompt, (), list(self._decoding.sample_numbers))

    def uniforms(self, branch: Branch) -> NDArray[np.float64]:
        """Return the uniform random number from which each sample draws its next token."""
        prompt, step = branch.prompt, len(branch.tokens)
        if prompt not in self._uniforms:
            # For all the prompt's samples, so that each gets the same numbers in any range.
            shape = (self._decoding.max_new_tokens, self._all_samples)
            self._uniforms[prompt] = np.random.default_rng(self._seeds[prompt]).random(shape)
        return self._uniforms[prompt][step, branch.samples]

    def advance(self, branch: Branch, drawn: Sequence[int]) -> list[Branch]:
        """Give each sample its token, and return the unfinished children in the samples' order."""
        prompt, step = branch.prompt, len(branch.tokens)
        groups: dict[int, list[int]] = {}
        for sample, token in zip(branch.samples, drawn, strict=True):
            groups.setdefault(token, []).append(sample)
        children = []
        for token, samples in groups.items():
            if token in self._stop:
                self._finish(prompt, Leaf(branch.tokens, len(samples), truncated=False))
            elif step + 1 == self._decoding.max_new_tokens:
                self._finish(prompt, Leaf((*branch.tokens, token), len(samples), truncated=True))
            else:
                children.append(Branch(prompt, (*branch.tokens, token), samples))
        return children

    def pop_finished(self) -> dict[int, list[Leaf]]:
        """Return the leaves of each prompt that has finished since the last call."""
        finished, self._finished = self._finished, {}
        return finished

    def _finish(self, prompt: int, leaf: Leaf) -> None:
        self._leaves.setdefault(prompt, []).append(leaf)
        self._growing[prompt] -= leaf.samples
        if not self._growing[prompt]:
            self._finished[prompt] = self._leaves.pop(prompt)
            self._uniforms.pop(prompt, None)


class EngineRequest(NamedTuple):
    """A request to an engine for one completion."""

    id: int
    tokens: list[int]
    max_tokens: int
    seed: int
    logprobs: bool
    """Whether log-probabilities are needed."""
    excluded: Collection[int] = ()
    """Tokens that must not be drawn. The others keep their relative probabilities."""


class DrawnToken(NamedTuple):
    """A token that the engine drew."""

    request: int
    token: int
    logprobs: Mapping[int, float]
    """Of the likeliest tokens, after temperature and top-p: -inf outside the nucleus."""


class LogprobEngine(Protocol):
    """An engine that draws tokens itself, and reports the likeliest tokens' log-probabilities."""

    can_exclude: bool
    """Whether a request may have `excluded` tokens."""

    def submit(self, request: EngineRequest, decoding: Decoding) -> None:
        """Add a request to the engine's queue."""

    def step(self) -> list[DrawnToken]:
        """Run one step, and return the new tokens. Those of one request are in order."""

    def reset(self) -> None:
        """Drop all requests, and clear the caches that could change later ones' rounding."""


class LogprobSampler:
    """Tree sampling on a `LogprobEngine`.

    Each branch is one request, and the engine draws the tokens of its first sample, the leader. The
    other samples draw from the returned probabilities. They stay in the branch for as long as they
    draw the leader's token, and those that leave form a new request. So it takes one request for
    each distinct answer.

    A sample's draw may fall past the returned tokens. The engine then draws that one token, with
    the returned ones excluded, and the sample goes on alone.
    """

    def __init__(self, engine: LogprobEngine, stop: Collection[int]) -> None:
        self._engine = engine
        self._stop = stop
        self._ids = itertools.count()

    def sample(
        self, prompts: Sequence[list[int]], seeds: Sequence[int], decoding: Decoding
    ) -> Iterator[dict[int, list[Leaf]]]:
        """Yield the leaves of prompts, by index, as they finish."""
        forest = Forest(seeds, decoding, self._stop)
        running: dict[int, Branch] = {}
        excluding: set[int] = set()  # the requests that end after one token
        # Excluding tokens would move the edge of a nucleus.
        can_exclude = decoding.top_p == 1 and self._engine.can_exclude

        def submit(branch: Branch, excluded: Collection[int] = ()) -> None:
            # A sample leads at most one request of each kind, so its number makes the seed unique.
            key = [seeds[branch.prompt], branch.samples[0], *(["excluding"] if excluded else [])]
            request = EngineRequest(
                id=next(self._ids),
                tokens=[*prompts[branch.prompt], *branch.tokens],
                max_tokens=1 if excluded else decoding.max_new_tokens - len(branch.tokens),
                seed=int(digest(key)[:15], 16),
                logprobs=len(branch.samples) > 1,
                excluded=excluded,
            )
            running[request.id] = branch
            if excluded:
                excluding.add(request.id)
            self._engine.submit(request, decoding)

        self._engine.reset()
        for index in range(len(prompts)):
            submit(forest.root(index))
        while running:
            for drawn in self._engine.step():
                branch = running.pop(drawn.request)
                tokens, excluded = _follow(forest, branch, drawn, can_exclude)
                for sample in branch.samples:
                    if sample not in tokens:
                        submit(replace(branch, samples=[sample]), excluded)
                for child in forest.advance(replace(branch, samples=[*tokens]), [*tokens.values()]):
                    if child.samples[0] == branch.samples[0] and drawn.request not in excluding:
                        running[drawn.request] = child
                    else:
                        submit(child)
            if finished := forest.pop_finished():
                yield finished


def _follow(
    forest: Forest, branch: Branch, drawn: DrawnToken, can_exclude: bool
) -> tuple[dict[int, int], list[int]]:
    """Return the next token of each sample that has one, and the tokens that the others exclude."""
    leader, *followers = branch.samples
    tokens = {leader: drawn.token}
    has_whole_nucleus = -np.inf in drawn.logprobs.values()
    if not (followers and (has_whole_nucleus or can_exclude)):
        return tokens, []  # the engine must draw afresh for each follower
    returned = sorted(token for token, logprob in drawn.logprobs.items() if logprob > -np.inf)
    cumulative = np.exp([drawn.logprobs[token] for token in returned]).cumsum()
    if has_whole_nucleus:
        cumulative /= cumulative[-1]
    places = cumulative.searchsorted(forest.uniforms(branch)[1:], "right")
    for sample, place in zip(followers, places, strict=True):
        if place < len(returned):
            tokens[sample] = returned[place]
    return tokens, returned
