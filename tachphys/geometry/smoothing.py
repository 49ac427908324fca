"""Nudging the nodes of a generated mesh so that its smallest elements, which set the explicit step, grow."""

import numpy as np
from scipy.optimize import Bounds, minimize

from tachphys.arrays import Floats, Ints
from tachphys.geometry.cells import corners_of, smallest_heights
from tachphys.geometry.mesh import Mesh

_REACH = 3.0
"""Nodes of elements up to this many times as high as the lowest may move, and inner ones by as many of its heights."""
_POWER = 4
"""The power of the smooth maximum. A higher one follows the worst element more closely, but is harder to minimise."""
_ITERATIONS = 150
"""This bounds the optimiser's time. An unfinished result is used if it is better than the start."""
_INVERTED = 1e3
"""The cost of a mesh with an inverted element. It exceeds the logarithm of any double, so the line search backs off."""
_UNIT = 0.2
"""Moves are measured in this share of the least height, so that a trial step of length 1 is small for any element."""
_ON_BOX = 1e-3
"""A node within this share of the slack of a face of the mesh's box stays in that face, so that a flat base stays flat.
"""


def eased(mesh: Mesh, small: float, slack: float) -> Floats:
    """New points, in which only nodes of elements lower than `small` have moved.

    Those on the surface move at most `slack` along each axis, and neither out of the mesh's box nor off its faces.
    """
    points, heights = mesh.points, smallest_heights(mesh.points, mesh.tetrahedra)
    free = np.unique(mesh.tetrahedra[heights < min(small, _REACH * heights.min())])
    if len(free) == 0:
        return points
    affected = mesh.tetrahedra[np.isin(mesh.tetrahedra, free).any(axis=1)]
    unit = _UNIT * float(heights.min())
    room = np.where(np.isin(free, mesh.triangles), slack, _REACH * heights.min())[:, None]
    below, above = points[free] - points.min(axis=0), points.max(axis=0) - points[free]
    room = room * (np.minimum(below, above) > _ON_BOX * slack)
    lower, upper = -np.minimum(room, below) / unit, np.minimum(room, above) / unit

    def moved(shifts: Floats) -> Floats:
        result = points.copy()
        result[free] += unit * shifts.reshape(-1, 3)
        return result

    def cost(shifts: Floats) -> tuple[float, Floats]:
        value, gradient = _stiffness(moved(shifts) / unit, affected)
        return value, gradient[free].reshape(-1)

    start = np.zeros(lower.size)
    bounds = Bounds(lower.reshape(-1), upper.reshape(-1))
    best = minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": _ITERATIONS}).x
    return moved(best) if cost(best)[0] < cost(start)[0] else points


def _stiffness(points: Floats, tetrahedra: Ints) -> tuple[float, Floats]:
    """A smooth maximum over the elements of log Σ 1 / height², and its gradient, (n, 3)."""
    first, *others = corners_of(points, tetrahedra)
    a, b, c = (corner - first for corner in others)
    slopes = np.stack([np.cross(b, c), np.cross(c, a), np.cross(a, b)], axis=1)
    determinants = np.einsum("tj,tj->t", a, slopes[:, 0])
    if determinants.min() <= 0:
        return _INVERTED, np.zeros_like(points)
    # The slope of a node's shape function is one over its height.
    slopes = np.concatenate([-slopes.sum(axis=1, keepdims=True), slopes], axis=1) / determinants[:, None, None]
    squares = np.einsum("tij,tij->t", slopes, slopes)
    total = float((squares**_POWER).sum())
    pulls = (
        slopes @ (slopes.transpose(0, 2, 1) @ slopes) * (-2 * _POWER * squares ** (_POWER - 1) / total)[:, None, None]
    )
    gradient = [np.bincount(tetrahedra.reshape(-1), pulls[:, :, k].reshape(-1), len(points)) for k in range(3)]
    return float(np.log(total)), np.column_stack(gradient)
