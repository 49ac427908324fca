"""Faces that a surface has twice: two-sided ones, copies, and the walls between pieces."""

import numpy as np

from tachphys.arrays import Floats, Ints
from tachphys.geometry.cells import area_vectors, group_cells, group_keys
from tachphys.geometry.welding import Edges, components

_FOLDED_BACK = 0.5
"""The cosine of the angle between two triangles below which they are a front and a back, not parts of one polygon."""


def without_duplicates(points: Floats, triangles: Ints, edges: Edges) -> Ints:
    """A repeated face is a mistake, or the wall between two pieces. The reading with fewer open edges is taken."""
    if (edges.valence > 2).any():
        triangles = _cut_alike(points, triangles, edges)
    labels, first = group_cells(triangles)
    if len(first) == len(triangles):
        return triangles
    once_each = triangles[np.sort(first)]
    without_walls = triangles[np.sort(first[np.bincount(labels) % 2 == 1])]
    open_edges = [(Edges.of(choice).valence % 2).sum() for choice in (once_each, without_walls)]
    return without_walls if len(without_walls) and open_edges[1] < open_edges[0] else once_each


def _cut_alike(points: Floats, triangles: Ints, edges: Edges) -> Ints:
    """The two sides of a polygon may be cut along different diagonals. This gives each the triangles of the first."""
    patches = _patches(points, triangles, edges)
    sizes = np.bincount(patches)
    corners = np.unique(np.repeat(patches.astype(np.int64), 3) * len(points) + triangles.reshape(-1))
    # A sum of random numbers stands for a set of vertices.
    marks = np.random.default_rng(0).integers(2**63, size=len(points))
    keys = sizes.astype(np.int64)
    np.add.at(keys, corners // len(points), marks[corners % len(points)])
    labels, first = group_keys(keys)
    order, starts = np.argsort(patches, kind="stable"), np.cumsum(sizes) - sizes
    shifts = starts[first[labels]] - starts
    alike = np.empty_like(triangles)
    alike[order] = triangles[order[np.arange(len(order)) + shifts[patches[order]]]]
    return alike


def _patches(points: Floats, triangles: Ints, edges: Edges) -> Ints:
    """Labels the triangles that hang together by edges which no third one shares."""
    first, second = edges.links()
    alone = edges.valence[edges.edge[first]] == 2
    first, second = first[alone], second[alone]
    normals = area_vectors(points, triangles)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-300
    cosines = np.einsum("ij,ij->i", normals[first // 3], normals[second // 3])
    joined = cosines * edges.direction[first] * edges.direction[second] < _FOLDED_BACK
    return components(len(triangles), first[joined] // 3, second[joined] // 3)
