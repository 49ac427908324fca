"""Sorts the ways in which a part lies into poses, by which way is down in its own axes.

A part can lie on a face of its convex hull that has the centre of mass over it. Each such face is a pose, except that
the facets of a round side, which follow one another at small angles and at one height, are one pose between them.
"""

import math

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from tachphys.arrays import HOST_TINY, Bools, Floats, Ints
from tachphys.geometry.mesh import Mesh

_NEARLY_OVER = 0.05
"""Rolling friction and sag hold a part whose centre misses a face by up to this share of its height."""
_SAME_WAY = 2.0
"""In degrees: faces that differ by less count as one."""
_GENTLE_STEP, _COARSEST_STEP = 11.5, 31.0
"""In degrees. A part rocks over the first by rising 0.5% of its height, and a circle of 12 facets has the second."""
_SAME_HEIGHT = 0.02
_FACETS_OF_A_CURVE = 5
"""Fewer faces at coarse steps are poses of their own, like the two ways that a see-saw lies."""
_NEIGHBOURS = 24
_LEANING = 16.0
"""In degrees. A part that is further than this from any face is propped up, and such parts make poses of their own."""


def _chord(degrees: float) -> float:
    return 2 * math.sin(math.radians(degrees) / 2)


def _resting_faces(hull: Mesh) -> tuple[Floats, Floats]:
    """Their normals (n, 3) and distances (n,) from the origin, which is the centre of mass."""
    corners = hull.points[hull.triangles]
    edges = np.roll(corners, -1, axis=1) - corners
    normals = np.cross(edges[:, 0], edges[:, 1])
    areas = np.linalg.norm(normals, axis=1)
    normals /= np.maximum(areas, HOST_TINY)[:, None]
    heights = (normals * corners[:, 0]).sum(1)
    feet = (heights[:, None] * normals)[:, None] - corners
    is_over = ((np.cross(edges, feet) * normals[:, None]).sum(2) >= 0).all(1)
    along = np.clip((feet * edges).sum(2) / np.maximum((edges * edges).sum(2), HOST_TINY), 0, 1)
    misses = np.linalg.norm(feet - along[..., None] * edges, axis=2).min(1)
    kept = np.flatnonzero((areas > 1e-12 * areas.max()) & (is_over | (misses < _NEARLY_OVER * heights)))
    kept = kept[np.argsort(heights[kept], kind="stable")]
    kept = kept[np.unique(np.round(normals[kept] / _chord(_SAME_WAY)), axis=0, return_index=True)[1]]
    return normals[kept], heights[kept]


def _gathered(directions: Floats, degrees: float) -> Ints:
    """(n,): a number for each direction, which those share that lie within an angle of the first of them."""
    groups = np.full(len(directions), -1)
    while len(left := np.flatnonzero(groups < 0)):
        near = np.linalg.norm(directions[left] - directions[left[0]], axis=1) < _chord(degrees)
        groups[left[near]] = groups.max() + 1
    return groups


def _poses_of_faces(normals: Floats, heights: Floats) -> tuple[Ints, Bools]:
    """Each face's pose, and whether that is a round side."""
    count = len(normals)
    chords, others = KDTree(normals).query(normals, range(1, min(_NEIGHBOURS, count) + 1))
    faces = np.broadcast_to(np.arange(count)[:, None], others.shape)
    level = np.abs(heights[faces] - heights[others]) <= _SAME_HEIGHT * heights[faces]

    def joined(linked: Bools) -> Ints:
        links = coo_array((np.ones(linked.sum()), (faces[linked], others[linked])), (count, count))
        return np.asarray(connected_components(links, directed=False)[1])

    gentle = (chords < _chord(_SAME_WAY)) | (level & (chords < _chord(_GENTLE_STEP)))
    curves, is_round = joined(gentle | (level & (chords < _chord(_COARSEST_STEP)))), np.zeros(count, bool)
    for curve in np.flatnonzero(np.bincount(curves) >= _FACETS_OF_A_CURVE):
        is_round[curves == curve] = _gathered(normals[curves == curve], _GENTLE_STEP).max() + 1 >= _FACETS_OF_A_CURVE
    return np.where(is_round, count + curves, joined(gentle)), is_round


def sort_into_poses(hull: Mesh, downs: Floats) -> tuple[Ints, Bools]:
    """A label for each of some unit vectors (n, 3), equal for those of one pose, and whether that is a round side.

    `hull` is about the centre of mass. Only its shape decides what is one pose, so a few drops are sorted as many are.
    """
    normals, heights = _resting_faces(hull)
    labels, is_round, is_propped = np.zeros(len(downs), int), np.zeros(len(downs), bool), np.ones(len(downs), bool)
    if len(normals):
        poses, round_faces = _poses_of_faces(normals, heights)
        chords, nearest = KDTree(normals).query(downs)
        is_propped = chords > _chord(_LEANING)
        labels, is_round = poses[nearest], round_faces[nearest] & ~is_propped
    labels[is_propped] = -1 - _gathered(downs[is_propped], _LEANING)
    return labels, is_round
