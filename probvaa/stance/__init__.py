"""Answer text -> stance, by rules that are fast, deterministic and versioned."""

from probvaa.stance.decision import Stance
from probvaa.stance.mapper import MAPPER_VERSION, map_stance, map_stances

__all__ = ["MAPPER_VERSION", "Stance", "map_stance", "map_stances"]
