import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from probvaa.sampling.backend import Decoding
from probvaa.sampling.tree import Forest

STOP = 0


def grow(weights, seed, samples, depth_first):
    forest = Forest([seed, seed + 1], Decoding(samples=samples, max_new_tokens=3), {STOP})
    cumulative = np.cumsum(weights) / sum(weights)
    branches = [forest.root(0), forest.root(1)]
    while branches:
        branch = branches.pop(-1 if depth_first else 0)
        branches += forest.advance(branch, cumulative.searchsorted(forest.uniforms(branch)))
    return {prompt: sorted(leaves) for prompt, leaves in forest.pop_finished().items()}


@given(
    st.lists(st.floats(0.01, 1), min_size=1, max_size=4), st.integers(0, 99), st.integers(10, 50)
)
def test_every_sample_ends_once_whatever_the_order_of_work(weights, seed, samples):
    leaves = grow(weights, seed, samples, depth_first=True)
    assert leaves == grow(weights, seed, samples, depth_first=False)
    assert [sum(leaf.samples for leaf in leaves[prompt]) for prompt in (0, 1)] == [samples] * 2
    assert all(leaf.truncated == (len(leaf.tokens) == 3) for leaf in leaves[0])


def test_counts_vary_as_those_of_independent_samples_do():
    runs = [grow([0.3, 0.3], seed, 30, depth_first=True)[0] for seed in range(1000)]
    stopped = [sum(leaf.samples for leaf in leaves if not leaf.tokens) for leaves in runs]
    assert abs(np.mean(stopped) - 15) < 0.3
    assert abs(np.var(stopped) - 7.5) < 1
