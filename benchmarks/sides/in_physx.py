"""The rigid cases in PhysX, as SAPIEN wraps it. The defaults are SAPIEN's."""

import re

import numpy as np
import sapien
from sapien import physx

from sides.cases import FLOOR

VERSION = re.search(r"physx-(\d+\.\d+\.\d+)", physx.version())[1]
VARIANTS = {
    "default": {"drag": True},
    "tgs_4": {"iterations": (4, 1), "margin": 0.005},  # as many iterations as PhysX itself defaults to
}


class Side:
    def __init__(self, case, settings):
        # These settings belong to the process, and are read when a scene, body or shape is made.
        physx.set_scene_config(np.float32(case.gravity), enable_tgs=settings.get("tgs", True), cpu_workers=0)
        physx.set_body_config(*settings.get("iterations", (10, 1)), sleep_threshold=0.0)
        physx.set_shape_config(contact_offset=settings.get("margin", 0.01))
        self._system = physx.PhysxCpuSystem()
        self._system.timestep = self.dt = settings.get("dt", 0.01)
        self._scene = sapien.Scene([self._system])  # with no renderer
        self._material = physx.PhysxMaterial(case.friction, case.friction, 0.0)
        self._add(FLOOR, physx.PhysxRigidStaticComponent())
        self._bodies, self._pushed = [], []
        for box in case.boxes:
            self._bodies.append(body := self._add(box, physx.PhysxRigidDynamicComponent()))
            body.linear_velocity = box.velocity
            if not settings.get("drag"):
                body.angular_damping = 0.0
            if any(box.force):
                self._pushed.append((body, box.force))

    def _add(self, box, body):
        shape, entity = physx.PhysxCollisionShapeBox(box.half, self._material), sapien.Entity()
        shape.density = box.density
        body.attach(shape)
        entity.add_component(body)
        entity.pose = sapien.Pose(box.position, np.roll(box.quaternion, 1))
        self._scene.add_entity(entity)
        return body

    def step(self, count):
        for _ in range(count):
            for body, force in self._pushed:
                body.add_force_torque(force, (0, 0, 0))
            self._system.step()

    def positions(self):
        return [body.entity_pose.p for body in self._bodies]

    def quaternions(self):
        return np.roll([body.entity_pose.q for body in self._bodies], -1, axis=1)

    def notes(self):
        return []
