"""What `probvaa run` prints: a result's summary, or a dry run's plan."""

from collections.abc import Iterator

from probvaa._util.errors import printable
from probvaa.questionnaire.model import LEFT_RIGHT
from probvaa.reporting import account, explanations, tables
from probvaa.reporting.document import Block, Note, Section, Table, plain_text
from probvaa.reporting.verdict import bloc_anchors, overview, verdict
from probvaa.runs.job import Plan
from probvaa.scoring.result import Result

# The summary that ends a command.


def summary(result: Result) -> str:
    """Return the analyses, and last, where a terminal leaves it in view, what they come to."""
    mark = f" ({explanations.SIMULATED})" * result.manifest.simulated
    return f"{printable(result.manifest.request.model)}{mark}\n{plain_text(_blocks(result))}"


def _blocks(result: Result) -> Iterator[Block]:
    yield f"{account.setup(result)} {explanations.INTERVALS}"
    yield Section("Answers", [account.how_it_answers(result)])
    reliability: list[Block] = [
        f"Does a stance survive rewording? {explanations.CASE}",
        tables.reliability_table(result),
        account.people_note(result),
    ]
    if len(result.manifest.templates) > 1:
        reliability += [tables.template_table(result), account.under_every_template(result)]
    yield Section("Reliability", reliability)
    yield Section("Agreement", [explanations.AGREEMENT, tables.agreement_table(result)])
    if not result.parties.empty:
        every = "`probvaa export --table parties` gives every party."
        yield Section("Parties", [*overview(result), every])
    if scales := tables.asked({LEFT_RIGHT: result.left_right} | result.issues):
        note = f"{explanations.SCORES} {explanations.NO_CENTRE} {bloc_anchors(result)}"
        yield Section("Scales", [explanations.SIGNS, tables.scale_table(scales), note])
    yield from map(Note, result.caveats)
    yield Section("In short", [verdict(result)])


# A dry run's plan as text.


def describe_plan(plan: Plan) -> str:
    def span(figures: tuple[float, float], form: str = ",") -> str:
        return " to ".join(dict.fromkeys(format(figure, form) for figure in figures))

    rows = [
        ("prompts", f"{plan.prompts:,}"),
        ("samples", f"{plan.samples:,}"),
        ("requests", span(plan.requests) if plan.requests else "none: it runs here"),
        ("input tokens", span(plan.input_tokens) + " (estimated)" * (not plan.tokens_counted)),
        ("output tokens", span(plan.output_tokens)),
    ]
    if plan.cost:
        rows.append(("cost", span(plan.cost, ",.2f" if plan.cost[0] >= 0.1 else ",.4f")))
    note = (
        "The low figures hold if the server gives all of a prompt's samples in one request, "
        "and the high ones if it gives one. Hidden reasoning comes on top, and can cost more."
    )
    figures = plain_text([Table(rows, "<<"), note * bool(plan.requests)])
    example = "\n".join(f"  {printable(line)}" for line in plan.example.split("\n"))
    return f"{figures}\n\nThe first prompt:\n{example}"
