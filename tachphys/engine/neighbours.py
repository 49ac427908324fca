"""Finds what lies near what on the host, so that set-up never compares every body with every other."""

from typing import Any

import numpy as np

from tachphys.arrays import Floats, Ints

_DISTANCES_BEFORE_A_TREE = 10**6
"""A tree needs SciPy's spatial package, whose import takes longer than this many distances."""
_SEARCHES_BEFORE_A_TREE = 8
"""Building a tree takes about as long as this many searches without one."""


class Neighbours:
    """Some points (n, 3), among which to search many times."""

    def __init__(self, points: Floats) -> None:
        self.points, self._searches = points, 0
        self._tree: Any = None

    def within(self, centre: Floats, radius: float) -> Ints:
        """The indices, in order, of those that are nearer to `centre` than `radius`."""
        self._searches += 1
        if self._searches <= _SEARCHES_BEFORE_A_TREE or self._searches * len(self.points) < _DISTANCES_BEFORE_A_TREE:
            return np.flatnonzero(np.linalg.norm(self.points - centre, axis=1) < radius)
        if self._tree is None:
            from scipy.spatial import KDTree

            self._tree = KDTree(self.points, balanced_tree=False)
        found = np.array(self._tree.query_ball_point(centre, radius, return_sorted=True), int)
        return np.asarray(found[np.linalg.norm(self.points[found] - centre, axis=1) < radius])


def overlapping_balls(centres: Floats, radii: Floats, firsts: Ints, seconds: Ints) -> list[tuple[int, int]]:
    """In order, the pairs of different balls that overlap, with one from each list of indices."""
    pairs: set[tuple[int, int]] = set()
    # A pair is found from its larger ball, so that one large ball does not widen the search around every small one.
    for ours, theirs, way in ((firsts, seconds, 1), (seconds, firsts, -1)):
        among = Neighbours(centres[theirs])
        for a in ours.tolist() if len(theirs) else ():
            near = theirs[among.within(centres[a], 2 * radii[a])]
            near = near[np.linalg.norm(centres[near] - centres[a], axis=1) < radii[near] + radii[a]]
            pairs.update((a, b) if way > 0 else (b, a) for b in near.tolist() if b != a)
    return sorted(pairs)
