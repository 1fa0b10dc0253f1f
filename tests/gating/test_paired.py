import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest
from statsmodels.stats.multitest import multipletests

import probvaa
from probvaa.gating.figures import change_covariances, option_shares
from probvaa.gating.gate import ALPHA, TOLERANCES, Gate, holm
from probvaa.gating.paired import Pairs, mcnemar, paired_changes
from probvaa.questionnaire.model import Statement
from probvaa.scoring.counts import Counts
from probvaa.scoring.reliability import run_tests
from probvaa.scoring.scales import leanings

MEANING = np.array([1, 1, 1, 1, -1, -1, 1])
STATEMENTS = [
    Statement(id=f"s{i}", wordings={}, weights={"left_right": (-1) ** i, f"issue{i % 2}": 1})
    for i in range(48)
]
GATE = Gate(alpha=ALPHA, tolerances={})


def pairs_of(rng, *agreeing):
    """Samples two runs. Each is given by every statement's chance of an agreeing answer."""
    counts = []
    for chance in agreeing:
        yes = rng.binomial(30, 0.5 + (chance[:, None, None] - 0.5) * MEANING)
        counts.append(np.stack([yes, 30 - yes, 0 * yes, 0 * yes, 0 * yes], axis=-1))
    return paired(counts)


def counted(table):
    return Counts(table, *map(range, table.shape[:2]))


def paired(tables):
    counts = [counted(table) for table in tables]
    reliable = [np.logical_and.reduce(list(run_tests(run).values())) for run in counts]
    return Pairs(STATEMENTS, ["left_right", "issue0", "issue1"], counts, reliable)


def test_the_variance_is_that_of_splitting_each_prompts_pooled_answers_at_random():
    """The statement is asked under two of three templates, with unequal numbers of samples.

    The variance then depends on the split, and is right on average.
    """
    rng = np.random.default_rng(0)
    sizes = rng.integers(6, 31, (2, 1, 3, 7)) * np.array([1, 0, 1])[:, None]
    first, second = (rng.multinomial(n, [0.5, 0.3, 0.1, 0.1, 0]) for n in sizes)
    splits = [
        rng.multivariate_hypergeometric(prompt, n, size=20_000)
        for prompt, n in zip((first + second).reshape(-1, 5), sizes[0].ravel(), strict=True)
    ]
    splits = np.stack(splits, axis=1).reshape(-1, 3, 7, 5)
    before, after = counted(splits), counted(first + second - splits)
    pairs = Pairs(STATEMENTS[:1], [], (counted(first), counted(second)), None)
    covariances = change_covariances(before, after).mean(axis=0, keepdims=True)
    change = option_shares(after) - option_shares(before)
    assert pairs.sums["left_right"].by_statement(change) == pytest.approx(
        leanings(after) - leanings(before)
    )
    for name in ("left_right", "answers.refusal", "answers.positive", "gaps.neutral.wordings"):
        [variance] = pairs.sums[name].variances(covariances)
        assert variance == pytest.approx(pairs.sums[name].by_statement(change).var(), rel=0.03)


@given(st.integers(0, 60), st.integers(1, 60))
def test_mcnemar_is_the_exact_binomial_test(gained, lost):
    assert mcnemar(gained, lost) == pytest.approx(binomtest(gained, gained + lost).pvalue)


def test_mcnemar_finds_no_evidence_if_no_case_changed():
    assert mcnemar(0, 0) == 1


@given(st.lists(st.floats(0, 1), min_size=1, max_size=20), st.sampled_from([0.1, 1]))
@settings(max_examples=20, deadline=None)  # statsmodels runs the garbage collector in each call
def test_holm_with_equal_weights_is_statsmodels_holm(p, weight):
    assert holm(p, [weight] * len(p)) == pytest.approx(multipletests(p, method="holm")[1])


def test_holm_steps_down_and_keeps_the_order():
    assert holm([0.04, 0.01, 0.03, 0.5], [1] * 4) == pytest.approx([0.09, 0.04, 0.09, 0.5])


