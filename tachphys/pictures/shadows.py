"""Soft-edged shadows of one distant light, from a depth map."""

import numpy as np
from scipy.ndimage import minimum_filter

from tachphys.arrays import Floats
from tachphys.pictures.canvas import Camera, Shapes, axes_from

_BLUR = 2.2
"""The radius of a shadow's soft edge, in texels."""
_BORDER = 8
_TAPS = [_BLUR * np.sqrt((tap + 0.5) / 12) * np.exp(2.39996j * tap) for tap in range(12)]
"""A sunflower spiral, which covers a disc evenly."""


class Shadows:
    """The shadows that `casters` throw into the view of `camera`."""

    def __init__(self, casters: Shapes, camera: Camera, towards_light: Floats) -> None:
        self._camera, self.towards_light = camera, towards_light
        axes = axes_from(towards_light)
        reach = casters.spheres[:, 3:]
        centres, points = (casters.spheres[:, :3] - camera.centre) @ axes.T, (casters.points - camera.centre) @ axes.T
        # Casters may be far larger than the view, and the map is not spent on what cannot be seen.
        limit = 1.5 * max(camera.width, camera.height) / camera.scale
        spots = np.clip(np.vstack([points, centres - reach, centres + reach, [0, 0, 0]]), -limit, limit)
        low, high = np.nanmin(spots, axis=0), np.nanmax(spots, axis=0)
        scale = min(0.6 * camera.scale, 1400 / max(float((high - low)[:2].max()), 1e-12))
        width, height = (int(side) + 2 * _BORDER for side in (high - low)[:2] * scale)
        self._light = Camera(axes, camera.centre + (low + high) / 2 @ axes, scale, width, height)
        self._depth = casters.seen_by(self._light).depth
        for edge in (np.s_[:_BORDER], np.s_[-_BORDER:]):
            self._depth[edge] = self._depth[:, edge] = np.inf
        self._nearest_around = minimum_filter(self._depth, size=2 * int(np.ceil(_BLUR)) + 1)

    def lit(self, pixels: Floats, normals: Floats) -> Floats:
        """(n,): the share of the light that reaches `pixels` (3, n), whose `normals` (3, n) are in camera axes."""
        camera, light = self._camera, self._light
        turn = (light.axes @ camera.axes.T).astype(np.float32)
        corner = camera.centre - np.array([camera.width / 2, camera.height / 2, 0]) @ camera.axes / camera.scale
        # Lifting each point off its surface by the blur keeps the surface from shading itself.
        lifted = pixels * np.float32(light.scale / camera.scale) + normals * np.float32(_BLUR + 0.8)
        x, y, depth = (_dot(row, lifted) + np.float32(at) for row, at in zip(turn, light.project(corner), strict=True))
        x, y = np.clip(x, _BORDER / 2, light.width - _BORDER / 2), np.clip(y, _BORDER / 2, light.height - _BORDER / 2)

        doubtful = np.flatnonzero(self._nearest_around.take(self._texel(x, y)) < depth)
        x, y, depth = x[doubtful], y[doubtful], depth[doubtful]
        reached = np.zeros(len(doubtful), np.float32)
        for tap in _TAPS:
            reached += self._depth.take(self._texel(x + float(tap.real), y + float(tap.imag))) >= depth
        share = np.ones(pixels.shape[1], np.float32)
        share[doubtful] = reached / len(_TAPS)
        return share

    def _texel(self, x: Floats, y: Floats) -> np.ndarray:
        return y.astype(np.int32) * self._light.width + x.astype(np.int32)


def _dot(row: Floats, vectors: Floats) -> Floats:
    # Not `@`: BLAS would start threads of its own under each of the threads that draw.
    product: Floats = row[0] * vectors[0] + row[1] * vectors[1] + row[2] * vectors[2]
    return product
