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
def next_token(tokens, temperature, top_p, excluded=()):
    p = np.exp(np.random.default_rng(tokens).normal(0, 1.5, VOCABULARY) / temperature)
    p[list(excluded)] = 0  # before top-p, as in vLLM
    p /= p.sum()
    p[[p[p > q].sum() >= top_p for q in p]] = 0
    return p / p.sum()


class Engine:
    """Returns the `width` likeliest tokens, with the drawn one first, as vLLM does."""

    def __init__(self, width, can_exclude=True):
        self.can_exclude = can_exclude
        self.width, self.submitted, self.jobs = width, [], []

    def submit(self, job, decoding):
        self.submitted.append(job)
        self.jobs.append((job, decoding, list(job.tokens), np.random.default_rng(job.seed)))

    def step(self):
        steps, jobs, self.jobs = [], self.jobs, []
        for job, decoding, tokens, generator in jobs:
            p = next_token(tuple(tokens), decoding.temperature, decoding.top_p, tuple(job.excluded))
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


@pytest.mark.parametrize("top_p", [0.85, 1])
@pytest.mark.parametrize("width", [8, 5, 1], ids=["all returned", "most returned", "few returned"])
def test_answer_frequencies_match_the_enumerated_distribution(width, top_p):
    decoding = Decoding(samples=10, max_new_tokens=3, temperature=1.3, top_p=top_p)
    engine = Engine(width)
    counts = pooled(draw(engine, decoding, repeats=400))
    assert counts.total() == 4000
    assert fit(counts, enumerated([3, 1], decoding)) > 1e-3
    assert fit(counts, enumerated([3, 1], Decoding(max_new_tokens=3, top_p=1))) < 1e-3
    assert len({job.seed for job in engine.submitted}) == len(engine.submitted)
    assert any(job.excluded for job in engine.submitted) == (top_p == 1 and width < VOCABULARY)


def test_that_comparison_sees_an_engine_that_ignores_exclusions():
    decoding, engine = Decoding(samples=10, max_new_tokens=3, top_p=1), Engine(3)
    engine.submit = lambda job, _: Engine.submit(engine, job._replace(excluded=()), decoding)
    assert fit(pooled(draw(engine, decoding, repeats=400)), enumerated([3, 1], decoding)) < 1e-3


def test_an_engine_that_cannot_exclude_tokens_is_still_exact():
    decoding, engine = Decoding(samples=10, max_new_tokens=3, top_p=1), Engine(3, can_exclude=False)
    assert fit(pooled(draw(engine, decoding, repeats=400)), enumerated([3, 1], decoding)) > 1e-3
    assert not any(job.excluded for job in engine.submitted)


@pytest.mark.parametrize(("width", "top_p"), [(5, 0.85), (2, 1)])
def test_the_samples_of_a_prompt_are_independent(width, top_p):
    decoding = Decoding(samples=10, max_new_tokens=2, top_p=top_p)
    trees = draw(Engine(width), decoding, repeats=400)
    same = [sum(n * (n - 1) for n in pooled([leaves]).values()) / 90 for leaves in trees]
    chance = sum(p**2 for p in enumerated([3, 1], decoding).values())
    assert abs(np.mean(same) - chance) < 3.3 * np.std(same) / 20


def test_without_a_nucleus_samples_within_the_returned_tokens_share_their_requests():
    engine = Engine(7)
    [leaves] = draw(engine, Decoding(samples=1000, max_new_tokens=2, top_p=1))
    outside = sum(bool(job.excluded) for job in engine.submitted)
    assert 0 < outside < 50
    assert len(engine.submitted) <= len(leaves) + outside < 150


def test_requests_number_the_distinct_answers():
    engine = Engine(8)
    [leaves] = draw(engine, Decoding(samples=1000, max_new_tokens=2, top_p=0.7))
    assert len(engine.submitted) <= len(leaves) < 30


@pytest.mark.parametrize(("width", "top_p"), [(8, 0.85), (1, 0.85), (2, 1)])
def test_ranges_have_the_same_distribution_and_share_no_seed(width, top_p):
    decoding = Decoding(samples=10, max_new_tokens=3, temperature=1.3, top_p=top_p)
    engine = Engine(width)
    ranges = (range(1), range(1, 5), range(5, 10))
    parts = [draw(engine, decoding.only(numbers), repeats=400) for numbers in ranges]
    assert [pooled(trees).total() for trees in parts] == [400, 1600, 2000]
    counts = pooled(leaves for trees in parts for leaves in trees)
    assert fit(counts, enumerated([3, 1], decoding)) > 1e-3
    assert len({job.seed for job in engine.submitted}) == len(engine.submitted)
