"""Chooses the number of steps in each frame."""

import math

import numpy as np

from tachphys.arrays import Floats
from tachphys.engine.body_rows import mass_damping, stiffness_damping
from tachphys.engine.layout import Layout, shape_name
from tachphys.engine.observation import Observation
from tachphys.engine.scheme import choose_scheme
from tachphys.errors import InputError
from tachphys.model.damping import rest_frequency
from tachphys.model.stable_step import stable_step
from tachphys.scene import Scene
from tachphys.state.tables import FIXED, PARTICLES, RIGID

MOST_STEPS = 10**9
MOST_STEPS_IN_A_FRAME = 10**7
SAFETY = 0.94
"""The share of the stability limit that is used."""
_LONGEST_DEFAULT = 1 / 240


class Pacing:
    def __init__(self, scene: Scene, layout: Layout) -> None:
        self._layout, self._fps, self._given = layout, scene.simulation.fps, scene.simulation.dt
        self._longest = self._given or self._accurate_step(scene)
        self._frequency = np.array([rest_frequency(layout.bodies[k]) for k in layout.soft])
        self._damping = np.array([stiffness_damping(layout.bodies[k]) for k in layout.soft])
        self._drag = np.array([mass_damping(layout.bodies[k]) for k in layout.soft])
        self._rest_stiffness: Floats | None = None
        self._tumbles = (layout.kind == RIGID) & np.array([shape_name(body) != "sphere" for body in layout.bodies])
        limits = SAFETY * stable_step(self._frequency, self._damping, self._drag)
        self.scheme = choose_scheme(scene, layout, min(self._longest, 1 / self._fps), limits.min(initial=math.inf))
        if self.scheme.implicit:
            limits = np.full_like(limits, math.inf)
        self.at_rest = self.steps = self._steps_for(min(self._longest, limits.min(initial=math.inf)))
        total = self.steps * max(scene.last_frame, 1)
        if total > MOST_STEPS or self.steps > MOST_STEPS_IN_A_FRAME:
            key, remedy = "simulation.dt", "Lengthen the step or shorten the run."
            if not self._given:
                key, remedy = "simulation.duration", "Shorten the run, or check gravity, forces, sizes and frequencies."
            if limits.min(initial=math.inf) < self._longest:
                key = f"{layout.bodies[layout.soft[limits.argmin()]].name}.young"
                remedy = "Make the body softer, less damped or rigid, give it a coarser mesh, or shorten the run."
            raise InputError(
                f"{scene.source}: {key}: the run would take {total:.3g} steps of {self.dt:.3g} s, past the limit of "
                f"{MOST_STEPS:,} in all or {MOST_STEPS_IN_A_FRAME:,} in a frame. {remedy}"
            )

    @property
    def dt(self) -> float:
        return 1 / (self._fps * self.steps)

    def _steps_for(self, dt: float) -> int:
        return max(1, math.ceil(min(1 / (self._fps * max(dt, 1e-100)), 1e100) - 1e-9))

    def _accurate_step(self, scene: Scene) -> float:
        """A small share of the time in which a body falls its own length, and of the period of any oscillation."""
        layout, steps = self._layout, [_LONGEST_DEFAULT]
        gravity = float(np.linalg.norm(scene.gravity_vector))
        for body, kind, size in zip(layout.bodies, layout.kind, layout.size, strict=True):
            if body.spec.oscillation:
                steps.append(1 / (50 * body.spec.oscillation.frequency))
            if kind in (RIGID, PARTICLES) and (pull := gravity + math.hypot(*body.spec.force) / body.mass):
                length, share = (math.cbrt(body.volume), 1 / 48) if kind == RIGID else (size, 1 / 12)
                steps.append(share * math.sqrt(length / pull))
        return min(steps)

    def stability_limits(self, seen: Observation) -> Floats:
        """For each soft body, as it is now deformed. Strain stiffens it, and so raises its highest frequency."""
        soft = self._layout.soft
        if self.scheme.implicit:
            return np.full(len(soft), math.inf)
        if self._rest_stiffness is None:
            self._rest_stiffness = seen.stiffness[soft]
        stiffening = np.maximum(seen.stiffness[soft] / self._rest_stiffness, 1)
        damping = self._damping * np.maximum(seen.stretch[soft], 1) / stiffening
        return stable_step(self._frequency * np.sqrt(stiffening), damping, self._drag)

    def _motion_limit(self, seen: Observation) -> float:
        """Contacts are found along straight lines, which holds while a step turns and moves a body only a little."""
        layout = self._layout
        spin = float(np.linalg.norm(seen.frame.angular_velocity[self._tumbles], axis=1).max(initial=0))
        rate = spin / (0.6 if self._given else 0.12)
        if not self._given and len(layout.bodies) > 1:
            moving = layout.kind != FIXED
            rate = max(rate, float((seen.speed[moving] / layout.size[moving]).max(initial=0)) / 0.6)
        return max(1 / max(rate, 1e-30), 1 / (self._fps * self.at_rest * 16))

    def plan(self, seen: Observation) -> None:
        """Set the next frame's steps. They lengthen only by a wide margin, since each change disturbs the energy."""
        if self.scheme.implicit:  # the device shortens these steps itself
            self.steps = self.at_rest
            return
        stable = SAFETY * self.stability_limits(seen).min(initial=math.inf)
        needed = self._steps_for(min(self._longest, stable, self._motion_limit(seen)))
        if needed > self.steps or needed < 0.9 * self.steps or needed == self.at_rest:
            self.steps = max(needed, math.ceil(0.7 * self.steps))

    def shorten(self, factor: float) -> bool:
        """For another try at a frame. False if the step would be far shorter than any sound motion needs."""
        if self.steps * factor > min(256 * self.at_rest, MOST_STEPS_IN_A_FRAME):
            return False
        self.steps = math.ceil(self.steps * factor)
        return True
