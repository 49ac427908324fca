"""Where a fixed body is at any time: its keyframes, its oscillation, and moves made from Python."""

import warnings

import numpy as np

from tachphys.arrays import Floats
from tachphys.model import turns
from tachphys.scene import Body


def is_driven(spec: Body) -> bool:
    return bool(spec.motion) or spec.oscillation is not None


def _own_angles(spec: Body) -> Floats:
    if spec.orientation is None:
        return np.array(spec.rotation or (0.0, 0.0, 0.0))
    from scipy.spatial.transform import Rotation

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # at gimbal lock any of the equivalent angles will do
        return np.asarray(Rotation.from_quat(spec.quaternion, scalar_first=True).as_euler("xyz", degrees=True))


class Motion:
    def __init__(self, spec: Body) -> None:
        self._oscillation = spec.oscillation
        times, keys = [0.0], [np.array([spec.position, _own_angles(spec), spec.surface_velocity], float)]
        for key in spec.motion:
            given = (key.position, key.rotation, key.surface_velocity)
            values = np.array([old if new is None else new for old, new in zip(keys[-1], given, strict=True)], float)
            if key.time == 0:
                times, keys = [], []
            times.append(key.time)
            keys.append(values)
        self._times, self._keys = np.array(times), np.array(keys).reshape(-1, 9)
        self.move: tuple[float, float, Floats, Floats, Floats, Floats] | None = None
        """The last `move_to`: start time, duration, first and last position, first orientation and rotation vector."""

    def _base(self, times: Floats) -> tuple[Floats, Floats, Floats]:
        values = np.stack([np.interp(times, self._times, column) for column in self._keys.T], -1)
        if self.move is None:
            return values[:, :3], turns.from_degrees(values[:, 3:6]), values[:, 6:]
        start, duration, position, target, orientation, turn = self.move
        share = np.clip((times - start) / duration, 0, 1)[:, None]
        return (
            position + share * (target - position),
            turns.compose(turns.from_vector(share * turn), orientation[None]),
            values[:, 6:],
        )

    def at(self, times: Floats) -> tuple[Floats, Floats, Floats]:
        """Positions (n, 3), orientations (n, 4) and surface velocities in body axes (n, 3)."""
        position, orientation, belt = self._base(times)
        if wave := self._oscillation:
            phase = 2 * np.pi * wave.frequency * times + np.radians(wave.phase)
            position = position + np.sin(phase)[:, None] * np.array(wave.amplitude)
        return position, orientation, belt

    def move_to(self, now: float, duration: float, position: Floats | None, orientation: Floats | None) -> None:
        """Travel to a pose and stay there, in place of the keyframed poses. An oscillation goes on about it."""
        (here, pending), (facing, pending_facing), _ = self._base(np.array([now, now + duration]))
        if self.move is None:
            pending, pending_facing = here, facing
        target = pending if position is None else position
        turn = turns.turn_between(facing, pending_facing if orientation is None else orientation)
        self.move = (now, duration, here, target, facing, turn)
