"""Whether each body has come to rest.

A body's own unit of time is τ = √(r / g), with its radius r and the acceleration g of its loads, and its unit of speed
is g τ. So the answer is the same for a scene of any size.
"""

import numpy as np

from tachphys.arrays import Bools, Floats
from tachphys.core.tables import FIXED
from tachphys.engine.ensemble import lengths
from tachphys.engine.observation import Observations
from tachphys.engine.worlds import Worlds
from tachphys.simulation.slip import Rides

STILL = 2e-4
"""The share of g that may be left over. Only a swing of under 0.05° accelerates as little at its top."""
_ROUNDING = 1e-5
"""A share of the unit of speed."""


class Rest:
    """Arrays are (worlds, bodies)."""

    def __init__(self, worlds: Worlds) -> None:
        ensemble, seen = worlds.ensemble, worlds.start()
        self._is_fixed, self._fps = ensemble.kind == FIXED, ensemble.fps[:, None]
        self._radius = np.where(self._is_fixed, 1.0, ensemble.by_layout(lambda each: each.radius))
        duration = ensemble.by_variant(lambda each: max(each.scene.last_frame, 1))[:, None] / self._fps
        # With little or no gravity, the run's length is the unit of time.
        self._pull = np.maximum(lengths(ensemble.accelerations()), self._radius / duration**2)
        self._unit = np.sqrt(self._radius / self._pull)
        self._speed = self._speeds(seen)
        self._quiet_for = np.where(self._speed <= STILL * self._pull * self._unit, np.inf, 0.0)
        self._can_ride = ensemble.driven | (ensemble.belt_speed > 0)

    def _speeds(self, seen: Observations) -> Floats:
        """A bound on the speed of any point. `seen.speed` is that of a solid's centre, or of the fastest node."""
        return np.maximum(seen.speed, lengths(seen.velocity) + lengths(seen.angular_velocity) * self._radius)

    def speeds_between(self, before: Observations, seen: Observations) -> Floats:
        ahead, behind = (np.abs(seen.orientation + sign * before.orientation).max(-1) for sign in (-1, 1))
        distance = lengths(seen.position - before.position) + 2 * np.minimum(ahead, behind) * self._radius
        # The distance shows what the speed alone would miss: the top of a swing, and whatever lies between frames.
        return np.asarray(np.maximum(self._speeds(seen), distance * self._fps))

    def is_stirring(self, speed: Floats) -> Bools:
        """(worlds,): False where nothing is driven, and all that moves is rounding."""
        return np.asarray(self._can_ride | (speed > _ROUNDING * self._pull * self._unit).any(1))

    def add(self, speed: Floats, which: Bools, rides: Rides) -> None:
        """Takes in the frame that the marked worlds have just taken."""
        if self._can_ride.any():
            speed = np.where(self._can_ride[:, None], np.minimum(speed, self._riding_speeds(rides)), speed)
        is_quiet = speed <= STILL * self._pull * self._unit
        self._speed = np.where(which[:, None], speed, self._speed)
        self._quiet_for = np.where(
            which[:, None], np.where(is_quiet, self._quiet_for + 1 / self._fps, 0.0), self._quiet_for
        )

    def _riding_speeds(self, rides: Rides) -> Floats:
        """Against the fixed body that carries each, through any others that lie between. Infinite if there is none."""
        speeds = np.where(self._is_fixed, 0.0, np.full(self._radius.shape, np.inf))
        own = rides.distance * self._fps[rides.world, 0]
        while True:
            through = own + speeds[rides.world, rides.carrier]
            if not (through < speeds[rides.world, rides.body]).any():
                return speeds
            np.minimum.at(speeds, (rides.world, rides.body), through)

    @property
    def at_rest(self) -> Bools:
        """It has stayed under STILL g τ for τ, or its last frame alone shows that it accelerates by under STILL g."""
        has_stopped = self._speed <= STILL * self._pull * np.minimum(self._unit, 1 / self._fps)
        return np.asarray(has_stopped | (self._quiet_for >= self._unit))
