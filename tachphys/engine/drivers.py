"""Fills the table of poses for the fixed bodies that move, a frame at a time."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tachphys.arrays import Bools, Floats, Ints
from tachphys.core.positions import split, split_axes
from tachphys.device.arena import Arena
from tachphys.engine.body_rows import swings
from tachphys.engine.ensemble import Ensemble, chosen, lengths
from tachphys.engine.layout import Layout
from tachphys.engine.observation import Observations
from tachphys.model import turns


def poses(layout: Layout, start: float, dt: float, steps: int) -> dict[str, NDArray[Any]]:
    """The columns of `pose`, as (steps + 1, drivers, ...)."""
    times = start + dt * np.arange(steps + 2)
    position, orientation, belt = (
        np.stack(part, 1) for part in zip(*(m.at(times) for m in layout.motions.values()), strict=True)
    )
    rotation = turns.to_matrix(orientation)
    velocity, spin = np.diff(position, axis=0) / dt, turns.turn_between(orientation[:-1], orientation[1:]) / dt
    belt = np.einsum("sbij,sbj->sbi", rotation[:-1], belt[1:])
    cell, offset = split(position[:-1], layout.cell_size)
    axes_whole, axes_rest = split_axes(rotation[:-1])
    return {
        "body": np.broadcast_to(list(layout.motions), velocity.shape[:2]),
        "cell": cell,
        "offset": offset,
        "velocity": velocity,
        "orientation": orientation[:-1],
        "rotation": rotation[:-1],
        "spin": spin,
        "belt": belt,
        "rotation_rate": np.diff(rotation, axis=0) / dt,
        "axes_whole": axes_whole,
        "axes_rest": axes_rest,
    }


class Drivers:
    """The poses of the driven bodies through one frame. Worlds with the same layout, time and step share the work."""

    def __init__(self, ensemble: Ensemble, which: Bools, start: Floats, dt: Floats, steps: Ints) -> None:
        groups: dict[tuple[Layout, float, float, int], list[int]] = defaultdict(list)
        for w in chosen(which & ensemble.driven):
            groups[ensemble.variants[w].layout, start.item(w), dt.item(w), max(steps.item(w), 1)].append(w)
        self._groups = [(key[0], np.array(worlds), poses(*key)) for key, worlds in groups.items()]
        self.counts = np.zeros(ensemble.count, int)
        """(worlds,): the number of driven bodies."""
        self.rows = 0
        """The number of rows that the table `pose` needs."""
        for layout, worlds, columns in self._groups:
            self.counts[worlds], self.rows = len(layout.motions), max(self.rows, columns["body"].size)

    def write(self, arena: Arena, positions: Floats) -> Floats:
        """Write the poses, given the bodies' positions. Returns (worlds,): a bound on the speed of driven surfaces, in
        m/s.
        """
        fastest = np.zeros(arena.worlds)
        if not self._groups:
            return fastest
        with arena.editing("pose", blank=True) as pose:
            for layout, worlds, columns in self._groups:
                for name, values in columns.items():
                    getattr(pose, name)[worlds, : columns["body"].size] = values.reshape(-1, *values.shape[2:])
                velocity, spin, belt = (lengths(columns[name][:-1]) for name in ("velocity", "spin", "belt"))
                speeds = (velocity + belt)[None]
                if spin.any():
                    with arena.editing("body") as body:
                        body.swing[worlds] = swing = swings(layout, positions[worlds])
                    speeds = speeds + spin * np.maximum(swing, layout.radius)[:, None, list(layout.motions)]
                fastest[worlds] = speeds.max((1, 2))
        return fastest

    def report(self, seen: Observations) -> None:
        """Give the driven bodies the velocities of the frame's last step. The device has those of the next."""
        for layout, worlds, columns in self._groups:
            driven = worlds[:, None], list(layout.motions)
            seen.velocity[driven], seen.angular_velocity[driven] = columns["velocity"][-2], columns["spin"][-2]
