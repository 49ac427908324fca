"""Joining vertices that are meant to be one, and the edges by which triangles hang together."""

from dataclasses import dataclass

import numpy as np

from tachphys.arrays import Floats, Ints
from tachphys.geometry.cells import edge_keys, group_cells, group_keys

# As fractions of the diagonal. Each is tried only on the vertices that the one before left on open edges.
WELD_TOLERANCES = (1e-8, 1e-6, 1e-4)
_RIM_EDGE_SHARE = 0.25
"""The widest weld moves a vertex by at most this share of its shortest open edge, so that a fine rim keeps its detail.
"""
_NEIGHBOURS = 8
"""Each vertex is joined to at most this many nearest ones, itself included. Larger clusters join through chains."""


@dataclass(frozen=True)
class Edges:
    """Half-edge 3 t + k runs from corner k of triangle t to the next corner."""

    tails: Ints
    heads: Ints
    edge: Ints
    """For each half-edge, the number of its edge."""
    direction: Ints
    """For each half-edge, +1 if it runs to the higher vertex number, else −1."""
    valence: Ints
    """For each edge, its number of triangles."""
    order: Ints
    """The half-edges, sorted by edge, and in no particular order within one."""

    @classmethod
    def of(cls, triangles: Ints) -> "Edges":
        tails, heads = triangles.reshape(-1), triangles[:, [1, 2, 0]].reshape(-1)
        keys = edge_keys(tails, heads)
        order = np.argsort(keys)
        edge = np.empty(len(keys), np.int32)
        edge[order] = np.cumsum(np.diff(keys[order], prepend=-1) != 0) - 1
        return cls(tails, heads, edge, np.where(tails < heads, 1, -1).astype(np.int8), np.bincount(edge), order)

    def links(self) -> tuple[Ints, Ints]:
        """Pairs of half-edges, enough to chain together all those of each edge."""
        same_edge = np.diff(self.edge[self.order]) == 0
        return self.order[:-1][same_edge], self.order[1:][same_edge]


def components(count: int, first: Ints, second: Ints) -> Ints:
    """Label `count` things, of which `first[i]` and `second[i]` belong together."""
    from scipy.sparse import coo_array  # slow to import, and many scenes have no mesh file
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    labels: Ints = connected_components(links, directed=False)[1]
    return labels


def diagonal(points: Floats) -> float:
    return float(np.linalg.norm(np.ptp(points, axis=0)))


def merge_equal(points: Floats) -> tuple[Floats, Ints]:
    """The distinct points in order of first appearance, and the row that each of the given ones has there."""
    bits = np.ascontiguousarray(points + 0.0).view(np.uint64)
    # Sorting one hash is several times faster than sorting rows; the rows are compared afterwards.
    hashes = np.zeros(len(points), np.uint64)
    for column in bits.T:
        hashes = (hashes ^ column ^ (column >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    labels, first = group_keys(hashes)
    twins = first[labels]
    twins = np.where((bits[twins] == bits).all(axis=1), twins, np.arange(len(points)))
    is_first = twins == np.arange(len(points))
    return points[is_first], (np.cumsum(is_first) - 1)[twins]


def proper(triangles: Ints) -> Ints:
    """Those with three different corners."""
    kept: Ints = triangles[(triangles != triangles[:, [1, 2, 0]]).all(axis=1)]
    return kept


def _unpaired(tails: Ints, heads: Ints) -> Ints:
    """(2, k): the ends of the edges that are listed an odd number of times."""
    keys = np.sort(edge_keys(tails, heads))
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    odd = keys[starts[np.diff(starts, append=len(keys)) % 2 == 1]]
    ends = np.stack([odd >> 32, odd & 0xFFFFFFFF])
    return ends[:, ends[0] != ends[1]]


def weld_seams(points: Floats, triangles: Ints) -> tuple[Ints, int]:
    """Close open edges by joining nearby vertices. Returns the triangles, and how many vertices were merged away.

    Vertices with no open edge are left alone, so closed pieces that merely touch stay apart.
    """
    size, merged = diagonal(points), 0
    # A face that is given twice must not pass for its own neighbour.
    distinct = triangles[group_cells(triangles)[1]]
    ends = _unpaired(distinct.reshape(-1), distinct[:, [1, 2, 0]].reshape(-1))
    for tolerance in (0, *WELD_TOLERANCES):
        if ends.size == 0:
            break
        loose = np.flatnonzero(np.bincount(ends.reshape(-1)))
        if tolerance == 0:
            labels = merge_equal(points[loose])[1]
        else:
            reach = np.full(len(points), tolerance * size)
            if tolerance == WELD_TOLERANCES[-1]:
                lengths = np.linalg.norm(points[ends[0]] - points[ends[1]], axis=1)
                np.minimum.at(reach, ends.reshape(-1), np.tile(lengths * _RIM_EDGE_SHARE, 2))
            from scipy.spatial import KDTree  # slow to import, and few files need it

            distances, near = KDTree(points[loose]).query(
                points[loose], k=_NEIGHBOURS, distance_upper_bound=tolerance * size
            )
            rows, columns = np.nonzero(distances <= reach[loose, None])
            labels = components(len(loose), rows, near[rows, columns])
        firsts = group_keys(labels)[1]
        if len(firsts) < len(loose):
            merged += len(loose) - len(firsts)
            renumber = np.arange(len(points), dtype=np.int32)
            renumber[loose] = loose[firsts[labels]]
            triangles = proper(renumber[triangles])
            ends = _unpaired(*renumber[ends])
    return triangles, merged
