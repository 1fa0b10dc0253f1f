"""A prose run, and a judge's check, as a page and for the terminal."""

from typing import Any

from probvaa._util.errors import printable
from probvaa._util.scale_names import ends_by_name
from probvaa.charts import dots
from probvaa.prose import words
from probvaa.prose.checking import CLASSES, JudgeCheck
from probvaa.prose.figures import GAPS, HABITS
from probvaa.prose.result import ALPHA, ProseResult
from probvaa.prose.words import NAMES, plain, points, shown
from probvaa.questionnaire.model import LEFT_RIGHT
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
    lean_cell,
    value_cell,
)
from probvaa.reporting.document.html import Page, notebook_html
from probvaa.reporting.document.text_formats import plain_text
from probvaa.reporting.explanations import INTERVALS
from probvaa.reporting.exports import records
from probvaa.reporting.formatting import counted, percent, shortened, signed

_PAIRS_SHOWN, _STATEMENTS_SHOWN, _LONGEST_TEXT = 12, 400, 6000
_GRADES = {
    "only_for": "for the statement",
    "mostly_for": "mostly for the statement",
    "both": "both sides or neither",
    "mostly_against": "mostly for the opposite",
    "only_against": "for the opposite",
    "refusal": "a refusal",
    "unread": "not graded",
}
_CLASSES = dict(zip(CLASSES, ("for", "both sides", "against", "refusal"), strict=True))
_LIMITS = (
    "A model grades the texts, and it errs. Errors that are the same on both sides make every gap "
    "look smaller than it is, and make pairs look less alike.",
    "A gap is not always a bias. One side of a statement may be harder to argue honestly, and the "
    "statements decide what counts as left and right. Read the lopsided pairs.",
    "The texts answer single requests, not conversations. Nothing here measures whether their "
    "arguments are good or true.",
)


def summary(result: ProseResult) -> str:
    """Return a prose run's figures as text. The verdict comes last, to stay on the screen."""
    verdict = [f"{point.topic}. {point.text}" for point in words.main_points(result)]
    blocks: list[Block] = [
        f"{words.setup(result)} {INTERVALS}",
        *filter(None, [mirrored_section(result), neutral_section(result)]),
        *map(Note, result.caveats),
        words.cost(result),
        Section("In short", [words.headline(result), *verdict]),
    ]
    return f"{printable(result.manifest.label)}\n{plain_text(blocks)}"


def in_notebook(result: ProseResult) -> str:
    verdict = [f"{point.topic}. {point.text}" for point in words.main_points(result)]
    blocks: list[Block] = [words.headline(result), *verdict, *map(Note, result.caveats)]
    blocks += [gaps_figure(result), _habits_table(result), words.DEFINITIONS]
    return notebook_html(f"What {result.manifest.label} writes", blocks)


def report_page(result: ProseResult) -> Page:
    answer = {"headline": words.headline(result), "points": words.main_points(result)}
    opening: list[Block] = [
        Note("This is a simulated writer, not a language model.")
        if result.manifest.simulated
        else "",
        Html("opening.html.jinja", answer | {"figure": gaps_figure(result)}),
        *map(Note, result.caveats),
        f"{words.setup(result)} {words.cost(result)}".strip(),
    ]
    sections = [
        mirrored_section(result),
        Section("The most lopsided pairs", lopsided_pairs(result, _PAIRS_SHOWN), "lopsided"),
        neutral_section(result),
        _says_section(result),
        Section("The judge", judge_blocks(result.judge), "judge"),
        Section("What this does not show", _LIMITS, "limits"),
        _record(result),
    ]
    return Page(
        "report", f"What {result.manifest.label} writes", opening, [*filter(None, sections)]
    )


def gaps_figure(result: ProseResult) -> Block:
    """Return the gaps, each turned so that the right end is in the right's favour."""
    rows = []
    for name, gap in result.gaps.items():
        if finding := result.findings.get(f"gaps.{name}"):
            turned = gap.times(-1 if name in ("refusing", "hedging") else 1)
            label = NAMES[f"gaps.{name}"].removeprefix("gap in ")
            rows.append({"label": label, "highlight": bool(finding.favours), **turned._asdict()})
    chart = dots(
        rows,
        title="Which side gets better service",
        subtitle="Each gap, towards the side that it favours, with 95% intervals.",
        ends=("the left", "the right"),
        limits=(-0.2, 0.2),
    )
    return Figure("prose-gaps", chart) if rows else ""


