"""A posed robot as the bodies, joints, pairs and transmissions of a scene.

Each maker remembers its results, so that a sweep's variants share all that they do not vary.
"""

import functools
import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tachphys.scene.body import Body, not_for_kind
from tachphys.scene.inertia import inertia_tensor
from tachphys.scene.joints import Joint, Motor
from tachphys.scene.pairs import CONTACT_KEYS, Pair
from tachphys.scene.parts import Friction
from tachphys.scene.robots.description import WORLD, Description, Link, Mount
from tachphys.scene.robots.keys import ByName, JointKeys, LinkKeys, given_keys
from tachphys.scene.robots.kinematics import jacobian, link_poses
from tachphys.scene.robots.notes import Notes
from tachphys.scene.robots.poses import Pose, tidy, turned
from tachphys.scene.robots.posing import Start, require, unit
from tachphys.scene.schedules import Knots, knots_of
from tachphys.scene.table import BadKey, reading_key
from tachphys.scene.transmissions import UNBOUNDED, Actuator, Transmission
from tachphys.scene.values import ZERO, Triple

_REMEMBERED = 256


class RobotJoint(Joint):
    """Its positions are measured as its file measures them."""

    start: float = 0.0
    max_force: float | None = None
    """That of a motor which is given none."""

    @property
    def start_position(self) -> float:
        return self.start

    def completed(self, motor: Motor) -> Motor:
        return motor.model_copy(update={"max_force": self.max_force}) if motor.max_force is None else motor


@dataclass(frozen=True)
class Placement:
    name: str
    description: Description
    start: Start
    base: Pose

    def named(self, name: str) -> str:
        return f"{self.name}/{name}"

    def link(self, index: int) -> str | None:
        return None if index == WORLD else self.named(self.description.links[index].name)


@functools.lru_cache(_REMEMBERED)
def _poses(placement: Placement) -> list[Pose]:
    return link_poses(placement.description.links, placement.start.settings, placement.base)


@functools.lru_cache(_REMEMBERED)
def make_bodies(
    placement: Placement, friction: Friction | None, convex: bool, changes: ByName[LinkKeys], gravity: Triple
) -> tuple[Body, ...]:
    links, poses, bodies = placement.description.links, _poses(placement), []
    for name in changes:
        with reading_key("links", name):
            require(name, [link.name for link in links], "link")
    for k, link in enumerate(links):
        changed: dict[str, Any] = ({"friction": friction} if friction else {}) | given_keys(
            changes.get(link.name, LinkKeys())
        )
        keys = {
            "name": placement.link(k),
            "position": tidy(poses[k].position),
            "orientation": tidy(poses[k].orientation),
        }
        with reading_key("links", link.name):
            keys |= _changed(link.body, changed, convex)
        if link.body.kind == "rigid" and placement.start.speeds.any():
            centre = poses[k].point(link.body.centre_of_mass or ZERO)
            motion = tidy(jacobian(links, poses, k, centre) @ placement.start.speeds)
            keys |= {"velocity": motion[:3], "angular_velocity": motion[3:]}
        if link.body.mass and link.gravcomp:
            lift = link.gravcomp * changed.get("mass", link.body.mass)
            keys["force"] = tuple(own - lift * g for own, g in zip(changed.get("force", ZERO), gravity, strict=True))
        bodies.append(link.body.model_copy(update=keys))
    return tuple(bodies)


def _changed(body: Body, changed: dict[str, Any], convex: bool) -> dict[str, Any]:
    for key in changed.keys() - set(CONTACT_KEYS):
        if body.kind == "fixed":
            raise BadKey(not_for_kind(key, body.kind).partition(" Remove")[0] + " Remove it.", (key,))
    keys = dict(changed)
    if "mass" in changed and body.mass and body.inertia:
        keys["inertia"] = tuple(map(tuple, (inertia_tensor(body.inertia) * changed["mass"] / body.mass).tolist()))
    as_the_body = dict.fromkeys(changed.keys() & set(CONTACT_KEYS))
    if as_the_body or not convex:
        keys["parts"] = tuple(
            part.model_copy(update=as_the_body | {"convex": part.convex and convex}) for part in body.parts
        )
    return keys


@functools.lru_cache(_REMEMBERED)
def _unpowered_joints(placement: Placement, changes: ByName[JointKeys]) -> dict[str, RobotJoint]:
    description, poses, joints = placement.description, _poses(placement), {}
    mounts = {link.mount.name: link.mount for link in description.links}
    followers = {follower.joint: follower for follower in description.followers}
    for k, link in enumerate(description.links):
        mount = link.mount
        if mount.type in ("fixed", "free"):
            continue
        keys = {"anchor": tidy(poses[k].point(mount.anchor)), **_laws(mount, changes.get(mount.name, JointKeys()))}
        if mount.is_scalar:
            (start,) = tidy([placement.start.settings[k][0] / unit(mount)])
            axis = tidy(turned(poses[k].orientation, mount.axis))
            keys |= {"axis": axis, "start": start, "max_force": mount.max_force}
        if follower := followers.get(mount.name):
            ratio, offset = follower.ratio * unit(mounts[follower.leader]) / unit(mount), follower.offset / unit(mount)
            keys["mimic"] = {"joint": placement.named(follower.leader), "ratio": ratio, "offset": offset}
        joints[mount.name] = _joint(placement, mount.name, mount.type, link.parent, k, keys)
    for loop in description.loops:
        keys = {"anchor": tidy(poses[loop.child].point(loop.on_child.position))}
        joints[loop.name] = _joint(placement, loop.name, loop.type, loop.parent, loop.child, keys)
    return joints


