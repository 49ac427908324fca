"""The program of a GPU's trial: runs a few frames on it and on the CPU, and prints how far they differ."""

import sys

import numpy as np

from tachphys.arrays import Floats
from tachphys.engine.engine import Engine
from tachphys.engine.gpu_trial import DISAGREES
from tachphys.model.bodies import build_bodies
from tachphys.scene import Scene

TOLERANCE = 1e-4
"""In metres, for every point."""
_FORCE_TOLERANCE = 0.02
_FRAMES = 3


def _run(backend: str) -> tuple[Floats, Floats]:
    """Every kind of body slides down a slope. Returns their points, and the force on the floor.

    The cubes nearly touch, so they are one island, solved in tiles. For that a GPU's teams must see each other's work.
    """

    def cube(name: str, kind: str, y: float, side: float, **keys: object) -> dict[str, object]:
        shape = {"type": "box", "size": [side] * 3}
        return {"name": name, "kind": kind, "shape": shape, "position": [0, y, side / 2], "friction": 0.2, **keys}

    bodies = [
        cube("soft", "soft", -0.2, 0.1, young=1e5, resolution=0.02),
        cube("grains", "particles", -0.4, 0.05, radius=0.005),
        cube("rigid", "rigid", 0.0, 0.02, repeat={"count": [24, 24, 2], "spacing": [0.0201, 0.0201, 0.02]}),
        {"name": "floor", "kind": "fixed", "shape": {"type": "plane"}},
    ]
    scene = Scene(simulation={"duration": 1, "slope": 15, "fps": 100}, bodies=bodies)
    engine = Engine(scene, build_bodies(scene), backend)
    try:
        frames = [engine.advance() for _ in range(_FRAMES)]
        return engine.fields().points, frames[-1].force[-1]
    finally:
        engine.close()


def _main(backend: str) -> int:
    (points, force), (expected_points, expected_force) = _run(backend), _run("cpu")
    apart = np.abs(points - expected_points).max()
    share = np.linalg.norm(force - expected_force) / np.linalg.norm(expected_force)
    print(f"points differ by {1e3 * apart:.2g} mm, and forces by {100 * share:.2g}%")
    return 0 if apart <= TOLERANCE and share <= _FORCE_TOLERANCE else DISAGREES


if __name__ == "__main__":
    sys.exit(_main(sys.argv[1]))
