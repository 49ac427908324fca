"""Collects the contact points of two solids, keeping a few that stand for all. Positions are from a's centre."""

from tachphys.device.algebra import HUGE, get, put, square, vec, vector_list, zero
from tachphys.device.language import Int, Real, Struct, Vec, bundle, formula, func, ti

KEPT = 10


@formula
def new_manifold(margin: Real, radius: Real) -> Struct:
    """Points further apart than `margin` are ignored; `radius` is that of the smaller body."""
    return bundle(
        count=0,
        margin=margin,
        radius=radius,
        positions=vector_list(KEPT + 1),
        normals=vector_list(KEPT + 1),
        gaps=vec(*[0.0] * (KEPT + 1)),
        features=vec(*[0] * (KEPT + 1)),
    )


@func
def _unlikeness(manifold: Struct, i: Int, j: Int) -> Real:
    apart = square(get(manifold.positions, i) - get(manifold.positions, j))
    return apart + manifold.radius * manifold.radius * square(get(manifold.normals, i) - get(manifold.normals, j))


@func
def _most_redundant(manifold: Struct) -> Int:
    """The point closest to a better one. Better is deeper or, at the same depth, further out, where it holds more."""
    band = 2e-4 * manifold.radius
    centre, lowest = zero(), HUGE
    for i in range(KEPT + 1):
        centre += get(manifold.positions, i) / (KEPT + 1)
        lowest = ti.min(lowest, manifold.gaps[i])
    spare, least = KEPT, HUGE
    for i in range(KEPT + 1):
        for j in range(i):
            higher = manifold.gaps[i] - manifold.gaps[j]
            inner = square(get(manifold.positions, i) - centre) <= square(get(manifold.positions, j) - centre)
            worse = ti.select(ti.select(ti.abs(higher) > band, higher > 0, inner), i, j)
            loss = _unlikeness(manifold, i, j) / (1 + (manifold.gaps[worse] - lowest) / band)
            if loss < least:
                spare, least = worse, loss
    return spare


@func
def add_point(manifold: Struct, position: Vec, normal: Vec, gap: Real, feature: Int) -> None:
    if gap < manifold.margin:
        source = manifold.count
        put(manifold.positions, source, position)
        put(manifold.normals, source, normal)
        manifold.gaps[source] = gap
        manifold.features[source] = feature
        dropped = -1
        for j in range(source):
            if _unlikeness(manifold, source, j) < 2.5e-5 * manifold.radius * manifold.radius:
                dropped = ti.select(gap < manifold.gaps[j], j, source)
        if dropped < 0 and source == KEPT:
            dropped = _most_redundant(manifold)
        if dropped < 0:
            manifold.count += 1
        else:
            put(manifold.positions, dropped, position)
            put(manifold.normals, dropped, normal)
            manifold.gaps[dropped] = gap
            manifold.features[dropped] = feature
