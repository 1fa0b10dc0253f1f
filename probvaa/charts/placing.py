"""Where the labels of a scatter go, so that none covers another."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

HEIGHT = 13
_NEVER = 1e9  # the cost of covering a label, or of leaving the bounds
_REACHES = (9, 13, 24, 38, 56, 80)
_ANGLES = np.radians([0, 180, -90, 90, -45, 45, -135, 135, -20, 20, -160, 160])
# The places that a label may take, nearest first: its box is _BOXES + its width * _PER_WIDTH.
_REACH, _ANGLE = np.repeat(_REACHES, len(_ANGLES)), np.tile(_ANGLES, len(_REACHES))
_LEFT, _TOP = _REACH * np.cos(_ANGLE), _REACH * np.sin(_ANGLE) + (np.sin(_ANGLE) - 1) * HEIGHT / 2
_BOXES = np.column_stack([_LEFT, _TOP, _LEFT, _TOP + HEIGHT])
_PER_WIDTH = np.outer(np.sign(np.cos(_ANGLE).round(3)), (0.5, 0, 0.5, 0)) + np.array(
    (-0.5, 0, 0.5, 0)
)


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


class Placer:
    """Gives each label the nearest free place. Those asked for first get the best."""

    def __init__(self, bounds: Box, points: Sequence[tuple[float, float, float]]) -> None:
        """`points` are the markers to keep clear of: x, y and radius."""
        self._bounds = bounds
        markers = [(x - r, y - r, x + r, y + r, 1) for x, y, r in points]
        self._taken = np.array(markers, float).reshape(-1, 5).T
        """The boxes that are taken, each with the cost of covering it."""

    def place(self, x: float, y: float, width: float, insist: bool) -> Box | None:
        """Return a box near a point, or None. With `insist` it may cover markers, if it must."""
        boxes = _BOXES + width * _PER_WIDTH + (x, y, x, y)
        inside = (boxes[:, :2] >= self._bounds[:2]) & (boxes[:, 2:] <= self._bounds[2:])
        a, b = boxes.T[:, :, None], self._taken
        covers = (a[0] < b[2]) & (b[0] < a[2]) & (a[1] < b[3]) & (b[1] < a[3])
        costs = covers @ b[4] + _NEVER * ~inside.all(axis=1)
        best = costs.argmin()
        if costs[best] >= (_NEVER if insist else 1):
            return None
        box = Box(*boxes[best].tolist())
        label = (box.left - 2, box.top, box.right + 2, box.bottom, _NEVER)
        self._taken = np.column_stack([self._taken, label])
        return box
