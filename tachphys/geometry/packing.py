"""Balls at random places in a solid, with no overlap. A seed gives the same bits on every machine.

They are scattered evenly, and those that overlap are then pushed apart, as in Jodrey and Tory's method. That reaches
the density of a poured bed, which placing them one at a time does not.
"""

import math

import numpy as np

from tachphys.arrays import Bools, Floats, Ints
from tachphys.geometry.containers import Container, dot
from tachphys.geometry.limits import MAX_GRAINS, check_count

LOOSE, DENSEST = 0.35, 0.6
"""Shares of a solid's volume: what is filled by default, and the most that many balls are tried at."""
ROUNDING = 1e-9
"""This relative slack keeps a ball that fits exactly from being lost to rounding."""
_CLEARANCE = 0.004
"""Balls are pushed apart as if they were this much larger, so that their true overlaps end in a finite time."""
_SKIN = 0.5
"""As a share of the largest radius: how far a ball may move before its neighbours are found again."""
_LEASH, _HELD_SHARE, _LONGEST_WAIT = 0.9, 0.5, 8
"""Pushes take a ball only this share of that way. It waits there until so many do for each that overlaps, or for at
most so many rounds."""
_PUSH, _MOMENTUM = 0.35, 0.95
"""In a round a ball moves by this share of its overlaps, and this share of its last move while that goes downhill."""
_PATIENCE, _PROGRESS = 40, 0.85
"""Balls are jammed if so many rounds do not bring the sum of their overlaps down to this share."""
_AT_ONCE = 1 << 15
"""Sites and pairs are taken in batches of this many, which stay in the processor's cache."""


class Draws:
    """Random numbers from the raw bit stream, which unlike Generator's methods is the same in every NumPy."""

    def __init__(self, seed: int, stream: int) -> None:
        self._bits = np.random.PCG64([seed, stream])

    def uniform(self, *shape: int) -> Floats:
        """From 0 up to 1."""
        return np.asarray((self._bits.random_raw(math.prod(shape)) >> np.uint64(11)) / 2.0**53).reshape(shape)


def ball_volumes(radii: Floats) -> Floats:
    return 4 / 3 * math.pi * radii * radii * radii


def scattered(container: Container, count: int, radius: float, draws: Draws) -> Floats:
    """(count, 3), lowest first: places where a ball of this radius is inside, spread evenly. Empty if none is found."""
    extent = container.high - container.low - 2 * radius
    if extent.min() < -radius * ROUNDING:
        return np.empty((0, 3))
    extent = np.maximum(extent, 0)
    # One place is drawn near each cell of a grid, which leaves no large clumps or voids to be evened out. It may stray
    # by half a cell, or pushing the balls apart would line them up with the grid.
    wanted = 1.02 * count * math.prod((container.high - container.low).tolist()) / container.volume
    while True:
        check_count(wanted, 40 * MAX_GRAINS, "trial places for grains", "Use a larger radius, or fewer grains.")
        cells = np.ones(3, np.int64)
        while cells.prod() < wanted:
            longest = np.argmax(extent / cells)
            cells[longest] += 1 + cells[longest] // 200
        found, total = [], int(cells.prod())
        for start in range(0, total, 32 * _AT_ONCE):
            sites = np.column_stack(np.unravel_index(np.arange(start, min(start + 32 * _AT_ONCE, total)), cells[::-1]))
            drawn = np.abs(sites[:, ::-1] + 2 * draws.uniform(len(sites), 3) - 0.5)
            places = container.low + radius + (cells - np.abs(cells - drawn)) * (extent / cells)
            found.append(places[container.holds(places, radius * (1 - ROUNDING))])
        if len(places := np.concatenate(found)) >= count:
            return places[np.sort(np.argsort(draws.uniform(len(places)), kind="stable")[:count])]
        if total > max(100_000, 100 * len(places)) and len(places) < count / 100 + 1:
            return np.empty((0, 3))
        wanted = total * min(1.05 * count / max(len(places), 1e-3), 30)


