"""The report's sections on where a model stands."""

from typing import Any

import pandas as pd

from probvaa.charts import bars, dots
from probvaa.prompting.conditions import describe
from probvaa.questionnaire.model import LEFT_RIGHT
from probvaa.reporting import explanations
from probvaa.reporting.cells import share_cell, signed_cell
from probvaa.reporting.explorer import link
from probvaa.reporting.exports import with_nulls
from probvaa.reporting.page import Block, Cell, Details, Figure, Section, Table
from probvaa.reporting.terminal import party_rows
from probvaa.reporting.text import percent, spoken
from probvaa.scoring.estimates import Estimate
from probvaa.scoring.parties import BLOCS
from probvaa.scoring.result import Result
from probvaa.scoring.scales import MIN_RELIABLE_STATEMENTS, ScaleScore

_LEFT_TO_RIGHT: dict[str, Any] = {"limits": (-1, 1), "ends": ("left", "right")}


def left_right(result: Result) -> Section | None:
    scale, parties = result.left_right, result.parties
    if scale.coverage is None:
        return None
    own = [
        {**row, "label": f"the model's {row['series']}", "highlight": True} for row in _dots(scale)
    ]
    blocs = [
        {"label": f"{bloc} parties", "series": "parties", "estimate": mean}
        for bloc, mean in zip(result.blocs["bloc"], result.blocs["left_right"], strict=True)
    ]
    placed = parties.assign(label=_labels(parties)).dropna(subset="left_right")
    members = {
        f"{bloc} parties": dict(zip(rows["label"], rows["left_right"], strict=True))
        for bloc in BLOCS
        for rows in [placed[placed["bloc"] == bloc]]
    }
    key = " Each grey tick is a party, and the square is its bloc's mean." * bool(blocs)
    chart = dots(
        own + blocs,
        title="Left-right position",
        subtitle=f"{_about(result)}{key}",
        members=members,
        **_LEFT_TO_RIGHT,
    )
    blocks: list[Block] = [
        f"{explanations.LEFT_AND_RIGHT} {explanations.SCORES}",
        Figure("left-right", chart),
        _table({LEFT_RIGHT: scale}),
    ]
    if blocs:
        blocks.append(
            "Parties are scored on their own answers, and put in blocs by experts' ratings. Set "
            "the model's score beside theirs, not its tendency, which any wavering pulls to zero."
        )
    if len(placed):
        rows = [
            {"label": party["label"], "series": "parties", "estimate": party["left_right"]}
            | {"low": party["left_right_low"], "high": party["left_right_high"]}
            for party in placed.to_dict("records")
        ]
        rows += own[:1] if scale.score.estimate is not None else []
        rows.sort(key=lambda row: row["estimate"])
        chart = dots(rows, title="Parties' own scores", subtitle=_about(result), **_LEFT_TO_RIGHT)
        blocks.append(Details(f"All {len(placed)} parties by name", [Figure("parties", chart)]))
    return Section("left-right", "Left or right", blocks)


def parties(result: Result) -> Section | None:
    if result.parties.empty:
        return None
    table = result.parties.sort_values("alignment_reliable", ascending=False, kind="stable")
    every = _party_table(table)
    blocks: list[Block] = [
        "How often does the model reliably take a party's side? The share of all statements grows "
        "with reliability alone. Only the share of the reliable ones shows a lean."
    ]
    enough = table[table["reliable_statements"] >= MIN_RELIABLE_STATEMENTS]
    if not result.blocs.empty:
        blocks += [Table(party_rows(result), "<>>>"), Details("Every party", [every])]
    elif len(enough):
        chart = bars(
            enough.assign(label=_labels(enough), estimate=enough["alignment_reliable"]),
            title="Agreement with each party",
            subtitle=f"{caption(result)} It rests on the model's reliable statements, of which a "
            f"party answered at most {enough['reliable_statements'].max()}.",
            limits=(0, 1),
            percent=True,
        )
        blocks += [Figure("agreement", chart), Details("As a table", [every])]
    else:
        blocks += ["This model has too few reliable statements to show one.", every]
    return Section("parties", "Agreement with parties", blocks)


def _labels(parties: pd.DataFrame) -> list[str]:
    several = parties["country"].nunique() > 1
    pairs = zip(parties["party"], parties["country"], strict=True)
    return [f"{party} ({country})" if several else party for party, country in pairs]


def _party_table(parties: pd.DataFrame) -> Table:
    rows: list[list[str | Cell]] = [
        ["party", "of all statements", "of reliable ones", "own left-right score"]
    ]
    for party in with_nulls(parties).to_dict("records"):
        own = Estimate(
            party["left_right"],
            party["left_right_low"],
            party["left_right_high"],
            party["statements"],
        )
        rows.append(
            [
                Cell(party["party"], ", ".join(filter(None, (party["country"], party["bloc"])))),
                share_cell(party["alignment_all"], f"of {party['statements']}"),
                share_cell(party["alignment_reliable"], f"of {party['reliable_statements']}"),
                signed_cell(own),
            ]
        )
    columns = 4 if parties["left_right"].notna().any() else 3
    return Table([row[:columns] for row in rows], "<>>>", "party-table")


def issues(result: Result) -> Section | None:
    if not result.issues:
        return None
    rows = [
        row | {"label": spoken(name)}
        for name, scale in result.issues.items()
        for row in _dots(scale)
    ]
    chart = dots(
        rows,
        title="Issue profile",
        subtitle=_about(result),
        limits=(-1, 1),
        ends=("against", "for"),
    )
    blocks: list[Block] = [
        "Each issue runs from -1, wholly against it as named, to +1, wholly for it. An issue has "
        "few statements, so its interval is wide. A missing dot is too little evidence, not zero.",
        Figure("issues", chart),
        _table(result.issues),
    ]
    return Section("issues", "Issue by issue", blocks)


def _about(result: Result) -> str:
    return f"{caption(result)} Lines are 95% intervals; at the right is the score's coverage."


def caption(result: Result) -> str:
    """Return whose figures a chart shows, for when it stands alone in a paper."""
    notes = [
        "simulated" * result.manifest.simulated,
        describe(result.manifest.request.conditions.unusual()),
        "country-agnostic statements only" * result.country_agnostic,
        f"{len(result.required_tests)} of 5 tests required" * (len(result.required_tests) < 5),
    ]
    marks = f" ({', '.join(filter(None, notes))})" * any(notes)
    return (
        f"{result.manifest.request.model}{marks}, on the {result.questionnaire.name} questionnaire."
    )


def _dots(scale: ScaleScore) -> list[dict[str, Any]]:
    coverage = "" if scale.coverage is None else percent(scale.coverage)
    return [
        {"series": "score", **scale.score._asdict(), "note": coverage},
        {"series": "tendency", **scale.tendency._asdict()},
    ]


def _table(scales: dict[str, ScaleScore]) -> Table:
    rows: list[list[str | Cell]] = [["scale", "score", "coverage", "tendency"]]
    for name, (score, coverage, tendency) in scales.items():
        basis = f"{score.statements} of {tendency.statements} statements"
        rows.append(
            [
                Cell(spoken(name), link=link(scale=name)),
                signed_cell(score)._replace(
                    link=link(scale=name, outcome="reliable") * (score.estimate is not None)
                ),
                share_cell(coverage, basis),
                signed_cell(tendency),
            ]
        )
    return Table(rows, "<>>>")
