"""The built-in shapes: closed forms, surfaces to draw, and how finely to cut each into tetrahedra."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tachphys.arrays import Floats
from tachphys.geometry.box_grid import box_grid
from tachphys.geometry.cells import surface_of
from tachphys.geometry.mass import MassProperties
from tachphys.geometry.mesh import Mesh
from tachphys.geometry.revolve import revolve
from tachphys.geometry.round_grids import capsule_grid, cylinder_grid, torus_grid

# With no resolution given, a slender shape's cells are drawn out by up to MAX_STRETCH to stay near this many.
DEFAULT_TETRAHEDRA = 4500
MAX_STRETCH = 3.0
_CELL_SLACK = 0.05
"""A length may exceed a whole number of cells by this share of one, so that 0.3 / 0.1 and 0.1 / 0.0333 are both three.
"""
_BOX_CELLS = 128
"""With no resolution given, a box gets about this many cells, and at least two across its thinnest side."""
_FEWEST_SIDES, _FEWEST_SEGMENTS = 12, 16
"""However coarse the resolution, a circle gets this many sides, and a torus this many segments. Twelve sides hold 95%
of a circle's area."""
_SURFACE_SEGMENTS = 48
"""The surface of a cylinder or torus has this many segments around its axis, and so is within 0.2% of its radius."""
_SLENDER_RINGS, _SLENDER_SIDES, _SLENDER_LAYER = 2, 20, 108
"""With no resolution given, a torus or a long cylinder has a coarse section, so that its cells go to its length. Each
layer of that section has this many tetrahedra."""


@dataclass(frozen=True)
class MeshPlan:
    """A mesh whose size is known before it is built."""

    tetrahedra: float
    build: Callable[[], Mesh]


class Primitive(ABC):
    """A shape centred on the origin."""

    @abstractmethod
    def half_extents(self) -> Floats: ...

    @abstractmethod
    def mass_properties(self) -> MassProperties: ...

    @abstractmethod
    def depth(self, points: Floats) -> Floats:
        """How far inside the surface each point lies; negative outside."""

    @abstractmethod
    def surface(self) -> Mesh:
        """Triangles whose points lie on the exact surface."""

    @abstractmethod
    def plan(self, resolution: float | None) -> MeshPlan:
        """Tetrahedra with edges of about `resolution`, whose outer nodes lie on the exact surface."""


def _cells(length: float, edge: float, multiple: int = 1) -> int:
    """How many cells of at most `edge` span `length`, rounded up to a multiple."""
    return multiple * max(1, math.ceil((min(length / edge, 1e30) - _CELL_SLACK) / multiple))


def _rings(radius: float, edge: float) -> int:
    return max(1, math.floor(min(radius / edge, 1e30) + 0.5))


def _stretch(tetrahedra: float, directions: int = 1) -> float:
    return float(np.clip((tetrahedra / DEFAULT_TETRAHEDRA) ** (1 / directions), 1, MAX_STRETCH))


def _principal(volume: float, moments_per_volume: Floats | list[float]) -> MassProperties:
    return MassProperties(volume, np.zeros(3), volume * np.diag(moments_per_volume))


@dataclass(frozen=True)
class BoxPrimitive(Primitive):
    size: tuple[float, float, float]

    def half_extents(self) -> Floats:
        return np.array([side / 2 for side in self.size])

    def mass_properties(self) -> MassProperties:
        squares = np.square(self.size)
        return _principal(math.prod(self.size), (np.roll(squares, 1) + np.roll(squares, 2)) / 12)

    def depth(self, points: Floats) -> Floats:
        depths: Floats = (self.half_extents() - np.abs(points)).min(axis=1)
        return depths

    def surface(self) -> Mesh:
        corners = (2 * np.indices((2, 2, 2)).reshape(3, -1).T - 1) * self.half_extents()
        quads = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]], np.int32)
        return Mesh(corners, quads[:, [[0, 1, 2], [0, 2, 3]]].reshape(-1, 3))

    def plan(self, resolution: float | None) -> MeshPlan:
        if resolution is None:
            edge = min(min(self.size) / 2, math.prod(math.cbrt(side) for side in self.size) / math.cbrt(_BOX_CELLS))
            counts = tuple(_cells(side, edge, 2) for side in self.size)
            edge *= _stretch(5.0 * math.prod(counts), max(1, sum(count > 8 for count in counts)))
            counts = tuple(_cells(side, edge, 2) for side in self.size)
        else:
            counts = tuple(_cells(side, resolution) for side in self.size)
        regular = math.prod(count - count % 2 for count in counts)
        total = 5 * regular + 20 * (math.prod(counts) - regular)
        return MeshPlan(total, lambda: box_grid(np.array(self.size, float), counts))


