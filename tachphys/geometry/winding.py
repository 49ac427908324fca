"""Which points a closed surface encloses, by counting the faces that vertical lines cross."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tachphys.arrays import Floats, Ints

_PAIRS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Crossings:
    """Where the vertical lines through a grid of x and y pierce triangles."""

    line: Ints
    """i · len(ys) + j."""
    height: Floats
    step: Ints
    """+1 where a rising line enters the material, −1 where it leaves."""
    triangle: Ints


def crossings(points: Floats, triangles: Ints, xs: Floats, ys: Floats) -> Crossings:
    """`xs` and `ys` ascend. A line through an edge or a corner is counted exactly once."""
    x, y = points[:, 0][triangles], points[:, 1][triangles]
    first_i, first_j = np.searchsorted(xs, x.min(axis=1)), np.searchsorted(ys, y.min(axis=1))
    columns = np.searchsorted(ys, y.max(axis=1), "right") - first_j
    counts = (np.searchsorted(xs, x.max(axis=1), "right") - first_i) * columns
    found: list[tuple[Ints, Floats, Ints, Ints]] = [(np.empty(0, int), np.empty(0), np.empty(0, int), np.empty(0, int))]
    for triangle, rank in _pairs(counts):
        i, j = first_i[triangle] + rank // columns[triangle], first_j[triangle] + rank % columns[triangle]
        u, v = x[triangle] - xs[i, None], y[triangle] - ys[j, None]
        u1, v1, u2, v2 = u[:, [1, 2, 0]], v[:, [1, 2, 0]], u[:, [2, 0, 1]], v[:, [2, 0, 1]]
        # Both triangles on an edge get this product with opposite signs, to the bit. A tie is broken as if the
        # line stood a hair along x, and a far finer hair along y.
        areas = u1 * v2 - u2 * v1
        sides = np.sign(np.where(areas != 0, areas, np.where(v1 != v2, v1 - v2, u2 - u1))).astype(int).sum(axis=1)
        hit = (np.abs(sides) == 3) & areas.any(axis=1)
        heights = (areas[hit] * points[:, 2][triangles[triangle[hit]]]).sum(axis=1) / areas[hit].sum(axis=1)
        found.append((i[hit] * len(ys) + j[hit], heights, -sides[hit] // 3, triangle[hit]))
    return Crossings(*(np.concatenate(column) for column in zip(*found, strict=True)))


def winding_on_grid(points: Floats, triangles: Ints, axes: list[Floats]) -> Ints:
    """(nx, ny, nz): how many times the surface wraps each point of the grid."""
    xs, ys, zs = axes
    hits = crossings(points, triangles, xs, ys)
    steps = np.zeros((len(xs) * len(ys), len(zs) + 1), np.int16)
    np.add.at(steps, (hits.line, np.searchsorted(zs, hits.height)), hits.step)
    return np.cumsum(steps, axis=1, out=steps)[:, :-1].reshape(len(xs), len(ys), len(zs))


def _pairs(counts: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Every (i, k) with k < counts[i], in batches of bounded size."""
    ends = np.cumsum(counts)
    total = int(counts.sum())
    for start in range(0, total, _PAIRS_AT_ONCE):
        numbers = np.arange(start, min(start + _PAIRS_AT_ONCE, total))
        owners = np.searchsorted(ends, numbers, "right")
        yield owners, numbers - (ends[owners] - counts[owners])
