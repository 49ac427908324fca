"""MuJoCo's geoms as parts and visuals."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from tachphys.geometry.primitives import CapsulePrimitive
from tachphys.scene.robots.compiling import Compiled
from tachphys.scene.robots.mesh_files import saved, up_axis
from tachphys.scene.robots.poses import Pose, tidy

_SHOWN_GROUPS = 3
"""MuJoCo draws the groups below this, and models put their collision shapes in the others."""
_UNSET_COLOUR = (0.5, 0.5, 0.5, 1.0)
_ROLLING_DIMENSIONS = 6


class Geoms:
    def __init__(self, compiled: Compiled) -> None:
        self._compiled, self._model = compiled, compiled.model
        self._saved: dict[int, Path] = {}

    @cached_property
    def _paired(self) -> set[int]:
        return {*self._model.pair_geom1.tolist(), *self._model.pair_geom2.tolist()}

    def type(self, geom: int) -> str:
        return self._compiled.word("mjtGeom", self._model.geom_type[geom])

    def of_body(self, body: int) -> list[int]:
        """Those that are supported."""
        found = []
        for geom in np.flatnonzero(self._model.geom_bodyid == body).tolist():
            if (kind := self.type(geom)) in ("hfield", "sdf"):
                name = self._compiled.name("geom", geom)
                self._compiled.notes.add(f"geoms of type {kind} are not supported, and are left out: {{}}.", name)
            else:
                found.append(geom)
        return found

    def collides(self, geom: int) -> bool:
        return bool(self._model.geom_contype[geom] or self._model.geom_conaffinity[geom] or geom in self._paired)

    def contact_keys(self, geom: int) -> dict[str, float]:
        """URDF says nothing of friction, and MuJoCo's own default is not wanted there."""
        if self._compiled.document.is_urdf:
            return {}
        sliding, _, rolling = self._model.geom_friction[geom].tolist()
        dimensions = self._model.geom_condim[geom]
        if dimensions > 3:
            self._compiled.notes.unused("torsional friction (a contact resists twist by its area)")
        return {"friction": sliding, "rolling_friction": rolling if dimensions == _ROLLING_DIMENSIONS else 0.0}

    def shape_keys(self, geoms: list[int]) -> dict[str, Any]:
        """The keys of a body that is made of these. Parts say of contact only what differs from the first."""
        solid = [geom for geom in geoms if self.collides(geom)]
        shared = self.contact_keys(solid[0]) if solid else {}
        parts = []
        for geom in solid:
            own = {key: value for key, value in self.contact_keys(geom).items() if value != shared[key]}
            form = self._form(geom)
            parts.append(form | own | ({"convex": True} if "mesh" in form else {}))
        drawn = [(self._form(geom), self._colour(geom)) for geom in geoms if self._is_drawn(geom)]
        visuals = [form | {"colour": colour} for form, colour in drawn if form and (not colour or colour[3])]
        return {**shared, "parts": parts, "visuals": visuals}

    def pose(self, geom: int) -> Pose:
        return Pose.of(self._model.geom_pos[geom], self._model.geom_quat[geom])

    def _is_drawn(self, geom: int) -> bool:
        if self._compiled.document.is_urdf:
            return not self.collides(geom)
        return bool(self._model.geom_group[geom] < _SHOWN_GROUPS)

    def _colour(self, geom: int) -> tuple[float, ...] | None:
        """With its opacity."""
        model, colour = self._model, self._compiled.extras.colours.get(self._model.geom(geom).name)
        if tuple(model.geom_rgba[geom]) != _UNSET_COLOUR:
            colour = model.geom_rgba[geom]
        elif model.geom_matid[geom] >= 0:
            colour = model.mat_rgba[model.geom_matid[geom]]
        return None if colour is None else tuple(round(min(max(float(part), 0), 1), 6) for part in (*colour, 1)[:4])

    def _form(self, geom: int) -> dict[str, Any]:
        """Empty for a mesh that cannot be read."""
        model, pose, kind = self._model, self.pose(geom), self.type(geom)
        radius, half, _ = size = model.geom_size[geom].tolist()
        keys: dict[str, Any]
        if kind == "box":
            keys = {"shape": {"type": kind, "size": [2 * each for each in size]}}
        elif kind == "ellipsoid" and len(set(size)) > 1:
            ball = CapsulePrimitive(1.0).surface()
            keys = {"mesh": saved(ball.points * size, ball.triangles)}
        elif kind in ("sphere", "ellipsoid"):
            keys = {"shape": {"type": "sphere", "radius": radius}}
        elif kind != "mesh":
            keys = {"shape": {"type": kind, "radius": radius, "height": 2 * half}}
        elif (mesh := int(model.geom_dataid[geom])) not in self._compiled.files:
            keys = {"mesh": self._file_of(mesh)}
        elif path := self._compiled.files[mesh]:
            keys = {"mesh": path, "scale": model.mesh_scale[mesh], "up": up_axis(path)}
            # MuJoCo has moved the mesh onto its principal axes, and the geom to match.
            pose = pose.then(Pose.of(model.mesh_pos[mesh], model.mesh_quat[mesh]).inverse())
        else:
            return {}
        sign = -1 if pose.orientation[0] < 0 else 1
        return keys | {"position": tidy(pose.position), "orientation": tidy(sign * part for part in pose.orientation)}

    def _file_of(self, mesh: int) -> Path:
        if mesh not in self._saved:
            model = self._model
            points = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
            self._saved[mesh] = saved(points, model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]])
        return self._saved[mesh]