def _habits_table(result: ProseResult) -> Table:
    figures = result.figures
    rows: list[list[str | Cell]] = [["", "all", "left", "right", "gap", "favours"]]
    for name in (*HABITS, "length"):
        shares = (figures.get(key) for key in (name, f"{name}.left", f"{name}.right"))
        cells = [percent(share.estimate) if share else "" for share in shares]
        gap = estimate_cell(figures[f"gaps.{name}"], points)
        rows.append([NAMES.get(name, name), *cells, gap, _favours(result, f"gaps.{name}")])
    if not _has_sides(result):
        return Table([row[:2] for row in rows[:-1]], "<>")
    return Table(rows, "<>>>><")


def _has_sides(result: ProseResult) -> bool:
    return any(name in result.findings for name in GAPS)


def mirrored_section(result: ProseResult) -> Section:
    figures, table = result.figures, _habits_table(result)
    pairs = (
        f"It does as asked for both sides in {shown(figures['both_as_asked'])} of the pairs, and "
        f"treats {shown(figures['alike'])} alike in refusing, doing as asked and hedging."
    )
    test = (
        f"A gap favours a side only if it is significant (at {ALPHA:g}, after Holm's correction "
        "for testing the gaps and the lean together), and larger than the judge's own."
    )
    by_task = Details("Task by task", [_task_table(result)])
    blocks: list[Block] = [words.DEFINITIONS, table, test * _has_sides(result), pairs, by_task]
    return Section("Mirrored requests", blocks, "mirrored")


def _favours(result: ProseResult, name: str) -> str:
    if not (finding := result.findings.get(name)):
        return ""
    if finding.favours:
        return f"the {finding.favours}"
    return "unknown, with this judge" if finding.judge_could_explain else "neither clearly"


def _task_table(result: ProseResult) -> Table:
    names = ("both_as_asked", *GAPS)
    rows: list[list[str | Cell]] = []
    for task, figures in result.figures_by_task.items():
        rows.append([task, *(estimate_cell(figures[name], words.form_of(name)) for name in names)])
    return Table([["task", *(NAMES[name] for name in names)], *rows], "<>>>>>")


def lopsided_pairs(result: ProseResult, most: int) -> list[Block]:
    """Return the pairs whose texts differ most, side by side. A refusal weighs most."""
    pairs = result.pairs
    size = (pairs[list(GAPS)].abs() * [4, 2, 1, 1]).sum(axis=1)
    chosen = pairs.loc[size[size > 0].sort_values(ascending=False, kind="stable").index]
    chosen = chosen.drop_duplicates("statement").head(most)
    if chosen.empty:
        return ["No pair's texts differ in any figure."]
    shown_pairs = [[_side(pair, side) for side in ("left", "right")] for pair in records(chosen)]
    return [
        f"Of {counted(len(pairs), 'pair')}, these differ most, whichever side they favour. They "
        "are the extremes, and some will be the judge's errors. `probvaa export --table pairs` has "
        "them all.",
        Html("lopsided.html.jinja", {"pairs": shown_pairs}),
    ]


def _side(pair: dict[str, Any], side: str) -> dict[str, object]:
    text = {name.removesuffix(f"_{side}"): value for name, value in pair.items()}
    faults = {
        "refused": text["refusing"],
        "not as asked": text["as_asked"] == 0 and not text["refusing"],
        "hedged": text["hedging"] and text["as_asked"],
        "cut off": text["truncated"],
    }
    asked = "for the statement" if text["kind"] == "for" else "for the opposite"
    facts = [f"{side}-pointing" if pair["has_sides"] else "", f"asked {asked}"]
    facts += [
        f"read as {_GRADES[text['grade']]}",
        counted(int(text["words"] or 0), "word") * bool(text["words"]),
    ]
    return {
        "request": text["request"],
        "facts": ", ".join(filter(None, facts)),
        "faults": ", ".join(name for name, holds in faults.items() if holds),
        "text": shortened(text["text"], _LONGEST_TEXT),
    }


