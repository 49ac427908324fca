"""The scene that `tachphys run robot.urdf` stands for."""

import math
import re
import warnings
from pathlib import Path
from typing import Any

from tachphys.errors import InputError, TachphysWarning
from tachphys.model import turns
from tachphys.model.bodies import build_bodies
from tachphys.scene import Plane, Robot, Scene
from tachphys.scene.table import BadKey

_DURATION = 2.0
_CLEARANCE = 0.02
"""The floor lies this share of the robot's height below what moves. A fixed base stands on it."""
_FLOOR_FRICTION = 1.0


def robot_scene(path: Path) -> Scene:
    """The robot at its first keyframe, if it has one, and over a floor, unless it has its own."""
    if not path.is_file():
        raise InputError(f"{path}: no such file. Check the path.")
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
    clearance = _CLEARANCE * (max(high for _, high, _ in heights) - min(low for low, _, _ in heights))
    level = math.floor(1e4 * min(low - clearance * moves for low, _, moves in heights)) / 1e4
    floor = {"name": "floor", "kind": "fixed", "shape": {"type": "plane"}, "friction": _FLOOR_FRICTION}
    return Scene._from_tables(tables | {"body": [floor | {"position": [0, 0, level]}]}, str(path))


def _heights(scene: Scene) -> list[tuple[float, float, bool]]:
    """The lowest and the highest point of each link that has a shape, and whether it moves."""
    with warnings.catch_warnings(action="ignore", category=TachphysWarning):  # The run gives its own.
        bodies = build_bodies(scene)
    heights = []
    for body in bodies:
        if body.mesh and len(body.mesh.points):
            along = body.mesh.points @ turns.to_matrix(body.spec.quaternion)[2] + body.spec.position[2]
            heights.append((float(along.min()), float(along.max()), body.kind == "rigid"))
    return heights
