"""What `probvaa run` prints: a result's summary, or a dry run's plan."""

from collections.abc import Iterator

from probvaa._util.errors import printable
from probvaa.questionnaire.model import LEFT_RIGHT
from probvaa.reporting import account, explanations, tables, verdict
from probvaa.reporting.document import Block, Note, Section, Table
from probvaa.reporting.document.text_formats import plain_text
from probvaa.runs.job import Plan
from probvaa.scoring.result import Result


def summary(result: Result) -> str:
    """Return a run's figures as text. The verdict comes last, so that it stays on the screen."""
    mark = f" ({explanations.SIMULATED})" if result.manifest.simulated else ""
    return f"{printable(result.manifest.request.model)}{mark}\n{plain_text(_blocks(result))}"


def _blocks(result: Result) -> Iterator[Block]:
    yield f"{account.setup(result)} {explanations.INTERVALS}"
    yield Section("Answers", [verdict.how_it_answers(result)])
    reliability: list[Block] = [
        f"Does a stance survive rewording? {explanations.CASE}",
        tables.reliability_table(result),
        verdict.people_note(result),
    ]
    if len(result.manifest.templates) > 1:
        reliability += [tables.template_table(result), verdict.under_every_template(result)]
    yield Section("Reliability", reliability)
    yield Section("Agreement", [explanations.AGREEMENT, tables.agreement_table(result)])
    if not result.parties.empty:
        every = "`probvaa export --table parties` gives every party."
        yield Section("Parties", [*tables.party_overview(result), every])
    if scales := tables.with_statements({LEFT_RIGHT: result.left_right} | result.issues):
        note = f"{explanations.SCORES} {explanations.NO_CENTRE} {verdict.bloc_scores(result)}"
        yield Section("Scales", [explanations.SIGNS, tables.scale_table(scales), note])
    yield from map(Note, result.caveats)
    yield Section("In short", [verdict.verdict(result)])


def describe_plan(plan: Plan) -> str:
    """Return the requests, tokens and cost that a run would take, and its first prompt."""

    def span(figures: tuple[float, float], form: str = ",") -> str:
        return " to ".join(dict.fromkeys(format(figure, form) for figure in figures))

    estimated = "" if plan.tokens_counted else " (estimated)"
    rows = [
        ("prompts", f"{plan.prompts:,}"),
        ("samples", f"{plan.samples:,}"),
        (
            "requests",
            span(plan.requests) if plan.requests else "none: the model runs on this machine",
        ),
        ("input tokens", span(plan.input_tokens) + estimated),
        ("output tokens", span(plan.output_tokens)),
    ]
    if plan.cost:
        rows.append(("cost", span(plan.cost, ",.2f" if plan.cost[0] >= 0.1 else ",.4f")))
    note = (
        "The low figures hold if the server gives all of a prompt's samples in one request, "
        "and the high ones if it gives one sample a request. A model's hidden reasoning is not "
        "counted, and can cost more."
    )
    figures = plain_text([Table(rows, "<<"), note if plan.requests else ""])
    example = "\n".join(f"  {printable(line)}" for line in plan.example.split("\n"))
    return f"{figures}\n\nThe first prompt:\n{example}"
