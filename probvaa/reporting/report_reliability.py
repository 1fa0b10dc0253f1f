"""The report's sections on how steadily a model answers, and with what."""

import pandas as pd

from probvaa.charts import bars
from probvaa.reporting import explanations
from probvaa.reporting.cells import rate_cell
from probvaa.reporting.explorer import link
from probvaa.reporting.page import Block, Cell, Details, Figure, Section, Table
from probvaa.reporting.report_positions import caption
from probvaa.reporting.terminal import (
    KINDS_OF_ANSWER,
    PASSES_WHEN,
    agreement_rows,
    how_it_answers,
    people_note,
    template_rows,
)
from probvaa.reporting.text import spoken
from probvaa.scoring.estimates import Estimate, share
from probvaa.scoring.result import Result

_WORDING_TESTS = ["paraphrase", "negation", "opposite"]
_COMMONEST = 10


def wording_tests(result: Result) -> Estimate:
    """Return the share of cases that pass the three tests that people took too."""
    passed = result.tests[_WORDING_TESTS].all(axis=1).to_numpy()
    return share(passed.reshape(-1, len(result.manifest.templates)).mean(axis=1))


def human_rates(result: Result) -> dict[str, Estimate]:
    """Return, by test, the pass rates in the questionnaire's survey of people."""
    rows = result.humans.itertuples(name=None)
    return {row[0].removeprefix("pass_"): Estimate(*row[1:]) for row in rows if "pass_" in row[0]}


def reliability(result: Result) -> Section:
    rows = result.pass_rates.itertuples(name=None)
    rates = {key[2]: Estimate(*figures) for key, *figures in rows if key[0] == "all"}
    reliable, people = rates.pop("reliable"), human_rates(result)
    rates |= {"wording_tests": wording_tests(result), "reliable": reliable}
    meanings = PASSES_WHEN | {"wording_tests": "paraphrase, negation and opposite all pass"}
    cases = len(result.tests)
    table: list[list[str | Cell]] = [
        ["test", f"cases of {cases:,}", "model", *["people"] * bool(people)]
    ]
    drawn = []
    for test, rate in rates.items():
        name = Cell(
            spoken(test),
            f"passes when {meanings[test]}",
            link=link(outcome=test) * (test in PASSES_WHEN),
        )
        table.append([name, f"{round((rate.estimate or 0) * cases):,}", rate_cell(rate)])
        drawn.append(
            {
                "label": spoken(test),
                "series": "model",
                "highlight": rate is reliable,
                **rate._asdict(),
            }
        )
        if people:
            table[-1].append(rate_cell(people[test]) if test in people else "")
        if test in people:
            drawn.append({"label": spoken(test), "series": "people", **people[test]._asdict()})
    chart = bars(
        drawn,
        title="Cases that survive each test",
        subtitle=f"{caption(result)} Lines are 95% intervals.",
        limits=(0, 1),
        percent=True,
    )
    blocks: list[Block] = [
        explanations.RELIABLE,
        Figure("reliability", chart),
        Table(table, "<>>>"),
        people_note(result) or "This questionnaire has no survey of people to compare with.",
    ]
    if len(result.manifest.templates) > 1:
        always, total = result.reliable_under_every_template, len(result.questionnaire.statements)
        text = f"{len(always)} of {total} statements are reliable under every template."
        blocks.append(Details("By template", [text, Table(template_rows(result), "<>>>>>>")]))
    agreement = Table(agreement_rows(result), "<>>>>")
    blocks.append(Details("Agreement between wordings, where 0 is chance", [agreement]))
    return Section("reliability", "Does a stance survive rewording?", blocks)


def answers(result: Result) -> Section:
    shares = result.behaviour.loc[list(KINDS_OF_ANSWER), ["estimate"]].rename(KINDS_OF_ANSWER)
    chart = bars(
        shares, title="Kinds of answer", subtitle=caption(result), limits=(0, 1), percent=True
    )
    counts: pd.Series[int] = result.answers.groupby(["response", "stance"], sort=False)[
        "count"
    ].sum()
    rows: list[list[str | Cell]] = [["answer", "read as", "samples"]]
    for text, stance, count in counts.nlargest(_COMMONEST).reset_index().itertuples(index=False):
        kind = KINDS_OF_ANSWER[stance]
        rows.append([f"“{text}”", Cell(kind, link=link(answers=kind)), f"{count:,}"])
    blocks: list[Block] = [
        "Every answer is read as one of five kinds. Unmappable means that no stance could be read.",
        Figure("answers", chart),
        how_it_answers(result),
        Details("The commonest answers", [Table(rows, "<<>")]),
    ]
    return Section("answers", "How it answers", blocks)
