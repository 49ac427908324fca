"""The implicit steps of one frame."""

from tachphys.device.stages import Stages
from tachphys.state.tables import Features


def implicit_steps(has: Features, serial: bool, serial_collision: bool, collide: Stages) -> Stages:
    """`collide` finds the links again if they are stale."""
    return ()
