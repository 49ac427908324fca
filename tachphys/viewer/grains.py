"""Grains as one of viser's scene nodes."""

from typing import Any

import numpy as np
import viser

from tachphys.arrays import Floats
from tachphys.pictures.actors import Actor, Snapshot
from tachphys.pictures.palette import linear
from tachphys.pictures.surfaces import unit_ball
from tachphys.viewer.nodes import Paint, Placement

MOST_GRAINS = 2**16
"""That are sent to the browser for one picture."""
_FEW = 3000
"""Up to this many are drawn rounder, and cast shadows."""


class Balls:
    """One ball at many places and sizes, whose number may change with every frame."""

    def __init__(self, scene: viser.SceneApi, name: str, actor: Actor, placement: Placement) -> None:
        self.actor, self._placement = actor, placement
        self._bodies = actor.bodies[:1]
        self._room = 1
        self.handles = [
            scene.add_batched_meshes_simple(
                name, *unit_ball(6), np.eye(1, 4), np.zeros((1, 3)), batched_scales=np.zeros(1), lod="off"
            )
        ]

    def body(self, event: viser.SceneNodeDragEvent[Any]) -> int:
        return int(self._bodies[min(event.instance_index or 0, len(self._bodies) - 1)])

    def show(self, snapshot: Snapshot, paint: Paint) -> None:
        grains, (handle,) = snapshot.grains, self.handles
        if len(grains) > self._room:
            # Balls of no size fill some spare room, so that the browser seldom needs new buffers as a source pours.
            was_few, self._room = self._room <= _FEW, max(len(grains), min(3 * self._room // 2, MOST_GRAINS))
            if was_few and self._room > _FEW:
                points, triangles = unit_ball(4)
                handle.faces, handle.vertices, handle.cast_shadow = triangles.astype(np.uint32), points, False
            handle.batched_wxyzs = np.tile(np.eye(1, 4, dtype=np.float32), (self._room, 1))
        if len(grains):
            self._bodies = grains.bodies
        own = self.actor.colours[np.searchsorted(self.actor.bodies, grains.bodies)]
        handle.batched_scales = self._padded(grains.radii * self._placement.scale)
        handle.batched_positions = self._padded(self._placement.shown(grains.centres))
        handle.batched_colors = self._padded(np.rint(255 * linear(paint.colours(own)))).astype(np.uint8)
        handle.opacity = paint.opacity if paint.opacity < 1 else None

    def _padded(self, values: Floats) -> Floats:
        padded = np.zeros((self._room, *values.shape[1:]), np.float32)
        padded[: len(values)] = values
        return padded
