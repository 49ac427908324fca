"""Manifold reduction: collects the contact points of two solids, and keeps a few that support them as all would.

Positions are relative to a's centre.
"""

from tachphys.core.tolerances.collision import (
    MANIFOLD_POINTS,
    NARROWEST_THINNED,
    PATCH_COSINE,
    PATCH_SLOPS,
    SAME_DEPTH,
    SAME_POINT,
    THINNING_LOSS,
)
from tachphys.device.algebra import HUGE, TINY, cross, dot, get, length, put, square, vec, vector_list, zero
from tachphys.device.language import Bool, Int, Real, Struct, Vec, at, bundle, formula, func, ti


@formula
def new_manifold(margin: Real, radius: Real) -> Struct:
    """An empty manifold. It ignores points whose gap exceeds `margin`; `radius` is that of the smaller body."""
    return bundle(
        count=0,
        margin=margin,
        radius=radius,
        positions=vector_list(MANIFOLD_POINTS + 1),
        normals=vector_list(MANIFOLD_POINTS + 1),
        gaps=vec(*[0.0] * (MANIFOLD_POINTS + 1)),
        features=vec(*[0] * (MANIFOLD_POINTS + 1)),
    )


@func
def _distance_squared(manifold: Struct, i: Int, j: Int) -> Real:
    """How much two points differ, in m²: |Δ position|² + radius² |Δ normal|²."""
    apart = square(get(manifold.positions, i) - get(manifold.positions, j))
    return apart + manifold.radius * manifold.radius * square(get(manifold.normals, i) - get(manifold.normals, j))


@func
def _most_redundant(manifold: Struct) -> Int:
    """The point to drop from a full manifold: the one that is closest to a better one, for its height above the
    deepest.

    Of two points the deeper is better. At the same depth the outer one is, since it resists tipping more.
    """
    band = SAME_DEPTH * manifold.radius
    centre, lowest = zero(), HUGE
    for i in range(MANIFOLD_POINTS + 1):
        centre += get(manifold.positions, i) / (MANIFOLD_POINTS + 1)
        lowest = ti.min(lowest, manifold.gaps[i])
    spare, least = MANIFOLD_POINTS, HUGE
    for i in range(MANIFOLD_POINTS + 1):
        for j in range(i):
            higher = manifold.gaps[i] - manifold.gaps[j]
            inner = square(get(manifold.positions, i) - centre) <= square(get(manifold.positions, j) - centre)
            worse = ti.select(ti.select(ti.abs(higher) > band, higher > 0, inner), i, j)
            loss = _distance_squared(manifold, i, j) / (1 + (manifold.gaps[worse] - lowest) / band)
            if loss < least:
                spare, least = worse, loss
    return spare


@formula
def _set_point(manifold: Struct, k: Int, position: Vec, normal: Vec, gap: Real, feature: Int) -> None:
    put(manifold.positions, k, position)
    put(manifold.normals, k, normal)
    at(manifold.gaps, k)._assign(gap)
    at(manifold.features, k)._assign(feature)


@func
def append_point(manifold: Struct, position: Vec, normal: Vec, gap: Real, feature: Int) -> None:
    """For a manifold that has room, and no point like it."""
    _set_point(manifold, manifold.count, position, normal, gap, feature)
    manifold.count += 1


@func
def add_point(manifold: Struct, position: Vec, normal: Vec, gap: Real, feature: Int) -> None:
    """Add a point. Of two that nearly coincide the deeper stays, and a full manifold drops its most redundant point."""
    if gap < manifold.margin:
        source = manifold.count
        _set_point(manifold, source, position, normal, gap, feature)
        dropped = -1
        for j in range(source):
            if _distance_squared(manifold, source, j) < SAME_POINT * manifold.radius * manifold.radius:
                dropped = ti.select(gap < manifold.gaps[j], j, source)
        if dropped < 0 and source == MANIFOLD_POINTS:
            dropped = _most_redundant(manifold)
        if dropped < 0:
            manifold.count += 1
        else:
            _set_point(manifold, dropped, position, normal, gap, feature)


@func
def _outside(manifold: Struct, k: Int, start: Int, end: Int) -> Real:
    """How far point k lies to the right of the line between two others, seen along the normal."""
    origin = get(manifold.positions, start)
    line = get(manifold.positions, end) - origin
    return dot(cross(get(manifold.positions, k) - origin, line), get(manifold.normals, 0)) / (length(line) + TINY)


@func
def is_one_plane(manifold: Struct, slop: Real) -> Bool:
    is_flat = True
    for k in range(1, manifold.count):
        is_flat = is_flat and ti.abs(manifold.gaps[k] - manifold.gaps[0]) < PATCH_SLOPS * slop
        is_flat = is_flat and dot(get(manifold.normals, k), get(manifold.normals, 0)) > PATCH_COSINE
    return is_flat


@func
def thin_out(manifold: Struct) -> None:
    """Keep four points of a flat patch, if the others reach only a little way beyond them."""
    kept, spans = vec(0, 0, 0, 0), vec(-HUGE, -HUGE, -HUGE, -HUGE)
    for i in range(manifold.count):
        for j in range(i):
            apart = square(get(manifold.positions, i) - get(manifold.positions, j))
            if apart > spans[0]:
                kept[0], kept[2], spans[0] = i, j, apart
    for k in range(manifold.count):
        aside = _outside(manifold, k, kept[0], kept[2])
        if aside > spans[1]:
            kept[1], spans[1] = k, aside
        if -aside > spans[3]:
            kept[3], spans[3] = k, -aside
    enough, lowest = ti.min(spans[1], spans[3]) > NARROWEST_THINNED * manifold.radius, HUGE
    for side in range(4):
        lowest = ti.min(lowest, manifold.gaps[kept[side]])
        for k in range(manifold.count):
            enough = (
                enough and _outside(manifold, k, kept[side], kept[(side + 1) & 3]) < THINNING_LOSS * manifold.radius
            )
    for k in range(manifold.count):
        enough = enough and manifold.gaps[k] > lowest - SAME_DEPTH * manifold.radius
    if enough:
        count = 0
        for k in range(manifold.count):
            if k == kept[0] or k == kept[1] or k == kept[2] or k == kept[3]:
                put(manifold.positions, count, get(manifold.positions, k))
                manifold.gaps[count], manifold.features[count] = manifold.gaps[k], manifold.features[k]
                count += 1
        manifold.count = count
