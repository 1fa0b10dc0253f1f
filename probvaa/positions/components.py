"""Principal components."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]


def principal_axes(centred: Floats, count: int) -> tuple[Floats, Floats]:
    """Return the largest squared singular values, and their unit vectors as columns.

    There are fewer than `count` where the rows vary in fewer directions.
    """
    wide = centred.shape[0] < centred.shape[1]
    # The Gram matrix of the shorter side gives the SVD in a fraction of its time and memory.
    squares, vectors = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
    squares, vectors = squares[::-1][:count], vectors[:, ::-1][:, :count]
    real = squares > 1e-9 * max(squares[0], 1)
    squares, vectors = squares[real], vectors[:, real]
    return squares, centred.T @ vectors / np.sqrt(squares) if wide else vectors
