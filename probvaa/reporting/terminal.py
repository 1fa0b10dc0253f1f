"""The summary that ends a command."""

from collections.abc import Iterator

from probvaa.errors import printable
from probvaa.questionnaire.model import LEFT_RIGHT
from probvaa.reporting.document import Block, Note, Section, plain_text
from probvaa.reporting.run import account, explanations, parties, tables
from probvaa.reporting.run.verdict import verdict
from probvaa.scoring.result import Result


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
        yield Section("Parties", [*parties.overview(result), every])
    if scales := tables.asked({LEFT_RIGHT: result.left_right} | result.issues):
        note = f"{explanations.SCORES} {explanations.NO_CENTRE} {parties.bloc_anchors(result)}"
        yield Section("Scales", [explanations.SIGNS, tables.scale_table(scales), note])
    yield from map(Note, result.caveats)
    yield Section("In short", [verdict(result)])
