"""Gives the corners and edges of a soft surface to as few triangles as it can.

Two triangles need a test only if one owns a corner, or both own edges. That leaves out about half of all pairs.
"""

import weakref

import numpy as np

from tachphys.arrays import Ints
from tachphys.geometry.mesh import Mesh
from tachphys.model.adjacency import neighbours, ownership

_known: weakref.WeakKeyDictionary[Mesh, Ints] = weakref.WeakKeyDictionary()


def _idle_triangles(triangles: Ints) -> list[bool]:
    """Many of which no two adjoin, so that they need own no edge. Breadth first, a regular mesh gives every other."""
    around = neighbours(triangles).tolist()
    idle, seen = [False] * (len(around) + 1), [False] * len(around) + [True]  # the last stands for no neighbour
    for seed in range(len(around)):
        queue, seen[seed] = [] if seen[seed] else [seed], True
        for k in queue:
            a, b, c = around[k]
            idle[k] = not (idle[a] or idle[b] or idle[c])
            for other in (a, b, c):
                if not seen[other]:
                    seen[other] = True
                    queue.append(other)
    return idle[:-1]


def _turns(triangles: Ints) -> list[int]:
    """When each takes what is still free. Those that would get three corners go first, and the idle ones last."""
    turns = [4 if idle else 3 for idle in _idle_triangles(triangles)]
    free, corners = [1] * (int(triangles.max()) + 1), triangles.tolist()
    for turn in range(3):
        for k, (a, b, c) in enumerate(corners):
            if turns[k] == 3 and free[a] + free[b] + free[c] == 3 - turn:
                turns[k], free[a], free[b], free[c] = turn, 0, 0, 0
    return turns


def few_owners(mesh: Mesh) -> Ints:
    """(triangles,): the bits of `adjacency.ownership`. Copies of a body share the work."""
    if mesh not in _known:
        order = np.argsort(_turns(mesh.triangles), kind="stable")
        _known[mesh] = ownership(mesh.triangles[order])[np.argsort(order)]
    return _known[mesh]
