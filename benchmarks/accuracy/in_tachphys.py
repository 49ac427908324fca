"""A setup in tachphys. One `step` is one frame."""

import tempfile
from pathlib import Path

import meshio

import tachphys

VERSION = tachphys.__version__
VARIANTS = {
    "default": {},
    "double": {"precision": "double"},
    "short_step": {"precision": "double", "dt": 0.0005, "only": "rigid"},
}


def _soft_body(solid, folder):
    path = Path(folder, "solid.vtu")
    meshio.write_points_cells(path, solid.points, [("tetra", solid.tetrahedra)])
    material = {"young": solid.young, "poisson": solid.poisson, "damping": {"stiffness": solid.damping}}
    return {"kind": "soft", "mesh": path, **material}


def _box(box):
    keys = {key: getattr(box, key) for key in ("position", "density", "velocity", "force")}
    turn = [box.quaternion[3], *box.quaternion[:3]]
    return {"kind": "rigid", "shape": {"type": "box", "size": box.size}, "orientation": turn, **keys}


class Side:
    _open = None

    def __init__(self, setup, settings):
        if Side._open:  # simulations that are open together must share their precision
            Side._open.close()
        self.dt, self._soft = setup.sample, bool(setup.solid)
        simulation = {"duration": setup.duration, "fps": round(1 / setup.sample), "gravity": setup.gravity}
        floor = {"name": "floor", "kind": "fixed", "shape": {"type": "plane"}, "friction": setup.friction}
        with tempfile.TemporaryDirectory() as folder:
            moving = [_soft_body(setup.solid, folder)] if setup.solid else map(_box, setup.boxes)
            bodies = [{"name": f"b{k}", "friction": setup.friction, **keys} for k, keys in enumerate(moving)]
            scene = tachphys.Scene(simulation=simulation | {"dt": settings.get("dt")}, bodies=[*bodies, floor])
            Side._open = tachphys.Simulation(scene, "cpu", precision=settings.get("precision", "single"), threads=1)
        self._bodies = [Side._open.body(body["name"]) for body in bodies]

    def step(self, count):
        try:
            for _ in range(count):
                Side._open.step()
        except tachphys.SimulationError as error:
            raise FloatingPointError(error) from None

    def positions(self):
        return [body.nodes if self._soft else body.position for body in self._bodies]
