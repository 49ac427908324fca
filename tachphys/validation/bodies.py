"""Short ways to write the bodies of a scene, as the dicts that `Scene` takes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from tachphys.arrays import Floats

G = 9.81
WEIGHTLESS: dict[str, Any] = {"gravity": [0, 0, 0]}
ORIGIN = (0, 0, 0)

Keys = dict[str, Any]


def body(name: str, kind: str, shape: Keys, position: ArrayLike = ORIGIN, **keys: Any) -> Keys:
    return dict(name=name, kind=kind, shape=shape, position=np.asarray(position, float).tolist(), **keys)


def floor(name: str = "floor", position: ArrayLike = ORIGIN, **keys: Any) -> Keys:
    return body(name, "fixed", {"type": "plane"}, position, **keys)


def box(name: str, size: ArrayLike, position: ArrayLike, kind: str = "rigid", **keys: Any) -> Keys:
    return body(name, kind, {"type": "box", "size": np.multiply(np.ones(3), size).tolist()}, position, **keys)


def ball(name: str, radius: float, position: ArrayLike, kind: str = "rigid", **keys: Any) -> Keys:
    return body(name, kind, {"type": "sphere", "radius": radius}, position, **keys)


def rod(
    name: str, shape: str, radius: float, height: float, position: ArrayLike, kind: str = "rigid", **keys: Any
) -> Keys:
    return body(name, kind, {"type": shape, "radius": radius, "height": height}, position, **keys)


def torus(
    name: str, position: ArrayLike, kind: str = "rigid", major: float = 0.1, minor: float = 0.04, **keys: Any
) -> Keys:
    return body(name, kind, {"type": "torus", "major_radius": major, "minor_radius": minor}, position, **keys)


def cube(**keys: Any) -> Keys:
    """Rigid, of 1 kg, standing on z = 0."""
    return box("cube", 0.1, keys.pop("position", (0, 0, 0.05)), **keys)


def slab(**keys: Any) -> Keys:
    """Soft, of 2 kg, lying on z = 0. A key set to None takes the scene's default."""
    keys = {"young": 1e5, "damping": {"stiffness": 0.002}} | keys
    keys = {key: value for key, value in keys.items() if value is not None}
    return box("slab", (0.2, 0.2, 0.05), keys.pop("position", (0, 0, 0.025)), "soft", **keys)


def block(name: str, kind: str, size: ArrayLike, position: ArrayLike, resolution: float, **keys: Any) -> Keys:
    """A box of any kind. Only a soft one uses `resolution`."""
    soft: Keys = {"young": 1e5, "resolution": resolution} if kind == "soft" else {}
    return box(name, size, position, kind, **soft | keys)


def grain(name: str, radius: float, position: ArrayLike, **keys: Any) -> Keys:
    """Particles in a sphere with room for just one."""
    return ball(name, 1.2 * radius, position, "particles", **keys) | {"radius": radius}


def small_solid(shape: str, name: str, position: ArrayLike, **keys: Any) -> Keys:
    """A rigid body of any shape, about 0.1 m across."""
    return {
        "box": box(name, (0.1, 0.14, 0.06), position, **keys),
        "sphere": ball(name, 0.06, position, **keys),
        "cylinder": rod(name, "cylinder", 0.05, 0.08, position, **keys),
        "capsule": rod(name, "capsule", 0.03, 0.1, position, **keys),
        "torus": torus(name, position, major=0.06, minor=0.02, **keys),
    }[shape]


def on_slope(
    bodies: Sequence[Keys], degrees: float, *, tilt: str = "gravity", heading: float = 0.0, away: float = 0.0
) -> tuple[list[Keys], list[float], Floats]:
    """Put bodies that stand on z = 0 on a slope. Returns them with the floor, the gravity and the way downhill.

    `tilt` is "gravity" or "plane". They stand `away` metres from the origin of the floor, which is the world's.
    """
    turn = Rotation.from_euler("yz", [degrees, heading], degrees=True)
    heading_only = Rotation.from_euler("z", heading, degrees=True)
    frame = turn if tilt == "plane" else heading_only
    gravity = (
        [0, 0, -G]
        if tilt == "plane"
        else heading_only.apply(Rotation.from_euler("y", -degrees, degrees=True).apply([0, 0, -G]))
    )
    placed = []
    for each in [*bodies, floor()]:
        each = dict(each)
        own = Rotation.from_euler("xyz", each.pop("rotation", [0, 0, 0]), degrees=True)
        offset = away * np.array([0.6, 0.8, 0]) * (each["name"] != "floor")
        each["position"] = frame.apply(each["position"] + offset).tolist()
        each["orientation"] = (frame * own).as_quat(scalar_first=True).tolist()
        if "velocity" in each:
            each["velocity"] = frame.apply(each["velocity"]).tolist()
        placed.append(each)
    return placed, list(gravity), frame.apply([1, 0, 0])
