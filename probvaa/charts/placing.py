"""Where the labels of a scatter go, so that none covers another."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

HEIGHT = 13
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
        self._markers = np.array([(x - r, y - r, x + r, y + r) for x, y, r in points]).reshape(
            -1, 4
        )
        self._labels = np.empty((0, 4))

    def place(self, x: float, y: float, width: float, insist: bool) -> Box | None:
        """Return a box near a point, or None. With `insist` it may cover markers, if it must."""
        boxes = _BOXES + width * _PER_WIDTH + (x, y, x, y)
        inside = (boxes[:, :2] >= self._bounds[:2]) & (boxes[:, 2:] <= self._bounds[2:])
        boxes = boxes[inside.all(axis=1) & (_overlaps(boxes, self._labels) == 0)]
        covered = _overlaps(boxes, self._markers)
        if not len(boxes) or (covered.min() and not insist):
            return None
        box = Box(*boxes[covered.argmin()].tolist())
        self._labels = np.vstack([self._labels, np.add(box, (-2, 0, 2, 0))])
        return box


def _overlaps(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    a, b = boxes.T[:, :, None], others.T[:, None, :]
    return np.asarray(((a[0] < b[2]) & (b[0] < a[2]) & (a[1] < b[3]) & (b[1] < a[3])).sum(axis=1))
