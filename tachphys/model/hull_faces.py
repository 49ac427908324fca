"""The flat faces of a convex hull, each of which may be many of its triangles."""

import weakref
from typing import NamedTuple

import numpy as np

from tachphys.arrays import HOST_TINY, Floats, Ints
from tachphys.geometry.mesh import Mesh
from tachphys.model import adjacency

_FLATNESS, _MOST_FLATNESS = 5e-5, 5e-6
"""Triangles make one face within this share of the hull's thickness, and this many metres. That is half the slop."""


class HullFaces(NamedTuple):
    of_triangle: Ints
    """(triangles,)."""
    axes: Floats
    """(faces, 3, 3), as rows. The last is the outward normal."""
    corners: Ints
    """The vertices around each face, anticlockwise, face after face."""
    starts: Ints
    """(faces + 1,): where each begins in `corners`."""


_known: weakref.WeakKeyDictionary[Mesh, HullFaces] = weakref.WeakKeyDictionary()


def hull_faces(hull: Mesh) -> HullFaces:
    if hull not in _known:
        _known[hull] = _faces(hull)
    return _known[hull]


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), HOST_TINY))


def _faces(hull: Mesh) -> HullFaces:
    corners = hull.points[hull.triangles]
    areas = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    tolerance = min(_FLATNESS * float(np.ptp(hull.points, axis=0).min()), _MOST_FLATNESS)
    regions = _regions(hull, areas, tolerance)
    of_triangle = np.empty(len(corners), int)
    of_triangle[np.concatenate(regions)] = np.repeat(np.arange(len(regions)), [len(region) for region in regions])
    normals = _unit(np.column_stack([np.bincount(of_triangle, part) for part in areas.T]))
    first = _unit(np.cross(normals, np.eye(3)[np.abs(normals).argmin(1)]))
    axes = np.stack([first, np.cross(normals, first), normals], 1)
    outlines = [
        _outline(hull, region, frame) if len(region) > 1 else hull.triangles[region[0]]
        for region, frame in zip(regions, axes, strict=True)
    ]
    return HullFaces(of_triangle, axes, np.concatenate(outlines), np.cumsum([0, *map(len, outlines)]))


def _regions(hull: Mesh, areas: Floats, tolerance: float) -> list[list[int]]:
    """Each grows from the largest triangle that is left, over its neighbours that lie in its plane."""
    neighbours, wings = adjacency.neighbours(hull.triangles).tolist(), adjacency.wings(hull.triangles).tolist()
    normals = _unit(areas)
    heights = (normals * hull.points[hull.triangles[:, 0]]).sum(1).tolist()
    points, planes, is_taken, regions = hull.points.tolist(), normals.tolist(), [False] * len(areas), []
    for seed in np.argsort(-np.linalg.norm(areas, axis=1), kind="stable").tolist():
        if not is_taken[seed]:
            region, (a, b, c), is_taken[seed] = [seed], planes[seed], True
            for triangle in region:
                for other, wing in zip(neighbours[triangle], wings[triangle], strict=True):
                    x, y, z = points[wing]
                    if other >= 0 and not is_taken[other] and abs(a * x + b * y + c * z - heights[seed]) < tolerance:
                        is_taken[other] = True
                        region.append(other)
            regions.append(region)
    return regions


def _outline(hull: Mesh, region: list[int], axes: Floats) -> Ints:
    """The convex polygon of a region's vertices, by Andrew's monotone chain."""
    vertices = np.unique(hull.triangles[region])
    flat = np.einsum("ni,ki->nk", hull.points[vertices], axes[:2])
    ordered, outline = sorted(zip(*flat.T.tolist(), vertices.tolist(), strict=True)), []
    for run in (ordered, ordered[::-1]):
        chain: list[tuple[float, float, int]] = []
        for x, y, vertex in run:
            while len(chain) > 1:
                (ax, ay, _), (bx, by, _) = chain[-2:]
                if (bx - ax) * (y - ay) > (by - ay) * (x - ax):
                    break
                chain.pop()
            chain.append((x, y, vertex))
        outline += [vertex for _, _, vertex in chain[:-1]]
    return np.array(outline)
