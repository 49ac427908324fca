"""A depth buffer in NumPy, for triangles and spheres under parallel projection.

Coordinates are in pixels: x to the right, y down, depth away from the eye. A pixel is sampled at its centre.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from tachphys.arrays import Floats, Ints

# A pixel is one integer, depth above and primitive number below, so that one `minimum` does the whole depth test.
_NUMBER_BITS = 32
_DEPTH_STEPS = 2**29
_EMPTY = np.iinfo(np.int64).max
_BATCH = 200_000
"""Rows or pixels handled at once: few enough to stay in the processor's cache."""


def nearest(corners: Floats, spheres: Floats, width: int, height: int) -> tuple[Ints, Floats]:
    """What each pixel sees, and how deep it lies.

    `corners` is (triangles, 3, 3) and `spheres` is (spheres, 4): centre and radius. Returns two (height, width)
    arrays: the primitive's number, triangles first (−1 for none), and its depth (infinity for none).
    """
    depths = np.concatenate([corners[:, :, 2].ravel(), spheres[:, 2] - spheres[:, 3], spheres[:, 2], [0, 1]])
    near = depths.min()
    step = (depths.max() - near) / _DEPTH_STEPS
    buffer = np.full(width * height, _EMPTY)
    _draw_triangles(buffer, corners, width, height, near, step)
    _draw_spheres(buffer, spheres, len(corners), width, height, near, step)

    empty = buffer == _EMPTY
    number = buffer & (2**_NUMBER_BITS - 1)
    depth = ((buffer >> _NUMBER_BITS) * step + near).astype(np.float32)
    number[empty], depth[empty] = -1, np.inf
    return number.reshape(height, width), depth.reshape(height, width)


def gradients(corners: Floats, values: Floats) -> tuple[Floats, Floats]:
    """How `values` (triangles, 3 corners, k) change per pixel along x and along y: two (triangles, k) arrays."""
    edges = corners[:, 1:, :2] - corners[:, :1, :2]
    x1, y1, x2, y2 = (edges[:, edge, axis, None] for edge in range(2) for axis in range(2))
    area = x1 * y2 - x2 * y1
    area = np.where(area == 0, np.inf, area)
    rise1, rise2 = values[:, 1] - values[:, 0], values[:, 2] - values[:, 0]
    return (rise1 * y2 - rise2 * y1) / area, (rise2 * x1 - rise1 * x2) / area


def _draw_triangles(buffer: Ints, corners: Floats, width: int, height: int, near: float, step: float) -> None:
    x, y = corners[:, :, 0].T, corners[:, :, 1].T
    top, bottom = _first_pixel(np.minimum.reduce([*y]), height), _first_pixel(np.maximum.reduce([*y]), height)
    wide = _first_pixel(np.maximum.reduce([*x]), width) > _first_pixel(np.minimum.reduce([*x]), width)
    numbers = np.flatnonzero(wide & (bottom > top))
    corners, top, rows = corners[numbers], top[numbers], (bottom - top)[numbers]
    corners = corners[np.arange(len(corners))[:, None], np.argsort(corners[:, :, 1], axis=1)]
    along_x, along_y = (slope[:, 0] / step for slope in gradients(corners, corners[:, :, 2:]))
    (x0, y0, z0), (x1, y1, _), (x2, y2, _) = np.ascontiguousarray(corners.transpose(1, 2, 0))
    long, upper, lower = _lean(x2 - x0, y2 - y0), _lean(x1 - x0, y1 - y0), _lean(x2 - x1, y2 - y1)
    level = (z0 - near) / step - along_x * x0 - along_y * y0

    for owner, offset in _expand(rows):
        row = top[owner] + offset
        centre = row + 0.5
        past_top, past_middle = centre - y0[owner], centre - y1[owner]
        one = x0[owner] + long[owner] * past_top
        other = np.where(past_middle < 0, x0[owner] + upper[owner] * past_top, x1[owner] + lower[owner] * past_middle)
        left = _first_pixel(np.minimum(one, other), width)
        length = _first_pixel(np.maximum(one, other), width) - left
        depth = level[owner] + along_x[owner] * (left + 0.5) + along_y[owner] * centre
        key = (np.clip(depth, 0, _DEPTH_STEPS).astype(np.int64) << _NUMBER_BITS) + numbers[owner]
        stride = np.rint(np.clip(along_x[owner], -_DEPTH_STEPS, _DEPTH_STEPS)).astype(np.int64) << _NUMBER_BITS
        start = row * width + left
        for span, across in _expand(length):
            np.minimum.at(buffer, start[span] + across, key[span] + across * stride[span])


def _draw_spheres(buffer: Ints, spheres: Floats, first: int, width: int, height: int, near: float, step: float) -> None:
    x, y, z, radius = spheres.T
    top = _first_pixel(y - radius, height)
    for owner, offset in _expand(_first_pixel(y + radius, height) - top):
        row = top[owner] + offset
        chord_squared = np.maximum(radius[owner] ** 2 - (row + 0.5 - y[owner]) ** 2, 0)
        half = np.sqrt(chord_squared)
        left = _first_pixel(x[owner] - half, width)
        start, aside, level = row * width + left, left + 0.5 - x[owner], z[owner] - near
        for span, across in _expand(_first_pixel(x[owner] + half, width) - left):
            bulge = np.sqrt(np.maximum(chord_squared[span] - (aside[span] + across) ** 2, 0))
            depth = ((level[span] - bulge) / step).astype(np.int64)
            np.minimum.at(buffer, start[span] + across, (depth << _NUMBER_BITS) + (first + owner[span]))


def _first_pixel(coordinate: Floats, size: int) -> Ints:
    """The first pixel whose centre lies at or past each coordinate, from 0 to `size`."""
    pixels: Ints = np.ceil(np.clip(coordinate - 0.5, 0, size)).astype(np.int64)
    return pixels


def _lean(run: Floats, rise: Floats) -> Floats:
    lean: Floats = run / np.where(rise > 0, rise, np.inf)
    return lean


def _expand(counts: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Every pair (i, j) with j < counts[i], in batches."""
    ends = np.cumsum(counts)
    if not len(counts) or not ends[-1]:
        return
    cuts = np.unique([0, *np.searchsorted(ends, np.arange(_BATCH, ends[-1], _BATCH)), len(counts)])
    for low, high in pairwise(cuts):
        batch = counts[low:high]
        owner = np.repeat(np.arange(low, high), batch)
        yield owner, np.arange(len(owner)) - np.repeat(np.cumsum(batch) - batch, batch)
