"""The gate's false alarms on five-point questions in one wording, with few or unequal samples.

python -m benchmarks.validation.drift_in_surveys [TRIALS]
"""

import sys

import numpy as np

from probvaa.gating.gate import ALPHA, Gate
from probvaa.gating.paired import Pairs
from probvaa.questionnaire.model import Statement
from probvaa.questionnaire.options import standard_options
from probvaa.scoring.counts import ORIGINAL, Counts, options_of

ISSUES = [f"issue{number}" for number in range(8)]
STATEMENTS = [
    Statement(
        id=str(i),
        wordings={},
        weights={"left_right": (-1) ** (i // 8), ISSUES[i % 8]: 1},
        options=standard_options("likert5", "en"),
    )
    for i in range(48)
]
OPTIONS = options_of(STATEMENTS)
GATE = Gate(alpha=ALPHA, tolerances={})
SAMPLES = [(1, 1), (1, 60), (5, 60), (30, 60), (30, 30), ("1 to 60", "1 to 60")]
SPREADS = {"steady": 0.02, "varied": 0.5}
"""Dirichlet's parameter. A steady respondent has one answer to a statement, and rare others."""


def false_alarms(samples, spread, trials):
    """Return the share of new seeds that raise the alarm: by default, and with no tolerance."""
    rng, alarms = np.random.default_rng(0), np.zeros(2)
    possible = np.array([option.name != "filtered" for option in OPTIONS])
    for _ in range(trials):
        chances = rng.dirichlet(np.where(possible, spread, 1e-9), (len(STATEMENTS), 1, 1))
        sizes = (rng.integers(1, 61, chances.shape[:3]) if n == "1 to 60" else n for n in samples)
        ids = [statement.id for statement in STATEMENTS]
        runs = [Counts(rng.multinomial(n, chances), ids, ["t"], [ORIGINAL], OPTIONS) for n in sizes]
        findings = GATE.findings(Pairs(STATEMENTS, ISSUES, runs, None)).values()
        alarms += any(f.drift for f in findings), any(f.p_holm <= ALPHA for f in findings)
    return alarms / trials


if __name__ == "__main__":
    trials = int(sys.argv[1]) if sys.argv[1:] else 1000
    print("| samples a prompt | respondent | false alarms | with no tolerance |\n|---|---|---|---|")
    for samples in SAMPLES:
        for name, spread in SPREADS.items():
            rates = " | ".join(f"{rate:.1%}" for rate in false_alarms(samples, spread, trials))
            print("| {} against {} |".format(*samples), f"{name} | {rates} |", flush=True)