def _laws(mount: Mount, changes: JointKeys) -> dict[str, Any]:
    laws: dict[str, Any] = {"friction": mount.friction, "damping": mount.damping, "armature": mount.armature}
    if mount.limits != UNBOUNDED:
        laws["limits"] = tidy(limit / unit(mount) for limit in mount.limits)
    laws |= given_keys(changes)
    spring = {"stiffness": mount.stiffness, "rest": mount.rest / unit(mount)}
    spring |= given_keys(changes.spring) if changes.spring else {}
    return laws | {"spring": spring if spring["stiffness"] else None}


def _joint(placement: Placement, name: str, kind: Any, parent: int, child: int, keys: dict[str, Any]) -> RobotJoint:
    try:
        # A name from a file may hold a dot, which one in a scene may not.
        joint = RobotJoint(
            name="joint", type=kind, parent=placement.link(parent), child=placement.link(child) or "", **keys
        )
    except BadKey as fault:
        raise BadKey(fault.problem, ("joints", name, *fault.path[1:])) from None
    return joint.model_copy(update={"name": placement.named(name)})


def make_joints(
    placement: Placement, changes: ByName[JointKeys], motors: Mapping[str, Motor], notes: Notes
) -> tuple[Joint, ...]:
    joints, links = dict(_unpowered_joints(placement, changes)), placement.description.links
    scalars = {link.mount.name: link for link in links if link.mount.is_scalar}
    for name, motor in motors.items():
        with reading_key("motors", name):
            require(name, scalars, "hinge or slider")
        joints[name] = joints[name].model_copy(update={"motor": joints[name].completed(motor)})
        if _may_be_too_fast(scalars[name], joints[name].start, motor):
            notes.add("the file's velocity limits are not enforced, and these motors may pass them: {}.", name)
    return tuple(joints.values())


def _may_be_too_fast(link: Link, start: float, motor: Motor) -> bool:
    if (most := link.mount.max_speed) is None:
        return False
    if motor.velocity is not None:
        return any(abs(speed) > most for _, speed in knots_of(motor.velocity))
    if motor.position is None:
        return True
    knots, most = knots_of(motor.position), most / unit(link.mount)
    jumps = not math.isclose(
        float(np.interp(0.0, [time for time, _ in knots], [level for _, level in knots])), start, abs_tol=most / 100
    )
    return jumps or any(abs(b - a) > most * (end - begin) for (begin, a), (end, b) in itertools.pairwise(knots))


@functools.lru_cache(_REMEMBERED)
def make_pairs(name: str, description: Description, own_friction: frozenset[str]) -> tuple[Pair, ...]:
    """`own_friction` has the links whose friction the scene sets, which the file's pairs must not override."""
    pairs = []
    for pair in description.pairs:
        friction = pair.friction if own_friction.isdisjoint(pair.bodies) else None
        if friction or pair.collide is not None:
            bodies = tuple(f"{name}/{link}" for link in pair.bodies)
            pairs.append(pair.model_copy(update={"bodies": bodies, "friction": friction}))
    return tuple(pairs)


def make_transmissions(
    placement: Placement, controls: Mapping[str, float | Knots], motors: Mapping[str, Motor], notes: Notes
) -> tuple[Transmission, ...]:
    description, made = placement.description, []
    actuators = [each.name for each in description.transmissions if isinstance(each, Actuator)]
    for name in controls:
        with reading_key("controls", name):
            if name in description.left_out:
                raise BadKey(f"actuators {description.left_out[name]} are not supported. Drive the joint by motors.")
            if not actuators:
                raise BadKey("the robot's file has no actuators. Drive its joints by motors.")
            require(name, actuators, "actuator")
    for each in description.transmissions:
        if isinstance(each, Actuator):
            if each.name not in controls and any(joint in motors for joint, _ in each.terms):
                notes.add("motors take the place of these actuators, which controls does not name: {}.", each.name)
                continue
            each = replace(each, control=controls.get(each.name, placement.start.controls.get(each.name, 0.0)))
            least, most = each.control_range
            if each.name in controls and any(not least <= level <= most for _, level in knots_of(each.control)):
                notes.add("these controls are clamped to their ranges: {}.", f"{each.name} [{least:g}, {most:g}]")
        terms = tuple((placement.named(joint), weight) for joint, weight in each.terms)
        made.append(replace(each, name=placement.named(each.name), terms=terms))
    return tuple(made)
