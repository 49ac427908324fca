"""Orientations as scenes give them. Written out because importing SciPy would slow every command's start."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tachphys.arrays import Floats


def from_half_angles(cosines: Iterable[Any], sines: Iterable[Any]) -> list[Any]:
    """w, x, y, z of turns about world x, then y, then z. The parts may be numbers or arrays."""
    (cx, cy, cz), (sx, sy, sz) = cosines, sines
    w, x = cx * cy * cz + sx * sy * sz, sx * cy * cz - cx * sy * sz
    return [w, x, cx * sy * cz + sx * cy * sz, cx * cy * sz - sx * sy * cz]


def unit_quaternion(rotation: Sequence[float] | None, orientation: Sequence[float] | None) -> Floats:
    """(4,) w, x, y, z, from a quaternion of any length or from degrees about world x, then y, then z."""
    if orientation is not None:
        return np.array([part / math.hypot(*orientation) for part in orientation])
    halves = [math.radians(angle) / 2 for angle in rotation or (0, 0, 0)]
    return np.array(from_half_angles(map(math.cos, halves), map(math.sin, halves)))
