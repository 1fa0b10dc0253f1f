"""What the methods that find their own axis share."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from probvaa.errors import InputError
from probvaa.positions.components import Floats, principal_axes


def require_actors(method: str, count: int, least: int = 3, most: int = 5_000) -> None:
    if not least <= count <= most:
        raise InputError(
            f"{method} needs texts of at least {least} actors and at most {most:,}, and has "
            f"{count:,}. Give other texts, or name the column of actors with --actor."
        )


def first_component(rows: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the rows' scores on their first principal component, its direction, and the singular
    values of all. Rows that do not differ get zeros."""
    centred, sizes = rows - rows.mean(axis=0), np.zeros(len(rows) - 1)
    squares, directions = principal_axes(centred, len(sizes))
    sizes[: len(squares)] = np.sqrt(squares)
    direction = directions[:, :1].sum(axis=1)
    return centred @ direction, direction, sizes


def cosine_distances(cosines: Floats, actors: Sequence[str]) -> pd.DataFrame:
    return pd.DataFrame((1 - cosines) * (1 - np.eye(len(actors))), list(actors), list(actors))
