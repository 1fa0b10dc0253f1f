"""The names that `probvaa.text` has in common with votes. A lazy name must be in its package."""

from probvaa.positions.evaluation import (
    answer_distances,
    evaluate,
    mantel,
    read_distances,
    read_scores,
    save_distances,
)
from probvaa.positions.result import Positions

__all__ = [
    "Positions",
    "answer_distances",
    "evaluate",
    "mantel",
    "read_distances",
    "read_scores",
    "save_distances",
]
