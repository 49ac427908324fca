"""Actors as viser's scene nodes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import trimesh
import viser
from PIL import Image
from trimesh.visual import TextureVisuals
from trimesh.visual.material import PBRMaterial

from tachphys.arrays import Floats, Ints
from tachphys.model import turns
from tachphys.pictures.actors import Actor, Snapshot
from tachphys.pictures.palette import linear
from tachphys.pictures.shading import GLASS_OPACITY
from tachphys.pictures.surfaces import unit_ball, vertex_normals
from tachphys.viewer.readings import NEUTRAL


@dataclass
class Placement:
    """From world axes to the browser's: upright, and scaled to the size that viser's camera and shadows suit."""

    upright: Floats
    upright_turn: Floats
    scale: float
    origin: Floats
    """In upright axes."""

    def shown(self, points: Floats) -> Floats:
        placed: Floats = ((points @ self.upright.T - self.origin) * self.scale).astype(np.float32)
        return placed

    def world(self, shown: Floats) -> Floats:
        points: Floats = (shown / self.scale + self.origin) @ self.upright
        return points

    def quaternions(self, snapshot: Snapshot, bodies: Ints) -> Floats:
        return turns.compose(self.upright_turn, snapshot.orientation[bodies]).astype(np.float32)


@dataclass(frozen=True)
class Paint:
    """How one actor is coloured now."""

    levels: Floats | None
    ramp: Floats
    muted: bool
    """Whether a body with no level is grey, so that its own colour is not read as one."""
    opacity: float

    def colours(self, own: Floats) -> Floats:
        if self.levels is not None:
            return np.take(self.ramp, (255 * self.levels).astype(int), axis=0)
        return np.broadcast_to(NEUTRAL, own.shape) if self.muted else own


class Copies:
    """Rigid bodies or grains: one mesh at many poses, in two parts if it has darker quarters."""

    def __init__(self, scene: viser.SceneApi, name: str, actor: Actor, placement: Placement) -> None:
        self.actor, self._placement = actor, placement
        points, triangles, self._per_body = actor.points, actor.triangles, 1
        odd = np.floor(actor.pattern[triangles].mean(axis=1)).sum(axis=1) % 2 == 1
        if actor.style == "grains":
            points, triangles = unit_ball(6 if actor.source.size < 3000 else 4)
            points, odd, self._per_body = points * actor.radius, np.zeros(len(triangles), bool), len(actor.points)
        self._own = np.repeat(actor.colours, self._per_body, axis=0)
        self._unturned = np.tile(np.array([1, 0, 0, 0], np.float32), (len(self._own), 1))
        parts = [(faces, tone) for faces, tone in ((~odd, 1), (odd, 1 - 1.3 * actor.contrast)) if faces.any()]
        self._tones = [tone for _, tone in parts]
        self.handles = [
            scene.add_batched_meshes_simple(
                f"{name}-{number}",
                points * placement.scale,
                triangles[faces],
                self._unturned,
                np.zeros_like(self._own),
                lod="off",
            )
            for number, (faces, _) in enumerate(parts)
        ]

    def body(self, handle: Any, instance: int | None) -> int:
        return int(self.actor.bodies[(instance or 0) // self._per_body])

    def show(self, snapshot: Snapshot, paint: Paint) -> None:
        actor, placement = self.actor, self._placement
        if actor.deforms:
            centres, quaternions = actor.world_points(snapshot).reshape(-1, 3), self._unturned
        else:
            centres, quaternions = snapshot.position[actor.bodies], placement.quaternions(snapshot, actor.bodies)
        for handle, tone in zip(self.handles, self._tones, strict=True):
            handle.batched_positions, handle.batched_wxyzs = placement.shown(centres), quaternions
            handle.batched_colors = np.rint(255 * linear(tone * paint.colours(self._own))).astype(np.uint8)
            handle.opacity = paint.opacity if paint.opacity < 1 else None


class Skins:
    """Soft bodies. viser's plain meshes have one colour, so each frame goes as a small glTF file with a texture."""

    def __init__(self, scene: viser.SceneApi, name: str, actor: Actor, placement: Placement) -> None:
        self.actor, self._placement = actor, placement
        unplaced = _glb(actor.points, actor.triangles, actor.pattern, np.ones((1, 1, 3)))
        self.handles = [scene.add_glb(f"{name}-{copy}", unplaced) for copy in range(len(actor.bodies))]

    def body(self, handle: Any, instance: int | None) -> int:
        return int(self.actor.bodies[[own.name for own in self.handles].index(handle.name)])

    def show(self, snapshot: Snapshot, paint: Paint) -> None:
        actor = self.actor
        for copy, (handle, points) in enumerate(zip(self.handles, actor.world_points(snapshot), strict=True)):
            if paint.levels is None:
                uv, image = actor.pattern / 2, _chessboard(paint.colours(actor.colours)[copy], actor.contrast)
            else:
                levels = paint.levels.reshape(len(self.handles), -1)[copy]
                uv, image = np.column_stack([0.02 + 0.96 * levels, 0 * levels]), paint.ramp[None]
            handle.glb_data = _glb(self._placement.shown(points), actor.triangles, uv, image, paint.opacity)


