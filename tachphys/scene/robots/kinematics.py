"""Where a robot's links are, and how they move, from its joints."""

import math
from collections.abc import Sequence

import numpy as np

from tachphys.arrays import Floats
from tachphys.scene.robots.description import WORLD, Link, Setting
from tachphys.scene.robots.poses import NO_TURN, Pose, about, product, triple, turn, turned
from tachphys.scene.values import Triple

FREEDOMS = {"fixed": 0, "weld": 0, "hinge": 1, "slider": 1, "ball": 3, "free": 6}
"""Turns are about the link's own axes, and come after a free link's moves along its parent's, as in MuJoCo."""
_AXES: tuple[Triple, ...] = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))


def as_drawn(links: Sequence[Link]) -> list[Setting]:
    def setting(link: Link) -> Setting:
        others = {"ball": NO_TURN, "free": (*link.pose.position, *link.pose.orientation)}
        return (link.mount.reference,) if link.mount.is_scalar else others.get(link.mount.type, ())

    return list(map(setting, links))


def link_poses(links: Sequence[Link], settings: Sequence[Setting], base: Pose) -> list[Pose]:
    """With `base` last, so that WORLD is its index."""
    poses = [base] * (len(links) + 1)
    for k, (link, setting) in enumerate(zip(links, settings, strict=True)):
        mount = link.mount
        pose = poses[link.parent].then(Pose.of(setting[:3], setting[3:]) if mount.type == "free" else link.pose)
        if mount.type == "slider":
            pose = pose.then(Pose(triple((setting[0] - mount.reference) * part for part in mount.axis)))
        elif mount.type in ("hinge", "ball"):
            swing = turn(setting) if mount.type == "ball" else about(mount.axis, setting[0] - mount.reference)
            pose = pose.then(Pose(mount.anchor, swing)).then(Pose(triple(-part for part in mount.anchor)))
        poses[k] = pose
    return poses


def jacobian(links: Sequence[Link], poses: Sequence[Pose], link: int, point: Triple) -> Floats:
    """(6, freedoms): the velocity of a point that moves with a link, and then its spin, for each joint's speed."""
    starts = first_freedoms(links)
    columns = np.zeros((6, starts[-1]))
    while link != WORLD:
        mount, pose, parent = links[link].mount, poses[link], links[link].parent
        moves = {"slider": [turned(pose.orientation, mount.axis)]}.get(mount.type, [])
        if mount.type == "free":
            moves = [turned(poses[parent].orientation, axis) for axis in _AXES]
        for k, move in enumerate(moves, starts[link]):
            columns[:3, k] = move
        dx, dy, dz = (to - start for to, start in zip(point, pose.point(mount.anchor), strict=True))
        turns = {"hinge": (mount.axis,), "ball": _AXES, "free": _AXES}.get(mount.type, ())
        for k, axis in enumerate(turns, starts[link] + len(moves)):
            x, y, z = turned(pose.orientation, axis)
            columns[:, k] = y * dz - z * dy, z * dx - x * dz, x * dy - y * dx, x, y, z
        link = parent
    return columns


def first_freedoms(links: Sequence[Link]) -> list[int]:
    """For each link, and then their number."""
    starts = [0]
    for link in links:
        starts.append(starts[-1] + FREEDOMS[link.mount.type])
    return starts


def advanced(setting: Setting, step: Sequence[float]) -> Setting:
    """`step` has a number for each of the joint's freedoms."""
    if len(step) <= 1:
        return tuple(place + move for place, move in zip(setting, step, strict=True))
    moved = (place + move for place, move in zip(setting[:-4], step[:-3], strict=True))
    return (*moved, *product(turn(setting[-4:]), about(triple(step[-3:]), math.hypot(*step[-3:]))))
