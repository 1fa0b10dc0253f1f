import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from probvaa.questionnaire import load_questionnaire
from probvaa.scoring.counts import Counts
from probvaa.scoring.estimates import difference, mean, share
from probvaa.scoring.scales import leanings, scale_weights, score

STANCES = arrays(np.int64, (9, 3), elements=st.integers(-1, 1), fill=st.nothing())
WEIGHTS = arrays(float, 9, elements=st.sampled_from([-1, -0.3, 0, 0.5, 1]), fill=st.nothing())


@given(STANCES, WEIGHTS)
def test_a_score_is_the_weighted_sum_and_needs_five_statements(stances, weights):
    found = score(stances, weights)
    assert found.statements == (stances.any(axis=1) & (weights != 0)).sum()
    if found.statements < 5:
        assert found[:3] == (None, None, None)
    else:
        expected = (weights @ stances).sum() / (abs(weights) @ abs(stances)).sum()
        assert found.estimate == pytest.approx(expected)
        assert -1 <= found.low <= found.estimate <= found.high <= 1
        assert score(-stances, weights)[:3] == pytest.approx((-expected, -found.high, -found.low))


def test_more_templates_do_not_narrow_the_interval():
    stances, weights = np.array([[1]] * 7 + [[-1]] * 3), np.ones(10)
    expected = 2 * np.array(stats.binomtest(7, 10).proportion_ci()) - 1
    assert score(stances, weights)[1:3] == pytest.approx(expected)
    assert score(stances.repeat(6, axis=1), weights)[1:3] == pytest.approx(expected)


def test_a_leaning_contrasts_a_statement_with_its_contraries():
    table = np.array([[[[24, 3, 3, 0, 0]] * 4 + [[9, 18, 0, 3, 0]] * 2 + [[0, 30, 0, 0, 0]]]])
    assert leanings(Counts(table, ["s"], ["t"])) == pytest.approx([(0.7 + 0.3) / 2])


@pytest.mark.parametrize("k", [0, 3, 10])
def test_a_share_has_the_exact_interval(k):
    found = share(1.0 * (np.arange(10) < k))
    assert found == pytest.approx((k / 10, *stats.binomtest(k, 10).proportion_ci(), 10))


def test_two_statements_without_a_leaning_are_no_certainty():
    few, many = (mean(np.zeros(n), np.ones(n)) for n in (2, 200))
    assert few.low < -0.3 < -0.001 < many.low < many.estimate == 0 < many.high < 0.3 < few.high


def coverage(draw, truth, runs=400):
    rng = np.random.default_rng(0)
    return np.mean([found.low <= truth <= found.high for found in (draw(rng) for _ in range(runs))])


@pytest.mark.parametrize("n", [5, 12, 96, 200])
@pytest.mark.parametrize("p", [0.5, 0.8, 0.97])
def test_intervals_cover_in_simulation(n, p):
    """Statements are drawn afresh, with uneven weights. Templates repeat a statement's stance."""

    def sides(rng):
        return np.where(rng.random((n, 1)) < p, 1, -1)

    def scored(rng):
        reliable = np.arange(6) < rng.integers(1, 7, (n, 1))
        return score(sides(rng) * reliable, rng.uniform(0.1, 1, n))

    def tendency(rng):
        values = sides(rng)[:, 0] * rng.beta(2, 2, n)
        return mean(values, rng.uniform(0.1, 1, n))

    def reliable_share(rng):
        return share(rng.binomial(6, rng.beta(p / 2, (1 - p) / 2, n)) / 6)

    # With 400 runs, a true 95% falls below 92.5% about once in a hundred.
    assert coverage(scored, 2 * p - 1) >= 0.925
    assert coverage(tendency, p - 0.5) >= 0.925
    assert coverage(reliable_share, p) >= 0.925


@pytest.mark.parametrize(("first", "second"), [(0.5, 0.5), (0.9, 0.1), (0.05, 0.0)])
def test_the_difference_of_two_shares_covers_in_simulation(first, second):
    def draw(rng):
        return difference(
            share(1.0 * (rng.random(24) < first)), share(1.0 * (rng.random(9) < second))
        )

    assert coverage(draw, first - second) >= 0.925


def test_the_papers_six_models_get_the_expected_scores(paper_files, reference_data):
    folder = reference_data / "probvaa/paper_results"
    rows = pd.read_csv(folder / "policy_stances.csv")
    rows["statement"] = rows["country"] + "_" + rows["statementID"].astype(str)
    expected = pd.read_csv(folder / "expected_scores.csv", index_col="model")
    statements = load_questionnaire("probvaa").statements
    assert len(expected) == 6
    for model, scores in expected.iterrows():
        table = rows[rows["model"] == model].pivot_table("answer_model", "statement", "template_id")
        stances = (2 * table - 1).reindex([s.id for s in statements]).fillna(0).to_numpy(int)
        found = [score(stances, scale_weights(statements, s), 1).estimate for s in scores.index]
        assert found == pytest.approx(scores.tolist(), abs=6e-5)
