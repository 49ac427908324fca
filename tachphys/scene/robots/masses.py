"""Gives every link that moves a mass and an inertia that a real body could have."""

from typing import Any

import numpy as np

from tachphys.arrays import Floats
from tachphys.scene.robots.notes import Notes
from tachphys.scene.robots.poses import product, turn, turned

NO_MASS, NO_INERTIA = 1e-13, 1e-14
"""What MuJoCo is told to give a link that has none, in kg and kg·m²: a little over the least that it takes."""
_ROUNDING = 1.005
"""A thin plate's largest moment is the sum of the others, and may pass it by this once rounded to three digits."""
_STAND_IN_SHARE = 1e-4
"""A massless link gets this share of the lightest link's mass and of the least inertia."""
_POINT_SHARE = 1e-3
"""A point mass gets a radius of gyration of this share of the robot's size."""
_LIGHTEST_REAL = 1e-5
"""A link with less than this share of the robot's mass is a placeholder itself, and sets no scale for others."""


def repair_inertia(body: Any, name: str, notes: Notes) -> None:
    """Changes an MjsBody, before it is compiled."""
    if not np.isnan(body.fullinertia[0]):
        from scipy.spatial.transform import Rotation

        xx, yy, zz, xy, xz, yz = body.fullinertia
        moments, axes = np.linalg.eigh([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])
        axes[:, 2] = np.cross(axes[:, 0], axes[:, 1])
        x, y, z, w = Rotation.from_matrix(axes).as_quat()
        body.iquat, body.inertia, body.fullinertia = product(turn(body.iquat), (w, x, y, z)), moments, [np.nan] * 6
    if body.mass < 0:
        notes.add("these links have negative masses, and are taken to have none: {}.", name)
    moments = np.array(body.inertia)
    least, middle, largest = np.sort(moments)
    if body.mass <= 0:
        body.mass, body.inertia = 0.0, np.zeros(3)
    elif least < -(_ROUNDING - 1) * largest or largest > _ROUNDING * (least + middle):
        body.inertia = np.full(3, np.abs(moments).mean())  # As MuJoCo's balanceinertia does.
        notes.add("no real body has the inertia of these links, so each gets the mean of its moments: {}.", name)
    else:
        body.inertia = np.clip(moments, 0, (max(least, 0) + middle) * (1 - 1e-12))


class Masses:
    """Of a compiled model's bodies."""

    def __init__(self, model: Any, moving: list[int], notes: Notes) -> None:
        self._model, self._notes = model, notes
        masses = model.body_mass[moving]
        real = np.array(moving, int)[masses > max(2 * NO_MASS, _LIGHTEST_REAL * masses.sum())]
        reach = np.linalg.norm(np.vstack([model.body_pos[moving], model.body_ipos[moving]]), axis=1)
        self._point = (_POINT_SHARE * (float(reach.max(initial=0)) or 0.1)) ** 2
        lightest = float(model.body_mass[real].min()) if len(real) else 1.0
        moments = model.body_inertia[real].max(axis=1)
        least = float(moments[moments > 2 * NO_INERTIA].min(initial=np.inf))
        self._stand_in = (
            _STAND_IN_SHARE * lightest,
            _STAND_IN_SHARE * min(least, lightest * self._point / _POINT_SHARE**2),
        )

    def stand_in(self) -> dict[str, Any]:
        """The keys of a body that is to weigh next to nothing."""
        mass, moment = (float(f"{amount:.3g}") for amount in self._stand_in)
        return {"mass": mass, "inertia": (moment,) * 3, "centre_of_mass": (0.0, 0.0, 0.0)}

    def keys(self, body: int, name: str) -> dict[str, Any]:
        model = self._model
        mass, moments = float(model.body_mass[body]), np.array(model.body_inertia[body])
        if mass <= 2 * NO_MASS:
            self._notes.add(f"these links have no mass, and get {self.stand_in()['mass']:g} kg each: {{}}.", name)
            return self.stand_in()
        if moments.min() <= 2 * NO_INERTIA:
            moments = moments + mass * self._point
            self._notes.add("these links have a moment of inertia of 0, and get a very small one: {}.", name)
        axes: Floats = np.array([turned(turn(model.body_iquat[body]), tuple(axis)) for axis in np.eye(3)])
        # Rounded, since the last bits differ between machines, and a checkpoint is refused if its scene has changed.
        tensor = np.round(np.einsum("k,ki,kj->ij", moments, axes, axes), 13 - int(np.log10(moments.max())))
        return {"mass": mass, "inertia": (tensor + tensor.T) / 2 + 0.0, "centre_of_mass": model.body_ipos[body]}
