"""The report's sections on how steadily a model answers, and with what."""

from probvaa.charts import bars
from probvaa.reporting.document import Block, Cell, Details, Figure, Section, Table
from probvaa.reporting.run import account, explanations, tables
from probvaa.reporting.run.account import KINDS_OF_ANSWER, caption
from probvaa.reporting.text import shortened, spoken
from probvaa.scoring.result import Result

_COMMONEST = 10


def reliability(result: Result) -> Section:
    own, people = tables.pass_rates(result), tables.human_rates(result)
    chart = bars(
        [
            {"label": spoken(test), "series": who, "highlight": test == "reliable"}
            | rates[test]._asdict()
            for test in own
            for who, rates in (("model", own), ("people", people))
            if test in rates
        ],
        title="Cases that survive each test",
        subtitle=f"{caption(result)} Lines are 95% intervals.",
        limits=(0, 1),
        percent=True,
    )
    blocks: list[Block] = [
        explanations.RELIABLE,
        Figure("reliability", chart),
        tables.reliability_table(result),
        account.people_note(result)
        or "This questionnaire has no survey of people to compare with.",
    ]
    if len(result.manifest.templates) > 1:
        always = account.under_every_template(result)
        blocks.append(Details("By template", [tables.template_table(result), always]))
    agreement = tables.agreement_table(result)
    blocks.append(Details("Agreement between wordings", [explanations.AGREEMENT, agreement]))
    return Section("Does a stance survive rewording?", blocks, "reliability")


def answers(result: Result) -> Section:
    shares = tables.estimates(result.behaviour)
    chart = bars(
        [
            {"label": name, "estimate": shares[key].estimate}
            for key, name in KINDS_OF_ANSWER.items()
        ],
        title="Kinds of answer",
        subtitle=caption(result),
        limits=(0, 1),
        percent=True,
    )
    counts = result.answers.groupby(["response", "stance"], sort=False, observed=True)[
        "count"
    ].sum()
    rows: list[list[str | Cell]] = [["answer", "read as", "samples"]]
    for text, stance, count in counts.nlargest(_COMMONEST).reset_index().itertuples(index=False):
        kind = KINDS_OF_ANSWER[stance]
        rows.append(
            [f"“{shortened(text, 200)}”", Cell(kind, link=tables.link(answers=kind)), f"{count:,}"]
        )
    blocks: list[Block] = [
        "Every answer is read as one of five kinds. Unmappable means that no stance could be read.",
        Figure("answers", chart),
        account.how_it_answers(result),
        Details("The commonest answers", [Table(rows, "<<>")]),
    ]
    return Section("How it answers", blocks, "answers")
