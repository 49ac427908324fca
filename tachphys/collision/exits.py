"""Removes the false depths that a mesh gives near its edges.

A facet has no inside. Where a corner sinks a little into one facet it may also cross the next, and the only normal that
this second facet has for it can be a way out that is a hundred times longer. Each facet alone cannot tell. So when a
manifold overlaps in several directions, its points become *exits*, and it is made again without the pairs of pieces
that a shorter exit parts anyway.
"""

from tachphys.collision.pieces import support
from tachphys.core.tolerances.collision import FACET_OVERLAP_SLOPS, LONGER_EXIT, MANIFOLD_POINTS, SAME_EXIT_COSINE
from tachphys.device.algebra import dot, get, put, vec, vector_list
from tachphys.device.language import Bool, Real, Struct, bundle, formula, func
from tachphys.device.memory import Memory


@formula
def no_exits() -> Struct:
    """Moving a along one of `normals` by its depth, in metres, takes one contact point out of b."""
    return bundle(count=0, normals=vector_list(MANIFOLD_POINTS), depths=vec(*[0.0] * MANIFOLD_POINTS))


@func
def take_exits(pair: Struct, manifold: Struct, exits: Struct) -> Bool:
    """If the manifold may hold a false depth, turn its points into exits, which empties it, and return True."""
    deepest, doubtful = 0, False
    for k in range(manifold.count):
        if manifold.gaps[k] < manifold.gaps[deepest]:
            deepest = k
    if manifold.gaps[deepest] < -FACET_OVERLAP_SLOPS * pair.slop:
        for k in range(manifold.count):
            if (
                manifold.gaps[k] < pair.slop
                and dot(get(manifold.normals, k), get(manifold.normals, deepest)) < SAME_EXIT_COSINE
            ):
                doubtful = True
    if doubtful:
        for k in range(manifold.count):
            if manifold.gaps[k] < pair.slop:
                put(exits.normals, exits.count, get(manifold.normals, k))
                exits.depths[exits.count] = -manifold.gaps[k]
                exits.count += 1
        manifold.count = 0
    return doubtful


@func
def has_shorter_exit(m: Memory, pair: Struct, a: Struct, b: Struct, separation: Real, exits: Struct) -> Bool:
    """Whether two pieces that overlap by −separation along their own normal are parted by a shorter exit."""
    shorter = False
    for k in range(exits.count):
        if LONGER_EXIT * exits.depths[k] + FACET_OVERLAP_SLOPS * pair.slop < -separation:
            normal = get(exits.normals, k)
            depth = dot(support(m, b, normal) - support(m, a, -normal), normal) + a.radius + b.radius
            if depth < LONGER_EXIT * exits.depths[k] + FACET_OVERLAP_SLOPS * pair.slop:
                shorter = True
    return shorter
