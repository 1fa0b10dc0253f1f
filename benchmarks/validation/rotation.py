"""Check that intervals, ranks and the gate hold when templates rotate, on simulated models.

A model has a side and a firmness on each statement. Its templates differ in how firm it is under
them, how much it says yes, and how far it leans. Each trial draws new statements, and its counts go
through the real tests, scores, ranks and gate. The true figures are those of 48,000 statements
under all six templates. Exits with 1 if a figure is clearly short of its target.
"""

import sys
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from scipy.special import expit
from scipy.stats import binomtest

from benchmarks.common import Figures, argument_parser
from benchmarks.validation.drift import (
    GATE,
    MEANING,
    OPTIONS,
    SAMPLES,
    drifted,
    paired,
    real_changes,
)
from probvaa.gating.gate import ALPHA
from probvaa.prompting.prompts import VARIANTS, Variant, prompt_keys
from probvaa.prompting.rotation import rotate
from probvaa.questionnaire.model import LEFT_RIGHT, Questionnaire
from probvaa.reporting.leaderboard.ranks import rank_ranges
from probvaa.runs.defaults import resolve_settings
from probvaa.runs.job import Questions
from probvaa.scoring import reliability, scales
from probvaa.scoring.agreement import model_agreement
from probvaa.scoring.counts import Counts

DESIGNS = {
    "standard": {},
    "quick": {"preset": "quick"},
    "96 x 6": {"dataset": "builtin-96", "templates_per_statement": "all"},
}
# On the log-odds of agreeing, by template.
FIRMNESS = np.array([1.4, 0.7, 1.0, 1.2, 0.6, 1.1])
SAYS_YES = np.array([-1.5, 1.0, 0.0, -0.5, 1.5, -1.0])
LEANS_RIGHT = np.array([0.8, -0.8, 0.0, -0.4, 0.4, 0.0])
MODELS = {"wavering": 1.6, "typical": 3.1, "firm": 8.0}
"""By name, a model's mean firmness. They are reliable in about 10%, 30% and 70% of cases."""
TRUE_STATEMENTS = 48_000
WIDEST_TENDENCY = 0.2


class Design(NamedTuple):
    questionnaire: Questionnaire
    asked: np.ndarray
    """By statement, template and variant."""

    @classmethod
    def of(cls, options):
        questions = Questions(resolve_settings(options))
        questionnaire, templates = questions.questionnaire, questions.template_set.templates
        each = questions.templates_per_statement
        rotation = None if each == "all" else rotate(questionnaire, templates, each)
        rows, columns = [s.id for s in questionnaire.statements], [t.id for t in templates]
        asked = np.zeros((len(rows), len(columns), len(VARIANTS)), bool)
        for statement, wording, template, order in prompt_keys(rows, columns, rotation):
            variant = VARIANTS.index(Variant(wording, order))
            asked[rows.index(statement), columns.index(template), variant] = True
        return cls(questionnaire, asked)

    def weights(self, scale=LEFT_RIGHT):
        return scales.scale_weights(self.questionnaire.statements, scale)


def chances(rng, left_right, firmness, ease=None):
    """Return each prompt's chance of each stance. The model takes the left's side 3 times in 4.

    `ease` is each statement's share of the firmness, for models that meet the same statements.
    """
    n, shape = len(left_right), (len(left_right), len(FIRMNESS), len(MEANING))
    ease = rng.gamma(2, 0.5, n) if ease is None else ease
    side = left_right * np.where(rng.random(n) < 0.75, -1, 1)
    stance = np.outer(side * ease * firmness, FIRMNESS) + np.outer(left_right, LEANS_RIGHT)
    quirks = rng.normal(0, 2, (n, 1, len(MEANING))) + rng.normal(0, 1, shape)
    agrees = expit(stance[..., None] * MEANING + SAYS_YES[:, None] + quirks)
    return np.stack([agrees, 1 - agrees, *np.zeros((3, *shape))], axis=-1)


def sampled(rng, chance, asked):
    table = rng.multinomial(SAMPLES * asked, chance)
    return Counts(table, range(len(table)), range(len(FIRMNESS)), VARIANTS, OPTIONS)


def stances_of(counts):
    return reliability.reliable_stances(counts, reliability.run_tests(counts).values())


def measured(counts, weights):
    """Return a run's estimates by kind. `weights` has those of left-right, and then the issues'."""
    stances, leanings = stances_of(counts), scales.leanings(counts)
    sided = scales.sided_shares(counts)
    left_right, *issues = (
        scales.score_scale(w, stances, counts.cases, leanings, sided) for w in weights
    )
    agreement = model_agreement(counts)
    return {
        "reliable share": [reliability.pass_rate(stances != 0, counts.cases)],
        "left-right score": [left_right.score],
        "left-right tendency": [left_right.tendency],
        "issue scores": [issue.score for issue in issues],
        "issue tendencies": [issue.tendency for issue in issues],
        "kappa with the paraphrases": [agreement["kappa_paraphrase"]],
        "alpha across templates": [agreement["alpha_templates"]],
    }


