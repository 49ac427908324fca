"""The host's view of each world at the end of a frame, from the sums that the device left for it."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tachphys.arrays import Bools, Floats, Ints
from tachphys.device.arena import Arena, Records
from tachphys.engine.ensemble import Ensemble, dots, greatest, lengths
from tachphys.engine.layout import Layout, mesh_of
from tachphys.engine.measure import CHUNK
from tachphys.model import turns
from tachphys.model.records import Frame

_OF_BODIES = ("position", "velocity", "orientation", "angular_velocity", "force", "kinetic", "potential", "elastic")


@dataclass(frozen=True)
class Observations:
    """Arrays are (worlds,) or (worlds, bodies, ...). The first are the columns of a `Frame`."""

    index: Ints
    time: Floats
    position: Floats
    velocity: Floats
    orientation: Floats
    angular_velocity: Floats
    force: Floats
    kinetic: Floats
    potential: Floats
    elastic: Floats
    penetration: Floats
    speed: Floats
    """Of the fastest node."""
    stiffness: Floats
    stretch: Floats
    escape: Floats
    """The way out of a fixed primitive for a soft body's deepest node."""
    deepest_body: Ints
    """One of the two bodies at the frame's deepest overlap."""

    def frame(self, world: int) -> Frame:
        position, velocity, orientation, spin, force, kinetic, potential, elastic = (
            getattr(self, name)[world] for name in _OF_BODIES
        )
        index, time, depth = self.index.item(world), self.time.item(world), self.penetration.item(world)
        return Frame(index, time, position, velocity, orientation, spin, force, kinetic, potential, elastic, depth)

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def keep(self, earlier: "Observations", which: Bools) -> None:
        """Put back what was seen earlier of some worlds."""
        if len(worlds := np.flatnonzero(which)):
            for name, values in self.arrays().items():
                values[worlds] = getattr(earlier, name)[worlds]


def _chunk_sums(layout: Layout) -> Floats:
    """(chunks, 4): each chunk's mass, and its moment about the rest centre."""
    parts = [np.empty((0, 4))]
    for k in layout.clouds:
        mass, points = layout.node_masses(k), mesh_of(layout.bodies[k]).points
        moments = mass[:, None] * (points - mass @ points / mass.sum())
        parts.append(np.add.reduceat(np.column_stack([mass, moments]), np.arange(0, len(mass), CHUNK)))
    return np.concatenate(parts)


