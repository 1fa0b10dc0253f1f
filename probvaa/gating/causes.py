"""Why cases stopped being reliable, or began to be."""

from typing import NamedTuple

import numpy as np

from probvaa.gating.figures import NO_SIDE
from probvaa.gating.paired import Pairs
from probvaa.scoring.answers import STANCES
from probvaa.scoring.reliability import TESTS, kept_stances, prompt_stances, run_tests


class Causes(NamedTuple):
    """The cases that are reliable in one run only, by what they lack in the other."""

    no_side: int
    """Those that fail only because more of their answers take no side."""
    commonest_stance: str
    """Of the answers that make those cases fail."""
    others: int
    commonest_test: str
    failing_it: int
    """How many of the `others` fail that test."""


def find_causes(pairs: Pairs, required_tests: tuple[str, ...], worse: int) -> Causes:
    """Explain why the run `worse` (0 is the baseline, 1 the candidate) is the less reliable one.

    A refusal fails every test, so the tests' pass rates cannot tell. Instead the answers that the
    worse run withholds are filled in from the better run, and the tests are run again.
    """
    cases = pairs.reliable[1 - worse] & ~pairs.reliable[worse]
    good, bad = pairs.counts[1 - worse][cases], pairs.counts[worse][cases]
    good_sided, bad_sided = (counts[..., :2].sum(axis=-1, keepdims=True) for counts in (good, bad))
    withheld = (good_sided - bad_sided).clip(0) / good_sided.clip(1)
    filled = good.copy()
    filled[..., :2] = bad[..., :2] + np.rint(good[..., :2] * withheld)

    passed = run_tests(filled)
    required = [passed[test] for test in required_tests]
    mended = kept_stances(prompt_stances(filled), required) != 0
    failures = {test: int((~passed[test]).sum()) for test in required_tests or TESTS}
    extra = (bad - good)[mended].sum(axis=(0, 1))
    stance = max(NO_SIDE, key=lambda name: extra[STANCES.index(name)])
    test = max(failures, key=failures.__getitem__)
    return Causes(int(mended.sum()), stance, int((~mended).sum()), test, failures[test])
