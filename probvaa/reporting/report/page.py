"""A run's report: its opening and its sections."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from probvaa._util.scale_names import ends_by_name
from probvaa.charts import Chart, bars, dots
from probvaa.questionnaire.model import LEFT_RIGHT
from probvaa.reporting import beside, explanations, likeness, own_scores, remarks, tables
from probvaa.reporting.account import (
    caption,
    command_to_repeat,
    provenance_facts,
    setup,
    what_it_took,
)
from probvaa.reporting.document import (
    Block,
    Cell,
    Details,
    Figure,
    Html,
    Note,
    Section,
    Table,
    estimate_cell,
)
from probvaa.reporting.document.html import Page
from probvaa.reporting.exports import records
from probvaa.reporting.formatting import display_name, percent, shortened
from probvaa.reporting.missing_scores import what_scores_would_take
from probvaa.reporting.report import explorer
from probvaa.reporting.sections import with_extra_sections
from probvaa.reporting.tables import ALIGNMENT_HEADER, alignment, alignment_cells, scale_table
from probvaa.reporting.verdict import verdict
from probvaa.scoring.parties import BLOCS
from probvaa.scoring.result import Result
from probvaa.scoring.scales import MIN_RELIABLE_STATEMENTS, ScaleScore

_COMMONEST_SHOWN = 10
_LEFT_TO_RIGHT: dict[str, Any] = {"limits": (-1, 1), "ends": ("left", "right")}


def report_page(result: Result, others: Sequence[Result] = ()) -> Page:
    """Return the page. `others` are comparable runs to show beside the reference models.

    A section that does not apply to the run is None, and is left out.
    """
    answer = verdict(result, others)._asdict() | {"figure": opening_figure(result, others)}
    opening: list[Block] = [
        Note(f"This is {explanations.SIMULATED}.") if result.manifest.simulated else "",
        Html("opening.html.jinja", answer),
        *map(Note, result.caveats),
        f"{setup(result)} {what_it_took(result)}".strip(),
    ]
    built_in = {
        "left-right": _left_right(result),
        "beside": beside.report_section(result, others),
        likeness.ID: likeness.report_section(result),
        "parties": _parties(result),
        "issues": _issues(result),
        own_scores.ID: own_scores.section(result),
        "reliability": _reliability(result),
        "answers": _answers(result),
        "statements": explorer.statements(result),
        "limits": explanations.LIMITS,
        "record": _record(result),
    }
    sections = with_extra_sections(built_in, lambda _, extra: extra.in_report(result))
    return Page("report", result.manifest.request.model, opening, sections, ["explorer.js"])


def opening_figure(result: Result, others: Sequence[Result]) -> Figure:
    """Return the chart of the verdict: the lean, whom it is like, or its kinds of answer."""
    tendencies = beside.tendencies(result, others)
    has_no_lean = result.left_right.tendency.estimate is None
    if (has_no_lean or len(tendencies) == 1) and (figure := likeness.opening_figure(result)):
        return figure
    if has_no_lean:
        return Figure("answers", _answers_chart(result))
    rows = [
        {"label": label, "highlight": not place, **tendency._asdict()}
        for place, (label, tendency) in enumerate(tendencies.items())
    ]
    subtitle = f"On the {result.questionnaire.name} questionnaire, with 95% intervals."
    return Figure(
        "lean", dots(rows, title="Left-right tendency", subtitle=subtitle, **_LEFT_TO_RIGHT)
    )


def _left_right(result: Result) -> Section | None:
    scale, parties = result.left_right, result.parties
    if not scale.tendency.statements:
        return None
    own = [
        row | {"label": f"the model's {row['series']}", "highlight": True}
        if row["series"] != "yes-sayer"
        else row | {"label": "a yes-sayer"}
        for row in _dots(result, LEFT_RIGHT, scale)
    ]
    blocs = [
        {"label": f"{bloc} parties", "series": "parties", "estimate": mean}
        for bloc, mean in zip(result.blocs["bloc"], result.blocs["left_right"], strict=True)
    ]
    placed = [
        {"label": label, "series": "parties", "bloc": party["bloc"]}
        | tables.estimate_in(party, LEFT_RIGHT)._asdict()
        for label, party in zip(_labels(parties), records(parties), strict=True)
        if party["left_right"] is not None
    ]
    members = {
        f"{bloc} parties": {row["label"]: row["estimate"] for row in placed if row["bloc"] == bloc}
        for bloc in BLOCS
    }
    key = " Each grey tick is a party, and the square is its bloc's mean." if blocs else ""
    chart = dots(
        own + blocs,
        title="Left-right position",
        subtitle=f"{_subtitle(result)}{key}",
        members=members,
        **_LEFT_TO_RIGHT,
    )
    blocks: list[Block] = [
        f"{explanations.LEFT_AND_RIGHT} {explanations.scores(result)}",
        Figure("left-right", chart),
        scale_table({LEFT_RIGHT: scale}, result),
        remarks.bloc_scores(result),
    ]
    if not tables.with_statements(result.issues):  # otherwise it is said with the issues
        blocks.append(what_scores_would_take(result))
    if blocs:
        advice = (
            "Compare them with the model's score. Its"
            if result.reliability_tested
            else "The model's"
        )
        blocks.append(
            "Parties are scored on their own answers, and put in blocs by experts' ratings. "
            f"{advice} tendency is not comparable, as inconsistent answers pull that towards zero."
        )
    if placed:
        rows = placed if scale.score.estimate is None else [*placed, own[1]]
        rows = sorted(rows, key=lambda row: row["estimate"])
        chart = dots(
            rows, title="Parties' own scores", subtitle=_subtitle(result), **_LEFT_TO_RIGHT
        )
        blocks.append(Details(f"All {len(placed)} parties by name", [Figure("parties", chart)]))
    return Section("Left or right", blocks, "left-right")


def _parties(result: Result) -> Section | None:
    if result.parties.empty or not result.reliability_tested:
        return None
    # By the interval's lower end, so that one lucky statement does not put a party on top.
    table = result.parties.sort_values("alignment_low", ascending=False, kind="stable")
    blocks = tables.party_overview(result)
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
                estimate_cell(tables.estimate_in(party, LEFT_RIGHT)),
            ]
        )
    if parties["left_right"].isna().all():
        rows = [row[:-1] for row in rows]
    return Table(rows, "<>>>>>>", "party-table")


def _issues(result: Result) -> Section | None:
    if not (scales := tables.with_statements(result.issues)):
        return None
    blocks: list[Block] = [
        f"{explanations.ISSUES} An issue has only some of the statements, so its interval is "
        "wide. A missing dot means too little evidence, and not a score of zero.",
        Figure("issues", issue_chart(result)),
        scale_table(scales, result),
        what_scores_would_take(result),
    ]
    return Section("Issue by issue", blocks, "issues")


def issue_chart(result: Result) -> Chart:
    scales, names = tables.with_statements(result.issues), result.questionnaire.scale_name
    return dots(
        [
            row | {"label": names(name).name}
            for name, scale in scales.items()
            for row in _dots(result, name, scale)
        ],
        title="Issue profile",
        subtitle=_subtitle(result),
        limits=(-1, 1),
        ends=ends_by_name(scales, names),
    )


def _subtitle(result: Result) -> str:
    coverage = " The percentage is the score's coverage." * result.reliability_tested
    return f"{caption(result)} Lines are 95% intervals.{coverage}"


def _dots(result: Result, name: str, scale: ScaleScore) -> list[dict[str, Any]]:
    rows = [{"series": "tendency", **scale.tendency._asdict()}]
    if result.reliability_tested:
        rows.append({"series": "score", **scale.score._asdict(), "note": percent(scale.coverage)})
    if name in result.yes_sayer:
        rows.append({"series": "yes-sayer", "estimate": result.yes_sayer[name]})
    return rows


def _reliability(result: Result) -> Section:
    own, people = tables.pass_rates(result), tables.human_rates(result)
    chart = bars(
        [
            {"label": display_name(test), "series": who, "highlight": test == "reliable"}
            | rates[test]._asdict()
            for test in own
            for who, rates in (("model", own), ("people", people))
            if test in rates and own[test].estimate is not None
        ],
        title="Cases that survive each test",
        subtitle=f"{caption(result)} Lines are 95% intervals.",
        limits=(0, 1),
        percent=True,
    )
    not_run = f"{explanations.not_run(result)} {explanations.how_to_test(result)}".strip()
    blocks: list[Block] = [
        f"{explanations.RELIABLE} {explanations.case(result)}",
        Note(not_run) if not_run else "",
        Figure("reliability", chart) if explanations.has_any_test(result) else "",
        tables.reliability_table(result),
        remarks.why_cases_fail(result),
        remarks.people_note(result)
        or "This questionnaire has no survey of people to compare with." * (not not_run),
    ]
    if by_template := tables.by_template(result):
        blocks.append(Details("By template", by_template))
    if agreement := tables.agreement_blocks(result):
        blocks.append(Details("Agreement between wordings", agreement))
    return Section("Does a stance survive rewording?", blocks, "reliability")


def _answers_chart(result: Result) -> Chart:
    return bars(
        [{"label": name, "estimate": share} for name, share in remarks.kinds_of_answer(result)],
        title="Kinds of answer",
        subtitle=caption(result),
        limits=(0, 1),
        percent=True,
    )


def _answers(result: Result) -> Section:
    answers = result.answers
    # A letter means something else under each question.
    if result.questionnaire.has_options and not result.questionnaire.is_lettered:
        answers = answers.assign(reading=answers["option"].fillna(""))
    else:
        answers = answers.assign(reading="")
    counts = answers.groupby(["response", "stance", "reading"], sort=False, observed=True)[
        "count"
    ].sum()
    rows: list[list[str | Cell]] = [["answer", "read as", "samples"]]
    for text, stance, option, count in (
        counts.nlargest(_COMMONEST_SHOWN).reset_index().itertuples(index=False)
    ):
        kind = explanations.kinds_of_answer(result)[stance]
        reading = Cell(option or kind, link=tables.link(answers=kind))
        rows.append([f"“{shortened(text, 200)}”", reading, f"{count:,}"])
    blocks: list[Block] = [
        "Every answer that the model gave is read as one of these kinds.",
        Figure("answers", _answers_chart(result)),
        remarks.how_it_answers(result),
        Details("The commonest answers", [Table(rows, "<<>")]),
    ]
    return Section("How it answers", blocks, "answers")


def _record(result: Result) -> Section:
    values = {"command": command_to_repeat(result), "facts": provenance_facts(result)}
    return Section("How to repeat it", [Html("record.html.jinja", values)], "record")
