"""One [[robot]] table."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, PlainValidator, PrivateAttr, model_validator

from tachphys.scene.body import Body, read_name
from tachphys.scene.forms import check_exclusive_keys
from tachphys.scene.joints import Joint, Motor
from tachphys.scene.pairs import Pair
from tachphys.scene.parts import Friction, read_friction
from tachphys.scene.robots.description import Description
from tachphys.scene.robots.keys import ByName, JointKeys, LinkKeys, by_name, read_pose, table_of
from tachphys.scene.robots.notes import Notes
from tachphys.scene.robots.pieces import Placement, make_bodies, make_joints, make_pairs, make_transmissions
from tachphys.scene.robots.poses import Pose
from tachphys.scene.robots.posing import require, start_of
from tachphys.scene.rotations import unit_quaternion
from tachphys.scene.schedules import read_schedule
from tachphys.scene.table import BadKey, Table, reading_key, reading_named, shown
from tachphys.scene.transmissions import Transmission
from tachphys.scene.values import ZERO, Place, Quaternion, Triple, Vector, one_of

_BASES = ("fixed", "free")
_AS_IT_IS = LinkKeys()


def _read_file(value: Any) -> Path:
    if not isinstance(value, str | os.PathLike) or not str(value).strip() or "\0" in str(value):
        raise BadKey(f"must be the path of a URDF or MJCF file, in quotes, not {shown(value)}.")
    if not os.path.isfile(value):  # noqa: PTH113 (Path.is_file raises on a long name)
        raise BadKey(f"no such file: {value}. In a scene file, paths are relative to that file's folder.")
    return Path(value).absolute()


@dataclass(frozen=True)
class Expansion:
    keys: tuple[Any, ...]
    """The values of the table that it was made from."""
    placement: Placement
    joints: tuple[Joint, ...]
    pairs: tuple[Pair, ...]
    transmissions: tuple[Transmission, ...]
    notes: tuple[str, ...]


class Robot(Table):
    """A robot of a scene. It takes the keys of a [[robot]] table, and reads its file at once; see docs/robots.md."""

    name: Annotated[str, BeforeValidator(read_name)]
    file: Annotated[Path, BeforeValidator(_read_file)]
    position: Place = ZERO
    rotation: Vector | None = None
    orientation: Quaternion | None = None
    base: Annotated[Literal["fixed", "free"], one_of(_BASES)] | None = None
    """None is fixed for URDF, and as the file says for MJCF."""
    pose: Annotated[Any, PlainValidator(read_pose)] = ByName()
    motors: Annotated[Any, PlainValidator(by_name(table_of(Motor), "{ elbow = { position = 45 } }"))] = ByName()
    controls: Annotated[Any, PlainValidator(by_name(read_schedule, "{ fingers = 255 }"))] = ByName()
    friction: Annotated[Friction | None, BeforeValidator(read_friction)] = None
    """Of every link. None is as the file says."""
    convex: bool | None = None
    """Each mesh collides as its convex hull. None is true, with a warning if a URDF may not mean that."""
    links: Annotated[Any, PlainValidator(by_name(table_of(LinkKeys), "{ finger = { friction = 1 } }"))] = ByName()
    joints: Annotated[Any, PlainValidator(by_name(table_of(JointKeys), "{ elbow = { damping = 1 } }"))] = ByName()
    _expansion: Expansion | None = PrivateAttr(None)

    def __init__(self, /, **keys: Any) -> None:
        with reading_named(keys, "robot"):
            super().__init__(**keys)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Robot) and self.__dict__ == other.__dict__

    def __hash__(self) -> int:
        return hash(tuple(self.__dict__.values()))

    @model_validator(mode="after")
    def _agrees_with_its_file(self) -> Self:
        check_exclusive_keys(self)
        self._bodies(ZERO)
        return self

    @classmethod
    def _described(cls, table: Mapping[str, Any]) -> Description:
        """The file of a table that has not been validated yet."""
        from tachphys.scene.robots.loading import describe

        with reading_key(str(table.get("name"))):
            with reading_key("file"):
                file = _read_file(table.get("file"))
            return describe(file, table.get("base") if table.get("base") in _BASES else None)

    def _expanded(self) -> Expansion:
        """It is kept, so that the scene outlasts the robot's files. A copy with other keys makes its own."""
        keys = tuple(self.__dict__.values())
        if (kept := self._expansion) is None or kept.keys != keys:
            kept = self._expansion = self._expand(keys)
        return kept

    def _description(self) -> Description:
        return self._expanded().placement.description

    def _bodies(self, gravity: Triple) -> tuple[Body, ...]:
        placement = self._expanded().placement
        is_felt = any(link.gravcomp for link in placement.description.links)
        return make_bodies(placement, self.friction, self.convex is not False, self.links, gravity if is_felt else ZERO)

    def _expand(self, keys: tuple[Any, ...]) -> Expansion:
        from tachphys.scene.robots.loading import describe  # This imports the mesh readers, which are slow to start.

        description, notes = describe(self.file, self.base), Notes()
        for name in self.joints:
            with reading_key("joints", name):
                require(name, description.joints(), "hinge, slider or ball joint")
        limits = ByName({name: changes.limits for name, changes in self.joints.items() if changes.limits})
        with reading_key("pose"):
            start = start_of(description, self.pose, limits)
        for name in description.hollow if self.convex is None else ():
            notes.add("meshes collide as their convex hulls, which fill much of: {}. Set convex = false or true.", name)
        base = Pose.of(self.position, unit_quaternion(self.rotation, self.orientation))
        placement = Placement(self.name, description, start, base)
        own_friction = (
            link.name for link in description.links if self.friction or self.links.get(link.name, _AS_IT_IS).friction
        )
        return Expansion(
            keys,
            placement,
            make_joints(placement, self.joints, self.motors, notes),
            make_pairs(self.name, description, frozenset(own_friction)),
            make_transmissions(placement, self.controls, self.motors, notes),
            (*description.notes, *start.notes, *notes.sentences()),
        )
