"""Tetrahedra for round shapes. Each is built in one octant and mirrored, so that no asymmetry makes it veer."""

import itertools

import numpy as np

from tachphys.arrays import HOST_TINY, Floats, Ints
from tachphys.geometry.cells import boundary_triangles, made_positive, solid_mesh
from tachphys.geometry.mesh import Mesh
from tachphys.geometry.splitting import split_octahedra


def cylinder_grid(radius: float, height: float, rings: int, sides: int, layers: int) -> Mesh:
    """`sides` is a multiple of 4 and `layers` is even."""
    disc, triangles = _quarter_disc(rings, sides)
    return _mirrored(*_extruded(radius * disc, triangles, np.linspace(0, height / 2, layers // 2 + 1)))


def torus_grid(major: float, minor: float, rings: int, sides: int, segments: int) -> Mesh:
    """`sides` (around the tube) and `segments` (around the axis) are multiples of 4."""
    quarter, triangles = _quarter_disc(rings, sides)
    half, triangles = _joined([(quarter, triangles), (quarter * [-1, 1], triangles)])
    reach, height = major + minor * half[:, 0], minor * half[:, 1]
    sections = [np.column_stack([reach * x, reach * y, height]) for x, y in _quarter_circle(segments // 4)]
    return _mirrored(np.concatenate(sections), _prisms(triangles, len(half), segments // 4))


def capsule_grid(radius: float, height: float, shells: int, layers: int) -> Mesh:
    """`layers` is even. With none, the cells beside the equator take up the height; a sphere has neither."""
    points, tetrahedra = _ball_octant(shells)
    points = radius * points
    equator = points[:, 2] == 0
    if layers == 0:
        points[~equator, 2] += height / 2
        return _mirrored(points, tetrahedra)
    faces = boundary_triangles(tetrahedra)
    disc = (np.cumsum(equator) - 1)[faces[equator[faces].all(axis=1)]]
    barrel = _extruded(points[equator, :2], disc, np.linspace(0, height / 2, layers // 2 + 1))
    points[:, 2] += height / 2
    return _mirrored(*_joined([(points, tetrahedra), barrel]))


def _joined(parts: list[tuple[Floats, Ints]]) -> tuple[Floats, Ints]:
    """One mesh, in which equal points are one node."""
    starts = np.cumsum([0] + [len(points) for points, _ in parts])
    points, numbers = np.unique(np.concatenate([p for p, _ in parts]) + 0.0, axis=0, return_inverse=True)
    renumber = numbers.reshape(-1).astype(np.int32)
    return points, np.concatenate([renumber[cells + start] for (_, cells), start in zip(parts, starts, strict=False)])


def _mirrored(points: Floats, tetrahedra: Ints) -> Mesh:
    return solid_mesh(*_joined([(points * signs, tetrahedra) for signs in itertools.product((1, -1), repeat=3)]))


def _quarter_circle(steps: int) -> Floats:
    """(steps + 1, 2), ending exactly on both axes."""
    sines = np.sin(np.linspace(0, np.pi / 2, steps + 1))
    return np.column_stack([sines[::-1], sines])


def _quarter_disc(rings: int, sides: int) -> tuple[Floats, Ints]:
    """Concentric rings, each zipped to the one inside it."""
    arcs, triangles = [np.zeros((1, 2))], []
    inner_start, inner_steps = 0, 0
    for ring in range(1, rings + 1):
        steps = max(2, round(sides / 4 * ring / rings))
        start = inner_start + inner_steps + 1
        arcs.append(_quarter_circle(steps) * ring / rings)
        i = j = 0
        while i < inner_steps or j < steps:
            if i == inner_steps or (j < steps and (2 * j + 1) * inner_steps <= (2 * i + 1) * steps):
                triangles.append((inner_start + i, start + j, start + j + 1))
                j += 1
            else:
                triangles.append((inner_start + i, start + j, inner_start + i + 1))
                i += 1
        inner_start, inner_steps = start, steps
    return np.concatenate(arcs), np.array(triangles)


def _extruded(section: Floats, triangles: Ints, heights: Floats) -> tuple[Floats, Ints]:
    points = np.column_stack([np.tile(section, (len(heights), 1)), np.repeat(heights, len(section))])
    return points, _prisms(triangles, len(section), len(heights) - 1)


def _prisms(triangles: Ints, nodes: int, layers: int) -> Ints:
    """Three tetrahedra for each triangle between consecutive copies of a section of `nodes` points."""
    # Diagonals rise from the lower node number to the higher, so neighbours agree. Every other layer is upside
    # down, or a squeezed body would twist.
    ordered = np.sort(triangles, axis=1)
    layer = np.arange(layers)[:, None, None]
    both = np.concatenate([ordered + nodes * (layer + layer % 2), ordered + nodes * (layer + 1 - layer % 2)], axis=2)
    return np.asarray(both[:, :, [[0, 1, 2, 5], [0, 1, 4, 5], [0, 3, 4, 5]]].reshape(-1, 4))


def _ball_octant(shells: int) -> tuple[Floats, Ints]:
    """Four nearly regular cones from the centre, each cut into shells³ tetrahedra and bent onto spheres."""
    x, y, z = np.eye(3)
    xy, yz, zx = (x + y) / np.sqrt(2), (y + z) / np.sqrt(2), (z + x) / np.sqrt(2)
    steps = np.indices((shells + 1,) * 3).reshape(3, -1).T
    shell = steps.sum(axis=1)
    strides = np.array([(shells + 1) ** 2, shells + 1, 1])
    i, j, k = strides

    def cells(depth: int, offsets: list[int]) -> Ints:
        return np.asarray(np.flatnonzero(shell <= shells - depth)[:, None] + np.array(offsets))

    inside = shell <= shells
    renumber = np.cumsum(inside) - 1
    # Sines space the nodes evenly along the arcs.
    weights = np.sin(np.pi / 4 * steps[inside] / np.maximum(shell[inside], 1)[:, None])
    parts = []
    for a, b, c in ((x, xy, zx), (y, yz, xy), (z, zx, yz), (xy, yz, zx)):
        # Two cones that share a face add the same two terms, so their points agree to the bit.
        rays = weights[:, :1] * a + weights[:, 1:2] * b + weights[:, 2:] * c
        lengths = np.maximum(np.linalg.norm(rays, axis=1), HOST_TINY)
        points = rays / lengths[:, None] * (shell[inside] / shells)[:, None]
        tetrahedra = [
            renumber[cells(1, [0, i, j, k])],
            renumber[cells(3, [i + j, j + k, k + i, i + j + k])],
            split_octahedra(points, renumber[cells(2, [i, j + k, j, k + i, k, i + j])]),
        ]
        parts.append((points, made_positive(points, np.concatenate(tetrahedra))))
    return _joined(parts)
