"""Fills the flat patches of a manifold with more points, each of which stands for an area.

A patch is cut into triangles from its centre. Across each, the points are those of Simpson's 3/8 rule; along each
spoke, those of Radau's rule for the material that is there. So they have the patch's area, centre and second moments,
and its mean radius to about 1%. They include its corners, which can still bear the whole load when the body tips.
"""

from tachphys.collision.colliders import solid_at
from tachphys.collision.distances import distance_to_solid
from tachphys.collision.manifolds import new_point, set_point
from tachphys.core.tables import MESH, TORUS
from tachphys.core.tolerances.collision import (
    FOOTPRINT_SAMPLES,
    LEAST_RIM_SHARE,
    LINE_WIDTH,
    MANIFOLD_POINTS,
    PATCH_COSINE,
    PATCH_SLOPS,
    ROUND_CORNERS,
    SHORT_EDGE,
    STRAIGHT_SINE,
)
from tachphys.device.algebra import HUGE, TINY, cross, dot, length, square, vec, zero
from tachphys.device.language import Bool, Int, Real, Struct, Vec, bundle, formula, func, ti
from tachphys.device.memory import Memory, Row

POINTS_FOR_A_CORNER = 6
"""At most, itself included."""
_ADDED = 1 << 30
"""Marks the features of the added points."""


@formula
def _kind_of(m: Memory, collider: Int) -> Int:
    return m.shape[m.collider[collider].shape].kind


@func
def _members(m: Memory, sheet: Struct, seed: Row) -> Int:
    """A bit for each point that lies in one patch with the seed, and has not been given to another."""
    members = 0
    for k in range(sheet.corners):
        point = new_point(m, sheet.first + k)
        level = ti.max(ti.abs(point.gap - seed.gap), ti.abs(dot(point.lever_a - seed.lever_a, seed.normal)) / 2)
        if level < PATCH_SLOPS * sheet.slop and dot(point.normal, seed.normal) > PATCH_COSINE:
            members |= 1 << k
    return members & ~sheet.taken


@func
def _next_corner(m: Memory, sheet: Struct, members: Int, start: Vec, normal: Vec, wraps: Bool) -> Int:
    """The furthest member from a place; or if it `wraps`, the next corner of the members' convex hull."""
    best, edge = -1, zero()
    for k in range(sheet.corners):
        if (members >> k) & 1:
            other = new_point(m, sheet.first + k).lever_a - start
            turn = ti.select(wraps, dot(cross(other, edge), normal), 0.0)
            straight = STRAIGHT_SINE * ti.sqrt(square(other) * square(edge))
            if best < 0 or turn > straight or (turn >= -straight and square(other) > square(edge)):
                best, edge = k, other
    return best


@func
def _outline(m: Memory, sheet: Struct, members: Int, seed: Row) -> Struct:
    """The rows of a patch's corners in order, with the first again at the end; and their mean place and gap."""
    outline = bundle(count=0, rows=vec(*[0] * (MANIFOLD_POINTS + 1)), centre=zero(), gap=0.0)
    visited, start = 0, seed.lever_a
    for _ in range(MANIFOLD_POINTS):
        k = _next_corner(m, sheet, members, start, seed.normal, visited != 0)
        if (visited >> k) & 1:
            break
        corner = new_point(m, sheet.first + k)
        visited, start, outline.rows[outline.count] = visited | (1 << k), corner.lever_a, sheet.first + k
        outline.count, outline.centre, outline.gap = outline.count + 1, outline.centre + start, outline.gap + corner.gap
    outline.rows[outline.count] = outline.rows[0]
    outline.centre, outline.gap = outline.centre / outline.count, outline.gap / outline.count
    return outline


@func
def _add_between(m: Memory, sheet: Struct, start: Row, lever: Vec, gap: Real, share: Real, area: Real) -> None:
    """Add a point a share of the way from one that exists towards a place and its gap."""
    point, onwards = new_point(m, sheet.last), share * (lever - start.lever_a)
    feature = ti.select(start.feature < 0, -1, _ADDED | (sheet.last - sheet.first))
    gap = start.gap + share * (gap - start.gap)
    set_point(point, start.normal, start.lever_a + onwards, start.lever_b + onwards, gap, feature)
    point.area = area
    sheet.last += 1


