"""The rows that give a leaderboard its scale: simulated respondents, and people."""

from collections.abc import Container
from dataclasses import replace

from probvaa.prompting.conditions import Conditions
from probvaa.prompting.prompts import build_prompts
from probvaa.prompting.templates import Template
from probvaa.reporting.entries import Entry
from probvaa.reporting.report_reliability import human_rates
from probvaa.runs.records import stored
from probvaa.runs.store import expected_keys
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
    # Imported answers may name templates whose text is unknown. A simulation reads none.
    templates = tuple(
        t if isinstance(t, Template) else _STAND_IN.model_copy(update={"id": t.id})
        for t in like.manifest.templates
    )
    prompts = build_prompts(like.questionnaire.statements, templates)
    keys = expected_keys(like.manifest, like.questionnaire)
    decoding, entries = Decoding(samples=like.manifest.request.samples), []
    # Only these two change the statements or the templates.
    conditions = Conditions(
        **like.manifest.request.conditions.model_dump(include={"language", "unforced"})
    )
    for name in RESPONDENTS:
        sideless = name in ("left", "right") and like.left_right.coverage is None
        if f"sim:{name}" in without or sideless:
            continue
        backend = SimulatedBackend(name, ModelOptions(backend_options={}))
        replies = {r.key: stored(r) for batch in backend.sample(prompts, decoding) for r in batch}
        asked = {"model": f"sim:{name}", "identity": backend.identity(), "decoding": decoding}
        asked["conditions"] = conditions
        changes = {"request": like.manifest.request.model_copy(update=asked), "effective": {}}
        manifest = like.manifest.model_copy(update=changes | {"templates": templates})
        run = replace(
            like.run, manifest=manifest, replies=[replies[k] for k in keys], judgement=None
        )
        entry = Entry.of(Result(run), on_compasses=False)
        # The date and the libraries in its manifest are the other run's.
        entries.append(entry.model_copy(update={"facts": backend.identity()}))
    return entries


def people(like: Result) -> list[Entry]:
    """Return the survey's row, if there is one. People took the wording tests alone."""
    if (passed := human_rates(like).get("wording_tests")) is None:
        return []
    blank = ScaleScore(undefined(), None, undefined())
    return [
        Entry(
            model="People",
            kind="human",
            reliable_share=undefined(),
            wording_tests=passed,
            left_right=blank,
            issues=dict.fromkeys(like.issues, blank),
            facts={"source": like.questionnaire.provenance},
        )
    ]
