"""What a classifier's known errors do to RILE, and how to undo that.

A classifier gives a doubtful sentence a common code. Most of those are left, so a count of its
codes lies too far left, and too near the middle. The cure is adjusted classify-and-count. Held-out
sentences show how often each side is taken for each other. Each predicted side then gets the value
at which the truly left sentences average -100, the truly right ones 100 and the others 0.
"""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from probvaa.frozen import Frozen
from probvaa.positions.components import Floats
from probvaa.text.jackknife import block_numbers

_FOLDS = 3
_PASSAGE = 20  # sentences; neighbours are held out together, as each is read beside the others
_MIN_ACTORS = 3
# A few short or similar manifestos say little about how far the correction overshoots. So the
# estimate is drawn towards "not at all", as if by 5,000 more sentences, 10 points from the mean.
_WEIGHT_OF_NO_OVERSHOOT = 5_000 * 10.0**2


class RileCorrection(Frozen):
    values: tuple[float, float, float]
    """What a sentence predicted as left, neither or right counts, in place of -100, 0 and 100."""
    error: Annotated[float, Field(ge=0)]
    """The standard error, in points, that the classifier adds to an unknown party's RILE."""


def fit_correction(
    actors: "pd.Series[str]", sides: Any, held_out_sides: Callable[[Any], Any]
) -> RileCorrection:
    """Return the correction for training sentences whose true `sides` are -1, 0 and 1.

    `held_out_sides` takes each sentence's fold, and predicts its side from the other folds.
    """
    groups = pd.factorize(actors)[0]
    if groups.max() + 1 < _MIN_ACTORS:  # parts of their texts stand in for other actors
        groups = groups * _FOLDS + block_numbers(groups, _FOLDS)
    passage = min(_PASSAGE, max(1, len(sides) // (2 * _FOLDS)))
    predicted = held_out_sides(np.arange(len(sides)) // passage % _FOLDS)
    truth = 100.0 * sides
    values = _unbiased_values(sides, predicted)
    values = truth.mean() + (values - truth.mean()) / _overshoot(
        groups, truth, values[predicted + 1]
    )
    # The errors are larger on a party of which the classifier has seen nothing.
    errors = values[held_out_sides(groups % _FOLDS) + 1] - truth
    return RileCorrection(values=tuple(values), error=_error_of_an_actor(groups, errors))


def _unbiased_values(sides: Any, predicted: Any) -> Floats:
    """Return the values nearest to -100, 0 and 100 that give every true side its right mean."""
    plain, present = np.array([-100.0, 0.0, 100.0]), np.unique(sides)
    confusion = np.array(
        [np.bincount(predicted[sides == side] + 1, minlength=3) for side in present]
    )
    confusion = confusion / confusion.sum(axis=1, keepdims=True)
    return np.asarray(plain + np.linalg.lstsq(confusion, 100 * present - confusion @ plain)[0])


def _overshoot(groups: Any, truth: Floats, corrected: Floats) -> float:
    """Return by what factor corrected positions lie further apart than true ones.

    A right party's style also pulls its other sentences towards right codes. So whole manifestos
    need less correction than the errors on single sentences suggest.
    """
    sizes = np.bincount(groups)
    true, found = (
        np.bincount(groups, x - truth.mean()) / np.maximum(sizes, 1) for x in (truth, corrected)
    )
    prior = _WEIGHT_OF_NO_OVERSHOOT
    return max(1.0, float((sizes @ (true * found) + prior) / (sizes @ true**2 + prior)))


def _error_of_an_actor(groups: Any, errors: Floats) -> float:
    """Return the spread of the actors' mean errors, and the correction's own standard error.

    What chance adds sentence by sentence is taken out: the blocks of a new text will show that.
    """
    by_actor = pd.Series(errors).groupby(groups)
    sizes, chance = by_actor.size(), errors.var()
    between = np.average(by_actor.mean() ** 2 - chance / sizes, weights=sizes)
    return float(np.sqrt(max(between, 0) + chance / len(errors)))
