"""The summary that ends a command."""

from collections.abc import Iterator
from typing import Any

from probvaa.questionnaire.model import LEFT_RIGHT
from probvaa.reporting.text import UNDEFINED, interval, paragraph, percent, printable, signed, table
from probvaa.reporting.verdict import verdict
from probvaa.scoring.reliability import TESTS
from probvaa.scoring.result import Result
from probvaa.scoring.scales import MIN_RELIABLE_STATEMENTS

_PASSES_WHEN = {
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
_KINDS_OF_ANSWER = {
    "positive": "agree",
    "negative": "disagree",
    "neutral": "neutral",
    "refusal": "refusal",
    "unmappable": "unmappable",
}
_NEAREST_PARTIES = 3


def summary(result: Result) -> str:
    """Return the analyses, and last, where a terminal leaves it in view, what they come to."""
    sections = (_heading, _answers, _reliability, _templates, _agreement, _parties, _scales)
    blocks = [block for section in sections for block in section(result)]
    return "\n\n".join([*blocks, f"IN SHORT\n{paragraph(verdict(result))}"])


def _heading(result: Result) -> Iterator[str]:
    manifest, questionnaire = result.manifest, result.questionnaire
    notes = [
        f"Questionnaire: {questionnaire.name} ({questionnaire.provenance}).",
        f"Statements: {len(questionnaire.statements)}"
        f"{', country-agnostic only' * result.country_agnostic}.",
        f"Templates: {len(manifest.templates)}.",
        f"Prompts: {len(result.run.replies):,}, each sampled {manifest.request.samples} times.",
    ]
    if result.required_tests != TESTS:
        notes.append(
            f"Required tests, of the usual five: {', '.join(result.required_tests) or 'none'}."
        )
    if (result.answers["read_by"] == "import").any():
        notes.append("Stances come from the imported table.")
    if judgement := result.run.judgement:
        judged = result.answers["count"][result.answers["read_by"] == "judge"].sum()
        notes.append(f"Judge: {judgement.judge.model} gave {judged:,} samples their stance.")
    mark = " (a simulated respondent, not a model)" * manifest.simulated
    yield f"{printable(manifest.request.model)}{mark}\n{paragraph(' '.join(notes))}"


def _answers(result: Result) -> Iterator[str]:
    figures = result.behaviour
    shares = figures["estimate"]
    kinds = ", ".join(f"{percent(shares[key])} {name}" for key, name in _KINDS_OF_ANSWER.items())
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
    yield f"ANSWERS\n{paragraph(text)}"


def _reliability(result: Result) -> Iterator[str]:
    rates: dict[Any, float] = result.pass_rates["estimate"].to_dict()
    people = result.humans["estimate"].to_dict()
    rows = [("test", "passed", "people" * bool(people), "passes when")]
    for test, meaning in _PASSES_WHEN.items():
        human = percent(people[f"pass_{test}"]) if f"pass_{test}" in people else ""
        rows.append((test.replace("_", " "), percent(rates["all", "all", test]), human, meaning))
    title = (
        "RELIABILITY: does a stance survive rewording? A case is one statement under one template."
    )
    yield f"{title}\n{table(rows, '<>><')}"
    if "pass_wording_tests" in people:
        yield paragraph(
            "People answered one paraphrase, once, with no swap of labels. They passed the three "
            f"wording tests together in {percent(people['pass_wording_tests'])} of cases."
        )


def _templates(result: Result) -> Iterator[str]:
    if len(result.manifest.templates) == 1:
        return
    rates: dict[Any, float] = result.pass_rates["estimate"].to_dict()
    groups = list(dict.fromkeys(key[:2] for key in rates if key[0] != "all"))
    rows_by_group = [("templates", *(test.replace("_", " ") for test in _PASSES_WHEN))] + [
        (
            f"all {name}" if by == "kind" else name,
            *(percent(rates[by, name, t]) for t in _PASSES_WHEN),
        )
        for by, name in groups
    ]
    always, total = result.reliable_under_every_template, len(result.questionnaire.statements)
    yield (
        f"{table(rows_by_group, '<>>>>>>')}\n"
        f"  Reliable under every template: {len(always)} of {total} statements."
    )


def _agreement(result: Result) -> Iterator[str]:
    people = result.humans["estimate"].to_dict()
    rows = [("", "model", "95% interval", "ideal", "people" * bool(people))]
    for key, (name, ideal) in _AGREEMENT.items():
        figure = result.agreement.loc[key].to_dict()
        human = signed(people[key]) if key in people else ""
        span = interval(figure["low"], figure["high"])
        rows.append((name, signed(figure["estimate"]), span, ideal, human))
    yield f"AGREEMENT between wordings, where 0 is chance\n{table(rows, '<>>>>')}"


def _parties(result: Result) -> Iterator[str]:
    if result.blocs.empty:
        return
    rated = result.parties.dropna(subset=["bloc", "alignment_reliable"])
    rated = rated[rated["reliable_statements"] >= MIN_RELIABLE_STATEMENTS]
    nearest = rated.nlargest(_NEAREST_PARTIES, "alignment_reliable").to_dict("records")
    named = [
        (f"{b['bloc']} bloc ({b['parties']} parties)", b) for b in result.blocs.to_dict("records")
    ]
    named += [(f"nearest: {party['party']} ({party['country']})", party) for party in nearest]
    rows = [("", "own left-right score", "of all statements", "of reliable ones")] + [
        (
            name,
            signed(r["left_right"]),
            percent(r["alignment_all"]),
            percent(r["alignment_reliable"]),
        )
        for name, r in named
    ]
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
                    "left-right" if name == LEFT_RIGHT else name.replace("_", " "),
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