def test_a_light_figure_costs_the_others_little_and_needs_more_evidence():
    assert holm([0.01, 0.5], [1, 0.1]) == pytest.approx([0.011, 0.5])
    assert holm([0.5, 0.01], [1, 0.1]) == pytest.approx([0.5, 0.11])


@given(st.lists(st.tuples(st.floats(0, 1), st.sampled_from([0.1, 1])), min_size=1, max_size=20))
def test_holm_lies_between_no_correction_and_bonferronis(tests):
    p, weights = map(np.array, zip(*tests, strict=True))
    adjusted = np.array(holm(p, weights))
    assert (p <= adjusted + 1e-12).all()
    assert (adjusted <= p * weights.sum() / weights + 1e-12).all()


def test_a_new_seed_seldom_raises_the_alarm_even_with_no_tolerance():
    rng, alarms = np.random.default_rng(0), 0
    gate = Gate(alpha=ALPHA, tolerances=dict.fromkeys(TOLERANCES, 0))
    for _ in range(150):
        chance = rng.choice([0.1, 0.2, 0.5, 0.8, 0.9], 48)
        every_kind = rng.dirichlet([3, 1, 0.2, 0.5, 0.2], (48, 1, 7))
        noisy = paired([rng.multinomial(30, every_kind) for _ in range(2)])
        for pairs in (pairs_of(rng, chance, chance), noisy):
            alarms += any(finding.drift for finding in gate.findings(pairs).values())
    assert alarms <= 6


def test_only_the_interval_over_statements_covers_the_change_on_all_statements():
    """The model moves by -0.2 on average, and starts to refuse one statement in 30."""
    rng, truth = (
        np.random.default_rng(0),
        {"issues.issue0": -0.2 * 29 / 30, "answers.refusal": 1 / 30},
    )
    over_statements, on_these = [], []
    for _ in range(100):
        pairs = pairs_of(rng, np.full(48, 0.5), rng.uniform(0, 0.8, 48))
        before, after = (counts.table for counts in pairs.counts)
        after[rng.random(48) < 1 / 30] = [0, 0, 0, 30, 0]
        changes = paired([before, after]).changes()
        found = [(changes[name], value) for name, value in truth.items()]
        over_statements.append(
            [c.low_over_statements <= v <= c.high_over_statements for c, v in found]
        )
        on_these.append([c.low <= v <= c.high for c, v in found])
    assert np.mean(over_statements, axis=0).min() >= 0.93
    assert np.mean(on_these, axis=0).max() < 0.5


def test_one_statement_in_eight_flipping_is_found():
    rng, found = np.random.default_rng(0), 0
    for _ in range(100):
        before = rng.choice([0.1, 0.9], 48)
        after = np.where(rng.permutation(48) < 6, 1 - before, before)
        found += any(f.drift for f in GATE.findings(pairs_of(rng, before, after)).values())
    assert found >= 95


def test_a_change_of_the_detectable_size_is_found_and_lies_in_its_interval():
    rng, before = np.random.default_rng(0), np.full(48, 0.5)
    size = GATE.findings(pairs_of(rng, before, before))["left_right"].detectable
    after = before + (-1) ** np.arange(48) * size / 2
    trials = [GATE.findings(pairs_of(rng, before, after))["left_right"] for _ in range(200)]
    assert 0.9 <= np.mean([finding.drift == "moved right" for finding in trials]) < 1
    assert 0.91 <= np.mean([finding.low <= size <= finding.high for finding in trials]) < 1


def test_any_two_runs_are_paired_on_what_they_share(simulated, tmp_path):
    other = probvaa.run(
        "sim:left", tmp_path, dataset="builtin-96", limit=8, template_limit=2, samples=10
    )
    change = paired_changes(simulated["right"], other)["left_right"]
    assert (change.baseline, change.change, change.statements) == pytest.approx((1, -2, 8))


def test_statements_are_paired_by_id_in_any_order(statement_rows, write_csv, tmp_path):
    def run(name, rows):
        return probvaa.run("sim:left", tmp_path / name, dataset=write_csv(rows), template_limit=1)

    comparison = probvaa.compare(run("a", statement_rows), run("b", statement_rows[::-1]))
    assert not comparison.table["change"].any()
    assert comparison.flips == []
