"""The motors and actuators of each world: their laws and schedules, which can be changed between frames."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields, replace

import numpy as np

from tachphys.arrays import Floats, Ints
from tachphys.core.joint_tables import ABOUT, BY_FORCE, BY_POSITION, BY_VELOCITY, IDLE
from tachphys.core.tolerances.joints import UNLIMITED_LOADS, UNLIMITED_WEIGHTS
from tachphys.device.algebra import HUGE
from tachphys.device.arena import Arena
from tachphys.engine.joint_plan import JointPlan, Passive
from tachphys.engine.variant import Variant
from tachphys.errors import InputError
from tachphys.scene import Joint, Motor
from tachphys.scene.names import plain
from tachphys.scene.schedules import Knots, knots_of
from tachphys.scene.table import suggest
from tachphys.scene.transmissions import Actuator

_LATEST_FRAME = 2**30


@dataclass(frozen=True)
class Law:
    """A row of the table `motor`."""

    kind: int = IDLE
    passive: bool = False
    gain: float = 1.0
    bias: float = 0.0
    stiffness: float = 0.0
    damping: float = 0.0
    armature: float = 0.0
    least_control: float = -math.inf
    most_control: float = math.inf
    least_force: float = -math.inf
    most_force: float = math.inf


Drive = tuple[Law, Knots]
_LAW_COLUMNS = [field.name for field in fields(Law)]


def _of_motor(joint: Joint, motor: Motor | None) -> Drive:
    if motor is None:
        return Law(), knots_of(0.0)
    most = math.inf if motor.max_force is None else motor.max_force
    law = Law(BY_FORCE, least_force=-most, most_force=most)
    if motor.position is None:
        target = motor.velocity if motor.force is None else motor.force
        return replace(law, kind=BY_VELOCITY if motor.force is None else BY_FORCE), knots_of(target or 0.0)
    knots = tuple((time, value * joint.unit) for time, value in knots_of(motor.position))
    if motor.stiffness is None:
        return replace(law, kind=BY_POSITION), knots
    return replace(law, gain=motor.stiffness, stiffness=motor.stiffness, damping=motor.damping), knots


def _drives(variant: Variant, plan: JointPlan) -> list[Drive]:
    joints, drives = variant.scene.expanded_joints(), []
    actuators = {each.name: each for each in variant.scene.transmissions() if isinstance(each, Actuator)}
    for _, row in plan.drives:
        if isinstance(law := row.drive, Passive):
            terms = (law.stiffness * law.rest, law.stiffness, law.damping, law.armature)
            drives.append((Law(BY_FORCE, True, 0.0, *terms), knots_of(0.0)))
        elif isinstance(row.drive, int):
            drives.append(_of_motor(joints[row.drive], joints[row.drive].motor))
        else:
            each = actuators[str(row.drive)]
            ranges = (*each.control_range, *each.force_range)
            law_of = Law(BY_FORCE, False, each.gain, each.bias, each.stiffness, each.damping, 0.0, *ranges)
            drives.append((law_of, knots_of(each.control)))
    return drives


def _knot_rows(drives: Sequence[Drive], fps: float) -> dict[str, Floats | Ints]:
    time, value = np.array([knot for _, knots in drives for knot in knots], float).reshape(-1, 2).T
    is_last = np.zeros(len(time), bool)
    is_last[np.cumsum([len(knots) for _, knots in drives], dtype=int) - 1] = True
    rise, run = np.diff(value, append=0), np.diff(time, append=0)
    slope = np.divide(rise, run, out=np.zeros_like(time), where=~is_last)
    frame = np.clip(np.floor(time * fps), -_LATEST_FRAME, _LATEST_FRAME)
    return {
        "frame": frame.astype(int),
        "time": time - frame / fps,
        "value": value,
        "slope": np.clip(slope, -HUGE, HUGE),
    }


def _strengths(variant: Variant, plan: JointPlan, drives: Sequence[Drive]) -> Floats:
    """(motors,): the force or torque of each, should it follow a speed or a position with no `max_force`."""
    weight = variant.layout.mass.sum() * max(math.hypot(*variant.gravity), 1.0)
    levers = np.array([plan.sizes[k] if row.coordinate[0][1] >= ABOUT else 1.0 for k, row in plan.drives])
    loads = [np.abs(variant.loads[:, :3]).max(), np.abs(variant.loads[:, 3:6]).max() / min(plan.sizes)]
    for (law, knots), lever in zip(drives, levers, strict=True):
        if law.kind == BY_FORCE or math.isfinite(law.most_force):
            asked = max(abs(law.gain * value) for _, value in knots) if law.kind == BY_FORCE else math.inf
            loads.append(min(asked, law.most_force) / lever)
    return np.asarray(max(UNLIMITED_WEIGHTS * weight, UNLIMITED_LOADS * max(loads)) * levers)


class Motors:
    def __init__(self, variants: Sequence[Variant], arena: Arena) -> None:
        self._variants, self._arena = variants, arena
        self._plans = [plan for variant in variants if (plan := variant.layout.joints)]
        self.drives = [_drives(variant, plan) for variant, plan in zip(variants, self._plans, strict=True)]
        """For each world, in the order of the table `motor`."""
        self.write()

    @property
    def work(self) -> list[bool]:
        """For each world: whether any of them can give it energy, or store some."""
        return [any(law.kind != IDLE for law, _ in drives) for drives in self.drives]

    def write(self) -> None:
        counts = [np.array([len(knots) for _, knots in drives], int) for drives in self.drives]
        self._arena.grow({"knot": max(int(each.sum()) for each in counts)})
        with self._arena.editing("motor") as motors, self._arena.editing("knot") as knots:
            for w, drives in enumerate(self.drives):
                if not drives:
                    continue
                variant, motor = self._variants[w], motors[w][: len(drives)]
                for name, values in _knot_rows(drives, variant.scene.simulation.fps).items():
                    getattr(knots, name)[w, : len(values)] = values
                laws = np.array([list(vars(law).values()) for law, _ in drives], float)
                unlimited = np.isin(laws[:, 0], (BY_VELOCITY, BY_POSITION)) & np.isinf(laws[:, -1])
                if unlimited.any():
                    laws[unlimited, -2:] = _strengths(variant, self._plans[w], drives)[unlimited, None] * [-1, 1]
                laws = np.clip(laws, -HUGE, HUGE)
                for name, values in zip(_LAW_COLUMNS[:-4], laws.T, strict=False):
                    getattr(motor, name)[:] = values
                motor.control_range[:], motor.force_range[:], motor.unlimited[:] = (
                    laws[:, -4:-2],
                    laws[:, -2:],
                    unlimited,
                )
                motor.last_knot[:], motor.first_knot[:] = np.cumsum(counts[w]), np.cumsum(counts[w]) - counts[w]

    def set_motor(self, joint: int, motor: Motor | None) -> None:
        """Of a lone world."""
        spec, rows = self._plans[0].joints[joint], [row for _, row in self._plans[0].drives]
        if joint not in (places := {row.drive: k for k, row in enumerate(rows)}):
            raise InputError(f"{spec.name} is a {spec.type} joint. Only a hinge, slider or distance joint has a motor.")
        if joint in self._plans[0].rods:
            raise InputError(f"{spec.name} keeps its length. Give it limits or a motor in the scene, to free it.")
        self.drives[0][places[joint]] = _of_motor(spec, motor)
        self.write()

    def set_control(self, name: str, control: float | Knots) -> None:
        places = {plain(row.drive): k for k, (_, row) in enumerate(self._plans[0].drives) if isinstance(row.drive, str)}
        if (k := places.get(plain(name))) is None:
            raise InputError(
                f"No actuator is called {name!r}. {suggest(name, places) if places else 'There are none.'}"
            )
        self.drives[0][k] = self.drives[0][k][0], knots_of(control)
        self.write()

    def arrays(self) -> dict[str, Floats]:
        """Those of a lone world, for a checkpoint."""
        laws = np.array([(*astuple(law), len(knots)) for law, knots in self.drives[0]], float)
        knots = np.array([knot for _, knots in self.drives[0] for knot in knots], float)
        return {"motor_laws": laws.reshape(-1, len(_LAW_COLUMNS) + 1), "motor_knots": knots.reshape(-1, 2)}

    def restore(self, laws: Floats, knots: Floats) -> None:
        schedules = np.split(knots, np.cumsum(laws[:, -1].astype(int)))
        self.drives[0] = [
            (Law(int(kind), bool(passive), *rest), tuple(map(tuple, schedule.tolist())))
            for (kind, passive, *rest, _), schedule in zip(laws.tolist(), schedules, strict=False)
        ]
        self.write()
