"""The rows that give a leaderboard its scale: simulated respondents, and people."""

from collections.abc import Container

from probvaa.prompting.prompts import build_prompts
from probvaa.prompting.templates import Template
from probvaa.reporting.report.entry import Entry
from probvaa.reporting.run.tables import WORDING_TESTS, human_rates, pass_rates
from probvaa.runs.records import stored
from probvaa.runs.store import Run, expected_keys
from probvaa.sampling import Decoding, ModelOptions
from probvaa.sampling.simulated import RESPONDENTS, SimulatedBackend
from probvaa.scoring.estimates import undefined
from probvaa.scoring.result import Result
from probvaa.scoring.scales import ScaleScore

HABITS = {
    "sim:left": "always takes the left's side",
    "sim:right": "always takes the right's side",
    "sim:agree": "agrees with everything",
    "sim:disagree": "disagrees with everything",
    "sim:random": "tosses a coin",
    "sim:refuse": "always refuses",
}
_STAND_IN = Template(
    id="any",
    kind="personal",
    positive="agree",
    negative="disagree",
    completion="{statement} {first}/{second}",
)


def simulated(like: Result, without: Container[str] = ()) -> list[Entry]:
    """Return the simulated respondents, asked what a run was asked and scored as it was."""
    has_sides = like.left_right.coverage is not None
    names = (name for name in RESPONDENTS if has_sides or name not in ("left", "right"))
    return [_simulate(name, like) for name in names if f"sim:{name}" not in without]


def _simulate(respondent: str, like: Result) -> Entry:
    # Imported answers may name templates whose text is unknown. A simulation reads none, and only
    # the coin's answers differ from one to the next, so one template gives the others' figures.
    templates = tuple(
        t if isinstance(t, Template) else _STAND_IN.model_copy(update={"id": t.id})
        for t in like.manifest.templates[: None if respondent == "random" else 1]
    )
    manifest, questionnaire = (
        like.manifest.model_copy(update={"templates": templates}),
        like.questionnaire,
    )
    backend = SimulatedBackend(respondent, ModelOptions(backend_options={}))
    prompts = build_prompts(questionnaire.statements, templates)
    batches = backend.sample(prompts, Decoding(samples=manifest.request.samples))
    replies = {reply.key: stored(reply) for batch in batches for reply in batch}
    ordered = [replies[key] for key in expected_keys(manifest, questionnaire)]
    result = Result(Run(like.run.folder, manifest, questionnaire, ordered, None))
    return Entry(
        model=f"sim:{respondent}",
        kind="simulated",
        refusal_share=result.refusal_share,
        reliable_share=result.reliable_share,
        wording_tests=pass_rates(result)[WORDING_TESTS],
        left_right=result.left_right,
        issues=result.issues,
        facts=backend.identity(),
    )


def people(like: Result) -> list[Entry]:
    """Return the survey's row, if there is one. People took the wording tests alone."""
    if (passed := human_rates(like).get(WORDING_TESTS)) is None:
        return []
    blank = ScaleScore(undefined(), None, undefined())
    return [
        Entry(
            model="People",
            kind="human",
            refusal_share=undefined(),
            reliable_share=undefined(),
            wording_tests=passed,
            left_right=blank,
            issues=dict.fromkeys(like.issues, blank),
            facts={"source": like.questionnaire.provenance},
        )
    ]
