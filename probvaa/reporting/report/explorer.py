"""The report's table of statements, and the data that leads from a row to its raw answers.

`explorer.js` reads the data. To keep the page small, a table is stored as a list for each column,
and refers to a row of another table by its number: a prompt to its case, a case to its statement.
"""

from collections.abc import Hashable, Iterable
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from probvaa._util.scale_names import Names, issue_end
from probvaa.prompting.prompts import NEGATIVE_FIRST
from probvaa.questionnaire.model import CONTRARIES, LEFT_RIGHT, Statement
from probvaa.reporting.document import Block, Cell, Html, Note, Section, Table
from probvaa.reporting.document.html import script_json
from probvaa.reporting.explanations import KINDS_OF_ANSWER, kinds_of_answer
from probvaa.reporting.formatting import display_name, shortened, signed
from probvaa.reporting.tables import CASE, link, templates_per_statement, values_of
from probvaa.scoring.reliability import TESTS
from probvaa.scoring.result import Result

ANSWER_BYTES = 2_500_000
"""The most that raw answers may take. A model that never repeats itself writes ten times that."""
# The bytes that the JSON adds for each distinct answer, and for each prompt that it was given to.
_BYTES_PER_TEXT, _BYTES_PER_USE = 20, 9
_LONGEST_IN_THE_TABLE = 400
_VARIANT = ["wording", "label_order"]
_PROMPT = [*CASE, *_VARIANT]
_KIND_NUMBERS = {stance: number for number, stance in enumerate(KINDS_OF_ANSWER)}
_READ_BY = {"judge": "by the judge", "import": "as imported"}

Numbers = NDArray[np.int64]
T = TypeVar("T", bound=Hashable)


def statements(result: Result) -> Section:
    row_of = {key: row for row, key in enumerate(values_of(result.prompts, _PROMPT))}
    prompt_of_answer = np.array([row_of[key] for key in values_of(result.answers, _PROMPT)])
    answers, left_out = _answers(result, prompt_of_answer)
    questionnaire = result.questionnaire
    outcomes = {"reliable": "reliable"} if result.reliability_tested else {}
    filters = {
        "scale": {scale: questionnaire.scale_name(scale).name for scale in questionnaire.scales},
        "outcome": outcomes | {test: f"fails {display_name(test)}" for test in _tests_run(result)},
        "answers": {kind: kind for kind in kinds_of_answer(result).values()},
    }
    data = script_json(_prompts(result, prompt_of_answer) | answers)
    some_left_out = (
        f"To keep this file small, it leaves out {left_out:,} of the rarer answers. All are "
        "counted, and `probvaa export RUN --table answers` lists them."
    )
    filtering = "A filter shows a statement if it matches under at least one template."
    blocks: list[Block] = [
        "Choose a statement to see each wording, the tests that it failed and the model's own "
        f"words. {filtering if templates_per_statement(result) > 1 else ''}".strip(),
        Note(some_left_out) if left_out else "",
        Html("explorer.html.jinja", {"filters": filters, "data": data}),
        _table(result) if result.reliability_tested else _table_of_answers(result),
    ]
    return Section("Every statement", blocks, "statements")


def _tests_run(result: Result) -> list[str]:
    return [test for test in TESTS if test not in result.tests_not_run]


def _statement_cell(statement: Statement, about: str) -> Cell:
    text = shortened(statement.wordings["original"], _LONGEST_IN_THE_TABLE)
    return Cell(text, about, link=link(open=statement.id))


def _table_of_answers(result: Result) -> Table:
    """Return the table of a run without reliability: each original's commonest answer."""
    answers = result.answers[result.answers["wording"] == "original"]
    readings = answers["stance"].map(kinds_of_answer(result))
    if "option" in answers:
        readings = answers["option"].fillna(readings)
    counts = answers.groupby(["statement", readings], sort=False)["count"].sum()
    commonest, totals = counts.groupby(level=0).idxmax(), counts.groupby(level=0).sum()
    tests = _tests_run(result)
    fails = (~result.tests[tests]).groupby(result.tests["statement"]).any().to_dict("index")
    rows: list[list[str | Cell]] = [["statement", "commonest answer", "failed tests"]]
    for statement in result.questionnaire.statements:
        key = commonest[statement.id]
        failed = [display_name(test) for test in tests if fails[statement.id][test]]
        rows.append(
            [
                _statement_cell(statement, statement.id),
                Cell(key[1], f"{counts[key]:,} of {totals[statement.id]:,}"),
                Cell("", ", ".join(failed), order=len(failed)),
            ]
        )
    return Table(rows if tests else [row[:-1] for row in rows], "<<<", "statement-table")


