"""log Phi and its two derivatives, from a table.

Fitting ideal points is mostly these. Looking them up takes a third of the time of computing them.
The first derivative, phi / Phi, is taken as straight between the nodes, which is right to 1e-6.
"""

import math

import numpy as np
from numpy.typing import NDArray

from probvaa.positions.components import Floats

# Below the first node phi / Phi is straight, and above the last it is 0.
_FIRST, _LAST, _NODES_A_UNIT = -37, 9, 256

_nodes = np.arange(_FIRST * _NODES_A_UNIT, _LAST * _NODES_A_UNIT + 1) / _NODES_A_UNIT
_log_cdf = np.log([math.erfc(-z / math.sqrt(2)) / 2 for z in _nodes.tolist()])
_ratio = np.exp(-(_nodes**2) / 2 - _log_cdf) / math.sqrt(2 * math.pi)
_BEND = -np.diff(_ratio) * _NODES_A_UNIT
_SLOPE = _ratio[:-1] + _BEND * _nodes[:-1]
_LEVEL = _log_cdf[:-1] - _nodes[:-1] * (_SLOPE - _BEND * _nodes[:-1] / 2)


def log_cdf(z: Floats) -> Floats:
    at = _segments(z)
    level, slope, bend = (table.take(at, mode="clip") for table in (_LEVEL, _SLOPE, _BEND))
    return np.asarray(level + z * (slope - bend * z / 2))


def derivatives(z: Floats) -> tuple[Floats, Floats]:
    """Return the first derivative of log Phi, and minus the second."""
    at = _segments(z)
    first, bend = _SLOPE.take(at, mode="clip"), _BEND.take(at, mode="clip")
    first -= bend * z
    return first, bend


def _segments(z: Floats) -> NDArray[np.intp]:
    scaled = z - _FIRST
    scaled *= _NODES_A_UNIT
    return scaled.astype(np.intp)
