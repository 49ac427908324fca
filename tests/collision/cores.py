"""Convex pieces, each both as a kernel takes it and as a cloud of points, and a way to run a kernel on pairs."""

import functools
import itertools
from dataclasses import MISSING, dataclass, fields, replace

import numpy as np
from scipy.spatial.transform import Rotation

from tachphys.collision.pieces import ARC, BOX_CORE, CYLINDER_CORE, FACET
from tachphys.core.tables import Features
from tachphys.core.tolerances.collision import TORUS_ARCS
from tachphys.device.arena import Arena
from tachphys.device.executors import Spread, program
from tachphys.device.language import bundle, func
from tachphys.device.schema import Schema, Table, real, whole
from tachphys.device.stages import Each

_PIECE = Table(state=True, kind=whole(), centre=real(3), axes=real(3, 3), half=real(3), radius=real())


@dataclass(frozen=True)
class Piece:
    kind: int
    axes: np.ndarray
    half: np.ndarray
    outline: np.ndarray
    """Points from the centre, whose hull is the core. A curved core is within 3e-6 of its radius of that hull."""
    centre: np.ndarray = (0.0, 0.0, 0.0)
    radius: float = 0.0

    @property
    def points(self):
        return self.centre + self.outline

    def moved(self, by):
        return replace(self, centre=np.add(self.centre, by))

    def turned(self, turn: Rotation):
        """About the origin."""
        return replace(self, **{name: turn.apply(getattr(self, name)) for name in ("axes", "outline", "centre")})


def _circle(angles):
    return np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])


def box(half):
    return Piece(BOX_CORE, np.eye(3), np.array(half), np.array(list(itertools.product((-1, 1), repeat=3))) * half)


def capsule(half_length, radius=0.0):
    """Along z. With no length it is a ball."""
    return replace(box([0.0, 0.0, half_length]), radius=radius)


def cylinder(radius, half_height):
    rim = radius * _circle(np.linspace(0, 2 * np.pi, 1300, endpoint=False))
    rims = np.vstack([np.add(rim, [0, 0, height]) for height in (-half_height, half_height)])
    return Piece(CYLINDER_CORE, np.eye(3), np.array([radius, radius, half_height]), rims)


def arc(major_radius):
    spokes = _circle(np.linspace(0, 2 * np.pi / TORUS_ARCS, 30))
    axes = np.array([spokes[0], spokes[-1], [0, 0, 1]])
    return Piece(ARC, axes, np.array([0, 0, major_radius]), major_radius * spokes)


def triangle(corners):
    middle = np.mean(corners, axis=0)
    return Piece(FACET, corners - middle, np.zeros(3), corners - middle, middle)


def any_turn(random):
    return Rotation.from_quat(random.normal(size=4))


@func
def piece_in(row):
    return bundle(kind=row.kind, centre=row.centre, axes=row.axes, half=row.half, radius=row.radius, index=0)


def features(**flags):
    """Of a scene that needs nothing but what is named."""
    plain = {field.name: False for field in fields(Features) if field.default is MISSING}
    return Features(**plain | {"single": True, "lanes": 1} | flags)


class PairKernel:
    """Calls `work(m, i)` on each pair of pieces `m.a[i]` and `m.b[i]`. The row `m.case[i]` has the columns given."""

    def __init__(self, work, **columns):
        world = Table(state=True, dt=real(), stopped=whole(), cases=whole())
        self._schema = Schema(world=world, a=_PIECE, b=_PIECE, case=Table(state=True, **columns))
        self._stages = (Each("cases", work),)

    def __call__(self, pairs, **inputs):
        """Returns the table `case`."""
        arena = Arena(self._schema, dict.fromkeys(("a", "b", "case"), len(pairs)), np.float32)
        arena.write("world", cases=len(pairs))
        for table, pieces in zip("ab", zip(*pairs, strict=True), strict=True):
            arena.write(table, **{name: [getattr(piece, name) for piece in pieces] for name in _PIECE.columns})
        arena.write("case", **inputs)
        self._program(arena, 1)
        return arena.read("case")

    @functools.cached_property
    def _program(self):
        return program(Spread(), self._stages, self._schema, features(curved_pairs=True))
