"""Many small regressions at once: one for each row, or each column, of a matrix with gaps."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from probvaa.positions.components import Floats


def split(matrix: pd.DataFrame) -> tuple[Floats, Floats]:
    """Return the votes with 0 for a missing one, and 1 wherever there is a vote."""
    values = matrix.to_numpy()
    present = ~np.isnan(values)
    return np.where(present, values, 0.0), present.astype(float)


def outer(rows: Floats) -> Floats:
    """Return each row's outer product with itself."""
    return rows[:, :, None] * rows[:, None, :]


def weighted_sums(weights: Floats, matrices: Floats) -> Floats:
    """Return, for each row of weights, the weighted sum of the matrices."""
    return np.tensordot(weights, matrices, axes=1)


def each_times(matrices: Floats, vectors: Floats) -> Floats:
    return np.asarray(np.einsum("nab,nb->na", matrices, vectors))


def with_constant(rows: Floats, value: float) -> Floats:
    return np.column_stack([rows, np.full(len(rows), value)])


def principal_factors(points: Floats, slopes: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the singular value decomposition of `points @ slopes.T`, without forming it."""
    (left, a), (right, b) = np.linalg.qr(points), np.linalg.qr(slopes)
    u, strengths, vt = np.linalg.svd(a @ b.T)
    return left @ u, strengths, right @ vt.T


def blocks(rows: int, width: int, cells: int) -> Iterator[slice]:
    """Return slices of rows that each hold about `cells` values."""
    step = max(1, cells // width)
    return (slice(start, start + step) for start in range(0, rows, step))
