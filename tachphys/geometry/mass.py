"""Volume, centre of mass and inertia at unit density."""

from dataclasses import dataclass

import numpy as np

from tachphys.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class MassProperties:
    volume: float
    centre: Floats
    """(3,)."""
    inertia: Floats
    """(3, 3), about the centre, at a density of 1."""


def _from_second_moment(volume: float, centre: Floats, moment: Floats) -> MassProperties:
    return MassProperties(volume, centre, np.trace(moment) * np.eye(3) - moment)


def polyhedron_properties(points: Floats, triangles: Ints) -> MassProperties:
    """Exact for any closed surface that is wound outwards, as a signed sum of tetrahedra with a common apex."""
    # An apex amid the points keeps the digits of a part modelled far from its origin.
    apex = (points.min(axis=0) + points.max(axis=0)) / 2
    a, b, c = (points[triangles[:, k]] - apex for k in range(3))
    volumes = np.einsum("ij,ij->i", np.cross(a, b), c) / 6
    volume = float(volumes.sum())
    if volume == 0:
        return MassProperties(0.0, apex, np.zeros((3, 3)))
    total = a + b + c
    centre = np.einsum("n,ni->i", volumes, total) / (4 * volume)
    # einsum and not a matrix product, whose rounding depends on the number of BLAS threads.
    moment = np.sum([np.einsum("n,ni,nj->ij", volumes, v, v) for v in (a, b, c, total)], axis=0) / 20
    return _from_second_moment(volume, apex + centre, (moment + moment.T) / 2 - volume * np.outer(centre, centre))


def grain_properties(centres: Floats, radius: float) -> MassProperties:
    """Of equal balls with these centres, taken together."""
    each = 4 / 3 * np.pi * radius**3
    centre = centres.mean(axis=0)
    offsets = centres - centre
    moment = each * (np.einsum("ni,nj->ij", offsets, offsets) + len(centres) * radius**2 / 5 * np.eye(3))
    return _from_second_moment(each * len(centres), centre, moment)
