"""Orientations as scenes give them. Written out because importing SciPy would slow every command's start."""

import math
from collections.abc import Sequence

import numpy as np

from tachphys.arrays import Floats


def unit_quaternion(rotation: Sequence[float] | None, orientation: Sequence[float] | None) -> Floats:
    """(4,) w, x, y, z, from a quaternion of any length or from degrees about world x, then y, then z."""
    if orientation is not None:
        return np.array([part / math.hypot(*orientation) for part in orientation])
    halves = [math.radians(angle) / 2 for angle in rotation or (0, 0, 0)]
    cx, cy, cz = map(math.cos, halves)
    sx, sy, sz = map(math.sin, halves)
    return np.array(
        [
            cx * cy * cz + sx * sy * sz,
            sx * cy * cz - cx * sy * sz,
            cx * sy * cz + sx * cy * sz,
            cx * cy * sz - sx * sy * cz,
        ]
    )
