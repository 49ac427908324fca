"""Volume, centre of mass and inertia at unit density."""

from dataclasses import dataclass

import numpy as np

from tachphys.arrays import Floats, Ints
from tachphys.geometry.cells import corners_of, signed_volumes


@dataclass(frozen=True, eq=False)
class MassProperties:
    volume: float
    centre: Floats
    """(3,)."""
    inertia: Floats
    """(3, 3), about the centre, at a density of 1."""

    @classmethod
    def from_second_moment(cls, volume: float, centre: Floats, moment: Floats) -> "MassProperties":
        moment = (moment + moment.T) / 2
        return cls(volume, centre, np.trace(moment) * np.eye(3) - moment)

    @property
    def second_moment(self) -> Floats:
        """(3, 3): the integral of r rᵀ about the centre."""
        return np.asarray(np.trace(self.inertia) / 2 * np.eye(3) - self.inertia)

    def transformed(self, matrix: Floats) -> "MassProperties":
        """Of the body after the linear map `matrix`."""
        ratio = abs(float(np.dot(matrix[0], np.cross(matrix[1], matrix[2]))))
        moment = ratio * matrix @ self.second_moment @ matrix.T
        return self.from_second_moment(ratio * self.volume, matrix @ self.centre, moment)


def polyhedron_properties(points: Floats, triangles: Ints) -> MassProperties:
    """Exact for any closed surface that is wound outwards, as a signed sum of tetrahedra with a common apex."""
    apex = np.vstack([points, (points.min(axis=0) + points.max(axis=0)) / 2])
    return tetrahedra_properties(apex, np.column_stack([np.full(len(triangles), len(points)), triangles]))


def tetrahedra_properties(points: Floats, tetrahedra: Ints) -> MassProperties:
    # Measuring from amid the points keeps the digits of a part modelled far from its origin.
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    points = points - middle
    volumes = signed_volumes(points, tetrahedra)
    volume = float(volumes.sum())
    if volume == 0:
        return MassProperties(0.0, middle, np.zeros((3, 3)))
    sums = sum(corners_of(points, tetrahedra))
    shares = np.bincount(tetrahedra.reshape(-1), np.repeat(volumes, 4), len(points))
    # einsum and not a matrix product, whose rounding depends on the number of BLAS threads.
    centre = np.einsum("n,ni->i", volumes, sums) / (4 * volume)
    moment = (np.einsum("n,ni,nj->ij", shares, points, points) + np.einsum("n,ni,nj->ij", volumes, sums, sums)) / 20
    return MassProperties.from_second_moment(volume, middle + centre, moment - volume * np.outer(centre, centre))


def mixed_grain_properties(centres: Floats, radii: Floats) -> MassProperties:
    """Of balls with these centres and radii, taken together."""
    volumes = 4 / 3 * np.pi * radii * radii * radii
    volume = float(volumes.sum())
    centre = np.einsum("n,ni->i", volumes, centres) / volume
    offsets = centres - centre
    own = float((volumes * radii * radii).sum()) / 5 * np.eye(3)
    return MassProperties.from_second_moment(
        volume, centre, np.einsum("ni,nj->ij", volumes[:, None] * offsets, offsets) + own
    )


def grain_properties(centres: Floats, radius: float) -> MassProperties:
    """Of equal balls with these centres, taken together."""
    each = 4 / 3 * np.pi * radius**3
    centre = centres.mean(axis=0)
    offsets = centres - centre
    moment = each * (np.einsum("ni,nj->ij", offsets, offsets) + len(centres) * radius**2 / 5 * np.eye(3))
    return MassProperties.from_second_moment(each * len(centres), centre, moment)
