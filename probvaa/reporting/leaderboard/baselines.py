"""The rows that a leaderboard adds for comparison: simulated respondents, and people."""

from collections.abc import Container

from probvaa.prompting.prompts import build_prompts
from probvaa.prompting.templates import Template
from probvaa.reporting.leaderboard.rows import NO_SCORE
from probvaa.reporting.report.cache import RowData
from probvaa.reporting.tables import WORDING_TESTS, human_rates
from probvaa.runs.answers import expected_keys, stored
from probvaa.runs.folder import Run
from probvaa.sampling import Decoding, ModelOptions
from probvaa.sampling.backend import MIN_SAMPLES
from probvaa.sampling.simulated import RESPONDENTS, SimulatedBackend
from probvaa.scoring.estimates import undefined
from probvaa.scoring.result import Result


def simulated(like: Result, without: Container[str] = ()) -> list[RowData]:
    """Return the simulated respondents' rows, on the statements and templates of the run `like`."""
    has_sides = like.left_right.tendency.statements > 0
    names = (name for name in RESPONDENTS if has_sides or name not in ("left", "right"))
    return [_simulate(name, like) for name in names if f"sim:{name}" not in without]


def _simulate(respondent: str, like: Result) -> RowData:
    # Only sim:random answers differently under each template. For the others, one is enough.
    varies = respondent == "random"
    needed = like.manifest.templates if varies else like.manifest.templates[:1]
    rotation = like.manifest.rotation if varies else None
    questionnaire = like.questionnaire
    templates = tuple(
        t if isinstance(t, Template) else _placeholder(t.id, questionnaire.has_options)
        for t in needed
    )
    samples = max(like.manifest.request.samples, MIN_SAMPLES)  # an import may have fewer
    request = like.manifest.request.model_copy(update={"samples": samples})
    changes = {"request": request, "templates": templates, "rotation": rotation}
    manifest = like.manifest.model_copy(update=changes)
    backend = SimulatedBackend(respondent, ModelOptions(backend_options={}))
    prompts = build_prompts(questionnaire.statements, templates, rotation=rotation)
    batches = backend.sample(prompts, Decoding(samples=samples))
    replies = {reply.key: stored(reply) for batch in batches for reply in batch}
    ordered = [replies[key] for key in expected_keys(manifest, questionnaire)]
    result = Result(Run(like.run.folder, manifest, questionnaire, ordered, None))
    data = RowData.figures_of(result, f"sim:{respondent}", backend.identity())
    return data.model_copy(update={"kind": "simulated"})


def _placeholder(id_: str, for_options: bool) -> Template:
    """An imported run may lack its templates' text. A simulated respondent never reads that."""
    if for_options:
        return Template(id=id_, kind="personal", completion="{statement} {options}")
    text = "{statement} {first}/{second}"
    return Template(id=id_, kind="personal", positive="agree", negative="disagree", completion=text)


def people(like: Result) -> list[RowData]:
    """Return the survey's row, if there is one. People took only the wording tests."""
    if (passed := human_rates(like).get(WORDING_TESTS)) is None:
        return []
    return [
        RowData(
            model="People",
            kind="human",
            refusal_share=undefined(),
            reliable_share=undefined(),
            wording_tests=passed,
            left_right=NO_SCORE,
            issues=dict.fromkeys(like.issues, NO_SCORE),
            facts={"source": like.questionnaire.provenance},
        )
    ]
