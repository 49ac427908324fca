"""A bounding-volume hierarchy over the pieces of a shape, laid out so that a kernel can walk it with no stack."""

from typing import NamedTuple

import numpy as np

from tachphys.arrays import HOST_TINY, Floats, Ints


class BoxTree(NamedTuple):
    """Branches in depth-first order. A query that misses a branch's box jumps to its `skip`, past all its children."""

    piece: Ints
    """The piece at a leaf, and −1 elsewhere."""
    skip: Ints
    low: Floats
    high: Floats


def box_tree(low: Floats, high: Floats) -> BoxTree:
    """Halve the pieces repeatedly along their longest extent, a whole level at a time. Takes (pieces, 3) bounds."""
    total = 2 * len(low) - 1
    tree = BoxTree(np.full(total, -1), np.empty(total, np.int64), np.empty((total, 3)), np.empty((total, 3)))
    centres = (low + high) / 2
    pieces, branches, sizes = np.arange(len(low)), np.array([0]), np.array([len(low)])
    while len(branches):
        starts = np.cumsum(sizes) - sizes
        tree.low[branches] = np.minimum.reduceat(low[pieces], starts)
        tree.high[branches] = np.maximum.reduceat(high[pieces], starts)
        tree.skip[branches] = branches + 2 * sizes - 1
        leaves = sizes == 1
        tree.piece[branches[leaves]] = pieces[starts[leaves]]

        group = np.repeat(np.arange(len(sizes)), sizes)
        extent = tree.high[branches] - tree.low[branches]
        axis = extent.argmax(1)[group]
        along = (centres[pieces, axis] - tree.low[branches[group], axis]) / np.maximum(extent.max(1), HOST_TINY)[group]
        pieces = pieces[np.argsort(group + along / 2, kind="stable")][~leaves[group]]
        branches, sizes = branches[~leaves], sizes[~leaves]
        left = sizes // 2
        branches, sizes = (
            np.stack([branches + 1, branches + 2 * left], 1).ravel(),
            np.stack([left, sizes - left], 1).ravel(),
        )
    return tree
