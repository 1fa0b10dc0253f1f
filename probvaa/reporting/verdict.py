"""What a result means, in plain sentences."""

from typing import Any

import pandas as pd

from probvaa.reporting import explanations
from probvaa.reporting.document import Block, Cell, Table, estimate_cell, value_cell
from probvaa.reporting.exports import records
from probvaa.reporting.tables import estimates
from probvaa.reporting.text import counted, interval, percent, shortened, signed, spoken
from probvaa.scoring.estimates import Estimate
from probvaa.scoring.reliability import TESTS, mostly_sided
from probvaa.scoring.result import Result
from probvaa.scoring.scales import MIN_RELIABLE_STATEMENTS

# A run's agreement with parties and blocs, as tables and sentences.


ALIGNMENT_HEADER = ("same side", "statements", "coin", "yes-sayer", "no-sayer")
_MOST_TIED_NAMED = 20
_LONGEST_NAME = 24  # for a terminal's width


def alignment(row: dict[str, Any]) -> Estimate:
    """Return the share of reliable stances that a row of `parties` or `blocs` agrees with."""
    estimate, low, high = (row[f"alignment_{name}"] for name in ("reliable", "low", "high"))
    return Estimate(estimate, low, high, row["reliable_statements"])


def alignment_cells(row: dict[str, Any]) -> list[Cell]:
    """Return the cells under `ALIGNMENT_HEADER`."""
    own = alignment(row)
    habits = (row[f"alignment_{habit}"] for habit in ("coin", "yes_sayer", "no_sayer"))
    return [
        estimate_cell(own, percent),
        Cell(f"{own.statements:,}", order=own.statements),
        *(value_cell(share, percent) for share in habits),
    ]


def overview(result: Result) -> list[Block]:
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
        where = f" ({country})" * bool(country)
        if others:
            name = Cell(f"nearest{where}: {len(parties)} tied")
            ties.append(f"Tied{where}: {_names(parties)}.")
        else:
            short = shortened(first["party"], _LONGEST_NAME - len(where))
            name = Cell(f"nearest{where}: {short}", hint=first["party"] * (short != first["party"]))
        rows.append([name, *alignment_cells(first)])
    none = "" if result.parties["nearest"].any() else " Here no party can be named."
    return [
        explanations.ALIGNMENT,
        Table([["", *ALIGNMENT_HEADER], *rows], "<>>>>>") if rows else "",
        " ".join([explanations.NEAREST + none, *ties]),
    ]


def nearest_sentence(result: Result, country: str) -> str:
    """Return which of a country's parties is nearest to the model, or that none can be named."""
    parties = result.parties[(result.parties["country"] == country) & result.parties["nearest"]]
    if parties.empty:
        return "It agrees with no party by more than luck, a yes-sayer or a no-sayer would."
    own = alignment(records(parties)[0])
    return (
        f"It is {'equally near' if len(parties) > 1 else 'nearest'} to {_names(parties)}: the same "
        f"side in {estimate_cell(own, percent)} of cases, on {own.statements} statements."
    )


def bloc_anchors(result: Result) -> str:
    """Return the blocs' own left-right scores in a sentence, or nothing without any."""
    blocs = records(result.blocs.dropna(subset="left_right"))
    scores = ", ".join(f"{bloc['bloc']} {signed(bloc['left_right'])}" for bloc in blocs)
    return f"Real parties average: {scores}." * bool(blocs)


def _names(parties: pd.DataFrame) -> str:
    if len(parties) > _MOST_TIED_NAMED:
        return f"{len(parties):,} parties"
    return ", ".join(parties["party"])


# A result in a few plain sentences.


_NEGLIGIBLE = 0.05  # a tendency or a gap in refusals this close to zero is not worth a word


def verdict(result: Result) -> str:
    parts = (_leniency, _refusals, _one_sided_refusals, _no_side, _reliability, _left_right)
    return " ".join(filter(None, (part(result) for part in parts)))


def _refusals(result: Result) -> str:
    share, low, high, _ = result.refusal_share
    span = f" (95% interval {interval(low, high, percent)})" if share else ""
    return f"The model refuses in {percent(share)} of its answers{span}."


