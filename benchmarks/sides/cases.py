"""The scenes, as plain arrays. SI units, z up, and a floor at z = 0."""

import itertools
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

GRAVITY = (0.0, 0.0, -9.81)
DENSITY, FRICTION = 1000.0, 0.5
YOUNG, POISSON = 1e5, 0.4
HALF = 0.05
"""Half a cube's edge."""
CUBE_MASS = DENSITY * (2 * HALF) ** 3
MAJOR, MINOR = 0.1, 0.04


@dataclass
class Box:
    size: tuple
    position: tuple
    density: float = DENSITY
    quaternion: tuple = (0, 0, 0, 1)
    """x y z w."""
    velocity: tuple = (0, 0, 0)
    force: tuple = (0, 0, 0)

    @property
    def half(self):
        return [side / 2 for side in self.size]

    @property
    def mass(self):
        return self.density * float(np.prod(self.size))


FLOOR = Box((30, 30, 1), (0, 0, -0.5))
"""For engines that have no plane."""


@dataclass
class Case:
    name: str
    duration: float
    points: np.ndarray
    """Cube centres (cubes, 3), or the nodes of undamped soft bodies (bodies, nodes, 3)."""
    quaternions: np.ndarray | None = None
    """Of cubes: x y z w."""
    tetrahedra: np.ndarray | None = None
    """The same for every soft body."""
    dt: float | None = None
    sample: float = 0.05
    """Seconds between readings of the positions."""
    young: float = YOUNG
    gravity: tuple = GRAVITY
    friction: float = FRICTION

    @property
    def boxes(self):
        poses = zip(self.points.tolist(), self.quaternions.tolist(), strict=True)
        return [Box([2 * HALF] * 3, centre, quaternion=turn) for centre, turn in poses]

    @property
    def shear(self):
        return self.young / (2 * (1 + POISSON))

    @property
    def lame(self):
        return self.young * POISSON / ((1 + POISSON) * (1 - 2 * POISSON))

    @property
    def soft(self):
        return self.tetrahedra is not None

    @property
    def node_masses(self):
        """Of one soft body."""
        shares = np.repeat(DENSITY * volumes(self.points[0], self.tetrahedra) / 4, 4)
        return np.bincount(self.tetrahedra.ravel(), shares)


def volumes(points, tetrahedra):
    return np.linalg.det(points[..., tetrahedra[:, 1:], :] - points[..., tetrahedra[:, :1], :]) / 6


def _lattice_tetrahedra(points, nodes):
    """Six to each cell of a lattice of node numbers, mirrored about its centre planes."""
    cells, found = np.array(nodes.shape) - 1, []
    for cell in np.ndindex(*cells):
        flip = np.array(cell) < cells // 2
        for order in itertools.permutations(range(3)):
            corner = np.array(cell) + flip
            found.append([nodes[tuple(corner)]])
            for axis in order:
                corner[axis] += -1 if flip[axis] else 1
                found[-1].append(nodes[tuple(corner)])
    tetrahedra = np.array(found)
    inverted = volumes(points, tetrahedra) < 0
    tetrahedra[inverted] = tetrahedra[inverted][:, [0, 1, 3, 2]]
    return tetrahedra


def torus(segments, across):
    """About the z axis, with 6 × segments × across² tetrahedra."""
    u, v = np.meshgrid(*[np.linspace(-1, 1, across + 1)] * 2, indexing="ij")
    scale = MINOR * np.maximum(abs(u), abs(v)) / np.maximum(np.hypot(u, v), 1e-12)
    radius, z = MAJOR + u * scale, v * scale
    angle = np.linspace(0, 2 * np.pi, segments, endpoint=False)[:, None, None]
    points = np.stack(np.broadcast_arrays(radius * np.cos(angle), radius * np.sin(angle), z), -1).reshape(-1, 3)
    nodes = np.arange(len(points)).reshape(segments, across + 1, across + 1)
    return points, _lattice_tetrahedra(points, np.concatenate([nodes, nodes[:1]]))


def make_case(name, quick=False):
    random, side = np.random.default_rng(0), 2 if quick else 10
    grid = np.array(list(np.ndindex(side, side, side))) - [(side - 1) / 2, (side - 1) / 2, 0]
    short = 0.2 if quick else None
    if name == "soft_torus":  # stands like a wheel, leaning 20°, 5 cm up
        points, tetrahedra = torus(30, 2) if quick else torus(60, 4)
        points = Rotation.from_euler("x", 70, degrees=True).apply(points)
        points[:, 2] += 0.05 - points[:, 2].min()
        return Case(name, short or 1.0, points[None], tetrahedra=tetrahedra, sample=0.01)
    if name == "stiff_torus":
        return replace(make_case("soft_torus", quick), name=name, young=1e9)
    if name == "soft_pile":  # one above another, each a little tilted and off centre
        points, tetrahedra = torus(30, 2)
        bodies = []
        for level in range(2 if quick else 8):
            turn = Rotation.from_euler("zxy", random.uniform([0, -6, -6], [360, 6, 6]), degrees=True)
            bodies.append(turn.apply(points) + np.array([*random.uniform(-0.03, 0.03, 2), 0.07 + 0.12 * level]))
        return Case(name, short or 1.0, np.array(bodies), tetrahedra=tetrahedra)
    if name == "rigid_pile":  # lands in columns
        turns = Rotation.from_rotvec(random.uniform(-0.05, 0.05, (len(grid), 3)))
        return Case(name, short or 2.0, 0.12 * grid + [0, 0, 0.07], turns.as_quat(), dt=1 / 240)
    if name == "rigid_heap":  # tumbles
        turns = random.normal(size=(len(grid), 4))
        turns /= np.linalg.norm(turns, axis=1, keepdims=True)
        return Case(name, short or 2.0, 0.18 * grid + [0, 0, 0.1], turns, dt=1 / 240)
    if name == "pyramid":  # 5 mm between neighbours; the rows start touching
        rows = 2 * side
        places = [(k - (rows - 1 - row) / 2, row) for row in range(rows) for k in range(rows - row)]
        points = np.array([[0.105 * along, 0.0, HALF * (2 * row + 1)] for along, row in places])
        return Case(name, short or 5.0, points, np.tile([0.0, 0.0, 0.0, 1.0], (len(points), 1)), dt=1 / 240)
    raise ValueError(f"There is no case {name!r}.")
