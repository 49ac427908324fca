"""Reads each world's joints after a frame: their states, the step that they need, and any reason to doubt them."""

import math
from collections.abc import Iterator

import numpy as np

from tachphys.arrays import Bools, Floats
from tachphys.core.joint_tables import OPENED, STALLED
from tachphys.core.tolerances.joints import LINK_TURN, RINGING_PHASE, SHAKING_PHASE
from tachphys.device.arena import Arena
from tachphys.engine.ensemble import Ensemble, chosen, greatest
from tachphys.engine.joint_plan import JointPlan
from tachphys.engine.layout import Layout

_MESSAGES = {
    OPENED: "cannot be held together, or within its limits: what drives its mechanism asks for a pose that it cannot "
    "take. Its motion from then on is not physical.",
    STALLED: "has a motor that cannot reach its target, and no max_force. The forces from then on are not physical: "
    "give it one.",
}


def _plan_of(layout: Layout) -> JointPlan:
    assert layout.joints
    return layout.joints


class JointWatch:
    """Attributes that are arrays have the world as their first axis."""

    def __init__(self, ensemble: Ensemble) -> None:
        self._ensemble, self._worlds = ensemble, np.arange(ensemble.count)[:, None]
        self._places = ensemble.by_layout(lambda each: np.argsort(_plan_of(each).order))
        self._doubts = np.zeros_like(self._places)
        self.told = np.zeros(ensemble.count, int)
        """The doubts that have been told, as bits."""

    def readings(self, arena: Arena) -> Floats:
        """(worlds, joints, 9): position, velocity, effort, force and torque."""
        report = arena.read_all("joint_report")
        self._doubts = report.doubts[self._worlds, self._places]
        position = report.position + 2 * math.pi * report.turns
        loads = report.sums * self._ensemble.fps[:, None, None]
        return np.asarray(np.dstack([position, report.velocity, loads])[self._worlds, self._places])

    def step_rates(self, arena: Arena) -> Floats:
        """(worlds, 3): the steps in a second that the frame needed to be stable, and to be accurate; and its unrest.

        That is 2 if a body was loose, else 1 if a mechanism swung, else 0.
        """
        mechanism = arena.read_all("mechanism")
        turn, ringing, shaking = (greatest(getattr(mechanism, name)) for name in ("fastest_turn", "ringing", "shaking"))
        accurate = np.maximum(turn / LINK_TURN, ringing / RINGING_PHASE)
        unrest = np.maximum(2 * mechanism.unrest[:, 0], greatest(mechanism.swings))
        return np.column_stack([np.maximum(shaking, turn) / SHAKING_PHASE, accurate, unrest]).astype(float)

    def warnings(self, time: Floats, accepted: Bools) -> Iterator[tuple[int, str]]:
        """Each with its world. Each kind is told once in a run."""
        for bit, message in _MESSAGES.items() if self._doubts.any() else ():
            for w in chosen(accepted & (self._doubts & bit).any(1) & (self.told & bit == 0)):
                self.told[w] |= bit
                variant = self._ensemble.variants[w]
                name = _plan_of(variant.layout).joints[int((self._doubts[w] & bit).argmax())].name
                yield w, f'{variant.scene.source}: by t = {time[w]:g} s, the joint "{name}" {message}'