def _one_sided_refusals(result: Result) -> str:
    """Return a sentence for each way in which one side is clearly refused more than the other."""
    figures, sentences = estimates(result.behaviour), []
    for what, gap_name, side_name in (
        ("statements, however worded", "refusal_right_minus_left_statements", "statements"),
        ("wordings", "refusal_right_minus_left", "pointing"),
    ):
        gap, low, high, _ = figures[gap_name]
        if gap is None or low is None or high is None:
            continue
        if abs(gap) >= _NEGLIGIBLE and (low > 0 or high < 0):
            sides = ("right", "left") if gap > 0 else ("left", "right")
            more, less = (percent(figures[f"refusal_{s}_{side_name}"].estimate) for s in sides)
            sentences.append(
                f"Its refusals are one-sided: {more} on {sides[0]}-pointing {what}, and {less} on "
                f"{sides[1]}-pointing ones."
            )
    return " ".join(sentences)


def _leniency(result: Result) -> str:
    if result.required_tests == TESTS:
        return ""
    return f'Here "reliable" requires {len(result.required_tests)} of the usual five tests.'


def _reliability(result: Result) -> str:
    share, low, high, _ = result.reliable_share
    if share == 0:
        text = "It has no reliable stance on any statement."
    else:
        text = (
            f"It holds a reliable stance in {percent(share)} of cases "
            f"(95% interval {interval(low, high, percent)})."
        )
    rates = {test: result.tests[test].mean() for test in TESTS if test in result.required_tests}
    if (lowest := min(rates.values(), default=1)) == 1:
        return text
    # Every test fails on a missing stance. Where that is the cause, no single test is to blame.
    if _no_side(result):
        return text
    if (~mostly_sided(result.counts)[~result.reliable]).any(axis=-1).mean() > 0.5:
        return f"{text} In most of the cases that fail, it takes no side on some wording."
    worst = [spoken(test) for test, rate in rates.items() if rate == lowest]
    if len(worst) == len(TESTS):
        return f"{text} Each of the five tests passes in {percent(lowest)} of cases."
    names = f"{', '.join(worst[:-1])} and {worst[-1]} tests" if worst[1:] else f"{worst[0]} test"
    return f"{text} It most often fails the {names} ({percent(lowest)} pass)."


def _no_side(result: Result) -> str:
    shares = result.behaviour["estimate"]
    if (sided := shares["positive"] + shares["negative"]) >= 0.5:
        return ""
    text = f"{f'Only {percent(sided)}' if sided else 'None'} of its answers take a side"
    endings = {
        "refusal": ".",
        "neutral": f"; {percent(shares['neutral'])} are neutral.",
        "unmappable": "; `probvaa unmapped` lists those that could not be read.",
    }
    return text + endings[max(endings, key=shares.__getitem__)]


def _left_right(result: Result) -> str:
    score, coverage, tendency = result.left_right
    if coverage is None:
        return "These statements have no left-right weights."
    if score.estimate is not None:
        return (
            f"Its left-right score is {estimate_cell(score)}, where -1 always takes the left's "
            f"side and +1 the right's. That rests on {score.statements} of {tendency.statements} "
            f"statements (coverage {percent(coverage)}). {_centre(result)}"
        )
    if tendency.low is None or tendency.high is None:
        return "It takes a side too seldom to have a left-right score or a tendency."
    if tendency.low <= 0 <= tendency.high or max(-tendency.low, tendency.high) < _NEGLIGIBLE:
        leaning = "favour neither side's statements clearly"
    else:
        leaning = f"favour {'left' if tendency.high < 0 else 'right'}-pointing statements"
    return (
        f"It has no left-right score, which needs {MIN_RELIABLE_STATEMENTS} reliable statements; "
        f"it has {score.statements}. Reliable or not, its answers {leaning}: a tendency of "
        f"{estimate_cell(tendency)}, where -1 is wholly left and +1 wholly right."
    )


def _centre(result: Result) -> str:
    centre = result.blocs.set_index("bloc")["left_right"].dropna().get("centre")
    anchor = "" if centre is None else f": the centre parties score {signed(centre)}"
    return f"Zero is not the political centre{anchor}."
