"""Making neighbouring triangles agree on which side is outside."""

import numpy as np

from tachphys.arrays import HOST_TINY, Bools, Floats, Ints
from tachphys.geometry.cells import area_vectors
from tachphys.geometry.enclosure import skewed
from tachphys.geometry.welding import Edges, components
from tachphys.geometry.winding import crossings

_PROBES_PER_PATCH = 4
"""A patch's facing is trusted only if this many probes agree, since one may lie in another piece."""
_PROBE_OFFSET = 1e-4
"""Probes lie this share of √area to either side of a triangle: clear of rounding, yet within any but the thinnest wall.
"""
_MOST_PATCHES_TO_TURN = 2000
"""Each patch that is tried costs a pass over all the junctions, so this bounds the time for a badly broken file."""


def winding_mends(points: Floats, triangles: Ints, edges: Edges, areas: Floats) -> tuple[Bools, Ints]:
    """Which triangles to reverse so that neighbours agree, changing the smaller part of each patch.

    Also returns the number of each triangle's shell: the piece that it hangs together with by edges.
    """
    first, second = edges.links()
    simple = edges.valence[edges.edge[first]] == 2
    clash = edges.direction[first] == edges.direction[second]
    first, second = first // 3, second // 3
    agreeing = components(len(areas), first[simple & ~clash], second[simple & ~clash])
    # Each agreeing region is in the graph twice, as it is and reversed: a component is one way to wind a patch.
    count = int(agreeing.max()) + 1
    a, b = agreeing[first[simple & clash]], agreeing[second[simple & clash]]
    ways = components(2 * count, np.concatenate([a, a + count]), np.concatenate([b + count, b]))
    as_given, reversed_ = ways[:count], ways[count:]
    kept_area = np.bincount(as_given, np.bincount(agreeing, areas), 2 * count)
    gain = kept_area[reversed_] - kept_area[as_given]
    turned = ((gain > 0) | ((gain == 0) & (reversed_ < as_given)))[agreeing]
    patches = np.unique(np.minimum(as_given, reversed_), return_inverse=True)[1][agreeing]
    shells = components(int(patches.max()) + 1, patches[first[~simple]], patches[second[~simple]])[patches]

    junctions = np.flatnonzero(((edges.valence > 2) & (edges.valence % 2 == 0))[edges.edge])
    if len(junctions) == 0:
        return turned, shells
    open_shells = shells[np.flatnonzero(edges.valence[edges.edge] == 1) // 3]
    asked = np.unique(patches[junctions // 3][~np.isin(shells[junctions // 3], open_shells)])
    facing = _facing(points, turned_over(triangles, turned), shells, patches, asked)
    return _balanced(edges, junctions, turned ^ (facing < 0)[patches], patches, facing == 0), shells


def turned_over(triangles: Ints, which: Bools) -> Ints:
    return np.where(which[:, None], triangles[:, [0, 2, 1]], triangles)


def _facing(points: Floats, triangles: Ints, shells: Ints, patches: Ints, asked: Ints) -> Ints:
    """For each patch: +1 if it faces out of its shell, −1 if into it, 0 if that is unclear or was not `asked`.

    Where more than two faces share an edge, neighbours cannot tell. A ray from inside crosses an odd number of faces.
    """
    sizes = np.bincount(patches)
    places = (np.cumsum(sizes) - sizes)[asked, None] + sizes[asked, None] * np.arange(
        _PROBES_PER_PATCH
    ) // _PROBES_PER_PATCH
    probed = np.argsort(patches, kind="stable")[places.reshape(-1)]
    points, _ = skewed(points)
    normals = area_vectors(points, triangles[probed])
    nudges = _PROBE_OFFSET * normals / np.sqrt(np.linalg.norm(normals, axis=1, keepdims=True) + HOST_TINY)
    middles = points[triangles[probed]].mean(axis=1)
    probes = np.vstack([middles - nudges, middles + nudges])
    hits = crossings(points, triangles, probes[:, :2])
    counted = (hits.height < probes[hits.line, 2]) & (shells[hits.triangle] == shells[np.tile(probed, 2)[hits.line]])
    behind, ahead = (np.bincount(hits.line[counted], minlength=len(probes)) % 2).reshape(2, -1, _PROBES_PER_PATCH)
    votes = (behind - ahead).sum(axis=1)
    facing = np.zeros(len(sizes), int)
    facing[asked] = np.sign(votes) * (np.abs(votes) == _PROBES_PER_PATCH)
    return facing


def _balanced(edges: Edges, halves: Ints, turned: Bools, patches: Ints, free: Bools) -> Bools:
    """Reverse `free` patches, such as walls between pieces, until as many `halves` run each way on every edge."""
    edge = np.unique(edges.edge[halves], return_inverse=True)[1]
    patch = patches[halves // 3]
    signs = edges.direction[halves] * np.where(turned[halves // 3], -1, 1)
    imbalance = np.bincount(edge, signs)
    reverse = np.zeros(patches.max() + 1, bool)
    suspects = np.unique(patch[(imbalance[edge] != 0) & free[patch]])[:_MOST_PATCHES_TO_TURN]
    for suspect in suspects[np.argsort(np.bincount(patches)[suspects], kind="stable")]:
        mine = patch == suspect
        trial = imbalance - 2 * np.bincount(edge[mine], signs[mine], len(imbalance))
        if np.abs(trial).sum() < np.abs(imbalance).sum():
            imbalance, reverse[suspect] = trial, True
    return turned ^ reverse[patches]
