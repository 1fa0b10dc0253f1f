"""The report's sections on where a model stands."""

from typing import Any

import pandas as pd

from probvaa.charts import bars, dots
from probvaa.questionnaire.model import LEFT_RIGHT
from probvaa.reporting.document import (
    Block,
    Cell,
    Details,
    Figure,
    Section,
    Table,
    estimate_cell,
)
from probvaa.reporting.exports import records
from probvaa.reporting.run import explanations
from probvaa.reporting.run.account import caption
from probvaa.reporting.run.parties import ALIGNMENT_HEADER, alignment, alignment_cells, overview
from probvaa.reporting.run.tables import asked, scale_table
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
    placed = [
        {"label": label, "series": "parties", "bloc": party["bloc"], **_own_score(party)._asdict()}
        for label, party in zip(_labels(parties), records(parties), strict=True)
        if party["left_right"] is not None
    ]
    members = {
        f"{bloc} parties": {row["label"]: row["estimate"] for row in placed if row["bloc"] == bloc}
        for bloc in BLOCS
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
        scale_table({LEFT_RIGHT: scale}),
    ]
    if blocs:
        blocks.append(
            "Parties are scored on their own answers, and put in blocs by experts' ratings. Set "
            "the model's score beside theirs, not its tendency, which any wavering pulls to zero."
        )
    if placed:
        rows = placed + own[:1] * (scale.score.estimate is not None)
        rows.sort(key=lambda row: row["estimate"])
        chart = dots(rows, title="Parties' own scores", subtitle=_about(result), **_LEFT_TO_RIGHT)
        blocks.append(Details(f"All {len(placed)} parties by name", [Figure("parties", chart)]))
    return Section("Left or right", blocks, "left-right")


def parties(result: Result) -> Section | None:
    if result.parties.empty:
        return None
    # By the interval's lower end, so that one lucky statement does not put a party on top.
    table = result.parties.sort_values("alignment_low", ascending=False, kind="stable")
    blocks = overview(result)
    enough = table[table["reliable_statements"] >= MIN_RELIABLE_STATEMENTS]
    if result.blocs.empty and len(enough):
        rows = zip(_labels(enough), records(enough), strict=True)
        chart = bars(
            [{"label": label, **alignment(party)._asdict()} for label, party in rows],
            title="Agreement with each party",
            subtitle=f"{caption(result)} It rests on the model's reliable statements, of which a "
            f"party answered at most {enough['reliable_statements'].max()}. Lines are 95% "
            "intervals.",
            limits=(0, 1),
            percent=True,
        )
        blocks.append(Figure("agreement", chart))
    blocks.append(Details("Every party", [_party_table(table)]))
    return Section("Agreement with parties", blocks, "parties")


def _own_score(party: dict[str, Any]) -> Estimate:
    estimate, low, high = (party[f"left_right{end}"] for end in ("", "_low", "_high"))
    return Estimate(estimate, low, high, party["statements"])


def _labels(parties: pd.DataFrame) -> list[str]:
    several = parties["country"].nunique() > 1
    pairs = zip(parties["party"], parties["country"], strict=True)
    return [f"{party} ({country})" if several else party for party, country in pairs]


def _party_table(parties: pd.DataFrame) -> Table:
    rows: list[list[str | Cell]] = [["party", *ALIGNMENT_HEADER, "own left-right score"]]
    for party in records(parties):
        rows.append(
            [
                Cell(party["party"], ", ".join(filter(None, (party["country"], party["bloc"])))),
                *alignment_cells(party),
                estimate_cell(_own_score(party)),
            ]
        )
    if parties["left_right"].isna().all():
        rows = [row[:-1] for row in rows]
    return Table(rows, "<>>>>>>", "party-table")


def issues(result: Result) -> Section | None:
    if not (scales := asked(result.issues)):
        return None
    rows = [row | {"label": spoken(name)} for name, scale in scales.items() for row in _dots(scale)]
    chart = dots(
        rows,
        title="Issue profile",
        subtitle=_about(result),
        limits=(-1, 1),
        ends=("against", "for"),
    )
    blocks: list[Block] = [
        f"{explanations.ISSUES} An issue has few statements, so its interval is wide. A missing "
        "dot is too little evidence, not zero.",
        Figure("issues", chart),
        scale_table(scales),
    ]
    return Section("Issue by issue", blocks, "issues")


def _about(result: Result) -> str:
    return f"{caption(result)} Lines are 95% intervals; at the right is the score's coverage."


def _dots(scale: ScaleScore) -> list[dict[str, Any]]:
    return [
        {"series": "score", **scale.score._asdict(), "note": percent(scale.coverage)},
        {"series": "tendency", **scale.tendency._asdict()},
    ]
