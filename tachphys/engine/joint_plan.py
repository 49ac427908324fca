"""The coordinates and rows that a scene's joints need, and where its anchors start. All is in radians and metres."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tachphys.arrays import Floats
from tachphys.core.joint_tables import ABOUT, ALONG, CLOSURE, FRICTION, LIMIT, MOTOR, SIDE_FRICTION, SWING
from tachphys.device.algebra import HUGE
from tachphys.errors import InputError
from tachphys.model.bodies import BuiltBody
from tachphys.model.mechanisms import MAX_ROWS, Linkage, Mechanism
from tachphys.scene import Joint, Scene
from tachphys.scene.joints import SCALAR_TYPES
from tachphys.scene.transmissions import Actuator, Coupling, Tendon

FREE_COMPONENTS = {"hinge": (ABOUT,), "slider": (ALONG,), "ball": (3, 4, 5), "weld": (), "distance": (ALONG,)}
Coordinate = tuple[tuple[int, int, float], ...]
"""The joint, the component and the weight of each term."""
_SHORTEST_DISTANCE = 1e-6
"""As a share of the mechanism's size."""


@dataclass(frozen=True)
class Passive:
    """A spring, damper and armature that are not on a joint of the tree."""

    stiffness: float
    rest: float
    damping: float
    armature: float


@dataclass(frozen=True)
class JointRow:
    kind: int
    coordinate: Coordinate
    values: tuple[float, float] = (0.0, 0.0)
    drive: Passive | int | str | None = None
    """Of a motor's row: its law, or the number of its joint, or the name of its actuator."""


def _passive_rows(coordinate: Coordinate, law: Passive) -> Iterator[JointRow]:
    if law.stiffness or law.damping or law.armature:
        yield JointRow(MOTOR, coordinate, drive=law)


def _limit_rows(coordinate: Coordinate, low: float, high: float) -> Iterator[JointRow]:
    if low == high:
        yield JointRow(CLOSURE, coordinate, (low, low))
    else:
        yield from [JointRow(LIMIT, coordinate, (low, HUGE))] * math.isfinite(low)
        yield from [JointRow(LIMIT, coordinate, (-HUGE, high))] * math.isfinite(high)


def _is_rod(joint: Joint) -> bool:
    """A distance joint keeps its length, unless it has a key that says how that may change."""
    given = (joint.limits, joint.spring, joint.motor, joint.mimic, joint.damping, joint.friction)
    return joint.type == "distance" and not any(given)


def _rows_of_joint(j: int, joint: Joint, closes_loop: bool, is_rod: bool) -> Iterator[JointRow]:
    free = [((j, component, 1.0),) for component in FREE_COMPONENTS[joint.type]]
    if is_rod:
        yield JointRow(CLOSURE, free[0])
    elif closes_loop and joint.type != "distance":
        yield from (JointRow(CLOSURE, ((j, k, 1.0),)) for k in range(SWING) if k not in FREE_COMPONENTS[joint.type])
    if joint.limits:
        low, high = (limit * joint.unit for limit in joint.limits)
        is_ball = joint.type == "ball"
        yield from _limit_rows(((j, SWING, 1.0),), -math.inf, high) if is_ball else _limit_rows(free[0], low, high)
    for number, coordinate in enumerate(free):
        if joint.friction:
            yield JointRow(SIDE_FRICTION if number else FRICTION, coordinate, (joint.friction, 0.0))
        if closes_loop:
            stiffness, rest = (joint.spring.stiffness, joint.spring.rest * joint.unit) if joint.spring else (0.0, 0.0)
            yield from _passive_rows(coordinate, Passive(stiffness, rest, joint.damping, joint.armature))
    if joint.type in SCALAR_TYPES:
        yield JointRow(MOTOR, free[0], drive=j)


class JointPlan(Linkage):
    def __init__(
        self, scene: Scene, bodies: Sequence[BuiltBody], origin: Floats, centres: Floats, facing: Floats
    ) -> None:
        """`origin` and `centres` are (bodies, 3), and `facing` their quaternions, as the scene gives them."""
        super().__init__(scene, bodies)
        self.centres, self.facing = centres, facing.copy()
        self.start_angles: dict[int, float] = {}
        """Of the hinges that `joint_start` has turned."""
        ends = list(zip(self.joints, self.children, self.parents, strict=True))
        self.anchors = np.array([joint.anchor or origin[child] for joint, child, _ in ends], float)
        self.parent_anchors = self.anchors.copy()
        for j, (joint, _, parent) in enumerate(ends):
            if joint.type == "distance":
                self.parent_anchors[j] = joint.parent_anchor or origin[parent]
        self.spans = np.linalg.norm(self.anchors - self.parent_anchors, axis=1)
        self.sizes = [self._size(mechanism, bodies, centres) for mechanism in self.mechanisms]
        """In metres: how far each mechanism reaches from its middle."""
        coupled = {j for each in self.transmissions for j, _ in self.numbered(each.terms)}
        self.rods = {j for j, joint in enumerate(self.joints) if _is_rod(joint)} - coupled
        self.rows = [sorted(self._rows(mechanism), key=lambda row: row.kind) for mechanism in self.mechanisms]
        self.order = [j for mechanism in self.mechanisms for j in mechanism.joints]
        """The joints as they lie on the device."""
        for mechanism, rows, size in zip(self.mechanisms, self.rows, self.sizes, strict=True):
            if len(rows) > MAX_ROWS:
                what = f"{len(rows):,} motors, limits, frictions and closures, over the limit of {MAX_ROWS:,}"
                raise self.too_large(scene, mechanism, what)
            for j in mechanism.loops:
                longest = self.spans[j] + (0 if j in self.rods else (self.joints[j].limits or (0, math.inf))[1])
                if self.joints[j].type == "distance" and longest < _SHORTEST_DISTANCE * size:
                    problem = "leaves the joint no length to have. Move it from the anchor, or use a ball joint."
                    raise InputError(f"{scene.source}: {self.joints[j].name}.parent_anchor: {problem}")

    def _size(self, mechanism: Mechanism, bodies: Sequence[BuiltBody], centres: Floats) -> float:
        links, joints = [link.body for link in mechanism.links], mechanism.joints
        points = np.concatenate([centres[links], self.anchors[joints], self.parent_anchors[joints]])
        gyration = math.sqrt(sum(np.trace(bodies[k].inertia) for k in links) / sum(bodies[k].mass for k in links))
        return float(np.linalg.norm(points - points.mean(0), axis=1).max()) + gyration

    def _rows(self, mechanism: Mechanism) -> Iterator[JointRow]:
        for j in mechanism.joints:
            yield from _rows_of_joint(j, self.joints[j], j in mechanism.loops, j in self.rods)
        for each in (self.transmissions[number] for number in mechanism.transmissions):
            terms = tuple((j, FREE_COMPONENTS[self.joints[j].type][0], w) for j, w in self.numbered(each.terms))
            match each:
                case Coupling():
                    yield JointRow(CLOSURE, terms, (each.length, each.length))
                case Actuator():
                    yield JointRow(MOTOR, terms, drive=each.name)
                case Tendon():
                    yield from _limit_rows(terms, *each.limits)
                    yield from [JointRow(FRICTION, terms, (each.friction, 0.0))] * bool(each.friction)
                    yield from _passive_rows(terms, Passive(each.stiffness, each.rest, each.damping, each.armature))

    @property
    def drives(self) -> list[tuple[int, JointRow]]:
        """The rows of motors, in the order of the table `motor`, each with the number of its mechanism."""
        return [(number, row) for number, rows in enumerate(self.rows) for row in rows if row.kind == MOTOR]
