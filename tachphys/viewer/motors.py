"""The motors and actuators that the live view has sliders for. It knows nothing of the browser."""

import math
from dataclasses import dataclass

import numpy as np

from tachphys.results.joint_history import joint_units
from tachphys.scene import Joint, Scene
from tachphys.scene.joints import TARGETS
from tachphys.scene.schedules import Knots, knots_of
from tachphys.scene.transmissions import Actuator
from tachphys.scene.writing import plain_value
from tachphys.simulation import Simulation

_GLIDE = 0.3
"""Seconds to a new position. A motor that follows its target exactly would take a jump as a blow."""
_HEADROOM = 2.0
"""A slider with no bounds of its own reaches this many times as far as the scene goes."""
_STEPS = 200
_WITHOUT_A_HINT = {"°": 180.0, "m": 0.1, "m/s": 0.1, "rad/s": 2 * math.pi}
"""How far it reaches if the scene stays at 0, by its unit; and 1 for any other."""


@dataclass
class Dial:
    """The target of one motor, or the control of one actuator, in the scene's units."""

    drive: Joint | Actuator
    key: str
    unit: str
    bounds: tuple[float, float]
    """Of the joint or the actuator itself. They may be infinite."""
    own: Knots
    """The scene's schedule."""
    turned: Knots | None = None

    @property
    def label(self) -> str:
        return self.drive.name + (f" ({self.unit})" if self.unit else "")

    @property
    def scale(self) -> tuple[float, float, float]:
        """The least value, the most, and a round step that both are multiples of."""
        values = [value for _, value in self.own]
        reach = _HEADROOM * max(map(abs, values)) or _WITHOUT_A_HINT.get(self.unit, 1.0)
        reach = max(reach, 180) if self.unit == "°" else reach
        low, high = self.bounds
        low, high = (
            low if math.isfinite(low) else min(high, 0) - reach,
            high if math.isfinite(high) else max(low, 0) + reach,
        )
        step = 10.0 ** math.floor(math.log10((high - low or reach) / _STEPS))
        return (
            round(step * math.floor(low / step), 12),
            round(step * (math.ceil(high / step) + (high == low)), 12),
            step,
        )

    def at(self, time: float) -> float:
        return float(np.interp(time, *np.transpose(self.turned or self.own)))

    def turn(self, simulation: Simulation, value: float) -> None:
        """From now on, in place of the scene's schedule. The motor's other keys stay."""
        now, value = simulation.time, float(np.clip(value, *self.bounds))
        self.turned = ((now, self.at(now)), (now + _GLIDE, value)) if self.key == "position" else knots_of(value)
        if isinstance(self.drive, Joint):
            simulation.joint(self.drive.name).set_motor(**plain_value(self.drive.motor) | {self.key: self.turned})
        else:
            simulation.set_control(self.drive.name, self.turned)


def dials_of(scene: Scene) -> list[Dial]:
    dials = []
    for joint in scene.expanded_joints():
        if motor := joint.motor:
            key = next(key for key in TARGETS if getattr(motor, key) is not None)
            length, force = joint_units(joint.type)
            unit = {"force": force, "velocity": f"{length}/s", "position": "°" if length == "rad" else length}[key]
            most = motor.max_force if key == "force" and motor.max_force is not None else math.inf
            bounds = joint.limits if key == "position" and joint.limits else (-most, most)
            dials.append(Dial(joint, key, unit, bounds, knots_of(getattr(motor, key))))
    actuators = [each for each in scene.transmissions() if isinstance(each, Actuator)]
    return dials + [Dial(each, "control", "", each.control_range, knots_of(each.control)) for each in actuators]
