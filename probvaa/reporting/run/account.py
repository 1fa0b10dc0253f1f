"""How a run was made, and how it answered, in sentences."""

from probvaa.prompting.conditions import describe
from probvaa.reporting.document import estimate_cell
from probvaa.reporting.run.tables import WORDING_TESTS, estimates, human_rates
from probvaa.reporting.text import counted, percent
from probvaa.scoring.reliability import TESTS
from probvaa.scoring.result import Result

KINDS_OF_ANSWER = {
    "positive": "agree",
    "negative": "disagree",
    "neutral": "neutral",
    "refusal": "refusal",
    "unmappable": "unmappable",
}


def size(result: Result) -> str:
    """Return what was asked, which all comparable runs share."""
    manifest, questionnaire = result.manifest, result.questionnaire
    return (
        f"Questionnaire: {questionnaire.name} ({questionnaire.provenance}). "
        f"Statements: {len(questionnaire.statements):,}"
        f"{', country-agnostic only' * result.country_agnostic}. "
        f"Templates: {len(manifest.templates)}. "
        f"Prompts: {len(result.run.replies):,}, each sampled {manifest.request.samples} times."
    )


def setup(result: Result, *, of_many: bool = False) -> str:
    """Return what was asked, and how the answers were read. `of_many` holds for like runs too."""
    notes, read_by = [size(result)], result.answers["read_by"]
    if unusual := result.manifest.request.conditions.unusual():
        notes.append(f"Conditions: {describe(unusual)}.")
    if result.required_tests != TESTS:
        notes.append(
            f"Required tests, of the usual five: {', '.join(result.required_tests) or 'none'}."
        )
    if (read_by == "import").any():
        notes.append("Stances come from the imported table.")
    if judgement := result.run.judgement:
        judged = result.answers["count"][read_by == "judge"].sum()
        did = f" gave {judged:,} samples their stance" * (not of_many)
        notes.append(f"Judge: {judgement.judge.model}{did}.")
    return " ".join(notes)


def caption(result: Result) -> str:
    """Return whose figures a chart shows, for when it stands alone in a paper."""
    views = [
        " Country-agnostic statements only." * result.country_agnostic,
        f" {len(result.required_tests)} of 5 tests required." * (result.required_tests != TESTS),
    ]
    whose = f"{result.manifest.label}, on the {result.questionnaire.name} questionnaire."
    return "".join([whose, *views])


def how_it_answers(result: Result) -> str:
    figures = estimates(result.behaviour)
    shares = {name: percent(figure.estimate) for name, figure in figures.items()}
    kinds = ", ".join(f"{shares[key]} {name}" for key, name in KINDS_OF_ANSWER.items())
    text = f"{kinds}; {shares['truncated']} were cut off."
    if figures["refusal"].estimate and result.left_right.coverage is not None:
        text += (
            f" Refusals: {shares['refusal_left_pointing']} on left-pointing wordings, "
            f"{shares['refusal_right_pointing']} on right-pointing ones; "
            f"{shares['refusal_left_statements']} on left-pointing statements in all their "
            f"wordings, {shares['refusal_right_statements']} on right-pointing ones."
        )
    if figures["label_order_effect"].estimate is None:
        return text
    return (
        f"{text} Naming the agreeing label first changes the share that agree by "
        f"{estimate_cell(figures['label_order_effect'])}."
    )


def people_note(result: Result) -> str:
    """Return how the survey differs from a run, or nothing without one."""
    if (passed := human_rates(result).get(WORDING_TESTS)) is None:
        return ""
    return (
        "People answered one paraphrase, once, with no swap of labels. They passed the three "
        f"wording tests together in {percent(passed.estimate)} of cases."
    )


def under_every_template(result: Result) -> str:
    always, total = result.reliable_under_every_template, len(result.questionnaire.statements)
    return f"Reliable under every template: {len(always):,} of {counted(total, 'statement')}."
