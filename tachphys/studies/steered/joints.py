"""One joint in all the worlds of a batch."""

import math
import sys

import numpy as np
from numpy.typing import ArrayLike

from tachphys.arrays import Floats, Ints
from tachphys.scene import Joint, Motor
from tachphys.scene.joints import TARGETS, TYPES_OF_KEY
from tachphys.scene.robots.pieces import RobotJoint
from tachphys.scene.table import BadKey, reading_key
from tachphys.scene.values import read_coefficient, read_not_negative
from tachphys.studies.steered.arguments import Selection
from tachphys.studies.steered.state import BatchState


class Joints:
    """Reads copies in SI units, radians and world axes, with the world as the first axis."""

    __slots__ = ("_index", "_joint", "_state")

    def __init__(self, state: BatchState, index: int, joint: Joint) -> None:
        self._state, self._index, self._joint = state, index, joint

    @property
    def name(self) -> str:
        return self._joint.name

    @property
    def type(self) -> str:
        return self._joint.type

    @property
    def position(self) -> Floats:
        """(worlds,), in radians or metres."""
        return self._read("position")

    @property
    def velocity(self) -> Floats:
        """(worlds,)."""
        return self._read("velocity")

    @property
    def effort(self) -> Floats:
        """(worlds,): the torque or force of its motor and actuators, averaged over the last frame."""
        return self._read("effort")

    @property
    def force(self) -> Floats:
        """(worlds, 3): all that it exerts on its child, averaged over the last frame."""
        return self._read("force")

    @property
    def torque(self) -> Floats:
        """(worlds, 3): the same, about the anchor."""
        return self._read("torque")

    def set_motor(self, *, worlds: Selection = None, **keys: ArrayLike | None) -> None:
        """Replaces the whole motor. The keys and their units are the scene's, so a hinge's position is in degrees.

        Each is one number or (worlds,). A target may also be a schedule, (knots, 2) or (worlds, knots, 2).
        """
        from tachphys.engine.motor_laws import MotorKeys
        from tachphys.engine.steering import Steering

        with reading_key(self.name, "motor"):
            if self.type not in (types := TYPES_OF_KEY["motor"]):
                raise BadKey(f"applies only to a {' or '.join(types)} joint, and this is a {self.type}.")
            chosen, given = self._state.choose(worlds), {key: value for key, value in keys.items() if value is not None}
            arrays: dict[str, Floats] = {}
            for key in (key for key in Motor.model_fields if key in given):
                with reading_key(key):
                    if key in TARGETS:
                        arrays[key] = chosen.schedules(given[key])
                    elif key == "max_force":
                        arrays[key] = chosen.numbers(given[key], read_coefficient, math.inf)
                    else:
                        arrays[key] = chosen.numbers(given[key], read_not_negative, sys.float_info.max)
            # A lone motor with the same keys tells whether they go together.
            Motor(**{key: float(key in arrays and arrays[key].any()) for key in given})
        if "max_force" not in arrays and isinstance(self._joint, RobotJoint):
            arrays["max_force"] = self._files_max_force()[chosen.worlds]
        target = next(key for key in TARGETS if key in arrays)
        schedule = arrays.pop(target)

        def change(steering: Steering, rows: Ints, places: Ints | slice) -> None:
            others = {key: values[places] for key, values in arrays.items()}
            steering.set_motor(rows, self._index, MotorKeys(target, schedule[places], **others))

        self._state.steer(chosen, lambda steering, *_: steering.motors.check_motor(self._index))
        self._state.steer(chosen, change)

    def _files_max_force(self) -> Floats:
        state = self._state
        if self._index not in state.max_forces:
            limits = [getattr(scene.expanded_joints()[self._index], "max_force", None) for scene in state.scenes]
            known = [math.inf if limit is None else limit for limit in limits]
            state.max_forces[self._index] = np.broadcast_to(known, state.fleet.count)
        return state.max_forces[self._index]

    def _read(self, name: str) -> Floats:
        return self._state.read(lambda seen: getattr(seen.joints, name)[:, self._index])

    def __repr__(self) -> str:
        return f"<{self.type} joint {self.name!r} in {self._state.fleet.count:,} worlds>"
