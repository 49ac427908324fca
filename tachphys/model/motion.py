"""Where a fixed body is at any time: its keyframes, its oscillation, and moves made from Python."""

import copy
import functools
import warnings
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from tachphys.arrays import Floats
from tachphys.model import turns
from tachphys.model.keyframes import Legs
from tachphys.scene import Body

_INSTANT = 1e-9
"""In seconds: far shorter than any step, and long enough for differences of poses in double precision."""
MOVE = 15
"""The numbers of a `move_to`: start time, duration, first and last position, first orientation and rotation vector."""


def is_driven(spec: Body) -> bool:
    return bool(spec.motion) or spec.oscillation is not None


def _own_angles(spec: Body) -> Floats:
    if spec.orientation is None:
        return np.array(spec.rotation or (0.0, 0.0, 0.0))
    from scipy.spatial.transform import Rotation

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # at gimbal lock any of the equivalent angles will do
        return np.asarray(Rotation.from_quat(spec.quaternion, scalar_first=True).as_euler("xyz", degrees=True))


@dataclass(frozen=True)
class Pace:
    """How fast a body is driven at some times, its oscillation aside. `Legs` gives the units."""

    velocity: Floats
    spin: Floats
    length: Floats
    jump: Floats
    period: Floats
    detail: Floats
    shaking: Floats
    rocking: Floats


class Motion:
    """Times are (..., n), and results have their axes first. With `moves` they are (worlds, n)."""

    def __init__(self, spec: Body) -> None:
        self.oscillation = spec.oscillation
        times, keys = [0.0], [np.array([spec.position, _own_angles(spec), spec.surface_velocity], float)]
        for key in spec.motion:
            given = (key.position, key.rotation, key.surface_velocity)
            values = np.array([old if new is None else new for old, new in zip(keys[-1], given, strict=True)], float)
            if key.time == 0:
                times, keys = [], []
            times.append(key.time)
            keys.append(values)
        self._times, self._keys = np.array(times), np.array(keys).reshape(-1, 9)
        self.moves: Floats | None = None
        """(worlds, MOVE): each world's last `move_to`, which takes the place of the keyframed poses."""

    def steered(self, moves: Floats) -> Self:
        motion = copy.copy(self)
        motion.moves, motion.legs = moves, self.legs
        return motion

    def _move(self) -> tuple[Floats, ...]:
        """The start and duration as (worlds, 1), and the four vectors as (worlds, 1, 3 or 4)."""
        assert self.moves is not None
        move = self.moves[:, None]
        return move[..., 0], move[..., 1], move[..., 2:5], move[..., 5:8], move[..., 8:12], move[..., 12:]

    def _base(self, times: Floats) -> tuple[Floats, Floats, Floats]:
        values = np.stack([np.interp(times, self._times, column) for column in self._keys.T], -1)
        if self.moves is None:
            return values[..., :3], turns.from_degrees(values[..., 3:6]), values[..., 6:]
        start, duration, position, target, orientation, turn = self._move()
        share = np.clip((times - start) / duration, 0, 1)[..., None]
        return (
            position + share * (target - position),
            turns.compose(turns.from_vector(share * turn), orientation),
            values[..., 6:],
        )

    def at(self, times: Floats) -> tuple[Floats, Floats, Floats]:
        """Positions (..., n, 3), orientations (..., n, 4) and surface velocities in body axes (..., n, 3)."""
        position, orientation, belt = self._base(times)
        if wave := self.oscillation:
            phase = 2 * np.pi * wave.frequency * times + np.radians(wave.phase)
            position = position + np.sin(phase)[..., None] * np.array(wave.amplitude)
        return position, orientation, belt

    def velocities(self, time: Floats, ahead: bool) -> tuple[Floats, Floats]:
        """(worlds, 3): the velocity and angular velocity just before each world's time, or else just after it."""
        time = time[:, None]
        times = time + _INSTANT * np.maximum(time, 1.0) * np.array([1.0, 2.0] if ahead else [-2.0, -1.0])
        (position, orientation, _), lapse = self.at(times), np.diff(times)
        turn = turns.turn_between(orientation[:, 0], orientation[:, 1])
        return (position[:, 1] - position[:, 0]) / lapse, turn / lapse

    @functools.cached_property
    def legs(self) -> Legs:
        return Legs(self._times, self._keys)

    def pace(self, times: Floats) -> Pace:
        if self.moves is None:
            leg = self.legs.starts.searchsorted(times, "right") - 1
            return Pace(*(getattr(self.legs, field.name)[leg] for field in fields(Pace)))
        start, duration, position, target, _, turn = self._move()
        rate, still = (times < start + duration) / duration, np.zeros(times.shape)
        velocity, spin = rate[..., None] * (target - position), rate * np.linalg.norm(turn, axis=-1)
        never = still + np.inf
        return Pace(velocity, spin, length=never, jump=still, period=never, detail=still, shaking=still, rocking=still)

    def move_to(self, now: Floats, duration: Floats, position: Floats | None, orientation: Floats | None) -> Floats:
        """The `moves` that travel to a pose and stay there. An oscillation goes on about it.

        Arrays have the world as their first axis.
        """
        places, facings, _ = self._base(np.column_stack([now, now + duration]))
        pending = 0 if self.moves is None else 1
        target = places[:, pending] if position is None else position
        turn = turns.turn_between(facings[:, 0], facings[:, pending] if orientation is None else orientation)
        return np.column_stack([now, duration, places[:, 0], target, facings[:, 0], turn])
