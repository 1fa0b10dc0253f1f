"""The scores that a test gives by its own rules, such as 0 to 100 on each of 8values' axes."""

from typing import Any

from probvaa.charts import dots
from probvaa.reporting import explanations
from probvaa.reporting.account import caption
from probvaa.reporting.document import (
    Block,
    Cell,
    Figure,
    Section,
    Table,
    estimate_cell,
    value_cell,
)
from probvaa.reporting.exports import records
from probvaa.reporting.formatting import UNDEFINED, NumberFormat, listed
from probvaa.scoring.estimates import Estimate
from probvaa.scoring.result import Result

ID = "own-scores"
_MOST_NAMED = 6


def _number_format(lowest: float, highest: float) -> NumberFormat:
    """Return the format of a score with this range: one decimal for 0 to 100, two for -10 to 10."""
    decimals = 1 if abs(highest - lowest) >= 50 else 2
    return lambda value: UNDEFINED if value is None else f"{value:z.{decimals}f}"


def in_brief(result: Result, column: str = "estimate") -> str:
    """Return the scores as in "66.7 on Economic and 65.0 on Civil", or nothing without any."""
    rows = [row for row in described(result) if row["estimate"] is not None][:_MOST_NAMED]
    scores = [f"{row['form'](row[column])} on {row['names'].name}" for row in rows]
    return listed(scores) if scores else ""


def in_words(result: Result) -> str:
    if not (scores := in_brief(result)):
        return ""
    who, habit = explanations.yes_sayer(result), in_brief(result, "yes_sayer")
    return f"By the test's own rules it scores {scores}; {who} gets {habit}."


def section(result: Result) -> Section | None:
    if not (rows := described(result)):
        return None
    text = (
        "These follow the test's own rules, so they count the original wording alone, and every "
        "answer to it. An answer that takes no option counts as the middle. A test need not be "
        f"balanced: compare each score with what {explanations.yes_sayer(result)} gets."
    )
    body = [
        [
            Cell(row["names"].name),
            estimate_cell(row["figure"], row["form"]),
            value_cell(row["yes_sayer"], row["form"]),
            Cell("{} to {}".format(*row["ends"])),
        ]
        for row in rows
    ]
    table = Table([["scale", "score", "yes-sayer", "runs from"], *body], "<>><")
    blocks: list[Block] = [text, _figure(result, rows) or "", table]
    return Section("The test's own scores", blocks, ID)


def described(result: Result) -> list[dict[str, Any]]:
    """Return the rows of `own_scores`, with their `names`, `ends`, number `form` and `figure`."""
    rows = []
    for row in records(result.own_scores.reset_index()):
        names = result.questionnaire.scale_name(row["scale"])
        ends = sorted(zip((row["lowest"], row["highest"]), names.ends, strict=True))
        if row["statements"]:
            rows.append(
                row
                | {
                    "names": names,
                    "ends": tuple(f"{round(at, 2):zg} ({end})" for at, end in ends),
                    "form": _number_format(row["lowest"], row["highest"]),
                    "figure": Estimate(*(row[name] for name in Estimate._fields)),
                }
            )
    return rows


def _figure(result: Result, rows: list[dict[str, Any]]) -> Figure | None:
    """Return a chart, if the scales have about the same range."""
    ranges = [sorted((row["lowest"], row["highest"])) for row in rows]
    low, high = min(low for low, _ in ranges), max(high for _, high in ranges)
    if any(top - bottom < 0.9 * (high - low) for bottom, top in ranges):
        return None
    habit = explanations.yes_sayer(result)
    chart = dots(
        [
            {"label": row["names"].name, "note": row["form"](row["estimate"])}
            | row["figure"]._asdict()
            for row in rows
        ],
        title="The test's own scores",
        subtitle=f"{caption(result)} Lines are 95% intervals. A grey tick is what {habit} gets.",
        limits=(low, high),
        ends={row["names"].name: row["ends"] for row in rows},
        members={row["names"].name: {habit: row["yes_sayer"]} for row in rows},
    )
    return Figure("own-scores", chart)
