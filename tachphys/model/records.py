"""What the engine hands to the host. All arrays are NumPy, double precision, SI units, world axes."""

from dataclasses import dataclass

from tachphys.arrays import Bools, Floats, Ints

FREE, STUCK, SLIDING = 0, 1, 2


@dataclass(frozen=True)
class Frame:
    """Every body at one recorded time. The first axis is the body, in scene order with repeats expanded."""

    index: int
    time: float
    position: Floats
    """(bodies, 3): centre of mass; for a fixed body, its origin."""
    velocity: Floats
    orientation: Floats
    """(bodies, 4): body-to-world quaternion w, x, y, z; for a soft body, the best fit."""
    angular_velocity: Floats
    force: Floats
    """(bodies, 3): contact force without pin reactions, averaged since the frame before."""
    kinetic: Floats
    potential: Floats
    elastic: Floats
    penetration: float
    """The deepest overlap in this frame, in metres."""


@dataclass(frozen=True)
class Fields:
    """The mesh points and tetrahedra of all bodies, end to end in scene order. Planes have none."""

    points: Floats
    """(points, 3)."""
    velocity: Floats
    contact: Ints
    """(points,): FREE, STUCK or SLIDING."""
    von_mises: Floats
    """(tetrahedra of soft bodies,), in pascals."""


@dataclass(frozen=True)
class Contacts:
    """The contacts that carried force in the last step, one row each."""

    body_a: Ints
    """Index of a body, in scene order."""
    body_b: Ints
    point: Floats
    normal: Floats
    """Unit vector from b towards a."""
    force: Floats
    """On a, in newtons; b feels the opposite."""
    stuck: Bools
