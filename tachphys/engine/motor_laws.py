"""What a scene's motors and actuators ask for, as laws and schedules."""

import math
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from tachphys.arrays import Floats
from tachphys.core.joint_tables import BY_FORCE, BY_POSITION, BY_VELOCITY, IDLE
from tachphys.engine.joint_plan import JointPlan, Passive
from tachphys.engine.variant import Variant
from tachphys.scene import Joint, Motor
from tachphys.scene.joints import TARGETS
from tachphys.scene.schedules import Knots, knots_of
from tachphys.scene.transmissions import Actuator

Numbers = float | Floats
"""One for all the worlds, or (worlds,)."""


@dataclass(frozen=True)
class Law:
    """A row of the table `motor`."""

    kind: int = IDLE
    passive: bool = False
    gain: Numbers = 1.0
    bias: float = 0.0
    stiffness: Numbers = 0.0
    damping: Numbers = 0.0
    armature: float = 0.0
    least_control: float = -math.inf
    most_control: float = math.inf
    least_force: Numbers = -math.inf
    most_force: Numbers = math.inf


LAW_COLUMNS = [field.name for field in fields(Law)]
Drive = tuple[Law, Floats]
"""With its schedule: (knots, 2) times and values, or (worlds, knots, 2)."""


def schedule_of(value: float | Knots) -> Floats:
    return np.array(knots_of(value), float)


@dataclass(frozen=True)
class MotorKeys:
    """Those of a `Motor`, in the scene's units. Each may differ from world to world."""

    target: str
    schedule: Floats
    max_force: Numbers | None = None
    stiffness: Numbers | None = None
    damping: Numbers = 0.0

    @classmethod
    def of(cls, motor: Motor) -> Self:
        target = next(key for key in TARGETS if getattr(motor, key) is not None)
        return cls(target, schedule_of(getattr(motor, target)), motor.max_force, motor.stiffness, motor.damping)


def drive_of(joint: Joint, motor: MotorKeys | None) -> Drive:
    if motor is None:
        return Law(), schedule_of(0.0)
    most = math.inf if motor.max_force is None else motor.max_force
    if motor.target != "position":
        kind = BY_FORCE if motor.target == "force" else BY_VELOCITY
        return Law(kind, least_force=-most, most_force=most), motor.schedule
    schedule, gain = motor.schedule * (1.0, joint.unit), motor.stiffness
    if gain is None:
        return Law(BY_POSITION, least_force=-most, most_force=most), schedule
    return Law(BY_FORCE, False, gain, 0.0, gain, motor.damping, least_force=-most, most_force=most), schedule


def drives_of(variant: Variant, plan: JointPlan) -> list[Drive]:
    """As the scene has them, in the order of the table `motor`."""
    joints, drives = variant.scene.expanded_joints(), []
    actuators = {each.name: each for each in variant.scene.transmissions() if isinstance(each, Actuator)}
    for _, row in plan.drives:
        if isinstance(law := row.drive, Passive):
            terms = (law.stiffness * law.rest, law.stiffness, law.damping, law.armature)
            drives.append((Law(BY_FORCE, True, 0.0, *terms), schedule_of(0.0)))
        elif isinstance(row.drive, int):
            motor = joints[row.drive].motor
            drives.append(drive_of(joints[row.drive], MotorKeys.of(motor) if motor else None))
        else:
            each = actuators[str(row.drive)]
            ranges = (*each.control_range, *each.force_range)
            law_of = Law(BY_FORCE, False, each.gain, each.bias, each.stiffness, each.damping, 0.0, *ranges)
            drives.append((law_of, schedule_of(each.control)))
    return drives
