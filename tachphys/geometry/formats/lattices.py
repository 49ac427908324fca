"""Structured grids, whose cells follow from the number of nodes along each axis."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tachphys.arrays import Floats
from tachphys.geometry.formats.contents import BadMesh, Contents, truncated
from tachphys.geometry.limits import MAX_NODES, MAX_TETRAHEDRA

_CORNERS = ((0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (0, 0, 1), (1, 0, 1), (1, 1, 1), (0, 1, 1))
_TETRAHEDRA_PER_CELL = 5
"""At least."""


def check_lattice(counts: Sequence[int], blanked: bool) -> None:
    if min(counts) < 1:
        raise BadMesh("its grid has no nodes along one axis. Export it again.")
    if math.prod(counts) > MAX_NODES or _TETRAHEDRA_PER_CELL * math.prod(n - 1 for n in counts) > MAX_TETRAHEDRA:
        raise BadMesh(
            f"its grid is past the limit of {MAX_NODES:,} nodes or {MAX_TETRAHEDRA:,} tetrahedra. Coarsen it."
        )
    if blanked:
        raise BadMesh("its grid has blanked or ghost cells. Save the cells that count as an unstructured grid.")


def lattice_points(axes: Sequence[NDArray[Any]], counts: Sequence[int]) -> Floats:
    """(n, 3), from the coordinates along each axis, with x running fastest."""
    if [len(axis) for axis in axes] != list(counts):
        raise truncated("its coordinates do not agree with its dimensions")
    return np.stack(np.meshgrid(*axes[::-1], indexing="ij")[::-1], axis=-1).reshape(-1, 3).astype(np.float64)


def lattice(points: NDArray[Any], counts: Sequence[int]) -> Contents:
    """Hexahedra, or quads if it is one node thick. The first index runs fastest in `points`."""
    if len(points) != math.prod(counts):
        raise truncated(f"its dimensions announce {math.prod(counts):,} points and {len(points):,} follow")
    contents = Contents(points.astype(np.float64))
    nodes = np.arange(len(points)).reshape(counts[::-1]).squeeze()
    if nodes.ndim < 2:
        return contents
    corners = [
        nodes[tuple(slice(1, None) if far else slice(-1) for far in corner[: nodes.ndim][::-1])].reshape(-1)
        for corner in _CORNERS[: 2**nodes.ndim]
    ]
    contents.add("hexahedron" if nodes.ndim == 3 else "quad", np.column_stack(corners))
    return contents