@dataclass(frozen=True)
class CylinderPrimitive(Primitive):
    radius: float
    height: float

    def half_extents(self) -> Floats:
        return np.array([self.radius, self.radius, self.height / 2])

    def mass_properties(self) -> MassProperties:
        across = self.radius**2 / 4 + self.height**2 / 12
        return _principal(math.pi * self.radius**2 * self.height, [across, across, self.radius**2 / 2])

    def depth(self, points: Floats) -> Floats:
        radial = self.radius - np.hypot(points[:, 0], points[:, 1])
        depths: Floats = np.minimum(radial, self.height / 2 - np.abs(points[:, 2]))
        return depths

    def surface(self) -> Mesh:
        return revolve(np.array([[0, -1], [1, -1], [1, 1], [0, 1]]) * [self.radius, self.height / 2], _SURFACE_SEGMENTS)

    def plan(self, resolution: float | None) -> MeshPlan:
        radius, height = self.radius, self.height
        if resolution is not None:
            rings, layers = _rings(radius, resolution), _cells(height, resolution, 2)
            sides = max(_FEWEST_SIDES, _cells(2 * math.pi * radius, resolution, 4))
        elif height > 6 * radius:
            rings, sides = _SLENDER_RINGS, _SLENDER_SIDES
            layers = _cells(height, radius / 2 * _stretch(_SLENDER_LAYER * 2 * height / radius), 2)
        else:
            edge = min(radius / 3, height / 2)
            layers = _cells(height, edge, 2)
            # With 7 sides for each ring, cells are about as wide as deep, and a layer has 21 × rings² tetrahedra.
            rings = max(3, _rings(radius, edge * _stretch(21 * (radius / edge) ** 2 * layers, 2)))
            sides = max(28, _cells(7 * rings, 1, 4))
        return MeshPlan(3 * rings * sides * layers, lambda: cylinder_grid(radius, height, rings, sides, layers))


@dataclass(frozen=True)
class CapsulePrimitive(Primitive):
    """With no height, a sphere."""

    radius: float
    height: float = 0.0

    def half_extents(self) -> Floats:
        return np.array([self.radius, self.radius, self.radius + self.height / 2])

    def mass_properties(self) -> MassProperties:
        r, h = self.radius, self.height
        barrel = h / (h + 4 * r / 3)  # its share of the volume
        across = barrel * (r**2 / 4 + h**2 / 12) + (1 - barrel) * (2 * r**2 / 5 + h**2 / 4 + 3 * h * r / 8)
        along = barrel * r**2 / 2 + (1 - barrel) * 2 * r**2 / 5
        return _principal(math.pi * r**2 * (h + 4 * r / 3), [across, across, along])

    def depth(self, points: Floats) -> Floats:
        past_barrel = np.maximum(np.abs(points[:, 2]) - self.height / 2, 0)
        depths: Floats = self.radius - np.hypot(np.hypot(points[:, 0], points[:, 1]), past_barrel)
        return depths

    def surface(self) -> Mesh:
        if self.height == 0:
            return surface_of(capsule_grid(self.radius, 0, 5, 0))
        sines = self.radius * np.sin(np.linspace(0, np.pi / 2, 8))
        top = np.column_stack([sines[::-1], sines + self.height / 2])
        return revolve(np.vstack([top[::-1] * [1, -1], top]), 32)

    def plan(self, resolution: float | None) -> MeshPlan:
        radius, height = self.radius, self.height
        if resolution is None:
            # A longer capsule gets fewer shells, to stay near DEFAULT_TETRAHEDRA. Its two caps have 32 × shells³.
            shells = 5 if height < radius / 5 else 4 if height <= 2 * radius else 3
            edge = radius / shells * _stretch(24 * shells**3 * height / radius + 32 * shells**3)
        else:
            shells, edge = max(2, _rings(radius, resolution)), resolution
        # A barrel shorter than one cell would be a layer of slivers.
        layers = _cells(height, edge, 2) if height > radius / shells else 0
        total = 32 * shells**3 + 24 * shells**2 * layers
        return MeshPlan(total, lambda: capsule_grid(radius, height, shells, layers))


@dataclass(frozen=True)
class TorusPrimitive(Primitive):
    major: float
    minor: float

    def half_extents(self) -> Floats:
        return np.array([self.major + self.minor, self.major + self.minor, self.minor])

    def mass_properties(self) -> MassProperties:
        across = self.major**2 / 2 + 5 * self.minor**2 / 8
        along = self.major**2 + 3 * self.minor**2 / 4
        return _principal(2 * math.pi**2 * self.major * self.minor**2, [across, across, along])

    def depth(self, points: Floats) -> Floats:
        depths: Floats = self.minor - np.hypot(np.hypot(points[:, 0], points[:, 1]) - self.major, points[:, 2])
        return depths

    def surface(self) -> Mesh:
        angles = np.arange(20) * 2 * np.pi / 20
        return revolve(
            np.column_stack([self.major + self.minor * np.cos(angles), self.minor * np.sin(angles)]), _SURFACE_SEGMENTS
        )

    def plan(self, resolution: float | None) -> MeshPlan:
        major, minor = self.major, self.minor
        around = 2 * math.pi * major
        if resolution is None:
            rings, sides = _SLENDER_RINGS, _SLENDER_SIDES
            segments = max(32, _cells(around, minor / 2 * _stretch(_SLENDER_LAYER * 2 * around / minor), 4))
        else:
            rings, sides = _rings(minor, resolution), max(_FEWEST_SIDES, _cells(2 * math.pi * minor, resolution, 4))
            segments = max(_FEWEST_SEGMENTS, _cells(around, resolution, 4))
        return MeshPlan(3 * rings * sides * segments, lambda: torus_grid(major, minor, rings, sides, segments))
