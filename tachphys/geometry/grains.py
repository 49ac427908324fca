"""Centres for equal grains that fill a solid without touching."""

from collections.abc import Callable, Iterator

import numpy as np

from tachphys.arrays import Bools, Floats
from tachphys.geometry.limits import MAX_GRAINS, check_count
from tachphys.geometry.mesh import Mesh
from tachphys.geometry.primitives import Primitive
from tachphys.geometry.winding import winding_on_grid

SPACING, JITTER = 2.2, 0.099
"""In radii: the lattice's pitch, and the most that a grain is moved along each axis to break its symmetry. The jitter
is just under half the gap between neighbours, so they never touch."""
_ROUNDING = 1e-9
"""This relative slack keeps a grain that fits exactly from being lost to rounding."""
_SITES_PER_GRAIN = 20
"""The lattice may have this many times MAX_GRAINS sites, since a shape may fill only a small part of its box."""
_SITES_AT_ONCE = 1 << 20
"""Sites are tested in batches of this many, which bounds the memory."""


def expected_grains(volume: float, radius: float) -> float:
    pitch = SPACING * radius
    return volume / pitch / pitch / pitch


def grains_in_primitive(shape: Primitive, radius: float) -> Floats:
    """(n, 3): every grain lies wholly inside the shape."""
    half = shape.half_extents()
    axes = _lattice(-half, half, radius)
    return _fill(axes, -half, half, radius, None, lambda points: shape.depth(points) >= radius * (1 - _ROUNDING))


def grains_in_mesh(mesh: Mesh, radius: float) -> Floats:
    """(n, 3): every grain lies wholly inside the closed surface."""
    from scipy.spatial import KDTree  # slow to import, and few scenes need it

    low, high = mesh.points.min(axis=0), mesh.points.max(axis=0)
    axes = _lattice(low, high, radius)
    inside = winding_on_grid(mesh.points, mesh.triangles, axes) > 0
    tree = KDTree(np.concatenate(list(_surface_samples(mesh, radius))))
    # No point of the surface is further than radius / √3 from a sample, along the surface.
    clearance = radius * np.sqrt(4 / 3)
    return _fill(axes, low, high, radius, inside, lambda p: np.isinf(tree.query(p, distance_upper_bound=clearance)[0]))


def _lattice(low: Floats, high: Floats, radius: float) -> list[Floats]:
    counts = np.maximum(np.floor((high - low - 2 * radius) / (SPACING * radius) + _ROUNDING) + 1, 0)
    sites = float(np.prod(np.clip(counts, 1, 1e90)))
    check_count(sites, _SITES_PER_GRAIN * MAX_GRAINS, "trial places for particles", "Use a larger radius.")
    middles = (low + high) / 2
    return [middle + SPACING * radius * (np.arange(n) - (n - 1) / 2) for middle, n in zip(middles, counts, strict=True)]


def _fill(
    axes: list[Floats], low: Floats, high: Floats, radius: float, sites: Bools | None, fits: Callable[[Floats], Bools]
) -> Floats:
    """Jitter the lattice's `sites` (all, if None), and keep the grains that fit, lowest first."""
    shape = tuple(len(axis) for axis in reversed(axes))
    total = int(np.prod(shape))
    # The raw bit stream, unlike Generator's methods, is the same in every version of NumPy.
    bits = np.random.PCG64(0)
    # Each layer lies over the hollows of the one below. Grains do not roll, so columns of them would stand for ever.
    stagger = SPACING * radius / 2 * np.array([len(axes[0]) > 2, len(axes[1]) > 2, False])
    kept: list[Floats] = [np.empty((0, 3))]
    for start in range(0, total, _SITES_AT_ONCE):
        k, j, i = np.unravel_index(np.arange(start, min(start + _SITES_AT_ONCE, total)), shape)
        centres = np.column_stack([axes[0][i], axes[1][j], axes[2][k]])
        centres += (k[:, None] % 2 - 0.5) * stagger
        within = (np.abs(centres - (low + high) / 2) <= (high - low) / 2 - radius * (1 - _ROUNDING)).all(axis=1)
        centres = centres[within if sites is None else within & sites[i, j, k]]
        noise = bits.random_raw(centres.size).reshape(-1, 3) / 2.0**63 - 1
        moved = np.clip(centres + JITTER * radius * noise, low + radius, high - radius)
        jittered = fits(moved)
        moved[~jittered] = centres[~jittered]
        jittered[~jittered] = fits(centres[~jittered])
        kept.append(moved[jittered])
    return np.concatenate(kept)


def _surface_samples(mesh: Mesh, spacing: float) -> Iterator[Floats]:
    """The nodes of a finer triangulation, with no edge longer than `spacing`."""
    yield mesh.points[np.unique(mesh.triangles)]
    corners = mesh.points[mesh.triangles]
    while len(corners):
        lengths = np.linalg.norm(corners - np.roll(corners, -1, axis=1), axis=2)
        long = lengths.max(axis=1) > spacing
        order = (lengths[long].argmax(axis=1)[:, None] + np.arange(3)) % 3
        a, b, c = np.take_along_axis(corners[long], order[:, :, None], axis=1).transpose(1, 0, 2)
        middles = (a + b) / 2
        yield middles
        corners = np.concatenate([np.stack([a, middles, c], axis=1), np.stack([middles, b, c], axis=1)])
