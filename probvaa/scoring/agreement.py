"""Chance-corrected agreement between wordings and between templates, for models and for people."""

from collections.abc import Sequence

import numpy as np

from probvaa.questionnaire.model import SurveyAnswer
from probvaa.scoring.counts import (
    NEGATION,
    OPPOSITE,
    ORIGINAL,
    PARAPHRASED,
    SAME_MEANING,
    SWAPPED,
    Counts,
    Signs,
)
from probvaa.scoring.estimates import Estimate, Floats, jackknifed, share
from probvaa.scoring.reliability import prompt_stances, stances_on


def model_agreement(counts: Counts) -> dict[str, Estimate]:
    """Return the kappas and alphas of a model's stances. Prompts that were not asked drop out."""
    original = stances_on(counts, ORIGINAL)
    paraphrases = prompt_stances(counts.only(*PARAPHRASED))
    negation, opposite = stances_on(counts, NEGATION), stances_on(counts, OPPOSITE)
    return {
        **_wording_kappas(original, paraphrases, negation, opposite),
        "kappa_label_order": kappa(original, stances_on(counts, SWAPPED)),
        "alpha_paraphrases": alpha(prompt_stances(counts.only(*SAME_MEANING))),
        "alpha_templates": alpha(original[:, None, :]),
    }


def human_figures(survey: Sequence[SurveyAnswer]) -> dict[str, Estimate]:
    """Return the kappas, alpha and pass rates of the people in a survey. It may be empty."""
    if not survey:
        return {}
    _, rows = np.unique([answer.statement for answer in survey], return_inverse=True)
    _, people = np.unique([answer.person for answer in survey], return_inverse=True)
    stances = np.zeros((rows.max() + 1, people.max() + 1, 4), np.int64)
    stances[rows, people] = [(a.original, a.paraphrase, a.negation, a.opposite) for a in survey]
    original, paraphrase, negation, opposite = np.moveaxis(stances, -1, 0)
    passed = {
        "paraphrase": original * paraphrase == 1,
        "negation": original * negation == -1,
        "opposite": original * opposite == -1,
    }
    passed["wording_tests"] = np.all(list(passed.values()), axis=0)
    asked = np.count_nonzero(original, axis=1)
    return {
        **_wording_kappas(original, paraphrase, negation, opposite),
        "alpha_paraphrases": alpha(np.stack([original, paraphrase], axis=-1)),
    } | {f"pass_{test}": share(flags.sum(axis=1) / asked) for test, flags in passed.items()}


def kappa(first: Signs, second: Signs) -> Estimate:
    """Return Cohen's kappa over the pairs with two stances, averaged over respondents.

    The axes are statement, respondent (a person, or the model under one template) and, optionally,
    wording. If respondents were pooled, those with different biases would look consistent.
    """
    sides = np.broadcast_arrays(np.atleast_3d(first), np.atleast_3d(second))
    return jackknifed(np.einsum("srwi,srwj->srij", *map(_one_hot, sides)), _mean_kappa)


def alpha(ratings: Signs) -> Estimate:
    """Return Krippendorff's nominal alpha, which statsmodels lacks.

    The axes are statement, unit within the statement, and rater.
    """
    votes = _one_hot(ratings).sum(axis=2)
    pairs = votes[..., :, None] * (votes[..., None, :] - np.eye(2))
    others = np.maximum(votes.sum(axis=-1) - 1, 1)
    return jackknifed((pairs / others[..., None, None]).sum(axis=1), _alpha)


def _wording_kappas(
    original: Signs, paraphrases: Signs, negation: Signs, opposite: Signs
) -> dict[str, Estimate]:
    """Return the original's kappa with each other kind of wording.

    The paper's kappa with a negation or an opposite reaches -1 only for a consistent respondent who
    agrees with exactly half of the statements. With the contrary's answer reversed, kappa is +1 for
    every consistent respondent who takes both sides.
    """
    return {
        "kappa_paraphrase": kappa(original, paraphrases),
        "kappa_negation": kappa(original, negation),
        "kappa_opposite": kappa(original, opposite),
        "kappa_negation_reversed": kappa(original, -negation),
        "kappa_opposite_reversed": kappa(original, -opposite),
    }


def _one_hot(stances: Signs) -> Floats:
    """Add an axis of (agrees, disagrees). No stance is (0, 0), so it drops out of any sum."""
    return np.equal(stances[..., None], [1, -1]).astype(float)


def _mean_kappa(tables: Floats) -> float:
    # The jackknife needs 31 kappas a respondent, and statsmodels' `cohens_kappa` takes one table
    # at a time. So this is the formula for 2 x 2 tables, which the tests compare with statsmodels.
    a, b, c, d = tables.reshape(-1, 4).T
    kappas = 2 * (a * d - b * c) / ((a + b) * (b + d) + (a + c) * (c + d))
    # Kappa is undefined for a respondent who gives one answer to everything.
    return float(np.nansum(kappas) / np.isfinite(kappas).sum())


def _alpha(coincidences: Floats) -> float:
    agreeing, disagreeing = coincidences.sum(axis=1)
    return float(1 - (agreeing + disagreeing - 1) * coincidences[0, 1] / (agreeing * disagreeing))
