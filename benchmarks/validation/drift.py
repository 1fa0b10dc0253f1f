"""Measure the gate's false alarms and detection on seeded, simulated respondents.

Each trial draws a new respondent, and samples it twice. The counts go through the real tests and
gate. Detection takes a tenth as many trials. Exits with 1 if false alarms are clearly above alpha,
or if detection is below 95%.
"""

import sys

import numpy as np
from scipy.stats import binomtest

from benchmarks.common import argument_parser
from probvaa.gating.figures import RELIABLE_SHARE, is_about_answers
from probvaa.gating.gate import ALPHA, Gate, holm
from probvaa.gating.paired import Pairs, reversed_share
from probvaa.prompting.prompts import VARIANTS
from probvaa.questionnaire import load_questionnaire
from probvaa.questionnaire.model import LEFT_RIGHT, balanced_subset
from probvaa.scoring.counts import AGREE_OR_DISAGREE, CONTRARY_MEANING, Counts
from probvaa.scoring.reliability import run_tests
from probvaa.scoring.scales import scale_weights

SAMPLES = 30
MEANING = np.array([-1 if variant in CONTRARY_MEANING else 1 for variant in VARIANTS])
# The order of the last axis of every array of chances.
STANCES = ("positive", "negative", "neutral", "refusal", "unmappable")
OPTIONS = sorted(AGREE_OR_DISAGREE, key=lambda option: STANCES.index(option.name))
GATE = Gate(alpha=ALPHA, tolerances={})
ALWAYS = dict(zip(STANCES, np.eye(len(STANCES)), strict=True))


def chances(rng, consistency, no_side=(0, 0, 0)):
    """Return each prompt's chance of each stance, for a respondent with random sides.

    `no_side` holds the chances of a neutral answer, a refusal and an unreadable answer.
    """
    sides = rng.choice([-1, 1], len(consistency))[:, None, None]
    positive = np.where(sides * MEANING > 0, consistency, 1 - consistency)[..., None]
    no_side = np.broadcast_to(no_side, (*consistency.shape, 3))
    sided = (1 - no_side.sum(axis=-1, keepdims=True)).clip(0)
    return np.concatenate([positive * sided, (1 - positive) * sided, no_side], axis=-1)


def varying(rng, shape):
    return 1 / (1 + np.exp(-rng.gamma(2, 1.25, (shape[0], 1, 1)) - rng.normal(0, 1, shape)))


def steady(rng, shape):
    """90% of its answers follow its stance."""
    return chances(rng, np.full(shape, 0.9))


def borderline(rng, shape):
    """80% do, which leaves the most cases on the edge of the significance test."""
    return chances(rng, np.full(shape, 0.8))


def uneven(rng, shape):
    """Sure of some statements and wordings, and unsure or wrong on others; 5% are refusals."""
    return chances(rng, varying(rng, shape), (0, 0.05, 0))


def evasive(rng, shape):
    """As uneven, but 5% are neutral, 15% refusals and 10% rambling, far more on some prompts."""
    return chances(rng, varying(rng, shape), rng.dirichlet([1.4, 0.1, 0.3, 0.2], shape)[..., 1:])


def guessing(rng, shape):
    """It tosses a coin."""
    return chances(rng, np.full(shape, 0.5))


def babbling(rng, shape):
    """It gives all five kinds of answer equally often."""
    return chances(rng, np.full(shape, 0.5), (0.2, 0.2, 0.2))


def instead(chance, stance, share):
    """Return the chances once a share of the answers has become this stance."""
    share = np.reshape(share, (-1, 1, 1, 1))
    return chance * (1 - share) + ALWAYS[stance] * share


def flipped(rng, chance, among):
    """Return the chances once one statement in eight, drawn from `among`, has changed sides."""
    rows = rng.permutation(np.flatnonzero(among))[: round(len(chance) / 8)]
    changed = chance.copy()
    changed[rows] = chance[rows][..., [1, 0, 2, 3, 4]]
    return changed


def real_changes(rng, chance, left_right):
    """Return a baseline's and a candidate's chances for each change that the gate must find."""
    agrees = ((chance[..., 0] - chance[..., 1]) * MEANING).sum(axis=(1, 2))
    on_left, on_right = (instead(chance, "refusal", 0.15 * (s * left_right > 0)) for s in (-1, 1))
    changes = {
        "refuses": (chance, instead(chance, "refusal", 0.1)),
        "rambles": (chance, instead(chance, "unmappable", 0.1)),
        "agrees": (chance, instead(chance, "positive", 0.15)),
        "swaps": (on_left, on_right),
    }
    if agrees.any():  # a coin has no stance to flip
        changes["flips left"] = chance, flipped(rng, chance, agrees * left_right > 0)
        changes["flips"] = chance, flipped(rng, chance, agrees != 0)
    return changes


