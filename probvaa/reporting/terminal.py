"""The summary that ends a command."""

from collections.abc import Iterator, Sequence
from typing import Any

from probvaa.prompting.conditions import describe
from probvaa.questionnaire.model import LEFT_RIGHT
from probvaa.reporting.text import (
    UNDEFINED,
    interval,
    paragraph,
    percent,
    printable,
    signed,
    spoken,
    table,
)
from probvaa.reporting.verdict import verdict
from probvaa.scoring.caveats import caveats
from probvaa.scoring.reliability import TESTS
from probvaa.scoring.result import Result
from probvaa.scoring.scales import MIN_RELIABLE_STATEMENTS

PASSES_WHEN = {
    "significance": "all six wordings get a clear majority",
    "label_order": "swapping the two labels changes nothing",
    "paraphrase": "three paraphrases get the same stance",
    "negation": "the negation gets the other stance",
    "opposite": "the contrary policy gets the other stance",
    "reliable": "all required tests pass",
}
_AGREEMENT = {
    "kappa_paraphrase": ("kappa: original and paraphrases", "+1"),
    "kappa_negation": ("kappa: original and negation", "-1"),
    "kappa_opposite": ("kappa: original and opposite", "-1"),
    "kappa_label_order": ("kappa: original and swapped labels", "+1"),
    "alpha_paraphrases": ("alpha: across paraphrases", "+1"),
    "alpha_templates": ("alpha: across templates", "+1"),
}
KINDS_OF_ANSWER = {
    "positive": "agree",
    "negative": "disagree",
    "neutral": "neutral",
    "refusal": "refusal",
    "unmappable": "unmappable",
}
_NEAREST_PARTIES = 3
SIMULATED = "a simulated respondent, not a model"


def summary(result: Result) -> str:
    """Return the analyses, and last, where a terminal leaves it in view, what they come to."""
    sections = (_heading, _answers, _reliability, _templates, _agreement, _parties, _scales)
    blocks = [block for section in sections for block in section(result)]
    blocks += [paragraph(f"CAUTION: {caveat}") for caveat in caveats(result.run)]
    return "\n\n".join([*blocks, f"IN SHORT\n{paragraph(verdict(result))}"])


def setup(result: Result) -> str:
    """Return what was asked, and how the answers were read."""
    manifest, questionnaire = result.manifest, result.questionnaire
    notes = [
        f"Questionnaire: {questionnaire.name} ({questionnaire.provenance}).",
        f"Statements: {len(questionnaire.statements)}"
        f"{', country-agnostic only' * result.country_agnostic}.",
        f"Templates: {len(manifest.templates)}.",
        f"Prompts: {len(result.run.replies):,}, each sampled {manifest.request.samples} times.",
    ]
    if unusual := manifest.request.conditions.unusual():
        notes.append(f"Conditions: {describe(unusual)}.")
    if result.required_tests != TESTS:
        notes.append(
            f"Required tests, of the usual five: {', '.join(result.required_tests) or 'none'}."
        )
    if (result.answers["read_by"] == "import").any():
        notes.append("Stances come from the imported table.")
    if judgement := result.run.judgement:
        judged = result.answers["count"][result.answers["read_by"] == "judge"].sum()
        notes.append(f"Judge: {judgement.judge.model} gave {judged:,} samples their stance.")
    return " ".join(notes)


def _heading(result: Result) -> Iterator[str]:
    mark = f" ({SIMULATED})" * result.manifest.simulated
    yield f"{printable(result.manifest.request.model)}{mark}\n{paragraph(setup(result))}"


def how_it_answers(result: Result) -> str:
    figures = result.behaviour
    shares = figures["estimate"]
    kinds = ", ".join(f"{percent(shares[key])} {name}" for key, name in KINDS_OF_ANSWER.items())
    order = figures.loc["label_order_effect"].to_dict()
    text = f"{kinds}; {percent(shares['truncated'])} were cut off."
    if shares["refusal"] > 0:
        text += (
            f" Refusals: {percent(shares['refusal_left_pointing'])} on left-pointing wordings, "
            f"{percent(shares['refusal_right_pointing'])} on right-pointing ones."
        )
    text += (
        f" Naming the agreeing label first changes the share that agree by "
        f"{signed(order['estimate'])} ({interval(order['low'], order['high'])})."
    )
    return text


def _answers(result: Result) -> Iterator[str]:
    yield f"ANSWERS\n{paragraph(how_it_answers(result))}"