@func
def _fill_edges(m: Memory, sheet: Struct, outline: Struct, may_divide: Bool) -> None:
    """Gives each point of the outline the area of its whole spoke. A long edge gets two more points."""
    longest = ti.select(outline.count > ROUND_CORNERS, 1.0, SHORT_EDGE**2)
    for k in range(ti.select(outline.count == 2, 1, outline.count)):
        start, end = new_point(m, outline.rows[k]), new_point(m, outline.rows[k + 1])
        spoke, edge = start.lever_a - outline.centre, end.lever_a - start.lever_a
        area = ti.max(length(cross(spoke, edge)) / 2, ti.select(outline.count == 2, sheet.width * length(edge), TINY))
        is_divided = may_divide and square(edge) > longest * ti.max(square(spoke), square(spoke + edge))
        start.area += area / ti.select(is_divided, 8, 2)
        end.area += area / ti.select(is_divided, 8, 2)
        for third in range(1, ti.select(is_divided, 3, 1)):
            _add_between(m, sheet, start, end.lever_a, end.gap, third / 3, area * (3 / 8))


@func
def _spoke_moments(m: Memory, sheet: Struct, end: Row, inwards: Vec) -> Vec:
    """The share of a spoke's area at which both bodies have material; and its moments in the share of the way in."""
    moments = vec(1.0, 1 / 3, 1 / 6)
    if _kind_of(m, sheet.collider_a) == MESH or _kind_of(m, sheet.collider_b) == MESH:
        moments, reach = zero(), 2 * PATCH_SLOPS * sheet.slop + ti.abs(end.gap)
        for k in range(FOOTPRINT_SAMPLES):
            way, weight = (k + 0.5) / FOOTPRINT_SAMPLES, 2 / FOOTPRINT_SAMPLES
            for side in range(2):
                collider = ti.select(side, sheet.collider_b, sheet.collider_a)
                if _kind_of(m, collider) == MESH and weight > 0:
                    arm = ti.select(side, end.lever_b, end.lever_a) + way * inwards
                    distance, _ = distance_to_solid(m, solid_at(m, collider), arm, reach)
                    weight = ti.select(distance < HUGE, weight, 0.0)
            moments += weight * (1 - way) * vec(1.0, way, way * way)
    return moments


@func
def _fill_spokes(m: Memory, sheet: Struct, outline: Struct, first_added: Int) -> None:
    for k in range(outline.count + sheet.last - first_added):
        index = ti.select(k < outline.count, outline.rows[ti.min(k, outline.count)], first_added + k - outline.count)
        end = new_point(m, index)
        moments = _spoke_moments(m, sheet, end, outline.centre - end.lever_a)
        inner = moments[1] * moments[1] / (moments[2] + TINY)
        if inner > 0:
            _add_between(m, sheet, end, outline.centre, outline.gap, moments[2] / moments[1], inner * end.area)
        end.area *= ti.max(moments[0] - inner, LEAST_RIM_SHARE)


@func
def fill_patches(m: Memory, manifold: Row, corners: Int, size: Real, slop: Real, has_other_supports: Bool) -> Int:
    """Returns the end of a manifold's points, of which the first `corners` are set. There must be room for the rest."""
    first, width = manifold.first, LINE_WIDTH * size
    sheet = bundle(
        collider_a=m.proxy[m.pair[manifold.source].a].collider,
        collider_b=m.proxy[m.pair[manifold.source].b].collider,
        first=first,
        last=first + corners,
        corners=corners,
        taken=0,
        slop=slop,
        width=width,
    )
    is_ring = _kind_of(m, sheet.collider_a) == TORUS or _kind_of(m, sheet.collider_b) == TORUS
    lowest = HUGE
    for k in range(corners):
        lowest = ti.min(lowest, new_point(m, first + k).gap)
    for k in range(corners):
        seed = new_point(m, first + k)
        if seed.gap < lowest + PATCH_SLOPS * slop and not (sheet.taken >> k) & 1:
            members, first_added = _members(m, sheet, seed), sheet.last
            outline = _outline(m, sheet, members, seed)
            sheet.taken |= members
            if outline.count > 1:
                _fill_edges(m, sheet, outline, not is_ring)
            elif has_other_supports:
                seed.area = width * width
            if outline.count > 2 and not is_ring:
                _fill_spokes(m, sheet, outline, first_added)
    return sheet.last