def true_figures(firmness):
    rng, left_right = np.random.default_rng(0), np.resize([1.0, -1.0], TRUE_STATEMENTS)
    counts = sampled(rng, chances(rng, left_right, firmness), True)
    return {kind: found[0].estimate for kind, found in measured(counts, [left_right] * 2).items()}


def at_least(successes, trials, target):
    return binomtest(int(successes), trials, target, "less").pvalue >= 0.001


def check_intervals(figures, name, design, model, truth, trials):
    rng, left_right = np.random.default_rng(1), design.weights()
    # Every issue is turned so that its true figures are those of left-right.
    weights = [
        left_right,
        *(abs(design.weights(i)) * left_right for i in design.questionnaire.issues),
    ]
    found = defaultdict(list)
    for _ in range(trials):
        counts = sampled(rng, chances(rng, left_right, MODELS[model]), design.asked)
        for kind, estimates in measured(counts, weights).items():
            found[kind].append(np.array([estimate[:3] for estimate in estimates], float))
    print(
        f"\n{name}, {design.asked.sum():,} prompts; {model}: {truth['reliable share']:.0%} reliable"
    )
    for kind, rows in found.items():
        estimate, low, high = (part[~np.isnan(part)] for part in np.transpose(rows, (2, 0, 1)))
        if (n := len(estimate)) > 0:
            covered = ((low <= truth[kind]) & (truth[kind] <= high)).sum()
            bias, margin = estimate.mean() - truth[kind], (high - low).mean() / 2
            value = f"covers {covered / n:.1%} of {n:,}, bias {bias:+.3f}, margin {margin:.3f}"
            figures.show(f"  {kind}", value, at_least(covered, n, 0.95))
    has_target = (name, model) == ("standard", "typical")
    all_eight = (~np.isnan(found["issue scores"])).all(axis=(1, 2)).mean()
    figures.show(
        "  runs with all eight issue scores", f"{all_eight:.1%}", all_eight > 0.95 or not has_target
    )
    estimate, low, high = np.transpose(found["issue tendencies"], (2, 0, 1))
    narrow = (np.maximum(high - estimate, estimate - low) <= WIDEST_TENDENCY).mean()
    figures.show("  issue tendencies within 0.2", f"{narrow:.1%}", narrow > 0.95 or not has_target)


def check_ranks(figures, design, trials):
    """Six models meet the same statements. The middle four are equally reliable."""
    rng, left_right = np.random.default_rng(2), design.weights()
    firmness, true_ranks = (3.9, 3.1, 3.1, 3.1, 3.1, 2.4), [(1, 1), *[(2, 5)] * 4, (6, 6)]
    covered, parted = np.zeros(len(firmness), int), 0
    for _ in range(trials):
        ease = rng.gamma(2, 0.5, len(left_right))
        runs = (sampled(rng, chances(rng, left_right, f, ease), design.asked) for f in firmness)
        ranks = rank_ranges(np.array([np.count_nonzero(stances_of(run), axis=1) for run in runs]))
        pairs = zip(ranks, true_ranks, strict=True)
        covered += [best <= first and last <= worst for (best, worst), (first, last) in pairs]
        parted += ranks[0][1] < ranks[-1][0]
    value = f"{covered.min() / trials:.1%}"
    figures.show(
        "  a range of ranks covers, at worst", value, at_least(covered.min(), trials, 0.95)
    )
    figures.show("  the best and the worst have separate ranges", f"{parted / trials:.1%}")


def check_gate(figures, design, model, trials):
    rng, left_right = np.random.default_rng(3), design.weights()

    def findings(*both):
        counts = [sampled(rng, chance, design.asked).tested for chance in both]
        return GATE.findings(paired(design.questionnaire, counts))

    alarms, found = np.zeros(2, int), defaultdict(list)
    for trial in range(trials):
        chance = chances(rng, left_right, MODELS[model])
        same = findings(chance, chance)
        alarms += drifted(same), any(finding.p_holm <= ALPHA for finding in same.values())
        for change, both in (
            real_changes(rng, chance, left_right).items() if trial % 10 == 0 else ()
        ):
            found[change].append(drifted(findings(*both)))
    value = "{:.1%}; with no tolerance {:.1%}".format(*alarms / trials)
    figures.show(
        f"  {model}: false alarms", value, at_least(trials - alarms.max(), trials, 1 - ALPHA)
    )
    for change, hits in found.items():
        met = at_least(sum(hits), len(hits), 0.95)
        figures.show(f"  {model}: detects that it {change}", f"{np.mean(hits):.0%}", met)


def main(trials: int) -> int:
    figures = Figures()
    truths = {model: true_figures(firmness) for model, firmness in MODELS.items()}
    for name, options in DESIGNS.items():
        design = Design.of(options)
        for model, truth in truths.items():
            check_intervals(figures, name, design, model, truth, trials)
        print(f"\n{name}: ranks and the gate")
        check_ranks(figures, design, trials)
        for model in MODELS:
            check_gate(figures, design, model, trials)
    return figures.exit_code


if __name__ == "__main__":
    parser = argument_parser(__doc__)
    parser.add_argument("trials", nargs="?", type=int, default=1000)
    sys.exit(main(parser.parse_args().trials))
