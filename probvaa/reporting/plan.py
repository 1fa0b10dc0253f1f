"""A dry run's plan as text."""

from probvaa.errors import printable
from probvaa.execution.planning import Plan
from probvaa.reporting.document import Table, plain_text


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
