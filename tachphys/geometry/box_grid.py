"""Tetrahedra for a box, the same in each of its three mirror planes."""

import itertools
import math

import numpy as np

from tachphys.arrays import Bools, Floats, Ints
from tachphys.geometry.cells import solid_mesh
from tachphys.geometry.mesh import Mesh

# A cell's corner number is 4 x + 2 y + z.
_CORNERS = np.array(list(itertools.product((0, 1), repeat=3)))
_FACES = np.array([[0, 1, 3, 2], [4, 5, 7, 6], [0, 1, 5, 4], [2, 3, 7, 6], [0, 2, 6, 4], [1, 3, 7, 5]])
_FIVE = np.array([[0, 3, 5, 6], [1, 0, 3, 5], [2, 0, 3, 6], [4, 0, 5, 6], [7, 3, 5, 6]])


def box_grid(size: Floats, counts: tuple[int, ...]) -> Mesh:
    """A centred box with `counts` cells along its sides.

    Nodes are coloured like a chessboard that starts afresh from each side of the box, and diagonals join the black
    ones: five tetrahedra a cell. An odd count leaves a middle layer that no diagonal can cross symmetrically, so
    its cells get a node in the centre.
    """
    count = np.array(counts)
    # Nodes are numbered on a grid of half cells, where centres of faces and cells have numbers too.
    halves = tuple(2 * count + 1)
    strides = np.array([halves[1] * halves[2], halves[2], 1])
    cells = np.indices(counts).reshape(3, -1).T
    corners = (2 * cells @ strides)[:, None] + 2 * _CORNERS @ strides
    black = np.stack([np.minimum(cells + c, count - cells - c).sum(axis=1) % 2 == 0 for c in _CORNERS], axis=1)
    middle = (2 * cells + 1 == count).any(axis=1)

    five = np.where(black[~middle, 0, None, None], corners[~middle][:, _FIVE], corners[~middle][:, _FIVE ^ 1])
    numbers = np.concatenate([five.reshape(-1, 4), _cones(corners[middle], black[middle])])
    used = np.zeros(math.prod(halves), bool)
    used[numbers] = True
    points = (np.stack(np.unravel_index(np.flatnonzero(used), halves), axis=1) - count) / count * (size / 2)
    return solid_mesh(points, (np.cumsum(used, dtype=np.int32) - 1)[numbers])


def _cones(corners: Ints, black: Bools) -> Ints:
    """Join each cell's centre to its faces, which are cut along their black diagonal or else into four."""
    quads, colours = corners[:, _FACES].reshape(-1, 4), black[:, _FACES].reshape(-1, 4)
    centres = np.repeat(corners.sum(axis=1) // 8, 6)
    chequered = (colours != np.roll(colours, 1, axis=1)).all(axis=1)
    turned = np.where(colours[:, :1], quads, np.roll(quads, 1, axis=1))
    halved = [np.column_stack([turned[:, half], centres])[chequered] for half in ([0, 1, 2], [0, 2, 3])]
    middles = quads.sum(axis=1) // 4
    quartered = [np.column_stack([quads[:, k - 1], quads[:, k], middles, centres])[~chequered] for k in range(4)]
    return np.concatenate(halved + quartered)
