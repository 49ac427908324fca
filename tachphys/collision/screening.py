"""Quick tests that rule out most features of two near triangles, before `features` looks at the rest in full.

Whatever is ruled out here would fail there too. The tests have no branches, which a CPU would mispredict.
"""

import functools

from tachphys.core.positions import between
from tachphys.core.tolerances.collision import SCREENING_OVERHANG
from tachphys.device.algebra import (
    cross,
    dot,
    get,
    normalised,
    put,
    row,
    rows,
    square,
    vector_list,
)
from tachphys.device.language import Bool, Int, Mat, Real, Struct, Vec, formula, func, let, ti
from tachphys.device.memory import Memory, Row


def _least(*values: Real) -> Real:
    """The minimum, in one CPU instruction for each value. `ti.min` takes three, because it skips NaN."""
    return functools.reduce(lambda a, b: let(ti.select(a < b, a, b)), map(let, values))


def _most(*values: Real) -> Real:
    return functools.reduce(lambda a, b: let(ti.select(a > b, a, b)), map(let, values))


@func
def outline_face(m: Memory, k: Int) -> None:
    """Gather what the tests need of a soft face into one row."""
    proxy = m.proxy[m.world.first_face + k]
    if proxy.paired:
        outline, nodes = m.outline[k], m.face[k].nodes
        a, b, c = m.node[nodes[0]], m.node[nodes[1]], m.node[nodes[2]]
        second, third = between(m, a, b), between(m, a, c)
        outline.cell, outline.offset, outline.owns, outline.margin = a.cell, a.offset, m.face[k].owns, proxy.margin
        outline.second, outline.third, outline.normal = second, third, normalised(cross(second, third))
        outline.travel = m.world.dt * ti.sqrt(ti.max(square(a.velocity), square(b.velocity), square(c.velocity)))


@formula
def corners_of(outline: Row, first: Vec) -> Mat:
    return rows(first, first + outline.second, first + outline.third)


@formula
def _extent(corners: Mat, direction: Vec) -> tuple[Real, Real]:
    along = [dot(row(corners, k), direction) for k in range(3)]
    return _least(*along), _most(*along)


@formula
def are_within_margin(a: Mat, normal_a: Vec, b: Mat, normal_b: Vec, margin: Real) -> Bool:
    """A separating-axis test of two triangles on three axes: their normals, and the line between their centroids."""
    heights = []
    for corners, base, normal in ((b, a, normal_a), (a, b, normal_b)):
        (low, high), level = _extent(corners, normal), dot(row(base, 0), normal)
        heights += [low - level, level - high]
    line = let(row(b, 0) + row(b, 1) + row(b, 2) - row(a, 0) - row(a, 1) - row(a, 2))
    parted = _most(_extent(b, line)[0] - _extent(a, line)[1], 0.0)
    return (_most(*heights) < margin) & (parted * parted <= margin * margin * square(line))


@formula
def _corners_over(pair: Struct, corners: Mat, face: Mat, normal: Vec, travel: Real) -> Int:
    """A bit for each corner that may land on the face."""
    start = row(face, 0)
    second, third = let(row(face, 1) - start), let(row(face, 2) - start)
    to_second, to_third = cross(third, normal), cross(normal, second)  # barycentric weights, times twice the area
    area = dot(second, to_second)
    sideways = let(travel * ti.sqrt(_most(square(second), square(third), square(third - second))))
    bits = 0
    for k in range(3):
        point = let(row(corners, k) - start)
        gap, v, w = dot(point, normal), dot(point, to_second), dot(point, to_third)
        slack = (SCREENING_OVERHANG + ti.max(-gap, 0.0) / pair.size) * area + ti.select(gap < travel, sideways, 0.0)
        over = (_least(v, w, area - v - w) > -slack) & (gap < pair.margin) & (gap > -pair.depth)
        bits = bits | ti.select(over, 1 << k, 0)
    return bits


@formula
def _may_cross(pair: Struct, offset: Vec, edge_a: Vec, edge_b: Vec, travel: Real) -> Bool:
    both = cross(edge_a, edge_b)
    area, height, turned = square(both), dot(offset, both), cross(both, offset)
    height = let(height * height)
    # These say how far beyond its ends each edge is crossed, as a share of its length times `area`. Motion within the
    # step may make up for that, but only if it can also close the gap.
    past_a = let(ti.max(ti.abs(dot(turned, edge_b) - area / 2) - (0.5 + SCREENING_OVERHANG) * area, 0.0))
    past_b = let(ti.max(ti.abs(dot(turned, edge_a) - area / 2) - (0.5 + SCREENING_OVERHANG) * area, 0.0))
    motion = let(travel * travel * area)
    motion = let(ti.select(height < motion, motion, 0.0))
    within = (past_a * past_a <= motion * square(edge_b)) & (past_b * past_b <= motion * square(edge_a))
    return within & (height < pair.margin * pair.margin * area)


@formula
def _edge_bits(owns_a: Int, owns_b: Int) -> Int:
    """Bit 3i + j is set if a owns its edge i, and b its edge j."""
    return (((owns_a >> 3) & 1) | ((owns_a >> 1) & 8) | ((owns_a << 1) & 64)) * ((owns_b >> 3) & 7)


@formula
def highest_bit(bits: Int) -> Int:
    """The index of the highest set bit of a positive integer below 2²⁴, read from its exponent as a float."""
    return (ti.bit_cast(ti.cast(bits, ti.f32), ti.i32) >> 23) - 127


@func
def candidates(pair: Struct, a: Struct, b: Struct, travel: Real) -> Int:
    """A bit for each feature that may touch: a's three corners on b, b's on a, and the nine pairs of edges.

    Each is tried only for the triangles that own it. `travel` bounds their relative displacement in a step.
    """
    bits = _corners_over(pair, a.corners, b.corners, b.normal, travel) & a.owns
    bits |= (_corners_over(pair, b.corners, a.corners, a.normal, travel) & b.owns) << 3
    ends = vector_list(8)
    for k in ti.static(range(4)):
        put(ends, k, row(a.corners, ti.static(k % 3)))
        put(ends, 4 + k, row(b.corners, ti.static(k % 3)))
    edges = _edge_bits(a.owns, b.owns)
    while edges != 0:
        k = highest_bit(edges)
        edges ^= 1 << k
        i = (k * 11) >> 5  # k // 3, for k below 9
        start_a, start_b = get(ends, i), get(ends, 4 + k - 3 * i)
        edge_a, edge_b = get(ends, i + 1) - start_a, get(ends, 5 + k - 3 * i) - start_b
        bits |= ti.select(_may_cross(pair, start_b - start_a, edge_a, edge_b, travel), 64 << k, 0)
    return bits