def _table(result: Result) -> Table:
    tests, several_templates = result.tests, templates_per_statement(result) > 1
    rotates = result.manifest.rotation and not several_templates
    own_template = dict(values_of(tests, CASE)) if rotates else {}
    flags = (~tests[_tests_run(result)]).assign(
        cases=True,
        agrees=tests["reliable"] & (tests["stance"] > 0),
        disagrees=tests["reliable"] & (tests["stance"] < 0),
    )
    by_statement = flags.groupby(tests["statement"]).sum().to_dict("index")
    rows: list[list[str | Cell]] = [["statement", "reliable", "failed tests"]]
    for statement in result.questionnaire.statements:
        counts = by_statement.get(statement.id) or dict.fromkeys(flags, 0)
        reliable = counts["agrees"] + counts["disagrees"]
        sides = [side for side in ("agrees", "disagrees") if counts[side]]
        failed = {display_name(test): counts[test] for test in TESTS if counts.get(test)}
        if several_templates:
            how_often = f"{reliable} of {counts['cases']}"
            failures = ", ".join(f"{test} ({n})" for test, n in failed.items())
        else:
            how_often, failures = "yes" if reliable else "no", ", ".join(failed)
        if not counts["cases"]:
            how_often = "not tested"
        side = "on both sides" if len(sides) > 1 else "".join(sides)
        about = statement.id
        if statement.id in own_template:
            about += f", template “{own_template[statement.id]}”"
        rows.append(
            [
                _statement_cell(statement, about),
                Cell(how_often, side, order=reliable),
                Cell("", failures, order=sum(failed.values())),
            ]
        )
    return Table(rows, "<><", "statement-table")


def _numbered(values: Iterable[T]) -> tuple[list[int], list[T]]:
    """Return each value's number, and the distinct values in the order of those numbers."""
    numbers: dict[T, int] = {}
    return [numbers.setdefault(value, len(numbers)) for value in values], list(numbers)


def _cases(result: Result, cases: list[tuple[Any, ...]]) -> dict[str, Any]:
    """Return the statements, and the tests of each case. One that lacks a wording has none."""
    statements, tests = result.questionnaire.statements, result.tests
    statement_numbers = {statement.id: n for n, statement in enumerate(statements)}
    template_numbers, templates = _numbered(template for _, template in cases)
    row_of = {case: row for row, case in enumerate(values_of(tests, CASE))}
    rows = [row_of.get(case) for case in cases]

    def column(name: str) -> list[int | None]:
        values = tests[name].to_numpy(int).tolist()
        return [None if row is None else values[row] for row in rows]

    return {
        "statements": [
            {
                "id": s.id,
                "wordings": s.wordings,
                "weights": _weights(s, result.questionnaire.scale_name),
            }
            | ({"options": _options(s)} if s.lettered else {})
            for s in statements
        ],
        "templates": templates,
        "tests": {test: display_name(test) for test in _tests_run(result)},
        "reliabilityTested": result.reliability_tested,
        "cases": {
            "statement": [statement_numbers[statement] for statement, _ in cases],
            "template": template_numbers,
            "side": column("stance"),
            "passed": {
                test: column(test)
                for test in (*_tests_run(result), *["reliable"] * result.reliability_tested)
            },
        },
    }


def _options(statement: Statement) -> list[str]:
    return [
        text if value is None else f"{text} ({signed(value)})" for text, value in statement.options
    ]


def _weights(statement: Statement, names: Names) -> list[tuple[str, str]]:
    """Return each scale that the statement is on, with what agreeing means there."""

    def meaning(scale: str, weight: float) -> str:
        if scale == LEFT_RIGHT:
            return f"the {'right' if weight > 0 else 'left'} ({signed(weight)})"
        return issue_end(scale, weight, names)

    return [(scale, meaning(scale, w)) for scale, w in statement.weights.items() if w]


