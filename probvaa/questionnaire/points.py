"""Read what a statement counts for on a scale: a weight, or points for each option."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from probvaa._util.cells import DECIMAL, listed
from probvaa._util.errors import InputError
from probvaa._util.tables import Row
from probvaa.questionnaire.draft import Draft
from probvaa.questionnaire.offered import ABBREVIATIONS, OPTIONS, Offer

SCALE = "scale:"
"""The prefix of a column of weights."""
POINTS = "points:"
"""The prefix of a column of one option's points, `points:SCALE:OPTION`."""
MAX_POINTS = 999  # so that the mark in 1.250 is always decimal

_SHORT_NAME = re.compile(rf"(?:points_)?([^:]+)_({'|'.join(ABBREVIATIONS)})")
_FOUR_POINTS = set(ABBREVIATIONS) - {"n"}


@dataclass
class ScaleColumns:
    weight: str | None = None
    points: dict[str, str] = field(default_factory=dict)
    """By column, the option that it names."""

    @property
    def names(self) -> list[str]:
        return [self.weight, *self.points] if self.weight else [*self.points]


def point_columns(names: Iterable[str]) -> dict[str, str]:
    """Return the full names of columns such as `econ_sd`, where a scale has SA, A, D and SD."""
    return _full_names(names, _FOUR_POINTS.issubset)


def likely_point_columns(names: Iterable[str]) -> dict[str, str]:
    """Like `point_columns`, but also where a scale has only some of those columns."""
    return _full_names(names, lambda options: len(options) > 1 and bool(options & {"sa", "sd"}))


def _full_names(names: Iterable[str], is_enough: Callable[[set[str]], bool]) -> dict[str, str]:
    by_scale: dict[str, dict[str, str]] = defaultdict(dict)
    for found in filter(None, map(_SHORT_NAME.fullmatch, names)):
        by_scale[found[1]][found[2]] = found[0]
    return {
        name: f"{POINTS}{scale}:{option}"
        for scale, columns in by_scale.items()
        if is_enough(set(columns))
        for option, name in columns.items()
    }


def implied_options(names: Iterable[str]) -> dict[str, str]:
    """Return the cell `options` for a table that lacks it, but has points for SA, A, D and SD."""
    named = {name.rpartition(":")[2] for name in names if name.startswith(POINTS)}
    return {OPTIONS: "likert5" if "n" in named else "likert4"} if named >= _FOUR_POINTS else {}


def scale_columns(draft: Draft, names: Iterable[str]) -> dict[str, ScaleColumns]:
    """Return the columns of each scale, and record those whose name is incomplete."""
    scales: dict[str, ScaleColumns] = defaultdict(ScaleColumns)
    for name in names:
        scale, _, option = name.removeprefix(POINTS).partition(":")
        if name == SCALE:
            draft.add_problem(
                "invalid", f"{draft.path} has a column {SCALE!r}. Put a name after the colon."
            )
        elif name.startswith(SCALE):
            scales[name.removeprefix(SCALE)].weight = name
        elif name.startswith(POINTS) and scale and option:
            scales[scale].points[name] = option
        elif name.startswith(POINTS):
            draft.add_problem(
                "invalid",
                f"{draft.path} has a column {name[:60]!r}. Name it {POINTS}SCALE:OPTION, "
                f"such as {POINTS}economy:agree.",
            )
    return dict(scales)


def read_weight(
    row: Row, columns: ScaleColumns, offer: Offer, has_options: bool
) -> tuple[float, dict[float, float]]:
    """Return a row's weight on a scale and, if it has them, the points of each option's value."""
    if not any(map(row.text, columns.points)):
        # Without options, a larger number is more likely a position from 0 to 10, or a slip.
        limit = MAX_POINTS if has_options else 1
        return _number(row, columns.weight, "a weight", limit) if columns.weight else 0, {}
    if columns.weight and row.text(columns.weight):
        raise row.error(columns.weight, "either a weight or points, and leave the other blank")
    points = _points(row, columns.points, offer)
    half = (max(points.values()) - min(points.values())) / 2
    return -half if points[max(points)] < points[min(points)] else half, points


def _points(row: Row, columns: dict[str, str], offer: Offer) -> dict[float, float]:
    """Return the points by value. A blank cell is 0, but every option needs a column."""
    points: dict[float, float] = {}
    blank = set()
    for column, name in columns.items():
        option, amount = offer.named(name), _number(row, column, "points", MAX_POINTS)
        if option is None or option.value is None:
            if amount:
                has = listed(o.text for o in offer.options if o.value is not None)
                raise row.error(column, f"a blank, or correct `options`: points are for {has}")
        elif not row.text(column):
            blank.add(option.value)
        elif points.setdefault(option.value, amount) != amount:
            raise row.error(column, f"the points that another column gives {option.text[:60]!r}")
    points = dict.fromkeys(blank, 0.0) | points
    for place, option in enumerate(offer.options, start=1):
        if option.value is not None and option.value not in points:
            scale = next(iter(columns)).split(":")[1]
            raise InputError(
                f"{row.place}: the option {option.text[:60]!r} has no points on {scale!r}. "
                f"Add the column {POINTS}{scale}:{place}."
            )
    return dict(sorted(points.items(), reverse=True))


def _number(row: Row, column: str, what: str, limit: int) -> float:
    if abs(number := row.number(column, blank=0, marks=DECIMAL)) > limit:
        raise row.error(column, f"{what} from -{limit} to {limit}")
    return number
