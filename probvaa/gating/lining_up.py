"""What it takes to pair two runs whose options, tests or samples are not the same."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from probvaa.runs.manifest import ForeignTemplate
from probvaa.scoring.counts import Counts, Option
from probvaa.scoring.result import Result

# A stance is significant more easily with more samples. So reliability is compared only if, in all
# but this share of the cases, each prompt has at least that share of the other run's samples.
_FEW_CASES, _NEARLY_AS_MANY = 0.02, 0.8


def with_options(counts: Counts, options: Sequence[Option]) -> Counts:
    """Return the counts with these options, which include its own."""
    into = np.array([[own == option for option in options] for own in counts.options], np.int64)
    correction = counts.correction and counts.correction._replace(
        table=counts.correction.table @ into,
        covariances=into.T @ counts.correction.covariances @ into,
    )
    return replace(counts, table=counts.table @ into, options=options, correction=correction)


def why_no_reliability(
    baseline: Result, candidate: Result, first: Counts, second: Counts
) -> str | None:
    """Return why the reliable shares cannot be compared, given the runs' paired counts."""
    runs = {"the baseline": baseline, "the candidate": candidate}
    if untested := {role: run for role, run in runs.items() if not run.reliability_tested}:
        who = "the runs lack" if len(untested) > 1 else f"{min(untested)} lacks"
        lacking = {what: 1 for run in untested.values() for what in run.tests_not_run.values()}
        return f"Reliability was not tested, so it is not compared: {who} {', '.join(lacking)}."
    is_import = any(run.manifest.request.is_import for run in runs.values())
    if is_import and not (first.correction or second.correction):
        fewer, more = np.sort([first.samples, second.samples], axis=0)
        if (fewer < _NEARLY_AS_MANY * more).any(axis=-1)[first.cases].mean() > _FEW_CASES:
            return (
                "Reliability is not compared: the runs have different numbers of samples for the "
                "same prompts, and more samples pass its tests more easily."
            )
    return None


def may_share_requests(result: Result) -> bool:
    """Return whether a run is an import of one wording that does not show how it was asked.

    Many studies put a whole test in one request. A known template, or a prompt of its own for each
    statement, rules that out.
    """
    manifest, replies = result.manifest, result.run.replies
    is_unknown = all(isinstance(template, ForeignTemplate) for template in manifest.templates)
    prompts = {reply["prompt"] for reply in replies}
    return is_unknown and len(manifest.variants) == 1 and 2 * len(prompts) <= len(replies)
