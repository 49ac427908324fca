"""The rigid cases in Rapier."""

from importlib.metadata import version

import rapier3d
from scipy.spatial.transform import Rotation

from sides.cases import FLOOR

VERSION = version("rapier3d")
VARIANTS = {
    "default": {},
    # Hard contacts that are found earlier and kept less long. Without that, tumbling cubes sink 9 mm into each other.
    "fresh": {
        "hertz": 240.0,
        "parameters": {
            "length_unit": 0.3,
            "normalized_contact_recycle_distance": 0.002,
            "normalized_allowed_linear_error": 0.0005,
        },
    },
}
_DAMPING_RATIO = 10.0
"""Its own."""


def _collider(box, friction):
    return rapier3d.Collider.cuboid(*box.half).density(box.density).friction(friction)


class Side:
    def __init__(self, case, settings):
        self.dt, self._world = settings.get("dt", 1 / 60), rapier3d.PhysicsWorld(gravity=tuple(case.gravity))
        self._world.set_num_threads(1)
        parameters = self._world.integration_parameters
        for name, value in {"dt": self.dt, **settings.get("parameters", {})}.items():
            setattr(parameters, name, value)
        if "hertz" in settings:
            spring = rapier3d.SpringCoefficients(settings["hertz"], _DAMPING_RATIO)
            parameters.contact_softness = parameters.static_contact_softness = spring
        self._world.add_collider(_collider(FLOOR, case.friction).translation(FLOOR.position))
        self._handles = [self._add(box, case.friction) for box in case.boxes]

    def _add(self, box, friction):
        turn = tuple(Rotation.from_quat(box.quaternion).as_rotvec().tolist())
        body = rapier3d.RigidBody.dynamic().translation(tuple(box.position)).rotation(turn)
        handle = self._world.add_body(body.linvel(tuple(box.velocity)).can_sleep(False), [_collider(box, friction)])
        self._world.rigid_bodies[handle].add_force(tuple(box.force))  # it lasts from step to step
        return handle

    def step(self, count):
        for _ in range(count):
            self._world.step()

    def positions(self):
        centres = [self._world.rigid_bodies[handle].translation for handle in self._handles]
        return [(centre.x, centre.y, centre.z) for centre in centres]

    def quaternions(self):
        return [self._world.rigid_bodies[handle].rotation.quaternion for handle in self._handles]

    def notes(self):
        return []