class Observer:
    def __init__(self, ensemble: Ensemble) -> None:
        self._ensemble, clouds = ensemble, ensemble.clouds
        if len(clouds):
            nodes = ensemble.by_layout(lambda each: each.node_count[clouds])
            counts = -(-nodes // CHUNK)
            self._in_use = np.arange(counts.sum(1).max()) < counts.sum(1, keepdims=True)
            # From here on the clouds of all worlds lie end to end, and so do their chunks.
            self._counts, self._can_turn = counts.ravel(), nodes.ravel() > 1
            self._starts = np.cumsum(self._counts) - self._counts
            self._world_of_chunk = np.nonzero(self._in_use)[0]
            by_layout = [_chunk_sums(layout) for layout in ensemble.layouts]
            sums = np.concatenate([by_layout[k] for k in ensemble.layout_of])
            self._chunk_mass, self._chunk_rest = sums[:, :1], sums[:, 1:]

    def _add_clouds(self, arena: Arena, seen: Observations, before: Floats) -> None:
        ensemble, clouds = self._ensemble, self._ensemble.clouds
        chunk = arena.read_all("chunk")[:, : self._in_use.shape[1]][self._in_use]
        chunk.blocks[0] = chunk.blocks[0].astype(float)

        def total(values: Floats) -> Floats:
            return np.add.reduceat(values, self._starts)

        def put(column: Floats, values: Floats) -> None:
            column[:, clouds] = values.reshape(ensemble.count, len(clouds), *values.shape[1:])

        mass = ensemble.mass[:, clouds].reshape(-1, 1)
        corner = chunk.cell * ensemble.cell_size[self._world_of_chunk, None]
        centre = total(self._chunk_mass * corner + chunk.moment) / mass
        # Move each chunk's sums from its own corner to the body's centre.
        arm = corner - np.repeat(centre, self._counts, axis=0)
        mixed = arm[:, :, None] * (chunk.moment + self._chunk_mass * arm / 2)[:, None]
        second = total(chunk.second_moment + mixed + np.swapaxes(mixed, 1, 2))
        trace = second[:, 0, 0] + second[:, 1, 1] + second[:, 2, 2]
        inertia = trace[:, None, None] * np.eye(3) * (1 + 1e-9) - second + 1e-200 * np.eye(3)
        angular = total(chunk.angular_momentum + turns.cross(arm, chunk.momentum))
        fit = total(chunk.fit + arm[:, :, None] * self._chunk_rest[:, None])
        sound = np.isfinite(fit).all((1, 2)) & np.isfinite(inertia).all((1, 2)) & self._can_turn
        # One world that has blown up to a singular inertia must not stop the others.
        sound[sound] = np.linalg.slogdet(inertia[sound]).sign != 0
        orientation, spin = before[:, clouds].reshape(-1, 4), np.zeros_like(centre)
        orientation[sound] = turns.best_fit(fit[sound], orientation[sound])
        spin[sound] = np.linalg.solve(inertia[sound], angular[sound, :, None])[..., 0]
        put(seen.position, centre)
        put(seen.velocity, total(chunk.momentum) / mass)
        put(seen.orientation, orientation)
        put(seen.angular_velocity, spin)
        put(seen.force, total(chunk.impulse))
        put(seen.kinetic, total(chunk.kinetic))
        put(seen.elastic, total(chunk.elastic))
        for name in ("speed", "stiffness", "stretch"):
            put(getattr(seen, name), np.maximum.reduceat(getattr(chunk, name), self._starts))
        if chunk.escape.any():
            order = np.argsort(dots(chunk.escape, chunk.escape), kind="stable")
            seen.escape[self._world_of_chunk[order], chunk.body[order]] = chunk.escape[order]

    def _add_solids(self, arena: Arena, seen: Observations) -> None:
        ensemble, report = self._ensemble, arena.read_all("report")
        report.blocks[0] = report.blocks[0].astype(float)
        solids = ensemble.solids
        speed, turn = lengths(report.velocity), report.orientation
        seen.position[:, solids] = report.cell * ensemble.cell_size[:, None, None] + report.offset
        seen.velocity[:, solids], seen.angular_velocity[:, solids] = report.velocity, report.spin
        seen.orientation[:, solids] = turn / np.sqrt(dots(turn, turn) + turn[..., 3] * turn[..., 3])[..., None]
        seen.force[:, solids], seen.speed[:, solids] = report.impulse, speed
        seen.kinetic[:, solids] = (ensemble.mass[:, solids] * speed * speed + dots(report.spin, report.momentum)) / 2

    def look(self, arena: Arena, world: Records, index: Ints, before: Floats) -> Observations:
        """`before` is the last frame's orientations, which settle the sign of the new quaternions."""
        ensemble = self._ensemble
        shape = ensemble.mass.shape
        position, velocity, spin, force, escape = np.zeros((5, *shape, 3))
        kinetic, potential, elastic, speed, stiffness, stretch = np.zeros((6, *shape))
        seen = Observations(
            *(index, index / ensemble.fps, position, velocity, np.zeros((*shape, 4)), spin, force),
            *(kinetic, potential, elastic, np.zeros(ensemble.count), speed, stiffness, stretch, escape),
            np.zeros(ensemble.count, int),
        )
        if len(ensemble.clouds):
            self._add_clouds(arena, seen, before)
        if len(ensemble.solids):
            self._add_solids(arena, seen)
        force *= ensemble.fps[:, None, None]
        potential[:] = np.where(ensemble.moving, -ensemble.mass * dots(position, ensemble.gravity[:, None]), 0.0)
        depths = lengths(escape)
        deepest = np.arange(ensemble.count), world.deepest_body
        depths[deepest] = np.fmax(depths[deepest], world.deepest.view(np.float32))
        seen.penetration[:], seen.deepest_body[:] = greatest(depths), depths.argmax(1)
        return seen
