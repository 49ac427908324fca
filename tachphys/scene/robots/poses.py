"""Rigid poses in plain floats, which are quicker than arrays for one link at a time."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from tachphys.scene.values import ZERO, Triple

Turn = tuple[float, float, float, float]
"""A unit quaternion: w, x, y, z."""
NO_TURN: Turn = (1.0, 0.0, 0.0, 0.0)


def triple(parts: Iterable[float]) -> Triple:
    x, y, z = map(float, parts)
    return x, y, z


def turn(parts: Iterable[float]) -> Turn:
    """From a quaternion of any length."""
    w, x, y, z = map(float, parts)
    length = math.hypot(w, x, y, z)
    return w / length, x / length, y / length, z / length


def about(axis: Triple, angle: float) -> Turn:
    sine = math.sin(angle / 2) / (math.hypot(*axis) or 1.0)
    return math.cos(angle / 2), axis[0] * sine, axis[1] * sine, axis[2] * sine


def product(a: Turn, b: Turn) -> Turn:
    return (
        a[0] * b[0] - a[1] * b[1] - a[2] * b[2] - a[3] * b[3],
        a[0] * b[1] + a[1] * b[0] + a[2] * b[3] - a[3] * b[2],
        a[0] * b[2] - a[1] * b[3] + a[2] * b[0] + a[3] * b[1],
        a[0] * b[3] + a[1] * b[2] - a[2] * b[1] + a[3] * b[0],
    )


def undone(a: Turn) -> Turn:
    return a[0], -a[1], -a[2], -a[3]


def turned(a: Turn, vector: Triple) -> Triple:
    return product(product(a, (0.0, *vector)), undone(a))[1:]


class Pose(NamedTuple):
    position: Triple = ZERO
    orientation: Turn = NO_TURN

    @classmethod
    def of(cls, position: Iterable[float], orientation: Iterable[float]) -> "Pose":
        return cls(triple(position), turn(orientation))

    def point(self, local: Triple) -> Triple:
        (x, y, z), (dx, dy, dz) = self.position, turned(self.orientation, local)
        return x + dx, y + dy, z + dz

    def then(self, local: "Pose") -> "Pose":
        return Pose(self.point(local.position), product(self.orientation, local.orientation))

    def inverse(self) -> "Pose":
        x, y, z = turned(undone(self.orientation), self.position)
        return Pose((-x, -y, -z), undone(self.orientation))


def tidy(parts: Iterable[float]) -> tuple[float, ...]:
    """Without the last bits, in which machines differ. A checkpoint is refused if its scene's numbers have changed."""
    return tuple([round(float(part), 12) + 0.0 for part in parts])
