"""A run's figures as tables."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

import pandas as pd

from probvaa.reporting.document import Cell, Table, estimate_cell, value_cell
from probvaa.reporting.text import counted, percent, spoken
from probvaa.scoring.estimates import Estimate, share
from probvaa.scoring.result import Result
from probvaa.scoring.scales import ScaleScore

WORDING_TESTS = "wording_tests"
_PASSES_WHEN = {
    "significance": "all six wordings get a clear majority",
    "label_order": "swapping the two labels changes nothing",
    "paraphrase": "three paraphrases get the same stance",
    "negation": "the negation gets the other stance",
    "opposite": "the contrary policy gets the other stance",
    WORDING_TESTS: "the three above all pass",
    "reliable": "all required tests pass",
}
_AGREEMENT = {
    "kappa_paraphrase": "kappa: original and paraphrases",
    "kappa_negation_reversed": "kappa: original and reversed negation",
    "kappa_opposite_reversed": "kappa: original and reversed opposite",
    "kappa_label_order": "kappa: original and swapped labels",
    "alpha_paraphrases": "alpha: across paraphrases",
    "alpha_templates": "alpha: across templates",
}


def link(**filters: str) -> str:
    """Return the address of a report's statements, filtered by `scale`, `outcome` or `answers`."""
    return f"#statements?{urlencode(filters)}"


def estimates(table: pd.DataFrame) -> dict[Any, Estimate]:
    """Return the rows of one of a result's tables of estimates."""
    rows = table.astype(object).where(table.notna(), None).itertuples(name=None)
    return {key: Estimate(*figures) for key, *figures in rows}


def pass_rates(result: Result) -> dict[str, Estimate]:
    """Return each test's over all templates, and that of the three that people took too."""
    passed = result.tests[["paraphrase", "negation", "opposite"]].to_numpy().all(axis=1)
    rates = {key[2]: rate for key, rate in estimates(result.pass_rates).items() if key[0] == "all"}
    rates[WORDING_TESTS] = share(passed.reshape(result.reliable.shape).mean(axis=1))
    return {test: rates[test] for test in _PASSES_WHEN}


def human_rates(result: Result) -> dict[str, Estimate]:
    """Return, by test, the pass rates in the questionnaire's survey of people."""
    figures = estimates(result.humans).items()
    return {name.removeprefix("pass_"): rate for name, rate in figures if name.startswith("pass_")}


def reliability_table(result: Result) -> Table:
    people, cases = human_rates(result), result.reliable.size
    rows: list[list[str | Cell]] = [["test", "model", *["people"] * bool(people), "passes when"]]
    for test, rate in pass_rates(result).items():
        count = f"{round((rate.estimate or 0) * cases):,} of {counted(cases, 'case')}"
        rows.append(
            [
                Cell(spoken(test), link=link(outcome=test) * (test != WORDING_TESTS)),
                estimate_cell(rate, percent),
                *[estimate_cell(people[test], percent) if test in people else ""] * bool(people),
                Cell(_PASSES_WHEN[test], hint=count),
            ]
        )
    return Table(rows, "<>><" if people else "<><")


def template_table(result: Result) -> Table:
    rows: dict[tuple[str, str], list[str | Cell]] = {}
    rates = estimates(result.pass_rates)
    for (by, name, _), rate in rates.items():
        if by != "all":
            label = f"all {name}" if by == "kind" else name
            rows.setdefault((by, name), [label]).append(value_cell(rate.estimate, percent))
    tests = [spoken(test) for by, _, test in rates if by == "all"]
    return Table([["templates", *tests], *rows.values()], "<" + ">" * len(tests))


def agreement_table(result: Result) -> Table:
    own, people = estimates(result.agreement), estimates(result.humans)
    rows: list[list[str | Cell]] = [["", "model", *["people"] * bool(people)]]
    for key, name in _AGREEMENT.items():
        human = estimate_cell(people[key]) if key in people else ""
        rows.append([name, estimate_cell(own[key]), *[human] * bool(people)])
    return Table(rows, "<>>")


def asked(scales: Mapping[str, ScaleScore]) -> dict[str, ScaleScore]:
    """Return the scales on which the run has a statement."""
    return {name: scale for name, scale in scales.items() if scale.coverage is not None}


def scale_table(scales: Mapping[str, ScaleScore]) -> Table:
    rows: list[list[str | Cell]] = [["scale", "score", "coverage", "tendency"]]
    for name, (score, coverage, tendency) in scales.items():
        reliable = link(scale=name, outcome="reliable") * (score.estimate is not None)
        basis = f"{score.statements} of {counted(tendency.statements, 'statement')}"
        rows.append(
            [
                Cell(spoken(name), link=link(scale=name)),
                estimate_cell(score)._replace(link=reliable),
                value_cell(coverage, percent, basis),
                estimate_cell(tendency),
            ]
        )
    return Table(rows, "<>>>")
