"""The host's view of a world at the end of a frame, from the sums that the device left for it."""

from dataclasses import dataclass, replace

import numpy as np

from tachphys.arrays import Floats
from tachphys.device.arena import Arena, Records
from tachphys.engine.layout import Layout
from tachphys.engine.measure import CHUNK
from tachphys.model import turns
from tachphys.model.records import Frame
from tachphys.state.positions import join
from tachphys.state.tables import FIXED


@dataclass(frozen=True)
class Observation:
    """Arrays have the body as their first axis."""

    frame: Frame
    world: Records
    speed: Floats
    """Of the fastest node."""
    stiffness: Floats
    stretch: Floats
    escape: Floats
    """(bodies, 3): the way out of a fixed primitive for a soft body's deepest node."""
    deepest_body: int = 0
    """One of the two bodies at the frame's deepest overlap."""


class Observer:
    def __init__(self, layout: Layout, gravity: Floats) -> None:
        self._layout, self._gravity = layout, gravity
        masses = [
            np.add.reduceat(layout.node_masses(k), np.arange(0, layout.node_count[k], CHUNK)) for k in layout.clouds
        ]
        self._counts = np.array([len(part) for part in masses], int)
        self._starts = np.cumsum(self._counts) - self._counts
        self._chunk_mass = np.concatenate([np.empty(0), *masses])[:, None]
        self._chunk_rest = np.concatenate([np.empty((0, 3)), *(self._rest_moments(k) for k in layout.clouds)])

    def _rest_moments(self, k: int) -> Floats:
        mass, mesh = self._layout.node_masses(k), self._layout.bodies[k].mesh
        assert mesh is not None
        rest = mesh.points - mass @ mesh.points / mass.sum()
        return np.add.reduceat(mass[:, None] * rest, np.arange(0, len(mass), CHUNK))

    def _add_clouds(self, arena: Arena, seen: Observation, before: Floats) -> None:
        layout, frame, clouds = self._layout, seen.frame, self._layout.clouds
        chunk = arena.read("chunk")
        chunk.blocks[0] = chunk.blocks[0].astype(float)

        def total(values: Floats) -> Floats:
            return np.add.reduceat(values, self._starts)

        mass, corner = layout.mass[clouds, None], chunk.cell * layout.cell_size
        centre = total(self._chunk_mass * corner + chunk.moment) / mass
        # Move each chunk's sums from its own corner to the body's centre.
        arm = corner - np.repeat(centre, self._counts, axis=0)
        mixed = arm[:, :, None] * (chunk.moment + self._chunk_mass * arm / 2)[:, None]
        second = total(chunk.second_moment + mixed + np.swapaxes(mixed, 1, 2))
        inertia = np.einsum("bii->b", second)[:, None, None] * np.eye(3) * (1 + 1e-9) - second + 1e-200 * np.eye(3)
        angular = total(chunk.angular_momentum + turns.cross(arm, chunk.momentum))
        fit = total(chunk.fit + arm[:, :, None] * self._chunk_rest[:, None])
        sound = np.isfinite(fit).all((1, 2)) & np.isfinite(inertia).all((1, 2)) & (layout.node_count[clouds] > 1)
        frame.position[clouds], frame.velocity[clouds] = centre, total(chunk.momentum) / mass
        frame.orientation[clouds] = before[clouds]
        frame.orientation[clouds[sound]] = turns.best_fit(fit[sound], before[clouds[sound]])
        frame.angular_velocity[clouds[sound]] = np.linalg.solve(inertia[sound], angular[sound, :, None])[..., 0]
        frame.force[clouds], frame.kinetic[clouds] = total(chunk.impulse), total(chunk.kinetic)
        frame.elastic[clouds] = total(chunk.elastic)
        for name in ("speed", "stiffness", "stretch"):
            getattr(seen, name)[clouds] = np.maximum.reduceat(getattr(chunk, name), self._starts)
        if chunk.escape.any():
            order = np.argsort((chunk.escape**2).sum(1))
            seen.escape[chunk.body[order]] = chunk.escape[order]

    def _add_solids(self, arena: Arena, seen: Observation) -> None:
        layout, frame, solids = self._layout, seen.frame, self._layout.solids
        report = arena.read("report")
        frame.position[solids] = join(report.cell, report.offset, layout.cell_size)
        frame.velocity[solids], frame.angular_velocity[solids] = report.velocity, report.spin
        frame.orientation[solids] = (
            report.orientation / np.linalg.norm(report.orientation.astype(float), axis=1)[:, None]
        )
        frame.force[solids] = report.impulse
        seen.speed[solids] = np.linalg.norm(frame.velocity[solids], axis=1)
        turning = (frame.angular_velocity[solids] * report.momentum).sum(1)
        frame.kinetic[solids] = (layout.mass[solids] * seen.speed[solids] ** 2 + turning) / 2

    def look(self, arena: Arena, index: int, fps: float, before: Floats) -> Observation:
        """`before` is the last frame's orientations, which settle the sign of the new quaternions."""
        layout, count, world = self._layout, len(self._layout.bodies), arena.read("world")
        position, velocity, spin, force, escape = np.zeros((5, count, 3))
        kinetic, potential, elastic, speed, stiffness, stretch = np.zeros((6, count))
        frame = Frame(
            index, index / fps, position, velocity, np.zeros((count, 4)), spin, force, kinetic, potential, elastic, 0.0
        )
        seen = Observation(frame, world, speed, stiffness, stretch, escape)
        with np.errstate(all="ignore"):  # a failed frame may hold anything
            if len(layout.clouds):
                self._add_clouds(arena, seen, before)
            if len(layout.solids):
                self._add_solids(arena, seen)
            frame.force[:] *= fps
            frame.potential[:] = np.where(layout.kind == FIXED, 0.0, -layout.mass * (frame.position @ self._gravity))
            depths = np.linalg.norm(seen.escape, axis=1)
        if world.deepest[0]:
            k = world.deepest_body[0]
            depths[k] = max(depths[k], float(world.deepest.view(np.float32)[0]))
        return replace(seen, frame=replace(frame, penetration=float(depths.max())), deepest_body=int(depths.argmax()))
