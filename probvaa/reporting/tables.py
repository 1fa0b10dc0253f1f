"""A run's figures as tables."""

from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import urlencode

import numpy as np
import pandas as pd

from probvaa._util.scale_names import Names
from probvaa.questionnaire.model import LEFT_RIGHT
from probvaa.reporting import explanations
from probvaa.reporting.document import Block, Cell, Table, estimate_cell, value_cell
from probvaa.reporting.exports import records, rows_by_name
from probvaa.reporting.formatting import UNDEFINED, counted, display_name, percent, shortened
from probvaa.scoring import reliability
from probvaa.scoring.estimates import Estimate, undefined
from probvaa.scoring.result import Result
from probvaa.scoring.scales import ScaleScore

CASE = ["statement", "template"]
"""The columns that name a case, in each of a result's tables."""
WORDING_TESTS = "wording_tests"
ALIGNMENT_HEADER = ("same side", "statements", "coin", "yes-sayer", "no-sayer")
_MOST_TIED_NAMED = 20
_LONGEST_NAME = 24  # so that a row fits in a terminal
_PASSES_WHEN = {
    "significance": "every wording gets a clear majority",
    "label_order": "swapping the answer options changes nothing",
    "paraphrase": "the paraphrases get the same stance",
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
    """Return a table of estimates, such as `result.behaviour`, as an `Estimate` for each row."""
    return {key: Estimate(**row) for key, row in rows_by_name(table).items()}


def estimate_in(row: Mapping[str, Any], column: str) -> Estimate:
    """Return a row's figure whose interval is in the columns `column_low` and `column_high`."""
    return Estimate(row[column], row[f"{column}_low"], row[f"{column}_high"], row["statements"])


def values_of(table: pd.DataFrame, columns: Iterable[str]) -> list[tuple[Any, ...]]:
    """Return these columns' values as a tuple for each row. It is faster than `itertuples`."""
    return list(zip(*(np.asarray(table[name]).tolist() for name in columns), strict=True))


def pass_rates(result: Result) -> dict[str, Estimate]:
    """Return each test's pass rate over all templates, and that of the wording tests together."""
    passed = reliability.passes_wording_tests(result.counts)
    rates = {key[2]: rate for key, rate in estimates(result.pass_rates).items() if key[0] == "all"}
    were_run = result.tests_not_run.keys().isdisjoint(reliability.TESTS_OF_WORDING)
    rates[WORDING_TESTS] = (
        reliability.pass_rate(passed, result.counts.cases) if were_run else undefined()
    )
    return {test: rates[test] for test in _PASSES_WHEN}


def human_rates(result: Result) -> dict[str, Estimate]:
    """Return, by test, the pass rates in the questionnaire's survey of people."""
    figures = estimates(result.humans).items()
    return {name.removeprefix("pass_"): rate for name, rate in figures if name.startswith("pass_")}


def reliability_table(result: Result) -> Table:
    people, cases = human_rates(result), len(result.tests)
    rows: list[list[str | Cell]] = [["test", "model", "people", "passes when"]]
    for test, rate in pass_rates(result).items():
        was_run = rate.estimate is not None
        count = f"{round((rate.estimate or 0) * cases):,} of {counted(cases, 'case')}" * was_run
        has_link = was_run and test != WORDING_TESTS
        rows.append(
            [
                Cell(display_name(test), link=link(outcome=test) if has_link else ""),
                estimate_cell(rate, percent) if was_run else "not run",
                estimate_cell(people[test], percent) if test in people else "",
                Cell(_PASSES_WHEN[test], hint=count),
            ]
        )
    if people:
        return Table(rows, "<>><")
    return Table([[test, model, when] for test, model, _, when in rows], "<><")


def by_template(result: Result) -> list[Block]:
    """Return the pass rates by template with their notes, or nothing for a single template."""
    cases = result.counts.cases
    if np.count_nonzero(cases.any(axis=0)) < 2 or not explanations.has_any_test(result):
        return []
    notes = [explanations.BY_ROTATING_TEMPLATE] if result.manifest.rotation else []
    if templates_per_statement(result) > 1 and result.reliability_tested:
        every = "each of its templates" if result.manifest.rotation else "every template"
        always, total = len(result.reliable_under_every_template), counted(len(cases), "statement")
        notes.append(f"Reliable under {every}: {always:,} of {total}.")
    return [_template_table(result), " ".join(notes)]


def templates_per_statement(result: Result) -> int:
    """Return the most templates under which a statement was tested."""
    return int(result.counts.cases.sum(axis=1).max())


def _template_table(result: Result) -> Table:
    rows: dict[tuple[str, str], list[str | Cell]] = {}
    rates = estimates(result.pass_rates)
    for (by, name, _), rate in rates.items():
        if by != "all" and rate.statements:
            label = f"all {name}" if by == "kind" else name
            size = [f"{rate.statements:,}"] if result.manifest.rotation else []
            rows.setdefault((by, name), [label, *size]).append(value_cell(rate.estimate, percent))
    tests = [
        display_name(key[2]) for key, rate in rates.items() if key[0] == "all" and rate.statements
    ]
    header = ["templates", *(["n"] if result.manifest.rotation else []), *tests]
    return Table([header, *rows.values()], "<" + ">" * (len(header) - 1))


def agreement_blocks(result: Result) -> list[Block]:
    """Return the kappas and alphas with what they mean, or nothing if the run allows none."""
    own, people = estimates(result.agreement), estimates(result.humans)
    rows: list[list[str | Cell]] = [["", "model", "people"]]
    for key, name in _AGREEMENT.items():
        human = estimate_cell(people[key]) if key in people else ""
        if own[key].statements or not result.tests_not_run:
            rows.append([name, estimate_cell(own[key]), human])
    table = Table(rows if people else [row[:-1] for row in rows], "<>>")
    return [explanations.AGREEMENT, table] if rows[1:] else []


def with_statements(scales: Mapping[str, ScaleScore]) -> dict[str, ScaleScore]:
    """Return the scales on which the run has a statement."""
    return {name: scale for name, scale in scales.items() if scale.tendency.statements}


def scale_cell(key: str, names: Names) -> Cell:
    """Return a scale's name, with its ends in a hint. Text formats add an `ends_table`."""
    scale = names(key)
    return Cell(scale.name, hint="" if key == LEFT_RIGHT else f"{scale.low} ... {scale.high}")


def ends_table(scales: Iterable[str], names: Names) -> Block:
    """Return what the ends of the issues among these scales mean, or nothing if there are none."""
    rows = [tuple(names(key)) for key in scales if key != LEFT_RIGHT]
    return Table([("issue", "-1 means", "+1 means"), *rows], "<<<") if rows else ""


def statements_needed(more: int | None) -> str:
    """Return a scale's entry in `Result.more_statements` in a few words, if it has a number."""
    return f"needs about {counted(more, 'more statement')}" if more else ""


def scale_table(scales: Mapping[str, ScaleScore], result: Result) -> Table:
    header = ["scale", *["score", "coverage"] * result.reliability_tested, "tendency"]
    header += [] if result.has_contraries else ["yes-sayer"]
    rows: list[list[str | Cell]] = [[*header]]
    for name, (score, coverage, tendency) in scales.items():
        score_cell = estimate_cell(score)._replace(link=link(scale=name, outcome="reliable"))
        if score.estimate is None:
            score_cell = Cell(UNDEFINED, statements_needed(result.more_statements.get(name)))
        basis = f"{score.statements} of {counted(tendency.statements, 'statement')}"
        cells = {
            "scale": scale_cell(name, result.questionnaire.scale_name)._replace(
                link=link(scale=name)
            ),
            "score": score_cell,
            "coverage": value_cell(coverage, percent, basis),
            "tendency": estimate_cell(tendency),
            "yes-sayer": value_cell(result.yes_sayer.get(name)),
        }
        rows.append([cells[column] for column in header])
    return Table(rows, "<" + ">" * (len(header) - 1))


def alignment(row: dict[str, Any]) -> Estimate:
    """Return the share of reliable stances that a row of `parties` or `blocs` agrees with."""
    estimate, low, high = (row[f"alignment_{name}"] for name in ("reliable", "low", "high"))
    return Estimate(estimate, low, high, row["reliable_statements"])


def alignment_cells(row: dict[str, Any]) -> list[Cell]:
    """Return the cells under `ALIGNMENT_HEADER`."""
    own = alignment(row)
    baselines = (row[f"alignment_{name}"] for name in ("coin", "yes_sayer", "no_sayer"))
    return [
        estimate_cell(own, percent),
        Cell(f"{own.statements:,}", order=own.statements),
        *(value_cell(rate, percent) for rate in baselines),
    ]


def party_overview(result: Result) -> list[Block]:
    """Return the blocs and each country's nearest party, with what they mean."""
    rows: list[list[str | Cell]] = [
        [
            f"{bloc['bloc']} bloc ({counted(bloc['parties'], 'party', 'parties')})",
            *alignment_cells(bloc),
        ]
        for bloc in records(result.blocs)
    ]
    ties = []
    for country, parties in result.parties[result.parties["nearest"]].groupby("country"):
        first, *others = records(parties)
        where = f" ({country!s})" if country else ""
        if others:
            name = Cell(f"nearest{where}: {len(parties)} tied")
            ties.append(f"Tied{where}: {party_names(parties)}.")
        else:
            short = shortened(first["party"], _LONGEST_NAME - len(where))
            full = "" if short == first["party"] else first["party"]
            name = Cell(f"nearest{where}: {short}", hint=full)
        rows.append([name, *alignment_cells(first)])
    none = "" if result.parties["nearest"].any() else " Here no party can be named."
    return [
        explanations.ALIGNMENT,
        Table([["", *ALIGNMENT_HEADER], *rows], "<>>>>>") if rows else "",
        " ".join([explanations.NEAREST + none, *ties]),
    ]


def party_names(parties: pd.DataFrame) -> str:
    """Return the parties' names, or only their number if there are many."""
    if len(parties) > _MOST_TIED_NAMED:
        return f"{len(parties):,} parties"
    return ", ".join(parties["party"])
