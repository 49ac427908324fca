"""Joins the placed parts of a glTF, COLLADA or 3MF scene into one surface."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import numpy as np

from tachphys.arrays import Floats, Ints
from tachphys.geometry.formats.contents import BadMesh, Contents, Conventions
from tachphys.geometry.formats.scanning import ranks
from tachphys.geometry.limits import MAX_NODES

_MOST_PLACEMENTS = 200_000
_MOST_CORNERS = 6 * MAX_NODES
Node = TypeVar("Node")


def placements(
    roots: Iterable[Node], opened: Callable[[Node], tuple[Floats, Iterable[Node]]]
) -> Iterator[tuple[Node, Floats]]:
    """Each node with its (4, 4) matrix to the scene's axes. `opened` gives a node's own matrix and its children."""
    waiting = [(root, np.eye(4)) for root in roots]
    found = len(waiting)
    while waiting:
        node, parent = waiting.pop()
        own, children = opened(node)
        matrix = np.dot(parent, own)
        yield node, matrix
        below = [(child, matrix) for child in children]
        waiting += below
        if (found := found + len(below)) > _MOST_PLACEMENTS:
            raise BadMesh(f"its parts contain each other, or are over the limit of {_MOST_PLACEMENTS:,}. Join them.")


class Assembly:
    def __init__(self) -> None:
        self.parts: list[tuple[Contents, Floats]] = []
        self._nodes = self._corners = 0

    def place(self, part: Contents, matrix: Floats) -> None:
        """`matrix` is (4, 4)."""
        self.parts.append((part, matrix))
        self._nodes += len(part.points)
        self._corners += sum(len(corners) for _, corners in part.faces)
        if self._nodes > MAX_NODES or self._corners > _MOST_CORNERS:
            raise BadMesh(f"its parts have too many faces or over {MAX_NODES:,} nodes, which is the limit. Use fewer.")

    def joined(self, conventions: Conventions, metres: float = 1.0) -> Contents:
        """Lengths are multiplied by `metres`."""
        whole = Contents(np.empty((0, 3)), conventions=conventions)
        points, start = [whole.points], 0
        uvs: list[Floats] = [np.empty((0, 2))]
        for part, matrix in self.parts:
            points.append(np.einsum("ij,nj->ni", matrix[:3, :3], part.points) + matrix[:3, 3])
            sizes, corners = part.polygons()
            order = _backwards(sizes) if np.linalg.det(matrix[:3, :3]) < 0 else slice(None)
            if len(sizes):
                whole.faces.append((sizes, corners[order] + start))
                uvs.append(np.zeros((len(corners), 2)) if part.uvs is None else part.uvs[order])
            start += len(part.points)
        whole.points = np.concatenate(points) * metres
        whole.uvs = np.concatenate(uvs) if any(uv.any() for uv in uvs) else None
        return whole


def _backwards(sizes: Ints) -> Ints:
    """The order of corners that turns each polygon over."""
    return np.repeat(np.cumsum(sizes) - 1, sizes) - ranks(sizes)
