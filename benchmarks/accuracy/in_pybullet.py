"""A setup in PyBullet."""

import tempfile
from pathlib import Path

import pybullet
from sides import in_pybullet
from sides.in_pybullet import _MARGIN, _write_vtk

_CONVERGED = {"solverResidualThreshold": 0.0}
# All but the default switch off the drag that it puts on every body.
VARIANTS = {
    "default": {"drag": True},
    "anchor": {"anchor": True, "only": "rigid"},
    "maximal": {"anchor": True, "maximal": True, "only": "rigid"},
    "converged": {"engine": _CONVERGED},
    "maximal_converged": {"anchor": True, "maximal": True, "engine": _CONVERGED, "only": "rigid"},
    "short_step": {"dt": 0.0005},
    "converged_short_step": {"dt": 0.0005, "engine": _CONVERGED | {"numSolverIterations": 200}, "only": "rigid"},
}


def _add_soft_body(solid, friction):
    material = {"NeoHookeanMu": solid.shear, "NeoHookeanLambda": solid.lame, "NeoHookeanDamping": solid.damping}
    contact = {"collisionMargin": _MARGIN, "frictionCoeff": friction, "useSelfCollision": 0}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "solid.vtk")
        _write_vtk(path, solid.points, solid.tetrahedra)
        return pybullet.loadSoftBody(str(path), mass=solid.masses.sum(), useNeoHookean=1, **material, **contact)


def _add_box(box, surface, settings):
    shape = pybullet.createCollisionShape(pybullet.GEOM_BOX, halfExtents=box.half)
    pose = {"basePosition": box.position, "baseOrientation": box.quaternion}
    body = pybullet.createMultiBody(box.mass, shape, useMaximalCoordinates=settings.get("maximal", False), **pose)
    pybullet.changeDynamics(body, -1, activationState=pybullet.ACTIVATION_STATE_DISABLE_SLEEPING, **surface)
    if not settings.get("drag"):
        pybullet.changeDynamics(body, -1, linearDamping=0, angularDamping=0)
    pybullet.resetBaseVelocity(body, box.velocity)
    return body


class Side(in_pybullet.Side):
    def __init__(self, setup, settings):
        self.dt, self._soft = settings.get("dt", 1 / 240), bool(setup.solid)
        if pybullet.isConnected():
            pybullet.disconnect()
        pybullet.connect(pybullet.DIRECT)
        if self._soft:
            pybullet.resetSimulation(pybullet.RESET_USE_DEFORMABLE_WORLD)
            pybullet.setPhysicsEngineParameter(sparseSdfVoxelSize=0.25)
        pybullet.setGravity(*setup.gravity)
        pybullet.setPhysicsEngineParameter(fixedTimeStep=self.dt, **settings.get("engine", {}))
        root = setup.friction**0.5  # it multiplies the coefficients of a pair
        surface = {"lateralFriction": root, "frictionAnchor": settings.get("anchor", False)}
        shape = pybullet.createCollisionShape(pybullet.GEOM_BOX, halfExtents=[15, 15, 5])
        centre, maximal = [0, 0, -5 - _MARGIN * self._soft], settings.get("maximal", False)
        floor = pybullet.createMultiBody(0, shape, basePosition=centre, useMaximalCoordinates=maximal)
        pybullet.changeDynamics(floor, -1, **surface)
        boxes = [_add_box(box, surface, settings) for box in setup.boxes]
        self._bodies = boxes or [_add_soft_body(setup.solid, root)]
        self._pushed = [(body, box.force) for body, box in zip(boxes, setup.boxes, strict=True) if any(box.force)]

    def step(self, count):
        for _ in range(count):
            for body, force in self._pushed:
                centre = pybullet.getBasePositionAndOrientation(body)[0]
                pybullet.applyExternalForce(body, -1, force, centre, pybullet.WORLD_FRAME)
            pybullet.stepSimulation()
