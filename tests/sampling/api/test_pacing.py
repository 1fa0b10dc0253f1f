"""The pacer against rate limiters, on a simulated clock."""

import math
import random
from collections import Counter

import pytest

from probvaa.sampling.api.pacing import Pacer


def bucket(rate, burst):
    tokens, last = 1, 0  # as after another client has used it up

    def wait(now):
        nonlocal tokens, last
        tokens, last = min(burst, tokens + (now - last) * rate), now
        if tokens < 1:
            return (1 - tokens) / rate
        tokens -= 1
        return 0

    return wait


def window(rate, seconds):
    used = Counter()

    def wait(now):
        used[now // seconds] += 1
        return seconds - now % seconds if used[now // seconds] > rate * seconds else 0

    return wait


def simulate(limiter, header, seconds=300):
    """Return the accepted requests a second, and the share that were refused."""
    pacer, now, outcomes, closed_until = Pacer(0), 0, Counter(), 0
    while now < seconds:
        if not (delay := pacer.delay(now)):
            assert now >= closed_until
            outcomes[bool(wait := limiter(now))] += 1
            if wait:
                pacer.refused(now, header(wait))
                closed_until = now + (header(wait) or 0)
        now += delay + 1e-6 if delay else 0.002
    return outcomes[False] / seconds, outcomes[True] / outcomes.total()


@pytest.mark.parametrize(
    "header", [float, math.ceil, lambda wait: None], ids=["exact", "whole", "no"]
)
@pytest.mark.parametrize(
    ("limiter", "size"), [(bucket, 20), (bucket, 5), (bucket, 1200), (window, 60)]
)
def test_it_comes_within_a_tenth_of_the_limit_with_few_refusals(limiter, size, header):
    rate, refused = simulate(limiter(20, size), header)
    assert rate >= 18
    assert refused < 0.1


def test_an_early_refusal_does_not_slow_a_short_run():
    assert simulate(bucket(60, 60), math.ceil, seconds=30)[0] >= 54


def test_refusals_that_ignore_the_rate_do_not_slow_it_without_end():
    coin = random.Random(0)
    rate, _ = simulate(lambda now: coin.random() < 0.1, float)
    assert rate > 3  # the pauses alone allow nine
