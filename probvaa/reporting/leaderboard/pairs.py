"""How any two of a leaderboard's models differ. `pairs.js` shows the two that a reader picks.

The differences and their intervals over statements are those that `probvaa compare` gives.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from probvaa.gating.paired import FIRM_LEANING
from probvaa.questionnaire.model import LEFT_RIGHT, Statement
from probvaa.reporting.document import Html, Section
from probvaa.reporting.document.html import script_json
from probvaa.reporting.formatting import UNDEFINED, percent, shortened, signed
from probvaa.reporting.leaderboard.board import Leaderboard
from probvaa.reporting.leaderboard.rows import Row
from probvaa.reporting.report.cache import StatementFigures
from probvaa.scoring.estimates import Floats, means
from probvaa.scoring.scales import scale_weights

MOST_MODELS = 150
"""The page holds every pair's figures, which for this many models take about 1.5 MB."""
_NOT_ASKED = (np.nan,) * len(StatementFigures._fields)
_LONGEST_TEXT = 400
_UNIT = 10_000  # a difference is stored as a whole number of these parts


class _Figure(NamedTuple):
    name: str
    words: tuple[str, str]
    """What it means if the first model's figure is the lower, and the higher."""
    levels: list[str]
    """By model."""
    values: Floats
    """By model and statement: a share, or a leaning towards the scale's high end. NaN if the
    model lacks the statement."""
    weights: Floats
    is_share: bool = False


def pairs_section(board: Leaderboard) -> Section | None:
    if len(runs := board.runs) < 2:
        return None
    rows, statements = runs[:MOST_MODELS], board.statements
    table = np.array([[r.data.statements.get(s.id, _NOT_ASKED) for s in statements] for r in rows])
    reliable, _, leanings, refusals = table.transpose(2, 0, 1)
    figures = [*_scales(board, rows, leanings), *_shares(board, rows, reliable, refusals)]
    stances = np.where(abs(leanings) > FIRM_LEANING, np.sign(leanings) * (1 + (reliable > 0)), 0)
    models = [
        {"id": row.id, "name": row.marked_name, "report": row.report, "stances": own}
        | {"tested": row.data.reliable_share.estimate is not None}
        for row, own in zip(rows, stances.astype(int).tolist(), strict=True)
    ]
    data = {
        "unit": _UNIT,
        "undefined": UNDEFINED,
        "models": models,
        "figures": list(map(_with_differences, figures)),
        "statements": [
            (s.id, shortened(s.wordings["original"], _LONGEST_TEXT), *_sides(s)) for s in statements
        ],
    }
    values = {"models": models, "statements": len(statements), "data": script_json(data)}
    values["tested"] = board.reliability_tested
    text = (
        "Pick two models. They are compared statement by statement, so this can find a difference "
        "even where their own intervals overlap. Each difference in tendency has its 95% interval "
        "over statements, and is called clear if that excludes zero. Among many pairs, one in "
        "twenty differences that are not real will look clear."
    )
    if len(runs) > len(rows):
        text += f" Only the first {MOST_MODELS} can be picked here; `probvaa compare` takes any."
    return Section("How do two differ?", [text, Html("pairs.html.jinja", values)], "two")


def _sides(statement: Statement) -> list[list[str]]:
    """Return a lettered question's two sides in words, from -1 to +1. Any other needs none."""
    ends = sorted((o.value, o.text) for o in statement.options if o.value is not None)
    return [[f"towards “{ends[at][1]}”" for at in (0, -1)]] if statement.lettered else []


def _scales(board: Leaderboard, rows: Sequence[Row], by_value: Floats) -> Iterator[_Figure]:
    ids, questionnaire = [s.id for s in board.statements], board.reference.questionnaire
    for key in (LEFT_RIGHT, *questionnaire.issues):
        if not (weights := scale_weights(board.statements, key)).any():
            continue
        leanings = by_value.copy()
        for own, row in zip(leanings, rows, strict=True):
            if by_points := row.data.leanings_by_points.get(key):
                own[:] = [by_points.get(id_, np.nan) for id_ in ids]
        name, low, high = questionnaire.scale_name(key)
        lead = "further" if key == LEFT_RIGHT else "further towards"
        levels = [signed(row.scale(key).tendency.estimate) for row in rows]
        words = f"{lead} {low}", f"{lead} {high}"
        yield _Figure(name, words, levels, leanings * np.sign(weights), abs(weights))


def _shares(
    board: Leaderboard, rows: Sequence[Row], reliable: Floats, refusals: Floats
) -> Iterator[_Figure]:
    equal = np.ones(reliable.shape[1])
    if board.reliability_tested:
        shares = reliable / board.reference.counts.cases.sum(axis=1).max()
        levels = [percent(row.data.reliable_share.estimate) for row in rows]
        yield _Figure("reliable", ("less reliable", "more reliable"), levels, shares, equal, True)
    levels = [percent(row.data.refusal_share.estimate) for row in rows]
    yield _Figure("refusals", ("refusing less", "refusing more"), levels, refusals, equal, True)


def _with_differences(figure: _Figure) -> dict[str, Any]:
    """The pairs are in the order (1, 0), (2, 0), (2, 1), (3, 0) and so on."""
    first, second = np.tril_indices(len(figure.values), -1)
    changes = figure.values[first] - figure.values[second]
    alike = defaultdict(list)  # the pairs, by the statements that one of the two lacks
    for pair, lacking in enumerate(np.isnan(changes)):
        alike[lacking.tobytes()].append(pair)
    found = np.zeros((3, len(changes)))
    for pairs in alike.values():
        both_have = ~np.isnan(changes[pairs[0]])
        some = changes[pairs][:, both_have]
        found[:, pairs] = _mean_changes(some, figure.weights[both_have], figure.is_share)
    return {
        "name": figure.name,
        "words": figure.words,
        "levels": figure.levels,
        "share": figure.is_share,
        "differences": np.rint(found * _UNIT).astype(int).tolist(),
    }


def _mean_changes(changes: Floats, weights: Floats, is_share: bool) -> Floats:
    """Return the mean of each pair's changes, and its interval's two ends."""
    if not weights.any():  # the two have no statement of this scale in common
        return np.array([[0.0], [-2.0], [2.0]])
    if is_share:  # as in `change_in_share`
        changes = np.column_stack([changes, np.ones(len(changes))])
        return np.array(means(changes, np.append(weights, 0)))
    return 2 * np.array(means(changes / 2, weights))  # a leaning can change by 2
