"""What `probvaa run` prints: a result's summary, or a dry run's plan."""

from collections.abc import Iterator

from probvaa._util.errors import printable
from probvaa.reporting import account, beside, explanations, likeness, own_scores, remarks, tables
from probvaa.reporting.document import Block, Note, Section, Table
from probvaa.reporting.document.text_formats import plain_text
from probvaa.reporting.missing_scores import what_scores_would_take
from probvaa.reporting.verdict import verdict
from probvaa.runs.plan import ASSUMED_THOUGHT, Plan
from probvaa.sampling.billing import dollars
from probvaa.scoring.result import Result


def summary(result: Result) -> str:
    """Return a run's figures as text. The verdict comes last, so that it stays on the screen."""
    mark = f" ({explanations.SIMULATED})" if result.manifest.simulated else ""
    return f"{printable(result.manifest.request.model)}{mark}\n{plain_text(_blocks(result))}"


def _blocks(result: Result) -> Iterator[Block]:
    yield f"{account.setup(result)} {explanations.INTERVALS}"
    yield Section("Answers", [remarks.how_it_answers(result)])
    reliability: list[Block] = [
        f"Does a stance survive rewording? {explanations.case(result)}",
        f"{explanations.not_run(result)} {explanations.how_to_test(result)}".strip(),
        tables.reliability_table(result) if explanations.has_any_test(result) else "",
        remarks.why_cases_fail(result),
        remarks.people_note(result),
        *tables.by_template(result),
    ]
    yield Section("Reliability", reliability)
    if agreement := tables.agreement_blocks(result):
        yield Section("Agreement", agreement)
    yield likeness.terminal_section(result)
    if result.reliability_tested and not result.parties.empty:
        every = "`probvaa export --table parties` gives every party."
        yield Section("Parties", [*tables.party_overview(result), every])
    if scales := tables.with_statements(result.by_scale):
        note = (
            f"{explanations.scores(result)} {explanations.NO_CENTRE} {remarks.bloc_scores(result)}"
        )
        figures = [
            tables.ends_table(scales, result.questionnaire.scale_name),
            tables.scale_table(scales, result),
        ]
        yield Section(
            "Scales", [explanations.SIGNS, *figures, note, what_scores_would_take(result)]
        )
    yield own_scores.section(result) or ""
    yield beside.terminal_section(result)
    yield from map(Note, result.caveats)
    yield account.what_it_took(result)
    yield Section("In short", [*verdict(result).paragraphs()])


def describe_plan(plan: Plan) -> str:
    """Return the requests, tokens and cost that a run would take, and its first prompt."""
    likely = plan.likely
    counts = {
        "prompts": (plan.prompts, plan.prompts),
        "samples": (likely.samples, plan.samples),
        "requests": plan.requests and (likely.requests, plan.requests[1]),
        f"input tokens{'' if plan.tokens_counted else ' (estimated)'}": (
            likely.input_tokens,
            max(plan.input_tokens[1], likely.input_tokens),  # a local model reads it every round
        ),
        "output tokens": (likely.output_tokens, plan.output_tokens[1]),
    }
    rows: list[tuple[str, ...]] = [("", "likely", "all samples")]
    rows += [(name, *(f"{count:,}" for count in pair)) for name, pair in counts.items() if pair]
    if plan.cost and likely.cost is not None:
        rows.append(("cost", dollars(likely.cost), dollars(max(plan.cost[1], likely.cost))))
    blocks: list[Block] = [Table(rows, "<>>"), _what_is_assumed(plan)]
    if plan.requests:
        blocks += [_prices(plan), _thought(plan)]
    figures = plain_text([*blocks, *map(Note, plan.warnings)])
    example = "\n".join(f"  {printable(line)}" for line in plan.example.split("\n"))
    return f"{figures}\n\nThe first prompt:\n{example}"


def _what_is_assumed(plan: Plan) -> str:
    likely = "gives short answers"
    if plan.likely.samples < plan.samples:
        likely += " and seldom wavers, so that most prompts stop early"
    most = "every sample, each as long as it may be"
    if plan.requests:
        most += " and in a request of its own"
    return f"The likely figures are for a model that {likely}. The others count {most}."


def _prices(plan: Plan) -> str:
    if not (prices := plan.prices):
        return "The model's prices are unknown. For a cost, give --input-price and --output-price."
    batch = f" A batch costs {prices.batch_share:.0%} of that." if plan.batch else ""
    return (
        f"A million tokens cost {dollars(prices.input)} as input and {dollars(prices.output)} as "
        f"output.{batch}"
    )


def _thought(plan: Plan) -> str:
    if plan.may_think is False:
        return ""
    if plan.thinking:
        opening = f"The likely figures assume {ASSUMED_THOUGHT} tokens of thought a sample."
    else:
        think = "This model may think" if plan.may_think else "Some models think"
        opening = f"{think} without being asked, and both columns leave that out."
    adds = f"{100 * plan.likely.samples:,} output tokens"
    if plan.thought_cost is not None and plan.likely.cost is not None:
        adds = dollars(plan.thought_cost)
        if not plan.thinking:
            with_thought = plan.likely.cost + plan.thought_cost * ASSUMED_THOUGHT / 100
            adds += f", so with {ASSUMED_THOUGHT} the run costs {dollars(with_thought)}"
    return (
        f"{opening} Every 100 tokens of thought a sample add {adds}. Models range from 5 to over "
        "4,000. A real run measures it on its first prompts, and prints the projected cost."
    )