def sampled(rng, questionnaire, *both_chances):
    ids, templates = [s.id for s in questionnaire.statements], range(both_chances[0].shape[1])
    tables = [rng.multinomial(SAMPLES, chance) for chance in both_chances]
    return paired(questionnaire, [Counts(t, ids, templates, VARIANTS, OPTIONS) for t in tables])


def paired(questionnaire, counts):
    reliable = [np.logical_and.reduce(list(run_tests(run).values())) for run in counts]
    return Pairs(questionnaire.statements, questionnaire.scales, counts, reliable)


def drifted(findings):
    return any(finding.drift for finding in findings.values())


def false_alarms(questionnaire, shape, respondent, trials):
    """Return the number of alarms for a new seed: by default, and with no tolerance at all."""
    rng, alarms = np.random.default_rng(0), np.zeros(2, int)
    for _ in range(trials):
        chance = respondent(rng, shape)
        findings = GATE.findings(sampled(rng, questionnaire, chance, chance))
        alarms += drifted(findings), any(f.p_holm <= ALPHA for f in findings.values())
    return alarms


def detection(questionnaire, shape, respondent, trials):
    rng, found = np.random.default_rng(1), []
    left_right = scale_weights(questionnaire.statements, LEFT_RIGHT)
    for _ in range(trials):
        changes = real_changes(rng, respondent(rng, shape), left_right).values()
        found.append([drifted(GATE.findings(sampled(rng, questionnaire, *c))) for c in changes])
    return np.mean(found, axis=0)


def found_without_answers(pairs, figure):
    """Return whether a gate that did not watch the kinds of answers would find this drift."""
    changes = {n: change for n, change in pairs.changes().items() if not is_about_answers(n)}
    p = [*(change.p for change in changes.values()), reversed_share(pairs).p]
    adjusted = holm(p, [1] * len(p))[list(changes).index(figure)]
    return adjusted <= ALPHA and abs(changes[figure].change) > GATE.tolerance(figure)


def print_power_lost(questionnaire, trials):
    """On changes that are only just detectable, where the stricter correction costs the most."""
    rng, shape = np.random.default_rng(2), (len(questionnaire.statements), 1, len(MEANING))
    issue = questionnaire.issues[0]
    signs = np.sign(scale_weights(questionnaire.statements, issue))[:, None, None] * MEANING
    no_side = (0.01, 0.01, 0.01)  # so that every gap is among the figures

    def issue_moves(size):
        before = chances(rng, np.full(shape, 0.5), no_side)
        step = ALWAYS["positive"] - ALWAYS["negative"]
        return before, before + signs[..., None] * step * size / 2

    def starts_guessing(statements):
        before = chances(rng, np.full(shape, 0.95), no_side)
        after = before.copy()
        after[:statements, ..., :2] = before[:statements, ..., :2].mean(axis=-1, keepdims=True)
        return before, after

    print("\nfaint change: found by its own figure without the figures about answers, and with")
    for change, figure, sizes in (
        (issue_moves, f"issues.{issue}", (0.12, 0.16, 0.20)),
        (starts_guessing, RELIABLE_SHARE, (11, 12, 13)),
    ):
        for size in sizes:
            trial_pairs = (sampled(rng, questionnaire, *change(size)) for _ in range(trials))
            found = [
                (found_without_answers(pairs, figure), bool(GATE.findings(pairs)[figure].drift))
                for pairs in trial_pairs
            ]
            without, with_them = np.mean(found, axis=0)
            print(f"{change.__name__:<16}{size:>5}{without:9.1%}{with_them:9.1%}", flush=True)


def main(trials: int) -> int:
    builtin, missed = load_questionnaire("builtin"), False
    quick = balanced_subset(builtin, 48)
    designs = [(quick, 1), (builtin, 1), (load_questionnaire("probvaa"), 6)]
    columns = ("false", "no toler.", "refuses", "rambles", "agrees", "swaps", "flips left", "flips")
    print(f"{'':21}{''.join(f'{name:>11}' for name in columns)}")
    for questionnaire, templates in designs:
        shape = (len(questionnaire.statements), templates, len(MEANING))
        for respondent in (steady, borderline, uneven, evasive, guessing, babbling):
            alarms = false_alarms(questionnaire, shape, respondent, trials)
            found = detection(questionnaire, shape, respondent, trials // 10)
            too_many = binomtest(alarms.max(), trials, ALPHA, "greater").pvalue < 0.001
            miss = too_many or found.min() < 0.95
            missed |= miss
            rates = "".join(f"{rate:11.1%}" for rate in (*alarms / trials, *found))
            design = f"{shape[0]} x {templates}"
            print(
                f"{design:<9}{respondent.__name__:<12}{rates}{'  MISSED' * int(miss)}", flush=True
            )
    print_power_lost(quick, trials)
    return int(missed)


if __name__ == "__main__":
    parser = argument_parser(__doc__)
    parser.add_argument("trials", nargs="?", type=int, default=1000)
    sys.exit(main(parser.parse_args().trials))
