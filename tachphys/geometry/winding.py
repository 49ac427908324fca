"""Which points a closed surface encloses, by counting the faces that vertical lines cross."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tachphys.arrays import Floats, Ints

_PAIRS_AT_ONCE = 1 << 18
"""Pairs of a triangle and a line are tested in batches of this many, which bounds the memory."""
_SPAN_SLACK = 1e-9
"""A triangle's bounds grow by this relative amount, so that rounding cannot hide a line from the exact test."""


@dataclass(frozen=True)
class Crossings:
    """Where vertical lines pierce triangles."""

    line: Ints
    height: Floats
    step: Ints
    """+1 where a rising line enters the material, −1 where it leaves."""
    triangle: Ints


def crossings(points: Floats, triangles: Ints, lines: Floats) -> Crossings:
    """`lines` is (n, 2): x and y. A line through an edge or a corner is counted exactly once."""
    x, y = points[:, 0][triangles], points[:, 1][triangles]
    found: list[tuple[Ints, Floats, Ints, Ints]] = [(np.empty(0, int), np.empty(0), np.empty(0, int), np.empty(0, int))]
    for triangle, line in _candidates(x, y, lines):
        u, v = x[triangle] - lines[line, :1], y[triangle] - lines[line, 1:]
        u1, v1, u2, v2 = u[:, [1, 2, 0]], v[:, [1, 2, 0]], u[:, [2, 0, 1]], v[:, [2, 0, 1]]
        # Both triangles on an edge get this product with exactly opposite signs. A tie is broken as if the line were
        # moved by ε along x and by ε² along y.
        areas = u1 * v2 - u2 * v1
        sides = np.sign(np.where(areas != 0, areas, np.where(v1 != v2, v1 - v2, u2 - u1))).astype(int).sum(axis=1)
        hit = (np.abs(sides) == 3) & areas.any(axis=1)
        heights = (areas[hit] * points[:, 2][triangles[triangle[hit]]]).sum(axis=1) / areas[hit].sum(axis=1)
        found.append((line[hit], heights, -sides[hit] // 3, triangle[hit]))
    return Crossings(*(np.concatenate(column) for column in zip(*found, strict=True)))


def grid_lines(xs: Floats, ys: Floats) -> Floats:
    return np.column_stack([np.repeat(xs, len(ys)), np.tile(ys, len(xs))])


def winding_on_grid(points: Floats, triangles: Ints, axes: list[Floats]) -> Ints:
    """(nx, ny, nz): how many times the surface wraps each point of the grid."""
    xs, ys, zs = axes
    hits = crossings(points, triangles, grid_lines(xs, ys))
    steps = np.zeros((len(xs) * len(ys), len(zs) + 1), np.int16)
    np.add.at(steps, (hits.line, np.searchsorted(zs, hits.height)), hits.step)
    return np.cumsum(steps, axis=1, out=steps)[:, :-1].reshape(len(xs), len(ys), len(zs))


def _candidates(x: Floats, y: Floats, lines: Floats) -> Iterator[tuple[Ints, Ints]]:
    """Batches of triangles and lines that may meet. Lines are put in strips along x, and sorted by y within each."""
    if len(lines) == 0:
        return
    walls = np.unique(np.sort(lines[:, 0])[:: int(np.sqrt(len(lines)))])
    strip = np.searchsorted(walls, lines[:, 0], "right") - 1
    far_walls = walls.copy()
    np.maximum.at(far_walls, strip, lines[:, 0])
    levels, level = np.unique(lines[:, 1], return_inverse=True)
    keys = strip * len(levels) + level
    order = np.argsort(keys, kind="stable")
    keys = keys[order]

    first_strip = np.searchsorted(far_walls, x.min(axis=1))
    strips = np.searchsorted(walls, x.max(axis=1), "right") - first_strip
    for triangle, rank in _pairs(strips):
        chosen = first_strip[triangle] + rank
        low, high = _span(x[triangle], y[triangle], walls[chosen], far_walls[chosen])
        first = np.searchsorted(keys, chosen * len(levels) + np.searchsorted(levels, low))
        last = np.searchsorted(keys, chosen * len(levels) + np.searchsorted(levels, high, "right"))
        for pair, offset in _pairs(np.maximum(last - first, 0)):
            yield triangle[pair], order[first[pair] + offset]


def _span(x: Floats, y: Floats, near: Floats, far: Floats) -> tuple[Floats, Floats]:
    """Bounds on y of each triangle between two values of x: far tighter than its box for CAD's long slivers."""
    run, rise = x[:, [1, 2, 0]] - x, y[:, [1, 2, 0]] - y
    meets = (np.minimum(x, x[:, [1, 2, 0]]) <= far[:, None]) & (np.maximum(x, x[:, [1, 2, 0]]) >= near[:, None])
    safe_run = np.where(run == 0, 1, run)
    ends = [y + rise * np.clip((wall[:, None] - x) / safe_run, 0, 1) for wall in (near, far)]
    slack = _SPAN_SLACK * (np.abs(rise) + np.abs(y))
    return (
        np.where(meets, np.minimum(*ends) - slack, np.inf).min(axis=1),
        np.where(meets, np.maximum(*ends) + slack, -np.inf).max(axis=1),
    )


def _pairs(counts: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Every (i, k) with k < counts[i], in batches of bounded size."""
    ends = np.cumsum(counts)
    total = int(counts.sum())
    for start in range(0, total, _PAIRS_AT_ONCE):
        numbers = np.arange(start, min(start + _PAIRS_AT_ONCE, total))
        owners = np.searchsorted(ends, numbers, "right")
        yield owners, numbers - (ends[owners] - counts[owners])
