"""The gate's false alarms on five-point questions in one wording, with few or unequal samples.

python -m benchmarks.validation.drift_in_surveys [REPEATS.csv]

REPEATS.csv has recorded repeats of 8values, each from one request, in the columns `model`, `test`
and `answers`. With it, each model's repeats are also split at random into two runs.
"""

import sys

import numpy as np
import pandas as pd

from probvaa.gating.gate import ALPHA, Gate
from probvaa.gating.paired import Pairs
from probvaa.questionnaire import load_questionnaire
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
TRIALS = 1000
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


def false_alarms_in_repeats(path, samples):
    """Return the share of splits that raise the alarm: as the gate tests, and if it did not allow
    for shared requests."""
    test, rng, alarms = load_questionnaire("8values"), np.random.default_rng(0), []
    ids, values = [s.id for s in test.statements], {"SA": 1, "A": 0.5, "D": -0.5, "SD": -1}
    is_option = {word: [o.value == value for o in OPTIONS] for word, value in values.items()}
    is_option["N"] = [option.name == "neutral" for option in OPTIONS]
    models = pd.read_csv(path).query("test == '8values'").groupby("model")["answers"]
    for _, rows in models:
        repeats = np.array([[is_option[word] for word in row.split()] for row in rows])
        for _ in range(TRIALS // len(models)):
            parts = np.split(rng.permutation(repeats), np.cumsum(samples))[:2]
            tables = (part.sum(axis=0)[:, None, None] for part in parts)
            runs = [Counts(table, ids, ["t"], [ORIGINAL], OPTIONS) for table in tables]
            both = (Pairs(test.statements, test.scales, runs, None, None, s) for s in (True, False))
            alarms.append([any(f.drift for f in GATE.findings(p).values()) for p in both])
    return np.mean(alarms, axis=0)


def print_row(samples, name, rates):
    cells = ["{} against {}".format(*samples), name, *(f"{rate:.1%}" for rate in rates)]
    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    print("| samples a prompt | respondent | false alarms | with no tolerance |\n|---|---|---|---|")
    for samples in SAMPLES:
        for name, spread in SPREADS.items():
            print_row(samples, name, false_alarms(samples, spread, TRIALS))
    for path in sys.argv[1:]:
        print("\n| repeats | answers | false alarms | if taken as independent |\n|---|---|---|---|")
        for samples in [(1, 1), (1, 59), (5, 5), (30, 30)]:
            print_row(samples, "recorded", false_alarms_in_repeats(path, samples))
