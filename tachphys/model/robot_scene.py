"""The scene that `tachphys run robot.urdf` stands for."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np

from tachphys.errors import InputError
from tachphys.model.body_geometry import blueprint
from tachphys.scene import Plane, Robot, Scene
from tachphys.scene.robots.poses import Pose, turned
from tachphys.scene.table import BadKey

_DURATION = 2.0
_CLEARANCE = 0.02
"""The floor lies this share of the robot's height below it."""
_FLOOR_FRICTION = 1.0


def robot_scene(path: Path) -> Scene:
    """The robot at its first keyframe, if it has one, and over a floor, unless it has its own."""
    name = re.sub(r"[^\w-]+", "_", path.stem).strip("_")
    table: dict[str, Any] = {"name": "robot" if name in ("", "simulation", "solver", "floor") else name, "file": path}
    try:
        description = Robot(**table)._description()
    except BadKey as fault:
        if fault.path[1:] != ("pose",):
            raise InputError(fault.problem) from None
        raise InputError(f"{path}: it {fault.problem}") from None
    if description.keyframes:
        table["pose"] = next(iter(description.keyframes))
    simulation: dict[str, Any] = {"duration": _DURATION} | (
        {"gravity": description.gravity} if description.gravity else {}
    )
    tables: dict[str, Any] = {"simulation": simulation, "robot": [table]}
    scene = Scene._from_tables(tables, str(path))
    if any(isinstance(body.shape, Plane) for body in scene.all_bodies()) or not (heights := _heights(scene)):
        return scene
    low, high = min(min(each) for each in heights), max(max(each) for each in heights)
    level = math.floor(1e4 * (low - _CLEARANCE * (high - low))) / 1e4
    floor = {"name": "floor", "kind": "fixed", "shape": {"type": "plane"}, "friction": _FLOOR_FRICTION}
    return Scene._from_tables(tables | {"body": [floor | {"position": [0, 0, level]}]}, str(path))


def _heights(scene: Scene) -> list[tuple[float, float]]:
    """The lowest and the highest point of each link that has a shape."""
    heights = []
    for body in scene.all_bodies():
        if body.parts and (mesh := blueprint(body).build().mesh):
            up = turned(Pose.of(body.position, body.quaternion).inverse().orientation, (0.0, 0.0, 1.0))
            along = mesh.points @ np.array(up) + body.position[2]
            heights.append((float(along.min()), float(along.max())))
    return heights