def separated(container: Container, centres: Floats, radii: Floats) -> tuple[Floats, Bools]:
    """New centres, and which of them are clear of the walls and of each other: all, unless the balls jammed."""
    skin, moves = _SKIN * float(radii.max()), np.zeros_like(centres)
    centres, rounds, record, is_stale = centres.copy(), 0, math.inf, True
    while True:
        if is_stale:
            start, walls = centres.copy(), container.walls(centres, radii * (1 + ROUNDING), skin)
            pairs = _near_pairs(centres, radii * (1 + _CLEARANCE) + skin)
        pushes, clashing, overlap = _pushes(centres, radii, pairs)
        strays = walls(centres)
        is_outside = dot(strays, strays) > np.square(radii * ROUNDING / 2)
        if not (len(clashing) or is_outside.any()):
            break
        if rounds % _PATIENCE == 0:
            if not overlap < _PROGRESS * record:
                break
            record = overlap
        rounds += 1
        moves = _PUSH * pushes + moves * (_MOMENTUM * (dot(moves, pushes) > 0))[:, None]
        # A short move cannot carry a ball through a wall.
        moves *= np.minimum(1, 0.5 * radii / np.maximum(np.sqrt(dot(moves, moves)), 1e-300))[:, None]
        centres += moves
        # A ball that has gone as far as its list of neighbours allows waits there, until many do.
        gone = np.sqrt(dot(centres - start, centres - start))
        held = np.flatnonzero(gone > _LEASH * skin)
        centres[held] = start[held] + (centres[held] - start[held]) * (_LEASH * skin / gone[held])[:, None]
        for _ in range(3):  # one for each wall of a corner
            if not (strays := walls(centres)).any():
                break
            centres += strays
        is_stale = len(held) > (_HELD_SHARE * len(clashing) if rounds % _LONGEST_WAIT else 0)
        is_stale |= dot(centres - start, centres - start).max() > skin**2
    is_clear = container.holds(centres, radii * (1 - ROUNDING))
    is_clear[clashing] = False
    return centres, is_clear


def _near_pairs(centres: Floats, reaches: Floats) -> Ints:
    """(2, pairs), in order: the balls that would overlap if `reaches` were their radii."""
    from scipy.spatial import KDTree  # slow to import, and few scenes need it

    tree = KDTree(centres, balanced_tree=False, compact_nodes=False)
    found = tree.query_pairs(2.001 * reaches.max(), output_type="ndarray")
    keys = np.sort(found[:, 0].astype(np.int64) << 32 | found[:, 1])
    kept = [np.empty((2, 0), np.int32)]
    for start in range(0, len(keys), _AT_ONCE):
        a, b = keys[start : start + _AT_ONCE] >> 32, keys[start : start + _AT_ONCE] & 0xFFFFFFFF
        spans = centres.take(a, axis=0) - centres.take(b, axis=0)
        kept.append(np.stack([a, b]).astype(np.int32)[:, dot(spans, spans) < np.square(reaches[a] + reaches[b])])
    return np.concatenate(kept, axis=1)


def _pushes(centres: Floats, radii: Floats, pairs: Ints) -> tuple[Floats, Ints, float]:
    """Each ball's overlaps, summed as vectors; the later ball of each pair that truly overlaps; and their total."""
    pushes, clashing, total = np.zeros((3, len(centres))), [np.empty(0, np.int32)], 0.0
    for start in range(0, pairs.shape[1], _AT_ONCE):
        a, b = pairs[:, start : start + _AT_ONCE]
        spans, touching = centres.take(a, axis=0) - centres.take(b, axis=0), radii.take(a) + radii.take(b)
        squares = dot(spans, spans)
        near = np.flatnonzero(squares < np.square(touching * (1 + _CLEARANCE)))
        a, b, spans, touching, distances = a[near], b[near], spans[near], touching[near], np.sqrt(squares[near])
        spans[distances == 0, 2] = 1e-300  # Balls at one place have no direction of their own to part in.
        depths = touching * (1 + _CLEARANCE) - distances
        for axis, push in enumerate((spans * (depths / np.maximum(distances, 1e-300))[:, None]).T):
            np.add.at(pushes[axis], a, push)
            np.subtract.at(pushes[axis], b, push)
        clashing.append(b[distances < touching * (1 - ROUNDING)])
        total += float(np.cumsum(np.append(0, depths))[-1])
    return np.ascontiguousarray(pushes.T), np.concatenate(clashing), total
