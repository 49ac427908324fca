"""One joint of a running simulation."""

from collections.abc import Sequence
from typing import Any

from tachphys.arrays import Floats
from tachphys.scene import Joint, Motor
from tachphys.scene.joints import TYPES_OF_KEY
from tachphys.scene.robots.pieces import RobotJoint
from tachphys.scene.table import BadKey, reading_key
from tachphys.simulation.state import LiveState

Target = float | Sequence[Sequence[float]] | Floats
"""A number, or a schedule [[time, value], …] in the simulation's time."""


class JointHandle:
    """Reads the joint as it is now, in SI units, radians and world axes. Changes act from the next frame on."""

    __slots__ = ("_index", "_joint", "_state")

    def __init__(self, state: LiveState, index: int, joint: Joint) -> None:
        self._state, self._index, self._joint = state, index, joint

    @property
    def name(self) -> str:
        return self._joint.name

    @property
    def type(self) -> str:
        return self._joint.type

    @property
    def position(self) -> float:
        """In radians or metres."""
        return float(self._state.frame.joints.position[self._index])

    @property
    def velocity(self) -> float:
        return float(self._state.frame.joints.velocity[self._index])

    @property
    def effort(self) -> float:
        """The torque or force of its motor and actuators, averaged over the last frame."""
        return float(self._state.frame.joints.effort[self._index])

    @property
    def force(self) -> Floats:
        """(3,): all that it exerts on its child, averaged over the last frame."""
        row: Floats = self._state.frame.joints.force[self._index].copy()
        return row

    @property
    def torque(self) -> Floats:
        """(3,): the same, about the anchor."""
        row: Floats = self._state.frame.joints.torque[self._index].copy()
        return row

    def set_motor(self, **keys: Target | None) -> None:
        """Replaces the whole motor. The keys and their units are the scene's, so a hinge's position is in degrees.

        Give `force`; or `velocity`, with `max_force`; or `position`, with `max_force`, `stiffness` and `damping`.
        """
        with reading_key(self.name, "motor"):
            if self.type not in (types := TYPES_OF_KEY["motor"]):
                raise BadKey(f"applies only to a {' or '.join(types)} joint, and this is a {self.type}.")
            given: dict[str, Any] = {key: value for key, value in keys.items() if value is not None}
            motor = Motor(**given)
        motor = self._joint.completed(motor) if isinstance(self._joint, RobotJoint) else motor
        self._state.steered_engine().set_motor(self._index, motor)

    def __repr__(self) -> str:
        return f"<{self.type} joint {self.name!r}>"
