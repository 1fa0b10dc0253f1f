"""Sums over exp(theta_i * beta_k), for all documents i and words k, without that matrix.

Each beta is a node of a grid plus a small rest, so exp(theta beta) is exp(theta node) times a short
Taylor series in theta * rest. A sum then costs documents + words, not documents * words.
"""

import numpy as np

from probvaa.positions.components import Floats

_TERMS = 8
_REACH = 0.2  # the largest theta * rest; the series' relative error is below 1e-10


class Exponentials:
    def __init__(self, theta: Floats, beta: Floats) -> None:
        step = 2 * _REACH / abs(theta).max()
        node = np.rint(beta / step).astype(np.intp)
        self._node, self._beta = node - node.min(), beta
        grid = step * np.arange(node.min(), node.max() + 1)
        self._at_nodes = np.exp(np.outer(theta, grid))
        self._powers = np.vander(theta, _TERMS + 2, increasing=True)
        self._series = np.ones((_TERMS, len(beta)))
        rest = beta - step * node
        for term in range(1, _TERMS):
            np.multiply(self._series[term - 1], rest / term, out=self._series[term])

    def over_documents(self, weights: Floats) -> Floats:
        """Return sum_i weight_i theta_i^p exp(theta_i beta_k), by p = 0, 1, 2 and word."""
        sums = ((self._powers * weights[:, None]).T @ self._at_nodes).take(self._node, axis=1)
        return np.array(
            [np.einsum("mk,mk->k", sums[p : p + _TERMS], self._series) for p in range(3)]
        )

    def over_words(self, weights: Floats) -> Floats:
        """Return sum_k weight_k beta_k^p exp(theta_i beta_k), by p = 0, 1, 2 and document."""
        sums = []
        for _ in range(3):
            at_nodes = np.array([np.bincount(self._node, weights * term) for term in self._series])
            sums.append(
                np.einsum("im,im->i", self._at_nodes @ at_nodes.T, self._powers[:, :_TERMS])
            )
            weights = weights * self._beta
        return np.array(sums)
