"""Quantities read off a finished run, in SI units."""

from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from tachphys.arrays import Floats
from tachphys.simulation import Result


def acceleration(result: Result, name: str, start: float = 0.5, end: float = 1.5) -> Floats:
    """(3,), from the parabola that best fits the path between two times."""
    window = (result.time > start - 1e-9) & (result.time < end + 1e-9)
    fitted: Floats = 2 * np.polyfit(result.time[window], result.body(name).position[window], 2)[0]
    return fitted


def drift(result: Result, name: str, start: float, relative_to: str | None = None) -> float:
    """The furthest that a body gets from where it was at `start`."""
    position = result.body(name).position
    if relative_to:
        position = position - result.body(relative_to).position
    return change(position[result.time > start - 1e-9])


def change(vectors: Floats) -> float:
    """The furthest that any of (frames, 3) is from the first."""
    return float(np.linalg.norm(vectors - vectors[0], axis=1).max())


def energy(result: Result) -> Floats:
    """(frames,), of the whole scene."""
    bodies = result.all_bodies
    total: Floats = (bodies.kinetic + bodies.potential + bodies.elastic).sum(1)
    return total


def rotations(result: Result, name: str) -> Any:
    """A SciPy `Rotation` with one entry for each frame."""
    return Rotation.from_quat(result.body(name).orientation, scalar_first=True)


def tilt(result: Result, name: str) -> Floats:
    """(frames,), in degrees, of the body's z axis from where it began."""
    axes = rotations(result, name).apply([0, 0, 1])
    angles: Floats = np.degrees(np.arccos(np.clip(axes @ axes[0], -1, 1)))
    return angles


def described(result: Result, name: str) -> Any:
    """The body's entry in the summary."""
    return next(entry for entry in result.summary["bodies"] if entry["name"] == name)


def spin_momentum(result: Result, name: str) -> Floats:
    """(frames, 3): of a rigid body about its centre, in world axes."""
    turns, inertia = rotations(result, name), np.array(described(result, name)["inertia"])
    momentum: Floats = turns.apply(turns.inv().apply(result.body(name).angular_velocity) @ inertia)
    return momentum


def peaks(heights: Floats) -> Floats:
    return heights[1:-1][(heights[1:-1] > heights[:-2]) & (heights[1:-1] >= heights[2:])]


def nth(values: Floats, index: int) -> float:
    """NaN, which fails every check, if a run gave too few values."""
    return float(values[index]) if -len(values) <= index < len(values) else np.nan
