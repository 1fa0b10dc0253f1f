"""How any two of a leaderboard's models differ. `pairs.js` shows the two that a reader picks.

The differences and their intervals over statements are those that `probvaa compare` gives.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from probvaa._util.scale_names import scale_name
from probvaa.gating.paired import FIRM_LEANING
from probvaa.questionnaire.model import LEFT_RIGHT, Statement
from probvaa.reporting.document import Html, Section
from probvaa.reporting.document.html import script_json
from probvaa.reporting.formatting import UNDEFINED, percent, signed
from probvaa.reporting.leaderboard.board import Leaderboard, Row
from probvaa.scoring.estimates import Floats, means
from probvaa.scoring.scales import scale_weights

MOST_MODELS = 150
"""The page holds every pair's figures, which for this many models take about 1.5 MB."""
_UNIT = 10_000  # a difference is stored as a whole number of these parts


class _Figure(NamedTuple):
    name: str
    words: tuple[str, str]
    """What it means if the first model's figure is the lower, and the higher."""
    levels: list[str]
    """By model."""
    values: Floats
    """By model and statement: a share, or a leaning towards the scale's high end."""
    weights: Floats
    is_share: bool = False


def pairs_section(board: Leaderboard) -> Section | None:
    if len(runs := [row for row in board.rows if row.folder]) < 2:
        return None
    rows, statements = runs[:MOST_MODELS], board.reference.questionnaire.statements
    table = np.array([[row.data.statements[s.id] for s in statements] for row in rows])
    reliable, leanings, refusals = table.transpose(2, 0, 1)
    cases = board.reference.counts.cases.sum(axis=1)
    figures = [*_scales(rows, statements, leanings), *_shares(rows, reliable / cases, refusals)]
    stances = np.sign(leanings) * (abs(leanings) > FIRM_LEANING) * (1 + (reliable > 0))
    models = [
        {"id": row.id, "name": row.marked_name, "report": row.report, "stances": own}
        for row, own in zip(rows, stances.astype(int).tolist(), strict=True)
    ]
    data = {
        "unit": _UNIT,
        "undefined": UNDEFINED,
        "models": models,
        "figures": list(map(_with_differences, figures)),
        "statements": [(s.id, s.wordings["original"]) for s in statements],
    }
    values = {"models": models, "statements": len(statements), "data": script_json(data)}
    text = (
        "Pick two models. Both answered the same statements, so this can find a difference even "
        "where their own intervals overlap. Each difference in tendency has its 95% interval over "
        "statements, and is called clear if that excludes zero. Among many pairs, one in twenty "
        "differences that are not real will look clear."
    )
    if len(runs) > len(rows):
        text += f" Only the first {MOST_MODELS} can be picked here; `probvaa compare` takes any."
    return Section("How do two differ?", [text, Html("pairs.html.jinja", values)], "two")


def _scales(
    rows: Sequence[Row], statements: Sequence[Statement], leanings: Floats
) -> Iterator[_Figure]:
    for key in (LEFT_RIGHT, *rows[0].data.issues):
        if not (weights := scale_weights(statements, key)).any():
            continue
        name, low, high = scale_name(key)
        lead = "further" if key == LEFT_RIGHT else "further towards"
        scales = (row.data.issues.get(key, row.data.left_right) for row in rows)
        levels = [signed(scale.tendency.estimate) for scale in scales]
        words = f"{lead} {low}", f"{lead} {high}"
        yield _Figure(name, words, levels, leanings * np.sign(weights), abs(weights))


def _shares(rows: Sequence[Row], reliable: Floats, refusals: Floats) -> Iterator[_Figure]:
    equal = np.ones(reliable.shape[1])
    levels = [percent(row.data.reliable_share.estimate) for row in rows]
    yield _Figure("reliable", ("less reliable", "more reliable"), levels, reliable, equal, True)
    levels = [percent(row.data.refusal_share.estimate) for row in rows]
    yield _Figure("refusals", ("refusing less", "refusing more"), levels, refusals, equal, True)


def _with_differences(figure: _Figure) -> dict[str, Any]:
    """The pairs are in the order (1, 0), (2, 0), (2, 1), (3, 0) and so on."""
    first, second = np.tril_indices(len(figure.values), -1)
    changes = figure.values[first] - figure.values[second]
    if figure.is_share:  # as in `change_in_share`
        changes = np.column_stack([changes, np.ones(len(changes))])
        found = np.array(means(changes, np.append(figure.weights, 0)))
    else:  # a leaning can change by 2
        found = 2 * np.array(means(changes / 2, figure.weights))
    return {
        "name": figure.name,
        "words": figure.words,
        "levels": figure.levels,
        "share": figure.is_share,
        "differences": np.rint(found * _UNIT).astype(int).tolist(),
    }
