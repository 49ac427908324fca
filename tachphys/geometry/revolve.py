"""Surfaces of revolution about the z axis."""

import numpy as np

from tachphys.arrays import Floats
from tachphys.geometry.cells import without_unused
from tachphys.geometry.mesh import Mesh

_ROUNDING = 1e-15
"""A smaller sine or cosine is the rounding error of zero, and is cleared so that points lie exactly on the axes."""


def revolve(profile: Floats, segments: int) -> Mesh:
    """Sweep (radius, z) pairs, listed anticlockwise: from the axis back to the axis, or round a loop."""
    angles = np.arange(segments) * 2 * np.pi / segments
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    directions[np.abs(directions) < _ROUNDING] = 0
    points = np.column_stack([(profile[:, :1, None] * directions).reshape(-1, 2), np.repeat(profile[:, 1], segments)])
    numbers = np.arange(len(points)).reshape(-1, segments)
    on_axis = profile[:, 0] == 0
    numbers[on_axis] = numbers[on_axis, :1]
    if not on_axis.any():
        numbers = np.vstack([numbers, numbers[:1]])
    turned = np.roll(numbers, -1, axis=1)
    quads = np.stack([numbers[:-1], turned[:-1], turned[1:], numbers[1:]], axis=2)
    triangles = quads[:, :, [[0, 1, 2], [0, 2, 3]]].reshape(-1, 3)
    proper = (triangles != np.roll(triangles, 1, axis=1)).all(axis=1)
    return Mesh(*without_unused(points, triangles[proper]))
