"""Fills the table of poses for the fixed bodies that move, a frame at a time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tachphys.arrays import Floats
from tachphys.core.positions import split, split_axes
from tachphys.core.tolerances.stepping import BARRIER_STIFFENING
from tachphys.device.arena import Arena
from tachphys.engine.body_rows import swings
from tachphys.engine.ensemble import Ensemble, lengths
from tachphys.engine.observation import Observations
from tachphys.engine.timetable import Timetable
from tachphys.model import turns


def poses(timetable: Timetable) -> dict[str, NDArray[Any]]:
    """The columns of `pose`, as (worlds, steps + 1, drivers, ...), with the first axis of the cohort's `index`."""
    cohort, dt = timetable.cohort, timetable.lengths[:, None, None]
    position, orientation, belt = (
        np.stack(part, 2) for part in zip(*(m.at(timetable.times) for m in cohort.motions.values()), strict=True)
    )
    rotation = turns.to_matrix(orientation)
    velocity, spin = np.diff(position, axis=1) / dt, turns.turn_between(orientation[:, :-1], orientation[:, 1:]) / dt
    cell, offset = split(position[:, :-1], cohort.layout.cell_size)
    axes_whole, axes_rest = split_axes(rotation[:, :-1])
    return {
        "dt": np.broadcast_to(dt[..., 0], velocity.shape[:3]),
        "body": np.broadcast_to(list(cohort.motions), velocity.shape[:3]),
        "cell": cell,
        "offset": offset,
        "velocity": velocity,
        "orientation": orientation[:, :-1],
        "rotation": rotation[:, :-1],
        "spin": spin,
        "belt": turns.rotated(rotation[:, :-1], belt[:, 1:]),
        "rotation_rate": np.diff(rotation, axis=1) / dt[..., None],
        "axes_whole": axes_whole,
        "axes_rest": axes_rest,
    }


def _eased(last: Floats, lengths: Floats) -> Floats:
    """(worlds, steps): the lengths, except that they shrink only gradually, starting from each world's last step."""
    decay = np.log(BARRIER_STIFFENING) * np.arange(1, len(lengths) + 1)
    return np.asarray(np.exp(np.maximum(np.maximum.accumulate(np.log(lengths) - decay), np.log(last)[:, None]) + decay))


class Drivers:
    """The poses of the driven bodies through one frame. The worlds of a timetable share the work."""

    def __init__(self, ensemble: Ensemble, timetables: Sequence[Timetable]) -> None:
        self._ensemble, self._belt_speed = ensemble, ensemble.belt_speed
        self._barrier = ensemble.variants[0].scene.simulation.contact == "barrier"
        self._groups = [(each, poses(each)) for each in timetables]
        self.counts = np.zeros(ensemble.count, int)
        """(worlds,): the number of driven bodies."""
        self.rows = np.zeros(ensemble.count, int)
        """(worlds,): the number of rows that the table `pose` needs."""
        for each, columns in self._groups:
            worlds = each.cohort.worlds
            self.counts[worlds], self.rows[worlds] = len(each.cohort.motions), columns["body"][0].size

    def write(self, arena: Arena, positions: Floats, last_dt: Floats) -> Floats:
        """Write the poses, given the bodies' positions and the last step. Returns (worlds,): a bound on the speed of
        fixed surfaces, in m/s.
        """
        fastest = self._belt_speed.astype(float)
        if not self._groups:
            return fastest
        with arena.editing("pose", blank=True) as pose:
            for timetable, columns in self._groups:
                worlds, drivers, rows = timetable.cohort.worlds, list(timetable.cohort.motions), columns["body"][0].size
                for name, values in columns.items():
                    getattr(pose, name)[worlds, :rows] = values.reshape(len(values), rows, *values.shape[3:])
                velocity, spin, belt = (lengths(columns[name]) for name in ("velocity", "spin", "belt"))
                speeds = velocity + belt
                if (turning := np.broadcast_to(spin[:, :-1].any((1, 2)), worlds.shape)).any():
                    radius, is_ball = self._ensemble.radius[worlds], self._ensemble.is_ball[worlds]
                    swing = swings(timetable.cohort.layout, positions[worlds], radius, is_ball)
                    with arena.editing("body") as body:
                        body.swing[worlds[turning]] = swing[turning]
                    speeds = speeds + spin * (np.maximum(swing, radius) * turning[:, None])[:, None, drivers]
                touching = np.maximum((speeds * timetable.near).max(2), self._belt_speed[worlds, None])
                pose.surface_speed[worlds, : rows : len(drivers)] = touching
                if self._barrier:
                    pose.barrier_dt[worlds, : rows : len(drivers)] = _eased(last_dt[worlds], timetable.lengths)
                fastest[worlds] = np.maximum(fastest[worlds], speeds[:, :-1].max((1, 2)))
        return fastest

    def add_belt_travel(self, travel: Floats) -> None:
        """Add how far the steps of this frame take each driven body's belt to (worlds, bodies, 3), in world axes."""
        for timetable, columns in self._groups:
            steps, cohort = (columns["belt"] * columns["dt"][..., None])[:, : timetable.steps], timetable.cohort
            if timetable.steps:  # they are added in order, however many worlds there are
                travel[cohort.worlds[:, None], list(cohort.motions)] += steps.cumsum(1)[:, -1]

    def report(self, seen: Observations) -> None:
        """Give the driven bodies the velocities of the frame's last step. The device has those of the next."""
        for timetable, columns in self._groups:
            velocity, spin = columns["velocity"][:, -2].copy(), columns["spin"][:, -2].copy()
            cohort, steps = timetable.cohort, timetable.steps
            for k, motion in enumerate(cohort.motions.values()):
                if not (timetable.near[k] and steps):  # The step does not follow it, and may span a whole turn.
                    velocity[:, k], spin[:, k] = motion.velocities(timetable.times[:, steps], not steps)
            driven = cohort.worlds[:, None], list(cohort.motions)
            seen.velocity[driven], seen.angular_velocity[driven] = velocity, spin
