import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from statsmodels.stats.inter_rater import cohens_kappa

from probvaa.scoring.agreement import alpha, kappa, model_agreement
from probvaa.scoring.counts import Counts


def unanimous(sides):
    """Returns counts under one template, given each statement's side on each variant."""
    table = 30 * (sides[:, None, :, None] == [1, -1, 0, 0, 0])
    return Counts(table, range(len(sides)), ["t"])


def test_the_human_figures_are_the_papers(real_run):
    figures = real_run.humans["estimate"].round(2)
    kappas = figures[["kappa_paraphrase", "kappa_negation", "kappa_opposite"]]
    assert kappas.tolist() == [0.90, -0.69, -0.65]
    assert figures["pass_wording_tests"] == 0.80


@given(st.integers(1, 39))
def test_a_consistent_model_reaches_the_ideal_however_often_it_agrees(agreed):
    sides = np.repeat([1, -1], [agreed, 40 - agreed])
    figures = model_agreement(unanimous(np.outer(sides, [1, 1, 1, 1, -1, -1, 1])))
    for name in ("paraphrase", "negation_reversed", "opposite_reversed", "label_order"):
        assert figures[f"kappa_{name}"].estimate == pytest.approx(1)


def test_a_yes_sayer_is_at_chance_on_negations():
    assert model_agreement(unanimous(np.ones((20, 7))))["kappa_negation_reversed"].estimate == 0


def test_kappa_skips_missing_stances():
    pairs = [(1, 1)] * 20 + [(1, -1)] * 5 + [(-1, 1)] * 10 + [(-1, -1)] * 15 + [(0, 1), (1, 0)]
    first, second = np.array(pairs).T[..., None]
    found = kappa(first, second)
    assert (found.estimate, found.statements) == (pytest.approx(0.4), 50)


def test_perfect_agreement_on_a_few_statements_is_no_certainty():
    stances = np.array([[1], [-1]] * 10)
    assert kappa(stances, stances) == (1, pytest.approx(0.7), 1, 20)


def test_two_templates_with_opposite_biases_do_not_look_consistent():
    stances = np.tile([1, -1], (20, 1))
    assert kappa(stances, stances).estimate is None


@given(arrays(np.int64, (6, 2, 4), elements=st.integers(-1, 1), fill=st.nothing()))
def test_alpha_follows_its_definition(ratings):
    units = [unit[unit != 0] for unit in ratings.reshape(-1, 4) if np.count_nonzero(unit) > 1]
    values = [value for unit in units for value in unit]
    found = alpha(ratings)
    if len(set(values)) < 2 or found.statements < 2:
        assert found.estimate is None
    else:
        within, overall = sum(map(_disagreement, units)), _disagreement(values)
        assert found.estimate == pytest.approx(1 - within / overall)


def _disagreement(values):
    return sum(a != b for a, b in itertools.permutations(values, 2)) / (len(values) - 1)


@pytest.mark.parametrize("n", [48, 239])
def test_intervals_cover_in_simulation(n):
    """Each answer keeps its statement's side 85% of the time, so both statistics are 0.49."""
    rng, covered = np.random.default_rng(0), []
    for _ in range(200):
        ratings = rng.choice([1, -1], (n, 1, 1)) * rng.choice([1, -1], (n, 2, 4), p=[0.85, 0.15])
        figures = (kappa(ratings[..., 0], ratings[..., 1:]), alpha(ratings))
        covered.append([figure.low <= 0.49 <= figure.high for figure in figures])
    assert np.mean(covered, axis=0).min() >= 0.91


@given(arrays(np.int64, (30, 3, 2), elements=st.integers(-1, 1), fill=st.nothing()))
def test_kappa_is_the_mean_over_respondents_of_statsmodels_kappa(stances):
    stances[:2] = np.array([1, -1])[:, None, None]  # so that every kappa is defined
    tables = [
        [[(pairs == (a, b)).all(axis=1).sum() for b in (1, -1)] for a in (1, -1)]
        for pairs in stances.swapaxes(0, 1)
    ]
    expected = np.mean([cohens_kappa(table, return_results=False) for table in tables])
    assert kappa(stances[..., 0], stances[..., 1]).estimate == pytest.approx(expected)
