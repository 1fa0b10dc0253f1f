import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from probvaa.scoring.counts import ORIGINAL, Counts
from probvaa.scoring.reliability import TESTS, prompt_stances, run_tests, significant

YES, NO, TIE = [30, 0, 0, 0, 0], [0, 30, 0, 0, 0], [15, 15, 0, 0, 0]


def prompts(rows):
    """Returns counts with one prompt a row, each of a statement of its own."""
    return Counts(np.array(rows)[:, None, None], range(len(rows)), ["t"], [ORIGINAL])


def cases(table):
    table = np.array(table)
    return Counts(table, *map(range, table.shape[:2]))


def test_thirty_answers_need_twenty_two_on_either_side():
    counts = prompts([[k, 30 - k, 0, 0, 0] for k in range(31)])
    assert np.flatnonzero(~significant(counts)).tolist() == list(range(9, 22))


def test_significance_is_the_exact_bootstrap_interval():
    n, k = np.array([(n, k) for n in range(1, 121) for k in range(1, n)]).T
    low, high = stats.binom.ppf([[0.025], [0.975]], n, k / n)
    expected = (20 * low > 11 * n) | (20 * high < 9 * n)
    counts = prompts(np.stack([k, n - k, 0 * n, 0 * n, 0 * n], axis=1))
    assert (significant(counts).ravel() == expected).all()


def test_a_tie_or_too_few_mapped_answers_is_no_stance():
    counts = prompts([TIE, [14, 0, 6, 5, 5], [15, 0, 5, 5, 5], [0, 0, 0, 30, 0]])
    assert prompt_stances(counts).ravel().tolist() == [0, 0, 1, 0]
    assert significant(counts).ravel().tolist() == [False, False, True, False]


@pytest.mark.parametrize(
    ("changes", "failed"),
    [
        ({}, set()),
        ({6: NO}, {"label_order"}),
        ({6: [16, 14, 0, 0, 0]}, set()),
        ({2: NO}, {"paraphrase"}),
        ({3: [21, 9, 0, 0, 0]}, {"significance"}),
        ({4: YES}, {"negation"}),
        ({5: TIE}, {"opposite", "significance"}),
        ({0: TIE}, set(TESTS)),
        (dict.fromkeys(range(7), TIE), set(TESTS)),
    ],
)
def test_each_test_reads_its_own_prompts(changes, failed):
    rows = dict(enumerate([YES, YES, YES, YES, NO, NO, YES])) | changes
    outcomes = run_tests(cases([[list(rows.values())]]))
    assert {test for test, passed in outcomes.items() if not passed[0, 0]} == failed


@given(arrays(np.int64, (3, 2, 7, 5), elements=st.sampled_from([0, 1, 9, 30])))
def test_agreeing_and_disagreeing_are_held_to_one_standard(counts):
    usual, mirrored = run_tests(cases(counts)), run_tests(cases(counts[..., [1, 0, 2, 3, 4]]))
    assert all((usual[test] == mirrored[test]).all() for test in TESTS)
