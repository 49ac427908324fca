"""One [[joint]] table. Angles are in degrees; angular speeds, stiffness and damping are per radian."""

import math
from collections.abc import Mapping, Sequence, Set
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, model_validator

from tachphys.scene.body import read_name
from tachphys.scene.names import plain
from tachphys.scene.schedules import Schedule
from tachphys.scene.table import BadKey, Table, reading_named, suggest
from tachphys.scene.values import NotNegative, Number, Place, Vector, list_of, one_of, read_coefficient, read_real

JointType = Literal["hinge", "slider", "ball", "weld", "distance"]
JOINT_TYPES: tuple[str, ...] = get_args(JointType)
SCALAR_TYPES = ("hinge", "slider", "distance")
"""Those whose position is one number with a sign."""
TYPES_OF_KEY: dict[str, tuple[str, ...]] = {
    "axis": ("hinge", "slider"),
    "parent_anchor": ("distance",),
    **dict.fromkeys(("motor", "mimic"), SCALAR_TYPES),
    **dict.fromkeys(("limits", "friction", "damping", "armature", "spring"), (*SCALAR_TYPES, "ball")),
}
"""The keys that only some types of joint have."""
TARGETS = ("force", "velocity", "position")


class Spring(Table):
    stiffness: NotNegative
    rest: Number = 0.0
    """The joint's position at which it exerts nothing."""


class Motor(Table):
    """It has one target: a force or torque, a speed, or a position."""

    force: Schedule | None = None
    velocity: Schedule | None = None
    position: Schedule | None = None
    max_force: Annotated[float, BeforeValidator(read_coefficient)] | None = None
    stiffness: NotNegative | None = None
    """None follows the position exactly, while `max_force` allows."""
    damping: NotNegative = 0.0

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        targets = [key for key in TARGETS if getattr(self, key) is not None]
        if not targets:
            raise BadKey("needs a target. Add force, velocity or position.")
        if len(targets) > 1:
            raise BadKey(f"cannot be given together with {targets[0]}. A motor has one target.", (targets[1],))
        if self.position is None and (self.stiffness is not None or self.damping):
            key = "damping" if self.stiffness is None else "stiffness"
            raise BadKey("applies only to a motor with a position. Remove it, or give it to the joint.", (key,))
        if self.damping and self.stiffness is None:
            raise BadKey("needs stiffness: without that, the motor follows its position exactly.", ("damping",))
        return self


class Mimic(Table):
    """This joint's position is `ratio` times that of the other, plus `offset`, each in degrees or metres."""

    joint: str
    ratio: Number = 1.0
    offset: Number = 0.0


class Joint(Table):
    """A joint of a scene. It takes the keys of a [[joint]] table; see docs/mechanisms.md."""

    name: Annotated[str, BeforeValidator(read_name)]
    type: Annotated[JointType, one_of(JOINT_TYPES)]
    parent: str | None = None
    """None is the world."""
    child: str
    anchor: Place | None = None
    """In world axes at the start, as are the next two. None is the child's origin."""
    parent_anchor: Place | None = None
    """None is the parent's origin."""
    axis: Vector | None = None
    limits: Annotated[tuple[float, float], BeforeValidator(list_of(2, read_real))] | None = None
    friction: NotNegative = 0.0
    damping: NotNegative = 0.0
    armature: NotNegative = 0.0
    spring: Spring | None = None
    motor: Motor | None = None
    mimic: Mimic | None = None

    def __init__(self, /, **keys: Any) -> None:
        with reading_named(keys, "joint"):
            super().__init__(**keys)

    @property
    def start_position(self) -> float:
        """In degrees or metres. Only a robot's joints start anywhere but at 0."""
        return 0.0

    @property
    def unit(self) -> float:
        """Radians or metres for each unit of its positions in the scene."""
        return math.pi / 180 if self.type in ("hinge", "ball") else 1.0

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        for key, types in TYPES_OF_KEY.items():
            if getattr(self, key) and self.type not in types:
                raise BadKey(f"applies only to a {' or '.join(types)} joint, and this is a {self.type}.", (key,))
        if self.type in TYPES_OF_KEY["axis"] and not 0 < math.hypot(*self.axis or ()) < math.inf:
            raise BadKey(f"a {self.type} needs a direction in world axes, such as [0, 0, 1].", ("axis",))
        if self.type == "distance" and self.parent is None and self.parent_anchor is None:
            raise BadKey("is required where the parent is the world. Add the fixed end's place.", ("parent_anchor",))
        if self.parent == self.child:
            raise BadKey("is the same body as the child. Name another, or remove it for the world.", ("parent",))
        if self.mimic and self.mimic.joint == self.name:
            raise BadKey("a joint cannot mimic itself. Name another.", ("mimic", "joint"))
        if self.limits and (self.limits[0] > self.limits[1] or math.inf in (self.limits[0], -self.limits[1])):
            raise BadKey(f"must be [least, most], not {list(self.limits)}.", ("limits",))
        if self.type == "ball":
            if self.limits and not self.limits[0] <= 0 < self.limits[1]:
                raise BadKey("bound a ball's angle from its start: give [0, most].", ("limits",))
            if self.spring and self.spring.rest:
                raise BadKey("must be 0: a ball's spring is at rest as it starts.", ("spring", "rest"))
        return self


def check_joints(joints: Sequence[Joint], kinds: Mapping[str, str], taken: Set[str]) -> None:
    """`kinds` has each body's kind by name, and `taken` the plain names that a joint may not have."""
    kinds, types = {plain(name): kind for name, kind in kinds.items()}, {}
    for joint in joints:
        if plain(joint.name) in taken or plain(joint.name) in types:
            raise BadKey(f"duplicate name: a body or joint is already called {joint.name!r}.", (joint.name, "name"))
        types[plain(joint.name)] = joint.type
    for joint in joints:
        for key, name, allowed in (("child", joint.child, ("rigid",)), ("parent", joint.parent, ("rigid", "fixed"))):
            if name is not None and plain(name) not in kinds:
                remedy = "Leave it out for the world." if (key, name) == ("parent", "world") else suggest(name, kinds)
                raise BadKey(f"no body is called {name!r}. {remedy}", (joint.name, key))
            if name is not None and (kind := kinds[plain(name)]) not in allowed:
                remedy = "Make it the parent." if kind == "fixed" else "Pin a soft body to a rigid one, and join that."
                raise BadKey(f"must be {' or '.join(allowed)}, and {name!r} is {kind}. {remedy}", (joint.name, key))
        if joint.mimic and types.get(plain(joint.mimic.joint)) not in SCALAR_TYPES:
            others = [name for name, kind in types.items() if kind in SCALAR_TYPES and name != joint.name]
            problem = f"no hinge, slider or distance joint is called {joint.mimic.joint!r}. "
            raise BadKey(
                problem + (suggest(joint.mimic.joint, others) if others else ""), (joint.name, "mimic", "joint")
            )
