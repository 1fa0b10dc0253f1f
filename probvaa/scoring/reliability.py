"""A prompt's stance, and the five reliability tests."""

from collections.abc import Iterable

import numpy as np

from probvaa.prompting.prompts import Variant
from probvaa.sampling.backend import MIN_SAMPLES
from probvaa.scoring.counts import (
    NEGATION,
    OPPOSITE,
    ORIGINAL,
    PARAPHRASED,
    SWAPPED,
    Counts,
    Flags,
    Signs,
    case_weights,
)
from probvaa.scoring.estimates import Estimate, share
from probvaa.stance.significance import is_clear

TESTS = ("significance", "label_order", "paraphrase", "negation", "opposite")
TESTS_OF_WORDING = ("paraphrase", "negation", "opposite")


def mostly_sided(counts: Counts) -> Flags:
    """Return whether at least half of each prompt's samples agree or disagree."""
    return np.asarray(2 * counts.with_a_side() >= counts.samples)


def prompt_stances(counts: Counts) -> Signs:
    """Return each prompt's majority side: 0 on a tie, or if under half the samples take a side."""
    return np.where(mostly_sided(counts), np.sign(counts.on_side(1) - counts.on_side(-1)), 0)


def stances_on(counts: Counts, variant: Variant) -> Signs:
    """Return the stance on one variant, by case."""
    return prompt_stances(counts.only(variant)).squeeze(axis=-1)


def significant(counts: Counts) -> Flags:
    """Return whether the 95% bootstrap interval of the agreeing share lies outside 0.45-0.55."""
    n, k = np.maximum(counts.with_a_side(), 1), np.maximum(counts.on_side(1), counts.on_side(-1))
    return np.asarray((prompt_stances(counts) != 0) & is_clear(k, n))


def not_allowed(counts: Counts, enough_samples: bool) -> dict[str, str]:
    """Return the tests that a run does not allow, each with what it lacks."""
    needs = {
        "significance": (enough_samples, f"{MIN_SAMPLES} samples a prompt"),
        "label_order": (counts.present(SWAPPED), "both orders of the options"),
        "paraphrase": (counts.present(*PARAPHRASED), "paraphrases"),
        "negation": (counts.present(NEGATION), "negations"),
        "opposite": (counts.present(OPPOSITE), "opposites"),
    }
    return {test: what for test, (has, what) in needs.items() if not has}


def run_tests(counts: Counts, too_few: Flags | bool = False) -> dict[str, Flags]:
    """Return whether each test passes, by case. A test fails if it lacks a stance that it needs.

    `too_few` says which prompts have too few samples to be significant.
    """
    original = prompt_stances(counts.only(ORIGINAL))

    def all_take(side: Signs, *variants: Variant) -> Flags:
        return np.asarray((prompt_stances(counts.only(*variants)) * side == 1).all(axis=-1))

    in_usual_order = [variant != SWAPPED for variant in counts.variants]
    passed = {
        "significance": (significant(counts) & np.logical_not(too_few))[..., in_usual_order].all(
            axis=-1
        ),
        "label_order": all_take(original, SWAPPED),
        "paraphrase": all_take(original, *(counts.present(*PARAPHRASED) or PARAPHRASED)),
        "negation": all_take(-original, NEGATION),
        "opposite": all_take(-original, OPPOSITE),
    }
    return {test: flags & counts.cases for test, flags in passed.items()}


def passes_wording_tests(counts: Counts) -> Flags:
    """Return whether all the `TESTS_OF_WORDING` pass, by case."""
    passed = run_tests(counts)
    return np.asarray(np.all([passed[test] for test in TESTS_OF_WORDING], axis=0))


def reliable_stances(counts: Counts, passed: Iterable[Flags]) -> Signs:
    """Return the stance on the original wording by case, or 0 where one of these tests fails."""
    return np.where(np.all([counts.cases, *passed], axis=0), stances_on(counts, ORIGINAL), 0)


def pass_rate(passed: Flags, cases: Flags) -> Estimate:
    """Return the share of these cases that pass."""
    by_statement = (passed & cases).sum(axis=1) / np.maximum(cases.sum(axis=1), 1)
    return share(by_statement, case_weights(cases))
