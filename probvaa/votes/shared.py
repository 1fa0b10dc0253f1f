"""The names that `probvaa.votes` takes from `positions`. Lazy loading finds only local modules."""

from probvaa.positions.evaluation import evaluate, read_scores
from probvaa.positions.result import Positions

__all__ = ["Positions", "evaluate", "read_scores"]
