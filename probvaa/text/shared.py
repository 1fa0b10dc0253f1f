"""Names from `probvaa.positions` that `probvaa.text` offers too.

They pass through here because lazy_loader can only load names from inside the package.
"""

from probvaa.positions.evaluation import (
    answer_distances,
    evaluate,
    mantel,
    read_distances,
    read_scores,
)
from probvaa.positions.result import Positions

__all__ = [
    "Positions",
    "answer_distances",
    "evaluate",
    "mantel",
    "read_distances",
    "read_scores",
]
