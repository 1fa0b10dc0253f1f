import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from probvaa.reporting.leaderboard.ranks import rank_ranges


@given(arrays(np.int64, st.tuples(st.integers(1, 6), st.just(30)), elements=st.integers(0, 6)))
def test_a_range_of_ranks_holds_the_place_in_the_table(counts):
    counts = counts[np.argsort(-counts.sum(axis=1))]
    for place, (best, worst) in enumerate(rank_ranges(counts), start=1):
        assert best <= place <= worst


@pytest.mark.parametrize("templates", [1, 6])
def test_equal_models_are_seldom_parted_though_their_templates_agree(templates):
    random = np.random.default_rng(0)
    draws = random.binomial(templates, random.beta(0.3, 0.6, (200, 10, 96)))
    parted = [rank != (1, 10) for counts in draws for rank in rank_ranges(counts)]
    assert np.mean(parted) <= 0.05


@pytest.mark.parametrize("templates", [1, 6])
def test_templates_that_repeat_each_other_add_no_evidence(templates):
    # Five statements that all go one way have an exact p of 2 / 32, and six of 2 / 64.
    for lead, ranks in ((5, [(1, 2), (1, 2)]), (6, [(1, 1), (2, 2)])):
        assert rank_ranges(np.array([[templates] * lead, [0] * lead])) == ranks


def test_two_models_are_parted_only_where_the_exact_test_parts_them():
    signs = np.array(list(itertools.product([-1, 1], repeat=10)))
    pairs = np.random.default_rng(0).binomial(6, [[0.7], [0.4]], (300, 2, 10))
    parted = [a - b for a, b in pairs if rank_ranges(np.array([a, b]))[0] != (1, 2)]
    assert len(parted) > 100
    assert max(np.mean(abs(signs @ d) >= abs(d.sum())) for d in parted) <= 0.05
