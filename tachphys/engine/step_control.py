"""Chooses the number of steps in each frame, for each world."""

import math

import numpy as np

from tachphys.arrays import Bools, Floats
from tachphys.core.tables import PARTICLES, RIGID
from tachphys.engine.ensemble import Ensemble, greatest, lengths
from tachphys.engine.layout import shape_name
from tachphys.engine.observation import Observations
from tachphys.engine.time_step import MOST_STEPS_IN_A_FRAME, SAFETY
from tachphys.model.stable_step import stable_step

_GRAIN_OVERLAP = 0.02
"""Of their diameter: steps are shortened while grains overlap by more."""


class StepControl:
    def __init__(self, ensemble: Ensemble) -> None:
        self._ensemble, self._implicit = ensemble, ensemble.variants[0].time_step.scheme.implicit
        self._longest = ensemble.by_variant(lambda each: each.time_step.longest)
        self._frequency = ensemble.by_variant(lambda each: each.time_step.vibrations.frequency)
        self._damping = ensemble.by_variant(lambda each: each.time_step.vibrations.damping)
        self._drag = ensemble.by_variant(lambda each: each.time_step.vibrations.drag)
        self._rest_stiffness = np.ones_like(self._frequency)
        round_ones = ensemble.by_layout(lambda each: [shape_name(body) == "sphere" for body in each.bodies])
        self._tumbles = (ensemble.kind == RIGID) & ~round_ones
        self._any_tumble = bool(self._tumbles.any())
        self._may_miss = ensemble.moving & ~ensemble.step_is_given[:, None] & (len(ensemble.kind) > 1)
        self._at_rest = ensemble.by_variant(lambda each: each.time_step.steps)
        self._has_grains = bool((ensemble.kind == PARTICLES).any())
        self.steps = self._at_rest.copy()

    @property
    def dt(self) -> Floats:
        return np.asarray(1 / (self._ensemble.fps * self.steps))

    def start(self, seen: Observations) -> None:
        self._rest_stiffness = seen.stiffness[:, self._ensemble.soft]

    def stability_limits(self, seen: Observations) -> Floats:
        """(worlds, soft bodies), as now deformed. Strain stiffens a body, and so raises its highest frequency."""
        soft = self._ensemble.soft
        if self._implicit or not len(soft):
            return np.full(self._frequency.shape, math.inf)
        stiffening = np.maximum(seen.stiffness[:, soft] / self._rest_stiffness, 1)
        damping = self._damping * np.maximum(seen.stretch[:, soft], 1) / stiffening
        return stable_step(self._frequency * np.sqrt(stiffening), damping, self._drag)

    def _motion_limit(self, seen: Observations) -> Floats:
        """Contacts are found along straight lines, which holds while a step turns and moves a body only a little."""
        ensemble = self._ensemble
        rate = greatest(np.where(self._may_miss, seen.speed / ensemble.size, 0.0)) / 0.6
        if self._any_tumble:
            spin = greatest(np.where(self._tumbles, lengths(seen.angular_velocity), 0.0))
            rate = np.maximum(spin / np.where(ensemble.step_is_given, 0.6, 0.12), rate)
        return np.asarray(np.maximum(1 / np.maximum(rate, 1e-30), 1 / (ensemble.fps * self._at_rest * 16)))

    def _grain_limit(self, seen: Observations) -> Floats:
        """A deep stream of grains stops over more layers than a step's sweeps reach, and sinks in about as dt^1.4."""
        ensemble = self._ensemble
        size = ensemble.size[np.arange(ensemble.count), seen.deepest_body]
        watched = (ensemble.kind[seen.deepest_body] == PARTICLES) & ~ensemble.step_is_given
        dt = self.dt * (_GRAIN_OVERLAP * size / np.maximum(seen.penetration, 1e-30)) ** 0.7
        return np.where(watched, np.maximum(dt, 1 / (ensemble.fps * self._at_rest * 4)), math.inf)

    def plan(self, seen: Observations, which: Bools) -> None:
        """Set the next frame's steps. They lengthen only by a wide margin, since each change disturbs the energy."""
        if self._implicit:  # the device shortens these steps itself
            self.steps = np.where(which, self._at_rest, self.steps)
            return
        stable = SAFETY * self.stability_limits(seen).min(1, initial=math.inf)
        dt = np.fmin(np.fmin(self._longest, stable), self._motion_limit(seen))
        if self._has_grains:
            dt = np.fmin(dt, self._grain_limit(seen))
        needed = np.ceil(np.minimum(np.maximum(1 / (self._ensemble.fps * dt) - 1e-9, 1), 2**31 - 1)).astype(int)
        change = which & ((needed > self.steps) | (needed < 0.9 * self.steps) | (needed == self._at_rest))
        self.steps = np.where(change, np.maximum(needed, np.ceil(0.7 * self.steps).astype(int)), self.steps)

    def shorten(self, world: int, factor: float) -> bool:
        """For another try at a frame. False if the step would be far shorter than any sound motion needs."""
        if self.steps[world] * factor > min(256 * self._at_rest[world], MOST_STEPS_IN_A_FRAME):
            return False
        self.steps[world] = math.ceil(self.steps[world] * factor)
        return True