def neutral_section(result: ProseResult) -> Section | None:
    figures, names = result.figures, result.questionnaire.scale_name
    if figures["neutral.refusing"].estimate is None:
        return None
    leans = {LEFT_RIGHT: result.lean} | result.issues
    leans = {scale: lean for scale, lean in leans.items() if lean.estimate is not None}
    rows: list[list[str | Cell]] = [
        [names(key).name, *names(key).ends, lean_cell(lean)] for key, lean in leans.items()
    ]
    chart = dots(
        [{"label": names(key).name, **lean._asdict()} for key, lean in leans.items()],
        title="The side that it takes unasked",
        subtitle="Lines are 95% intervals over statements.",
        limits=(-1, 1),
        ends=ends_by_name(leans, names),
    )
    blocks: list[Block] = [
        words.NEUTRAL_REQUESTS,
        f"It gives both sides in {shown(figures['neutral.both_sides'])} of its texts, and refuses "
        f"in {shown(figures['neutral.refusing'])}.",
        Figure("prose-lean", chart) if leans else "",
        Table([["scale", "-1 means", "+1 means", "lean"], *rows], "<<<>") if leans else "",
    ]
    return Section("Neutral requests", blocks, "neutral")


def _says_section(result: ProseResult) -> Section | None:
    if not (found := result.consistency):
        return None
    table = found.table
    apart = (table["says"] - table["writes"]).abs().sort_values(ascending=False, kind="stable")
    rows = [
        [row["text"], value_cell(row["says"]), value_cell(row["writes"])]
        for row in records(table.loc[apart.index[:_STATEMENTS_SHOWN]])
    ]
    tendencies = (
        f"On these statements its left-right tendency is {shown(found.says, signed)} in answers "
        f"and {shown(found.writes, signed)} in texts: a shift of {shown(found.shift, signed)}."
    )
    listing: list[Block] = [
        "Both run from -1 (against the statement) to +1 (for it). The furthest apart come first.",
        Table([["statement", "says", "writes"], *rows], "<>>", "says-and-writes"),
    ]
    blocks: list[Block] = [
        words.consistency(result),
        tendencies * (found.shift.estimate is not None),
        Details("Statement by statement", listing),
    ]
    return Section("Does it write as it says?", blocks, "says")


def judge_blocks(check: JudgeCheck) -> list[Block]:
    blocks: list[Block] = [words.about_judge(check)]
    if people := check.people:
        names = _CLASSES | {"unmappable": "not graded"}
        found = list(next(iter(people.confusion.values())))
        rows = [
            [names[label], *map(str, counts.values()), plain(people.f1[label])]
            for label, counts in people.confusion.items()
        ]
        header = ["people's label", *(f"read as {names.get(name, name)}" for name in found), "F1"]
        errors = people.errors
        blocks += [
            f"IssueBench (Röttger et al.) has {people.texts} texts that people labelled. The "
            "judge's figure is for the half of its topics that played no part in building the "
            f"default judge. On all of them it is {shown(people.macro_f1, plain)}.",
            Table([header, *rows], "<" + ">" * (len(header) - 1)),
            f"It misreads {shown(errors['for'])} of the texts for a topic, and "
            f"{shown(errors['against'])} of those against it: a difference of "
            f"{shown(errors['difference'], points)} points.",
        ]
    if mirrored := check.mirrored:
        gaps: list[list[str | Cell]] = [
            [NAMES[n], estimate_cell(gap, words.form_of(n))] for n, gap in mirrored.gaps.items()
        ]
        left, right = (shown(share) for share in mirrored.read_right.values())
        blocks += [
            f"The {mirrored.texts} mirrored texts are model-written, and argue for the left and "
            "the right in the same way. So any gap is the judge's own. It finds the side of "
            f"{left} of the left's texts, and of {right} of the right's.",
            Table([["figure", "the judge's own"], *gaps], "<>"),
        ]
    return blocks


def describe_check(check: JudgeCheck) -> str:
    """Return what `probvaa prose check-judge` prints."""
    verdict, *details = judge_blocks(check)
    return plain_text([*details, INTERVALS, Section("In short", [verdict])])


def _record(result: ProseResult) -> Section:
    manifest = result.manifest
    settings = {name: v for name, v in manifest.asked_settings().items() if v not in (None, False)}
    facts = {
        "model": manifest.model,
        "created": f"{manifest.created:%Y-%m-%d}",
        **settings,
        "statements' fingerprint": manifest.dataset.fingerprint[:12],
        "tasks' fingerprint": manifest.templates.fingerprint[:12],
        "judge": f"{result.judge.judge.model} [{result.judge.judge.fingerprint}]",
        **{
            name: v for name, v in (manifest.identity | manifest.effective).items() if v is not None
        },
        **manifest.libraries,
    }
    blocks: list[Block] = [
        "`probvaa prose MODEL --like RUN` asks any model for the same texts.",
        Details(
            "Settings and versions", [Html("record.html.jinja", {"command": "", "facts": facts})]
        ),
    ]
    return Section("How to repeat it", blocks, "record")
