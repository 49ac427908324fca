"""Measures and connectivity of arrays of tetrahedra and triangles."""

import itertools

import numpy as np

from tachphys.arrays import HOST_TINY, Floats, Ints
from tachphys.geometry.mesh import Mesh

# Face k lies opposite node k, and is anticlockwise from outside a positive tetrahedron.
TETRAHEDRON_FACES = np.array([[1, 2, 3], [0, 3, 2], [0, 1, 3], [0, 2, 1]])


def corners_of(points: Floats, cells: Ints) -> list[Floats]:
    """An (m, 3) array for each column of `cells`. `take` is several times faster than indexing."""
    return [points.take(column, axis=0) for column in cells.T]


def signed_volumes(points: Floats, tetrahedra: Ints) -> Floats:
    first, a, b, c = corners_of(points, tetrahedra)
    volumes: Floats = np.einsum("ij,ij->i", np.cross(a - first, b - first), c - first) / 6
    return volumes


def area_vectors(points: Floats, triangles: Ints) -> Floats:
    """(m, 3): each triangle's normal times its area."""
    a, b, c = corners_of(points, triangles)
    return np.cross(b - a, c - a) / 2


def made_positive(points: Floats, tetrahedra: Ints) -> Ints:
    negative = signed_volumes(points, tetrahedra) < 0
    return np.where(negative[:, None], tetrahedra[:, [0, 1, 3, 2]], tetrahedra)


def edge_keys(first: Ints, second: Ints) -> Ints:
    """One number for each pair of nodes, the same either way round."""
    keys: Ints = (np.minimum(first, second).astype(np.int64) << 32) | np.maximum(first, second)
    return keys


def group_cells(cells: Ints) -> tuple[Ints, Ints]:
    """Label rows that hold the same nodes in any order. Returns each row's label, and each label's first row."""
    if len(cells) == 0:
        return np.empty(0, np.int64), np.empty(0, np.int64)
    ordered = np.sort(cells, axis=1)
    base = int(ordered.max()) + 1
    key = ordered[:, 0].astype(np.int64)
    for column in ordered.T[1:]:
        if (int(key.max()) + 1) * base >= 2**63:
            key = np.unique(key, return_inverse=True)[1]
        key = key * base + column
    return group_keys(key)


def group_keys(keys: Ints) -> tuple[Ints, Ints]:
    """Label equal keys. Returns each key's label, and each label's first key. Faster than np.unique's stable sort."""
    order = np.argsort(keys)
    is_new = np.ones(len(keys), bool)
    ordered = keys[order]
    is_new[1:] = ordered[1:] != ordered[:-1]
    labels = np.empty(len(keys), np.int64)
    labels[order] = np.cumsum(is_new) - 1
    return labels, np.minimum.reduceat(order, np.flatnonzero(is_new))


def boundary_triangles(tetrahedra: Ints) -> Ints:
    """The faces that belong to one tetrahedron only, wound outwards."""
    faces = tetrahedra[:, TETRAHEDRON_FACES].reshape(-1, 3)
    labels, _ = group_cells(faces)
    boundary: Ints = faces[np.bincount(labels)[labels] == 1]
    return boundary


def without_unused(points: Floats, cells: Ints) -> tuple[Floats, Ints]:
    """Drop the points that no cell uses, keeping the order of the rest."""
    used = np.zeros(len(points), bool)
    used[cells] = True
    return points[used], (np.cumsum(used, dtype=np.int32) - 1)[cells]


def solid_mesh(points: Floats, tetrahedra: Ints) -> Mesh:
    """A Mesh of these tetrahedra, whichever way round they come."""
    points, tetrahedra = without_unused(points, tetrahedra)
    tetrahedra = made_positive(points, tetrahedra)
    return Mesh(points, boundary_triangles(tetrahedra), tetrahedra)


def surface_of(mesh: Mesh) -> Mesh:
    """The triangles alone, without inner nodes."""
    points, triangles = without_unused(mesh.points, mesh.triangles)
    return Mesh(points, triangles, closed=mesh.closed, repairs=mesh.repairs)


def smallest_dihedral_angles(points: Floats, tetrahedra: Ints) -> Floats:
    """(k,), degrees: 70.5 for a regular tetrahedron, 0 for a flat one."""
    normals = [area_vectors(points, tetrahedra[:, face]) for face in TETRAHEDRON_FACES]
    normals = [normal / np.linalg.norm(normal, axis=1, keepdims=True) for normal in normals]
    cosines = [-np.einsum("ij,ij->i", normals[i], normals[j]) for i in range(4) for j in range(i)]
    angles: Floats = np.degrees(np.arccos(np.clip(np.max(cosines, axis=0), -1, 1)))
    return angles


def longest_edges(points: Floats, cells: Ints) -> Floats:
    squares = np.zeros(len(cells))
    for side in (a - b for a, b in itertools.combinations(corners_of(points, cells), 2)):
        np.maximum(squares, np.einsum("ij,ij->i", side, side), out=squares)
    return np.sqrt(squares)


def smallest_heights(points: Floats, tetrahedra: Ints) -> Floats:
    """(k,): the least distance from a node to the face opposite, which sets the explicit step."""
    areas = [np.linalg.norm(area_vectors(points, tetrahedra[:, face]), axis=1) for face in TETRAHEDRON_FACES]
    heights: Floats = 3 * np.abs(signed_volumes(points, tetrahedra)) / np.maximum(np.max(areas, axis=0), HOST_TINY)
    return heights
