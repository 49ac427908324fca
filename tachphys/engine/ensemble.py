"""The numbers that the host keeps using, for all the worlds of a batch at once.

A world's result must not depend on the others. So the host's arithmetic works entry by entry, or along a world's own
last axis, and never through a matrix product, whose order of summation depends on the size.

Arrays are kept in Fortran order, so that NumPy's inner loops run over the many worlds and not over three axes.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tachphys.arrays import Bools, Floats, Ints
from tachphys.core.tables import FIXED
from tachphys.engine.layout import Layout
from tachphys.engine.variant import Variant

_FEW_BODIES = 4


def dots(a: Floats, b: Floats) -> Floats:
    """Dot products of 3-vectors along the last axis. NumPy's own sums are slow over an axis this short."""
    products = a * b
    return np.asarray(products[..., 0] + products[..., 1] + products[..., 2])


def lengths(vectors: Floats) -> Floats:
    return np.sqrt(dots(vectors, vectors))


def greatest(values: Floats) -> Floats:
    """(worlds,): the maximum of (worlds, bodies) over the bodies, and at least 0."""
    return np.asarray(np.maximum.reduce(np.ascontiguousarray(values.T), initial=0))


def total(values: Floats) -> Floats:
    """(worlds,): the sum of (worlds, bodies), added in the order of the bodies."""
    if values.shape[1] <= _FEW_BODIES:  # NumPy accumulates one world at a time
        return functools.reduce(np.add, values.T[1:], values[:, 0].copy())
    return np.asarray(np.add.accumulate(values.T)[-1])


def chosen(which: Bools) -> list[int]:
    """The numbers of the worlds that are marked."""
    return list(which.nonzero()[0].tolist())


def alike(*keys: NDArray[Any]) -> list[Ints]:
    """The places along some arrays of one length, in sets that agree in every array. Each set is in order."""
    if len(keys[0]) < 2:
        return [np.zeros(1, int)] * len(keys[0])
    order = np.lexsort(keys)
    differs = functools.reduce(np.logical_or, (key[order[1:]] != key[order[:-1]] for key in keys))
    return np.split(order, np.flatnonzero(differs) + 1)


class Ensemble:
    """Worlds with the same kinds of body in the same order. Arrays are (worlds,) or (worlds, bodies, ...)."""

    def __init__(self, variants: Sequence[Variant]) -> None:
        self.variants, self.count = variants, len(variants)
        places: dict[Layout, int] = {}
        self.layout_of = np.array([places.setdefault(variant.layout, len(places)) for variant in variants])
        """Each world's place in `layouts`."""
        self.layouts = list(places)
        self.first_with = np.unique(self.layout_of, return_index=True)[1]
        """For each of `layouts`, a world that has it."""
        layout = self.layouts[0]
        self.kind, self.soft, self.clouds, self.solids = layout.kind, layout.soft, layout.clouds, layout.solids
        self.moving = self.kind != FIXED

        self.mass, self.size = self.by_layout(lambda each: each.mass), self.by_layout(lambda each: each.size)
        self.cell_size = self.by_layout(lambda each: each.cell_size)
        self.smallest_size = self.by_layout(lambda each: each.smallest_size)
        self.belt_speed = self.by_layout(
            lambda each: max(np.hypot.reduce(b.spec.surface_velocity) for b in each.bodies)
        )
        self.driven = self.by_layout(lambda each: bool(each.motions))
        self.moves: dict[int, Floats] = {}
        """By fixed body, (worlds, MOVE): its last `move_to`, or NaN in a world where it has had none."""
        self.fps = self.by_variant(lambda each: float(each.scene.simulation.fps))
        self.step_is_given = self.by_variant(lambda each: each.scene.simulation.dt is not None)
        self.gravity = self.by_variant(lambda each: each.gravity)
        loads = self.by_variant(lambda each: each.loads)
        self.force, self.torque, self.friction = loads[..., :3], loads[..., 3:6], loads[..., 6:8]
        self.restitution = loads[..., 8]
        self.has_other_restitution = self.by_variant(lambda each: each.has_other_restitution)
        self.least_other_friction = self.by_variant(lambda each: each.least_other_friction)

    @functools.cached_property
    def radius(self) -> Floats:
        return self.by_layout(lambda each: each.radius)

    @functools.cached_property
    def is_ball(self) -> Bools:
        return self.by_layout(lambda each: each.is_ball)

    def index(self, worlds: Ints) -> Ints | slice:
        """The numbers of some worlds, or a slice if they are all in order, with which NumPy is far quicker."""
        return slice(None) if len(worlds) == self.count and (worlds[1:] > worlds[:-1]).all() else worlds

    def by_layout(self, value: Callable[[Layout], Any]) -> NDArray[Any]:
        return np.asfortranarray(np.array([value(layout) for layout in self.layouts])[self.layout_of])

    def by_variant(self, value: Callable[[Variant], Any]) -> NDArray[Any]:
        return np.asfortranarray([value(variant) for variant in self.variants])

    def accelerations(self) -> Floats:
        """(worlds, bodies, 3): the acceleration from gravity and the applied forces, in m/s²."""
        moving = self.moving[:, None]
        return np.asarray(moving * (self.gravity[:, None] + self.force / np.where(moving, self.mass[..., None], 1)))
