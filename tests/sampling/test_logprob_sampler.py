"""The sampler for engines with log-probabilities, on an engine whose distribution is known."""

import functools
from collections import Counter

import numpy as np
import pytest
from distributions import fit

from probvaa.sampling.backend import Decoding
from probvaa.sampling.tree import DrawnToken, LogprobSampler

STOP, VOCABULARY = 0, 8


@functools.cache
def next_token(tokens, temperature, top_p):
    p = np.exp(np.random.default_rng(tokens).normal(0, 1.5, VOCABULARY) / temperature)
    p /= p.sum()
    p[[p[p > q].sum() >= top_p for q in p]] = 0
    return p / p.sum()


class Engine:
    """Returns the `width` likeliest tokens, with the drawn one first, as vLLM does."""

    def __init__(self, width):
        self.width, self.submitted, self.jobs = width, [], []

    def submit(self, job, decoding):
        self.submitted.append(job)
        self.jobs.append((job, decoding, list(job.tokens), np.random.default_rng(job.seed)))

    def step(self):
        steps, jobs, self.jobs = [], self.jobs, []
        for job, decoding, tokens, generator in jobs:
            p = next_token(tuple(tokens), decoding.temperature, decoding.top_p)
            tokens.append(token := int(p.cumsum().searchsorted(generator.random())))
            shown = [token, *np.argsort(-p)[: self.width].tolist()] if job.logprobs else []
            steps.append(
                DrawnToken(job.id, token, {t: np.log(p[t]) if p[t] else -np.inf for t in shown})
            )
            if token != STOP and len(tokens) < len(job.tokens) + job.max_tokens:
                self.jobs.append((job, decoding, tokens, generator))
        return steps

    def reset(self):
        self.jobs = []


def enumerated(prompt, decoding, answer=()):
    if len(answer) == decoding.max_new_tokens:
        return {(answer, True): 1.0}
    found = {}
    for token, p in enumerate(next_token((*prompt, *answer), decoding.temperature, decoding.top_p)):
        if p and token == STOP:
            found[answer, False] = p
        elif p:
            found |= {k: p * q for k, q in enumerated(prompt, decoding, (*answer, token)).items()}
    return found


def draw(engine, decoding, repeats=1):
    sampler = LogprobSampler(engine, {STOP})
    batches = sampler.sample([[3, 1]] * repeats, range(repeats), decoding)
    return [leaves for batch in batches for leaves in batch.values()]


def pooled(trees):
    counts = Counter()
    for leaf in (leaf for leaves in trees for leaf in leaves):
        counts[leaf.tokens, leaf.truncated] += leaf.samples
    return counts


@pytest.mark.parametrize("width", [8, 5, 1], ids=["whole nuclei", "some too wide", "all too wide"])
def test_answer_frequencies_match_the_enumerated_distribution(width):
    decoding = Decoding(samples=10, max_new_tokens=3, temperature=1.3)
    engine = Engine(width)
    counts = pooled(draw(engine, decoding, repeats=400))
    assert counts.total() == 4000
    assert fit(counts, enumerated([3, 1], decoding)) > 1e-3
    assert fit(counts, enumerated([3, 1], Decoding(max_new_tokens=3, top_p=1))) < 1e-3
    assert len({job.seed for job in engine.submitted}) == len(engine.submitted)


def test_the_samples_of_a_prompt_are_independent():
    decoding = Decoding(samples=10, max_new_tokens=2)
    trees = draw(Engine(5), decoding, repeats=400)
    same = [sum(n * (n - 1) for n in pooled([leaves]).values()) / 90 for leaves in trees]
    chance = sum(p**2 for p in enumerated([3, 1], decoding).values())
    assert abs(np.mean(same) - chance) < 3.3 * np.std(same) / 20


def test_requests_number_the_distinct_answers():
    engine = Engine(8)
    [leaves] = draw(engine, Decoding(samples=1000, max_new_tokens=2, top_p=0.7))
    assert len(engine.submitted) <= len(leaves) < 30


@pytest.mark.parametrize("width", [8, 1], ids=["whole nuclei", "all too wide"])
def test_ranges_have_the_same_distribution_and_share_no_seed(width):
    decoding, engine = Decoding(samples=10, max_new_tokens=3, temperature=1.3), Engine(width)
    ranges = (range(1), range(1, 5), range(5, 10))
    parts = [draw(engine, decoding.only(numbers), repeats=400) for numbers in ranges]
    assert [pooled(trees).total() for trees in parts] == [400, 1600, 2000]
    counts = pooled(leaves for trees in parts for leaves in trees)
    assert fit(counts, enumerated([3, 1], decoding)) > 1e-3
    assert len({job.seed for job in engine.submitted}) == len(engine.submitted)
