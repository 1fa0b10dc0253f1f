"""The report's statement table, and the data that leads from a row to its raw answers."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from probvaa.prompting.prompts import NEGATIVE_FIRST, VARIANTS
from probvaa.questionnaire.model import CONTRARIES, LEFT_RIGHT, Statement
from probvaa.reporting.account import KINDS_OF_ANSWER
from probvaa.reporting.document import Block, Cell, Html, Note, Section, Table
from probvaa.reporting.document.html import prose, script_json
from probvaa.reporting.tables import link
from probvaa.reporting.text import signed, spoken
from probvaa.runs.stances import STANCES
from probvaa.scoring.reliability import TESTS, prompt_stances, significant
from probvaa.scoring.result import Result

ANSWER_BYTES = 3_000_000
"""The room for raw answers. A model that never repeats itself writes ten times as much."""


def statements(result: Result) -> Section:
    answers, left_out = _answers(result)
    filters = {
        "scale": {scale: spoken(scale) for scale in result.questionnaire.scales},
        "outcome": {"reliable": "reliable"} | {test: f"fails {spoken(test)}" for test in TESTS},
        "answers": {kind: kind for kind in KINDS_OF_ANSWER.values()},
    }
    data = script_json(_cases(result) | _prompts(result) | answers)
    shortened = prose(
        f"To keep this file small, it leaves out {left_out:,} of the rarer answers. All are "
        "counted, and `probvaa export RUN --table answers` lists them."
    )
    blocks: list[Block] = [
        "Choose a statement to see each wording, the tests that it failed and the model's own "
        "words. A filter keeps the statements to which it applies under at least one template.",
        Note(shortened) if left_out else "",
        Html("explorer.html.jinja", {"filters": filters, "data": data}),
        _table(result),
    ]
    return Section("Every statement", blocks, "statements")


def _table(result: Result) -> Table:
    templates, tests = len(result.manifest.templates), result.tests
    failures = (~tests[list(TESTS)]).to_numpy().reshape(-1, templates, len(TESTS)).sum(axis=1)
    kept = (tests["stance"] * tests["reliable"]).to_numpy().reshape(-1, templates)
    rows: list[list[str | Cell]] = [["statement", "reliable", "failed tests"]]
    for statement, stances, failed in zip(
        result.questionnaire.statements, kept.tolist(), failures.tolist(), strict=True
    ):
        sides = {"agrees": stances.count(1), "disagrees": stances.count(-1)}
        reliable = sum(sides.values())
        named = [
            f"{spoken(t)}{f' ({n})' * (templates > 1)}"
            for t, n in zip(TESTS, failed, strict=True)
            if n
        ]
        rows.append(
            [
                Cell(statement.wordings["original"], statement.id, link=link(open=statement.id)),
                Cell(
                    f"{reliable} of {templates}" if templates > 1 else "yes" if reliable else "no",
                    "on both sides" if all(sides.values()) else "".join(filter(sides.get, sides)),
                    order=reliable,
                ),
                Cell("", ", ".join(named), order=sum(failed)),
            ]
        )
    return Table(rows, "<><", "statement-table")


def _cases(result: Result) -> dict[str, Any]:
    return {
        "statements": [
            {"id": s.id, "wordings": s.wordings, "weights": _weights(s)}
            for s in result.questionnaire.statements
        ],
        "templates": [template.id for template in result.manifest.templates],
        "variants": [_variant(*variant) for variant in VARIANTS],
        "tests": {test: spoken(test) for test in TESTS},
        "passed": {test: result.tests[test].astype(int).tolist() for test in (*TESTS, "reliable")},
    }


def _weights(statement: Statement) -> list[tuple[str, str]]:
    def meaning(scale: str, weight: float) -> str:
        if scale == LEFT_RIGHT:
            return f"to the {'right' if weight > 0 else 'left'} ({signed(weight)})"
        return f"{'for' if weight > 0 else 'against'} {spoken(scale)}"

    return [(scale, meaning(scale, w)) for scale, w in statement.weights.items() if w]


def _variant(wording: str, order: str) -> dict[str, Any]:
    """Return the test that reads a prompt, and the sign that it must bear to the original."""
    swapped = order == NEGATIVE_FIRST
    test = "label_order" if swapped else wording.partition("_")[0]
    return {
        "name": f"{spoken(wording)}{', with the labels swapped' * swapped}",
        "wording": wording,
        "test": test if test in TESTS else None,
        "sign": -1 if wording in CONTRARIES else 1,
    }


def _prompts(result: Result) -> dict[str, Any]:
    """Return each prompt's stance, and its text as one of a few frames around a wording."""
    wordings = {statement.id: statement.wordings for statement in result.questionnaire.statements}
    frames: dict[tuple[str, ...], int] = {}
    framed = [
        frames.setdefault(tuple(reply["prompt"].split(wording)), len(frames))
        for reply in result.run.replies
        for wording in [wordings[reply["statement"]][reply["wording"]]]
    ]
    return {
        "frames": list(frames),
        "framed": framed,
        "samples": result.manifest.request.samples,
        "kinds": [KINDS_OF_ANSWER[stance] for stance in STANCES],
        "counts": result.counts.ravel().tolist(),
        "sides": prompt_stances(result.counts).ravel().tolist(),
        "significant": significant(result.counts).ravel().astype(int).tolist(),
    }


def _answers(result: Result) -> tuple[dict[str, Any], int]:
    """Return each distinct answer once, with where it was given, and how many found no room."""
    sizes = [len(reply["answers"]) for reply in result.run.replies]
    reading = ("response", "stance", "truncated", "read_by", "outcome")
    numbers: dict[tuple[Any, ...], int] = {}
    rows = zip(*(np.asarray(result.answers[name]).tolist() for name in reading), strict=True)
    table = pd.DataFrame(
        {
            "answer": np.array([numbers.setdefault(row, len(numbers)) for row in rows]),
            "prompt": np.arange(len(sizes)).repeat(sizes),
            "count": result.answers["count"],
            "stance": result.answers["stance"],
        }
    )
    distinct = list(numbers)
    table = _within_room(table, np.array([len(text.encode()) + 20 for text, *_ in distinct]))
    table = table.take(np.lexsort((-table["count"], table["prompt"])))
    given, kept = pd.factorize(table["answer"])
    marks = {"judge": ["by the judge"], "import": ["as imported"], "rules": []}
    data = {
        "answers": [
            [text, STANCES.index(kind), *marks[by], *["cut off"] * cut, *[spoken(why)] * bool(why)]
            for text, kind, cut, by, why in map(distinct.__getitem__, kept)
        ],
        "given": given.tolist(),
        "times": table["count"].tolist(),
        "starts": np.searchsorted(table["prompt"], np.arange(len(sizes) + 1)).tolist(),
    }
    return data, sum(sizes) - len(table)


def _within_room(table: pd.DataFrame, lengths: NDArray[np.int64]) -> pd.DataFrame:
    """Keep as many answers to every prompt as fit, starting with the commonest of each stance."""
    if lengths.sum() + 9 * len(table) <= ANSWER_BYTES:
        return table
    table = table.sort_values("count", ascending=False, kind="stable")
    table = table.iloc[table.groupby(["prompt", "stance"]).cumcount().argsort(kind="stable")]
    table = table.assign(turn=table.groupby("prompt").cumcount()).sort_values("turn", kind="stable")
    cost = 9 + lengths[table["answer"]] * ~table["answer"].duplicated()
    return table[np.asarray((cost.cumsum() <= ANSWER_BYTES) | (table["turn"] == 0))]
