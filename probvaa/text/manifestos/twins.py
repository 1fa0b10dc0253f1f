"""Twin matching: how close each sentence's nearest sentence of another actor is."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from probvaa.positions.components import Floats
from probvaa.text.embedding.vectors import is_sparse

_TILE = 1024  # cosines are held for one square of sentences at a time
_COMMON = 0.01  # a word in more of the sentences than this is faster in a dense product


def twin_distances(vectors: Any, actor: NDArray[np.intp]) -> Floats:
    """Return 1 - (mean twin cosine between two actors) / (the same within each of them).

    `vectors` have unit length, `actor` numbers them from 0, and every actor has two or more.
    """
    order = np.argsort(actor, kind="stable")
    between = _summed_twins(vectors[order], actor[order])
    within = np.diag(between)
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray(1 - (between + between.T) / np.add.outer(within, within))


def _summed_twins(vectors: Any, actor: NDArray[np.intp]) -> Floats:
    """Return, for actors a and b, the sum over a's sentences of the best cosine with one of b's."""
    common, rare = vectors, None
    if is_sparse(vectors):
        frequent = (vectors != 0).sum(axis=0) > _COMMON * len(actor)
        common, rare = vectors[:, frequent].toarray(), vectors[:, ~frequent]
    actors = actor[-1] + 1
    best = np.full((len(actor), actors), -np.inf, dtype=np.float32)
    tiles = [slice(start, start + _TILE) for start in range(0, len(actor), _TILE)]
    runs = [_runs(actor[tile]) for tile in tiles]
    turned = [] if rare is None else [rare[tile].T.tocsr() for tile in tiles]
    for i, rows in enumerate(tiles):
        rare_rows = None if rare is None else rare[rows]
        for j, columns in enumerate(tiles[i:], start=i):
            cosines = common[rows] @ common[columns].T
            if rare_rows is not None:
                shared = (rare_rows @ turned[j]).tocoo()
                cosines[shared.coords] += shared.data
            if i == j:
                np.fill_diagonal(cosines, -np.inf)
            for name, run in runs[j]:
                best[rows, name] = np.maximum(best[rows, name], cosines[:, run].max(axis=1))
            for name, run in runs[i]:
                best[columns, name] = np.maximum(best[columns, name], cosines[run].max(axis=0))
    return np.add.reduceat(best, np.searchsorted(actor, np.arange(actors)), dtype=np.float64)


def _runs(actor: NDArray[np.intp]) -> list[tuple[int, slice]]:
    names, starts, sizes = np.unique(actor, return_index=True, return_counts=True)
    return [(n, slice(at, at + size)) for n, at, size in zip(names, starts, sizes, strict=True)]
