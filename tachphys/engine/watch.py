"""Judges each frame before it is accepted."""

import warnings
from dataclasses import dataclass

import numpy as np

from tachphys.arrays import Floats
from tachphys.engine.layout import Layout
from tachphys.engine.observation import Observation
from tachphys.errors import TachphysWarning
from tachphys.scene import Scene
from tachphys.state.positions import CELL_LIMIT
from tachphys.state.tables import FIXED, RIGID, SOFT

_SUNK, _FEW_POINTS = 7e-5, 200
_CRUSHED = 0.2
"""An overlap of this share of a body's size, which contact cannot remove, means that the body has no room."""


@dataclass(frozen=True)
class Trouble:
    """A reason to take a frame again with shorter steps."""

    shortening: float
    """Infinite if no step would help."""
    message: str | None
    """The failure if that does not help; None if the frame will do as it is."""


class Watch:
    def __init__(self, scene: Scene, layout: Layout, implicit: bool) -> None:
        self._scene, self._layout, self._implicit = scene, layout, implicit
        self.works = any(any(body.spec.torque) or any(body.spec.surface_velocity) for body in layout.bodies)
        self.doubted = -1
        self._sinkings: dict[int, int] = {}
        self.reported = np.zeros(len(layout.bodies), bool)
        self.overlap = np.inf

    def expect_work(self) -> None:
        """Something now adds energy that `trouble` cannot count."""
        self.works = True

    def _failure(self, k: int, seen: Observation, what: str) -> str:
        return f'{self._scene.source}: the body "{self._layout.bodies[k].name}" {what} by t = {seen.frame.time:g} s.'

    def _gains_energy(self, before: Observation, seen: Observation, forces: Floats) -> bool:
        """An instability that came and went within the frame shows only as energy from nowhere."""
        if self.works or self._layout.motions or before.frame.penetration > 1e-3 * self._layout.smallest_size:
            return False
        old, new = before.frame, seen.frame
        held = old.kinetic.sum() + old.elastic.sum()
        supplied = (old.potential - new.potential).sum() + (forces * (new.position - old.position)).sum()
        noise = (self._layout.mass * (1e-2 * self._layout.smallest_size * self._scene.simulation.fps) ** 2).sum()
        return bool(new.kinetic.sum() + new.elastic.sum() > 1.1 * held + supplied + 0.1 * abs(supplied) + noise)

    def _sinks(self, before: Observation, seen: Observation) -> bool:
        """A rigid body has met something that its contacts did not foresee, in a scene small enough to do again."""
        return bool(
            self._scene.simulation.dt is None
            and self._layout.kind[seen.deepest_body] == RIGID
            and seen.frame.penetration
            > max(_SUNK, 2 * before.frame.penetration, 1e-5 * self._layout.size[seen.deepest_body])
            and seen.world.points[0] < _FEW_POINTS
            and self._sinkings.get(seen.frame.index, 0) < 2
        )

    def trouble(self, before: Observation, seen: Observation, margins: Floats, forces: Floats) -> Trouble | None:
        """`margins` is each soft body's stability limit over the step that was used."""
        layout, frame = self._layout, seen.frame
        sound = np.isfinite(frame.position.sum(1) + frame.orientation.sum(1) + frame.kinetic + frame.elastic)
        if not sound.all():
            k = int(np.argmin(sound + (layout.kind != SOFT) / 2))  # a soft body first: shorter steps may save it
            message = (
                self._failure(k, seen, "has values that are not finite") + " Check its forces, speed and stiffness."
            )
            return Trouble(2.0 if layout.kind[k] == SOFT else np.inf, message)
        if len(margins) and not margins.min() >= 1:
            k = layout.soft[np.argmin(margins)]
            advice = " It is too soft for its load, or has no room between two driven bodies."
            return Trouble(
                1 / margins.min() if margins.min() > 0.5 else 2.0, self._failure(k, seen, "is crushed or torn") + advice
            )
        explicit = len(margins) > 0 and not self._implicit
        if explicit and self.doubted != frame.index and self._gains_energy(before, seen, forces):
            self.doubted = frame.index
            return Trouble(
                1.5, self._failure(layout.soft[np.argmax(frame.kinetic[layout.soft])], seen, "went unstable")
            )
        if self._sinks(before, seen):
            self._sinkings[frame.index] = self._sinkings.get(frame.index, 0) + 1
            return Trouble(2.0, None)
        reach = np.abs(frame.position).max(1) + 2 * seen.speed / self._scene.simulation.fps
        if (outside := (reach > CELL_LIMIT * layout.cell_size) & (layout.kind != FIXED)).any():
            edge = f"is leaving the world, which ends {CELL_LIMIT * layout.cell_size:,.0f} m from the origin,"
            return Trouble(np.inf, self._failure(int(np.argmax(outside)), seen, edge) + " Check its forces and speed.")
        return None

    def accept(self, seen: Observation) -> None:
        """Warn, once for each, of bodies that are being crushed by a driven one: deep in another, and going deeper."""
        depth, k = seen.frame.penetration, seen.deepest_body
        if self._layout.motions and depth > self.overlap > _CRUSHED * self._layout.size[k] and not self.reported[k]:
            self.reported[k] = True
            message = self._failure(k, seen, f"is crushed {depth:.3g} m into another")
            warnings.warn(f"{message} Its motion from then on is not physical.", TachphysWarning, stacklevel=2)
        self.overlap = depth
        self._sinkings.clear()