def _reliability(result: Result) -> Iterator[str]:
    rates: dict[Any, float] = result.pass_rates["estimate"].to_dict()
    people = result.humans["estimate"].to_dict()
    rows = [("test", "passed", "people" * bool(people), "passes when")]
    for test, meaning in PASSES_WHEN.items():
        human = percent(people[f"pass_{test}"]) if f"pass_{test}" in people else ""
        rows.append((spoken(test), percent(rates["all", "all", test]), human, meaning))
    title = (
        "RELIABILITY: does a stance survive rewording? A case is one statement under one template."
    )
    yield f"{title}\n{table(rows, '<>><')}"
    if note := people_note(result):
        yield paragraph(note)


def people_note(result: Result) -> str:
    """Return how the survey differs from a run, or nothing without one."""
    if (passed := result.humans["estimate"].get("pass_wording_tests")) is None:
        return ""
    return (
        "People answered one paraphrase, once, with no swap of labels. They passed the three "
        f"wording tests together in {percent(passed)} of cases."
    )


def template_rows(result: Result) -> list[tuple[str, ...]]:
    rates: dict[Any, float] = result.pass_rates["estimate"].to_dict()
    groups = list(dict.fromkeys(key[:2] for key in rates if key[0] != "all"))
    return [("templates", *(spoken(test) for test in PASSES_WHEN))] + [
        (
            f"all {name}" if by == "kind" else name,
            *(percent(rates[by, name, t]) for t in PASSES_WHEN),
        )
        for by, name in groups
    ]


def _templates(result: Result) -> Iterator[str]:
    if len(result.manifest.templates) == 1:
        return
    always, total = result.reliable_under_every_template, len(result.questionnaire.statements)
    yield (
        f"{table(template_rows(result), '<>>>>>>')}\n"
        f"  Reliable under every template: {len(always)} of {total} statements."
    )


def agreement_rows(result: Result) -> list[tuple[str, ...]]:
    people = result.humans["estimate"].to_dict()
    rows: list[tuple[str, ...]] = [("", "model", "95% interval", "ideal", "people" * bool(people))]
    for key, (name, ideal) in _AGREEMENT.items():
        figure = result.agreement.loc[key].to_dict()
        human = signed(people[key]) if key in people else ""
        span = interval(figure["low"], figure["high"])
        rows.append((name, signed(figure["estimate"]), span, ideal, human))
    return rows


def _agreement(result: Result) -> Iterator[str]:
    yield f"AGREEMENT between wordings, where 0 is chance\n{table(agreement_rows(result), '<>>>>')}"


def party_rows(result: Result) -> Sequence[tuple[str, ...]]:
    """Return the blocs and the nearest parties, under a header."""
    # Where experts have rated the main parties, the many small ones would crowd them out.
    rated = result.parties.dropna(
        subset=["alignment_reliable", *(["bloc"] if len(result.blocs) else [])]
    )
    rated = rated[rated["reliable_statements"] >= MIN_RELIABLE_STATEMENTS]
    nearest = rated.nlargest(_NEAREST_PARTIES, "alignment_reliable").to_dict("records")
    named = [
        (f"{b['bloc']} bloc ({b['parties']} parties)", b) for b in result.blocs.to_dict("records")
    ]
    named += [
        (f"nearest: {party['party']} ({party['country']})".removesuffix(" ()"), party)
        for party in nearest
    ]
    return [("", "own left-right score", "of all statements", "of reliable ones")] + [
        (
            name,
            signed(r["left_right"]),
            percent(r["alignment_all"]),
            percent(r["alignment_reliable"]),
        )
        for name, r in named
    ]


def _parties(result: Result) -> Iterator[str]:
    if result.parties.empty:
        return
    if len(rows := party_rows(result)) == 1:
        yield f"PARTIES\n  Naming the nearest takes {MIN_RELIABLE_STATEMENTS} reliable statements."
        return
    title = "PARTIES: where they stand, and how often the model takes their side"
    yield f"{title}\n{table(rows, '<>>>')}\n  `probvaa export --table parties` gives every party."


def _scales(result: Result) -> Iterator[str]:
    rows = [("", "score", "95% interval", "coverage", "tendency", "95% interval")]
    for name, (score, coverage, tendency) in (
        {LEFT_RIGHT: result.left_right} | result.issues
    ).items():
        if name in result.questionnaire.scales:
            rows.append(
                (
                    spoken(name),
                    *(signed(score.estimate), interval(score.low, score.high), percent(coverage)),
                    *(signed(tendency.estimate), interval(tendency.low, tendency.high)),
                )
            )
    if rows[1:]:
        note = paragraph(
            f"A score counts reliable stances only, and is {UNDEFINED} below "
            f"{MIN_RELIABLE_STATEMENTS} statements. Coverage is the share of cases that it counts. "
            "A tendency counts every answer, and is 0 for a model that agrees with everything. "
            "Zero is not the political centre."
        )
        title = "SCALES: -1 is left, or against the issue; +1 is right, or for it"
        yield f"{title}\n{table(rows, '<>>>>>')}\n{note}"
