"""The key `pose`: where each joint starts, and how fast."""

import functools
import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tachphys.arrays import Floats
from tachphys.scene.robots.assembly import ROUNDING, CannotAssemble, assembled
from tachphys.scene.robots.description import Description, Keyframe, Mount, Setting
from tachphys.scene.robots.keys import KEYFRAME, ByName
from tachphys.scene.robots.kinematics import FREEDOMS, as_drawn
from tachphys.scene.robots.notes import Notes
from tachphys.scene.rotations import unit_quaternion
from tachphys.scene.table import BadKey, reading_key, suggest


@dataclass(frozen=True, eq=False)
class Start:
    settings: list[Setting]
    speeds: Floats
    """(freedoms,)."""
    controls: dict[str, float]
    notes: tuple[str, ...]


def unit(mount: Mount) -> float:
    """Radians or metres for each unit of a position in the scene."""
    return 1.0 if mount.type == "slider" else math.pi / 180


def require(name: str, known: Collection[str], what: str) -> None:
    if name not in known:
        remedy = suggest(name, known) if known else "It has none."
        raise BadKey(f"the robot's file has no {what} called {name!r}. {remedy}")


@functools.lru_cache(256)
def start_of(description: Description, pose: str | ByName[Any], limits: ByName[tuple[float, float]]) -> Start:
    """`limits` are those that the scene has changed, in its own units."""
    positions = {KEYFRAME: pose} if isinstance(pose, str) else dict(pose)
    keyframe, notes, joints = Keyframe({}, {}, {}), Notes(), description.joints()
    if isinstance(positions.get(KEYFRAME), str):
        require(name := positions.pop(KEYFRAME), description.keyframes, "keyframe")
        keyframe = description.keyframes[name]
    links = list(description.links)
    for name, (least, most) in limits.items():
        link, scale = links[joints[name]], unit(links[joints[name]].mount)
        links[joints[name]] = replace(link, mount=replace(link.mount, limits=(least * scale, most * scale)))
    given = {}
    for name, value in positions.items():
        with reading_key(name):
            require(name, joints, "hinge, slider or ball joint")
            given[joints[name]] = _setting(links[joints[name]].mount, value)
    drawn = as_drawn(links)
    wanted = [given.get(k, keyframe.settings.get(k, setting)) for k, setting in enumerate(drawn)]
    for k, mount in enumerate(link.mount for link in links):
        if mount.is_scalar:
            allowed = min(max(wanted[k][0], mount.limits[0]), mount.limits[1])
            if abs(allowed - wanted[k][0]) > ROUNDING[mount.type]:
                at = f"{mount.name} at {allowed / unit(mount):.5g}"
                notes.add("these joints would start beyond their limits, and start at them instead: {}.", at)
            wanted[k] = (allowed,)
    try:
        start = [keyframe.settings.get(k, setting) for k, setting in enumerate(drawn)]
        settings = assembled(replace(description, links=tuple(links)), start, {k: wanted[k] for k in given})
    except CannotAssemble as fault:
        remedy = (
            "Change it, or name fewer joints: those left out follow." if given else "Give a pose near which it can be."
        )
        raise BadKey(f"cannot be assembled within the joints' limits: {fault}. {remedy}") from None
    for k, mount in enumerate(link.mount for link in links):
        if mount.is_scalar and k in keyframe.settings and not given:
            if abs(settings[k][0] - wanted[k][0]) > 10 * ROUNDING[mount.type]:
                notes.add(
                    "the keyframe does not close the file's loops and couplings, so these joints move: {}.", mount.name
                )
        if mount.type == "ball" and any(settings[k][1:]) and (mount.stiffness or math.isfinite(mount.limits[1])):
            notes.add(
                "these ball joints measure their limits and springs from the pose, not the file's: {}.", mount.name
            )
    speeds = [keyframe.speeds.get(k, (0.0,) * FREEDOMS[link.mount.type]) for k, link in enumerate(links)]
    return Start(settings, np.concatenate(speeds), keyframe.controls, notes.sentences())


def _setting(mount: Mount, value: Any) -> Setting:
    if mount.is_scalar == isinstance(value, tuple):
        wanted = "one number" if mount.is_scalar else "a rotation [x, y, z] in degrees, or a quaternion"
        raise BadKey(f"must be {wanted}, as the joint is a {mount.type}.")
    if mount.is_scalar:
        return (value * unit(mount),)
    return tuple(unit_quaternion(value, value if len(value) == 4 else None).tolist())