class Scenery:
    """Fixed bodies, with their pattern."""

    def __init__(self, scene: viser.SceneApi, name: str, actor: Actor, placement: Placement) -> None:
        self.actor, self._placement, self._shift = actor, placement, actor.pattern_shift(0)
        self._opacity = GLASS_OPACITY if actor.glass else 1
        data = self._data()
        solid = actor.style != "floor" and not actor.glass
        self.handles = [scene.add_glb(f"{name}-{copy}", data, cast_shadow=solid) for copy in range(len(actor.bodies))]
        self.slide: Floats = np.zeros(3)
        """How far a floor is drawn from its place, in world axes, to keep it under bodies that travel."""

    def _data(self) -> bytes:
        actor = self.actor
        image = _chessboard(actor.colours[0], actor.contrast)
        uv = (actor.pattern - self._shift) / 2
        return _glb(actor.points * self._placement.scale, actor.triangles, uv, image, self._opacity)

    def show(self, snapshot: Snapshot, paint: Paint) -> None:
        bodies, shift = self.actor.bodies, self.actor.pattern_shift(snapshot.time) % 2
        changed = (shift != self._shift).any() or paint.opacity != self._opacity
        self._shift, self._opacity = shift, paint.opacity
        positions = self._placement.shown(snapshot.position[bodies] + self.slide)
        quaternions = self._placement.quaternions(snapshot, bodies)
        for handle, position, quaternion in zip(self.handles, positions, quaternions, strict=True):
            handle.position, handle.wxyz = position, quaternion
            if changed:
                handle.glb_data = self._data()


def _chessboard(colour: Floats, contrast: float) -> Floats:
    return np.kron([[1 - contrast, 1], [1, 1 - contrast]], np.ones((32, 32)))[:, :, None] * colour


def _glb(points: Floats, triangles: Ints, uv: Floats, image: Floats, opacity: float = 1) -> bytes:
    material = PBRMaterial(  # type: ignore[no-untyped-call]
        baseColorTexture=Image.fromarray((255 * image).astype(np.uint8)),
        baseColorFactor=[1.0, 1.0, 1.0, float(opacity)],
        alphaMode="OPAQUE" if opacity == 1 else "BLEND",
        metallicFactor=0.0,
        roughnessFactor=0.8,
    )
    normals, visual = vertex_normals(points, triangles), TextureVisuals(uv, material)  # type: ignore[no-untyped-call]
    mesh = trimesh.Trimesh(points, triangles, vertex_normals=normals, visual=visual, process=False)
    data = mesh.export(file_type="glb", include_normals=True)
    assert isinstance(data, bytes)
    return data
