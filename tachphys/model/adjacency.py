"""Which triangles of a surface adjoin, and which one owns each shared vertex and edge, so that it is tested once."""

import numpy as np

from tachphys.arrays import Ints


def _twins(triangles: Ints) -> Ints:
    """(3 m,): for each edge of each triangle, the same edge the other way round; −1 if there is none."""
    start, end = (np.roll(triangles, -k, axis=1).ravel().astype(np.int64) for k in range(2))
    span = int(triangles.max(initial=0)) + 1
    keys, wanted = start * span + end, end * span + start
    order = np.argsort(keys, kind="stable")
    match = order[np.minimum(np.searchsorted(keys[order], wanted), len(keys) - 1)]
    return np.where(keys[match] == wanted, match, -1)


def neighbours(triangles: Ints) -> Ints:
    """(m, 3): the triangle across edge k, from corner k to the next; −1 at an open edge."""
    return _twins(triangles).reshape(-1, 3) // 3


def wings(triangles: Ints) -> Ints:
    """(m, 3): the far vertex of each of those neighbours; −1 at an open edge."""
    twins, far = _twins(triangles), np.roll(triangles, -2, axis=1).ravel().astype(np.int64)
    return np.where(twins >= 0, far[twins], -1).reshape(-1, 3)


def ownership(triangles: Ints) -> Ints:
    """(m,): bits 0 to 2 for the corners, and 3 to 5 for the edges, that a triangle is the first to have."""
    start, end = triangles.ravel().astype(np.int64), np.roll(triangles, -1, axis=1).ravel()
    edges = np.minimum(start, end) * (int(triangles.max(initial=0)) + 1) + np.maximum(start, end)
    owns = np.zeros((2, len(start)), np.int32)
    for kind, keys in enumerate((start, edges)):
        owns[kind, np.unique(keys, return_index=True)[1]] = 1
    bits = 1 << np.arange(3)
    return np.asarray(owns[0].reshape(-1, 3) @ bits + owns[1].reshape(-1, 3) @ (bits << 3))


def spokes(triangles: Ints, vertex_count: int) -> tuple[Ints, Ints, Ints]:
    """Every edge in both directions: its first vertex (sorted), its second, and where each vertex's edges start
    (vertices + 1,).
    """
    start, end = triangles.ravel().astype(np.int64), np.roll(triangles, -1, axis=1).ravel().astype(np.int64)
    keys = np.sort(np.concatenate([start * vertex_count + end, end * vertex_count + start]))
    hub, tip = np.divmod(keys[np.diff(keys, prepend=-1) > 0], vertex_count)
    return hub, tip, np.searchsorted(hub, np.arange(vertex_count + 1))
