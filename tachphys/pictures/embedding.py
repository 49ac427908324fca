"""Points carried along by the tetrahedra around them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from tachphys.arrays import Floats, Ints

_CANDIDATES = 48
_BATCH = 4000


@dataclass(frozen=True)
class Embedding:
    """Each point as an affine sum of four nodes, so that it follows any uniform strain exactly, inside or not."""

    nodes: Ints
    """(points, 4)."""
    weights: Floats
    """(points, 4), each row summing to 1."""

    @classmethod
    def of(cls, points: Floats, nodes: Floats, tetrahedra: Ints) -> Self:
        """Ties each of `points` to the tetrahedron that holds it, or else to the nearest."""
        corners = nodes[tetrahedra]
        inverses = np.linalg.pinv(corners[:, 1:] - corners[:, :1])
        tree, count = KDTree(corners.mean(axis=1)), min(_CANDIDATES, len(tetrahedra))
        chosen, weights = [], []
        for batch in np.array_split(points, len(points) // _BATCH + 1):
            near = tree.query(batch, count)[1].reshape(len(batch), count)
            shares = np.einsum("pkj,pkji->pki", batch[:, None] - corners[near, 0], inverses[near])
            shares = np.concatenate([1 - shares.sum(axis=2, keepdims=True), shares], axis=2)
            # Dropping the negative shares gives a point on the tetrahedron close to the nearest one.
            inside = np.maximum(shares, 0)
            inside /= inside.sum(axis=2, keepdims=True)
            gaps = np.linalg.norm(np.einsum("pkc,pkcj->pkj", inside, corners[near]) - batch[:, None], axis=2)
            best = np.arange(len(batch)), gaps.argmin(axis=1)
            chosen.append(near[best])
            weights.append(shares[best])
        return cls(tetrahedra[np.concatenate(chosen)], np.concatenate(weights))

    def carried(self, nodes: Floats) -> Floats:
        """(points, 3), for the nodes where they are now."""
        points: Floats = np.einsum("pc,pcj->pj", self.weights, nodes[self.nodes])
        return points