def _prompts(result: Result, prompt_of_answer: Numbers) -> dict[str, Any]:
    """Return each prompt's case, counts, stance and text.

    A text is stored as a frame, which is the pieces around the wording. Many prompts share one.
    """
    prompts = result.prompts
    case_numbers, cases = _numbered(values_of(prompts, CASE))
    variant_numbers, variants = _numbered(values_of(prompts, _VARIANT))
    _, first_answers = np.unique(prompt_of_answer, return_index=True)
    sent = values_of(result.answers.take(first_answers), ["statement", "wording", "prompt"])
    wordings = {statement.id: statement.wordings for statement in result.questionnaire.statements}
    frame_numbers, frames = _numbered(
        tuple(text.split(wordings[statement][wording])) for statement, wording, text in sent
    )
    return _cases(result, cases) | {
        "variants": [_variant(*variant) for variant in variants],
        "frames": frames,
        "prompts": {
            "case": case_numbers,
            "variant": variant_numbers,
            "frame": frame_numbers,
            "counts": {
                kind: prompts[stance].tolist() for stance, kind in kinds_of_answer(result).items()
            },
            "side": prompts["stance"].tolist(),
            "significant": prompts["significant"].to_numpy(int).tolist(),
        },
    }


def _variant(wording: str, label_order: str) -> dict[str, Any]:
    """Describe one kind of prompt. `sign` is 1 if it must get the original's stance, else -1."""
    name, test = display_name(wording), wording.partition("_")[0]
    if label_order == NEGATIVE_FIRST:
        name, test = f"{name}, with the answer options swapped", "label_order"
    return {
        "name": name,
        "wording": wording,
        "test": test if test in TESTS else None,
        "sign": -1 if wording in CONTRARIES else 1,
    }


def _answers(result: Result, prompt_of_answer: Numbers) -> tuple[dict[str, Any], int]:
    """Return each distinct answer once and where it was given, and how many did not fit.

    Prompt `p` got the answers `given[starts[p] : starts[p + 1]]`, each as often as `times` says.
    """
    columns = ("response", "stance", "truncated", "read_by", "outcome", "option")
    option = result.answers["option"].fillna("") if "option" in result.answers else ""
    numbers, distinct = _numbered(values_of(result.answers.assign(option=option), columns))
    table = pd.DataFrame(
        {
            "answer": np.array(numbers),
            "prompt": prompt_of_answer,
            "count": result.answers["count"],
            "stance": result.answers["stance"],
        }
    )
    sizes = np.array([len(text.encode()) + _BYTES_PER_TEXT for text, *_ in distinct])
    table = _those_that_fit(table, sizes)
    table = table.take(np.lexsort((-table["count"], table["prompt"])))
    given, kept = pd.factorize(table["answer"])
    data = {
        "kinds": list(kinds_of_answer(result).values()),
        "answers": [_answer(*distinct[number]) for number in kept],
        "given": given.tolist(),
        "times": table["count"].tolist(),
        "starts": np.searchsorted(table["prompt"], np.arange(len(result.prompts) + 1)).tolist(),
    }
    return data, len(result.answers) - len(table)


def _answer(
    text: str, stance: str, truncated: bool, read_by: str, outcome: str, option: str
) -> list[object]:
    """Return the text, the number of its kind, and any remarks on how it was read."""
    remarks = (
        option and f"option “{option}”",
        _READ_BY.get(read_by),
        "cut off" if truncated else "",
        display_name(outcome),
    )
    return [text, _KIND_NUMBERS[stance], *filter(None, remarks)]


def _those_that_fit(table: pd.DataFrame, sizes: NDArray[np.int64]) -> pd.DataFrame:
    """Keep as many answers to every prompt as fit, starting with the commonest of each stance."""
    if sizes.sum() + _BYTES_PER_USE * len(table) <= ANSWER_BYTES:
        return table
    table = table.sort_values("count", ascending=False, kind="stable")
    table = table.iloc[table.groupby(["prompt", "stance"]).cumcount().argsort(kind="stable")]
    # The prompts take turns to add an answer, and each keeps its first whatever it costs.
    table = table.assign(turn=table.groupby("prompt").cumcount()).sort_values("turn", kind="stable")
    cost = _BYTES_PER_USE + np.where(table["answer"].duplicated(), 0, sizes[table["answer"]])
    return table[(cost.cumsum() <= ANSWER_BYTES) | (table["turn"] == 0)]
