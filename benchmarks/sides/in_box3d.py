"""The rigid cases in Box3D, through the C interface in the wheel robox3d. That is private, so its version is pinned."""

from importlib.metadata import version

import numpy as np
from robox3d._ffi import ffi, lib, shim

from sides.cases import FLOOR

VERSION = version("robox3d")
VARIANTS = {
    "default": {},
    # It holds `hertz` to an eighth of the rate of substeps. `units` scales its 5 mm of slop and 20 mm of look-ahead.
    "hard": {"hertz": 240.0, "units": 0.1},
}


class Side:
    def __init__(self, case, settings):
        self.dt, self._substeps = settings.get("dt", 1 / 60), settings.get("substeps", 4)
        # The units belong to the process. The defaults are read in metres, so that its speed limits stay the same.
        lib.b3SetLengthUnitsPerMeter(1.0)
        world = ffi.new("b3WorldDef*", lib.b3DefaultWorldDef())
        lib.b3SetLengthUnitsPerMeter(settings.get("units", 1.0))
        world.gravity, world.enableSleep, world.workerCount = list(case.gravity), False, 1
        world.contactHertz = settings.get("hertz", world.contactHertz)
        self._world = lib.b3CreateWorld(world)
        self._add(FLOOR, lib.b3_staticBody, case.friction)
        boxes = case.boxes
        self._bodies = ffi.new("b3BodyId[]", [self._add(box, lib.b3_dynamicBody, case.friction) for box in boxes])
        self._pushed = [(self._bodies[k], list(box.force)) for k, box in enumerate(boxes) if any(box.force)]

    def __del__(self):
        lib.b3DestroyWorld(self._world)  # a process may have only so many

    def _add(self, box, kind, friction):
        definition = ffi.new("b3BodyDef*", lib.b3DefaultBodyDef())
        definition.type, definition.position, definition.linearVelocity = kind, list(box.position), list(box.velocity)
        definition.rotation = list(box.quaternion[:3]), box.quaternion[3]
        shape = ffi.new("b3ShapeDef*", lib.b3DefaultShapeDef())
        shape.density, shape.baseMaterial.friction = box.density, friction
        body, hull = lib.b3CreateBody(self._world, definition), ffi.new("b3BoxHull*", lib.b3MakeBoxHull(*box.half))
        lib.b3CreateHullShape(body, shape, ffi.addressof(hull.base))
        return body

    def step(self, count):
        for _ in range(count):
            for body, force in self._pushed:
                lib.b3Body_ApplyForceToCenter(body, force, True)
            lib.b3World_Step(self._world, self.dt, self._substeps)

    def _poses(self):
        poses = np.empty((len(self._bodies), 7), np.float32)
        shim.rxBodyGetPoses(self._bodies, len(poses), ffi.from_buffer("float[]", poses))
        return poses

    def positions(self):
        return self._poses()[:, :3]

    def quaternions(self):
        return self._poses()[:, 3:]

    def notes(self):
        return []
