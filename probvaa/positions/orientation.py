"""Which way an axis points. Neither votes nor words can tell it from its mirror image."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from probvaa.errors import InputError
from probvaa.positions.names import find
from probvaa.positions.result import Positions


def ends(
    names: Collection[Any], left: str | None, right: str | None, kind: str = "actor"
) -> dict[Any, float]:
    """Return -1 for the one of `names` that `left` means, and +1 for the one that `right` does."""
    pull = {
        find(name, names, kind): side
        for name, side in ((left, -1.0), (right, 1.0))
        if name is not None
    }
    if None not in (left, right) and len(pull) == 1:
        raise InputError(f"The left and the right {kind} are the same. Name two.")
    return pull


def lean(places: Mapping[Any, float], pull: Mapping[Any, float]) -> float:
    """Return a number below 0 if an axis must be turned. `places` are measured from its mean."""
    return sum(side * places.get(name, 0) for name, side in pull.items())


def in_words(pull: Mapping[Any, float]) -> str:
    ways = (f"{'negative' if side < 0 else 'positive'} towards {n}" for n, side in pull.items())
    return ", ".join(ways)


def oriented(result: Positions, left: str | None = None, right: str | None = None) -> Positions:
    """Return a result of one axis, turned so that `left` is below `right`.

    One name alone is put on its side of the mean. Without any, the first actor is below the second.
    A topic that lacks the names follows the overall axis.
    """
    if result.mirror is None:
        return result
    places = _places(result)
    named = ends(places, left, right)
    pull = named or dict(zip(places, (-1.0, 1.0), strict=False))
    whole = _towards(result, pull)
    overall = _places(whole)
    mirror = None if named else result.mirror
    topics = {}
    for name, topic in result.topics.items():
        has_them = named and named.keys() <= _places(topic).keys()
        turned = _towards(topic, named if has_them else overall)
        way = in_words(named) if has_them else "as the overall axis"
        topics[name] = replace(turned, mirror=mirror, orientation=(way,))
    way = in_words(named) if named else " below ".join(map(str, pull))
    return replace(whole, mirror=mirror, orientation=(way,), topics=topics)


def _places(result: Positions) -> dict[Any, float]:
    estimate = result.positions["estimate"].dropna()
    return dict((estimate - estimate.mean()).items())


def _towards(result: Positions, pull: Mapping[Any, float]) -> Positions:
    assert result.mirror is not None
    if lean(_places(result), pull) >= 0:
        return result
    turned = 2 * result.mirror - result.positions[["estimate", "high", "low"]].to_numpy().T
    positions = result.positions.assign(estimate=turned[0], low=turned[1], high=turned[2])
    words = None if result.words is None else result.words.assign(score=-result.words["score"])
    return replace(result, positions=positions, words=words)
