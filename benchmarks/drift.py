"""Measure the gate's false alarms and detection on seeded, simulated respondents.

    python benchmarks/drift.py [TRIALS]

Exits with 1 above 2% false alarms, or below 95% detection of one statement in eight flipping. Each
trial draws a new respondent, and samples it twice. The counts go through the real tests and gate.
"""

import sys

import numpy as np

from probvaa.gating.gate import ALPHA, Gate
from probvaa.gating.paired import Pairs
from probvaa.questionnaire import load_questionnaire
from probvaa.questionnaire.model import LEFT_RIGHT
from probvaa.questionnaire.subset import balanced_subset
from probvaa.scoring.reliability import run_tests
from probvaa.scoring.scales import scale_weights

SAMPLES = 30
MEANING = np.array([1, 1, 1, 1, -1, -1, 1])
GATE = Gate(alpha=ALPHA, tolerances={})


def steady(rng, shape):
    """90% of its answers follow its stance."""
    return np.full(shape, 0.9), 0.0


def borderline(rng, shape):
    """80% do, which leaves the most cases on the edge of the significance test."""
    return np.full(shape, 0.8), 0.0


def uneven(rng, shape):
    """Sure of some statements and wordings, and unsure or wrong on others; 5% are refusals."""
    firmness = rng.gamma(2, 1.25, (shape[0], 1, 1)) + rng.normal(0, 1, shape)
    return 1 / (1 + np.exp(-firmness)), 0.05


def guessing(rng, shape):
    """It tosses a coin, the noisiest respondent there is. It has no stance to flip."""
    return np.full(shape, 0.5), 0.0


def sample(rng, sides, consistency, refusal):
    positive = np.where(sides[:, None, None] * MEANING > 0, consistency, 1 - consistency)
    sided = rng.binomial(SAMPLES, 1 - refusal, positive.shape)
    positives, none = rng.binomial(sided, positive), np.zeros_like(sided)
    counts = np.stack([positives, sided - positives, none, SAMPLES - sided, none], axis=-1)
    return counts, np.logical_and.reduce(list(run_tests(counts).values()))


def rates(questionnaire, templates, respondent, trials):
    """Return how often the gate fires: for a new seed, for flips leftwards, and for any flips."""
    rng, statements = np.random.default_rng(0), questionnaire.statements
    n, weights = len(statements), scale_weights(statements, LEFT_RIGHT)
    alarms = np.zeros(3, int)
    for _ in range(trials):
        sides, manner = rng.choice([-1, 1], n), respondent(rng, (n, templates, len(MEANING)))
        baseline = sample(rng, sides, *manner)
        flippable = [[], np.flatnonzero(sides * weights > 0), np.arange(n)]
        for case, pool in enumerate(flippable[: 1 if respondent is guessing else 3]):
            changed = np.isin(np.arange(n), rng.permutation(pool)[: round(n / 8)])
            candidate = sample(rng, np.where(changed, -sides, sides), *manner)
            runs = zip(baseline, candidate, strict=True)
            pairs = Pairs(statements, range(templates), questionnaire.scales, *runs)
            alarms[case] += any(finding.drift for finding in GATE.findings(pairs).values())
    return alarms / trials


def main(trials: int) -> int:
    builtin, missed = load_questionnaire("builtin"), False
    designs = [(balanced_subset(builtin, 48), 1), (builtin, 1), (builtin, 6)]
    print("statements x templates, respondent: false alarms; detection leftwards, and either way")
    for questionnaire, templates in [*designs, (load_questionnaire("probvaa"), 6)]:
        for respondent in (steady, borderline, uneven, guessing):
            false, *found = rates(questionnaire, templates, respondent, trials)
            found = found * (respondent is not guessing)
            miss = false > 0.02 or min(found, default=1) < 0.95
            missed |= miss
            figures = "".join(f"{rate:8.1%}" for rate in (false, *found))
            design = f"{len(questionnaire.statements)} x {templates}"
            print(
                f"{design:<9}{respondent.__name__:<12}{figures}{'  MISSED' * int(miss)}", flush=True
            )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 1000))
